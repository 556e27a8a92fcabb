"""Keyframe selection, which bounds the number of frames that the solver reads from one area.

The solver assumes that frames have independent errors, and compares each with all frames in range.
The frames of a stationary camera repeat one measurement, so one keyframe represents each stop.
Tables have no timestamps and GPS noise resembles motion, so a stop is detected from its rays: they
repeat their bearings, without parallax. `rays["camera"]` is the index of a ray's frame.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray

_BEARING_TOLERANCE_RAD = math.radians(3)  # Rays that differ by less repeat each other.
_CLASS_KEY_STRIDE_RAD = 3 * math.tau  # Separates classes, also after wrapping by a full turn.
_MIN_STOP_FRAMES = 8
_MIN_STOP_FRACTION = 0.15  # Of all frames at its position; fewer are coincident false detections.
_MIN_PEAK_RATIO = 3  # Repeats of a bearing, relative to those expected of uniform bearings.
_SEARCH_RADIUS_M = 8.0  # Four deviations of poor GPS.
_MEMBER_RADII_M = (math.inf, 2.0, 0.5)  # The smaller ones separate adjacent stops, as in a queue.
# Successive frames of a video are similar too, so a stop must have more frames per metre than the
# track around it. The required density is limited, because in a queue that track has other stops.
_MIN_DENSITY_RATIO = 3.0
_MIN_REQUIRED_FRAMES_PER_M = 2.0
_MAX_REQUIRED_FRAMES_PER_M = 20.0
_SUPPRESSION_RADIUS_M = 0.5  # Any other frame this near to a frame of a stop is redundant.
_TYPICAL_SUPPORT_QUANTILE = 0.75  # Above the median, which false detections lower.
_MIN_SUPPORT_FRACTION = 0.25  # A ray with less of the typical support counts against its frame.
_MIN_INVERSE_RANGE_PER_M = 1 / 80  # Less parallax is the drift of a compass.
_MIN_Z_SCORE = 3.0  # The significance at which parallax is accepted.
_OFFSET_VARIANCE_M2 = 0.04  # A ridge term, so that a few approaching frames do not imply motion.
_CELL_SIZE_M = 2.0  # The side of a cell of the grid in which frames are counted.
_MAX_CELL_FRAMES = 12  # Denser video adds time and no accuracy.


def split_repeated_frames(rays: Array, is_unnamed: BoolArray) -> IntArray:
    """Return a frame index for each ray, splitting frames that hold many repeats of their rays.

    Without image names, all frames from one position are read as one. `is_unnamed` is (F,),
    and `rays` are sorted by frame.
    """
    ray_counts = np.bincount(rays["camera"])
    starts, frame_counts = np.cumsum(ray_counts) - ray_counts, np.ones(len(ray_counts), int)
    offsets = np.zeros(len(rays), int)
    for frame in np.flatnonzero(is_unnamed & (ray_counts >= 2 * _MIN_STOP_FRAMES)):
        frame_rays = rays[starts[frame] :][: ray_counts[frame]]
        keys = _compute_bearing_keys(frame_rays)
        repeats = _count_matches(keys, keys)
        # Coarsely rounded positions also pool frames, but their bearings have no peaks.
        classes = frame_rays["class_index"]
        uniform_repeats = np.bincount(classes)[classes] * _BEARING_TOLERANCE_RAD / math.pi
        has_peak = (repeats > _MIN_PEAK_RATIO * uniform_repeats).any()
        if np.median(repeats) >= _MIN_STOP_FRAMES and has_peak:
            frame_counts[frame] = np.median(repeats)
            offsets[starts[frame] + np.argsort(keys)] = np.arange(len(keys)) % frame_counts[frame]
    return np.asarray((np.cumsum(frame_counts) - frame_counts)[rays["camera"]] + offsets)


def select_keyframes(rays: Array) -> tuple[BoolArray, BoolArray, FloatArray]:
    """Select one frame of each stop, and at most `_MAX_CELL_FRAMES` others of each grid cell.

    Args:
        rays: `RAY_DTYPE` records, sorted by frame.

    Returns:
        (F,) whether each frame is a keyframe, (F,) whether it is part of a stop, and (F, 2) its
        position, which in a stop is the mean.
    """
    starts = np.append(0, np.cumsum(np.bincount(rays["camera"])))
    positions_m = np.column_stack([rays["x_m"][starts[:-1]], rays["y_m"][starts[:-1]]])
    tree, corrected_m = KDTree(positions_m), positions_m.copy()
    is_stationary, is_redundant, is_keyframe = np.zeros((3, len(positions_m)), bool)
    cells = _list_dense_cells(positions_m)
    for cell in cells:
        centre_m = positions_m[cell].mean(axis=0)
        nearby = np.array(tree.query_ball_point(centre_m, _SEARCH_RADIUS_M, return_sorted=True))
        if len(cell) < min(_MIN_STOP_FRACTION * len(nearby), _MAX_REQUIRED_FRAMES_PER_M):
            continue  # No density peak, as on a uniform track.
        # The rays of `nearby`, with their frames renumbered from 0.
        counts = starts[nearby + 1] - starts[nearby]
        frames = np.repeat(np.arange(len(nearby)), counts)
        local_rays = rays[(starts[nearby + 1] - np.cumsum(counts))[frames] + np.arange(len(frames))]
        local_rays["camera"] = frames
        while stop := _find_stop(
            local_rays[~is_stationary[nearby][frames]],
            positions_m[nearby],
            np.isin(nearby, cell) & ~is_stationary[nearby],
            is_redundant[nearby],
        ):
            keyframe, members = nearby[stop[0]], nearby[stop[1]]
            is_keyframe[keyframe] = is_stationary[members] = True
            corrected_m[members] = positions_m[members].mean(axis=0)
            # Frames of the stop that hold only false detections match nothing, and would count as
            # independent misses. `unique`, because a k-d tree cannot split identical points.
            stop_tree = KDTree(np.unique(positions_m[members], axis=0))
            distances_m, _ = stop_tree.query(
                positions_m[nearby], distance_upper_bound=_SUPPRESSION_RADIUS_M
            )
            is_redundant[nearby] |= np.isfinite(distances_m)
    for cell in cells:
        moving = cell[~is_redundant[cell]]
        if len(moving) > _MAX_CELL_FRAMES:
            is_redundant[moving] = True
            evenly_spaced = np.arange(_MAX_CELL_FRAMES) * len(moving) // _MAX_CELL_FRAMES
            is_keyframe[moving[evenly_spaced]] = True
    return is_keyframe | ~is_redundant, is_stationary, corrected_m


def _list_dense_cells(positions_m: FloatArray) -> list[IntArray]:
    """Group (F, 2) `positions_m` by grid cell, and return those dense enough for a stop.

    Returns:
        The frame indices of each such cell, the largest cell first.
    """
    keys = (positions_m // _CELL_SIZE_M).astype(int) @ (1, 2**32)
    order = np.argsort(keys, kind="stable")
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    dense = np.argsort(-counts, kind="stable")[: (counts >= _MIN_STOP_FRAMES // 2).sum()]
    return [order[starts[cell] :][: counts[cell]] for cell in dense]


def _find_stop(
    rays: Array, positions_m: FloatArray, is_candidate: BoolArray, is_redundant: BoolArray
) -> tuple[int, IntArray] | None:
    """Return the most typical candidate frame and the frames that repeat it, if they are a stop.

    `rays` are those of the frames that no stop has yet; the other arguments cover all frames.
    """
    if not is_candidate.any():
        return None
    frames, keys = rays["camera"], _compute_bearing_keys(rays)
    scores = np.bincount(frames, _score_rays(keys, frames), len(positions_m))
    keyframe = int(np.where(is_candidate, scores, -np.inf).argmax())
    is_in_keyframe = frames == keyframe
    is_match = _count_matches(keys, keys[is_in_keyframe]) > 0
    is_similar = np.bincount(frames, is_match - 0.5, len(positions_m)) > 0
    distances_m = np.linalg.norm(positions_m - positions_m[keyframe], axis=1)
    for radius_m in _MEMBER_RADII_M:
        is_member = is_similar & (distances_m < radius_m)
        members = np.flatnonzero(is_member)
        if len(members) < _MIN_STOP_FRAMES:
            break
        offsets_m = positions_m - positions_m[members].mean(axis=0)
        radii_m = np.linalg.norm(offsets_m, axis=1)
        median_m = np.median(radii_m[members])
        track_frames_per_m = (~is_redundant & ~is_member).sum() / (2 * _SEARCH_RADIUS_M)
        frames_per_m = np.clip(
            _MIN_DENSITY_RATIO * track_frames_per_m,
            _MIN_REQUIRED_FRAMES_PER_M,
            _MAX_REQUIRED_FRAMES_PER_M,
        )
        min_count = max(
            frames_per_m * 4 * median_m,  # A uniform track is 4 median radii long.
            _MIN_STOP_FRACTION * (radii_m <= median_m).sum(),
        )
        matches = rays[is_match & is_member[frames]]
        if len(members) >= min_count and not _has_parallax(
            matches, offsets_m[matches["camera"]], rays[is_in_keyframe]
        ):
            return keyframe, members
    return None


def _score_rays(keys: FloatArray, frames: IntArray) -> FloatArray:
    """Score each of `keys`: positive if other `frames` repeat it and its own frame does not."""
    support = _count_matches(keys, keys)
    frame_keys = keys + frames * (keys.max() + _CLASS_KEY_STRIDE_RAD)
    typical_support = np.quantile(support, _TYPICAL_SUPPORT_QUANTILE)
    fraction = support / _count_matches(frame_keys, frame_keys) / typical_support
    return np.asarray(np.minimum(fraction, 1) - _MIN_SUPPORT_FRACTION)


def _has_parallax(rays: Array, offsets_m: FloatArray, references: Array) -> bool:
    """Return whether `rays` differ from their `references` as (N, 2) `offsets_m` would cause.

    The regression slope of bearing, elevation or log depth on the offset estimates inverse range
    if the camera moved, and zero if the offsets are GPS noise.
    """
    reference_points, points = (
        np.column_stack([group["dx"], group["dy"], group["class_index"]])
        for group in (references, rays)
    )
    references = references[KDTree(reference_points).query(points)[1]]
    dx, dy, slope = references["dx"], references["dy"], references["slope"]
    forward_m = offsets_m[:, 0] * dx + offsets_m[:, 1] * dy
    left_m = offsets_m[:, 1] * dx - offsets_m[:, 0] * dy
    for offset_m, change in (
        (left_m, rays["dx"] * dy - rays["dy"] * dx),
        (forward_m * slope / (1 + slope**2), np.arctan(rays["slope"]) - np.arctan(slope)),
        (forward_m, np.log(references["depth_m"] / rays["depth_m"])),
    ):
        is_valid = np.isfinite(change)
        products = (offset_m * change)[is_valid]
        min_sum = _MIN_INVERSE_RANGE_PER_M * (offset_m[is_valid] ** 2 + _OFFSET_VARIANCE_M2).sum()
        if products.sum() > max(min_sum, _MIN_Z_SCORE * math.sqrt((products**2).sum())):
            return True
    return False


def _compute_bearing_keys(rays: Array) -> FloatArray:
    """Return the bearings of `rays` in radians, offset so that different classes never match."""
    return np.asarray(
        np.arctan2(rays["dx"], rays["dy"]) + _CLASS_KEY_STRIDE_RAD * rays["class_index"]
    )


def _count_matches(keys: FloatArray, reference_keys: FloatArray) -> IntArray:
    """Return for each of `keys` how many `reference_keys` are within the bearing tolerance."""
    wrapped = np.sort(np.add.outer((-math.tau, 0, math.tau), reference_keys), axis=None)
    upper_indices = np.searchsorted(wrapped, keys + _BEARING_TOLERANCE_RAD)
    return upper_indices - np.searchsorted(wrapped, keys - _BEARING_TOLERANCE_RAD)
