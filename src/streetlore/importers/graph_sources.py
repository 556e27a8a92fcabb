"""Opening a graph with images named by id: Touchdown's files, or StreetLearn's TSV or LevelDB."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streetlore.core.errors import InputError
from streetlore.formats.table_layout import Column
from streetlore.formats.tables import read_table
from streetlore.geo.sphere import compute_bearing_deg
from streetlore.importers.candidates import UnusableImageError, read_image_file
from streetlore.importers.leveldb import MISSING_IMAGE_REASON, is_leveldb, open_leveldb
from streetlore.importers.sequences import stack_lat_lon
from streetlore.importers.touchdown import find_graph_files, read_graph, read_nodes
from streetlore.world.records import Link, Panorama

# A TSV release has CITY_metadata_nodes.tsv, CITY_metadata_links.tsv and jpegs_CITY_YEAR/.
_NODE_TABLE_SUFFIX = "_nodes.tsv"
_LINK_TABLE_SUFFIX = "_links.tsv"
_IMAGE_DIRECTORY_PREFIX = "jpegs_"


@dataclass(frozen=True, slots=True, kw_only=True)
class GraphSource:
    """A graph to import, and its images.

    Attributes:
        image_directory: The directory of the JPEGs, or of the database.
        load_image: Returns the encoded image for an id; None if there are no images.
        size_bytes: The total size of the images.
        image_paths: The JPEG file of each id; empty for a database.
        node_table_path: The node table, if the graph is a TSV release.
    """

    panoramas: list[Panorama]
    links: list[Link]
    image_directory: Path
    load_image: Callable[[str], bytes] | None
    size_bytes: int
    image_paths: dict[str, Path] = field(default_factory=dict)
    node_table_path: Path | None = None


def has_graph(directory: Path) -> bool:
    """Return whether `directory` holds a graph in any supported format."""
    return bool(is_leveldb(directory) or _find_node_table(directory) or find_graph_files(directory))


@contextmanager
def open_graph_source(directory: Path, world_path: Path) -> Iterator[GraphSource]:
    """Yield the graph in `directory`, using `world_path` for any temporary files."""
    if not is_leveldb(directory):
        yield _read_text_graph(directory)
        return
    with open_leveldb(directory, world_path) as release:
        yield GraphSource(
            panoramas=release.panoramas,
            links=_build_links(release.panoramas, release.id_pairs),
            image_directory=directory,
            load_image=release.load_image,
            size_bytes=release.size_bytes,
        )


def _read_text_graph(directory: Path) -> GraphSource:
    if node_table_path := _find_node_table(directory):
        panoramas, links = _read_tsv_graph(node_table_path)
        image_directory = _find_image_directory(directory, node_table_path)
    else:
        panoramas, links = read_graph(directory)
        image_directory = directory
    image_paths = {
        path.stem: path
        for path in image_directory.glob("*")
        if path.suffix.lower() in (".jpg", ".jpeg")
    }

    def load_image(pano_id: str) -> bytes:
        if pano_id not in image_paths:
            raise UnusableImageError(MISSING_IMAGE_REASON)
        return read_image_file(image_paths[pano_id])

    return GraphSource(
        panoramas=panoramas,
        links=links,
        image_directory=image_directory,
        load_image=load_image if image_paths else None,
        size_bytes=sum(path.stat().st_size for path in image_paths.values()),
        image_paths=image_paths,
        node_table_path=node_table_path,
    )


def _find_node_table(directory: Path) -> Path | None:
    """Return the node table of a TSV release. `directory` is its root or its JPEG directory."""
    directory = directory.resolve()
    paths = sorted(directory.glob(f"*{_NODE_TABLE_SUFFIX}"))
    if (
        not paths
        and directory.name.startswith(_IMAGE_DIRECTORY_PREFIX)
        and not find_graph_files(directory)
    ):
        city = re.sub(rf"^{_IMAGE_DIRECTORY_PREFIX}|_\d{{4}}$", "", directory.name)
        paths = [
            path
            for path in directory.parent.glob(f"*{_NODE_TABLE_SUFFIX}")
            if path.name.startswith(f"{city}_metadata")
        ]
    if len(paths) > 1:
        raise InputError(
            f"{directory}: expected the node table of one release, got {len(paths)}. "
            f"Name the {_IMAGE_DIRECTORY_PREFIX} directory of one of them."
        )
    return paths[0] if paths else None


def _find_image_directory(directory: Path, node_table_path: Path) -> Path:
    """Return the latest JPEG directory of `node_table_path`, unless `directory` already is one."""
    if directory.resolve().name.startswith(_IMAGE_DIRECTORY_PREFIX):
        return directory
    city = node_table_path.name.removesuffix(_NODE_TABLE_SUFFIX).removesuffix("_metadata")
    pattern = re.compile(rf"{_IMAGE_DIRECTORY_PREFIX}{re.escape(city)}(_\d{{4}})?")
    matches = (path for path in node_table_path.parent.iterdir() if pattern.fullmatch(path.name))
    return max(matches, default=directory)


def _read_tsv_graph(nodes_path: Path) -> tuple[list[Panorama], list[Link]]:
    panoramas = read_nodes(nodes_path, has_dates=True)
    links_path = nodes_path.with_name(
        nodes_path.name.replace(_NODE_TABLE_SUFFIX, _LINK_TABLE_SUFFIX)
    )
    # The header varies, so it is read as a link between unknown ids, and dropped as such.
    table = read_table(links_path, [Column("source"), Column("target")])
    id_pairs = list(zip(table.text["source"], table.text["target"], strict=True))
    links = _build_links(panoramas, id_pairs)
    if not links:
        raise InputError(
            f"{links_path}: no row joins two ids of {nodes_path.name}. Download it again."
        )
    return panoramas, links


def _build_links(panoramas: Sequence[Panorama], id_pairs: list[tuple[str, str]]) -> list[Link]:
    """Return a link with a computed bearing for each of `id_pairs` that joins two `panoramas`.

    Other pairs are not errors, because releases retain links to panoramas that were taken down.
    """
    node_indices = {panorama.id: node for node, panorama in enumerate(panoramas)}
    edges = [
        (node_indices[source_id], node_indices[target_id])
        for source_id, target_id in dict.fromkeys(id_pairs)
        if source_id != target_id and source_id in node_indices and target_id in node_indices
    ]
    origins, targets = stack_lat_lon(panoramas)[np.array(edges, int).reshape(-1, 2).T]
    bearings_deg = compute_bearing_deg(origins, targets).tolist()
    return [Link(*edge, bearing_deg) for edge, bearing_deg in zip(edges, bearings_deg, strict=True)]
