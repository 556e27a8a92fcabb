import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from streetlore.geo.camera import (
    compute_panorama_rays,
    compute_pinhole_rays,
    compute_tilt_rotation,
    project_to_panorama_fractions,
    project_to_panorama_pixels,
)


def test_tilt_rotation_matches_intrinsic_pitch_then_roll():
    expected = Rotation.from_euler("XY", [20, 35], degrees=True).as_matrix()

    np.testing.assert_allclose(compute_tilt_rotation(20, 35), expected, atol=1e-12)


def test_positive_pitch_raises_the_front_and_positive_roll_lowers_the_right():
    assert compute_tilt_rotation(90, 0) @ (0, 1, 0) == pytest.approx((0, 0, 1))
    assert compute_tilt_rotation(0, 90) @ (1, 0, 0) == pytest.approx((0, 0, -1))


def test_pinhole_rays_pass_through_pixel_centres():
    rays = compute_pinhole_rays(width_px=4, height_px=2, fov_deg=90)

    assert rays[0, 0] == pytest.approx((-0.75, 1, 0.25))
    assert rays[-1, -1] == pytest.approx((0.75, 1, -0.25))


@pytest.mark.parametrize(
    ("ray", "expected_fractions"),
    [
        pytest.param((0, 1, 0), (0.5, 0.5), id="forward"),
        pytest.param((1, 0, 1), (0.75, 0.25), id="right-and-up"),
        pytest.param((1e-9, -1, 0), (1, 0.5), id="right-of-the-seam"),
        pytest.param((-1e-9, -1, 0), (0, 0.5), id="left-of-the-seam"),
    ],
)
def test_panorama_columns_run_clockwise_from_the_seam(ray, expected_fractions):
    actual_fractions = project_to_panorama_fractions(np.array(ray, float))

    assert actual_fractions == pytest.approx(expected_fractions, abs=1e-6)


def test_panorama_rays_project_back_to_their_pixel_centres():
    columns, rows = project_to_panorama_pixels(compute_panorama_rays(16, range(8)), 16)

    np.testing.assert_allclose([rows, columns], np.indices((8, 16)), atol=1e-9)
