"""Finding the nearest solid along each ray of a panorama.

All rays of one column project onto the same line on the ground. Each solid is therefore intersected
once per column, in 2D, and only the rows that it can cover are tested. Distances are horizontal.
"Along" and "across" are coordinates in a solid's local axes.
"""

import math

import numpy as np

from streetlore.core.arrays import Array
from streetlore.core.jit import fast_kernel
from streetlore.scene.solids import BUILDING_CLASS, Shape

MAX_VISIBLE_RANGE_M = 450.0  # The haze is opaque at this distance.
NO_HIT = -1
_SMALL_SOLID_RANGE_M = 250.0  # Street furniture and markings beyond this are not rendered.
_SMALL_SOLID_HALF_WIDTH_M = 4.0  # Less than that of a generated road.
_MIN_DIRECTION = 1e-12  # Avoids division by zero for a ray that is parallel to a face.
_MIN_DISTANCE_M = 1e-6  # The entry distance when the camera is over a solid's footprint.

_Vector = tuple[float, float, float]
# The camera along and across, the solid's bottom above the camera, the horizontal direction along
# and across, and the slope.
_LocalRay = tuple[float, float, float, float, float, float]


@fast_kernel
def select_visible_solids(
    solids: Array, spans: Array, east_m: float, north_m: float, indices: Array, ranges_m: Array
) -> int:
    """Select the `solids` within rendering range of (`east_m`, `north_m`), and return their count.

    Args:
        solids: The whole scene.
        spans: (K, 2) the start and stop of each span of `solids` to search.
        east_m: The camera's position.
        north_m: Likewise.
        indices: Output: the index of each selected solid.
        ranges_m: Output: the distance to its centre.
    """
    count = 0
    for span_index in range(len(spans)):
        for index in range(spans[span_index, 0], spans[span_index, 1]):
            solid = solids[index]
            range_m = math.sqrt((solid["east_m"] - east_m) ** 2 + (solid["north_m"] - north_m) ** 2)
            is_large = (
                solid["label"] == BUILDING_CLASS
                or solid["half_width_m"] > _SMALL_SOLID_HALF_WIDTH_M
            )
            if range_m < (MAX_VISIBLE_RANGE_M if is_large else _SMALL_SOLID_RANGE_M):
                indices[count] = index
                ranges_m[count] = range_m
                count += 1
    return count


@fast_kernel
def trace_rays(
    solids: Array,
    camera_m: Array,
    directions: Array,
    slopes: Array,
    distances_m: Array,
    hit_indices: Array,
    step_rad: float,
) -> None:
    """Find the nearest of `solids` along each ray, and its distance.

    Args:
        solids: Nearest first, so that walls cull most of the solids behind them.
        camera_m: (3,) east, north and height.
        directions: (columns, 2) horizontal unit vectors, evenly spaced clockwise.
        slopes: (rows,) the tangent of each row's elevation, evenly spaced in angle from the top.
        distances_m: (columns, rows) output, infinite on entry.
        hit_indices: (columns, rows) output indices into `solids`, `NO_HIT` on entry.
        step_rad: The angle between adjacent columns, and between adjacent rows.
    """
    column_count, row_count = distances_m.shape
    inverse_slopes = (1 / slopes).astype(np.float32)
    top_rad = math.atan(slopes[0])
    first_rad = math.atan2(directions[0, 0], directions[0, 1])
    middle_rad = first_rad + step_rad * (column_count - 1) / 2
    # For each column, the wall on the ground that reaches the highest elevation so far.
    occluder_m = np.full(column_count, np.inf)
    occluder_slope = np.zeros(column_count)

    for index in range(len(solids)):
        solid = solids[index]
        east_m, north_m = solid["east_m"] - camera_m[0], solid["north_m"] - camera_m[1]
        bottom_m, top_m = solid["bottom_m"] - camera_m[2], solid["top_m"] - camera_m[2]
        along_m = -(east_m * solid["axis_east"] + north_m * solid["axis_north"])
        across_m = east_m * solid["axis_north"] - north_m * solid["axis_east"]
        left_rad, right_rad = _compute_angular_bounds_rad(solid, along_m, across_m)
        centre_rad = (math.atan2(east_m, north_m) - middle_rad + math.pi) % math.tau - math.pi
        # The height of the horizontal face that the camera sees; zero if it sees neither.
        cap_height_m = np.float32(min(top_m, max(bottom_m, 0.0)))
        is_prism = (
            solid["shape"] != Shape.ELLIPSOID and solid["end_taper"] + solid["side_taper"] == 0
        )
        for turn in range(-1, 2):  # A solid on the seam appears at both edges of the panorama.
            centre_column = (centre_rad + turn * math.tau + middle_rad - first_rad) / step_rad
            start_column = max(0, math.ceil(centre_column + left_rad / step_rad))
            stop_column = min(column_count, math.floor(centre_column + right_rad / step_rad) + 1)
            for column in range(start_column, stop_column):
                east, north = directions[column, 0], directions[column, 1]
                along = east * solid["axis_east"] + north * solid["axis_north"]
                across = north * solid["axis_east"] - east * solid["axis_north"]
                near_m, far_m = _intersect_footprint(solid, along_m, across_m, along, across)
                if near_m >= far_m:
                    continue
                max_slope = top_m / (near_m if top_m > 0 else far_m)
                if near_m > occluder_m[column] and max_slope < occluder_slope[column]:
                    continue
                min_slope = bottom_m / (near_m if bottom_m < 0 else far_m)
                start = max(0, math.ceil((top_rad - math.atan(max_slope)) / step_rad))
                stop = min(row_count, math.floor((top_rad - math.atan(min_slope)) / step_rad) + 1)
                if stop <= start:
                    continue
                # Unsigned rows avoid the check for negative indices, so the loop vectorises.
                rows = range(np.uint64(start), np.uint64(stop))
                if is_prism:
                    # The ray hits the vertical side, or else the horizontal face behind it.
                    for row in rows:
                        hit_m = max(np.float32(near_m), cap_height_m * inverse_slopes[row])
                        is_nearer = hit_m < distances_m[column, row]
                        hit_indices[column, row] = (
                            np.int32(index) if is_nearer else hit_indices[column, row]
                        )
                        distances_m[column, row] = min(distances_m[column, row], hit_m)
                    if solid["bottom_m"] <= 0 and max_slope > occluder_slope[column]:
                        occluder_m[column], occluder_slope[column] = near_m, max_slope
                    continue
                for row in rows:
                    entry_m = max(near_m, cap_height_m * inverse_slopes[row])
                    if entry_m < distances_m[column, row]:
                        ray = (along_m, across_m, bottom_m, along, across, slopes[row])
                        entry_m = _intersect_solid_m(solid, ray, entry_m)
                        if entry_m < distances_m[column, row]:
                            distances_m[column, row], hit_indices[column, row] = entry_m, index


@fast_kernel
def _compute_angular_bounds_rad(
    solid: np.void, along_m: float, across_m: float
) -> tuple[float, float]:
    """Bound the footprint's bearings about its centre, for a camera at (`along_m`, `across_m`)."""
    half_length_m, half_width_m = solid["half_length_m"], solid["half_width_m"]
    range_m2 = along_m**2 + across_m**2
    if range_m2 > 2 * (half_length_m**2 + half_width_m**2):
        # An upper bound on the tangent is also one on the angle.
        lateral_m2 = abs(across_m) * half_length_m + abs(along_m) * half_width_m
        radial_m2 = range_m2 - abs(along_m) * half_length_m - abs(across_m) * half_width_m
        max_tangent = lateral_m2 / radial_m2
        return -min(max_tangent, math.pi / 4), min(max_tangent, math.pi / 4)
    return -math.pi, math.pi


@fast_kernel
def _intersect_footprint(
    solid: np.void, along_m: float, across_m: float, along: float, across: float
) -> tuple[float, float]:
    """Return the entry and exit distances of a 2D ray through the footprint of `solid`.

    The ray starts at (`along_m`, `across_m`) and has the direction (`along`, `across`).
    """
    half_length_m, half_width_m = solid["half_length_m"], solid["half_width_m"]
    if solid["shape"] == Shape.BOX:
        # The slab method: intersect the ray's intervals between each pair of parallel faces.
        inverse_along = 1 / math.copysign(max(abs(along), _MIN_DIRECTION), along)
        inverse_across = 1 / math.copysign(max(abs(across), _MIN_DIRECTION), across)
        ends_centre_m = -along_m * inverse_along
        ends_radius_m = half_length_m * abs(inverse_along)
        sides_centre_m = -across_m * inverse_across
        sides_radius_m = half_width_m * abs(inverse_across)
        near_m = max(ends_centre_m - ends_radius_m, sides_centre_m - sides_radius_m)
        far_m = min(ends_centre_m + ends_radius_m, sides_centre_m + sides_radius_m)
    else:
        near_m, far_m = _intersect_unit_sphere(
            (along_m / half_length_m, across_m / half_width_m, 0.0),
            (along / half_length_m, across / half_width_m, 0.0),
        )
    return max(near_m, _MIN_DISTANCE_M), far_m


@fast_kernel
def _intersect_unit_sphere(origin: _Vector, direction: _Vector) -> tuple[float, float]:
    """Return both t where `origin` + t `direction` has length 1; (infinity, 0) if it never does."""
    a = direction[0] ** 2 + direction[1] ** 2 + direction[2] ** 2
    half_b = origin[0] * direction[0] + origin[1] * direction[1] + origin[2] * direction[2]
    discriminant = half_b * half_b - a * (origin[0] ** 2 + origin[1] ** 2 + origin[2] ** 2 - 1)
    if discriminant <= 0:
        return math.inf, 0.0
    root = math.sqrt(discriminant)
    return (-half_b - root) / a, (-half_b + root) / a


@fast_kernel
def _intersect_solid_m(solid: np.void, ray: _LocalRay, near_m: float) -> float:
    """Return the distance at which `ray` hits an ellipsoid or a tapered box, or infinity.

    `near_m` is the distance at which `ray` enters the bounding box of `solid`.
    """
    along_m, across_m, bottom_m, along, across, slope = ray
    half_length_m, half_width_m = solid["half_length_m"], solid["half_width_m"]
    height_m = solid["top_m"] - solid["bottom_m"]
    if solid["shape"] == Shape.ELLIPSOID:
        entry_m, far_m = _intersect_unit_sphere(
            (along_m / half_length_m, across_m / half_width_m, -2 * bottom_m / height_m - 1),
            (along / half_length_m, across / half_width_m, 2 * slope / height_m),
        )
        return max(entry_m, near_m) if far_m > near_m else math.inf

    # Clip the ray against the planes of the two ends (faces 0 and 1) and the two sides.
    far_m = (bottom_m + height_m if slope > 0 else bottom_m) / slope
    for face in range(4):
        sign = 1.0 if face & 1 else -1.0
        taper = solid["end_taper"] if face < 2 else solid["side_taper"]
        gap_m = half_length_m - sign * along_m if face < 2 else half_width_m - sign * across_m
        outward_rate = sign * (along if face < 2 else across) + taper * slope
        crossing_m = (gap_m + taper * bottom_m) / outward_rate
        if outward_rate < 0:
            near_m = max(near_m, crossing_m)
        else:
            far_m = min(far_m, crossing_m)
    return near_m if near_m <= far_m else math.inf
