"""The default method, which alternates between objects, camera poses and the noise model."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray
from streetlore.core.jit import map_on_threads
from streetlore.tasks.geotag.matching import find_max_weight_matching
from streetlore.tasks.geotag.solver import likelihood
from streetlore.tasks.geotag.solver.noise import CONFIDENT_SCORE, PRIOR_SIGHTING_COUNT, NoiseModel
from streetlore.tasks.geotag.solver.poses import PoseErrors, correct_rays
from streetlore.tasks.geotag.solver.ray_index import RayIndex
from streetlore.tasks.geotag.solver.records import (
    CLASS_SEPARATION_M,
    OBJECT_DTYPE,
    STRIP_KEY_STRIDE,
    CameraIndex,
)

_ROUND_COUNT = 3  # Estimates of the noise model.
_SEARCHES_PER_ROUND = 2
_POSE_STEPS_PER_SEARCH = 2
_PRIOR_BEARING_STD_DEG = 0.7
_MAX_POSITION_STD_M = 2.2  # A less certain position is of no use on a map.
_MIN_SEPARATION_M = 1.0  # Closer objects of one class are duplicates.
# An object is dropped if its score is below `median / divisor - margin`.
_WEAK_SCORE_DIVISOR = 5
_WEAK_SCORE_MARGIN = 2.5
_BATCH_SIZE = 10_000  # The objects or rays of one thread's job.
# A search accesses only rays within two strips of its seed, so wider bands are independent.
_MIN_BAND_STRIP_COUNT = 8


class JointSolver:
    """The state of the estimation for the keyframes of `ray_index`, whose rays it modifies.

    Args:
        ray_index: The rays and their cameras.
        position_std_m: The prior standard deviation of a camera's position on each axis.
        heading_std_deg: The prior standard deviation of a camera's heading.

    Attributes:
        objects: (M,) `OBJECT_DTYPE` records.
        assignments: (N,) the index of each ray's object, or -1.
    """

    def __init__(self, ray_index: RayIndex, position_std_m: float, heading_std_deg: float) -> None:
        self._rays, self._cameras = ray_index.rays, ray_index.cameras
        self._directions = _stack_directions(self._rays)
        self._errors = self._prior_errors = PoseErrors(
            position_std_m, math.radians(heading_std_deg), math.radians(_PRIOR_BEARING_STD_DEG)
        )
        self._noise = NoiseModel(self._rays, self._cameras)
        self.objects = np.empty(0, OBJECT_DTYPE)
        self.assignments = np.full(len(self._rays), -1)
        self._refine_poses()

    def find_objects(self) -> None:
        """Run all rounds, and leave the result in `objects` and `assignments`."""
        for _ in range(_ROUND_COUNT):
            # The rays of less certain objects are released, to be searched with the new model.
            self._retain_objects(self.objects["score"] > CONFIDENT_SCORE)
            for _ in range(_SEARCHES_PER_ROUND):
                self._add_objects()
                for _ in range(_POSE_STEPS_PER_SEARCH):
                    self._refine_poses()
                    self.fit_objects()
                self._reassign_rays()
            self._drop_weak_objects()
            pair_counts = self.fit_objects()
            self._noise.fit_parameters(self.objects, self.assignments, pair_counts)
        self.fit_objects()
        is_precise = self.objects["cov_xx"] + self.objects["cov_yy"] < _MAX_POSITION_STD_M**2
        self._retain_objects((self.objects["score"] > 0) & is_precise)
        self._drop_duplicates()

    def fit_objects(self) -> IntArray:
        """Fit and score `objects`, and return the camera-object pair counts by class and range."""
        order = np.argsort(self.assignments, kind="stable")
        offsets = np.searchsorted(self.assignments[order], np.arange(len(self.objects) + 1))

        def fit_batch(start: int) -> IntArray:
            batch = self.objects[start : start + _BATCH_SIZE]
            return likelihood.fit_objects(
                batch, offsets[start:], order, self._rays, self._cameras, self._noise.by_class
            )

        return np.asarray(sum(map_on_threads(fit_batch, self._list_batch_starts())))

    def assign_rays(self, rays: Array, cameras: CameraIndex) -> IntArray:
        """Return the object index or -1 of each of `rays`, whose `cameras` are not keyframes."""
        if not len(rays):
            return np.empty(0, int)
        directions = _stack_directions(rays)
        rays, assignments = rays.copy(), np.full(len(rays), -1)
        rays["depth_m"] *= self._noise.depth_scale
        for _ in range(_POSE_STEPS_PER_SEARCH):
            residuals = likelihood.compute_residuals(self.objects, rays, assignments)
            correct_rays(rays, directions, cameras, residuals, self._errors)
            assignments = self._match_rays(rays, cameras, np.full(len(rays), -1))
        return assignments

    def _add_objects(self) -> None:
        """Search the unassigned rays in bands. Bands that are not adjacent run in parallel."""
        seed_indices = np.flatnonzero(self.assignments < 0)
        strips = self._cameras.keys[self._rays["camera"][seed_indices]] // STRIP_KEY_STRIDE
        band_starts = [0]
        for start in range(_BATCH_SIZE, len(seed_indices), _BATCH_SIZE):
            if strips[start] - strips[band_starts[-1]] > _MIN_BAND_STRIP_COUNT:
                band_starts.append(start)
        bands = list(pairwise([*band_starts, len(seed_indices)]))
        existing_count = len(self.objects)
        find_objects = partial(
            likelihood.find_objects,
            self._rays,
            self.assignments,
            self._cameras,
            self._noise.by_class,
        )

        def search_band(band: tuple[int, int]) -> tuple[int, Array]:
            start, stop = band
            return start, find_objects(seed_indices[start:stop], existing_count + start)

        results = [
            *map_on_threads(search_band, bands[::2]),
            *map_on_threads(search_band, bands[1::2]),
        ]
        # Each band numbers its objects from its own offset, so the gaps are closed here.
        final_indices = np.append(np.arange(existing_count + len(seed_indices)), -1)
        object_count = existing_count
        for start, band_objects in results:
            band_indices = np.arange(len(band_objects))
            final_indices[existing_count + start + band_indices] = object_count + band_indices
            object_count += len(band_objects)
        self.objects = np.concatenate([self.objects, *(objects for _, objects in results)])
        self.assignments = final_indices[self.assignments]

    def _retain_objects(self, is_retained: BoolArray) -> None:
        self.objects = self.objects[is_retained]
        new_indices = np.where(is_retained, np.cumsum(is_retained) - 1, -1)
        self.assignments = np.append(new_indices, -1)[self.assignments]

    def _drop_weak_objects(self) -> None:
        """Drop objects that score far below the median, which are probably false positives."""
        scores = self.objects["score"]
        if len(scores):
            min_score = np.median(scores) / _WEAK_SCORE_DIVISOR - _WEAK_SCORE_MARGIN
            self._retain_objects(scores > min_score)

    def _drop_duplicates(self) -> None:
        """Drop the weaker of two coincident objects, because a detector may report one twice."""
        objects, scores = self.objects, self.objects["score"]
        points_m = np.column_stack(
            [objects["x_m"], objects["y_m"], CLASS_SEPARATION_M * objects["class_index"]]
        )
        first, second = KDTree(points_m).query_pairs(_MIN_SEPARATION_M, output_type="ndarray").T
        is_retained = np.ones(len(objects), bool)
        is_retained[np.where(scores[first] < scores[second], first, second)] = False
        self._retain_objects(is_retained)

    def _reassign_rays(self) -> None:
        """Match each camera's rays again, which corrects rays swapped between adjacent objects."""
        self.assignments = self._match_rays(self._rays, self._cameras, self.assignments)
        self.fit_objects()
        self._retain_objects(self.objects["score"] > 0)

    def _match_rays(
        self, rays: Array, cameras: CameraIndex, fitted_assignments: IntArray
    ) -> IntArray:
        """Return the object index or -1 of each of `rays`, one to one within each camera.

        `fitted_assignments` says which of `rays` the objects' positions were fitted to.
        """

        def list_pairs(start: int) -> tuple[IntArray, FloatArray]:
            stop, noise = start + _BATCH_SIZE, self._noise.by_class
            return likelihood.list_candidate_pairs(
                rays, fitted_assignments, cameras, noise, self.objects, start, stop
            )

        batches = list(map_on_threads(list_pairs, self._list_batch_starts()))
        (object_indices, ray_indices), gains = (
            np.concatenate(arrays, axis=-1) for arrays in zip(*batches, strict=True)
        )
        # A view is one object in one camera, and takes at most one ray.
        view_keys = object_indices << 32 | rays["camera"][ray_indices]
        view_indices = np.cumsum(np.diff(view_keys, prepend=-1) != 0) - 1
        selected = find_max_weight_matching(view_indices, ray_indices, gains)
        assignments = np.full(len(rays), -1)
        assignments[ray_indices[selected]] = object_indices[selected]
        return assignments

    def _refine_poses(self) -> None:
        """Correct the rays, and update the estimated deviations of the poses and bearings."""
        residuals = likelihood.compute_residuals(self.objects, self._rays, self.assignments)
        squared_z_scores, degrees_of_freedom = correct_rays(
            self._rays, self._directions, self._cameras, residuals, self._errors
        ).T
        prior_squares = PRIOR_SIGHTING_COUNT * np.square(self._prior_errors)
        sums_of_squares = np.square(self._errors) * squared_z_scores + prior_squares
        variances = sums_of_squares / (degrees_of_freedom + PRIOR_SIGHTING_COUNT)
        self._errors = PoseErrors(*np.sqrt(variances).tolist())

    def _list_batch_starts(self) -> range:
        """Return the first index of each batch of `objects`. There is always at least one."""
        return range(0, len(self.objects) + 1, _BATCH_SIZE)


def _stack_directions(rays: Array) -> FloatArray:
    """Return (N, 2) a copy of the directions of `rays`, which `correct_rays` overwrites."""
    return np.column_stack([rays["dx"], rays["dy"]])
