"""Estimating the direction of a camera's translation between two photos, from matched features."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from streetlore.core.arrays import Array, FloatArray
from streetlore.geo.camera import compute_tilt_rotation
from streetlore.views.photos import render_photo_panorama
from streetlore.world.records import Panorama

# Feature extraction.
_MAX_ELEVATION_DEG = 35  # Above this is mostly sky.
_MIN_ELEVATION_DEG = -15  # Below this are the road, and the vehicle or person with the camera.
_PANORAMA_WIDTH_PX = 1280  # The equirectangular width at which features are detected.
_RECTILINEAR_WIDTH_PX = 2560  # Likewise; a narrow view needs more resolution.
_MAX_FEATURE_COUNT = 1500  # Bounds the cost of brute-force matching.
_CONTRAST_THRESHOLD = 0.02  # Half of OpenCV's default, so that plain façades yield features.

# Matching.
_MAX_DISTANCE_RATIO = 0.8  # The ratio test of Lowe (2004).
_MAX_MATCH_COUNT = 150  # Bounds the cost of the grid search.
_MIN_INLIER_COUNT = 12  # Fewer may agree by chance.
_TOLERANCE_RAD = math.radians(0.5)  # About two pixels at `_PANORAMA_WIDTH_PX`.

# The five-point estimator, for a camera in any orientation.
_MIN_FORWARD_COMPONENT = 0.3  # Rays within about 73 degrees of the axis fit on one image plane.
_RANSAC_THRESHOLD_RAD = math.radians(0.15)  # A narrow view needs a close fit.
_RANSAC_CONFIDENCE = 0.999  # OpenCV's default.

# The grid search, for a camera that is nearly level and turns little between photos.
_YAW_GRID_RAD = np.radians(np.arange(-24, 24.1, 1.0))
_PITCH_GRID_DEG = np.arange(-4, 4.1, 1.0)
_AZIMUTH_GRID_RAD = np.radians(np.arange(0, 360, 4.0))
_MIN_PARALLAX_RAD = math.radians(0.6)  # Just above `_TOLERANCE_RAD`.
_MIN_SQUARED_SINE = 1e-4  # Keeps the thresholds positive for a ray through the epipole.
_MIN_INLIER_RATIO = 1.3  # Of the best direction to the best one in the opposite half-plane.


class ImageFeatures(NamedTuple):
    """The N SIFT features of a photo.

    Attributes:
        rays: (N, 3) unit vectors in the levelled camera's axes: right, forward and up.
        descriptors: (N, 128) descriptors.
    """

    rays: FloatArray
    descriptors: Array


def extract_features(world_path: Path, panorama: Panorama) -> ImageFeatures:
    """Detect features near the horizon in the photo of `panorama`, stored in `world_path`."""
    half_fov_deg = 180.0 if panorama.fov_deg is None else min(panorama.fov_deg / 2, 180)
    width_px = _PANORAMA_WIDTH_PX if panorama.fov_deg is None else _RECTILINEAR_WIDTH_PX
    top_px = round((90 - _MAX_ELEVATION_DEG) / 360 * width_px)
    bottom_px = round((90 - _MIN_ELEVATION_DEG) / 360 * width_px)
    left_px = round((180 - half_fov_deg) / 360 * width_px)
    band = render_photo_panorama(world_path, panorama, width_px, range(top_px, bottom_px))
    grey_band = cv2.cvtColor(band[:, left_px : width_px - left_px], cv2.COLOR_RGB2GRAY)
    detector = cv2.SIFT.create(_MAX_FEATURE_COUNT, contrastThreshold=_CONTRAST_THRESHOLD)
    keypoints, descriptors = detector.detectAndCompute(grey_band, None)

    columns_px, rows_px = np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2).T
    azimuths_rad = (columns_px + left_px + 0.5) * (math.tau / width_px) - math.pi
    elevations_rad = math.pi / 2 - (rows_px + top_px + 0.5) * (math.tau / width_px)
    horizontal = np.cos(elevations_rad)
    rays = np.column_stack(
        [
            horizontal * np.sin(azimuths_rad),
            horizontal * np.cos(azimuths_rad),
            np.sin(elevations_rad),
        ]
    )
    return ImageFeatures(rays, descriptors)


def estimate_motion_deg(earlier: ImageFeatures, later: ImageFeatures) -> float | None:
    """Return the direction from the photo `earlier` to the photo `later`.

    Returns:
        Degrees clockwise from the centre of `earlier`, or None if the matches are inconclusive.
    """
    if min(len(earlier.rays), len(later.rays)) < _MIN_INLIER_COUNT:
        return None
    earlier_rays, later_rays = _match_moving_rays(earlier, later)
    if len(earlier_rays) < _MIN_INLIER_COUNT:
        return None
    if min(earlier_rays[:, 1].min(), later_rays[:, 1].min()) > _MIN_FORWARD_COMPONENT:
        return _estimate_by_five_point_deg(earlier_rays, later_rays)
    return _estimate_by_grid_search_deg(earlier_rays, later_rays)


def _match_moving_rays(
    earlier: ImageFeatures, later: ImageFeatures
) -> tuple[FloatArray, FloatArray]:
    """Return the (M, 3) rays in `earlier` and in `later` of the best matches."""
    nearest_pairs = cv2.BFMatcher().knnMatch(earlier.descriptors, later.descriptors, k=2)
    matches = [
        best
        for best, second in nearest_pairs
        if best.distance < _MAX_DISTANCE_RATIO * second.distance
    ]
    matches.sort(key=lambda match: match.distance)
    earlier_rays = earlier.rays[[match.queryIdx for match in matches]]
    later_rays = later.rays[[match.trainIdx for match in matches]]
    # A feature that does not move is on the vehicle that carries the camera.
    is_moving = np.linalg.norm(earlier_rays - later_rays, axis=1) > _TOLERANCE_RAD
    return earlier_rays[is_moving][:_MAX_MATCH_COUNT], later_rays[is_moving][:_MAX_MATCH_COUNT]


def _estimate_by_five_point_deg(earlier_rays: FloatArray, later_rays: FloatArray) -> float | None:
    """Fit an essential matrix to `earlier_rays` and `later_rays` of a rectilinear camera."""
    earlier_points, later_points = (
        rays[:, [0, 2]] * (1, -1) / rays[:, [1]] for rays in (earlier_rays, later_rays)
    )
    essential_matrix, inlier_mask = cv2.findEssentialMat(
        earlier_points,
        later_points,
        np.eye(3),
        cv2.USAC_ACCURATE,
        _RANSAC_CONFIDENCE,
        _RANSAC_THRESHOLD_RAD,
    )
    if np.shape(essential_matrix) != (3, 3):
        return None
    inlier_count, rotation, translation, _ = cv2.recoverPose(
        essential_matrix, earlier_points, later_points, np.eye(3), mask=inlier_mask
    )
    right, _, forward = (-rotation.T @ translation).ravel()
    return math.degrees(math.atan2(right, forward)) if inlier_count >= _MIN_INLIER_COUNT else None


def _estimate_by_grid_search_deg(earlier_rays: FloatArray, later_rays: FloatArray) -> float | None:
    """Search the yaw, pitch and direction of a panorama from `earlier_rays` to `later_rays`.

    An inlier is a feature that moves away from the direction of travel, along a great circle
    through it. The direction with the most inliers is returned.
    """
    azimuths_rad = _AZIMUTH_GRID_RAD
    directions = np.column_stack(
        [np.sin(azimuths_rad), np.cos(azimuths_rad), np.zeros_like(azimuths_rad)]
    ).astype(np.float32)
    cosines = earlier_rays.astype(np.float32) @ directions.T  # (matches, directions)
    sines = np.sqrt(np.maximum(1 - cosines**2, _MIN_SQUARED_SINE))
    cos_yaw, sin_yaw = np.cos(_YAW_GRID_RAD)[:, None], np.sin(_YAW_GRID_RAD)[:, None]
    inlier_counts = np.zeros(len(azimuths_rad))
    for pitch_deg in _PITCH_GRID_DEG:
        x, y, z = (later_rays @ compute_tilt_rotation(pitch_deg).T).T
        rotated_rays = np.stack(  # (yaws, matches, 3)
            np.broadcast_arrays(x * cos_yaw + y * sin_yaw, y * cos_yaw - x * sin_yaw, z), axis=-1
        )
        normals = np.cross(earlier_rays, rotated_rays).astype(np.float32)
        residuals = np.abs(normals @ directions.T)
        parallaxes = cosines - rotated_rays.astype(np.float32) @ directions.T
        is_inlier = (residuals < _TOLERANCE_RAD * sines) & (parallaxes > _MIN_PARALLAX_RAD * sines)
        inlier_counts = np.maximum(inlier_counts, is_inlier.sum(axis=1).max(axis=0))
    best_index = int(inlier_counts.argmax())
    opposite_count = inlier_counts[np.cos(azimuths_rad - azimuths_rad[best_index]) < 0].max()
    if inlier_counts[best_index] < max(_MIN_INLIER_COUNT, _MIN_INLIER_RATIO * opposite_count):
        return None
    return math.degrees(azimuths_rad[best_index])
