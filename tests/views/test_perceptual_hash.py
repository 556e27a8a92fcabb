"""Recognising copies of a photo that was taken down, without blocking similar photos."""

from pathlib import Path

import numpy as np
import pytest
from helpers import make_texture, mark_reviewed, offset_lat_lon, write_photo
from PIL import Image, ImageOps

import streetlore


@pytest.mark.parametrize("box_rows", [[], ["1,20,20,180,100"]], ids=["unblurred", "blurred"])
def test_resized_copy_without_a_timestamp_cannot_be_imported(tmp_path, box_rows):
    world_path = tmp_path / "world"
    for seed in range(3):
        original, resized = make_texture(seed), make_texture(seed, (100, 50))
        write_photo(tmp_path / f"photos/{seed}.jpg", original, offset_lat_lon(0, 10 * seed))
        write_photo(tmp_path / f"resized/copy_{seed}.jpg", resized, offset_lat_lon(3, 10 * seed))
    streetlore.world_import(world_path, tmp_path / "photos")
    mark_reviewed(world_path, *box_rows)
    streetlore.world_remove(world_path, pano="1")

    (skipped,) = streetlore.world_import(world_path, tmp_path / "resized")["skipped"]

    assert Path(skipped["file"]).name == "copy_1.jpg"
    assert "taken down" in skipped["reason"]


def test_other_frame_of_a_stationary_camera_can_be_imported(tmp_path):
    for second, size_px in enumerate([(256, 128), (254, 127)]):
        timestamp = f"2024:05:01 09:00:0{second}"
        write_photo(tmp_path / f"{second}.jpg", make_texture(0, size_px), time=timestamp)
    streetlore.world_import(tmp_path / "world", tmp_path / "0.jpg")
    streetlore.world_remove(tmp_path / "world", pano="0")

    assert streetlore.world_import(tmp_path / "world", tmp_path / "1.jpg")["imported"] == 1


def test_resized_real_photo_matches_but_adjacent_photos_do_not(data_directory, tmp_path):
    world_path = tmp_path / "world"
    original_paths = sorted((data_directory / "photos/lund").glob("*.jpg"))[:8]
    streetlore.world_import(world_path, original_paths[4])
    streetlore.world_remove(world_path, pano=original_paths[4].stem)
    for index, path in enumerate(original_paths):
        with Image.open(path) as image:
            pixels = np.array(ImageOps.exif_transpose(image).reduce(3))
        write_photo(tmp_path / f"resized/copy_{index}.jpg", pixels, offset_lat_lon(0, 10 * index))

    streetlore.world_import(world_path, tmp_path / "resized")

    actual_ids = [panorama.id for panorama in streetlore.World(world_path).panoramas]
    assert actual_ids == [f"copy_{index}" for index in (0, 1, 2, 3, 5, 6, 7)]


def test_takedown_includes_a_resized_copy_but_not_similar_photos(tmp_path):
    pixels_by_id = {
        "a": make_texture(0),
        "copy": make_texture(0, (128, 64)),
        "darker": make_texture(0, (128, 64)) // 2,
        "next_frame": np.roll(make_texture(0), 1, axis=0),
    }
    for index, (pano_id, pixels) in enumerate(pixels_by_id.items()):
        write_photo(tmp_path / f"photos/{pano_id}.jpg", pixels, offset_lat_lon(0, 10 * index))
    streetlore.world_import(tmp_path / "world", tmp_path / "photos")

    assert streetlore.world_remove(tmp_path / "world", pano="a")["removed"] == ["a", "copy"]
