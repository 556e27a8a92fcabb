"""Grouping photos into drives, and computing the direction of travel along one.

A drive is an uninterrupted series of one camera's photos, in order of capture.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np

from streetlore.core.arrays import FloatArray, IntArray
from streetlore.geo.sphere import (
    compute_bearing_deg,
    compute_distance_m,
    convert_to_xyz_m,
    wrap_angle_deg,
)
from streetlore.world.records import Panorama

SEQUENCE_ID_LENGTH = 12  # The hexadecimal digits of a hash that make up `Panorama.sequence`.
_MAX_PAUSE_S = 120.0  # A longer pause between photos starts a new drive.
_BASELINE_M = 6.0  # The distance over which the direction of travel is measured.
_NOISY_BASELINE_M = 50.0  # Likewise, for a track that zigzags because of GPS noise.
_NOISY_TURN_DEG = 8.0  # A track whose median turn is larger counts as noisy.
_MIN_NOISE_SAMPLE_COUNT = 5  # With fewer turns, real corners dominate the median.
_MIN_MOVEMENT_M = 1.5  # A smaller displacement may be a stationary receiver's jitter.


def stack_lat_lon(panoramas: Sequence[Panorama]) -> FloatArray:
    """Return the (N, 2) latitudes and longitudes of `panoramas`."""
    return np.array([(panorama.lat, panorama.lon) for panorama in panoramas]).reshape(-1, 2)


def split_into_drives(panoramas: Sequence[Panorama], max_step_m: float) -> list[list[int]]:
    """Return the indices in `panoramas` of each drive, splitting at steps over `max_step_m`.

    A photo without a time is a drive of its own. A panorama without a sequence is in none.
    """
    captures_by_sequence = defaultdict[str, list[tuple[datetime, int]]](list)
    drives = []
    for node, panorama in enumerate(panoramas):
        if panorama.sequence and panorama.captured:
            capture_time = datetime.fromisoformat(panorama.captured).replace(tzinfo=None)
            captures_by_sequence[panorama.sequence].append((capture_time, node))
        elif panorama.sequence:
            drives.append([node])
    lat_lon = stack_lat_lon(panoramas)
    for captures in map(sorted, captures_by_sequence.values()):
        nodes = np.array([node for _, node in captures])
        pauses_s = np.array(
            [(later - earlier).total_seconds() for (earlier, _), (later, _) in pairwise(captures)]
        )
        steps_m = compute_distance_m(lat_lon[nodes[:-1]], lat_lon[nodes[1:]])
        split_indices = np.flatnonzero((pauses_s > _MAX_PAUSE_S) | (steps_m > max_step_m)) + 1
        drives += [drive.tolist() for drive in np.split(nodes, split_indices)]
    return drives


def compute_travel_bearings_deg(lat_lon: FloatArray) -> FloatArray:
    """Return the direction of travel at each position of a drive.

    Args:
        lat_lon: (N, 2) degrees, in order of capture.

    Returns:
        (N,) degrees clockwise from north; all NaN if the camera never moved.
    """
    waypoints, waypoint_indices = _merge_stationary_positions(lat_lon)
    if len(waypoints) == 1:
        return np.full(len(lat_lon), np.nan)
    steps_m = compute_distance_m(waypoints[:-1], waypoints[1:])
    arc_lengths_m = np.concatenate([[0], steps_m.cumsum()])
    turns_deg = np.abs(wrap_angle_deg(np.diff(compute_bearing_deg(waypoints[:-1], waypoints[1:]))))
    is_noisy = len(turns_deg) >= _MIN_NOISE_SAMPLE_COUNT and np.median(turns_deg) > _NOISY_TURN_DEG
    baseline_m = min(_NOISY_BASELINE_M if is_noisy else _BASELINE_M, arc_lengths_m[-1])
    starts_m = (arc_lengths_m - baseline_m / 2).clip(0, arc_lengths_m[-1] - baseline_m)
    start_indices = np.searchsorted(arc_lengths_m, starts_m, side="right") - 1
    end_indices = np.searchsorted(arc_lengths_m, starts_m + baseline_m).clip(max=len(waypoints) - 1)
    return compute_bearing_deg(waypoints[start_indices], waypoints[end_indices])[waypoint_indices]


def _merge_stationary_positions(lat_lon: FloatArray) -> tuple[FloatArray, IntArray]:
    """Merge each run of `lat_lon` that stays within `_MIN_MOVEMENT_M` into its first position.

    Returns:
        The (M, 2) retained positions, and the (N,) index among them of each input position.
    """
    xyz_m = convert_to_xyz_m(lat_lon)
    retained_indices = [0]
    waypoint_indices = np.zeros(len(lat_lon), int)
    for index in range(1, len(lat_lon)):
        if np.linalg.norm(xyz_m[index] - xyz_m[retained_indices[-1]]) > _MIN_MOVEMENT_M:
            retained_indices.append(index)
        waypoint_indices[index] = len(retained_indices) - 1
    return lat_lon[retained_indices], waypoint_indices
