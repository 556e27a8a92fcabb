"""GPX tracks, which give the camera's position at any time of a recording."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from streetlore.core.arrays import FloatArray, IntArray
from streetlore.core.errors import InputError
from streetlore.geo.sphere import compute_distance_m, wrap_angle_deg

MAX_TRACK_BYTES = 256 * 2**20  # The points are held in memory.
MAX_GAP_S = 30.0  # Over a longer gap, a moving camera may have left the straight line.
_STATIONARY_DISTANCE_M = 10.0  # Loggers pause at a standstill; such a gap hides no movement.
_MIN_GAP_S = 1e-9  # Avoids division by zero where two points have the same time.


@dataclass(frozen=True, slots=True, eq=False)
class GpxTrack:
    """The N timestamped points of a GPX file, in order of time.

    Attributes:
        path: The file, for error messages.
        times_s: (N,) Unix times.
        positions: (N, 3) latitude and longitude in degrees, and altitude in metres or NaN.
        segment_indices: (N,) the index of each point's `trkseg`, an uninterrupted recording.
    """

    path: Path
    times_s: FloatArray
    positions: FloatArray
    segment_indices: IntArray

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read the track points of `path` that have a time."""
        if not path.is_file() or path.stat().st_size > MAX_TRACK_BYTES:
            raise InputError(
                f"{path}: the file is missing or exceeds {MAX_TRACK_BYTES >> 20} MB. "
                "Check the path, or split the track."
            )
        points = np.array(sorted(_read_track_points(path)), float).reshape(-1, 5)
        if len(points) < 2:
            raise InputError(
                f"{path}: expected at least 2 track points with times, got {len(points)}. "
                "Export a recorded track."
            )
        is_in_range = (np.abs(points[:, 1:3]) <= (90, 180)).all(axis=1)
        if not is_in_range.all():
            lat, lon = points[~is_in_range][0, 1:3]
            raise InputError(
                f"{path}: the point ({lat:g}, {lon:g}) exceeds latitude 90 or longitude 180 "
                "degrees. Remove it."
            )
        return cls(path, points[:, 0], points[:, 1:4], points[:, 4].astype(int))

    def interpolate_positions(self, times_s: FloatArray) -> FloatArray:
        """Interpolate `positions` linearly at the (M,) Unix times `times_s`.

        Returns:
            (M, 3) positions; NaN outside the track, between segments, and in a gap of over
            `MAX_GAP_S` during which the camera moved.
        """
        end_indices = np.searchsorted(self.times_s, times_s).clip(1, len(self.times_s) - 1)
        start_indices = end_indices - 1
        starts, ends = self.positions[start_indices], self.positions[end_indices]
        gaps_s = self.times_s[end_indices] - self.times_s[start_indices]
        fractions = (times_s - self.times_s[start_indices]) / np.maximum(gaps_s, _MIN_GAP_S)
        offsets = ends - starts
        offsets[:, 1] = wrap_angle_deg(offsets[:, 1])  # The track may cross the antimeridian.
        positions = starts + fractions[:, None] * offsets
        positions[:, 1] = wrap_angle_deg(positions[:, 1])

        is_same_segment = self.segment_indices[end_indices] == self.segment_indices[start_indices]
        is_stationary = compute_distance_m(starts[:, :2], ends[:, :2]) < _STATIONARY_DISTANCE_M
        is_continuous = is_same_segment & ((gaps_s <= MAX_GAP_S) | is_stationary)
        is_at_point = (fractions == 0) | (fractions == 1)
        is_valid = (is_continuous & (fractions > 0) & (fractions < 1)) | is_at_point
        return np.where(is_valid[:, None], positions, np.nan)

    def make_time_range_error(self, subject: str, start_s: float, end_s: float) -> InputError:
        """Return the error for `subject`, captured from `start_s` to `end_s`, missing the track."""
        track_range = _format_time_range(self.times_s[0], self.times_s[-1])
        return InputError(
            f"{self.path}: the track covers {track_range}, but the times of {subject} run from "
            f"{_format_time_range(start_s, end_s)}, outside it or in its gaps. "
            "Check --timezone and --clock-offset."
        )


def _read_track_points(path: Path) -> list[tuple[float, ...]]:
    """Return (Unix time, latitude, longitude, altitude, segment) for the points in `path`."""
    points: list[tuple[float, ...]] = []
    segment_index = 0
    try:
        for _, element in ElementTree.iterparse(path):
            tag = element.tag.rpartition("}")[2]
            if tag == "trkseg":
                segment_index += 1
            elif tag == "trkpt":
                if time_text := (element.findtext("{*}time") or "").strip():
                    timestamp = datetime.fromisoformat(time_text.upper())
                    # GPX specifies UTC for times that have no zone.
                    time_s = timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()
                    altitude_text = (element.findtext("{*}ele") or "").strip() or "nan"
                    position = (element.attrib["lat"], element.attrib["lon"], altitude_text)
                    points.append((time_s, *map(float, position), segment_index))
                element.clear()
    except (ElementTree.ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: invalid GPX at point {len(points) + 1} ({error}). Correct the file, or "
            "export it again."
        ) from None
    return points


def _format_time_range(start_s: float, end_s: float) -> str:
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in (start_s, end_s))
    return f"{start:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S} UTC"
