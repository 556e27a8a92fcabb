"""`world export --form photos`, read back by the upload tools' readers and by `world import`."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from geopic_tag_reader.reader import readPictureMetadata
from helpers import (
    mark_reviewed,
    offset_lat_lon,
    run_cli,
    run_cli_error,
    run_cli_json,
    snapshot_directory,
    write_drive,
    write_photo,
)
from PIL import Image
from PIL.ExifTags import Base

import streetlore

CREDIT = 'Zoë "Z" <Mapper> & Co'  # Needs escaping in XML, and is not ASCII.
LICENCE = "CC-BY-SA-4.0"
POSE_FIELDS = (
    *("lat", "lon", "altitude_m", "heading_deg", "pitch_deg", "roll_deg", "fov_deg"),
    *("crop_left", "crop_top", "crop_width", "crop_height"),
)


def export_photos(tmp_path, source, *import_options):
    """Import, approve and export `source`; return the world and the output directory."""
    world_path, output_directory = tmp_path / "world", tmp_path / "export"
    run_cli_json("world", "import", world_path, source, *import_options)
    mark_reviewed(world_path)
    options = ("--form", "photos", "--credit", CREDIT, "--licence", LICENCE)
    run_cli_json("world", "export", world_path, output_directory, *options)
    return streetlore.World(world_path), output_directory


def run_mapillary_process(directory):
    """Return each photo's description by id. `process` reads files and makes no request."""
    description_path = directory.with_name("description.json")
    command = [sys.executable, "-m", "mapillary_tools.commands", "process", directory]
    options = ["--desc_path", description_path, "--duplicate_distance", "-1"]
    environment = os.environ | {"TZ": "Pacific/Auckland"}  # It must not be used for the photos.
    subprocess.run([*command, *options], check=True, capture_output=True, env=environment)
    descriptions = json.loads(description_path.read_text())
    return {Path(description["filename"]).stem: description for description in descriptions}


def assert_import_restores_world(world, directory):
    result = run_cli_json("world", "import", directory.with_name("copy"), directory)
    copy = streetlore.World(directory.with_name("copy"))
    assert (result["imported"], result["links"]) == (len(world), len(world.links))
    for expected in world.panoramas:
        actual = copy[expected.id]
        for name in POSE_FIELDS:
            tolerance = 1e-9 if name in ("lat", "lon") else 1e-5
            assert getattr(actual, name) == pytest.approx(getattr(expected, name), abs=tolerance)
        assert actual.captured == expected.captured
        assert actual.captured_corrected == expected.captured_corrected
        assert (actual.credit, actual.licence) == (CREDIT, LICENCE)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("drive_name", "import_options", "pano_id", "expected_time"),
    [  # The times are ExifTool's, in the zone that the GPS time or the option gives.
        ("lyon", [], "lyon_1_1", "2020-12-04T09:48:18.012Z"),
        ("strasbourg", ["--link"], "stra_3_2", "2022-08-04T19:43:13.008Z"),
        ("toulouse", [], "3d16947c-4e96-44db-a972-5e474d5db4b7", "2023-11-06T15:27:20+01:00"),
        ("lund", ["--timezone", "Europe/Stockholm"], "01", "2014-06-07T10:24:05.656+02:00"),
    ],
)
def test_mapillary_panoramax_and_import_agree_on_real_photos(
    data_directory, tmp_path, drive_name, import_options, pano_id, expected_time
):
    source = data_directory / "photos" / drive_name
    world, directory = export_photos(tmp_path, source, *import_options)
    descriptions = run_mapillary_process(directory)

    assert descriptions.keys() == {panorama.id for panorama in world.panoramas}
    for panorama in world.panoramas:
        mapillary_tags = descriptions[panorama.id]
        panoramax_tags = readPictureMetadata((directory / f"{panorama.id}.jpg").read_bytes())
        expected_lat_lon = pytest.approx((panorama.lat, panorama.lon), abs=1e-7)
        assert (mapillary_tags["MAPLatitude"], mapillary_tags["MAPLongitude"]) == expected_lat_lon
        assert (panoramax_tags.lat, panoramax_tags.lon) == expected_lat_lon
        heading_deg = mapillary_tags["MAPCompassHeading"]["TrueHeading"]
        assert heading_deg == pytest.approx(panorama.heading_deg, abs=1e-3)
        assert panoramax_tags.heading == round(panorama.heading_deg)
        assert panoramax_tags.type == ("flat" if panorama.fov_deg else "equirectangular")
        assert panoramax_tags.field_of_view == pytest.approx(panorama.fov_deg or 360, abs=2.5)
        timestamp = f"{mapillary_tags['MAPCaptureTime']}Z"
        mapillary_time = datetime.strptime(timestamp, "%Y_%m_%d_%H_%M_%S_%f%z")
        assert abs((panoramax_tags.ts - mapillary_time).total_seconds()) < 0.002
        if panorama.id == pano_id:
            assert panoramax_tags.ts == datetime.fromisoformat(expected_time)
    assert_import_restores_world(world, directory)


def test_cropped_tilted_panorama_round_trips_without_private_tags(tmp_path):
    original_path = write_photo(
        tmp_path / "photos/a.jpg",
        np.random.default_rng(0).integers(256, size=(40, 96, 3), dtype=np.uint8),
        lat_lon=(-33.9, -70.6),
        heading_deg=0,
        time="2024:05:01 09:00:00",
        gpano={
            "ProjectionType": "equirectangular",
            "FullPanoWidthPixels": 128,
            "FullPanoHeightPixels": 64,
            "CroppedAreaImageWidthPixels": 96,
            "CroppedAreaImageHeightPixels": 40,
            "CroppedAreaLeftPixels": 16,
            "CroppedAreaTopPixels": 8,
            "PosePitchDegrees": 4,
            "PoseRollDegrees": -9,
        },
        tags={Base.Artist: "Secret Name", Base.BodySerialNumber: "Secret 123"},
    )

    world, directory = export_photos(tmp_path, original_path, "--link")

    files = snapshot_directory(directory)
    assert list(files) == ["a.jpg"]
    assert b"Secret" not in files["a.jpg"]
    assert files["a.jpg"].count(b"\xff\xd8\xff") == 1  # No thumbnail.
    np.testing.assert_array_equal(Image.open(directory / "a.jpg"), Image.open(original_path))
    tags = readPictureMetadata(files["a.jpg"])
    assert (tags.crop.fullWidth, tags.crop.left, tags.crop.top) == (128, 16, 8)
    assert tags.exif["Exif.Image.Artist"] == CREDIT
    assert tags.exif["Exif.Image.Copyright"] == f"{CREDIT}, {LICENCE}"
    assert_import_restores_world(world, directory)


def test_clock_correction_is_exported_and_survives_an_import_without_options(tmp_path):
    photo_directory = write_drive(tmp_path / "photos", 2)
    command = ("world", "import", tmp_path / "world", photo_directory)
    run_cli_json(*command)
    run_cli_json(*command, "--timezone=-05:00", "--clock-offset", 49)

    world, directory = export_photos(tmp_path, photo_directory)

    actual_time = readPictureMetadata((directory / "shot_0.jpg").read_bytes()).ts
    assert actual_time == datetime(2024, 5, 1, 13, 59, 11, tzinfo=UTC)
    assert_import_restores_world(world, directory)


def test_unknown_time_is_reported_and_unknown_time_and_heading_stay_unknown(tmp_path):
    world_path, output_directory = tmp_path / "world", tmp_path / "export"
    photo_path = write_photo(tmp_path / "a.jpg", lat_lon=offset_lat_lon(0, 0))
    run_cli_json("world", "import", world_path, photo_path)
    command = ("world", "export", world_path, output_directory, "--form", "photos")
    assert "world blur" in run_cli_error(*command)
    mark_reviewed(world_path)

    _, stdout, stderr = run_cli(*command, "--json")

    assert json.loads(stdout)["untimed"] == 1
    assert "no time of day" in stderr
    run_cli_json("world", "import", tmp_path / "copy", output_directory)
    panorama = streetlore.World(tmp_path / "copy")["a"]
    assert (panorama.captured, panorama.heading_source) == (None, "unknown")
