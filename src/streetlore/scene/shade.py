"""Computing the colour of each traced ray.

Textures are functions of a solid's local coordinates, so they are consistent between panoramas.
The lighting and the sky are the same in every direction: no sun, shadow or cloud reveals the
heading. Colours are packed as 0xBBGGRR. The numbers inside a texture are its proportions and its
brightness factors, which were chosen by eye; changing one changes the pixels of stored worlds.

The kernels share one file because Numba's cache does not track calls across files.
"""

import math
from typing import Any

import numpy as np

from streetlore.core.arrays import Array
from streetlore.core.jit import fast_kernel
from streetlore.scene.solids import Material, Shape

_HORIZON_COLOUR = 0xF0E4D6
_ZENITH_COLOUR = 0xDC9858
_GRASS_COLOUR = 0x4A8258
_GLASS_COLOUR = 0x5E4A38
_REFLECTION_COLOUR = 0xDCB490
_BLIND_COLOUR = 0xB4C4CC
_WINDOW_SURROUND_COLOUR = 0xE4ECEE

_FULL_WEIGHT = 256  # Blend weights are 8-bit fixed point.
_SKY_GRADIENT_PER_RAD = 2.6  # The rate at which the sky approaches the zenith's colour.
# The haze is a cubic in the fraction of the visible range. Its terms sum to `_FULL_WEIGHT`.
_HAZE_LINEAR_WEIGHT = 141
_HAZE_CUBIC_WEIGHT = 115
_GRASS_CELLS_PER_M = 4.0
_GRASS_CONTRAST = 0.2
_ASPHALT_CELLS_PER_M = 9.0
_ASPHALT_CONTRAST = 0.07
# A box's faces differ in brightness, so that its edges are visible without a light source.
_UNDERSIDE_BRIGHTNESS = 0.55
_END_BRIGHTNESS = 0.78
_SIDE_BRIGHTNESS = 0.94

# The bits of a facade's `variant`.
_WINDOW_WIDTH_BITS = 3
_TALL_WINDOW_BIT = 4
_VERTICAL_BAR_BIT = 8
_STOREY_BAND_BIT = 16
_BRICK_BIT = 32

# The spatial hash of Teschner et al. (2003), and an odd multiplier that mixes its bits.
_HASH_PRIME_X = 73856093
_HASH_PRIME_Y = 19349663
_HASH_MULTIPLIER = 1274126177

_F32 = np.float32
_I32 = np.int32
_U32 = np.uint32

_Ray2D = tuple[float, float, float, float]  # An origin in metres, and a unit direction.
_Sample = tuple[Any, Any]  # A packed colour, and a brightness in 0..1.


@fast_kernel
def shade_rays(
    solids: Array,
    camera_m: Array,
    directions: Array,
    slopes: Array,
    distances_m: Array,
    hit_indices: Array,
    max_range_m: float,
    output: Array,
) -> None:
    """Write (columns, rows) packed colours to `output`, fading to the sky at `max_range_m`.

    The other arguments are those of `trace_rays` after it has run. Where a ray hit no solid,
    `distances_m` is overwritten.
    """
    row_count = len(slopes)
    sky_colours = np.empty(row_count, _U32)
    colours = np.empty(row_count, _U32)
    brightness = np.empty(row_count, _F32)
    for row in range(row_count):
        zenith_fraction = 1 - math.exp(-_SKY_GRADIENT_PER_RAD * math.atan(max(slopes[row], 0.0)))
        zenith_weight = int(_FULL_WEIGHT * zenith_fraction)
        sky_colours[row] = _blend_colours(
            _HORIZON_COLOUR, _FULL_WEIGHT, _ZENITH_COLOUR, zenith_weight
        )
    # A ray that hits nothing reaches the grass, or ends in the haze, which has the sky's colour.
    miss_distances_m = np.where(slopes < 0, -camera_m[2] / slopes, max_range_m).astype(_F32)

    for column in range(len(directions)):
        east, north = directions[column, 0], directions[column, 1]
        column_hits, ranges_m, start = hit_indices[column], distances_m[column], 0
        while start < row_count:  # Shade each span of rows that hits the same solid.
            index, stop = column_hits[start], start + 1
            while stop < row_count and column_hits[stop] == index:
                stop += 1
            if index < 0:
                for row in range(start, stop):
                    ranges_m[row], colours[row] = miss_distances_m[row], _GRASS_COLOUR
                ray = (camera_m[0], camera_m[1], east, north)
                _shade_speckle(
                    ray, ranges_m, _GRASS_CELLS_PER_M, _GRASS_CONTRAST, start, stop, brightness
                )
            else:
                solid = solids[index]
                ray = _transform_to_local_axes(solid, camera_m, east, north)
                _shade_span(
                    solid, ray, camera_m[2], slopes, ranges_m, start, stop, colours, brightness
                )
            start = stop
        pixels = output[column]
        for row in range(row_count):
            fraction = min(ranges_m[row] * _F32(1 / max_range_m), _F32(1))
            haze_weight = fraction * (
                _F32(_HAZE_LINEAR_WEIGHT) + _F32(_HAZE_CUBIC_WEIGHT) * fraction * fraction
            )
            gain = _I32(_F32(_FULL_WEIGHT) * brightness[row])
            pixels[row] = _blend_colours(colours[row], gain, sky_colours[row], _I32(haze_weight))


@fast_kernel
def _transform_to_local_axes(solid: np.void, camera_m: Array, east: float, north: float) -> _Ray2D:
    """Return the ray from `camera_m` towards (`east`, `north`), in the axes of `solid`."""
    east_m, north_m = camera_m[0] - solid["east_m"], camera_m[1] - solid["north_m"]
    cos, sin = solid["axis_east"], solid["axis_north"]
    return (
        east_m * cos + north_m * sin,
        north_m * cos - east_m * sin,
        east * cos + north * sin,
        north * cos - east * sin,
    )


@fast_kernel
def _shade_span(
    solid: np.void,
    ray: _Ray2D,
    camera_height_m: float,
    slopes: Array,
    ranges_m: Array,
    start: int,
    stop: int,
    colours: Array,
    brightness: Array,
) -> None:
    """Write `colours` and `brightness` for a column's rows `start:stop`, which all hit `solid`."""
    if solid["material"] == Material.ASPHALT:
        for row in range(np.uint64(start), np.uint64(stop)):
            colours[row] = solid["colour"]
        _shade_speckle(
            ray, ranges_m, _ASPHALT_CELLS_PER_M, _ASPHALT_CONTRAST, start, stop, brightness
        )
        return
    for row in range(start, stop):
        along_m, across_m = ray[0] + ray[2] * ranges_m[row], ray[1] + ray[3] * ranges_m[row]
        if solid["material"] == Material.PAVING:
            colours[row], brightness[row] = solid["colour"], _shade_paving(solid, along_m, across_m)
        else:
            up_m = camera_height_m + slopes[row] * ranges_m[row] - solid["bottom_m"]
            colour, point_brightness = _shade_point(solid, along_m, across_m, up_m)
            colours[row], brightness[row] = colour, min(point_brightness, 1.0)


@fast_kernel
def _blend_colours(colour: Any, gain: Any, overlay: Any, overlay_weight: Any) -> Any:
    """Scale `colour` by `gain` and blend in `overlay`. Both factors are out of `_FULL_WEIGHT`.

    Red and blue share one multiplication. Here and below, casts keep vector lanes 32 bits wide.
    """
    weight = _U32(_U32(gain * (_FULL_WEIGHT - overlay_weight)) >> 8)
    overlay_weight = _U32(overlay_weight)
    red_blue = _U32(_U32(colour & 0xFF00FF) * weight + _U32(overlay & 0xFF00FF) * overlay_weight)
    green = _U32(_U32(colour & 0xFF00) * weight + _U32(overlay & 0xFF00) * overlay_weight)
    return np.int64((red_blue >> 8 & 0xFF00FF) | (green >> 8 & 0xFF00))


@fast_kernel
def _hash_cell(cell_x: Any, cell_y: Any) -> Any:
    """Return a pseudo-random number in 0..1, of 10 bits, for the integers `cell_x` and `cell_y`."""
    bits = _U32(cell_x * _HASH_PRIME_X ^ cell_y * _HASH_PRIME_Y)
    return _F32(_I32(_U32(_U32(bits ^ bits >> 13) * _HASH_MULTIPLIER) >> 22)) * _F32(1 / 1024)


@fast_kernel
def _shade_speckle(
    ray: _Ray2D,
    ranges_m: Array,
    cells_per_m: float,
    contrast: float,
    start: int,
    stop: int,
    brightness: Array,
) -> None:
    """Write `brightness[start:stop]` for speckled ground at `ranges_m` along `ray`."""
    x, y = _F32(ray[0] * cells_per_m), _F32(ray[1] * cells_per_m)
    x_per_m, y_per_m = _F32(ray[2] * cells_per_m), _F32(ray[3] * cells_per_m)
    for row in range(np.uint64(start), np.uint64(stop)):
        cell_x = np.floor(x + x_per_m * ranges_m[row])
        cell_y = np.floor(y + y_per_m * ranges_m[row])
        brightness[row] = _F32(1) - _F32(contrast) * _hash_cell(_I32(cell_x), _I32(cell_y))


@fast_kernel
def _split_coordinate(coordinate: float) -> tuple[int, float]:
    """Return the cell index of `coordinate`, and its fractional position within that cell."""
    cell = math.floor(coordinate)
    return cell, coordinate - cell


@fast_kernel
def _shade_paving(solid: np.void, along_m: float, across_m: float) -> float:
    """Return the brightness at (`along_m`, `across_m`) of square slabs with dark joints."""
    column, x = _split_coordinate(along_m / solid["period_x_m"])
    row, y = _split_coordinate(across_m / solid["period_x_m"])
    is_joint = min(x, y) < 0.04
    return 0.8 if is_joint else 1 - 0.08 * _hash_cell(column, row)


@fast_kernel
def _shade_point(solid: np.void, along_m: float, across_m: float, up_m: float) -> _Sample:
    """Shade the point (`along_m`, `across_m`, `up_m`) of a `solid` that is not a ground layer."""
    colour, accent = np.int64(solid["colour"]), np.int64(solid["accent"])
    material = solid["material"]
    height_m = solid["top_m"] - solid["bottom_m"]
    if material == Material.EMISSIVE:
        return colour, 1.0
    if solid["shape"] != Shape.BOX:
        x, z = along_m / solid["half_length_m"], 2 * up_m / height_m - 1  # Both in -1..1.
        if material == Material.LEAVES:
            # The cells are sheared, so that the foliage shows no grid.
            noise = _hash_cell(
                math.floor(7 * along_m + 3 * up_m) + 57 * math.floor(7 * up_m - 3 * across_m),
                math.floor(7 * across_m + 3 * along_m),
            )
            return colour, (0.8 + 0.2 * z) * (1 - 0.38 * noise)
        if material == Material.RING:
            is_inside_ring = x * x + z * z < 0.42
            return (accent if is_inside_ring else colour), 0.95
        if solid["shape"] == Shape.ELLIPSOID:
            return colour, 0.82 + 0.18 * z
        return colour, 0.74 + 0.24 * x * x

    # The point is on whichever face of the box is nearest.
    half_length_m = solid["half_length_m"] - solid["end_taper"] * up_m
    half_width_m = solid["half_width_m"] - solid["side_taper"] * up_m
    end_distance_m, side_distance_m = half_length_m - abs(along_m), half_width_m - abs(across_m)
    if min(up_m, height_m - up_m) < min(end_distance_m, side_distance_m):
        return colour, 1.0 if 2 * up_m > height_m else _UNDERSIDE_BRIGHTNESS
    face_width_m, x_m, face_brightness = (
        (2 * half_width_m, across_m + half_width_m, _END_BRIGHTNESS)
        if end_distance_m < side_distance_m
        else (2 * half_length_m, along_m + half_length_m, _SIDE_BRIGHTNESS)
    )
    colour, texture_brightness = _shade_face(solid, face_width_m, x_m, height_m, up_m)
    return colour, face_brightness * texture_brightness


@fast_kernel
def _shade_face(
    solid: np.void, width_m: float, x_m: float, height_m: float, up_m: float
) -> _Sample:
    """Shade the point (`x_m`, `up_m`) of a box's vertical face of `width_m` by `height_m`."""
    colour, accent = np.int64(solid["colour"]), np.int64(solid["accent"])
    material = solid["material"]
    if material == Material.PLAIN:
        return colour, 1.0
    # The period is stretched so that a whole number of bays fits the face.
    bay_count = max(1, int(width_m / solid["period_x_m"] + 0.5))
    bay, x = _split_coordinate(x_m * bay_count / width_m)
    centre_offset, y = abs(x - 0.5), up_m / height_m
    if material == Material.FACADE:
        return _shade_facade(solid, bay, centre_offset, x_m, up_m)
    if material == Material.STRIPES:
        colour = accent if x < 0.5 else colour
    elif material == Material.LETTERING:
        # Each bay is one glyph of random cells.
        noise = _hash_cell(int(x * 4) + 4 * bay, int(y * 6) + 8 * solid["variant"])
        is_in_glyph = abs(y - 0.5) < 0.25 and abs(x_m / width_m - 0.5) < 0.36 and x < 0.75
        colour = accent if is_in_glyph and noise < 0.66 else colour
    elif material == Material.PANELS:
        is_recessed = centre_offset < 0.3 and abs(abs(y - 0.5) - 0.22) < 0.16
        return colour, 0.78 if is_recessed else 1.0
    elif centre_offset < 0.45 and (0.18 if material == Material.SHOPFRONT else 0.08) < y < 0.9:
        # The glass of a shopfront or of a car's cabin, lighter towards the top.
        return _blend_colours(_GLASS_COLOUR, _FULL_WEIGHT, _BLIND_COLOUR, int(70 * y)), 0.9
    return colour, 1.0


@fast_kernel
def _shade_facade(
    solid: np.void, bay: int, centre_offset: float, x_m: float, up_m: float
) -> _Sample:
    """Shade the point (`x_m`, `up_m`) of a wall with one window per `bay` and storey.

    `centre_offset` is the point's distance from the bay's centre, as a fraction of its width.
    """
    variant = np.int64(solid["variant"])
    storey, y = _split_coordinate(up_m / solid["period_y_m"])
    half_width = 0.19 + 0.09 * (variant & _WINDOW_WIDTH_BITS)
    sill_y, lintel_y = (0.16, 0.86) if variant & _TALL_WINDOW_BIT else (0.3, 0.8)
    if centre_offset < half_width and sill_y < y < lintel_y:
        is_bar = centre_offset < 0.012 if variant & _VERTICAL_BAR_BIT else abs(y - 0.56) < 0.01
        if is_bar or centre_offset > half_width - 0.025 or y > lintel_y - 0.02:  # Or the frame.
            return np.int64(solid["accent"]), 0.95
        # One random number per window sets its blind's length and its glass's brightness.
        noise = _hash_cell(bay + 31 * variant, storey)
        if y > lintel_y - 1.2 * (noise - 0.65):
            return _BLIND_COLOUR, 0.9
        gain, reflection_weight = int(150 + 100 * noise), int(90 * (y - sill_y))
        return _blend_colours(_GLASS_COLOUR, gain, _REFLECTION_COLOUR, reflection_weight), 1.0
    wall_colour = np.int64(solid["colour"])
    if centre_offset < half_width + 0.03 and sill_y - 0.04 < y < lintel_y + 0.05:
        return _blend_colours(wall_colour, _FULL_WEIGHT, _WINDOW_SURROUND_COLOUR, 110), 1.0
    if variant & _STOREY_BAND_BIT and y < 0.06:
        return np.int64(solid["accent"]), 0.92
    brightness = 0.88 if storey == 0 else 1.0
    if variant & _BRICK_BIT:
        brick_row = math.floor(up_m * 7)  # Each row is offset by half a brick.
        brightness *= 1 - 0.12 * _hash_cell(math.floor(x_m * 2.5 + 0.5 * brick_row), brick_row)
    return wall_colour, brightness
