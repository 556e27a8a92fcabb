import numpy as np
import pytest
from helpers import offset_lat_lon

from streetlore import InputError
from streetlore.world.records import Landmark
from streetlore.world.review import ReviewStore


def make_landmark(east_m, object_class="tree"):
    return Landmark(f"{object_class}-{east_m}", object_class, *offset_lat_lon(east_m, 0), 4, 0.5, 1)


def select_all(landmarks):
    return np.ones(len(landmarks), bool)


@pytest.fixture
def review(tmp_path):
    """Trees at 0, 20 and 40 m east, with row ids 1 to 3. The first is rejected."""
    store = ReviewStore(tmp_path)
    store.record_landmarks([make_landmark(east_m) for east_m in (0, 20, 40)], None)
    store.update_object(1, "rejected", None)
    return store


def test_verdict_applies_only_to_the_nearest_landmark_of_the_same_class(review):
    landmarks = [make_landmark(2), make_landmark(1), make_landmark(0, "bench")]

    assert review.apply_verdicts(landmarks) == [landmarks[0], None, landmarks[2]]
    assert review.apply_verdicts([make_landmark(4)]) == [make_landmark(4)]


@pytest.mark.parametrize("east_m", [20, 30], ids=["detected-position", "corrected-position"])
def test_moved_object_matches_at_either_position(review, east_m):
    review.update_object(2, "accepted", offset_lat_lon(30, 0))

    (actual,) = review.apply_verdicts([make_landmark(east_m)])

    assert (actual.lat, actual.lon, actual.confidence) == (*offset_lat_lon(30, 0), 1.0)


def test_new_run_deletes_only_unmatched_and_unedited_objects(review):
    review.record_landmarks([make_landmark(21)], [[]], select_all)

    assert [(stored.row_id, stored.landmark.id) for stored in review.read_objects()] == [
        (1, "tree-0"),
        (2, "tree-21"),
    ]
    with pytest.raises(InputError, match="Object 3 is not in the review"):
        review.update_object(3, "accepted", None)
