"""Suppression of duplicate detections from overlapping tiles."""

import math

from streetlore.tasks.geotag.detection.interfaces import PanoramaDetection
from streetlore.tasks.geotag.detection.pipeline import suppress_duplicates


def make_detection(left_deg, width_deg, *, score=0.9, range_m=math.nan, is_truncated=False):
    return PanoramaDetection(
        object_class="bench",
        score=score,
        azimuth_deg=(left_deg + width_deg / 2 + 180) % 360 - 180,
        elevation_deg=0.0,
        range_m=range_m,
        left_deg=left_deg,
        width_deg=width_deg,
        top_deg=0.0,
        bottom_deg=-5.0,
        is_truncated=is_truncated,
    )


def test_complete_box_suppresses_a_higher_scoring_truncated_box_across_the_seam():
    complete = make_detection(176, 10, score=0.6)
    truncated = make_detection(-180, 6, score=0.9, is_truncated=True)
    assert suppress_duplicates([truncated, complete]) == [complete]


def test_overlapping_boxes_at_different_ranges_are_both_retained():
    near, far = make_detection(10, 10, range_m=8), make_detection(12, 4, range_m=20)
    assert suppress_duplicates([near, far]) == [near, far]
