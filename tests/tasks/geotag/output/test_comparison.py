"""Comparison with a register, as a projected table and as an OSM extract."""

import json

import pytest
from geotag_helpers import locate_in_london, write_osm_extract
from helpers import run_cli_error
from pyproj import Transformer

import streetlore

# By id: a light 1 m from a located one, a light that is gone, a light far from the drive, and a
# tree at the position of a located light.
LIGHTS_M = [(6, 7), (40, 9), (500, 0)]
TREE_M = (30, -6)


def write_table_register(directory):
    """Write the register in the British National Grid, and return the options that name it."""
    eastings, northings = Transformer.from_crs(4326, 27700).transform(
        *locate_in_london([*LIGHTS_M, TREE_M]).T
    )
    class_names = ["traffic signal"] * len(LIGHTS_M) + ["tree"]
    rows = [
        f"{entry_id};{eastings[entry_id]};{northings[entry_id]};{class_name}"
        for entry_id, class_name in enumerate(class_names)
    ]
    (path := directory / "register.csv").write_text("\n".join(["Ref;Easting;Northing;Type", *rows]))
    return {"compare": path, "compare_crs": "EPSG:27700"}


def write_osm_register(directory):
    """Write the register as an extract, and return the options that name it."""
    nodes = [(point_m, "highway", "traffic_signals") for point_m in LIGHTS_M]
    nodes.append((TREE_M, "natural", "tree"))
    return {"compare": write_osm_extract(directory / "register.osm", nodes)}


@pytest.mark.parametrize("write_register", [write_table_register, write_osm_register])
def test_objects_are_marked_as_matched_new_or_missing(tmp_path, sightings_path, write_register):
    options, output_path = write_register(tmp_path), tmp_path / "objects.geojson"

    result = streetlore.geotag_solve(sightings_path, out=output_path, **options)

    features = json.loads(output_path.read_text())["features"]
    by_status = {feature["properties"]["status"]: feature["properties"] for feature in features}
    assert [result[status] for status in ("matched", "new", "missing")] == [1, 2, 1]
    assert by_status["matched"]["register_id"].removeprefix("node/") == "0"
    assert by_status["missing"]["register_id"].removeprefix("node/") == "1"
    assert by_status["matched"]["offset_m"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("write_register", [write_table_register, write_osm_register])
def test_osm_output_tags_only_the_new_objects(tmp_path, sightings_path, write_register):
    output_path = tmp_path / "objects.osm"
    streetlore.geotag_solve(sightings_path, out=output_path, **write_register(tmp_path))
    assert output_path.read_text().count("traffic_signals") == 2


def test_projected_register_without_a_crs_is_rejected(tmp_path, sightings_path):
    register_path = write_table_register(tmp_path)["compare"]
    command = ("geotag", "solve", sightings_path, "--out", tmp_path / "objects.csv")
    assert "coordinate system" in run_cli_error(*command, "--compare", register_path)
