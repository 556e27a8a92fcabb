"""Conversion of a drive's detections to sightings, without those that move with the camera."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streetlore.geo.sphere import compute_distance_m, wrap_angle_deg
from streetlore.tasks.geotag.data.records import Sightings
from streetlore.tasks.geotag.detection.interfaces import DetectionsById, PanoramaDetection
from streetlore.world.records import Panorama

# A detection is part of the rig if enough of the surrounding reference frames have the same box.
# The frames of a stop agree on every box, so reference frames are spaced at least this far apart.
_MIN_REFERENCE_SPACING_M = 1.5
_REFERENCES_PER_SIDE = 4
_MIN_REPEAT_FRACTION = 0.6
_MIN_REPEAT_COUNT = 3  # Two equal boxes may be a coincidence.
_MAX_BOX_TOLERANCE_DEG = 1.5
# A small, distant object also moves little, so the tolerance is at most this much of its height.
_BOX_TOLERANCE_FRACTION = 0.1

_RANGE_TOLERANCE_FACTOR = 1.25  # Estimated ranges are rough, so the limit on them is relaxed.
_MIN_DEPTH_M = 0.1  # A smaller estimate is treated as unknown.
_FIRST_LINE_NUMBER = 2  # In the table of sightings, which has a header.


def remove_rig_detections(
    panoramas: Sequence[Panorama], detections: DetectionsById
) -> DetectionsById:
    """Return `detections` without boxes that stay fixed while the camera of `panoramas` moves.

    These show the camera's rig, or a vehicle that keeps pace with it.
    """
    sequences = defaultdict[str | None, list[Panorama]](list)
    for panorama in sorted(panoramas, key=lambda panorama: panorama.captured or ""):
        if panorama.id in detections and panorama.image:
            sequences[panorama.sequence].append(panorama)
    retained = dict(detections)
    for sequence in sequences.values():
        references, reference_indices = _select_reference_frames(sequence)
        for panorama, index in zip(sequence, reference_indices, strict=True):
            start, stop = max(index - _REFERENCES_PER_SIDE, 0), index + _REFERENCES_PER_SIDE + 1
            window = [detections[reference.id] for reference in references[start:stop]]
            min_count = max(_MIN_REPEAT_COUNT, _MIN_REPEAT_FRACTION * len(window))
            retained[panorama.id] = [
                detection
                for detection in detections[panorama.id]
                if _count_repeats(detection, window) < min_count
            ]
    return retained


def convert_to_sightings(
    panoramas: Sequence[Panorama], detections: DetectionsById, max_range_m: float
) -> Sightings:
    """Return the `detections` in `panoramas` as rays, except those well beyond `max_range_m`.

    The values are rounded, so that a table of them is short and solves to the same objects.
    """
    pairs = [
        (panorama, detection)
        for panorama in panoramas
        for detection in detections.get(panorama.id, ())
        if not detection.range_m > _RANGE_TOLERANCE_FACTOR * max_range_m  # True of NaN.
    ]
    rows = [
        (
            panorama.lat,
            panorama.lon,
            panorama.heading_deg + detection.azimuth_deg,
            detection.range_m,
            detection.elevation_deg,
            detection.score,
        )
        for panorama, detection in pairs
    ]
    table = np.array(rows, float).reshape(-1, 6)
    bearing_deg, depth_m, elevation_deg, score = table[:, 2:].T
    return Sightings(
        lat_lon=table[:, :2],
        bearing_deg=(bearing_deg % 360).round(3),
        depth_m=np.where(depth_m > _MIN_DEPTH_M, depth_m, np.nan).round(2),
        elevation_deg=elevation_deg.round(3),
        score=score.round(3),
        object_class=np.array([detection.object_class for _, detection in pairs], object),
        image=np.array([panorama.id for panorama, _ in pairs], object),
        line_number=np.arange(len(pairs)) + _FIRST_LINE_NUMBER,
    )


def _select_reference_frames(sequence: list[Panorama]) -> tuple[list[Panorama], list[int]]:
    """Return the reference frames of `sequence`, and for each frame the index of the latest one."""
    references, reference_indices = sequence[:1], []
    for panorama in sequence:
        reference_lat_lon = np.array([references[-1].lat, references[-1].lon])
        distance_m = compute_distance_m(reference_lat_lon, np.array([panorama.lat, panorama.lon]))
        if distance_m > _MIN_REFERENCE_SPACING_M:
            references.append(panorama)
        reference_indices.append(len(references) - 1)
    return references, reference_indices


def _count_repeats(detection: PanoramaDetection, frames: list[list[PanoramaDetection]]) -> int:
    """Return how many of `frames` have the same box as `detection`."""
    return sum(any(_is_same_box(detection, other) for other in frame) for frame in frames)


def _is_same_box(first: PanoramaDetection, second: PanoramaDetection) -> bool:
    height_deg = first.top_deg - first.bottom_deg
    tolerance_deg = min(_MAX_BOX_TOLERANCE_DEG, _BOX_TOLERANCE_FRACTION * height_deg)
    return (
        first.object_class == second.object_class
        and abs(wrap_angle_deg(first.left_deg - second.left_deg)) < tolerance_deg
        and abs(first.width_deg - second.width_deg) < tolerance_deg
        and abs(first.top_deg - second.top_deg) < tolerance_deg
        and abs(first.bottom_deg - second.bottom_deg) < tolerance_deg
    )
