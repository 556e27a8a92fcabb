"""Resolving each photo's heading: its tag, unless the motion in the drive's images refutes it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from streetlore.core.arrays import BoolArray, FloatArray
from streetlore.geo.sphere import compute_distance_m, wrap_angle_deg
from streetlore.importers.motion import ImageFeatures, estimate_motion_deg, extract_features
from streetlore.importers.sequences import compute_travel_bearings_deg, stack_lat_lon
from streetlore.world.records import Panorama

_SAMPLE_FRACTIONS = (0.5, 0.2, 0.8, 0.35, 0.65)  # Where along a drive to match pairs, in order.
_MIN_STEP_M = 1.0  # A shorter step has too little parallax.
_MIN_AGREEING_PAIR_COUNT = 2  # One pair alone may be a mismatch.
_AGREEMENT_TOLERANCE_DEG = 25.0  # Between the estimates of two pairs.
_SNAP_TOLERANCE_DEG = 15.0  # Cameras are mounted at right angles, and the estimate is no finer.
_SYSTEMATIC_ERROR_DEG = 30.0  # Tags are rejected beyond this error if most of them exceed it.
_OUTLIER_ERROR_DEG = 75.0  # Otherwise, only beyond this one.


def resolve_headings(
    world_path: Path, drive: Sequence[Panorama], mode: str, offset_deg: float
) -> list[Panorama]:
    """Return the photos of `drive` with `heading_deg`, `heading_source` and `heading_check` set.

    Args:
        world_path: The world that stores their images.
        drive: The photos, in order of capture.
        mode: "auto" checks the tags against the images; "tag" or "travel" selects that source.
        offset_deg: The camera's angle clockwise from the selected source.
    """
    tag_headings_deg = np.array([photo.tag_heading_deg for photo in drive], float)
    # A camera without a compass writes 0 throughout. For a single photo, only GPano's 0 is suspect.
    is_zero_plausible = len(drive) == 1 and drive[0].tag_source != "gpano"
    if mode != "tag" and not np.nan_to_num(tag_headings_deg).any() and not is_zero_plausible:
        tag_headings_deg[:] = np.nan
    travel_deg = compute_travel_bearings_deg(stack_lat_lon(drive))
    is_tag_used = ~np.isnan(tag_headings_deg)

    heading_check = "user"
    if mode == "travel":
        is_tag_used &= np.isnan(travel_deg)
    elif mode == "auto":
        mount_deg = None if np.isnan(travel_deg).any() else _estimate_mount_deg(world_path, drive)
        heading_check = "none" if mount_deg is None else "motion"
        if mount_deg is not None:
            travel_deg = travel_deg + mount_deg
            is_tag_used &= ~_find_wrong_tags(np.abs(wrap_angle_deg(tag_headings_deg - travel_deg)))

    headings_deg = np.nan_to_num(np.where(is_tag_used, tag_headings_deg, travel_deg)) + offset_deg
    fallback_sources = np.where(np.isnan(travel_deg), "unknown", "travel")
    return [
        photo._replace(
            heading_deg=float(headings_deg[index] % 360),
            heading_source=str(photo.tag_source if is_tag_used[index] else fallback_sources[index]),
            heading_check=heading_check,
        )
        for index, photo in enumerate(drive)
    ]


def _find_wrong_tags(errors_deg: FloatArray) -> BoolArray:
    """Return which tags to reject, given their absolute `errors_deg`, which are NaN if absent.

    A tag that deviates only at corners is more accurate than the track, unlike one that always
    deviates.
    """
    large_error_count = np.count_nonzero(errors_deg > _SYSTEMATIC_ERROR_DEG)
    is_systematic = large_error_count > np.count_nonzero(errors_deg <= _SYSTEMATIC_ERROR_DEG)
    return np.asarray(errors_deg > (_SYSTEMATIC_ERROR_DEG if is_systematic else _OUTLIER_ERROR_DEG))


def _estimate_mount_deg(world_path: Path, drive: Sequence[Panorama]) -> float | None:
    """Return the camera's angle clockwise from its travel, if enough pairs in `drive` agree."""
    lat_lon = stack_lat_lon(drive)
    step_indices = np.flatnonzero(compute_distance_m(lat_lon[:-1], lat_lon[1:]) > _MIN_STEP_M)
    if not len(step_indices):
        return None

    @cache
    def get_features(index: int) -> ImageFeatures:
        return extract_features(world_path, drive[index])

    min_agreeing_count = min(_MIN_AGREEING_PAIR_COUNT, len(step_indices))
    sample_indices = dict.fromkeys(
        step_indices[int(fraction * len(step_indices))] for fraction in _SAMPLE_FRACTIONS
    )
    estimates_deg: list[float] = []
    for index in sample_indices:
        motion_deg = estimate_motion_deg(get_features(index), get_features(index + 1))
        if motion_deg is None:
            continue
        estimates_deg.append(motion_deg)
        deviations_deg = wrap_angle_deg(np.array(estimates_deg) - motion_deg)
        agreeing_deg = deviations_deg[np.abs(deviations_deg) <= _AGREEMENT_TOLERANCE_DEG]
        if len(agreeing_deg) >= min_agreeing_count and 2 * len(agreeing_deg) > len(estimates_deg):
            return _snap_to_right_angle(-float(motion_deg + agreeing_deg.mean()))
    return None


def _snap_to_right_angle(angle_deg: float) -> float:
    snapped_deg = 90.0 * round(angle_deg / 90)
    return snapped_deg if abs(angle_deg - snapped_deg) <= _SNAP_TOLERANCE_DEG else angle_deg
