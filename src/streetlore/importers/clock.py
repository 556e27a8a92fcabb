"""Converting the times that a camera records to true times."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from streetlore.core.errors import InputError, require_range

_MAX_OFFSET_S = 1e9  # About 30 years, which covers a clock that was reset to its factory date.
_UTC_OFFSET = re.compile(
    r"(?:utc|gmt)?\s*(?P<sign>[+-])(?P<hours>1?\d|0\d)(?::?(?P<minutes>[0-5]\d))?"
)


def parse_time_zone(name: str) -> tzinfo:
    """Return the time zone `name`, such as `Europe/Paris`, `UTC`, `+02:00` or `UTC-5`."""
    if match := _UTC_OFFSET.fullmatch(name.strip().lower()):
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        return timezone(offset if match["sign"] == "+" else -offset)
    try:
        return UTC if name.strip().upper() in ("UTC", "GMT", "Z") else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"timezone is {name!r}, but must be a name or an offset, such as Europe/Paris, UTC "
            "or +02:00."
        ) from None


@dataclass(frozen=True, slots=True)
class CameraClock:
    """The user's corrections to a camera's clock.

    Attributes:
        time_zone: The zone that the clock was set to. It overrides a zone in a file's metadata.
        offset_s: How far the clock was ahead of the true time.
    """

    time_zone: tzinfo | None = None
    offset_s: float = 0.0

    def __post_init__(self) -> None:
        require_range("clock-offset", self.offset_s, -_MAX_OFFSET_S, _MAX_OFFSET_S)

    def correct_time(self, camera_time: datetime, default_zone: tzinfo | None) -> datetime:
        """Return the true time of `camera_time`, in `default_zone` if no other zone is known."""
        time_zone = self.time_zone or camera_time.tzinfo or default_zone
        with suppress(OverflowError):  # The year would be outside 1 to 9999.
            camera_time -= timedelta(seconds=self.offset_s)
        return camera_time.replace(tzinfo=time_zone)

    def compute_unix_time_s(self, camera_time: datetime, path: Path) -> float:
        """Return the true Unix time of `camera_time`, which was read from the file `path`."""
        time_zone = self.time_zone or camera_time.tzinfo
        if time_zone is None:
            raise InputError(
                f"{path}: its time ({camera_time}) has no zone, so it cannot be matched to a "
                "track. Give the zone of the camera's clock with --timezone."
            )
        return camera_time.replace(tzinfo=time_zone).timestamp() - self.offset_s
