"""Parsers for EXIF and XMP values. Each returns None for a value that is absent or malformed."""

import math
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

# Any separators are accepted, since EXIF, ISO 8601 and Mapillary's apps each have their own.
_TIMESTAMP = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)(?:[._](\d+))?")
_ZONE_SUFFIX = re.compile(r"(?:[+-]\d\d:\d\d|Z)$")


def parse_rational(value: Any) -> float | None:
    """Return `value`, a number or an XMP fraction, as a finite float.

    >>> parse_rational("1763/10"), parse_rational("1/0")
    (176.3, None)
    """
    with suppress(TypeError, ValueError, ZeroDivisionError, OverflowError):
        numerator, _, denominator = (
            value.partition("/") if isinstance(value, str) else (value, "", "")
        )
        number = float(numerator) / float(denominator or 1)
        return number if math.isfinite(number) else None
    return None


def parse_coordinate_deg(
    components: object, hemisphere: object, xmp_text: str | None
) -> float | None:
    """Return a latitude or longitude in signed degrees.

    Args:
        components: EXIF's degrees, minutes and seconds.
        hemisphere: EXIF's N, S, E or W.
        xmp_text: XMP's form of both, which is used if `components` is None.

    >>> parse_coordinate_deg(None, None, "4,30.0S")
    -4.5
    """
    if components is None and xmp_text:
        components, hemisphere = tuple(xmp_text.rstrip("NSEW").split(",")), xmp_text[-1]
    parts = components if isinstance(components, tuple) else (components,)
    numbers = [parse_rational(part) for part in parts]
    if not numbers or None in numbers:
        return None
    angle_deg = sum((number or 0) / 60.0**power for power, number in enumerate(numbers[:3]))
    return -abs(angle_deg) if str(hemisphere).upper().startswith(("S", "W")) else angle_deg


def parse_timestamp(
    timestamp: object, subseconds: object = None, utc_offset: object = None
) -> datetime | None:
    """Return the time in `timestamp`, completed by EXIF's separate `subseconds` and `utc_offset`.

    >>> parse_timestamp("2020:12:04 09:48:18", "25", "+01:00").isoformat()
    '2020-12-04T09:48:18.250000+01:00'
    """
    if match := _TIMESTAMP.match(str(timestamp)):
        year, month, day, hour, minute, second, fraction = match.groups()
        fraction = fraction or re.sub(r"\D", "", str(subseconds)) or "0"
        zone_match = _ZONE_SUFFIX.search(f"{timestamp}{utc_offset or ''}".strip("\0 "))
        zone = zone_match[0] if zone_match else ""
        with suppress(ValueError):
            return datetime.fromisoformat(
                f"{year}-{month}-{day}T{hour}:{minute}:{second}.{fraction}{zone}"
            )
    return None
