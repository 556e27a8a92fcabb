"""Which OpenStreetMap ways count as roads, and their geometry."""

from pathlib import Path

import numpy as np
import shapely

from streetlore.core.arrays import Array
from streetlore.formats.osm.elements import OsmElement, split_at_missing_nodes
from streetlore.formats.osm.reader import read_elements

_NON_ROAD_HIGHWAY_VALUES = {
    "abandoned",
    "bridleway",
    "bus_stop",
    "corridor",
    "cycleway",
    "elevator",
    "footway",
    "path",
    "platform",
    "proposed",
    "razed",
    "rest_area",
    "services",
    "steps",
}


def is_road(element: OsmElement) -> bool:
    """Return whether `element` is a road for vehicles that is visible from above."""
    tags = element.tags
    return (
        element.action != "delete"
        and tags.get("highway", "path") not in _NON_ROAD_HIGHWAY_VALUES
        and tags.get("area") != "yes"
        and tags.get("tunnel", "no") == "no"
    )


def read_osm_roads(path: Path) -> Array:
    """Return the roads of `path` in longitude and latitude, split where nodes are missing."""
    elements = read_elements(path)
    lines = [
        shapely.LineString([(node.lon, node.lat) for node in nodes])
        for way in filter(is_road, elements.values())
        for nodes in split_at_missing_nodes(elements.get(f"n{node_id}") for node_id in way.nodes)
    ]
    return np.array(lines, object)
