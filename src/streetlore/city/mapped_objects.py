"""Adding mapped features to a city: buildings on their footprints, objects at their positions."""

from dataclasses import replace

import numpy as np
import shapely

from streetlore.city.builder import SceneBuilder
from streetlore.city.building_styles import sample_building_styles
from streetlore.city.facades import add_frontages, add_walls
from streetlore.city.furniture import SIGNAL_KERB_OFFSET_M
from streetlore.city.furniture_models import FURNITURE_MODELS
from streetlore.city.layout import StreetLayout
from streetlore.city.placements import Placements, Segments
from streetlore.core.arrays import Array, FloatArray
from streetlore.scene.trace import MAX_VISIBLE_RANGE_M

_FOOTPRINT_TOLERANCE_M = 0.2
_WALL_LENGTH_M = 22.0  # A longer edge becomes several walls, each with its own door.
_WALL_THICKNESS_M = 0.3
# A wall faces a street if the point this far in front of it is within that distance of a kerb.
_STREET_PROBE_OFFSET_M = 4.0
_STREET_PROBE_RADIUS_M = 5.0
_NEIGHBOUR_PROBE_OFFSET_M = 1.0  # A wall is a party wall if this point is inside a building.
_CAMERA_LANE_HALF_WIDTH_M = 1.5


def add_mapped_buildings(
    builder: SceneBuilder, layout: StreetLayout, footprints: Array, heights_m: FloatArray
) -> None:
    """Add a thin wall along each edge of the `footprints` that are visible from a street.

    Args:
        builder: Receives the buildings.
        layout: The streets.
        footprints: (N,) Shapely polygons in metres.
        heights_m: (N,) NaN where the height is not mapped.
    """
    visible_indices = layout.find_shapes_near_streets(footprints, MAX_VISIBLE_RANGE_M)
    if not len(visible_indices):
        return
    footprints = shapely.simplify(footprints[visible_indices], _FOOTPRINT_TOLERANCE_M)
    footprints = shapely.orient_polygons(footprints, exterior_cw=True)  # Outside is on the left.
    centres_m = shapely.get_coordinates(shapely.point_on_surface(footprints))
    styles = sample_building_styles(centres_m, builder.rng, heights_m[visible_indices])
    centres = Placements(centres_m, np.zeros_like(centres_m))
    buildings = builder.create_objects("building", centres, styles.colour_names, styles.heights_m)

    rings, ring_buildings = shapely.get_rings(footprints, return_index=True)
    edges = Segments.from_lines(rings)
    fronts, widths_m, edge_indices = edges.split_into_intervals(_WALL_LENGTH_M)
    building_indices = ring_buildings[edges.line_indices[edge_indices]]
    walls = replace(buildings[building_indices], placements=fronts)
    wall_styles = styles[building_indices]
    add_walls(walls, wall_styles, widths_m, _WALL_THICKNESS_M)

    street_probes = fronts.translate_locally(left_m=_STREET_PROBE_OFFSET_M).to_points()
    is_frontage = layout.count_nearby_roads(street_probes, _STREET_PROBE_RADIUS_M) > 0
    neighbour_probes = fronts.translate_locally(left_m=_NEIGHBOUR_PROBE_OFFSET_M).to_points()
    is_frontage[shapely.STRtree(footprints).query(neighbour_probes, "within")[0]] = False
    add_frontages(walls[is_frontage], wall_styles[is_frontage], widths_m[is_frontage])


def add_mapped_points(
    builder: SceneBuilder, layout: StreetLayout, class_name: str, points: Array
) -> None:
    """Add an object of `class_name` at each of the Shapely `points`, aligned with the nearest kerb.

    A point on a centre line, where signals are usually mapped, is moved to that kerb.
    """
    points = points[layout.find_shapes_near_streets(points, MAX_VISIBLE_RANGE_M)]
    if not len(points):
        return
    kerbs = layout.compute_outline(SIGNAL_KERB_OFFSET_M)
    endpoints_m = np.stack([kerbs.starts.positions_m, kerbs.end_positions_m], axis=1)
    kerb_lines = np.asarray(shapely.linestrings(endpoints_m))
    kerb_indices = shapely.STRtree(kerb_lines).nearest(points)
    positions_m = shapely.get_coordinates(points)
    moved_indices = layout.find_shapes_near_streets(points, _CAMERA_LANE_HALF_WIDTH_M)
    paths = shapely.shortest_line(points[moved_indices], kerb_lines[kerb_indices[moved_indices]])
    positions_m[moved_indices] = shapely.get_coordinates(paths)[1::2]
    FURNITURE_MODELS[class_name](builder, Placements(positions_m, kerbs.starts.axes[kerb_indices]))
