"""Checking heading tags against the motion in painted panoramas."""

import numpy as np
import pytest
from helpers import write_photo

import streetlore

WIDTH_PX = 2048
PHOTO_COUNT = 4


@pytest.fixture(scope="module")
def street_images(town):
    """The panoramas of consecutive nodes of `town`, by id."""
    pano_ids = ["p00020"]
    while len(pano_ids) < PHOTO_COUNT:
        neighbour_ids = town.neighbours(pano_ids[-1])
        pano_ids.append(next(pano_id for pano_id in neighbour_ids if pano_id not in pano_ids))
    images = streetlore.Pictures(town)
    return {pano_id: images.picture(pano_id, WIDTH_PX) for pano_id in pano_ids}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mount_deg", "tag_error_deg", "expected_source"),
    [(0, 180, "travel"), (180, 0, "exif"), (90, None, "travel"), (-50, None, "travel")],
)
def test_heading_is_recovered_from_image_motion(
    town, street_images, tmp_path, mount_deg, tag_error_deg, expected_source
):
    pano_ids = list(street_images)
    expected_deg = town.neighbours(pano_ids[1])[pano_ids[2]] + mount_deg
    for index, pano_id in enumerate(pano_ids):
        panorama = town[pano_id]
        shift_px = round((panorama.heading_deg - expected_deg) / 360 * WIDTH_PX)
        write_photo(
            tmp_path / f"photos/{index}.jpg",
            np.roll(street_images[pano_id], shift_px, axis=1),
            lat_lon=(panorama.lat, panorama.lon),
            heading_deg=None if tag_error_deg is None else (expected_deg + tag_error_deg) % 360,
            time=f"2024:05:01 09:00:{index:02d}",
        )

    streetlore.world_import(tmp_path / "world", tmp_path / "photos")

    photo = streetlore.World(tmp_path / "world")["1"]
    assert (photo.heading_source, photo.heading_check) == (expected_source, "motion")
    assert abs((photo.heading_deg - expected_deg + 180) % 360 - 180) < 12
