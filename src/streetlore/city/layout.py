"""The street layout that a graph of cameras implies: centre lines, widths and kerbs."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from streetlore.city.placements import Placements, Segments
from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray

PAVEMENT_WIDTH_M = 3.4
_HALF_WIDTH_RANGE_M = (4.8, 6.6)  # A traffic lane and a parking lane.
_MIN_HALF_WIDTH_M = 2.2  # Between mapped buildings.
_MIN_PAVEMENT_WIDTH_M = 2  # In front of a mapped building.
_CENTRE_LINE_TOLERANCE_M = 0.6  # Cameras deviate this far from a straight street.
_OUTLINE_TOLERANCE_M = 0.25
_MIN_APPROACH_GAP_M = 6  # Between the approaches at the two ends of a street.
_TANGENT_STEP_M = 3  # The finite difference that gives a street's direction.


class StreetLayout:
    """The S streets of a city, each running from one junction or dead end to the next.

    Args:
        cameras_m: (N, 2) the positions of the graph's nodes.
        edges: (E, 2) its undirected edges.
        footprints: The Shapely polygons of mapped buildings, which narrow the streets.
        rng: Draws the widths.

    Attributes:
        centre_lines: (S,) Shapely line strings.
        segments: The straight segments of `centre_lines`.
        half_widths_m: (S,) from the centre line to the kerb.
        end_degrees: (S, 2) the number of streets that meet at each one's first and last point.
    """

    def __init__(
        self, cameras_m: FloatArray, edges: IntArray, footprints: Array, rng: np.random.Generator
    ) -> None:
        chains = list(_iterate_chains(edges))
        lines = np.array([shapely.LineString(cameras_m[chain]) for chain in chains])
        self.centre_lines: Array = shapely.simplify(lines, _CENTRE_LINE_TOLERANCE_M)
        self.segments = Segments.from_lines(self.centre_lines)
        self.half_widths_m: FloatArray = rng.uniform(*_HALF_WIDTH_RANGE_M, len(chains))
        end_nodes = np.array([(chain[0], chain[-1]) for chain in chains])
        self.end_degrees = np.bincount(edges.ravel())[end_nodes]
        self._street_tree = shapely.STRtree(self.centre_lines)
        self._footprint_tree = shapely.STRtree(footprints)

        (street_indices, _), gaps_m = self._footprint_tree.query_nearest(
            self.centre_lines, return_distance=True
        )
        self.half_widths_m[street_indices] = np.clip(
            gaps_m - _MIN_PAVEMENT_WIDTH_M, _MIN_HALF_WIDTH_M, self.half_widths_m[street_indices]
        )

    def find_shapes_near_streets(self, shapes: Array, max_distance_m: float) -> IntArray:
        """Return the indices of the Shapely `shapes` within `max_distance_m` of a centre line."""
        pairs = self._street_tree.query_nearest(
            shapes, max_distance=max_distance_m, all_matches=False
        )
        return np.asarray(pairs[0])

    def is_clear_of_buildings(self, placements: Placements, radius_m: float) -> BoolArray:
        """Return (N,) whether each of `placements` has no mapped building within `radius_m`."""
        pairs = self._footprint_tree.query(placements.to_points(), "dwithin", distance=radius_m)
        is_clear = np.ones(len(placements), bool)
        is_clear[pairs[0]] = False
        return is_clear

    def compute_outline(self, kerb_offset_m: float) -> Segments:
        """Return the boundary of the roads widened by `kerb_offset_m`; they lie on its left."""
        roads = shapely.buffer(self.centre_lines, self.half_widths_m + kerb_offset_m, quad_segs=2)
        area = shapely.simplify(shapely.union_all(roads), _OUTLINE_TOLERANCE_M)
        polygons = shapely.get_parts(shapely.orient_polygons(area))
        return Segments.from_lines(shapely.get_rings(polygons))

    def count_nearby_roads(self, shapes: Array, kerb_offset_m: float) -> IntArray:
        """Return (N,) the number of roads within `kerb_offset_m` of each of Shapely `shapes`."""
        radii_m = self.half_widths_m + kerb_offset_m
        shape_indices, street_indices = self._street_tree.query(
            shapes, "dwithin", distance=float(radii_m.max())
        )
        distances_m = shapely.distance(shapes[shape_indices], self.centre_lines[street_indices])
        is_near = distances_m < radii_m[street_indices]
        return np.bincount(shape_indices[is_near], minlength=len(shapes))

    def find_junction_approaches(self, setback_m: float) -> tuple[Placements, IntArray]:
        """Find the point `setback_m` before each junction, on each street that is long enough.

        Returns:
            Those points, facing the junction, and (K,) the index of each one's street.
        """
        is_long = shapely.length(self.centre_lines) > 2 * setback_m + _MIN_APPROACH_GAP_M
        street_indices, end_indices = np.nonzero((self.end_degrees > 2) & is_long[:, None])
        signs = 1 - 2 * end_indices  # Shapely measures negative distances from a line's last point.
        lines = self.centre_lines[street_indices]
        positions_m, earlier_positions_m = (
            shapely.get_coordinates(shapely.line_interpolate_point(lines, signs * distance_m))
            for distance_m in (setback_m, setback_m + _TANGENT_STEP_M)
        )
        steps_m = positions_m - earlier_positions_m
        axes = steps_m / np.linalg.norm(steps_m, axis=1, keepdims=True)
        return Placements(positions_m, axes), street_indices


def _iterate_chains(edges: IntArray) -> Iterator[list[int]]:
    """Yield the node paths along `edges` between junctions and dead ends, then isolated cycles."""
    unvisited = defaultdict[int, list[int]](list)
    for first, second in edges.tolist():
        unvisited[first].append(second)
        unvisited[second].append(first)
    interior_nodes = {node for node, neighbours in unvisited.items() if len(neighbours) == 2}
    for start in sorted(unvisited, key=lambda node: node in interior_nodes):
        while unvisited[start]:
            chain = [start]
            while unvisited[chain[-1]] and (len(chain) == 1 or chain[-1] in interior_nodes):
                chain.append(unvisited[chain[-1]].pop())
                unvisited[chain[-1]].remove(chain[-2])
            yield chain
