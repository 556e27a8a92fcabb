import numpy as np
import pytest
from helpers import SPHERE
from hypothesis import given
from hypothesis import strategies as st

from streetlore.geo.sphere import (
    compute_bearing_deg,
    compute_centre,
    compute_distance_m,
    wrap_angle_deg,
)


@given(
    lat=st.floats(-80, 80),
    lon=st.floats(-180, 180),
    azimuth_deg=st.floats(0, 360),
    distance_m=st.floats(1, 1e6),
)
def test_distance_and_bearing_match_the_great_circle(lat, lon, azimuth_deg, distance_m):
    target_lon, target_lat, _ = SPHERE.fwd(lon, lat, azimuth_deg, distance_m)
    origin, target = np.array([lat, lon]), np.array([target_lat, target_lon])

    bearing_error_deg = wrap_angle_deg(compute_bearing_deg(origin, target) - azimuth_deg)

    assert compute_distance_m(origin, target) == pytest.approx(distance_m, rel=1e-6)
    assert bearing_error_deg == pytest.approx(0, abs=1e-4)


def test_centre_of_points_on_both_sides_of_the_antimeridian_is_on_it():
    lat, lon = compute_centre(np.array([[-17.0, 179.9], [-17.0, -179.9]]))

    assert (lat, abs(lon)) == pytest.approx((-17, 180), abs=1e-3)
