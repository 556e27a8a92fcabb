"""Adding images and graphs to a world: the stage that every importer shares.

It enforces takedowns, skips duplicates and commits periodically, so that an interrupted import
resumes where it stopped.
"""

import hashlib
import logging
import shutil
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from streetlore.core.jit import map_on_threads
from streetlore.core.progress import track_items
from streetlore.formats.files import compute_file_digest
from streetlore.importers.candidates import ImageCandidate, UnusableImageError
from streetlore.views import jpeg
from streetlore.views.blur import blur_jpeg
from streetlore.views.perceptual_hash import (
    PerceptualHashIndex,
    compute_perceptual_hash,
    take_down_images,
)
from streetlore.views.reencode import EditableJpeg
from streetlore.world.hashes import compute_image_hashes, hash_pano_id
from streetlore.world.records import BlurBox, Link, Panorama
from streetlore.world.store import get_photo_path
from streetlore.world.takedown import remove_nodes
from streetlore.world.writer import CommitThrottle, WorldWriter

logger = logging.getLogger(__name__)

TAKEN_DOWN_REASON = "it was taken down from this world"
_COMMIT_EVERY_S = 5.0  # Bounds the work that an interruption loses.


class Ingestion:
    """The state of one import into the world of `writer`.

    Args:
        writer: The world, locked for writing.
        links_files: Whether to link to image files instead of copying them.
        default_fields: Values for the `Panorama` fields that a source leaves empty.

    Attributes:
        node_indices: Each panorama's index in `content.panoramas`, by id.
        imported_ids: The panoramas that are new, or have a new image.
        source_ids: The panoramas that are both in the source and in the world.
        skip_reasons: Why each other file was not imported, by name.
        removed_ids: The panoramas that a release has taken down.
    """

    def __init__(
        self,
        writer: WorldWriter,
        *,
        links_files: bool = False,
        default_fields: dict[str, str | None] | None = None,
    ) -> None:
        self.writer = writer
        self.content = writer.content
        self.imported_ids: set[str] = set()
        self.source_ids: set[str] = set()
        self.skip_reasons: dict[str, str] = {}
        self.removed_ids: list[str] = []
        self._links_files = links_files
        self._default_fields = default_fields or {}
        self._commit_throttle = CommitThrottle(_COMMIT_EVERY_S)
        self._build_indices()

    def get_panorama(self, pano_id: str) -> Panorama:
        """Return the world's current record for `pano_id`, which must exist."""
        return self.content.panoramas[self.node_indices[pano_id]]

    def find_panorama(self, pano_id: str) -> Panorama | None:
        """Return the world's current record for `pano_id`, or None if it has none."""
        return self.get_panorama(pano_id) if pano_id in self.node_indices else None

    def update_panorama(self, panorama: Panorama) -> None:
        """Replace the record that has the id of `panorama`, without counting it as imported."""
        self.content.panoramas[self.node_indices[panorama.id]] = panorama

    def is_taken_down(self, pano_id: str) -> bool:
        """Return whether `pano_id` was taken down from the world."""
        return hash_pano_id(pano_id) in self.content.takedowns

    def apply_takedowns(self, pano_ids: Collection[str]) -> None:
        """Take down `pano_ids` on behalf of a release."""
        take_down_images(self.writer, set(pano_ids))
        self.removed_ids += pano_ids
        self._build_indices()

    def add_graph(
        self,
        panoramas: Sequence[Panorama],
        links: Sequence[Link],
        excluded_ids: Collection[str] = (),
    ) -> None:
        """Add the `panoramas` and `links` that the world lacks.

        Nodes that were taken down or are in `excluded_ids` are removed, preserving connectivity.
        """
        removed_ids = {
            panorama.id
            for panorama in panoramas
            if panorama.id in excluded_ids or self.is_taken_down(panorama.id)
        }
        self.skip_reasons |= dict.fromkeys(sorted(removed_ids), TAKEN_DOWN_REASON)
        panoramas, links = remove_nodes(panoramas, links, removed_ids)
        existing_pairs = {link[:2] for link in self.content.links}
        for panorama in panoramas:
            self.source_ids.add(panorama.id)
            if panorama.id not in self.node_indices:
                self._upsert_panorama(panorama)
        nodes = [self.node_indices[panorama.id] for panorama in panoramas]
        reindexed_links = (
            Link(nodes[source], nodes[target], heading_deg) for source, target, heading_deg in links
        )
        self.content.links += [link for link in reindexed_links if link[:2] not in existing_pairs]

    def add_images(
        self, candidates: Iterable[ImageCandidate], candidate_count: int, size_bytes: float | None
    ) -> None:
        """Add each of `candidates` that is valid, new and not taken down.

        `candidate_count` and their estimated total `size_bytes` are only used to report progress.
        """
        if size_bytes and not self._links_files:
            logger.info(
                "Copying %d images: %.0f MB; %.1f GB free.",
                candidate_count,
                size_bytes / 1e6,
                shutil.disk_usage(self.writer.directory).free / 1e9,
            )
        # Pillow warns about malformed EXIF.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results = map_on_threads(self._try_load_candidate, candidates)
            for candidate, result in track_items("Importing", results, candidate_count):
                if isinstance(result, str):
                    self.skip_reasons[candidate.name] = result
                else:
                    self._register_candidate(candidate, result)
                self._commit_throttle.commit_if_due(self.writer.commit)

    def _build_indices(self) -> None:
        panoramas = self.content.panoramas
        self.node_indices = {panorama.id: node for node, panorama in enumerate(panoramas)}
        self._ids_by_duplicate_key = {
            key: panorama.id for panorama in panoramas for key in _list_duplicate_keys(panorama)
        }
        self._takedown_index = PerceptualHashIndex(self.content.takedowns)
        self._blurs_by_id = defaultdict[str, list[BlurBox]](list)
        for blur in self.content.blurs:
            self._blurs_by_id[blur.pano].append(blur)

    def _try_load_candidate(
        self, candidate: ImageCandidate
    ) -> tuple[ImageCandidate, Panorama | str]:
        """Return `candidate` with its record, or with the reason to skip it. Thread-safe."""
        try:
            return candidate, self._load_candidate(candidate)
        except (UnusableImageError, jpeg.ImageError) as error:
            return candidate, str(error)

    def _load_candidate(self, candidate: ImageCandidate) -> Panorama:
        """Return the complete record of `candidate`, storing its image if the world lacks it."""
        existing = None
        if not candidate.has_provisional_id:
            existing = self.find_panorama(candidate.panorama.id)
            if self.is_taken_down(candidate.panorama.id):
                raise UnusableImageError(TAKEN_DOWN_REASON)
            if existing and not candidate.is_replacement and self._has_intact_image(existing):
                return existing

        content = candidate.load_content()
        panorama = _read_metadata(candidate, content)
        if not self.content.takedowns.keys().isdisjoint(compute_image_hashes(panorama)):
            raise UnusableImageError(TAKEN_DOWN_REASON)
        if candidate.has_provisional_id:
            existing = self._find_duplicate(panorama)
        is_superseded = candidate.is_replacement and existing and existing.origin != panorama.origin
        if existing and not is_superseded and self._has_intact_image(existing):
            return panorama._replace(image=existing.image, origin=existing.origin)

        stored_content = jpeg.strip_metadata(content)
        panorama = panorama._replace(perceptual_hash=compute_perceptual_hash(stored_content))
        if not (existing and existing.image) and self._takedown_index.find_matches(panorama):
            raise UnusableImageError(TAKEN_DOWN_REASON)
        # Regions that were blurred in this world stay blurred when the image is imported again.
        if blurs := existing and self._blurs_by_id.get(existing.id):
            stored_content = blur_jpeg(EditableJpeg(stored_content), blurs)
        elif self._links_files and candidate.path:
            digest = hashlib.sha256(content).hexdigest()
            return panorama._replace(image=digest, linked=str(candidate.path.resolve()))
        return panorama._replace(image=self.writer.add_image(stored_content))

    def _register_candidate(self, candidate: ImageCandidate, panorama: Panorama) -> None:
        """Add `panorama`, the loaded record of `candidate`, or merge it into an existing one."""
        existing = (
            self._find_duplicate(panorama)
            if candidate.has_provisional_id
            else self.find_panorama(panorama.id)
        )
        if existing is None or not existing.image:
            if candidate.has_provisional_id:
                panorama = panorama._replace(id=self._make_unique_id(panorama.id))
            self._upsert_panorama(panorama)
            return
        self.source_ids.add(existing.id)
        if panorama.origin != existing.origin:
            self._upsert_panorama(panorama)
        else:
            self._merge_duplicate(candidate, panorama, existing)

    def _merge_duplicate(
        self, candidate: ImageCandidate, panorama: Panorama, existing: Panorama
    ) -> None:
        """Update `existing` with the corrections in `panorama`, which has the same image."""
        merged = self._fill_defaults(existing)
        if candidate.is_replacement:
            merged = merged._replace(release=panorama.release)
        if not self._has_intact_image(existing) or panorama.image != existing.image:
            merged = merged._replace(image=panorama.image, linked=panorama.linked)
        is_moved = candidate.has_provisional_id and (
            (existing.lat, existing.lon) != (panorama.lat, panorama.lon)
        )
        # A position from a track is a correction of the tags, so the tags must not undo it. Worlds
        # older than format 4 do not record `position_source`, and may have used a track.
        is_position_locked = (
            is_moved and panorama.position_source == "tag" and existing.position_source != "tag"
        )
        is_time_corrected = candidate.has_clock_correction and not is_position_locked
        if is_time_corrected or not existing.captured_corrected:
            merged = merged._replace(captured_corrected=panorama.captured_corrected)
        if is_moved and not is_position_locked:
            merged = merged._replace(
                lat=panorama.lat,
                lon=panorama.lon,
                altitude_m=panorama.altitude_m,
                position_source=panorama.position_source,
                heading_check=None,  # Makes `postprocess_photos` link it again.
            )
        self.update_panorama(merged)

        reason = f"it is already in the world as {existing.id!r}"
        if merged != existing:
            reason += ", and is now updated"
        elif is_position_locked:
            reason += ", where it stays; only --gpx corrects it"
        self.skip_reasons[candidate.name] = reason

    def _make_unique_id(self, base_id: str) -> str:
        """Return `base_id`, with a numeric suffix if it is in use: cameras reuse filenames."""
        pano_id, suffix = base_id, 1
        while pano_id in self.node_indices or self.is_taken_down(pano_id):
            suffix += 1
            pano_id = f"{base_id}-{suffix}"
        return pano_id

    def _upsert_panorama(self, panorama: Panorama) -> None:
        panorama = self._fill_defaults(panorama)
        node = self.node_indices.get(panorama.id, len(self.content.panoramas))
        self.content.panoramas[node : node + 1] = [panorama]
        self.node_indices[panorama.id] = node
        self._ids_by_duplicate_key |= dict.fromkeys(_list_duplicate_keys(panorama), panorama.id)
        self.imported_ids.add(panorama.id)
        self.source_ids.add(panorama.id)

    def _fill_defaults(self, panorama: Panorama) -> Panorama:
        missing_fields = {
            name: value
            for name, value in self._default_fields.items()
            if not getattr(panorama, name)
        }
        return panorama._replace(**missing_fields)  # type: ignore[arg-type]

    def _find_duplicate(self, panorama: Panorama) -> Panorama | None:
        for key in _list_duplicate_keys(panorama):
            if key in self._ids_by_duplicate_key:
                return self.find_panorama(self._ids_by_duplicate_key[key])
        return None

    def _has_intact_image(self, panorama: Panorama) -> bool:
        if not panorama.image:
            return False
        path = get_photo_path(self.writer.directory, panorama)
        return compute_file_digest(path) == panorama.image


def _read_metadata(candidate: ImageCandidate, content: bytes) -> Panorama:
    """Return the record of `candidate` with the size, tags and hash of the image in `content`."""
    with jpeg.open_image(content) as image:
        width_px, height_px = jpeg.get_upright_size(image)
        panorama = candidate.add_metadata(
            candidate.panorama._replace(width_px=width_px, height_px=height_px), image
        )
    return panorama._replace(origin=panorama.origin or jpeg.compute_content_hash(content))


def _list_duplicate_keys(panorama: Panorama) -> list[tuple[object, ...]]:
    """Return the keys of `panorama`: its pixels with its position, and with its name and time."""
    if panorama.origin is None:
        return []
    keys: list[tuple[object, ...]] = [(panorama.origin, panorama.lat, panorama.lon)]
    if panorama.captured:
        keys.append((panorama.origin, panorama.source, panorama.captured))
    return keys
