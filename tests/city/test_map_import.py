import json
from collections import Counter

import numpy as np
import pyogrio
import pytest
import shapely
from helpers import WGS84, offset_lat_lon, run_cli_error, run_cli_json
from maps import to_lon_lat, write_lines, write_osm
from pyproj import Transformer

import streetlore

# A crossroads, and a side street that ends 0.6 m short of the first line.
LINES_M = [[(-50, 0), (50, 0)], [(0, -50), (0, 50)], [(30, 0.6), (30, 40)]]
UTM_CRS = "EPSG:32618"  # The zone of `offset_lat_lon`.

LAMP_M = (-8, 3)
SIGNAL_M = (0, 20)  # On the street's centre line.
BUILDING_HEIGHT_M = 18
BUILDING_DISTANCE_M = 9  # East of the street's middle node.
# Each node's metres east and north, and its tags, by id.
OSM_NODES = {
    1: ((0, -40), {}),
    2: ((0, 0), {}),
    3: ((0, 40), {}),
    4: ((BUILDING_DISTANCE_M, -5), {}),
    5: ((20, -5), {}),
    6: ((20, 5), {}),
    7: ((BUILDING_DISTANCE_M, 5), {}),
    8: (LAMP_M, {"highway": "street_lamp"}),
    9: (SIGNAL_M, {"highway": "traffic_signals"}),
}
OSM_WAYS = {
    1: ([1, 2, 9, 3, 777], {"highway": "residential"}),  # Node 777 is outside the extract.
    2: ([4, 5, 6, 7, 4], {"building": "yes", "height": f"{BUILDING_HEIGHT_M} m"}),
    3: ([2, 8], {"highway": "footway"}),
}


def write_geojson_with_other_geometries(path, lines):
    geometries = [
        {"type": "MultiLineString", "coordinates": lines},
        {"type": "Point", "coordinates": [0, 0]},
        None,
    ]
    features = [
        {"type": "Feature", "properties": {}, "geometry": geometry} for geometry in geometries
    ]
    collection = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(collection), encoding="utf-8-sig")


def write_projected_geopackage(path, lines):
    transformer = Transformer.from_crs(4326, UTM_CRS, always_xy=True)
    shapes = shapely.to_wkb([shapely.LineString(transformer.itransform(line)) for line in lines])
    pyogrio.raw.write(path, shapes, [], [], geometry_type="LineString", crs=UTM_CRS)


def format_tags(tags):
    return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())


def write_street_scene_osm(path, id_sign):
    """Write `OSM_NODES` and `OSM_WAYS`, with every id multiplied by `id_sign`."""
    elements = []
    for node_id, (point_m, tags) in OSM_NODES.items():
        lat, lon = offset_lat_lon(*point_m)
        attributes = f'id="{id_sign * node_id}" lat="{lat:.7f}" lon="{lon:.7f}"'
        elements.append(f"<node {attributes}>{format_tags(tags)}</node>")
    for way_id, (node_ids, tags) in OSM_WAYS.items():
        references = "".join(f'<nd ref="{id_sign * node_id}"/>' for node_id in node_ids)
        elements.append(f'<way id="{id_sign * way_id}">{references}{format_tags(tags)}</way>')
    path.write_text(f'<osm version="0.6">{"".join(elements)}</osm>')
    return path


def get_only_object(world, object_class):
    (match,) = (candidate for candidate in world.objects if candidate.kind == object_class)
    return match


@pytest.mark.parametrize(
    ("filename", "write_file"),
    [
        ("streets.geojson", write_geojson_with_other_geometries),
        ("streets.gpkg", write_projected_geopackage),
    ],
)
def test_lines_are_joined_where_they_cross_or_nearly_touch(tmp_path, filename, write_file):
    lines = [[offset_lat_lon(*point_m)[::-1] for point_m in line_m] for line_m in LINES_M]
    write_file(tmp_path / filename, lines)

    run_cli_json("world", "paint", tmp_path / "world", "--streets", tmp_path / filename)

    node_degrees = np.diff(streetlore.World(tmp_path / "world").graph.link_offsets)
    assert Counter(node_degrees.tolist()) == {1: 5, 2: 18, 3: 1, 4: 1}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("{", "cannot be read"),
        ('{"type": "Point", "coordinates": [1, 2]}', "no lines"),
        (
            '{"type": "LineString", "coordinates": [[500, 20], [900, 700]]}',
            "not longitude and latitude",
        ),
    ],
)
def test_file_without_usable_lines_is_rejected(tmp_path, content, expected_message):
    (path := tmp_path / "streets.geojson").write_text(content)

    message = run_cli_error("world", "paint", tmp_path / "world", "--streets", path)

    assert expected_message in message


@pytest.mark.parametrize("id_sign", [1, -1], ids=["uploaded", "new"])
def test_osm_building_lamp_and_signal_are_painted_at_their_mapped_positions(tmp_path, id_sign):
    osm_path = write_street_scene_osm(tmp_path / "map.osm", id_sign)

    run_cli_json("world", "paint", tmp_path / "world", "--osm", osm_path)

    world = streetlore.World(tmp_path / "world")
    building, lamp, signal = (
        get_only_object(world, name) for name in ("building", "street lamp", "traffic light")
    )
    assert (len(world), building.height_m) == (9, BUILDING_HEIGHT_M)
    assert (lamp.lat, lamp.lon) == pytest.approx(offset_lat_lon(*LAMP_M), abs=1e-7)
    _, _, signal_shift_m = WGS84.inv(signal.lon, signal.lat, *offset_lat_lon(*SIGNAL_M)[::-1])
    assert 4 < signal_shift_m < 8  # It moves to the kerb.

    panorama = world.panoramas[4]
    truth = streetlore.Pictures(world).truth(panorama.id, 720)  # Two pixels per degree.
    east_column = round(2 * (90 - panorama.heading_deg + 180)) % 720
    roof_row = np.flatnonzero(truth.objects[:, east_column] == building.id)[0]
    expected_elevation_deg = np.degrees(np.arctan2(BUILDING_HEIGHT_M - 2.5, BUILDING_DISTANCE_M))
    assert 90 - roof_row / 2 == pytest.approx(expected_elevation_deg, abs=2)
    assert "OpenStreetMap" in panorama.credit


def test_helsinki_has_the_mapped_object_counts_and_only_outdoor_cameras(data_directory, tmp_path):
    osm_path = data_directory / "osm/helsinki.osm.pbf"

    run_cli_json("world", "paint", tmp_path / "world", "--osm", osm_path)

    world = streetlore.World(tmp_path / "world")
    counts = Counter(street_object.kind for street_object in world.objects)
    assert (counts["traffic light"], counts["street lamp"], counts["tree"]) == (135, 586, 649)
    assert counts["building"] == pytest.approx(433, rel=0.1)
    pictures = streetlore.Pictures(world)
    for panorama in world.panoramas[::20]:
        assert pictures.truth(panorama.id, 64).depth_m.min() > 0.5


@pytest.mark.parametrize("option", ["--osm", "--streets"])
def test_oversized_region_is_painted_only_around_a_requested_centre(tmp_path, option):
    lines_m = [[(0, 0), (400, 0)], [(200_000, 0), (200_400, 0)]]
    if option == "--osm":
        ways = [({"highway": "residential"}, line_m) for line_m in lines_m]
        source_path = write_osm(tmp_path / "region.osm", ways)
    else:
        source_path = write_lines(tmp_path / "region.geojson", lines_m)
    command = ("world", "paint", tmp_path / "world", option, source_path)
    lon, lat = to_lon_lat(200_200, 0)

    assert "take a part" in run_cli_error(*command)
    assert run_cli_json(*command, "--around", f"{lat},{lon}", "--panoramas", 20)["panoramas"] == 20
    for panorama in streetlore.World(tmp_path / "world").panoramas:
        assert WGS84.inv(lon, lat, panorama.lon, panorama.lat)[2] < 120
