"""The last stage of an import: headings and links for the photos that lack them."""

import logging
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from streetlore.core.arrays import BoolArray
from streetlore.core.errors import InputError
from streetlore.core.jit import map_on_threads
from streetlore.core.progress import track_items
from streetlore.importers.exif import EXPORTED_HEADING_SOURCE
from streetlore.importers.headings import resolve_headings
from streetlore.importers.ingestion import Ingestion
from streetlore.importers.linking import link_photos
from streetlore.importers.sequences import split_into_drives
from streetlore.world.records import Panorama

logger = logging.getLogger(__name__)

_MAX_HEADING_STEP_M = 100.0  # Photos too far apart to link may still give a direction of travel.
# Mapillary's heading from structure from motion, and one that was resolved before its export.
_TRUSTED_TAG_SOURCES = ("computed", EXPORTED_HEADING_SOURCE)


@dataclass(frozen=True, slots=True, kw_only=True)
class PostprocessOptions:
    """How headings are resolved and photos are linked.

    Attributes:
        heading_mode: "auto", "tag" or "travel"; see `resolve_headings`.
        heading_offset_deg: The camera's angle clockwise from the tag or the direction of travel.
        max_link_length_m: Photos that are farther apart are never linked.
    """

    heading_mode: str
    heading_offset_deg: float
    max_link_length_m: float


def postprocess_photos(ingestion: Ingestion, options: PostprocessOptions) -> None:
    """Resolve the headings of the new and moved photos in `ingestion`, and link them.

    A `heading_mode` other than "auto" also applies to the source's photos that are not new.
    """
    content = ingestion.content
    is_new = np.array([panorama.heading_check is None for panorama in content.panoramas], bool)
    _update_headings(ingestion, is_new, options)
    if is_new.any():
        new_nodes = set(np.flatnonzero(is_new).tolist())
        # Photos that were moved lose their old links here, in one pass.
        retained_links = [
            link
            for link in content.links
            if link.source not in new_nodes and link.target not in new_nodes
        ]
        drives = split_into_drives(content.panoramas, options.max_link_length_m)
        new_links = link_photos(content.panoramas, drives, is_new, options.max_link_length_m)
        content.links = retained_links + new_links


def _update_headings(ingestion: Ingestion, is_new: BoolArray, options: PostprocessOptions) -> None:
    panoramas = ingestion.content.panoramas
    is_auto = options.heading_mode == "auto"
    is_pending = is_new | np.array(
        [not is_auto and panorama.id in ingestion.source_ids for panorama in panoramas], bool
    )
    max_step_m = max(options.max_link_length_m, _MAX_HEADING_STEP_M)
    drives = [
        drive for drive in split_into_drives(panoramas, max_step_m) if is_pending[drive].any()
    ]

    def resolve_drive(nodes: list[int]) -> list[Panorama]:
        photos = [panoramas[node] for node in nodes]
        world_path, offset_deg = ingestion.writer.directory, options.heading_offset_deg
        if not (is_auto and all(photo.tag_source in _TRUSTED_TAG_SOURCES for photo in photos)):
            # If an earlier photo of the drive has lost its image, the tags are used unchecked.
            with suppress(InputError):
                return resolve_headings(world_path, photos, options.heading_mode, offset_deg)
        tagged_photos = resolve_headings(world_path, photos, "tag", offset_deg)
        return [photo._replace(heading_check="none") for photo in tagged_photos]

    rejected_tag_count = 0
    results = track_items("Checking headings", map_on_threads(resolve_drive, drives), len(drives))
    for resolved_photos, nodes in zip(results, drives, strict=True):
        for node, photo in zip(nodes, resolved_photos, strict=True):
            if is_pending[node] or (is_auto and panoramas[node].heading_check != "user"):
                panoramas[node] = photo
                if photo.tag_heading_deg and photo.heading_source == "travel":
                    rejected_tag_count += 1
    if rejected_tag_count and is_auto:
        logger.warning(
            "The heading tags of %d photos disagree with the motion in their images, so the "
            "direction of travel was used. Import again with --heading tag to keep the tags.",
            rejected_tag_count,
        )
