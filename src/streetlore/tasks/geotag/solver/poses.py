"""Refinement of the cameras' positions and headings from the objects that they observe.

This is Gaussian belief propagation. Each ray is corrected by the *other* rays of its camera, so a
wrong assignment cannot move the camera to confirm itself.
"""

import math
from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import Array, FloatArray
from streetlore.core.jit import fast_kernel, kernel
from streetlore.tasks.geotag.solver.records import STUDENT_T_DOF, CameraIndex

_OBJECT_WIDTH_VARIANCE_M2 = 0.01  # An object is not a point.


class PoseErrors(NamedTuple):
    """Standard deviations of a camera's position on each axis, its heading, and a ray's bearing."""

    position_m: float
    heading_rad: float
    bearing_rad: float


@fast_kernel
def _apply_measurement(
    mean: FloatArray, covariance: FloatArray, jacobian: FloatArray, value: float, variance: float
) -> None:
    """Apply the Kalman update for `jacobian[:3] @ state = value` to `mean` and `covariance`.

    A negative `variance` removes a measurement that has been applied.
    """
    h = jacobian  # The usual symbol in a Kalman filter.
    cross0 = covariance[0, 0] * h[0] + covariance[0, 1] * h[1] + covariance[0, 2] * h[2]
    cross1 = covariance[1, 0] * h[0] + covariance[1, 1] * h[1] + covariance[1, 2] * h[2]
    cross2 = covariance[2, 0] * h[0] + covariance[2, 1] * h[1] + covariance[2, 2] * h[2]
    innovation_variance = variance + cross0 * h[0] + cross1 * h[1] + cross2 * h[2]
    innovation = value - mean[0] * h[0] - mean[1] * h[1] - mean[2] * h[2]
    cross = (cross0, cross1, cross2)
    for row in range(3):
        mean[row] += cross[row] * innovation / innovation_variance
        for column in range(3):
            covariance[row, column] -= cross[row] * cross[column] / innovation_variance


@kernel
def correct_rays(
    rays: Array,
    directions: FloatArray,
    cameras: CameraIndex,
    residuals: FloatArray,
    errors: PoseErrors,
) -> FloatArray:
    """Set the origin, direction and variance of each of `rays` from its camera's estimated pose.

    Args:
        rays: (N,) `RAY_DTYPE` records, which are modified in place.
        directions: (N, 2) their uncorrected unit directions.
        cameras: Their cameras, at the uncorrected positions.
        residuals: (N, 3) from `likelihood.compute_residuals`.
        errors: The current estimates of the standard deviations.

    Returns:
        (3, 2) for each of `errors`, the sum of squared z-scores and its degrees of freedom.
    """
    statistics = np.zeros((3, 2))
    prior_variances = np.array([errors.position_m, errors.position_m, errors.heading_rad]) ** 2
    pose, covariance = np.empty(3), np.empty((3, 3))
    held_out_pose, held_out_covariance = np.empty(3), np.empty((3, 3))
    # A row is a measurement's Jacobian (east, north, heading), its value and its variance.
    measurements = np.empty((np.diff(cameras.ray_offsets).max(), 5))
    for camera, (x_m, y_m) in enumerate(cameras.positions_m):
        camera_rays = range(cameras.ray_offsets[camera], cameras.ray_offsets[camera + 1])
        pose[:], covariance[:] = 0.0, 0.0
        for axis in range(3):
            covariance[axis, axis] = prior_variances[axis]
        for index in camera_rays:
            (range_m, lateral_m, object_variance_m2), ray = residuals[index], rays[index]
            if math.isnan(range_m):
                continue
            (dx, dy), measurement = directions[index], measurements[index - camera_rays.start]
            variance_m2 = (
                ray["variance0"]
                + range_m * (ray["variance1"] + range_m * ray["variance2"])
                + object_variance_m2
            )
            weight = (STUDENT_T_DOF + 1) / (STUDENT_T_DOF + lateral_m**2 / variance_m2)
            bearing_variance_m2 = (errors.bearing_rad * range_m) ** 2
            east_m = ray["x_m"] + range_m * ray["dx"] + lateral_m * ray["dy"] - x_m
            north_m = ray["y_m"] + range_m * ray["dy"] - lateral_m * ray["dx"] - y_m
            measurement[0], measurement[1], measurement[2] = dy, -dx, range_m
            measurement[3] = east_m * dy - north_m * dx
            measurement[4] = (
                bearing_variance_m2 + _OBJECT_WIDTH_VARIANCE_M2 + object_variance_m2
            ) / min(weight, 1.0)
            _apply_measurement(pose, covariance, measurement, measurement[3], measurement[4])
            bearing_fraction = bearing_variance_m2 / variance_m2
            statistics[2, 0] += bearing_fraction * weight * lateral_m**2 / variance_m2
            statistics[2, 1] += bearing_fraction
        for axis in range(3):
            statistics[axis // 2, 0] += pose[axis] ** 2 / prior_variances[axis]
            statistics[axis // 2, 1] += 1 - covariance[axis, axis] / prior_variances[axis]
        for index in camera_rays:
            for row in range(3):
                held_out_pose[row] = pose[row]
                for column in range(3):
                    held_out_covariance[row, column] = covariance[row, column]
            if not math.isnan(residuals[index, 0]):
                measurement = measurements[index - camera_rays.start]
                _apply_measurement(
                    held_out_pose, held_out_covariance, measurement, measurement[3], -measurement[4]
                )
            ray, (dx, dy) = rays[index], directions[index]
            cos, sin = math.cos(held_out_pose[2]), math.sin(held_out_pose[2])
            ray["x_m"], ray["y_m"] = x_m + held_out_pose[0], y_m + held_out_pose[1]
            ray["dx"], ray["dy"] = dx * cos + dy * sin, dy * cos - dx * sin
            ray["variance0"] = (
                held_out_covariance[0, 0] * dy * dy
                - 2 * held_out_covariance[0, 1] * dx * dy
                + held_out_covariance[1, 1] * dx * dx
                + _OBJECT_WIDTH_VARIANCE_M2
            )
            ray["variance1"] = 2 * (held_out_covariance[0, 2] * dy - held_out_covariance[1, 2] * dx)
            ray["variance2"] = held_out_covariance[2, 2] + errors.bearing_rad**2
    return statistics
