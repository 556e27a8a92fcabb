"""Fitting a traced line to the map: removing what is mapped, and joining the rest to its roads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from streetlore.core.arrays import Array, FloatArray
from streetlore.formats.osm.elements import OsmElement
from streetlore.tasks.roads.assistant.street_map import MapFeature, StreetMap
from streetlore.tasks.roads.data.osm import is_road
from streetlore.tasks.roads.geometry.drawing import extract_segments

CONTEXT_RADIUS_M = 30.0  # Nothing further from a line affects how it is fitted.
TOUCH_TOLERANCE_M = 0.1  # Shapes this close are taken to meet.
_SAMPLE_SPACING_M = 2.0  # The resolution at which a line is cut.
_MIN_LENGTH_M = 10.0  # Shorter lines are not suggested.
_ROAD_HALF_WIDTH_M = 6.0  # This far to each side of a mapped road counts as mapped.
_MAJOR_ROAD_HALF_WIDTH_M = 10.0  # Likewise for `_MAJOR_HIGHWAY_VALUES`.
_RUNWAY_HALF_WIDTH_M = 25.0  # Likewise for `_RUNWAY_AEROWAY_VALUES`.
_MAJOR_HIGHWAY_VALUES = ("motorway", "trunk", "primary")
_RUNWAY_AEROWAY_VALUES = ("runway", "taxiway", "taxilane")
_MAX_JOIN_CLEARANCE_M = 4.0  # An end this close to a road's edge is extended to the road.
_NODE_SNAP_M = 5.0  # A join uses an existing node this close, and adds none.
_MAX_CROSSING_M = 26.0  # A shorter mapped part of a line is a crossing, not an overlap.
_SHOULDER_CLEARANCE_M = 6.0  # A part that stays this close to a road's edge is its shoulder,
_SHOULDER_FRACTION = 0.8  # if that holds for this fraction of it,
_MIN_SHOULDER_SAMPLES = 10  # and it has this many samples.
_OVERLAP_DISTANCE_M = 4.0  # A line this close to another follows it.
_OVERLAP_SAMPLE_FRACTIONS = np.linspace(
    0.02, 0.98, 25
)  # The ends are left out, as lines meet there.
_MAX_PATH_OVERLAP = 0.7  # A line that follows paths or railways for more is one of them.
_MAX_REJECTED_OVERLAP = 0.5  # A line that follows a rejected one for more is rejected too.


class Vertex(NamedTuple):
    """A point of a fitted line: a new node, or a join to a mapped way.

    Attributes:
        position_m: In the image's ground frame.
        way: The way that it joins.
        node_id: The node of `way` that it reuses.
        segment_node_ids: Otherwise, the two nodes of `way` between which it is inserted.
    """

    position_m: tuple[float, float]
    way: OsmElement | None = None
    node_id: int | None = None
    segment_node_ids: tuple[int, int] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class FittedLine:
    """A line that can be added to the map unchanged, as `vertices` and as `line_m`."""

    vertices: list[Vertex]
    line_m: shapely.LineString

    @property
    def joined_ways(self) -> list[OsmElement]:
        """The mapped ways that it joins."""
        return [vertex.way for vertex in self.vertices if vertex.way]


class LineFitter:
    """Fits lines among the nearby `features` of `street_map` and the lines `rejected_m`."""

    def __init__(
        self, street_map: StreetMap, features: Sequence[MapFeature], rejected_m: Array
    ) -> None:
        ways = [feature for feature in features if feature.element.type == "way"]
        self._roads = [way for way in ways if is_road(way.element) or _is_runway(way.element)]
        self._road_shapes_m = np.array([road.shape_m for road in self._roads], object)
        self._half_widths_m = np.array([_get_half_width_m(road.element) for road in self._roads])
        self._paths_m = [way.shape_m for way in ways if _is_path_or_railway(way.element)]
        self._buildings_m = [
            _fill_outline(way) for way in ways if _is_building(way.element, street_map)
        ]
        self._rejected_m = rejected_m

    def fit_line(self, line_m: shapely.LineString) -> Iterator[FittedLine]:
        """Yield the parts of `line_m` that may be suggested."""
        for chain in self._build_chains(line_m):
            start = self._find_join(shapely.Point(chain[0].position_m))
            end = self._find_join(shapely.Point(chain[-1].position_m))
            vertices = [vertex for vertex in (start, *chain, end) if vertex]
            vertices = _remove_cut_points(vertices, line_m)
            if len(vertices) > 1:
                positions_m = [vertex.position_m for vertex in vertices]
                fitted_line = FittedLine(vertices, shapely.LineString(positions_m))
                if self._is_allowed(fitted_line):
                    yield fitted_line

    def _build_chains(self, line_m: shapely.LineString) -> list[list[Vertex]]:
        """Return the unmapped parts of `line_m`, connected through the roads that it crosses."""
        chains: list[list[Vertex]] = []
        previous_end_m = -np.inf
        for start_m, end_m in self._find_unmapped_intervals(line_m):
            vertices = [Vertex(point_m) for point_m in _extract_substring(line_m, start_m, end_m)]
            crossing = None
            if start_m - previous_end_m <= _MAX_CROSSING_M:
                crossing = self._find_join(line_m.interpolate((start_m + previous_end_m) / 2))
            if crossing:
                chains[-1] += [crossing, *vertices]
            else:
                chains.append(vertices)
            previous_end_m = end_m
        return chains

    def _find_unmapped_intervals(self, line_m: shapely.LineString) -> Iterator[tuple[float, float]]:
        """Yield the offsets along `line_m` between which it is off every road and its shoulder."""
        offsets_m = np.linspace(0, line_m.length, int(line_m.length / _SAMPLE_SPACING_M) + 2)
        samples = shapely.line_interpolate_point(line_m, offsets_m)
        clearances_m = self._compute_clearances_m(samples).min(axis=1)
        for is_clear, run in groupby(range(len(offsets_m)), lambda index: clearances_m[index] > 0):
            indices = list(run)
            if not is_clear:
                continue
            is_shoulder = (
                len(indices) >= _MIN_SHOULDER_SAMPLES
                and np.mean(clearances_m[indices] < _SHOULDER_CLEARANCE_M) >= _SHOULDER_FRACTION
            )
            if not is_shoulder:
                yield offsets_m[indices[0]], offsets_m[indices[-1]]

    def _compute_clearances_m(self, points: Array) -> FloatArray:
        """Return (N, roads + 1) distances from `points` to each road's edge, then infinity."""
        clearances_m = shapely.distance(points[:, None], self._road_shapes_m) - self._half_widths_m
        return np.column_stack([clearances_m, np.full(len(points), np.inf)])

    def _find_join(self, point: shapely.Point) -> Vertex | None:
        """Return where to join the road that `point` is on or beside, if it may be joined."""
        clearances_m = self._compute_clearances_m(np.array([point]))[0]
        if clearances_m.min() > _MAX_JOIN_CLEARANCE_M:
            return None
        road = self._roads[clearances_m.argmin()]
        way = road.element
        if not (road.is_complete and is_road(way)) or way.tags.get("bridge", "no") != "no":
            return None
        segments_m = np.asarray(shapely.linestrings(extract_segments(np.array([road.shape_m]))))
        index = int(shapely.distance(point, segments_m).argmin())
        nearest_m = shapely.get_coordinates(shapely.shortest_line(point, segments_m[index]))[1]
        nodes_m = shapely.get_coordinates(road.shape_m)
        node_distances_m = np.linalg.norm(nodes_m - nearest_m, axis=1)
        node_index = node_distances_m.argmin()
        if node_distances_m[node_index] <= _NODE_SNAP_M:
            return Vertex(tuple(nodes_m[node_index]), way, way.nodes[node_index])
        segment_node_ids = way.nodes[index], way.nodes[index + 1]
        return Vertex(tuple(nearest_m), way, segment_node_ids=segment_node_ids)

    def _is_allowed(self, fitted_line: FittedLine) -> bool:
        line_m = fitted_line.line_m
        if line_m.length < _MIN_LENGTH_M or not line_m.is_simple:
            return False
        if shapely.intersects(line_m, np.array(self._buildings_m, object)).any():
            return False
        # It may touch a road only at its joins.
        joins_m = [vertex.position_m for vertex in fitted_line.vertices if vertex.way]
        joins = shapely.multipoints(np.reshape(joins_m, (-1, 2)))
        contacts_m = shapely.get_coordinates(shapely.intersection(line_m, self._road_shapes_m))
        if not shapely.dwithin(shapely.points(contacts_m), joins, TOUCH_TOLERANCE_M).all():
            return False
        if self._paths_m:
            paths_m = shapely.GeometryCollection(self._paths_m)
            if _compute_overlap(line_m, paths_m) > _MAX_PATH_OVERLAP:
                return False
        return all(
            max(_compute_overlap(line_m, rejected_m), _compute_overlap(rejected_m, line_m))
            <= _MAX_REJECTED_OVERLAP
            for rejected_m in self._rejected_m
        )


def _extract_substring(
    line_m: shapely.LineString, start_m: float, end_m: float
) -> list[tuple[float, float]]:
    """Return the points of `line_m` from the offset `start_m` to the offset `end_m`."""
    points_m = shapely.get_coordinates(line_m)
    offsets_m = np.append(0, np.linalg.norm(np.diff(points_m, axis=0), axis=1).cumsum())
    inner_offsets_m = offsets_m[(offsets_m > start_m) & (offsets_m < end_m)]
    selected_m = np.unique([start_m, *inner_offsets_m, end_m])
    xs_m, ys_m = (np.interp(selected_m, offsets_m, axis_m).tolist() for axis_m in points_m.T)
    return list(zip(xs_m, ys_m, strict=True))


def _remove_cut_points(vertices: list[Vertex], line_m: shapely.LineString) -> list[Vertex]:
    """Remove the `vertices` at which `line_m` was cut, where an adjacent join replaces them."""
    original_points = shapely.MultiPoint(shapely.get_coordinates(line_m))
    join_neighbours = {
        index + step for index, vertex in enumerate(vertices) if vertex.way for step in (-1, 1)
    }
    retained = [
        vertex
        for index, vertex in enumerate(vertices)
        if vertex.way
        or index not in join_neighbours
        or index in (0, len(vertices) - 1)
        or original_points.distance(shapely.Point(vertex.position_m)) < 1e-6
    ]
    return retained[:1] + [
        vertex
        for previous, vertex in pairwise(retained)
        if vertex.position_m != previous.position_m
    ]


def _compute_overlap(line_m: shapely.LineString, other_m: BaseGeometry) -> float:
    """Return the fraction of `line_m` that follows `other_m`."""
    samples = shapely.line_interpolate_point(line_m, _OVERLAP_SAMPLE_FRACTIONS, normalized=True)
    return float(shapely.dwithin(samples, other_m, _OVERLAP_DISTANCE_M).mean())


def _fill_outline(way: MapFeature) -> BaseGeometry:
    """Return the polygon inside `way` if it is a closed ring, and otherwise its lines."""
    is_closed = way.is_complete and way.element.nodes[0] == way.element.nodes[-1]
    points_m = shapely.get_coordinates(way.shape_m)
    if is_closed and len(points_m) > 3:
        return shapely.make_valid(shapely.Polygon(points_m))
    return way.shape_m


def _is_building(way: OsmElement, street_map: StreetMap) -> bool:
    elements = [way, *street_map.get_parent_relations(way.key)]
    return any(element.tags.get("building", "no") != "no" for element in elements)


def _is_path_or_railway(way: OsmElement) -> bool:
    is_route = "highway" in way.tags or "railway" in way.tags
    return is_route and way.tags.get("tunnel", "no") == "no" and not is_road(way)


def _is_runway(way: OsmElement) -> bool:
    return way.tags.get("aeroway") in _RUNWAY_AEROWAY_VALUES


def _get_half_width_m(way: OsmElement) -> float:
    if _is_runway(way):
        return _RUNWAY_HALF_WIDTH_M
    is_major = way.tags["highway"] in _MAJOR_HIGHWAY_VALUES
    return _MAJOR_ROAD_HALF_WIDTH_M if is_major else _ROAD_HALF_WIDTH_M
