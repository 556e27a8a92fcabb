"""Importing panoramic and rectilinear photos, positioned by their tags or by a GPX track."""

import warnings
from collections import defaultdict
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from streetlore.core.progress import track_items
from streetlore.formats.files import format_filename
from streetlore.formats.gpx import GpxTrack
from streetlore.importers.cameras import infer_projection
from streetlore.importers.candidates import ImageCandidate, UnusableImageError, read_image_file
from streetlore.importers.clock import CameraClock
from streetlore.importers.exif import PhotoTags, read_tags
from streetlore.importers.ingestion import Ingestion
from streetlore.importers.sequences import SEQUENCE_ID_LENGTH
from streetlore.views import jpeg
from streetlore.world.hashes import hash_strings
from streetlore.world.records import Panorama

# Includes formats that cannot be decoded, so that such files are reported and not ignored.
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".heic", ".insp", ".dng"}
_GRAPH_PROVIDERS = ("graph", "streetlearn")  # Their nodes take a photo that is named by their id.

_Position = tuple[float, float, float | None]  # Latitude, longitude, and altitude in metres.


def find_photos(source_path: Path, world_path: Path) -> list[Path]:
    """Return the photos at or under `source_path`, except hidden ones and those in `world_path`."""
    if source_path.is_file():
        return [source_path]
    world_path = world_path.resolve()
    is_extracted_archive = world_path in source_path.resolve().parents
    return sorted(
        path
        for path in source_path.rglob("*")
        if path.suffix.lower() in _PHOTO_SUFFIXES
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(source_path).parts)
        and (is_extracted_archive or world_path not in path.resolve().parents)
    )


def import_photos(
    ingestion: Ingestion, paths: list[Path], track: GpxTrack | None, clock: CameraClock
) -> None:
    """Add the photos in `paths`. One named after a node of an imported graph becomes its image.

    Args:
        ingestion: The import.
        paths: The photos' files.
        track: Positions the photos by their times; None to use their GPS tags.
        clock: Corrects those times.
    """
    track_positions = _locate_on_track(paths, track, clock) if track else None

    def make_candidate(path: Path) -> ImageCandidate:
        filename = format_filename(path)
        pano_id = Path(filename).stem
        graph_node = ingestion.find_panorama(pano_id)
        if graph_node and graph_node.provider in _GRAPH_PROVIDERS:
            return ImageCandidate(
                name=str(path),
                panorama=graph_node._replace(
                    source=filename, origin=None, blurred=None, linked=None
                ),
                load_content=partial(read_image_file, path),
                path=path,
                add_metadata=_add_spherical_projection,
            )
        return ImageCandidate(
            name=str(path),
            panorama=Panorama(
                pano_id,
                lat=0.0,
                lon=0.0,
                heading_deg=0.0,
                heading_source="unknown",
                heading_check=None,
                provider="photos",
                source=filename,
            ),
            load_content=partial(read_image_file, path),
            path=path,
            add_metadata=partial(_add_photo_metadata, path, track_positions, clock),
            has_provisional_id=True,
            has_clock_correction=clock != CameraClock(),
        )

    size_bytes = sum(path.stat().st_size for path in paths)
    ingestion.add_images(map(make_candidate, paths), len(paths), size_bytes)


def _add_spherical_projection(panorama: Panorama, image: Image.Image) -> Panorama:
    return infer_projection(panorama, read_tags(image), is_spherical=True)


def _add_photo_metadata(
    path: Path,
    track_positions: dict[Path, _Position] | None,
    clock: CameraClock,
    panorama: Panorama,
    image: Image.Image,
) -> Panorama:
    """Return `panorama` with the pose, times and projection of `image`, opened from `path`."""
    tags = read_tags(image)
    if track_positions is None:
        lat, lon, altitude_m = _get_tagged_position(tags)
    elif path in track_positions:
        lat, lon, altitude_m = track_positions[path]
    elif tags.capture_time:
        raise UnusableImageError(
            f"its time ({tags.capture_time}) is outside the track or in a gap of it"
        )
    else:
        raise UnusableImageError("it has no time to match to the track")

    aspect_ratio = round(max(image.size) / min(image.size), 1)
    camera_key = (path.resolve().parent.name, tags.camera, aspect_ratio)
    sequence_key = tags.exported.sequence or tags.sequence or camera_key
    # An exported photo's EXIF has the corrected time, but takedowns identify it by the camera's.
    camera_time = tags.exported.camera_time or tags.capture_time
    captured = camera_time.isoformat() if camera_time else None
    captured_corrected = None
    if tags.capture_time:
        captured_corrected = clock.correct_time(tags.capture_time, tags.gps_zone).isoformat()
    return infer_projection(panorama, tags)._replace(
        lat=lat,
        lon=lon,
        altitude_m=altitude_m,
        position_source="tag" if track_positions is None else "track",
        pitch_deg=tags.pitch_deg,
        roll_deg=tags.roll_deg,
        heading_deg=(tags.heading_deg or 0.0) % 360,
        tag_heading_deg=tags.heading_deg,
        tag_source=tags.heading_source,
        sequence=hash_strings(ascii(sequence_key))[:SEQUENCE_ID_LENGTH],
        captured=captured,
        captured_corrected=None if captured_corrected == captured else captured_corrected,
        credit=tags.exported.credit,
        licence=tags.exported.licence,
    )


def _get_tagged_position(tags: PhotoTags) -> _Position:
    # A receiver without a fix writes zeros.
    if tags.lat is None or tags.lon is None or not (tags.lat or tags.lon):
        raise UnusableImageError("it has no GPS position. Geotag it, or give --gpx")
    if abs(tags.lat) > 90 or abs(tags.lon) > 180:
        raise UnusableImageError(
            f"its position ({tags.lat:g}, {tags.lon:g}) exceeds latitude 90 or longitude 180 "
            "degrees. Geotag it again"
        )
    return tags.lat, tags.lon, tags.altitude_m


def _locate_on_track(
    paths: list[Path], track: GpxTrack, clock: CameraClock
) -> dict[Path, _Position]:
    """Return the position of each of `paths` whose time `track` covers.

    Photos in one directory that have the same timestamp are spread evenly over that second.
    """
    bursts = defaultdict[tuple[Path, float], list[Path]](list)
    for path in track_items("Reading times", paths, len(paths)):
        if capture_time := _read_capture_time(path):
            bursts[path.parent, clock.compute_unix_time_s(capture_time, path)].append(path)
    times_s = {
        path: start_s + index / len(burst)
        for (_, start_s), burst in bursts.items()
        for index, path in enumerate(burst)
    }
    interpolated = track.interpolate_positions(np.array([*times_s.values()]))
    positions = {
        path: (lat, lon, None if np.isnan(altitude_m) else altitude_m)
        for path, (lat, lon, altitude_m) in zip(times_s, interpolated.tolist(), strict=True)
        if not np.isnan(lat)
    }
    if times_s and not positions:
        raise track.make_time_range_error(
            "the photos", min(times_s.values()), max(times_s.values())
        )
    return positions


def _read_capture_time(path: Path) -> datetime | None:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            jpeg.open_image(file) as image,
        ):
            return read_tags(image).capture_time
    except (jpeg.ImageError, OSError):
        return None  # `Ingestion` reports the file when it loads it.
