"""Building a city's street graph, and its mapped features, from a vector file or an OSM extract."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from streetlore.city.limits import LatLon, select_paintable_lines
from streetlore.city.osm_extract import read_city_extract
from streetlore.city.streets import DEFAULT_CENTRE, build_graph_records, place_cameras
from streetlore.core.arrays import Array, FloatArray
from streetlore.core.errors import InputError
from streetlore.formats.osm.reader import OSM_CREDIT, OSM_LICENCE
from streetlore.formats.vectors import make_coordinate_range_error, read_lines
from streetlore.geo.local_frame import LocalFrame
from streetlore.geo.noding import node_lines
from streetlore.geo.sphere import compute_centre
from streetlore.world.graph import extract_subgraph
from streetlore.world.records import Link, Panorama

_JOIN_DISTANCE_M = 1.0  # A hand-drawn line that ends this close to another is meant to meet it.
_MIN_BUILDING_DISTANCE_M = 1.0  # A camera that is closer to a footprint counts as indoors.


@dataclass(frozen=True, slots=True, eq=False)
class MapFeatures:
    """A city's mapped features, in longitude and latitude. Any class they lack is generated.

    Attributes:
        footprints: (B,) Shapely polygons of buildings.
        heights_m: (B,) their heights; NaN where unknown.
        points: Shapely points of street objects, by object class.
    """

    footprints: Array = field(default_factory=lambda: np.empty(0, object))
    heights_m: FloatArray = field(default_factory=lambda: np.empty(0))
    points: dict[str, Array] = field(default_factory=dict)


def read_vector_streets(
    path: Path, centre: LatLon | None, panorama_count: int | None
) -> tuple[list[Panorama], list[Link]]:
    """Return panoramas and links along the lines of a vector file, joined where they intersect.

    Args:
        path: The vector file.
        centre: Where to position lines that are in an image's pixels, with its top to the north.
        panorama_count: If there are too many lines to paint, only those that this many panoramas
            around `centre` may need are used.
    """
    lines, is_pixel_space, pixel_m = read_lines(path)
    if not len(lines):
        raise InputError(f"{path}: there are no lines in it. Export the streets' centre lines.")
    if is_pixel_space:
        if pixel_m is None:
            raise make_coordinate_range_error(path)
        lines = _georeference_lines(lines, pixel_m, centre or DEFAULT_CENTRE)
    lines = select_paintable_lines(lines, centre, panorama_count, str(path))
    frame = _create_frame(lines)
    positions_m, edges = place_cameras(node_lines(frame.project_shapes(lines), _JOIN_DISTANCE_M))
    return build_graph_records(frame.to_lat_lon(positions_m), edges, source=path.name)


def read_osm_city(
    path: Path, centre: LatLon | None, panorama_count: int | None
) -> tuple[list[Panorama], list[Link], MapFeatures]:
    """Read the OSM extract `path`, whose streets join only at shared nodes.

    `centre` and `panorama_count` select a part of a large extract, as in `read_vector_streets`.

    Returns:
        The panoramas along its streets that are outdoors, their links, and its mapped features.
    """
    extract = read_city_extract(path)
    features = MapFeatures(
        footprints=np.array([footprint for footprint, _ in extract.buildings], object),
        heights_m=np.array([height_m for _, height_m in extract.buildings], float),
        points={
            class_name: np.asarray(shapely.points(positions))
            for class_name, positions in extract.points.items()
        },
    )
    lines = np.asarray(shapely.linestrings(sorted(extract.street_segments)))
    lines = select_paintable_lines(lines, centre, panorama_count, str(path))
    frame = _create_frame(lines)
    positions_m, edges = place_cameras(frame.project_shapes(lines))
    panoramas, links = build_graph_records(
        frame.to_lat_lon(positions_m),
        edges,
        source=path.name,
        credit=OSM_CREDIT,
        licence=OSM_LICENCE,
    )
    indoor_nodes = shapely.STRtree(frame.project_shapes(features.footprints)).query(
        shapely.points(positions_m), "dwithin", distance=_MIN_BUILDING_DISTANCE_M
    )[0]
    outdoor_nodes = np.unique(edges[~np.isin(edges, indoor_nodes).any(axis=1)])
    return *extract_subgraph(panoramas, links, outdoor_nodes), features


def _create_frame(lines: Array) -> LocalFrame:
    """Return the frame at the centre of the vertices of `lines`, in longitude and latitude."""
    return LocalFrame(*compute_centre(shapely.get_coordinates(lines)[:, ::-1]))


def _georeference_lines(lines_px: Array, pixel_m: float, centre: LatLon) -> Array:
    """Convert `lines_px`, with pixels of `pixel_m`, to longitude and latitude around `centre`."""
    centre_px = shapely.get_coordinates(lines_px).mean(axis=0)
    frame = LocalFrame(*centre)

    def convert_to_lon_lat(points_px: Array) -> Array:
        return frame.to_lat_lon((points_px - centre_px) * (pixel_m, -pixel_m))[:, ::-1]

    return np.asarray(shapely.transform(lines_px, convert_to_lon_lat))
