"""Sightings as planar rays for the kernels, in an order that is independent of the table's."""

import numpy as np

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.core.errors import InputError
from streetlore.formats.tables import format_line_numbers
from streetlore.geo.projections import ClusterProjection
from streetlore.tasks.geotag.data.records import Sightings, factorize_strings
from streetlore.tasks.geotag.solver.keyframes import select_keyframes, split_repeated_frames
from streetlore.tasks.geotag.solver.records import RAY_DTYPE, STRIP_KEY_STRIDE, CameraIndex

_MAX_ELEVATION_DEG = 85  # Keeps a ray's slope finite.
_MAX_RAYS_PER_FRAME = 1000  # The solver's time is quadratic in this.
_MIN_DETECTOR_SCORE = 0.01  # Keeps the logarithm of a score finite.
_NAN_SORT_KEY = -999  # Below any valid value; unlike NaN, it equals itself.


class RayIndex:
    """The distinct rows of `sightings`, grouped by camera for searches within `max_range_m`.

    Attributes:
        class_names: (classes,) the name of each class index.
        projection: The mapping between the rays' plane and geographic coordinates.
        rays: `RAY_DTYPE` records of the keyframes, from which objects are solved.
        cameras: The keyframes.
        redundant_rays: `RAY_DTYPE` records of the other frames.
        redundant_cameras: The other frames.
        sightings: The sightings of `rays`, followed by those of `redundant_rays`.
    """

    def __init__(self, sightings: Sightings, max_range_m: float) -> None:
        self.class_names, class_indices = factorize_strings(sightings.object_class)
        order, is_frame_start = _sort_distinct_rows(sightings, class_indices)
        sightings = sightings[order]
        frames: IntArray = np.cumsum(is_frame_start) - 1
        frame_lat_lon = sightings.lat_lon[is_frame_start]
        self.projection = ClusterProjection(frame_lat_lon)
        cluster_indices = self.projection.cluster_indices

        rays = np.zeros(len(order), RAY_DTYPE)
        rays["camera"], rays["class_index"] = frames, class_indices[order]
        positions_m = self.projection.to_plane_m(frame_lat_lon, cluster_indices)
        rays["x_m"], rays["y_m"] = positions_m[frames].T
        rays["dx"], rays["dy"] = self.projection.project_bearings(
            sightings.lat_lon, sightings.bearing_deg, cluster_indices[frames]
        ).T
        rays["depth_m"] = sightings.depth_m
        elevations_deg = sightings.elevation_deg.clip(-_MAX_ELEVATION_DEG, _MAX_ELEVATION_DEG)
        rays["slope"] = np.tan(np.radians(elevations_deg))
        rays["log_score_ratio"] = _compute_log_score_ratios(sightings.score, rays["class_index"])

        is_unnamed = sightings.image == ""
        rays["camera"] = frames = split_repeated_frames(rays, is_unnamed[is_frame_start])
        _validate_frame_sizes(frames, sightings.line_number)
        frame_order = np.argsort(frames, kind="stable")
        is_keyframe, is_stationary, positions_m = select_keyframes(rays[frame_order])
        rays["x_m"], rays["y_m"] = positions_m[frames].T
        # Unnamed frames of a stop may share a position, so there an object may take several rays.
        is_pooled = (is_stationary & ~is_keyframe)[frames] & is_unnamed
        rays["camera"][is_pooled] = len(positions_m) + np.arange(is_pooled.sum())

        indices, self.rays, self.cameras = _index_frames(rays, is_keyframe[frames], max_range_m)
        redundant_indices, self.redundant_rays, self.redundant_cameras = _index_frames(
            rays, ~is_keyframe[frames], max_range_m
        )
        self.sightings = sightings[np.append(indices, redundant_indices)]


def _sort_distinct_rows(
    sightings: Sightings, class_indices: IntArray
) -> tuple[IntArray, BoolArray]:
    """Sort `sightings` by frame, and drop rows that differ from another only in their score.

    Returns:
        (K,) indices into `sightings`, and (K,) whether each is the first of its frame.
    """
    frame_keys = [factorize_strings(sightings.image)[1], *sightings.lat_lon.T]
    scores, *measurements = (
        np.nan_to_num(column, nan=_NAN_SORT_KEY)
        for column in (
            sightings.score,
            sightings.depth_m,
            sightings.elevation_deg,
            sightings.bearing_deg,
        )
    )
    row_keys = [*measurements, class_indices, *frame_keys]
    order = np.lexsort([scores, *row_keys])
    order = order[_mark_group_starts([key[order] for key in row_keys])]
    return order, _mark_group_starts([key[order] for key in frame_keys])


def _mark_group_starts(columns: list[Array]) -> BoolArray:
    """Return whether each row of `columns` is the first, or differs from the previous row."""
    return np.append(True, np.any([column[1:] != column[:-1] for column in columns], axis=0))


def _compute_log_score_ratios(scores: FloatArray, class_indices: IntArray) -> FloatArray:
    """Compare each of `scores` with its class's mean, because detectors are not calibrated."""
    scores = np.nan_to_num(scores, nan=1.0).clip(_MIN_DETECTOR_SCORE)
    mean_scores = np.bincount(class_indices, scores) / np.bincount(class_indices)
    return np.asarray(np.log(scores / mean_scores[class_indices]))


def _validate_frame_sizes(frames: IntArray, line_numbers: IntArray) -> None:
    """Raise `InputError` if any index in `frames` occurs more than `_MAX_RAYS_PER_FRAME` times."""
    ray_counts = np.bincount(frames)
    if ray_counts.max() > _MAX_RAYS_PER_FRAME:
        frame_lines = np.sort(line_numbers[frames == ray_counts.argmax()]).tolist()
        raise InputError(
            f"The sightings at {format_line_numbers(frame_lines)} share one camera position: "
            f"expected at most {_MAX_RAYS_PER_FRAME:,} per image, got {ray_counts.max():,}. "
            "Give lat and lon with 7 decimals."
        )


def _index_frames(
    rays: Array, is_selected: BoolArray, max_range_m: float
) -> tuple[IntArray, Array, CameraIndex]:
    """Return the indices of the selected `rays` in camera order, those rays, and their cameras."""
    strips = (rays["y_m"] // max_range_m).astype(int)
    keys = strips * STRIP_KEY_STRIDE + np.floor(rays["x_m"]).astype(int)
    indices = np.flatnonzero(is_selected)
    indices = indices[np.lexsort([rays["camera"][indices], keys[indices]])]
    rays = rays[indices]
    is_frame_start = np.diff(rays["camera"], prepend=-1) != 0
    rays["camera"] = np.cumsum(is_frame_start) - 1
    frame_starts = np.flatnonzero(is_frame_start)
    cameras = CameraIndex(
        positions_m=np.column_stack([rays["x_m"][frame_starts], rays["y_m"][frame_starts]]),
        keys=keys[indices[frame_starts]],
        ray_offsets=np.append(frame_starts, len(rays)),
        max_range_m=float(max_range_m),
    )
    return indices, rays, cameras
