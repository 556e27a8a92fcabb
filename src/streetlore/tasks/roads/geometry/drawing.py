"""Rasterisation of line segments."""

import numpy as np
import shapely

from streetlore.core.arrays import Array, FloatArray, Pixels
from streetlore.core.jit import kernel
from streetlore.tasks.roads.geometry.window import Window


def extract_segments(lines: Array) -> FloatArray:
    """Return the straight segments of Shapely `lines` as (S, 2, 2) pairs of end points."""
    points, line_indices = shapely.get_coordinates(lines, return_index=True)
    is_segment = line_indices[1:] == line_indices[:-1]
    return np.stack([points[:-1][is_segment], points[1:][is_segment]], axis=1)


def compute_distance_field(
    segments_px: FloatArray, shape: tuple[int, int], max_distance_px: float
) -> tuple[FloatArray, FloatArray]:
    """Find the nearest of (S, 2, 2) `segments_px` for each pixel of a raster of `shape`.

    Returns:
        (H, W) distances in pixels, capped at `max_distance_px`, and (H, W) directions of the
        nearest segment in radians, which are 0 beyond the cap.
    """
    distance_px = np.full(shape, max_distance_px, np.float32)
    angle_rad = np.zeros(shape, np.float32)
    segments_px = np.ascontiguousarray(segments_px, np.float64)
    _fill_distance_field(segments_px, max_distance_px, distance_px, angle_rad)
    return distance_px, angle_rad


def draw_lines(lines_m: Array, window: Window, width_m: float) -> Pixels:
    """Return `window` with `lines_m` drawn at 255, `width_m` wide and antialiased."""
    radius_px = width_m / 2 / window.pixel_m + 0.5
    segments_px = window.to_px(extract_segments(lines_m))
    distance_px, _ = compute_distance_field(segments_px, window.shape, radius_px)
    return np.asarray(255 * np.clip(radius_px - distance_px, 0, 1), np.uint8)


@kernel
def _fill_distance_field(
    segments_px: Array, radius_px: float, distance_px: Array, angle_rad: Array
) -> None:
    height, width = distance_px.shape
    for index in range(len(segments_px)):
        (x0, y0), (x1, y1) = segments_px[index]
        dx, dy = x1 - x0, y1 - y0
        direction_rad = np.arctan2(dy, dx)
        length_px2 = max(dx * dx + dy * dy, 1e-12)
        top = max(int(min(y0, y1) - radius_px), 0)
        for y in range(top, min(int(max(y0, y1) + radius_px) + 1, height)):
            # Scan only the columns within the radius: a long diagonal has a large bounding box.
            min_x, max_x = min(x0, x1), max(x0, x1)
            if abs(dy) > 1:
                upper_x = x0 + (y - radius_px - y0) * dx / dy
                lower_x = x0 + (y + radius_px - y0) * dx / dy
                min_x = max(min_x, min(upper_x, lower_x))
                max_x = min(max_x, max(upper_x, lower_x))
            for x in range(max(int(min_x - radius_px), 0), min(int(max_x + radius_px) + 1, width)):
                fraction = min(max(((x - x0) * dx + (y - y0) * dy) / length_px2, 0.0), 1.0)
                offset_px = np.sqrt((x - x0 - fraction * dx) ** 2 + (y - y0 - fraction * dy) ** 2)
                if offset_px < distance_px[y, x]:
                    distance_px[y, x], angle_rad[y, x] = offset_px, direction_rad
