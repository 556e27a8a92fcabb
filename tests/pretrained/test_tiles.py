from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetlore import Tiling
from streetlore.pretrained.tiles import crop_image, cut_band, split_interval

WIDTH_PX = 240


def make_coordinate_image(height_px):
    """Return an image whose red is its column, whose green is its row, and that is never black."""
    columns, rows = np.meshgrid(np.arange(WIDTH_PX), np.arange(height_px))
    return np.dstack([columns, rows, np.full_like(rows, 255)]).astype(np.uint8)


@given(tile_count=st.integers(1, 12), overlap_px=st.integers(0, 30))
def test_tiles_cover_the_circle_with_equal_widths_and_the_requested_overlap(tile_count, overlap_px):
    tiling = Tiling(WIDTH_PX, tile_count, overlap_deg=overlap_px * 360 / WIDTH_PX)

    tiles = list(tiling.cut_tiles(make_coordinate_image(len(tiling.rows))))

    (tile_width_px,) = {tile.pixels.shape[1] for tile in tiles}
    lefts_px = [tile.left_px for tile in tiles]
    for left_px, next_left_px in pairwise([*lefts_px, lefts_px[0] + WIDTH_PX]):
        assert left_px + tile_width_px - next_left_px >= overlap_px
    for tile in tiles:
        expected_columns = (tile.left_px + np.arange(tile_width_px)) % WIDTH_PX
        np.testing.assert_array_equal(tile.pixels[0, :, 0], expected_columns)
        assert tile.top_px == tiling.rows.start


def test_partial_photo_across_the_seam_is_tiled_without_its_black_margins():
    tiling = Tiling(WIDTH_PX, count=4)
    band = make_coordinate_image(len(tiling.rows))
    band[:, 20:220] = band[:5] = band[25:] = 0

    (tile,) = tiling.cut_tiles(band)

    assert (tile.left_px, tile.top_px) == (220, tiling.rows.start + 5)
    np.testing.assert_array_equal(tile.pixels, np.roll(band, 20, axis=1)[5:25, :40])


def test_black_band_has_no_tiles():
    assert not list(Tiling(WIDTH_PX).cut_tiles(np.zeros((20, WIDTH_PX, 3), np.uint8)))


@pytest.mark.parametrize(("has_seam", "expected_right_px"), [(True, 260), (False, WIDTH_PX)])
def test_last_tile_wraps_or_is_clipped(has_seam, expected_right_px):
    columns_px = split_interval(WIDTH_PX, 3, overlap_px=20)

    *_, tile = cut_band(make_coordinate_image(50), (10, 30), columns_px, 0.5, has_seam=has_seam)

    assert tile.box_px == (160, 10, expected_right_px, 30)
    assert tile.pixels.shape == (10, (expected_right_px - 160) // 2, 3)
    assert tile.pixels[0, -1, 0] == pytest.approx((expected_right_px - 1.5) % WIDTH_PX, abs=0.5)


def test_crop_rounds_outwards_and_wraps_negative_columns():
    box_px = np.array([-2.5, -1, 1.2, 2])

    crop = crop_image(make_coordinate_image(50), box_px, (5, 2), has_seam=True)

    assert crop.box_px == (-3, 0, 2, 2)
    assert crop.pixels[0, :, 0].tolist() == [237, 238, 239, 0, 1]
