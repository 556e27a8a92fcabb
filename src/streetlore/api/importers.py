"""`streetlore world import` and `world pull`: adding images and graphs to a world."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from streetlore.api.options import parse_bounding_box, reject_unused_options
from streetlore.api.results.importers import SkippedFile, WorldImportResult, WorldPullResult
from streetlore.api.world import world_info
from streetlore.core.errors import InputError, require_choice, require_range
from streetlore.formats.files import PathLike

if TYPE_CHECKING:
    from streetlore.importers.postprocessing import PostprocessOptions

_DEFAULT_FRAME_SPACING_M = 10.0  # The spacing of StreetLearn's panoramas.
_DEFAULT_MAX_LINK_LENGTH_M = 30.0  # Three such steps.
_FRAME_SPACING_LIMITS_M = (0.1, 1000)
_LINK_LENGTH_LIMITS_M = (0, 1000)
_IMAGE_COUNT_LIMITS = (1, 1_000_000)
_HEADING_MODES = ("auto", "tag", "travel")


def world_import(
    world: PathLike,
    source: PathLike,
    *,
    link: bool = False,
    gpx: PathLike | None = None,
    timezone: str | None = None,
    clock_offset: float = 0.0,
    start: str | None = None,
    every: float = _DEFAULT_FRAME_SPACING_M,
    heading: str = "auto",
    heading_offset: float = 0.0,
    link_within: float = _DEFAULT_MAX_LINK_LENGTH_M,
    credit: str | None = None,
    licence: str | None = None,
    yes: bool = False,
) -> WorldImportResult:
    """Add photos, a video, a graph or a release to a new or existing world. Repeat it to resume.

    Args:
        world: The world's directory.
        source: Photos, a 360 video, a directory with nodes.txt and links.txt, a StreetLearn or
            Streetlore release, or an archive of one of those. It is never changed.
        link: Refer to the image files where they are instead of copying them.
        gpx: A GPX track that gives the positions of the photos or the video, by their times.
        timezone: The zone that the camera's clock was set to: Europe/Paris, UTC or +02:00.
        clock_offset: The number of seconds that the camera's clock was ahead of the true time.
        start: When the video began on that clock, in ISO 8601. The default is its creation time.
        every: The distance in metres between the frames taken from a video.
        heading: auto checks the heading tags against the motion in the images; tag uses the tags,
            and travel uses the direction of travel.
        heading_offset: The degrees that the camera faces to the right of the tag or the direction
            of travel. It needs --heading tag or --heading travel.
        link_within: Photos that are more than this many metres apart are never linked.
        credit: The credit for images that come with none.
        licence: The licence for images that come with none.
        yes: Apply a StreetLearn release although it takes down over half of its data set, or
            its name does not show that it is later than the world's.
    """
    from streetlore.formats.gpx import GpxTrack
    from streetlore.importers.clock import CameraClock, parse_time_zone
    from streetlore.importers.pipeline import ImportOptions, SourceType, import_source

    postprocess_options = _parse_postprocess_options(heading, heading_offset, link_within)
    require_range("every", every, *_FRAME_SPACING_LIMITS_M)
    world_path, source_path = Path(world), Path(source)
    _validate_source_path(source_path, world_path)
    options = ImportOptions(
        links_files=link,
        clock=CameraClock(parse_time_zone(timezone) if timezone else None, clock_offset),
        track=None if gpx is None else GpxTrack.from_file(Path(gpx)),
        video_start_time=start,
        frame_spacing_m=every,
        credit=credit,
        licence=licence,
        is_confirmed=yes,
    )
    video_options = {"start": start, "every": every != _DEFAULT_FRAME_SPACING_M}
    camera_options = {
        "gpx": gpx,
        "timezone": timezone,
        "clock_offset": clock_offset,
        "heading": heading != "auto",
        "link_within": link_within != _DEFAULT_MAX_LINK_LENGTH_M,
        **video_options,
    }
    # By source type: its name in a message, and the options that have no effect on it.
    unused_options: dict[SourceType, tuple[str, Mapping[str, object]]] = {
        "release": ("a release", camera_options),
        "video": ("a video", {"link": link}),
        "leveldb": ("a LevelDB", {**camera_options, "link": link}),
        "graph": ("a graph", camera_options),
        "photos": ("photos", video_options),
    }

    def validate_options(source_type: SourceType) -> None:
        source_name, provided_options = unused_options[source_type]
        reject_unused_options(f"on {source_name}", **provided_options)

    summary = import_source(world_path, source_path, options, postprocess_options, validate_options)
    return {
        "imported": summary.imported_count,
        "skipped": _list_skipped_files(summary.skip_reasons),
        "removed": summary.removed_count,
        **world_info(world_path),
    }


def world_pull(
    world: PathLike,
    *,
    from_: str,
    bbox: str | tuple[float, float, float, float],
    api: str | None = None,
    small: bool = False,
    max_pictures: int = 20_000,
    heading: str = "auto",
    heading_offset: float = 0.0,
    link_within: float = _DEFAULT_MAX_LINK_LENGTH_M,
) -> WorldPullResult:
    """Download the images in a box, with their credits and licences. Repeat it to resume.

    Args:
        world: The world's directory.
        from_: panoramax, or mapillary with a token in the variable MAPILLARY_TOKEN.
        bbox: The box, as W,S,E,N in degrees.
        api: Another URL for the service, such as that of one Panoramax instance.
        small: Download images about 2,048 px wide instead of the originals.
        max_pictures: A box with more images is refused before anything is downloaded.
        heading: auto checks the heading tags against the motion in the images; tag uses the tags,
            and travel uses the direction of travel.
        heading_offset: The degrees that the camera faces to the right of the tag or the direction
            of travel. It needs --heading tag or --heading travel.
        link_within: Photos that are more than this many metres apart are never linked.
    """
    from streetlore.importers.pipeline import import_catalogue
    from streetlore.importers.pull import CATALOGUE_CLASSES

    require_choice("from", from_.lower(), CATALOGUE_CLASSES)
    require_range("max-pictures", max_pictures, *_IMAGE_COUNT_LIMITS)
    postprocess_options = _parse_postprocess_options(heading, heading_offset, link_within)
    box = parse_bounding_box(bbox)
    catalogue = CATALOGUE_CLASSES[from_.lower()](api, prefers_small=small)
    with closing(catalogue.client):
        summary = import_catalogue(Path(world), catalogue, box, max_pictures, postprocess_options)
    return {
        "imported": summary.imported_count,
        "skipped": _list_skipped_files(summary.skip_reasons),
        **world_info(world),
    }


def _validate_source_path(source_path: Path, world_path: Path) -> None:
    if not source_path.exists():
        raise InputError(f"{source_path}: there is no such file or directory. Check the path.")
    if source_path.resolve().is_relative_to(world_path.resolve()):
        raise InputError(
            f"{source_path}: a source must be outside the world {world_path}. "
            "Name another directory."
        )


def _parse_postprocess_options(
    heading_mode: str, heading_offset_deg: float, max_link_length_m: float
) -> "PostprocessOptions":
    from streetlore.importers.postprocessing import PostprocessOptions

    require_choice("heading", heading_mode, _HEADING_MODES)
    require_range("heading-offset", heading_offset_deg, -360, 360)
    require_range("link-within", max_link_length_m, *_LINK_LENGTH_LIMITS_M)
    if heading_offset_deg and heading_mode == "auto":
        raise InputError("--heading-offset needs --heading tag or --heading travel.")
    return PostprocessOptions(
        heading_mode=heading_mode,
        heading_offset_deg=heading_offset_deg,
        max_link_length_m=max_link_length_m,
    )


def _list_skipped_files(skip_reasons: dict[str, str]) -> list[SkippedFile]:
    return [{"file": name, "reason": reason} for name, reason in skip_reasons.items()]
