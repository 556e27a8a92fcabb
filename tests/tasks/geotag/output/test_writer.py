"""Each output format, read back by an independent library."""

import numpy as np
import pyogrio
import pytest
import shapely
from defusedxml import ElementTree
from geotag_helpers import OBJECTS_M, locate_in_london, read_csv_rows, write_exact_sightings
from helpers import run_cli_error, run_cli_json
from PIL import Image
from pyproj import Transformer

import streetlore


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".csv", ".osm"])
def test_every_format_round_trips_the_objects(tmp_path, sightings_path, truth_path, suffix):
    output_path = tmp_path / f"objects{suffix}"

    result = run_cli_json("geotag", "solve", sightings_path, "--out", output_path)
    scores = run_cli_json("geotag", "score", truth_path, output_path)

    assert result["objects"] == len(OBJECTS_M)
    assert (scores["f1"], scores["mean_error_m"]) == (1, pytest.approx(0, abs=0.05))


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_projected_crs_matches_pyproj(tmp_path, sightings_path, truth_path, suffix):
    output_path = tmp_path / f"objects{suffix}"
    expected_m = np.column_stack(
        Transformer.from_crs(4326, 27700).transform(*locate_in_london(OBJECTS_M).T)
    )

    streetlore.geotag_solve(sightings_path, out=output_path, crs="EPSG:27700")

    metadata, _, geometries, _ = pyogrio.raw.read(output_path)
    actual_m = shapely.get_coordinates(shapely.from_wkb(geometries))
    assert metadata["crs"] == "EPSG:27700"
    assert np.sort(actual_m, axis=0) == pytest.approx(np.sort(expected_m, axis=0), abs=0.05)
    assert streetlore.geotag_score(truth_path, output_path)["f1"] == 1


def test_osm_output_has_new_tagged_nodes_and_forbids_upload(tmp_path, sightings_path):
    streetlore.geotag_solve(sightings_path, out=tmp_path / "objects.osm")

    root = ElementTree.parse(tmp_path / "objects.osm").getroot()
    tags = {tag.get("k"): tag.get("v") for tag in root[0]}
    assert root.get("upload") == "never"
    assert [node.get("id") for node in root] == ["-1", "-2", "-3"]
    assert (tags["highway"], set(tags)) == ("traffic_signals", {"highway", "source"})


@pytest.mark.parametrize(
    ("crs", "expected_message"), [("EPSG:27700", "WGS 84"), ("british", "EPSG:27700")]
)
def test_osm_output_rejects_a_projected_or_unknown_crs(
    tmp_path, sightings_path, crs, expected_message
):
    command = ("geotag", "solve", sightings_path, "--out", tmp_path / "objects.osm")
    assert expected_message in run_cli_error(*command, "--crs", crs)


@pytest.mark.slow
def test_class_name_with_formula_and_markup_characters_is_escaped(tmp_path):
    class_name = '=HYPERLINK("x",<b>&$\\frac$'
    sightings_path = write_exact_sightings(tmp_path / "sightings.csv", class_name)
    csv_path, osm_path, geojson_path, plot_path = (
        tmp_path / f"objects{suffix}" for suffix in (".csv", ".osm", ".geojson", ".png")
    )

    streetlore.geotag_solve(sightings_path, out=csv_path, plot=plot_path)
    streetlore.geotag_solve(sightings_path, out=osm_path)
    streetlore.geotag_solve(sightings_path, out=geojson_path)

    assert read_csv_rows(csv_path)[0]["class"] == "'" + class_name
    assert class_name in [tag.get("v") for tag in ElementTree.parse(osm_path).getroot()[0]]
    assert streetlore.geotag_score(geojson_path, csv_path)["f1"] == 1
    assert len(Image.open(plot_path).getcolors(10**6)) > 50
