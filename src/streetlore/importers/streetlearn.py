"""Importing a graph with images named by id, which may be a StreetLearn release."""

from functools import partial
from pathlib import Path

from streetlore.core.errors import InputError
from streetlore.geo.sphere import compute_distance_m
from streetlore.importers.candidates import ImageCandidate
from streetlore.importers.graph_sources import GraphSource, open_graph_source
from streetlore.importers.ingestion import TAKEN_DOWN_REASON, Ingestion
from streetlore.importers.sequences import stack_lat_lon
from streetlore.importers.streetlearn_updates import ReleaseName, apply_release
from streetlore.world.records import Link, Panorama
from streetlore.world.street_view import (
    STREET_VIEW_CREDIT,
    STREET_VIEW_LICENCE,
    STREET_VIEW_PROVIDER,
    are_street_view_ids,
)

_MAX_POSITION_SHIFT_M = 25.0  # An id that is farther from its stored position is another node's.


def import_graph(
    ingestion: Ingestion, directory: Path, source_path: Path, *, is_confirmed: bool
) -> None:
    """Add the graph in `directory`, or only its images if the world already has its nodes.

    Args:
        ingestion: The import.
        directory: Holds the graph's files.
        source_path: The path that the user gave: `directory`, or the archive that it came from.
        is_confirmed: Whether the user has confirmed that this is a later StreetLearn release.
    """
    with open_graph_source(directory, ingestion.writer.directory) as graph:
        panoramas = graph.panoramas
        pano_ids = {panorama.id for panorama in panoramas}
        has_release_layout = bool(graph.load_image or graph.node_table_path)
        # The layout is no proof: anyone can use it for their own images, which are not blurred.
        is_street_view = has_release_layout and are_street_view_ids(pano_ids)
        if is_street_view:
            panoramas = [_attribute_to_street_view(panorama) for panorama in panoramas]
        elif has_release_layout:
            _reject_mixed_release(ingestion, source_path, pano_ids)
        candidates = _make_candidates(
            graph, _merge_graph(ingestion, source_path, panoramas, graph.links)
        )
        if is_street_view:
            candidates = apply_release(
                ingestion,
                _parse_release_name(graph, directory, source_path),
                pano_ids,
                candidates,
                source_name=str(source_path),
                is_confirmed=is_confirmed,
            )
        ingestion.add_images(candidates, len(candidates), graph.size_bytes if candidates else None)


def _attribute_to_street_view(panorama: Panorama) -> Panorama:
    return panorama._replace(
        provider=STREET_VIEW_PROVIDER, credit=STREET_VIEW_CREDIT, licence=STREET_VIEW_LICENCE
    )


def _parse_release_name(graph: GraphSource, directory: Path, source_path: Path) -> ReleaseName:
    paths = [graph.image_directory, directory, source_path]
    if graph.node_table_path:
        paths = [graph.node_table_path, *paths, graph.node_table_path.parent]
    return ReleaseName.from_filenames([path.resolve().name for path in paths])


def _reject_mixed_release(ingestion: Ingestion, source_path: Path, pano_ids: set[str]) -> None:
    """Raise `InputError` if `pano_ids`, not all Street View's, overlap the world's that are."""
    if any(
        panorama.provider == STREET_VIEW_PROVIDER and panorama.id in pano_ids
        for panorama in ingestion.content.panoramas
    ):
        foreign_id = min(pano_id for pano_id in pano_ids if not are_street_view_ids([pano_id]))
        raise InputError(
            f"{source_path}: it has this world's StreetLearn panoramas, but also ids that are not "
            f"Street View's, such as {foreign_id!r}, so its updates cannot be trusted. Import the "
            "release as it was issued."
        )


def _merge_graph(
    ingestion: Ingestion, source_path: Path, panoramas: list[Panorama], links: list[Link]
) -> list[Panorama]:
    """Add `panoramas` and `links`, unless the world already has some of their ids.

    Returns:
        The `panoramas` that are then in the world, at the world's positions.
    """
    shared = [panorama for panorama in panoramas if panorama.id in ingestion.node_indices]
    if not shared:
        ingestion.add_graph(panoramas, links)
        return [panorama for panorama in panoramas if panorama.id in ingestion.node_indices]

    stored = [ingestion.get_panorama(panorama.id) for panorama in shared]
    max_shift_m = compute_distance_m(stack_lat_lon(shared), stack_lat_lon(stored)).max()
    # Street View's ids are globally unique, so they match at any distance.
    if max_shift_m > _MAX_POSITION_SHIFT_M and shared[0].provider != STREET_VIEW_PROVIDER:
        raise InputError(
            f"{ingestion.writer.directory}: this is a different world: it has ids of "
            f"{source_path} at positions up to {max_shift_m:,.0f} m away. Name a new directory."
        )
    ingestion.source_ids.update(panorama.id for panorama in shared)
    for panorama in panoramas:
        if panorama.id not in ingestion.node_indices:
            ingestion.skip_reasons[panorama.id] = (
                TAKEN_DOWN_REASON
                if ingestion.is_taken_down(panorama.id)
                else "it is not in this world's graph"
            )
    return [
        panorama._replace(lat=stored_panorama.lat, lon=stored_panorama.lon)
        for panorama, stored_panorama in zip(shared, stored, strict=True)
    ]


def _make_candidates(graph: GraphSource, panoramas: list[Panorama]) -> list[ImageCandidate]:
    if not graph.load_image:
        return []
    resolved_directory = graph.image_directory.resolve()
    return [
        ImageCandidate(
            name=str(graph.image_paths.get(panorama.id, f"{graph.image_directory}: {panorama.id}")),
            panorama=panorama._replace(
                source=graph.image_paths.get(panorama.id, resolved_directory).name,
                blurred="source" if panorama.provider == STREET_VIEW_PROVIDER else None,
            ),
            load_content=partial(graph.load_image, panorama.id),
            path=graph.image_paths.get(panorama.id),
        )
        for panorama in panoramas
    ]
