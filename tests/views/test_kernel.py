import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from streetlore import Lens
from streetlore.views.kernel import (
    SUBPIXEL_COUNT,
    build_sampling_plan,
    convert_to_texels,
    sample_views,
)
from streetlore.views.lens import compute_sample_coordinates

LENS = Lens(32, 24)


@pytest.mark.parametrize("pitch_deg", [0, 40], ids=["level", "pitched"])
@pytest.mark.parametrize("turn_fraction", [0, 0.497, 0.5, 0.999])  # The seam is at 0.5.
def test_sample_views_matches_periodic_bilinear_interpolation(pitch_deg, turn_fraction):
    width_px, height_px = LENS.panorama_px, LENS.panorama_px // 2
    panorama = np.random.default_rng(0).integers(256, size=(height_px, width_px, 3), dtype=np.uint8)
    coordinates = compute_sample_coordinates(LENS, pitch_deg)
    column_offsets = np.array([turn_fraction * width_px * SUBPIXEL_COUNT], np.int32)
    columns, rows = coordinates
    positions_px = np.stack([rows, columns + column_offsets[0]]) / SUBPIXEL_COUNT
    expected = np.dstack(
        [
            map_coordinates(channel, positions_px, output=float, order=1, mode="grid-wrap")
            for channel in np.moveaxis(panorama, -1, 0)
        ]
    )
    texels = convert_to_texels(panorama)[None]
    texels.flags.writeable = False  # As the cache's are, so that the kernel is compiled only once.
    plan = build_sampling_plan(coordinates, range(height_px))
    actual = np.empty(expected.shape, np.uint8)

    sample_views(texels, np.zeros(1, np.int64), column_offsets, plan, actual.reshape(1, -1), 0, 1)

    # The horizontal and the vertical pass each round by up to half a level.
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1)
