"""The joint solver's kernels: the likelihood of an object, and the greedy search that uses it.

A score is the log odds that an object exists and produced its rays, against the hypothesis that
they are false detections. An object explains at most one ray of each camera. Its score includes the
prior density of objects and a term for each camera in range that missed it; its position is
integrated out by the Laplace approximation.

Throughout, `rays`, `objects` and `noise` are records of the dtypes in `records.py`, and
`assignments` is (N,) the index of each ray's object, or -1. All kernels share the ray likelihood,
and Numba's disk cache does not track calls between files, so they must stay in one module.
"""

# Splitting a kernel's inner loop would cost speed.

import heapq
import math
from typing import Any

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray
from streetlore.core.jit import fast_kernel, kernel
from streetlore.tasks.geotag.solver.records import (
    OBJECT_DTYPE,
    RANGE_BIN_COUNT,
    STRIP_KEY_STRIDE,
    STUDENT_T_DOF,
    CameraIndex,
)

_Record = Any  # One element of a structured array.

# The measurement model.
_STUDENT_T_PEAK = 0.383  # The density at 0 of Student's t with `STUDENT_T_DOF`.
_MIN_RANGE_M = 0.7  # Nothing is nearer to a camera, and bearings are unstable there.
_MAX_SQUARED_Z_SCORE = 16.0  # A ray that passes more than 4 deviations away is not a match.
_CLUTTER_LOG_DEPTH_SPAN = 2.0  # False detections are uniform over this span of log depth.
_CLUTTER_ELEVATION_SPAN_RAD = 0.35  # They are also uniform over this span of elevation.
_ELEVATION_STD_RAD = math.radians(1.5)  # Includes the gradient of the street.
_CAMERA_HEIGHT_VARIANCE_M2 = 0.04
_MIN_RAY_GAIN = -3.0  # Bounds the effect of one outlier on its object's score.

# The prior.
_PRIOR_HEIGHT_M = 2.5  # Above the cameras.
_PRIOR_HEIGHT_VARIANCE_M2 = 25.0
_PRIOR_POSITION_PRECISION = 1e-4  # Per square metre; keeps parallel rays from being singular.
# Street furniture lines the street, so the score falls with the distance from the nearest camera.
_KERB_DISTANCE_M = 6.0  # No penalty applies up to here.
_PENALTY_SCALE_M = 2.0  # Each further such distance costs one unit of score.
_MAX_DISTANCE_PENALTY = 6.0

# The fit and the search.
_MIN_BASELINE_M = 0.5  # Cameras that are closer together cannot triangulate.
_MAX_STEP_M = 3.0  # Nearly parallel rays would otherwise cause huge Gauss-Newton steps.
_MAX_VIEW_COUNT = 4096  # The capacity of the buffers for one object's cameras and rays.
_MAX_INTERSECTION_COUNT = 40  # For one ray; more are subsampled, so that dense video stays linear.
_DEPTH_GATE_Z_SCORE = 3.5  # An intersection must agree this well with both rays' log depths.
_MAX_COLLINEAR_SINE = 0.15  # Rays at a smaller angle do not determine a range by their bearings.
_MAX_COLLINEAR_OFFSET_M = 4.0  # Parallel rays that are farther apart are not collinear.
_MIN_SLOPE_DIFFERENCE = 0.05  # Elevations determine a range only if they differ by this much.
_MIN_LEAVE_ONE_OUT_FRACTION = 0.01  # Bounds the variance where one ray alone fixes an object.


@fast_kernel
def _project_onto_ray(ray: _Record, x_m: float, y_m: float) -> tuple[float, float]:
    """Return the distance of (`x_m`, `y_m`) along `ray`, and its offset to the right of it."""
    east_m, north_m = x_m - ray["x_m"], y_m - ray["y_m"]
    return east_m * ray["dx"] + north_m * ray["dy"], east_m * ray["dy"] - north_m * ray["dx"]


@fast_kernel
def _compute_ray_variance_m2(ray: _Record, range_m: float) -> float:
    """Return the lateral variance of `ray` at `range_m`."""
    return float(ray["variance0"] + range_m * (ray["variance1"] + range_m * ray["variance2"]))


@fast_kernel
def _compute_height_variance_m2(ray: _Record, range_m: float) -> float:
    """Return the vertical variance of `ray` at `range_m`."""
    squared_slope = ray["slope"] ** 2
    tilt_m = _ELEVATION_STD_RAD * range_m * (1 + squared_slope)
    return float(tilt_m**2 + _CAMERA_HEIGHT_VARIANCE_M2 + squared_slope * ray["variance0"])


@fast_kernel
def _compute_object_variance_m2(obj: _Record, ray: _Record) -> float:
    """Return the variance of the position of `obj` perpendicular to `ray`."""
    dx, dy = ray["dx"], ray["dy"]
    return float(obj["cov_xx"] * dy * dy - 2 * obj["cov_xy"] * dx * dy + obj["cov_yy"] * dx * dx)


@fast_kernel
def _compute_range_bin(obj: _Record, x_m: float, y_m: float, max_range_m: float) -> int:
    """Return the range bin of `obj` from a camera at (`x_m`, `y_m`)."""
    range_m = math.sqrt((x_m - obj["x_m"]) ** 2 + (y_m - obj["y_m"]) ** 2)
    return min(int(range_m / max_range_m * RANGE_BIN_COUNT), RANGE_BIN_COUNT - 1)


@fast_kernel
def _compute_ray_gain(
    ray: _Record,
    range_m: float,
    lateral_m: float,
    z_m: float,
    object_variance_m2: float,
    noise: _Record,
) -> float:
    """Return the score that `ray` adds to an object at `range_m`, `lateral_m` and height `z_m`."""
    variance_m2 = _compute_ray_variance_m2(ray, range_m) + object_variance_m2
    if (
        not _MIN_RANGE_M < range_m < noise["max_range_m"]
        or lateral_m**2 > _MAX_SQUARED_Z_SCORE * variance_m2
    ):
        return -math.inf
    peak = _STUDENT_T_PEAK * range_m / math.sqrt(variance_m2)
    misfit = 1 + lateral_m**2 / (STUDENT_T_DOF * variance_m2)
    if not math.isnan(ray["depth_m"]):
        log_depth_std = noise["log_depth_std"]
        peak *= _STUDENT_T_PEAK * _CLUTTER_LOG_DEPTH_SPAN / log_depth_std
        misfit *= 1 + (math.log(range_m / ray["depth_m"]) / log_depth_std) ** 2 / STUDENT_T_DOF
    if not math.isnan(ray["slope"] + z_m):
        variance_m2 = _compute_height_variance_m2(ray, range_m)
        peak_range_m = _STUDENT_T_PEAK * _CLUTTER_ELEVATION_SPAN_RAD * range_m
        peak *= peak_range_m * (1 + ray["slope"] ** 2) / math.sqrt(variance_m2)
        misfit *= 1 + (z_m - range_m * ray["slope"]) ** 2 / (STUDENT_T_DOF * variance_m2)
    range_bin = int(range_m / noise["max_range_m"] * RANGE_BIN_COUNT)
    log_odds = noise["hit_log_odds"][range_bin] + ray["log_score_ratio"]
    # The exponent is (STUDENT_T_DOF + 1) / 2, written so as to avoid a call to `pow`.
    return float(log_odds + math.log(peak / (misfit**3 * math.sqrt(misfit))))


@fast_kernel
def _leave_ray_out(obj: _Record, ray: _Record) -> tuple[float, float]:
    """Return the rightward shift of `obj` if it were fitted without `ray`, and its variance."""
    range_m, lateral_m = _project_onto_ray(ray, obj["x_m"], obj["y_m"])
    weight = (STUDENT_T_DOF + 1) / (
        STUDENT_T_DOF * _compute_ray_variance_m2(ray, range_m) + lateral_m**2
    )
    variance_m2 = _compute_object_variance_m2(obj, ray)
    variance_m2 = variance_m2 / max(1 - weight * variance_m2, _MIN_LEAVE_ONE_OUT_FRACTION)
    return variance_m2 * weight * lateral_m, variance_m2


@kernel
def _find_nearby_cameras(
    cameras: CameraIndex, x_m: float, y_m: float, buffer: IntArray
) -> IntArray:
    """Return the `cameras` within range of (`x_m`, `y_m`), as a slice of `buffer`."""
    positions_m, keys, _, max_range_m = cameras
    count, centre_strip = 0, int(y_m // max_range_m)
    for strip in range(centre_strip - 1, centre_strip + 2):
        camera = np.searchsorted(keys, strip * STRIP_KEY_STRIDE + math.floor(x_m - max_range_m))
        last_key = strip * STRIP_KEY_STRIDE + math.floor(x_m + max_range_m)
        while camera < len(keys) and keys[camera] <= last_key and count < len(buffer):
            buffer[count] = camera
            east_m, north_m = positions_m[camera, 0] - x_m, positions_m[camera, 1] - y_m
            count += east_m**2 + north_m**2 < max_range_m**2
            camera += 1
    return buffer[:count]


@kernel
def _update_position(obj: _Record, ray_indices: IntArray, rays: Array, noise: _Record) -> float:
    """Move `obj` by one robust Gauss-Newton step towards the rays at `ray_indices`.

    Returns:
        The Laplace term: the log volume of the position's posterior, with the prior on its height.
    """
    # `xx` to `zz` are the precision matrix, and `rhs_*` the right side of the normal equations.
    xx = yy = _PRIOR_POSITION_PRECISION
    xy = xz = yz = rhs_x = rhs_y = 0.0
    zz = 1 / _PRIOR_HEIGHT_VARIANCE_M2
    rhs_z = (_PRIOR_HEIGHT_M - obj["z_m"]) * zz
    for ray_index in ray_indices:
        ray = rays[ray_index]
        dx, dy, slope = ray["dx"], ray["dy"], ray["slope"]
        range_m, lateral_m = _project_onto_ray(ray, obj["x_m"], obj["y_m"])
        range_m = max(range_m, _MIN_RANGE_M)
        variance_m2 = _compute_ray_variance_m2(ray, range_m)
        lateral_weight = (STUDENT_T_DOF + 1) / (STUDENT_T_DOF * variance_m2 + lateral_m**2)
        radial_weight = rhs_radial = 0.0
        if not math.isnan(ray["depth_m"]):
            error = math.log(ray["depth_m"] / range_m)
            scale = STUDENT_T_DOF * noise["log_depth_std"] ** 2 + error**2
            radial_weight = (STUDENT_T_DOF + 1) / scale / range_m**2
            rhs_radial = radial_weight * range_m * error
        if not math.isnan(slope):
            error = range_m * slope - obj["z_m"]
            variance_m2 = _compute_height_variance_m2(ray, range_m)
            vertical_weight = (STUDENT_T_DOF + 1) / (STUDENT_T_DOF * variance_m2 + error**2)
            radial_weight += vertical_weight * slope**2
            rhs_radial -= vertical_weight * slope * error
            xz -= vertical_weight * slope * dx
            yz -= vertical_weight * slope * dy
            zz += vertical_weight
            rhs_z += vertical_weight * error
        xx += lateral_weight * dy * dy + radial_weight * dx * dx
        xy += (radial_weight - lateral_weight) * dx * dy
        yy += lateral_weight * dx * dx + radial_weight * dy * dy
        rhs_x += rhs_radial * dx - lateral_weight * lateral_m * dy
        rhs_y += rhs_radial * dy + lateral_weight * lateral_m * dx
    # The Schur complement eliminates the height.
    xx, xy, yy = xx - xz * xz / zz, xy - xz * yz / zz, yy - yz * yz / zz
    rhs_x, rhs_y = rhs_x - xz / zz * rhs_z, rhs_y - yz / zz * rhs_z
    determinant = xx * yy - xy * xy
    obj["cov_xx"] = yy / determinant
    obj["cov_xy"] = -xy / determinant
    obj["cov_yy"] = xx / determinant
    east_m = obj["cov_xx"] * rhs_x + obj["cov_xy"] * rhs_y
    north_m = obj["cov_xy"] * rhs_x + obj["cov_yy"] * rhs_y
    step_fraction = min(1.0, _MAX_STEP_M / math.sqrt(east_m**2 + north_m**2 + 1e-9))
    obj["x_m"] += step_fraction * east_m
    obj["y_m"] += step_fraction * north_m
    obj["z_m"] += (rhs_z - step_fraction * (xz * east_m + yz * north_m)) / zz
    height_log_prior = -((obj["z_m"] - _PRIOR_HEIGHT_M) ** 2) / (2 * _PRIOR_HEIGHT_VARIANCE_M2)
    log_volume = math.log(math.tau) - 0.5 * math.log(determinant * zz * _PRIOR_HEIGHT_VARIANCE_M2)
    return float(log_volume + height_log_prior)


@kernel
def _fit_object(
    obj: _Record,
    ray_indices: IntArray,
    nearby_cameras: IntArray,
    rays: Array,
    cameras: CameraIndex,
    noise: _Record,
) -> None:
    """Fit `obj` to the rays at `ray_indices`, and score it against all `nearby_cameras`."""
    obj["score"] = -math.inf
    if len(ray_indices) < 2:
        return
    _update_position(obj, ray_indices, rays, noise)
    score = _update_position(obj, ray_indices, rays, noise) + noise["log_density"]
    positions_m, _, _, max_range_m = cameras
    baseline_m2, first_camera = 0.0, rays[ray_indices[0]]["camera"]
    for ray_index in ray_indices:
        ray = rays[ray_index]
        range_m, lateral_m = _project_onto_ray(ray, obj["x_m"], obj["y_m"])
        gain = _compute_ray_gain(ray, range_m, lateral_m, obj["z_m"], 0.0, noise)
        score += max(gain, _MIN_RAY_GAIN)
        east_m = positions_m[ray["camera"], 0] - positions_m[first_camera, 0]
        north_m = positions_m[ray["camera"], 1] - positions_m[first_camera, 1]
        baseline_m2 = max(baseline_m2, east_m**2 + north_m**2)
    nearest_m2 = max_range_m**2
    for camera in nearby_cameras:
        x_m, y_m = positions_m[camera, 0], positions_m[camera, 1]
        nearest_m2 = min(nearest_m2, (x_m - obj["x_m"]) ** 2 + (y_m - obj["y_m"]) ** 2)
        score += noise["miss_log_probability"][_compute_range_bin(obj, x_m, y_m, max_range_m)]
    if baseline_m2 >= _MIN_BASELINE_M**2:
        penalty = max(math.sqrt(nearest_m2) - _KERB_DISTANCE_M, 0.0) / _PENALTY_SCALE_M
        obj["score"] = score - min(penalty, _MAX_DISTANCE_PENALTY)


@kernel
def _find_intersections(
    seed: _Record,
    nearby_cameras: IntArray,
    rays: Array,
    assignments: IntArray,
    cameras: CameraIndex,
    noise: _Record,
    ray_indices: IntArray,
    ranges_m: FloatArray,
) -> int:
    """Count the unassigned rays that could show the same object as the ray `seed`.

    Their indices are written to `ray_indices`, and where they meet `seed` to `ranges_m`.
    """
    _, _, ray_offsets, max_range_m = cameras
    count, depth_m = 0, seed["depth_m"]
    max_ratio = math.exp(_DEPTH_GATE_Z_SCORE * noise["log_depth_std"])
    for camera in nearby_cameras[:: 1 + len(nearby_cameras) // _MAX_INTERSECTION_COUNT]:
        stop = ray_offsets[camera + 1] * (camera != seed["camera"])
        for ray_index in range(ray_offsets[camera], stop):
            ray = rays[ray_index]
            if (
                assignments[ray_index] >= 0
                or ray["class_index"] != seed["class_index"]
                or count == len(ray_indices)
            ):
                continue
            along_m, lateral_m = _project_onto_ray(ray, seed["x_m"], seed["y_m"])
            sine = seed["dx"] * ray["dy"] - seed["dy"] * ray["dx"]
            cosine = seed["dx"] * ray["dx"] + seed["dy"] * ray["dy"]
            range_m = -lateral_m / sine
            if abs(sine) < _MAX_COLLINEAR_SINE and lateral_m**2 < _MAX_COLLINEAR_OFFSET_M**2:
                # Along the line of travel, depth or elevation gives a better range than bearing.
                if not math.isnan(depth_m):
                    range_m = depth_m
                elif abs(seed["slope"] - ray["slope"]) > _MIN_SLOPE_DIFFERENCE:
                    range_m = along_m * ray["slope"] / (seed["slope"] - cosine * ray["slope"])
            other_m = along_m + range_m * cosine
            if not (_MIN_RANGE_M < range_m < max_range_m and _MIN_RANGE_M < other_m < max_range_m):
                continue
            # A depth of NaN fails every comparison, and so rejects nothing.
            if range_m > depth_m * max_ratio or range_m * max_ratio < depth_m:
                continue
            if not (other_m > ray["depth_m"] * max_ratio or other_m * max_ratio < ray["depth_m"]):
                ray_indices[count], ranges_m[count] = ray_index, range_m
                count += 1
    return count


@kernel
def _select_range_m(
    seed: _Record, ray_indices: IntArray, ranges_m: FloatArray, rays: Array, noise: _Record
) -> float:
    """Return which of `ranges_m` along `seed` the rays at `ray_indices` support best, or NaN."""
    best_gain, best_range_m = -math.inf, math.nan
    for range_m in ranges_m[:: 1 + len(ranges_m) // _MAX_INTERSECTION_COUNT]:
        x_m, y_m = seed["x_m"] + range_m * seed["dx"], seed["y_m"] + range_m * seed["dy"]
        z_m, variance_m2 = range_m * seed["slope"], _compute_ray_variance_m2(seed, range_m)
        total_gain = _compute_ray_gain(seed, range_m, 0.0, z_m, 0.0, noise)
        camera, camera_gain = -1, 0.0
        for ray_index in ray_indices:
            ray = rays[ray_index]
            if ray["camera"] != camera:
                total_gain, camera, camera_gain = total_gain + camera_gain, ray["camera"], 0.0
            along_m, lateral_m = _project_onto_ray(ray, x_m, y_m)
            gain = _compute_ray_gain(ray, along_m, lateral_m, z_m, variance_m2, noise)
            camera_gain = max(camera_gain, gain)
        if total_gain + camera_gain > best_gain:
            best_gain, best_range_m = total_gain + camera_gain, range_m
    return best_range_m


@kernel
def _select_rays(
    obj: _Record,
    nearby_cameras: IntArray,
    rays: Array,
    assignments: IntArray,
    cameras: CameraIndex,
    noise: _Record,
    buffer: IntArray,
) -> IntArray:
    """Return, in `buffer`, each camera's best unassigned ray for `obj` if its gain is positive."""
    count, ray_offsets = 0, cameras.ray_offsets
    for camera in nearby_cameras:
        best_gain = 0.0
        for ray_index in range(ray_offsets[camera], ray_offsets[camera + 1]):
            ray = rays[ray_index]
            if assignments[ray_index] < 0 and ray["class_index"] == obj["class_index"]:
                range_m, lateral_m = _project_onto_ray(ray, obj["x_m"], obj["y_m"])
                variance_m2 = _compute_object_variance_m2(obj, ray)
                gain = _compute_ray_gain(ray, range_m, lateral_m, obj["z_m"], variance_m2, noise)
                if gain > best_gain:
                    best_gain, buffer[count] = gain, ray_index
        count += best_gain > 0
    return buffer[:count]


@kernel
def _propose_object(
    obj: _Record,
    seed: _Record,
    rays: Array,
    assignments: IntArray,
    cameras: CameraIndex,
    noise_by_class: Array,
    buffers: IntArray,
    ranges_m: FloatArray,
) -> IntArray:
    """Set `obj` to the best object along the ray `seed`, and return its unassigned rays' indices.

    `buffers` is (2, K) working space for camera and ray indices, and `ranges_m` is (K,) likewise.
    """
    noise = noise_by_class[seed["class_index"]]
    obj["score"] = -math.inf
    half_range_m = cameras.max_range_m / 2
    x_m, y_m = seed["x_m"] + half_range_m * seed["dx"], seed["y_m"] + half_range_m * seed["dy"]
    nearby = _find_nearby_cameras(cameras, x_m, y_m, buffers[0])
    count = _find_intersections(
        seed, nearby, rays, assignments, cameras, noise, buffers[1], ranges_m
    )
    range_m = _select_range_m(seed, buffers[1, :count], ranges_m[:count], rays, noise)
    if math.isnan(range_m):
        return buffers[1, :0]
    obj["x_m"] = seed["x_m"] + range_m * seed["dx"]
    obj["y_m"] = seed["y_m"] + range_m * seed["dy"]
    obj["z_m"], obj["class_index"] = range_m * seed["slope"], seed["class_index"]
    obj["cov_xx"] = obj["cov_yy"] = _compute_ray_variance_m2(seed, range_m)
    obj["cov_xy"] = 0.0
    nearby = _find_nearby_cameras(cameras, obj["x_m"], obj["y_m"], buffers[0])
    ray_indices = _select_rays(obj, nearby, rays, assignments, cameras, noise, buffers[1])
    if math.isnan(obj["z_m"]):
        obj["z_m"] = _PRIOR_HEIGHT_M
    if len(ray_indices) > 1:
        _update_position(obj, ray_indices, rays, noise)
        ray_indices = _select_rays(obj, nearby, rays, assignments, cameras, noise, buffers[1])
    _fit_object(obj, ray_indices, nearby, rays, cameras, noise)
    return ray_indices


@kernel
def find_objects(
    rays: Array,
    assignments: IntArray,
    cameras: CameraIndex,
    noise_by_class: Array,
    seed_indices: IntArray,
    first_object_index: int,
) -> Array:
    """Return the objects of positive score along the rays at `seed_indices`, taken greedily.

    Their rays are entered in `assignments`, with indices that count from `first_object_index`.
    """
    buffers, ranges_m = np.empty((2, _MAX_VIEW_COUNT), np.int64), np.empty(_MAX_VIEW_COUNT)
    objects, count = np.zeros(len(seed_indices) + 1, OBJECT_DTYPE), 0
    queue = [(0.0, 0)][:0]  # The slice gives Numba the type of an empty list.
    for seed_index in seed_indices:
        if assignments[seed_index] < 0:
            obj, seed = objects[0], rays[seed_index]
            _propose_object(
                obj, seed, rays, assignments, cameras, noise_by_class, buffers, ranges_m
            )
            if obj["score"] > 0:
                queue.append((-obj["score"], seed_index))
    heapq.heapify(queue)
    while queue and count < len(seed_indices):
        negated_score, seed_index = heapq.heappop(queue)
        if assignments[seed_index] >= 0:
            continue
        obj, seed = objects[count], rays[seed_index]
        ray_indices = _propose_object(
            obj, seed, rays, assignments, cameras, noise_by_class, buffers, ranges_m
        )
        if obj["score"] >= -negated_score:
            assignments[ray_indices] = first_object_index + count
            count += 1
        elif obj["score"] > 0:  # Better objects have taken some of its rays.
            heapq.heappush(queue, (-obj["score"], seed_index))
    return objects[:count].copy()


@kernel
def fit_objects(
    objects: Array,
    offsets: IntArray,
    ray_indices: IntArray,
    rays: Array,
    cameras: CameraIndex,
    noise_by_class: Array,
) -> IntArray:
    """Fit and score each of `objects` in place, from `ray_indices[offsets[i]:offsets[i + 1]]`.

    Returns:
        (classes, RANGE_BIN_COUNT) the number of camera-object pairs at each range.
    """
    buffer = np.empty(_MAX_VIEW_COUNT, np.int64)
    pair_counts = np.zeros((len(noise_by_class), RANGE_BIN_COUNT), np.int64)
    positions_m, _, _, max_range_m = cameras
    for index, obj in enumerate(objects):
        nearby = _find_nearby_cameras(cameras, obj["x_m"], obj["y_m"], buffer)
        object_rays = ray_indices[offsets[index] : offsets[index + 1]]
        _fit_object(obj, object_rays, nearby, rays, cameras, noise_by_class[obj["class_index"]])
        for camera in nearby:
            x_m, y_m = positions_m[camera, 0], positions_m[camera, 1]
            pair_counts[obj["class_index"], _compute_range_bin(obj, x_m, y_m, max_range_m)] += 1
    return pair_counts


@kernel
def compute_residuals(objects: Array, rays: Array, assignments: IntArray) -> FloatArray:
    """Locate the object of each of `rays` from that object's other rays.

    Returns:
        (N, 3) its range in metres, its offset to the right, and the variance of that offset. The
        row of an unassigned ray is NaN.
    """
    residuals = np.full((len(rays), 3), np.nan)
    for index, ray in enumerate(rays):
        if assignments[index] >= 0:
            obj = objects[assignments[index]]
            range_m, lateral_m = _project_onto_ray(ray, obj["x_m"], obj["y_m"])
            shift_m, variance_m2 = _leave_ray_out(obj, ray)
            residuals[index, 0] = max(range_m, _MIN_RANGE_M)
            residuals[index, 1] = lateral_m + shift_m
            residuals[index, 2] = variance_m2
    return residuals


@kernel
def list_candidate_pairs(
    rays: Array,
    assignments: IntArray,
    cameras: CameraIndex,
    noise_by_class: Array,
    objects: Array,
    start: int,
    stop: int,
) -> tuple[IntArray, FloatArray]:
    """Pair the `objects` from `start` to `stop` with each of `rays` that has a positive gain.

    Returns:
        (2, K) object and ray indices, grouped by object and camera, and (K,) the gains.
    """
    buffer, ray_offsets = np.empty(len(cameras.keys), np.int64), cameras.ray_offsets
    candidates = [(0, 0, 0.0)][:0]
    for object_index, obj in enumerate(objects[start:stop], start):
        for camera in _find_nearby_cameras(cameras, obj["x_m"], obj["y_m"], buffer):
            camera_rays = range(ray_offsets[camera], ray_offsets[camera + 1])
            # The camera's present ray is left out of the fit, so that it has no advantage.
            shift_m = held_out_variance_m2 = 0.0
            for ray_index in camera_rays:
                if assignments[ray_index] == object_index:
                    shift_m, held_out_variance_m2 = _leave_ray_out(obj, rays[ray_index])
            for ray_index in camera_rays:
                ray = rays[ray_index]
                if ray["class_index"] == obj["class_index"]:
                    range_m, lateral_m = _project_onto_ray(ray, obj["x_m"], obj["y_m"])
                    variance_m2 = held_out_variance_m2 or _compute_object_variance_m2(obj, ray)
                    noise = noise_by_class[ray["class_index"]]
                    gain = _compute_ray_gain(
                        ray, range_m, lateral_m + shift_m, obj["z_m"], variance_m2, noise
                    )
                    if gain > 0:
                        candidates.append((object_index, ray_index, gain))
    pairs, gains = np.empty((2, len(candidates)), np.int64), np.empty(len(candidates))
    for index, candidate in enumerate(candidates):
        pairs[0, index], pairs[1, index], gains[index] = candidate
    return pairs, gains
