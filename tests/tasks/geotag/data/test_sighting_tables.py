"""Tables of sightings with defective rows, and in the forms that spreadsheets save."""

import numpy as np
import pytest
from geotag_helpers import read_csv_rows, solve_columns
from helpers import run_cli_error, run_cli_json
from surveys import simulate_junctions, write_columns

import streetlore
from streetlore.tasks.geotag.data.sighting_tables import read_sightings

COLUMNS = simulate_junctions(2, 4)[0]


def make_command_with_row(directory, row):
    """Return a `geotag solve` command for a table of `COLUMNS` with `row` inserted as line 7."""
    path = write_columns(directory / "sightings.csv", COLUMNS)
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:6], row, *lines[6:]]))
    return "geotag", "solve", path, "--out", directory / "objects.csv"


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("951.5,-0.14,10,5", "line 7: expected lat within ±90 and lon within ±360"),
        ("-0.14,51.5,10,5", "line 7: latitude and longitude seem swapped"),
        ("51.5,-0.14,north,5", "line 7: bearing is 'north'"),
    ],
)
def test_invalid_row_is_reported_by_line_and_nothing_is_written(tmp_path, row, expected_message):
    assert expected_message in run_cli_error(*make_command_with_row(tmp_path, row))
    assert not (tmp_path / "objects.csv").exists()


@pytest.mark.parametrize("row", ["51.5,-0.14,42949650,5", "51.5,,10,5", "0,0,10,5"])
def test_row_with_a_placeholder_value_is_skipped(tmp_path, row):
    result = run_cli_json(*make_command_with_row(tmp_path, row))
    assert [group["where"] for group in result["skipped"]] == ["line 7"]


@pytest.mark.parametrize("depth_suffix", [",", ",-1", ",NA", ""])
def test_row_with_an_unknown_depth_is_used(tmp_path, depth_suffix):
    result = run_cli_json(*make_command_with_row(tmp_path, f"51.5,-0.14,10{depth_suffix}"))
    assert result["sightings"] == len(COLUMNS["lat"]) + 1


def test_pixel_columns_are_converted_to_bearing_and_elevation(tmp_path):
    path = tmp_path / "sightings.csv"
    path.write_text("lat,lon,heading,x,width,y,height\n51.5,-0.14,300,1500,2000,250,1000\n")

    sightings, _ = read_sightings(path, 1.0, "object")

    # Three quarters across is 90 degrees right of the heading; a quarter down is 45 degrees up.
    np.testing.assert_allclose([*sightings.bearing_deg, *sightings.elevation_deg], [30, 45])


def test_spreadsheet_export_with_title_and_decimal_commas_gives_the_same_objects(tmp_path):
    expected_rows = solve_columns(tmp_path, COLUMNS)
    text = (tmp_path / "sightings.csv").read_text()
    header, *rows = text.replace(",", ";").replace(".", ",").split()
    lines = ["Survey of May, 2026", ";;;", header.upper(), *rows, "", "#N/A;#N/A;10;5"]
    (tmp_path / "export.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")

    result = streetlore.geotag_solve(tmp_path / "export.csv", out=tmp_path / "objects.csv")

    assert read_csv_rows(tmp_path / "objects.csv") == expected_rows
    assert [group["where"] for group in result["skipped"]] == [f"line {len(lines)}"]
