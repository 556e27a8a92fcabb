"""The landmarks near a panorama, against geodesics to a painted world's objects."""

import numpy as np
import pytest
from geotag_helpers import OBJECTS_M, write_exact_sightings
from helpers import WGS84, make_straight_world

import streetlore
from streetlore.landmarks.index import SEARCH_RADIUS_M, LandmarkIndex
from streetlore.landmarks.vocabulary import LandmarkType


def test_nearby_landmarks_match_geodesics_to_the_painted_objects(village):
    node = len(village) // 2
    panorama = village.panoramas[node]
    objects = [obj for obj in village.objects if obj.kind != "building"]
    bearings_deg, _, ranges_m = np.transpose(
        [WGS84.inv(panorama.lon, panorama.lat, obj.lon, obj.lat) for obj in objects]
    )
    expected_indices = np.argsort(ranges_m, kind="stable")[: (ranges_m < SEARCH_RADIUS_M).sum()]
    index = LandmarkIndex(village)

    actual = index.get_nearby(node)

    assert index.source == "painted"
    assert actual.indices.tolist() == expected_indices.tolist()
    assert actual.bearing_deg == pytest.approx(bearings_deg[expected_indices] % 360)
    assert actual.range_m == pytest.approx(ranges_m[expected_indices])
    # Most targets that are not occluded are found at their bearing in the rendered mask.
    assert actual.is_target_visible.sum() > 0.5 * actual.is_visible.sum() > 0


def test_automatic_source_is_none_until_landmarks_are_geotagged(tmp_path):
    world = make_straight_world(tmp_path, count=3)
    empty_index = LandmarkIndex(world)
    assert empty_index.source == "none"
    with pytest.raises(streetlore.InputError, match="no geotagged landmarks"):
        LandmarkIndex(world, "geotagged")

    table_path = write_exact_sightings(tmp_path / "sightings.csv")
    streetlore.geotag_solve(table_path, out=tmp_path / "objects.csv", into_world=world.path)

    index = LandmarkIndex(streetlore.World(world.path))
    assert (index.source, len(index)) == ("geotagged", len(OBJECTS_M))
    assert index.compute_digest() != empty_index.compute_digest()
    assert index.landmark_types == [LandmarkType("traffic light", "")]
