from datetime import UTC, datetime

import numpy as np
import pytest
from geopic_tag_reader.reader import readPictureMetadata
from hypothesis import given
from hypothesis import strategies as st

from streetlore.privacy.sharing.photo_tags import add_photo_tags
from streetlore.views.jpeg import encode_jpeg
from streetlore.world.records import Panorama


@given(
    lat=st.floats(-89.9, 89.9).filter(lambda lat: abs(lat) > 1e-6),
    lon=st.floats(-180, 180),
    heading_deg=st.floats(0, 359.4),
    altitude_m=st.floats(-400, 8000),
    capture_time=st.datetimes(
        datetime(1990, 1, 1),  # noqa: DTZ001
        datetime(2090, 1, 1),  # noqa: DTZ001
        timezones=st.just(UTC),
    ),
)
def test_panoramax_reader_recovers_any_pose_and_time(
    lat, lon, heading_deg, altitude_m, capture_time
):
    panorama = Panorama("a", lat, lon, heading_deg, pitch_deg=-3.5, roll_deg=7.25)._replace(
        altitude_m=altitude_m, captured=capture_time.isoformat(), width_px=16, height_px=8
    )
    jpeg = encode_jpeg(np.zeros((8, 16, 3), np.uint8))

    tags = readPictureMetadata(add_photo_tags(jpeg, panorama))

    assert (tags.lat, tags.lon) == pytest.approx((lat, lon), abs=1e-9)
    assert (tags.yaw, tags.pitch, tags.roll) == pytest.approx((heading_deg, -3.5, 7.25), abs=1e-5)
    assert tags.altitude == pytest.approx(altitude_m, abs=0.51)  # The reader rounds to metres.
    assert abs((tags.ts - capture_time).total_seconds()) < 0.001
