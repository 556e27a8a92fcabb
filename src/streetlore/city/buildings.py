"""Generated buildings, on lots along the back of every pavement."""

from dataclasses import replace

import numpy as np
import shapely

from streetlore.city.builder import SceneBuilder
from streetlore.city.building_styles import sample_building_styles
from streetlore.city.facades import add_frontages, add_walls
from streetlore.city.layout import PAVEMENT_WIDTH_M, StreetLayout
from streetlore.city.placements import Metres, Placements
from streetlore.core.arrays import Array, FloatArray

_LOT_WIDTH_RANGE_M = (9, 19)  # Drawn per side of a block.
_MAX_BOUNDARY_SHIFT_FRACTION = 0.28  # Of a lot's width, so that neighbours differ in width.
_MAX_SETBACK_M = 0.7
_MIN_LOT_WIDTH_M = 2.5
_VACANT_LOT_PROBABILITY = 0.03
_LOT_DEPTHS_M = (13.0, 8.0, 4.0)  # Each lot takes the first that keeps it off the roads.
_MAX_PAVEMENT_OVERLAP_M = 1.1
_OVERLAP_PROBE_DEPTH_M = 1.5  # A lot is dropped if another covers the point this far behind it.


def add_generated_buildings(builder: SceneBuilder, layout: StreetLayout) -> None:
    """Add buildings along the streets of `layout`, leaving a few lots vacant."""
    fronts, widths_m, depths_m = _generate_lots(layout, builder.rng)
    if not len(fronts):
        return
    styles = sample_building_styles(fronts.positions_m, builder.rng)
    centres = fronts.translate_locally(left_m=-depths_m / 2)
    buildings = builder.create_objects("building", centres, styles.colour_names, styles.heights_m)
    walls = replace(buildings, placements=fronts)
    add_walls(walls, styles, widths_m, depths_m)
    add_frontages(walls, styles, widths_m)


def _generate_lots(
    layout: StreetLayout, rng: np.random.Generator
) -> tuple[Placements, FloatArray, FloatArray]:
    """Generate the occupied lots of `layout`.

    Returns:
        The centre of each lot's front, (N,) its width, and (N,) its depth.
    """
    fronts, widths_m = _divide_building_line(layout, rng)
    depths_m = np.zeros(len(fronts))
    is_occupied = (widths_m > _MIN_LOT_WIDTH_M) & (
        rng.random(len(fronts)) > _VACANT_LOT_PROBABILITY
    )
    min_kerb_distance_m = PAVEMENT_WIDTH_M - _MAX_PAVEMENT_OVERLAP_M
    for depth_m in _LOT_DEPTHS_M:
        indices = np.flatnonzero(is_occupied & (depths_m == 0))
        footprints = _build_footprints(fronts[indices], widths_m[indices], depth_m)
        depths_m[indices[layout.count_nearby_roads(footprints, min_kerb_distance_m) == 0]] = depth_m

    # The lots of two streets overlap at each corner of a block; the earlier lot is retained.
    indices = np.flatnonzero(depths_m)
    footprints = _build_footprints(fronts[indices], widths_m[indices], depths_m[indices])
    probes = fronts[indices].translate_locally(left_m=-_OVERLAP_PROBE_DEPTH_M).to_points()
    covered, covering = shapely.STRtree(footprints).query(probes, "within")
    indices = np.delete(indices, covered[covering < covered])
    return fronts[indices], widths_m[indices], depths_m[indices]


def _divide_building_line(
    layout: StreetLayout, rng: np.random.Generator
) -> tuple[Placements, FloatArray]:
    """Return the centres and (N,) widths of lot fronts along the pavements of `layout`."""
    building_line = layout.compute_outline(PAVEMENT_WIDTH_M)
    fronts, widths_m, segment_indices = building_line.split_into_intervals(
        rng.uniform(*_LOT_WIDTH_RANGE_M, len(building_line))
    )
    has_next_lot = np.diff(segment_indices, append=-1) == 0
    shift_fractions = rng.uniform(
        -_MAX_BOUNDARY_SHIFT_FRACTION, _MAX_BOUNDARY_SHIFT_FRACTION, len(fronts)
    )
    end_shifts_m = has_next_lot * widths_m * shift_fractions
    start_shifts_m = np.roll(end_shifts_m, 1)
    setbacks_m = rng.uniform(0, _MAX_SETBACK_M, len(fronts))
    fronts = fronts.translate_locally((end_shifts_m + start_shifts_m) / 2, -setbacks_m)
    return fronts, widths_m + end_shifts_m - start_shifts_m


def _build_footprints(fronts: Placements, widths_m: FloatArray, depths_m: Metres) -> Array:
    """Return (N,) Shapely rectangles of `widths_m` by `depths_m` behind `fronts`."""
    corners_m = [
        fronts.translate_locally(side * widths_m / 2, -depth_fraction * depths_m).positions_m
        for side, depth_fraction in ((-1, 0), (1, 0), (1, 1), (-1, 1))
    ]
    return np.asarray(shapely.polygons(np.stack(corners_m, axis=1)))
