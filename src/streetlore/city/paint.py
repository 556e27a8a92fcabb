"""Painting a city along a street graph, and storing it as a world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streetlore.city.builder import SceneBuilder
from streetlore.city.buildings import add_generated_buildings
from streetlore.city.furniture import add_street_furniture
from streetlore.city.layout import StreetLayout
from streetlore.city.limits import LatLon, select_subgraph, validate_city_size
from streetlore.city.map_import import MapFeatures, read_osm_city, read_vector_streets
from streetlore.city.mapped_objects import add_mapped_buildings, add_mapped_points
from streetlore.city.roads import add_roads
from streetlore.city.street_generator import generate_streets
from streetlore.city.streets import DEFAULT_CENTRE
from streetlore.core.errors import InputError
from streetlore.geo.local_frame import LocalFrame
from streetlore.geo.sphere import compute_centre, compute_distance_m
from streetlore.scene.scene import Scene
from streetlore.world.content import WorldContent
from streetlore.world.graph import StreetGraph
from streetlore.world.records import Link, Panorama, StreetObject
from streetlore.world.writer import open_writer

_DEFAULT_PANORAMA_COUNT = 400  # Of generated streets.

GraphReader = Callable[[Path], tuple[list[Panorama], list[Link]]]


@dataclass(frozen=True, slots=True, kw_only=True)
class PaintOptions:
    """What to paint. At most one of the three paths is set.

    Attributes:
        graph_path: A directory with a street graph, whose ids are retained.
        osm_path: An OpenStreetMap extract.
        lines_path: A vector file of centre lines.
        centre: The centre of the part of a real network to retain, or of a generated one.
        panorama_count: The number of panoramas to retain or to generate.
    """

    graph_path: Path | None = None
    osm_path: Path | None = None
    lines_path: Path | None = None
    centre: LatLon | None = None
    panorama_count: int | None = None
    seed: int = 0


def paint_world(directory: Path, options: PaintOptions, read_graph: GraphReader) -> None:
    """Paint a city, and commit it to the world in `directory`.

    Args:
        directory: Absent, empty, or a world with the same city or with only its graph.
        options: With no path, the world's own graph is painted, or else streets are generated.
        read_graph: Reads `options.graph_path`. It is passed in because this package may not
            import `streetlore.importers`.
    """
    source_name = str(options.graph_path or options.osm_path or options.lines_path or directory)
    rng = np.random.default_rng(options.seed)
    with open_writer(directory, create=True) as writer:
        content = writer.content
        panoramas, links, features = _load_streets(content, options, read_graph, rng)
        panoramas, links = select_subgraph(
            panoramas, links, options.centre, options.panorama_count, source_name
        )
        objects, scene = paint_city(panoramas, links, features, rng, source_name)
        painted = WorldContent(panoramas=panoramas, links=links, objects=objects, scene=scene)
        if not (writer.is_new or _is_replaceable(content, painted)):
            raise InputError(
                f"{directory}: this holds a different world. Name a new directory, or delete this "
                "one."
            )
        content.panoramas, content.links = panoramas, links
        content.objects, content.scene = objects, scene
        writer.commit()


def paint_city(
    panoramas: Sequence[Panorama],
    links: Sequence[Link],
    features: MapFeatures,
    rng: np.random.Generator,
    source_name: str,
) -> tuple[list[StreetObject], bytes]:
    """Paint a city along `links`, using the mapped `features`. Errors cite `source_name`.

    Returns:
        The city's objects, and its serialised scene.
    """
    graph = StreetGraph.from_records(panoramas, links)
    edges = graph.list_edges()
    street_length_m = float(compute_distance_m(*graph.lat_lon[edges.T]).sum())
    validate_city_size(graph.lat_lon, street_length_m, source_name)
    frame = LocalFrame(*compute_centre(graph.lat_lon))
    cameras_m = frame.to_east_north_m(graph.lat_lon)
    footprints = frame.project_shapes(features.footprints)
    layout = StreetLayout(cameras_m, edges, footprints, rng)

    builder = SceneBuilder(frame, rng)
    add_roads(builder, layout)
    if len(footprints):
        add_mapped_buildings(builder, layout, footprints, features.heights_m)
    else:
        add_generated_buildings(builder, layout)
    for class_name, points in features.points.items():
        add_mapped_points(builder, layout, class_name, frame.project_shapes(points))
    add_street_furniture(builder, layout, cameras_m, excluded_classes=features.points.keys())
    return builder.objects, Scene(frame.origin, np.concatenate(builder.solid_batches)).to_bytes()


def _load_streets(
    content: WorldContent, options: PaintOptions, read_graph: GraphReader, rng: np.random.Generator
) -> tuple[list[Panorama], list[Link], MapFeatures]:
    centre, panorama_count = options.centre, options.panorama_count
    if options.osm_path is not None:
        return read_osm_city(options.osm_path, centre, panorama_count)
    if options.graph_path is not None:
        panoramas, links = read_graph(options.graph_path)
    elif options.lines_path is not None:
        panoramas, links = read_vector_streets(options.lines_path, centre, panorama_count)
    elif content.panoramas and content.kind == "graph":
        panoramas, links = content.panoramas, content.links
    else:
        panoramas, links = generate_streets(
            panorama_count or _DEFAULT_PANORAMA_COUNT, centre or DEFAULT_CENTRE, rng
        )
    return panoramas, links, MapFeatures()


def _is_replaceable(stored: WorldContent, painted: WorldContent) -> bool:
    """Return whether `stored` is the unpainted graph of `painted`, or is the same city."""
    has_same_graph = stored.panoramas == painted.panoramas and stored.links == painted.links
    if stored.kind == "graph" and has_same_graph:
        return True
    return stored.compute_fingerprint() == painted.compute_fingerprint()
