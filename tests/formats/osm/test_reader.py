import pytest

from streetlore import InputError
from streetlore.formats.osm.elements import OsmElement, RelationMember, format_osm_xml
from streetlore.formats.osm.reader import (
    AreaFeature,
    PointFeature,
    WayFeature,
    has_node_in_box,
    iterate_features,
    read_elements,
    read_generator,
    read_tagged_nodes,
)
from streetlore.geo.bounding_box import BoundingBox

JOSM_XML = """<?xml version='1.0' encoding='UTF-8'?>
<osm version='0.6' generator='JOSM'>
  <bounds minlat='50' minlon='4' maxlat='51' maxlon='5' origin='server' />
  <changeset><tag k='source' v='survey' /></changeset>
  <node id='-1' action='modify' lat='50.12345678901' lon='4.5'><tag k='name' v='Café' /></node>
  <node id='2' action='delete' version='7' />
  <node id='3' visible='false' version='2' />
  <way id='4' version='1'><nd ref='-1' /><nd ref='99' /></way>
  <relation id='5' action='modify'><member type='way' ref='4' role='outer' /></relation>
</osm>"""
JOSM_ELEMENTS = {
    "n-1": OsmElement("node", -1, 50.12345678901, 4.5, {"name": "Café"}, action="modify"),
    "n2": OsmElement("node", 2, version=7, action="delete"),
    "w4": OsmElement("way", 4, nodes=(-1, 99), version=1),
    "r5": OsmElement("relation", 5, members=(RelationMember("way", 4, "outer"),), action="modify"),
}
SQUARE = [(4.0, 50.0), (4.1, 50.0), (4.1, 50.1), (4.0, 50.1)]


@pytest.fixture
def extract_path(tmp_path):
    """A square building, a tree on its first corner, and a street that leaves the extract."""
    nodes = [
        OsmElement("node", node_id, lat, lon, {"natural": "tree"} if node_id == 1 else {})
        for node_id, (lon, lat) in enumerate(SQUARE, start=1)
    ]
    ways = [
        OsmElement("way", 1, tags={"building": "yes"}, nodes=(1, 2, 3, 4, 1)),
        OsmElement("way", 2, tags={"highway": "road"}, nodes=(1, 2, 99)),
        OsmElement("way", 3, tags={"barrier": "fence"}, nodes=(1, 3)),
    ]
    path = tmp_path / "extract.osm"
    path.write_bytes(format_osm_xml([*ways, *nodes], is_reviewed=False, generator="Test"))
    return path


@pytest.mark.parametrize(
    "content",
    [
        JOSM_XML.encode(),
        JOSM_XML.replace(" version='0.6'", "").encode(),
        JOSM_XML.replace("UTF-8", "UTF-16").encode("utf-16"),
    ],
    ids=["josm", "no-version", "utf-16"],
)
def test_read_elements_preserves_actions_and_exact_coordinates(tmp_path, content):
    (path := tmp_path / "map.osm").write_bytes(content)

    assert read_elements(path) == JOSM_ELEMENTS


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<osm><node id='1'",
        "<osmChange version='0.6'/>",
        "<osm><node id='1' lat='north' lon='2'/></osm>",
        "<osm><node id='1' lat='95' lon='2'/></osm>",
        "<osm><node id='1'/></osm>",
        "<osm><way><nd ref='1'/></way></osm>",
        "<!DOCTYPE osm [<!ENTITY a 'b'>]><osm>&a;</osm>",
    ],
)
def test_read_elements_rejects_invalid_xml(tmp_path, text):
    (path := tmp_path / "bad.osm").write_text(text)

    with pytest.raises(InputError, match=r"bad\.osm: expected a valid OpenStreetMap file"):
        read_elements(path)


def test_iterate_features_resolves_positions_and_filters_by_key(extract_path):
    features = list(iterate_features(extract_path, ("natural", "highway", "building"), "building"))

    assert [feature for feature in features if not isinstance(feature, AreaFeature)] == [
        PointFeature({"natural": "tree"}, SQUARE[0]),
        WayFeature({"building": "yes"}, [*SQUARE, SQUARE[0]], has_new_nodes=False),
        WayFeature({"highway": "road"}, [*SQUARE[:2], None], has_new_nodes=False),
    ]
    (area,) = (feature for feature in features if isinstance(feature, AreaFeature))
    assert (set(area.shell), area.holes) == (set(SQUARE), [])


def test_extract_queries_return_tagged_nodes_generator_and_coverage(extract_path):
    assert read_tagged_nodes(extract_path, ["natural"]) == [
        OsmElement("node", 1, 50.0, 4.0, {"natural": "tree"})
    ]
    assert read_generator(extract_path) == "Test"
    assert has_node_in_box(extract_path, BoundingBox(4.05, 50.05, 4.2, 50.2))
    assert not has_node_in_box(extract_path, BoundingBox(4.02, 50.02, 4.08, 50.08))


def test_elements_marked_for_deletion_are_not_features(extract_path):
    text = extract_path.read_text()
    for start in ('<node id="1"', '<way id="1"'):
        text = text.replace(start, f'{start} action="delete"')
    extract_path.write_text(text)

    features = iterate_features(extract_path, ("natural", "highway", "building"), "building")

    assert [feature.tags for feature in features] == [{"highway": "road"}]
    assert read_tagged_nodes(extract_path, ["natural"]) == []


def test_read_elements_ignores_overpass_geometry(tmp_path):
    (path := tmp_path / "map.osm").write_text(
        "<osm><note>Overpass</note><meta osm_base='x'/>"
        "<way id='4'><center lat='1' lon='2'/><nd ref='7' lat='1' lon='2'/></way>"
        "<relation id='5'><member type='way' ref='4'><nd lat='1' lon='2'/></member></relation>"
        "</osm>"
    )

    assert read_elements(path) == {
        "w4": OsmElement("way", 4, nodes=(7,)),
        "r5": OsmElement("relation", 5, members=(RelationMember("way", 4, ""),)),
    }
