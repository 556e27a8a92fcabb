"""Importing photos: invalid files, duplicates and the stored copies."""

from pathlib import Path

import numpy as np
from helpers import list_linked_pairs, offset_lat_lon, run_cli_error, run_cli_json, write_photo
from PIL import Image
from PIL.ExifTags import Base

import streetlore
from streetlore.views import jpeg


def test_invalid_photos_are_skipped_with_reasons(tmp_path, monkeypatch):
    directory = tmp_path / "photos"
    valid_content = write_photo(directory / "valid.jpg").read_bytes()
    (directory / "truncated.jpg").write_bytes(valid_content[: len(valid_content) * 3 // 4])
    (directory / "empty.jpg").touch()
    write_photo(directory / "no_position.jpg", lat_lon=None)
    write_photo(directory / "strip.jpg", np.zeros((10, 90, 3), np.uint8))
    write_photo(directory / "oversized.jpg", np.zeros((100, 200, 3), np.uint8))
    write_photo(
        directory / "cropped.jpg",
        np.zeros((20, 64, 3), np.uint8),
        gpano={"ProjectionType": "equirectangular"},
    )
    monkeypatch.setattr(jpeg, "MAX_PIXELS", 10_000)
    expected_phrases = {
        "truncated": "damaged",
        "empty": "damaged",
        "no_position": "no GPS",
        "strip": "long strip",
        "oversized": "megapixels",
        "cropped": "not a full",
    }

    result = run_cli_json("world", "import", tmp_path / "world", directory)

    reasons = {entry["file"]: entry["reason"] for entry in result["skipped"]}
    assert reasons.keys() == {str(directory / f"{name}.jpg") for name in expected_phrases}
    for path, reason in reasons.items():
        assert expected_phrases[Path(path).stem] in reason
    assert result["imported"] == 1
    assert len(list((tmp_path / "world/images").iterdir())) == 1


def test_import_fails_and_creates_no_world_if_no_photo_is_valid(tmp_path):
    path = write_photo(tmp_path / "truncated.jpg")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 3 // 4])

    message = run_cli_error("world", "import", tmp_path / "world", path)

    assert "truncated.jpg: the photo is damaged" in message
    assert not (tmp_path / "world").exists()


def test_import_is_idempotent_and_equal_filenames_get_distinct_ids(tmp_path):
    write_photo(tmp_path / "photos/monday/IMG_1.jpg")
    write_photo(tmp_path / "photos/tuesday/IMG_1.jpg", lat_lon=offset_lat_lon(0, 10))

    first_result = streetlore.world_import(tmp_path / "world", tmp_path / "photos")
    second_result = streetlore.world_import(tmp_path / "world", tmp_path / "photos")

    assert (first_result["imported"], second_result["imported"]) == (2, 0)
    assert first_result["fingerprint"] == second_result["fingerprint"]
    assert list_linked_pairs(tmp_path / "world") == {"IMG_1IMG_1-2"}


def test_stored_copy_has_identical_pixels_and_no_metadata(tmp_path):
    original_path = write_photo(tmp_path / "photo.jpg", tags={Base.Artist: "Secret Name"})
    original_path.write_bytes(original_path.read_bytes() + b"Secret trailer")

    streetlore.world_import(tmp_path / "world", original_path)

    (stored_path,) = (tmp_path / "world/images").iterdir()
    assert b"Secret" not in stored_path.read_bytes()
    np.testing.assert_array_equal(Image.open(stored_path), Image.open(original_path))


def test_corrupt_stored_photo_is_reported_and_repaired_by_reimport(tmp_path):
    world_path, view_path = tmp_path / "world", tmp_path / "view.png"
    original_path = write_photo(tmp_path / "photo.jpg")
    streetlore.world_import(world_path, original_path)
    (stored_path,) = (world_path / "images").iterdir()
    stored_path.write_bytes(stored_path.read_bytes()[:900])
    view_command = ("world", "view", world_path, "--pano=photo", "--heading=0", "--out", view_path)

    assert "missing or damaged" in run_cli_error(*view_command)
    assert not view_path.exists()

    streetlore.world_import(world_path, original_path)
    assert run_cli_json(*view_command)["out"] == str(view_path)
