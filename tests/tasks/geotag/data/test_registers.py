"""The axis order and the area of a register."""

import numpy as np
import pytest
from geotag_helpers import OBJECTS_M, locate_in_london, write_osm_extract
from helpers import run_cli_error, run_cli_json
from surveys import write_points

import streetlore

DISTANT_POINT_M = (90_000, 0)


@pytest.mark.parametrize("column_step", [1, -1], ids=["lat lon", "lon lat"])
def test_axis_order_without_a_header_is_inferred_from_the_other_file(
    tmp_path, truth_path, column_step
):
    headerless_path = tmp_path / "headerless.txt"
    np.savetxt(headerless_path, locate_in_london(OBJECTS_M)[:, ::column_step], "%.8f")

    assert streetlore.geotag_score(headerless_path, truth_path)["f1"] == 1
    assert "header" in run_cli_error("geotag", "score", headerless_path, headerless_path)


def test_header_that_contradicts_the_other_file_is_rejected(tmp_path, truth_path):
    swapped_path = write_points(tmp_path / "mislabelled.csv", locate_in_london(OBJECTS_M)[:, ::-1])
    assert "are swapped" in run_cli_error("geotag", "score", swapped_path, truth_path)


def test_empty_or_distant_register_is_rejected(tmp_path, sightings_path):
    command = ("geotag", "solve", sightings_path, "--out", tmp_path / "objects.csv", "--compare")
    (empty_path := tmp_path / "empty.csv").write_text("lat,lon\n")
    table_path = write_points(tmp_path / "distant.csv", locate_in_london([DISTANT_POINT_M]))
    extract_path = write_osm_extract(
        tmp_path / "distant.osm", [(DISTANT_POINT_M, "highway", "crossing")]
    )

    for register_path in (empty_path, table_path, extract_path):
        assert "every object would count as new" in run_cli_error(*command, register_path)


def test_local_extract_without_the_searched_class_is_accepted(tmp_path, sightings_path):
    extract_path = write_osm_extract(tmp_path / "local.osm", [((10, 0), "highway", "crossing")])
    command = ("geotag", "solve", sightings_path, "--out", tmp_path / "objects.csv")
    assert run_cli_json(*command, "--compare", extract_path)["new"] == len(OBJECTS_M)
