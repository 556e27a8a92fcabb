"""Selecting a painted city's streets, buildings and objects from an OpenStreetMap extract."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import shapely

from streetlore.core.errors import InputError
from streetlore.formats.osm.elements import split_at_missing_nodes
from streetlore.formats.osm.reader import LonLat, PointFeature, WayFeature, iterate_features

_MAJOR_HIGHWAYS = ("motorway", "trunk", "primary", "secondary", "tertiary")
_STREET_HIGHWAYS = {
    *_MAJOR_HIGHWAYS,
    *(f"{highway}_link" for highway in _MAJOR_HIGHWAYS),
    *("unclassified", "residential", "living_street", "pedestrian", "service", "road"),
}
_OBJECT_CLASS_BY_TAG = {
    ("highway", "traffic_signals"): "traffic light",
    ("highway", "street_lamp"): "street lamp",
    ("natural", "tree"): "tree",
}
_TAG_KEYS = ("highway", "building", "natural")
_MIN_RING_VERTEX_COUNT = 4  # A triangle, with its first vertex repeated.
_STOREY_HEIGHT_M = 3.4  # Assumed where only `building:levels` is mapped.
_MIN_BUILDING_HEIGHT_M = 3.0  # Leaves room for a door.
_METRES_PER_FOOT = 0.3048
_LENGTH_PATTERN = re.compile(r"(?P<number>\d{1,4}(?:[.,]\d+)?)\s*(?P<feet>ft|')?")


@dataclass(slots=True)
class CityExtract:
    """The features that a city is painted from, in longitude and latitude.

    Attributes:
        street_segments: The two endpoints of each segment, in sorted order.
        buildings: Each footprint, with its height in metres if that is mapped.
        points: The positions of street objects, by object class.
    """

    street_segments: set[tuple[LonLat, LonLat]] = field(default_factory=set)
    buildings: list[tuple[shapely.Geometry, float | None]] = field(default_factory=list)
    points: dict[str, list[LonLat]] = field(default_factory=dict)


def read_city_extract(path: Path) -> CityExtract:
    """Read the extract `path`. A way that crosses its boundary keeps the segments inside it."""
    extract = CityExtract()
    for feature in iterate_features(path, _TAG_KEYS, area_key="building"):
        if isinstance(feature, PointFeature):
            _add_point(extract, feature)
        elif isinstance(feature, WayFeature):
            _add_way(extract, feature)
        elif _is_building(feature.tags):
            footprint = shapely.Polygon(feature.shell, feature.holes)
            extract.buildings.append((footprint, _parse_height_m(feature.tags)))
    if not extract.street_segments:
        raise InputError(f"{path}: there are no streets in this extract. Export a larger area.")
    return extract


def _add_point(extract: CityExtract, point: PointFeature) -> None:
    for (key, value), object_class in _OBJECT_CLASS_BY_TAG.items():
        if point.tags.get(key) == value:
            extract.points.setdefault(object_class, []).append(point.position)


def _add_way(extract: CityExtract, way: WayFeature) -> None:
    if _is_street(way.tags):
        extract.street_segments.update(
            (min(start, end), max(start, end))
            for run in split_at_missing_nodes(way.positions)
            for start, end in pairwise(run)
            if start != end
        )
    elif way.has_new_nodes and _is_building(way.tags):  # Other buildings arrive as areas.
        ring = [position for position in way.positions if position]
        if len(ring) == len(way.positions) >= _MIN_RING_VERTEX_COUNT:
            extract.buildings.append((shapely.Polygon(ring), _parse_height_m(way.tags)))


def _is_street(tags: dict[str, str]) -> bool:
    return (
        tags.get("highway") in _STREET_HIGHWAYS
        and tags.get("area") != "yes"
        and tags.get("service") not in ("driveway", "parking_aisle")
        and _is_above_ground(tags)
    )


def _is_building(tags: dict[str, str]) -> bool:
    return tags.get("building", "no") not in ("no", "roof") and _is_above_ground(tags)


def _is_above_ground(tags: dict[str, str]) -> bool:
    is_underground = tags.get("location") == "underground" or tags.get("level", "").startswith("-")
    return tags.get("tunnel", "no") == "no" and not is_underground


def _parse_height_m(tags: dict[str, str]) -> float | None:
    """Return the height that the `tags` `height` or `building:levels` give, if either is valid."""
    for key, unit_m in (("height", 1.0), ("building:levels", _STOREY_HEIGHT_M)):
        if match := _LENGTH_PATTERN.match(tags.get(key, "")):
            number = float(match["number"].replace(",", "."))
            height_m = number * (_METRES_PER_FOOT if match["feet"] else unit_m)
            return max(height_m, _MIN_BUILDING_HEIGHT_M)
    return None
