import numpy as np
import pytest
from helpers import WGS84
from hypothesis import given
from hypothesis import strategies as st

from streetlore.geo.local_frame import LocalFrame
from streetlore.geo.sphere import wrap_angle_deg


@given(lat=st.floats(-80, 80), lon=st.floats(-180, 180), azimuth_deg=st.floats(0, 360))
def test_local_frame_preserves_geodesic_distance_and_azimuth(lat, lon, azimuth_deg):
    frame = LocalFrame(lat, lon)
    # East of the central meridian, grid north differs from true north.
    camera_lon, camera_lat, _ = WGS84.fwd(lon, lat, 90, 8000)
    pole_lon, pole_lat, _ = WGS84.fwd(camera_lon, camera_lat, azimuth_deg, 25)
    lat_lon = np.array([[camera_lat, camera_lon], [pole_lat, pole_lon]])

    east_m, north_m = np.diff(frame.to_east_north_m(lat_lon), axis=0)[0]
    actual_deg = np.degrees(np.arctan2(east_m, north_m)) - frame.compute_true_north_deg(lat_lon)[0]

    assert np.hypot(east_m, north_m) == pytest.approx(25, abs=1e-3)
    assert wrap_angle_deg(actual_deg - azimuth_deg) == pytest.approx(0, abs=1e-3)
