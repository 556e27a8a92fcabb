"""The OpenStreetMap reader, for XML, compressed XML and PBF.

Extracts are streamed, and filtered by tag key inside libosmium, so that untagged nodes never
become Python objects. A whole file is loaded only for editing, or if it has deletions pending.
"""

import mmap
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from streetlore.core.errors import InputError
from streetlore.formats.osm.editor_xml import parse_editor_xml
from streetlore.formats.osm.elements import OsmElement
from streetlore.geo.bounding_box import BoundingBox

OSM_CREDIT = "\N{COPYRIGHT SIGN} OpenStreetMap contributors"
OSM_LICENCE = "ODbL-1.0"
MAX_EXTRACT_BYTES = 256 * 2**20
MAX_EDITABLE_BYTES = 128 * 2**20  # Lower, because every element becomes a Python object.
_NON_XML_FORMATS = ("pbf", "osm.gz", "osm.bz2")  # libosmium's names, which are also suffixes.
_DELETE_ACTION = re.compile(rb"""action=['"]delete""")

LonLat = tuple[float, float]


class PointFeature(NamedTuple):
    """A node with `tags` at `position`."""

    tags: dict[str, str]
    position: LonLat


class WayFeature(NamedTuple):
    """A way with its nodes resolved.

    Attributes:
        positions: None for each node that the file lacks.
        has_new_nodes: Whether any node has a negative id. libosmium builds no area from such a way.
    """

    tags: dict[str, str]
    positions: list[LonLat | None]
    has_new_nodes: bool


class AreaFeature(NamedTuple):
    """One polygon of a closed way or a multipolygon: its outer ring `shell` and its `holes`."""

    tags: dict[str, str]
    shell: list[LonLat]
    holes: list[list[LonLat]]


def read_elements(path: Path) -> dict[str, OsmElement]:
    """Return every element of the XML file `path` by key, including those marked for deletion."""
    with _guard_reading(path, MAX_EDITABLE_BYTES):
        return {element.key: element for element in parse_editor_xml(path.read_bytes())}


def read_tagged_nodes(path: Path, keys: Iterable[str]) -> list[OsmElement]:
    """Return the nodes of the extract `path` that have any of the tag `keys`."""
    import osmium

    with _open_extract(path, osmium.osm.NODE) as processor:
        deleted_keys = _read_deleted_keys(path)
        return [
            OsmElement("node", node.id, node.lat, node.lon, _convert_tags(node))
            for node in processor.with_filter(osmium.filter.KeyFilter(*keys))
            if f"n{node.id}" not in deleted_keys
        ]


def read_generator(path: Path) -> str:
    """Return the `generator` header of the extract `path`, which names the writing program."""
    import osmium

    with _open_extract(path, osmium.osm.NOTHING) as processor:
        return str(processor.header.get("generator"))


def has_node_in_box(path: Path, box: BoundingBox) -> bool:
    """Return whether any node of the extract `path` lies in `box`."""
    import osmium

    with _open_extract(path, osmium.osm.NODE) as processor:
        return any(
            node.location.valid() and box.contains_point(node.lat, node.lon) for node in processor
        )


def iterate_features(
    path: Path, keys: Collection[str], area_key: str
) -> Iterator[PointFeature | WayFeature | AreaFeature]:
    """Yield the geometry of the extract `path`, which must be sorted by type and id.

    Args:
        path: The extract.
        keys: Nodes and ways are yielded if they have any of these tag keys.
        area_key: Areas are yielded if they have this key, which must be among `keys`.
    """
    import osmium

    # libosmium's location index skips negative ids, which editors give to new nodes.
    new_node_positions: dict[int, LonLat] = {}
    key_filter = osmium.filter.KeyFilter(*keys)
    if path.suffix.lower() != ".pbf":  # Editors save XML, where untagged nodes may be new.
        key_filter.enable_for(osmium.osm.WAY | osmium.osm.RELATION | osmium.osm.AREA)
    with _open_extract(path, osmium.osm.ALL) as processor:
        processor.with_locations().with_areas(osmium.filter.KeyFilter(area_key))
        deleted_keys = _read_deleted_keys(path)
        for entity in processor.with_filter(key_filter):
            if deleted_keys and _get_source_key(entity) in deleted_keys:
                continue
            if entity.is_node():
                if entity.id < 0:
                    new_node_positions[entity.id] = (entity.lon, entity.lat)
                if entity.tags and not (tags := _convert_tags(entity)).keys().isdisjoint(keys):
                    yield PointFeature(tags, (entity.lon, entity.lat))
            elif entity.is_way():
                yield _convert_way(entity, new_node_positions)
            elif entity.is_area() and area_key in entity.tags:
                yield from _convert_area(entity)


@contextmanager
def _guard_reading(path: Path, max_bytes: int) -> Iterator[None]:
    """Check that `path` is a file of at most `max_bytes`; raise parse errors as `InputError`."""
    if not path.is_file():
        raise InputError(f"{path}: this file is missing. Check the path.")
    if (size_bytes := path.stat().st_size) > max_bytes:
        raise InputError(
            f"{path}: the file has {size_bytes >> 20} MB, over the limit of {max_bytes >> 20} MB. "
            "Extract a smaller area from it."
        )
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{path}: expected a valid OpenStreetMap file, but parsing failed ({error!s:.120}). "
            "Export it again, sorted by type and id."
        ) from None


@contextmanager
def _open_extract(path: Path, entities: Any) -> Iterator[Any]:
    """Yield libosmium's processor of the file `path`, for the types in the bit mask `entities`."""
    import osmium

    file_format = next(filter(path.name.lower().endswith, _NON_XML_FORMATS), "osm")
    with _guard_reading(path, MAX_EXTRACT_BYTES):
        # The path is absolute because libosmium downloads a name that starts like a URL.
        file = osmium.io.File(str(path.resolve()), file_format)
        try:
            yield osmium.FileProcessor(file, entities)
        except osmium.InvalidLocationError as error:
            raise ValueError(str(error)) from None


def _read_deleted_keys(path: Path) -> set[str]:
    """Return the keys of the elements that an editor has marked for deletion in the file `path`."""
    if path.name.lower().endswith(_NON_XML_FORMATS):
        return set()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if not _DELETE_ACTION.search(content):
            return set()
    elements = parse_editor_xml(path.read_bytes())
    return {element.key for element in elements if element.action == "delete"}


def _get_source_key(entity: Any) -> str:
    """Return the key of libosmium's `entity`; for an area, that of its way or relation."""
    if entity.is_area():
        return f"{'w' if entity.from_way() else 'r'}{entity.orig_id()}"
    return f"{entity.type_str()}{entity.id}"


def _convert_tags(entity: Any) -> dict[str, str]:
    tags = entity.tags
    return dict(iter(tags)) if tags else {}


def _convert_way(way: Any, new_node_positions: dict[int, LonLat]) -> WayFeature:
    nodes = list(way.nodes)
    positions = [
        (node.lon, node.lat) if node.location.valid() else new_node_positions.get(node.ref)
        for node in nodes
    ]
    return WayFeature(_convert_tags(way), positions, any(node.ref < 0 for node in nodes))


def _convert_area(area: Any) -> Iterator[AreaFeature]:
    tags = _convert_tags(area)
    for outer_ring in area.outer_rings():
        rings = (outer_ring, *area.inner_rings(outer_ring))
        shell, *holes = ([(node.lon, node.lat) for node in ring] for ring in rings)
        yield AreaFeature(tags, shell, holes)
