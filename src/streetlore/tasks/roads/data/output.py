"""Writing roads as GeoJSON, as a GeoPackage layer or as OSM XML."""

from collections.abc import Iterator

import numpy as np
import shapely

from streetlore.core.arrays import Array
from streetlore.formats.osm.elements import OsmElement, format_osm_xml
from streetlore.formats.outputs import OutputFile
from streetlore.formats.vector_output import write_layer
from streetlore.formats.vectors import PIXEL_SIZE_FIELD, WGS84_CRS, Layer
from streetlore.tasks.roads.geometry.ground import GroundFrame

LAYER_NAME = "roads"
OUTPUT_SUFFIXES = (".geojson", ".json", ".gpkg", ".osm")
OSM_DECIMALS = 7  # The precision of OpenStreetMap's coordinates.
_MAX_WAY_NODES = 2000  # OpenStreetMap's limit.


def write_roads(output: OutputFile, lines_m: Array, ground: GroundFrame, source: str) -> None:
    """Write `lines_m`, which are in the frame `ground`, each with the attribution `source`."""
    lines, line_count = ground.unproject_shapes(lines_m), len(lines_m)
    if output.suffix == ".osm":
        elements = _build_osm_elements(lines, source)
        output.write_bytes(format_osm_xml(elements, is_reviewed=False, source=source))
        return
    fields = {
        "highway": np.full(line_count, "road", object),
        "source": np.full(line_count, source, object),
        "length_m": shapely.length(lines_m).round(1),
    }
    if not ground.is_georeferenced:
        fields[PIXEL_SIZE_FIELD] = np.full(line_count, float(ground.pixel_m))
    crs = WGS84_CRS if ground.is_georeferenced else None
    write_layer(output, LAYER_NAME, Layer(lines, fields), "LineString", crs)


def _build_osm_elements(lines: Array, source: str) -> Iterator[OsmElement]:
    """Yield nodes, then ways, with ids descending from -1. Equal vertices of `lines` are shared."""
    points, line_indices = shapely.get_coordinates(lines, return_index=True)
    positions, node_indices = np.unique(points.round(OSM_DECIMALS), axis=0, return_inverse=True)
    for index, (lon, lat) in enumerate(positions.tolist()):
        yield OsmElement("node", -1 - index, lat, lon, action="modify")
    way_node_ids = [
        tuple(node_ids[start : start + _MAX_WAY_NODES].tolist())
        for node_ids in np.split(-1 - node_indices, np.flatnonzero(np.diff(line_indices)) + 1)
        for start in range(0, len(node_ids) - 1, _MAX_WAY_NODES - 1)
    ]
    tags = {"highway": "road", "source": source}
    for index, node_ids in enumerate(way_node_ids, start=len(positions)):
        yield OsmElement("way", -1 - index, tags=tags, nodes=node_ids, action="modify")
