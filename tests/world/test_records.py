import pytest

from streetlore.world.records import BlurBox, Panorama


@pytest.mark.parametrize(
    ("fields", "expected_period_px", "is_full_sphere"),
    [
        ({}, 64, True),
        ({"crop_height": 0.5}, 64, False),
        ({"crop_width": 0.5}, 0, False),
        ({"fov_deg": 60.0}, 0, False),
    ],
)
def test_only_full_width_panoramas_are_periodic(fields, expected_period_px, is_full_sphere):
    panorama = Panorama("a", 0, 0, 0, width_px=64, **fields)

    assert (panorama.period_px, panorama.is_full_sphere) == (expected_period_px, is_full_sphere)


@pytest.mark.parametrize(
    "box_px", [(7, 3, 29, 14), (90, 0, 113, 50)], ids=["inside", "across-the-seam"]
)
def test_blur_box_round_trips_through_fractions(box_px):
    assert BlurBox.from_pixels("a", "head", box_px, (100, 50)).to_pixels(100, 50) == box_px


def test_empty_blur_box_in_the_last_corner_covers_one_pixel():
    assert BlurBox("a", "head", 1, 1, 1, 1).to_pixels(100, 50) == (99, 49, 100, 50)
