"""The calibration of depth maps, and the validation of a user's depth model."""

import numpy as np
import pytest
from geotag_helpers import detect_red_regions, make_post_world

import streetlore
from streetlore.tasks.geotag.detection.depth import calibrate_depth_map

CAMERA_HEIGHT_M = 2.5


@pytest.mark.parametrize(
    "encode_depth",
    [
        pytest.param(lambda depths_m: 3 * depths_m, id="scaled depth"),
        pytest.param(lambda depths_m: 0.4 + 17 / depths_m, id="affine inverse depth"),
    ],
)
def test_calibration_recovers_metres_from_the_ground_plane(encode_depth):
    elevations_deg = np.linspace(20, -30, 100)
    ground_m = CAMERA_HEIGHT_M / np.sin(np.radians(-elevations_deg))
    expected_m = np.tile(np.where(elevations_deg < -2, ground_m, 80)[:, None], 30)
    expected_m[:70, 10:14] = 9.0  # A post.

    actual_m = calibrate_depth_map(encode_depth(expected_m), elevations_deg, CAMERA_HEIGHT_M)

    assert actual_m == pytest.approx(expected_m, rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("depth", "expected_message"),
    [(9000, "cannot be metres"), (0.009, "cannot be metres"), (np.nan, "finite")],
)
def test_depth_model_whose_output_is_not_in_metres_is_rejected(tmp_path, depth, expected_message):
    def estimate_depth(tile):
        return np.full(tile.pixels.shape[:2], depth)

    pattern = f"depth module .*estimate_depth .*{expected_message}"
    with pytest.raises(streetlore.InputError, match=pattern):
        streetlore.geotag_run(
            make_post_world(tmp_path),
            objects="pole",
            model=detect_red_regions,
            depth=estimate_depth,
            out=tmp_path / "objects.csv",
        )
