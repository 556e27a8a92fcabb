"""Positioning photos on a GPX track by their capture times."""

from datetime import timedelta

import pytest
from helpers import offset_lat_lon, run_cli_error, run_cli_json, write_photo
from importer_inputs import TRACK_START, measure_distances_m, write_gpx

import streetlore


def test_positions_follow_time_zone_and_clock_offset_without_extrapolation(tmp_path):
    world_path = tmp_path / "world"
    gpx_path = write_gpx(tmp_path / "track.gpx", [0, 10, 20], [30, 40, 140])
    offsets_s = {"a": 4, "b1": 7, "b2": 7, "before_start": -1, "between_segments": 25, "in_gap": 90}
    for name, offset_s in offsets_s.items():  # Paris summer time, on a clock that is 49 s ahead.
        camera_time = TRACK_START + timedelta(hours=2, seconds=offset_s + 49)
        timestamp = f"{camera_time:%Y:%m:%d %H:%M:%S}"
        write_photo(tmp_path / f"photos/{name}.jpg", lat_lon=None, time=timestamp)
    command = ("world", "import", world_path, tmp_path / "photos", "--gpx", gpx_path)

    assert "--timezone" in run_cli_error(*command)
    message = run_cli_error(*command, "--timezone", "-05:00")
    assert "covers 2024-07-01 08:00:00" in message
    assert "from 2024-07-01 15:00:48" in message

    result = run_cli_json(*command, "--timezone", "Europe/Paris", "--clock-offset", 49)
    expected_m = {"a": 20, "b1": 35, "b2": 37.5}
    assert measure_distances_m(world_path) == pytest.approx(expected_m, abs=0.01)
    assert len(result["skipped"]) == 3
    assert streetlore.World(world_path)["a"].captured == "2024-07-01T10:00:53"

    run_cli_json(*command, "--timezone", "+2", "--clock-offset", 51)
    expected_m = {"a": 10, "b1": 25, "b2": 27.5}
    assert measure_distances_m(world_path) == pytest.approx(expected_m, abs=0.01)


def test_reimport_without_track_retains_track_positions_but_applies_edited_tags(tmp_path):
    photo_directory = tmp_path / "photos"
    for index in range(3):
        write_photo(
            photo_directory / f"{index}.jpg",
            lat_lon=offset_lat_lon(0, 500 + 10 * index),
            time=f"2024:07:01 08:00:{2 * index:02d}",
        )
    gpx_path = write_gpx(tmp_path / "track.gpx", [0, 10])
    tracked_command = ("world", "import", tmp_path / "tracked", photo_directory)
    tagged_command = ("world", "import", tmp_path / "tagged", photo_directory)
    run_cli_json(*tagged_command)
    tracked_result = run_cli_json(*tracked_command, "--gpx", gpx_path, "--timezone", "UTC")

    assert run_cli_json(*tracked_command)["fingerprint"] == tracked_result["fingerprint"]
    run_cli_json(*tracked_command, "--timezone", "+2")
    tracked_photo = streetlore.World(tmp_path / "tracked")["1"]
    assert tracked_photo.captured_corrected == "2024-07-01T08:00:02+00:00"

    write_photo(
        photo_directory / "2.jpg", lat_lon=offset_lat_lon(0, 900), time="2024:07:01 08:00:04"
    )
    assert run_cli_json(*tagged_command)["links"] == 2
    assert measure_distances_m(tmp_path / "tagged")["2"] == pytest.approx(900, abs=0.01)
