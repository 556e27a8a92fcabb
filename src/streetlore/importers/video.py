"""Importing frames of an equirectangular video, at regular distances along a GPX track."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from streetlore.core.errors import InputError, import_extra
from streetlore.formats.files import compute_file_digest, format_filename
from streetlore.formats.gpx import GpxTrack
from streetlore.geo.sphere import compute_distance_m
from streetlore.importers.cameras import has_equirectangular_aspect
from streetlore.importers.candidates import ImageCandidate
from streetlore.importers.clock import CameraClock
from streetlore.importers.ingestion import Ingestion
from streetlore.importers.sequences import SEQUENCE_ID_LENGTH
from streetlore.views import jpeg
from streetlore.world.hashes import hash_strings
from streetlore.world.records import Panorama

_VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi")
# Self-contained formats only: others, such as playlists, would make FFmpeg open further files.
_FFMPEG_OPTIONS = {"format_whitelist": "mov,matroska,avi"}
_MAX_DURATION_S = 86_400  # One day. A corrupt header may claim any duration.
_TIME_STEP_S = 0.01  # The resolution at which the track is sampled; shorter than a frame.
_SEARCH_WINDOW_STEP_COUNT = 500  # The time steps whose distances are computed in one call.
_MIN_SEEK_S = 10.0  # Over a shorter gap, decoding every frame is faster than seeking.
_DEFAULT_FRAMES_PER_S = 30  # For a stream that declares no rate.
_PIXELS_PER_JPEG_BYTE = 5  # For the estimate of disk usage.


def is_video(path: Path) -> bool:
    """Return whether `path` is a file with the suffix of a supported video container."""
    return path.is_file() and path.suffix.lower() in _VIDEO_SUFFIXES


def import_video(
    ingestion: Ingestion,
    path: Path,
    track: GpxTrack,
    clock: CameraClock,
    start_time: str | None,
    frame_spacing_m: float,
) -> None:
    """Add frames of the video at `path`.

    Args:
        ingestion: The import.
        path: The video's file.
        track: Positions the frames by their times.
        clock: Corrects the start time.
        start_time: ISO 8601 on the camera's clock; None for the file's creation time.
        frame_spacing_m: The minimum distance between successive frames.
    """
    av = import_extra("av", "video", path)
    try:
        with path.open("rb") as file, av.open(file, options=_FFMPEG_OPTIONS) as container:
            pixel_count = _validate_video_stream(path, container)
            timestamp = start_time or container.metadata.get("creation_time")
            start_s = clock.compute_unix_time_s(_parse_start_time(path, timestamp), path)
            duration_s = min(container.duration / av.time_base, _MAX_DURATION_S)
            offsets_s = _select_frame_offsets_s(track, start_s, duration_s, frame_spacing_m)
            if not offsets_s:
                raise track.make_time_range_error("the video", start_s, start_s + duration_s)
            frames = _decode_frames(ingestion, path, container, offsets_s)
            ingestion.add_images(
                _iterate_candidates(path, frames, track, start_s),
                len(offsets_s),
                len(offsets_s) * pixel_count / _PIXELS_PER_JPEG_BYTE,
            )
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: the video cannot be read ({error.strerror}). Copy it again."
        ) from None


def _validate_video_stream(path: Path, container: Any) -> int:
    """Require an equirectangular stream in `container`, and return its pixels per frame."""
    if not container.streams.video or not container.duration:
        raise InputError(f"{path}: the file has no video stream. Check the path.")
    stream = container.streams.video[0]
    pixel_count: int = stream.width * stream.height
    if not has_equirectangular_aspect(stream.width, stream.height) or pixel_count > jpeg.MAX_PIXELS:
        raise InputError(
            f"{path}: expected a video with aspect ratio 2:1 and at most {jpeg.MAX_PIXELS:,} "
            f"pixels, got {stream.width}x{stream.height}. Export it as equirectangular from the "
            "camera's software."
        )
    return pixel_count


def _parse_start_time(path: Path, timestamp: str | None) -> datetime:
    try:
        return datetime.fromisoformat(timestamp or "")
    except ValueError:
        raise InputError(
            f"{path}: its start time ({timestamp or 'none'}) is not an ISO 8601 time. "
            "Give --start, such as 2024-05-01T09:30:00Z."
        ) from None


def _select_frame_offsets_s(
    track: GpxTrack, start_s: float, duration_s: float, spacing_m: float
) -> list[float]:
    """Return the seconds after `start_s` at which the camera has moved another `spacing_m`."""
    offsets_s = np.arange(0, duration_s, _TIME_STEP_S)
    lat_lon = track.interpolate_positions(start_s + offsets_s)[:, :2]
    is_on_track = ~np.isnan(lat_lon[:, 0])
    if not is_on_track.any():
        return []
    offsets_s, lat_lon = offsets_s[is_on_track], lat_lon[is_on_track]
    selected_indices = [0]
    window_start = 0
    while window_start < len(lat_lon):
        window = lat_lon[window_start : window_start + _SEARCH_WINDOW_STEP_COUNT]
        # Straight-line distance, so that a stationary receiver's jitter does not accumulate.
        is_distant = compute_distance_m(window, lat_lon[selected_indices[-1]]) >= spacing_m
        if is_distant.any():
            window_start += int(is_distant.argmax())
            selected_indices.append(window_start)
        else:
            window_start += _SEARCH_WINDOW_STEP_COUNT
    return list(offsets_s[selected_indices].tolist())


def _decode_frames(
    ingestion: Ingestion, path: Path, container: Any, offsets_s: list[float]
) -> Iterator[tuple[float, Any]]:
    """Yield the frame nearest to each of `offsets_s`, preceded by its own offset in seconds.

    A decoding error ends the iteration, and is recorded in `ingestion.skip_reasons`.
    """
    av = import_extra("av", "video", path)
    stream = container.streams.video[0]
    stream.thread_type = "AUTO"
    stream_start_s = float((stream.start_time or 0) * stream.time_base)
    half_frame_s = 0.5 / float(stream.average_rate or _DEFAULT_FRAMES_PER_S)
    frames = container.decode(stream)
    decoded_s = -np.inf
    try:
        for offset_s in offsets_s:
            if decoded_s >= offset_s - half_frame_s:
                continue
            if offset_s - max(decoded_s, 0) > _MIN_SEEK_S:
                container.seek(int((stream_start_s + offset_s) / stream.time_base), stream=stream)
                frames = container.decode(stream)
            for frame in frames:
                decoded_s = frame.time - stream_start_s
                if decoded_s >= offset_s - half_frame_s:
                    yield decoded_s, frame
                    break
    except av.FFmpegError as error:
        ingestion.skip_reasons[str(path)] = (
            f"it is damaged after {max(decoded_s, 0):.0f} s ({error.strerror})"
        )


def _iterate_candidates(
    path: Path, frames: Iterator[tuple[float, Any]], track: GpxTrack, start_s: float
) -> Iterator[ImageCandidate]:
    """Yield a candidate for each of `frames` whose time `track` covers."""
    video_digest = str(compute_file_digest(path))
    filename = format_filename(path)
    for offset_s, frame in frames:
        time_s = start_s + offset_s
        lat, lon, altitude_m = track.interpolate_positions(np.array([time_s]))[0].tolist()
        if np.isnan(lat):
            continue
        panorama = Panorama(
            f"{Path(filename).stem}-{round(1000 * offset_s):08d}",
            lat,
            lon,
            heading_deg=0.0,
            altitude_m=None if np.isnan(altitude_m) else altitude_m,
            heading_source="unknown",
            heading_check=None,
            provider="video",
            position_source="track",
            source=filename,
            sequence=video_digest[:SEQUENCE_ID_LENGTH],
            captured=datetime.fromtimestamp(time_s, UTC).isoformat(),
            origin=hash_strings(video_digest, f"{offset_s:.3f}"),
        )
        yield ImageCandidate(
            name=f"{path} at {offset_s:.2f} s",
            panorama=panorama,
            load_content=partial(jpeg.encode_jpeg, frame.to_ndarray(format="rgb24")),
            has_provisional_id=True,
        )
