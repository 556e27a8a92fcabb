"""The import pipeline: open the world, run the source's importer, postprocess and commit."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from streetlore.core.errors import InputError
from streetlore.formats.gpx import GpxTrack
from streetlore.importers.archives import extract_archive, is_archive
from streetlore.importers.clock import CameraClock
from streetlore.importers.graph_sources import has_graph
from streetlore.importers.ingestion import TAKEN_DOWN_REASON, Ingestion
from streetlore.importers.leveldb import is_leveldb
from streetlore.importers.photos import find_photos, import_photos
from streetlore.importers.postprocessing import PostprocessOptions, postprocess_photos
from streetlore.importers.streetlearn import import_graph
from streetlore.importers.video import import_video, is_video
from streetlore.world.release import MANIFEST_FILENAME
from streetlore.world.writer import open_writer

if TYPE_CHECKING:
    from streetlore.geo.bounding_box import BoundingBox
    from streetlore.importers.catalogues.base import Catalogue

SourceType = Literal["release", "video", "leveldb", "graph", "photos"]


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportOptions:
    """How the files of a source are read.

    Attributes:
        links_files: Whether to link to image files instead of copying them.
        track: Positions photos and video frames by their times.
        clock: Corrects those times.
        video_start_time: ISO 8601 on the camera's clock; None for the file's creation time.
        frame_spacing_m: The minimum distance between successive frames of a video.
        credit: For images that have none.
        licence: For images that have none.
        is_confirmed: Whether the user has confirmed that a StreetLearn release is a later one.
    """

    links_files: bool
    track: GpxTrack | None
    clock: CameraClock
    video_start_time: str | None
    frame_spacing_m: float
    credit: str | None
    licence: str | None
    is_confirmed: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class ImportSummary:
    """The outcome of an import.

    Attributes:
        imported_count: The panoramas that are new, or have a new image.
        removed_count: The panoramas that a release took down.
        skip_reasons: Why each other file was not imported, by name.
    """

    imported_count: int
    removed_count: int
    skip_reasons: dict[str, str]


def import_source(
    world_path: Path,
    source_path: Path,
    options: ImportOptions,
    postprocess_options: PostprocessOptions,
    validate_options: Callable[[SourceType], None],
) -> ImportSummary:
    """Import the file, directory or archive `source_path` into the world at `world_path`.

    `validate_options` is called with the source's type, which for an archive is known only after
    extraction. It may raise to abort the import before the world changes.
    """
    is_archived = is_archive(source_path)
    if is_archived and options.links_files:
        raise InputError(f"{source_path}: images in an archive cannot be linked. Unpack it first.")
    with ExitStack() as stack:
        writer = stack.enter_context(open_writer(world_path, create=True))
        content_path = source_path
        if is_archived:
            content_path = stack.enter_context(extract_archive(source_path, world_path))
        ingestion = Ingestion(
            writer,
            links_files=options.links_files,
            default_fields={"credit": options.credit, "licence": options.licence},
        )
        source_type = _detect_source_type(content_path)
        if source_type != "release":
            _reject_painted_world(ingestion, world_path)
        validate_options(source_type)
        _run_importer(ingestion, source_type, content_path, source_path, options)
        if is_archived:  # The extracted files are about to be deleted, so the archive is named.
            ingestion.skip_reasons = {
                name.replace(str(content_path), str(source_path), 1): reason
                for name, reason in ingestion.skip_reasons.items()
            }
        if source_type != "release":  # All of a release's panoramas may have been taken down.
            _require_usable_input(
                ingestion, f"{source_path}: there are no photos here, nor a graph or a release"
            )
        return _finalize_import(ingestion, postprocess_options)


def import_catalogue(
    world_path: Path,
    catalogue: "Catalogue",
    box: "BoundingBox",
    max_image_count: int,
    postprocess_options: PostprocessOptions,
) -> ImportSummary:
    """Import the images of `catalogue` in `box` into the world at `world_path`.

    A box with over `max_image_count` images is rejected before any download.
    """
    from streetlore.importers.pull import pull_images  # Only this command needs an HTTP client.

    with open_writer(world_path, create=True) as writer:
        ingestion = Ingestion(writer)
        _reject_painted_world(ingestion, world_path)
        pull_images(ingestion, catalogue, box, max_image_count)
        bbox = ",".join(map(str, box))
        _require_usable_input(ingestion, f"{catalogue.name} has no images in the box {bbox}")
        return _finalize_import(ingestion, postprocess_options)


def _detect_source_type(path: Path) -> SourceType:
    if (path / MANIFEST_FILENAME).is_file():
        return "release"
    if is_video(path):
        return "video"
    if is_leveldb(path):
        return "leveldb"
    return "graph" if has_graph(path) else "photos"


def _run_importer(
    ingestion: Ingestion,
    source_type: SourceType,
    content_path: Path,
    source_path: Path,
    options: ImportOptions,
) -> None:
    """Import `content_path`, which is `source_path` or was extracted from it."""
    if source_type == "release":
        from streetlore.importers.releases import import_release  # It loads the ray caster.

        import_release(ingestion, content_path)
    elif source_type == "video":
        if options.track is None:
            raise InputError(f"{source_path}: a video needs a track for its positions. Give --gpx.")
        import_video(
            ingestion,
            content_path,
            options.track,
            options.clock,
            options.video_start_time,
            options.frame_spacing_m,
        )
    elif source_type == "photos":
        paths = find_photos(content_path, ingestion.writer.directory)
        import_photos(ingestion, paths, options.track, options.clock)
    else:
        import_graph(ingestion, content_path, source_path, is_confirmed=options.is_confirmed)


def _reject_painted_world(ingestion: Ingestion, world_path: Path) -> None:
    if ingestion.content.scene:
        raise InputError(
            f"{world_path}: a painted city cannot share a world. Name a new directory."
        )


def _require_usable_input(ingestion: Ingestion, empty_source_message: str) -> None:
    """Raise `InputError` if every file was unusable, or `empty_source_message` if there is none."""
    if ingestion.source_ids or TAKEN_DOWN_REASON in ingestion.skip_reasons.values():
        return
    if not ingestion.skip_reasons:
        raise InputError(f"{empty_source_message}. Check it.")
    name, reason = next(iter(ingestion.skip_reasons.items()))
    other_count = len(ingestion.skip_reasons) - 1
    suffix = f" The other {other_count:,} cannot be used either." if other_count else ""
    raise InputError(f"{name}: {reason}.{suffix}")


def _finalize_import(ingestion: Ingestion, options: PostprocessOptions) -> ImportSummary:
    postprocess_photos(ingestion, options)
    ingestion.writer.commit()
    return ImportSummary(
        imported_count=len(ingestion.imported_ids),
        removed_count=len(ingestion.removed_ids),
        skip_reasons=ingestion.skip_reasons,
    )
