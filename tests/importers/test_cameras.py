"""The projection of cropped and rectilinear photos, against painted panoramas."""

import numpy as np
import pytest
from helpers import write_photo
from PIL import Image
from PIL.ExifTags import Base

import streetlore
from streetlore.views.viewer import render_views

PAINTED_PANO_ID = "p00020"
ROTATE_CLOCKWISE_ORIENTATION = 6  # The EXIF orientation of a photo that is stored sideways.


def import_photo(directory, pixels, *, link=False, **photo_options):
    """Import `pixels` with the id "photo" into a world in `directory`, and return its images."""
    photo_path = write_photo(directory / "photo.jpg", pixels, **photo_options)
    streetlore.world_import(directory / "world", photo_path, link=link)
    return streetlore.Pictures(streetlore.World(directory / "world"))


def downsample_image(pixels, factor):
    return np.asarray(Image.fromarray(pixels).reduce(factor))


@pytest.mark.parametrize(
    ("left_px", "top_px", "width_px", "height_px"), [(0, 0, 1024, 384), (300, 128, 512, 256)]
)
def test_resized_crop_is_positioned_by_its_gpano_tags(
    town, tmp_path, left_px, top_px, width_px, height_px
):
    full_panorama = streetlore.Pictures(town).picture(PAINTED_PANO_ID, 1024)
    crop = np.s_[top_px : top_px + height_px, left_px : left_px + width_px]
    gpano_tags = {
        "ProjectionType": "equirectangular",
        "FullPanoWidthPixels": 1024,
        "FullPanoHeightPixels": 512,
        "CroppedAreaLeftPixels": left_px,
        "CroppedAreaTopPixels": top_px,
        "CroppedAreaImageWidthPixels": width_px,
        "CroppedAreaImageHeightPixels": height_px,
    }

    images = import_photo(tmp_path, downsample_image(full_panorama[crop], 2), gpano=gpano_tags)

    expected = np.zeros_like(full_panorama)
    expected[crop] = full_panorama[crop]
    actual = images.picture("photo", 256).astype(int)
    assert np.abs(actual - downsample_image(expected, 4)).mean() < 1.5


@pytest.mark.parametrize("is_linked", [False, True])
def test_rectilinear_photo_with_exif_rotation_renders_upright(town, tmp_path, is_linked):
    focal_35_mm = 28
    fov_deg = np.degrees(2 * np.arctan(18 / focal_35_mm))  # A film frame is 36 mm wide.
    lens = streetlore.Lens(360, 240, fov_deg)
    expected = render_views(streetlore.Pictures(town), PAINTED_PANO_ID, lens, np.array([70.0]))[0]
    images = import_photo(
        tmp_path,
        np.rot90(expected),
        link=is_linked,
        heading_deg=70,
        tags={Base.Orientation: ROTATE_CLOCKWISE_ORIENTATION},
        focal_35_mm=focal_35_mm,
    )

    front_view, rear_view = render_views(images, "photo", lens, np.array([70.0, 250.0]))

    assert np.abs(front_view - expected.astype(int))[4:-4, 4:-4].mean() < 5
    assert not rear_view.any()
