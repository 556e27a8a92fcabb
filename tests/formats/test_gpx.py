"""Reading GPX tracks, and interpolating positions on them."""

import numpy as np
import pytest
from helpers import SPHERE

from streetlore import InputError
from streetlore.formats.gpx import GpxTrack


def test_real_track_interpolates_at_its_stated_speed(data_directory):
    track = GpxTrack.from_file(data_directory / "photos/odd_exif/sf_30km_h.gpx")
    interval_s = 0.5

    start, end = track.interpolate_positions(track.times_s[0] + np.array([20, 20 + interval_s]))

    distance_m = SPHERE.inv(*start[1::-1], *end[1::-1])[2]
    assert distance_m / interval_s * 3.6 == pytest.approx(30, rel=0.15)


def test_interpolation_crosses_the_antimeridian(tmp_path):
    path = tmp_path / "track.gpx"
    path.write_text(
        '<gpx><trkpt lat="0" lon="179.9999"><time>1970-01-01T00:00:00</time></trkpt>'
        '<trkpt lat="0" lon="-179.9997"><time>1970-01-01T00:00:04</time></trkpt></gpx>'
    )

    positions = GpxTrack.from_file(path).interpolate_positions(np.array([0.5, 3.0]))

    assert positions[:, 1] == pytest.approx([179.99995, -179.9998], abs=1e-9)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("<gpx><trk>", "invalid GPX"),
        ('<!DOCTYPE g [<!ENTITY a "b">]><gpx>&a;</gpx>', "invalid GPX"),
        ('<gpx><trkpt lat="1" lon="2"/></gpx>', "track points with times, got 0"),
    ],
)
def test_invalid_track_is_rejected(tmp_path, content, expected_message):
    path = tmp_path / "track.gpx"
    path.write_text(content)

    with pytest.raises(InputError, match=expected_message):
        GpxTrack.from_file(path)
