"""Importing real photos, against ExifTool's readings and the catalogues' headings."""

import csv
from pathlib import Path

import numpy as np
import pytest
from helpers import list_linked_pairs, run_cli_error, run_cli_json

import streetlore

LUND_FRAME_COUNT = 29
LUND_HEADING_DEG = 342  # Approximate; from the data's SOURCES.md.


def compute_angle_errors_deg(actual_deg, expected_deg):
    return np.abs((np.asarray(actual_deg) - expected_deg + 180) % 360 - 180)


@pytest.fixture(scope="module")
def world_path(tmp_path_factory):
    return tmp_path_factory.mktemp("real_photos") / "world"


@pytest.fixture(scope="module")
def import_result(data_directory, world_path):
    """The result of importing every real photo into `world_path`."""
    return run_cli_json("world", "import", world_path, data_directory / "photos")


@pytest.fixture(scope="module")
def photos_by_filename(import_result, world_path):
    panoramas = run_cli_json("world", "list", world_path)["panoramas"]
    assert len(panoramas) == import_result["imported"]
    return {panorama["source"]: panorama for panorama in panoramas}


@pytest.fixture(scope="module")
def exiftool_rows(data_directory):
    with (data_directory / "photos/expected_exif.csv").open() as file:
        return {Path(row["SourceFile"]).name: row for row in csv.DictReader(file)}


def test_each_photo_is_imported_or_skipped_with_a_reason(
    import_result, photos_by_filename, exiftool_rows
):
    reasons = {Path(entry["file"]).name: entry["reason"] for entry in import_result["skipped"]}

    assert photos_by_filename.keys() | reasons.keys() == exiftool_rows.keys()
    assert reasons.keys() == {"adobe_coords.jpg", "corrupt_exif_wrong_type.jpg", "empty_exif.jpg"}
    assert "no GPano crop tags fit" in reasons["adobe_coords.jpg"]
    assert "no GPS position" in reasons["empty_exif.jpg"]


def test_metadata_matches_exiftool(photos_by_filename, exiftool_rows):
    for filename, photo in photos_by_filename.items():
        row = exiftool_rows[filename]
        expected_cells = {
            "lat": row["GPSLatitude"],
            "lon": row["GPSLongitude"],
            "altitude_m": row["GPSAltitude"],
            "pitch_deg": row["PosePitchDegrees"] or "0",
        }
        if row["GPSImgDirection"]:
            expected_cells["heading_deg"] = row["GPSImgDirection"]
        for key, cell in expected_cells.items():
            assert photo[key] == (pytest.approx(float(cell), abs=1e-7) if cell else None), filename
        assert f"{photo['width_px']} {photo['height_px']}" == row["ImageSize"]
        assert (photo["fov_deg"] is None) == bool(row["ProjectionType"])
        if row["DateTimeOriginal"]:
            time_of_day = slice(11, 19)
            assert photo["captured"][time_of_day] == row["DateTimeOriginal"][time_of_day]


def test_constant_zero_heading_tag_is_treated_as_absent(data_directory, photos_by_filename):
    with (data_directory / "photos/toulouse/photo.csv").open() as file:
        for row in csv.DictReader(file):
            photo = photos_by_filename[f"{row['id']}.jpg"]
            assert (photo["heading_source"], photo["heading_check"]) == ("travel", "motion")
            assert compute_angle_errors_deg(photo["heading_deg"], float(row["azimut"])) < 8


def test_correct_tag_of_a_rear_facing_camera_is_retained(photos_by_filename):
    photo = photos_by_filename["lyon_1_2.jpg"]

    assert (photo["heading_deg"], photo["heading_source"]) == (127.8, "exif")
    assert photo["heading_check"] == "motion"


def test_only_the_wrong_tags_of_a_drive_are_replaced(photos_by_filename):
    photos = [photos_by_filename[f"{index + 1:02d}.jpg"] for index in range(LUND_FRAME_COUNT)]
    headings_deg = [photo["heading_deg"] for photo in photos]
    errors_deg = compute_angle_errors_deg(headings_deg, LUND_HEADING_DEG)

    assert [photo["heading_source"] for photo in photos] == ["travel"] * 20 + ["mapillary"] * 9
    assert np.median(errors_deg) < 10
    assert errors_deg.max() < 30


@pytest.mark.usefixtures("import_result")
def test_drives_are_linked_in_capture_order(world_path):
    linked_pairs = list_linked_pairs(world_path)

    assert {pair for pair in linked_pairs if pair.startswith(("lyon", "stra"))} == {
        "lyon_1_1lyon_1_2",
        "lyon_1_2lyon_1_3",
        "stra_3_2stra_3_3",
        "stra_3_3stra_3_4",
    }
    lund_pairs = {f"{number:02d}{number + 1:02d}" for number in range(1, LUND_FRAME_COUNT)}
    assert lund_pairs <= linked_pairs


def test_heading_override_persists_across_reimport(data_directory, tmp_path):
    command = ("world", "import", tmp_path / "world", data_directory / "photos/lund")
    assert "needs --heading" in run_cli_error(*command, "--heading-offset", 90)

    run_cli_json(*command, "--heading", "tag", "--heading-offset", 10)
    run_cli_json(*command)

    photo = streetlore.World(tmp_path / "world")["01"]
    assert (photo.heading_deg, photo.heading_check) == (pytest.approx(189.2156), "user")
