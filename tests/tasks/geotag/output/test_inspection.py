"""The rays that a reviewer sees on the map."""

import pytest
from helpers import WGS84

from streetlore.tasks.geotag.output.inspection import compute_ray_segments
from streetlore.world.records import Landmark
from streetlore.world.review import ReviewObject, ReviewRay


def test_rays_pass_through_their_object_nearest_first_and_omit_taken_down_cameras():
    lat, lon = 45.75, 4.84
    rays = [ReviewRay("hash-of-a-removed-panorama", 0, None)]
    for azimuth_deg, range_m in ((30, 20), (250, 10)):
        camera_lon, camera_lat, bearing_deg = WGS84.fwd(lon, lat, azimuth_deg, range_m)
        rays.append(ReviewRay([camera_lat, camera_lon], bearing_deg, None))
    landmark = Landmark("o1", "tree", lat, lon, None, 0.9, 1.0)

    segments = compute_ray_segments(ReviewObject(1, landmark, rays, "open", None), {})

    assert [segment.range_m for segment in segments] == pytest.approx([10, 20])
    overshoots_m = [WGS84.inv(lon, lat, *segment.lon_lats[1])[2] for segment in segments]
    assert overshoots_m == pytest.approx([4, 4])
