"""Reading a photo's position, time, orientation and projection from its EXIF and XMP."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

from defusedxml import ElementTree
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from streetlore.importers.tag_values import parse_coordinate_deg, parse_rational, parse_timestamp
from streetlore.world.release import XMP_NAMESPACE

EXPORTED_HEADING_SOURCE = "streetlore"  # The source of a heading that `world export` wrote.
_PRIVATE_PREFIX = "streetlore:"  # Replaces `XMP_NAMESPACE` in the keys that `_read_xmp` returns.
_ZONE_RESOLUTION = timedelta(minutes=15)  # Every time zone's offset is a multiple of this.
_MAX_ZONE_OFFSET = timedelta(hours=14)  # The Line Islands.
_MAX_CLOCK_ERROR = timedelta(minutes=5)  # Under half of `_ZONE_RESOLUTION`, to be unambiguous.
_BELOW_SEA_LEVEL = (1, b"\1", "1")  # The encodings of GPSAltitudeRef = 1.
_MAX_CROP_RATIO = 1000  # A crop that is smaller than its sphere by more than this is malformed.
_MIN_FOV_DEG = 1  # A rectilinear field of view must be strictly between 0 and 180 degrees.
_MAX_FOV_DEG = 179


class ExportedTags(NamedTuple):
    """The private tags that `world export --form photos` writes; all None in any other photo."""

    camera_time: datetime | None
    sequence: str | None
    fov_deg: float | None
    credit: str | None
    licence: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class PhotoTags:
    """A photo's metadata. A field is None if its tag is absent or malformed.

    Attributes:
        heading_source: `exif`, `mapillary` (its old app's JSON), `gpano` or
            `EXPORTED_HEADING_SOURCE`.
        capture_time: On the camera's clock; naive unless the photo names its zone.
        gps_zone: The zone in which `capture_time` agrees with the GPS time.
        camera: The make and model.
        sequence: The id that Mapillary's app gave the recording.
        focal_35_mm: The focal length's equivalent on 35 mm film.
        projection: GPano's ProjectionType.
        crop: The left, top, width and height of the image, as fractions of the full sphere.
    """

    lat: float | None
    lon: float | None
    altitude_m: float | None
    heading_deg: float | None
    heading_source: str | None
    pitch_deg: float
    roll_deg: float
    capture_time: datetime | None
    gps_zone: timezone | None
    exported: ExportedTags
    camera: str
    sequence: str | None
    focal_35_mm: float | None
    projection: str | None
    crop: tuple[float, float, float, float] | None


def read_tags(image: Image.Image) -> PhotoTags:
    """Read the tags of `image`, preferring EXIF where XMP has the same tag."""
    exif = image.getexif()
    gps_ifd = exif.get_ifd(IFD.GPSInfo)
    exif_ifd = exif.get_ifd(IFD.Exif)
    xmp = _read_xmp(image)
    mapillary_tags = _parse_mapillary_description(exif.get(Base.ImageDescription))

    altitude_m = parse_rational(gps_ifd.get(GPS.GPSAltitude, xmp.get("GPSAltitude")))
    altitude_reference = gps_ifd.get(GPS.GPSAltitudeRef, xmp.get("GPSAltitudeRef"))
    if altitude_m and altitude_reference in _BELOW_SEA_LEVEL:
        altitude_m = -altitude_m
    heading_deg, heading_source = _select_heading(gps_ifd, xmp, mapillary_tags)
    capture_time = parse_timestamp(
        exif_ifd.get(Base.DateTimeOriginal)
        or xmp.get("DateTimeOriginal")
        or mapillary_tags.get("MAPCaptureTime"),
        exif_ifd.get(Base.SubsecTimeOriginal),
        exif_ifd.get(Base.OffsetTimeOriginal),
    )
    focal_35_mm = parse_rational(exif_ifd.get(Base.FocalLengthIn35mmFilm)) or 0
    return PhotoTags(
        lat=parse_coordinate_deg(
            gps_ifd.get(GPS.GPSLatitude), gps_ifd.get(GPS.GPSLatitudeRef), xmp.get("GPSLatitude")
        ),
        lon=parse_coordinate_deg(
            gps_ifd.get(GPS.GPSLongitude), gps_ifd.get(GPS.GPSLongitudeRef), xmp.get("GPSLongitude")
        ),
        altitude_m=altitude_m,
        heading_deg=heading_deg,
        heading_source=heading_source,
        pitch_deg=parse_rational(xmp.get("PosePitchDegrees")) or 0.0,
        roll_deg=parse_rational(xmp.get("PoseRollDegrees")) or 0.0,
        capture_time=capture_time,
        gps_zone=_infer_time_zone(capture_time, gps_ifd),
        exported=_read_exported_tags(xmp),
        camera=f"{exif.get(Base.Make)} {exif.get(Base.Model)}",
        sequence=str(mapillary_tags.get("MAPSequenceUUID", "")) or None,
        focal_35_mm=focal_35_mm if focal_35_mm > 0 else None,
        projection=xmp.get("ProjectionType"),
        crop=_read_crop(xmp),
    )


def _select_heading(
    gps_ifd: dict[int, Any], xmp: dict[str, str], mapillary_tags: dict[str, Any]
) -> tuple[float | None, str | None]:
    """Select a heading from `gps_ifd`, `mapillary_tags` or `xmp`, in that order but with 0 last.

    Returns:
        The heading in degrees, and its `PhotoTags.heading_source`.
    """
    headings_deg = {
        "exif": parse_rational(gps_ifd.get(GPS.GPSImgDirection, xmp.get("GPSImgDirection"))),
        "mapillary": parse_rational(mapillary_tags.get("TrueHeading")),
        "gpano": parse_rational(xmp.get("PoseHeadingDegrees")),
    }
    sources = [source for source, heading_deg in headings_deg.items() if heading_deg is not None]
    if not sources:
        return None, None
    selected_source = min(sources, key=lambda source: headings_deg[source] == 0)
    is_exported = f"{_PRIVATE_PREFIX}Version" in xmp
    return headings_deg[
        selected_source
    ], EXPORTED_HEADING_SOURCE if is_exported else selected_source


def _read_exported_tags(xmp: dict[str, str]) -> ExportedTags:
    fov_deg = parse_rational(xmp.get(f"{_PRIVATE_PREFIX}FieldOfViewDegrees")) or 0
    return ExportedTags(
        camera_time=parse_timestamp(xmp.get(f"{_PRIVATE_PREFIX}CameraTime")),
        sequence=xmp.get(f"{_PRIVATE_PREFIX}Sequence"),
        fov_deg=fov_deg if _MIN_FOV_DEG <= fov_deg <= _MAX_FOV_DEG else None,
        credit=xmp.get(f"{_PRIVATE_PREFIX}Credit"),
        licence=xmp.get(f"{_PRIVATE_PREFIX}Licence"),
    )


def _infer_time_zone(capture_time: datetime | None, gps_ifd: dict[int, Any]) -> timezone | None:
    """Return the zone in which `capture_time` is close to the GPS time in `gps_ifd`, if any.

    The GPS time does not replace `capture_time`: it is the last fix's, so frames may share it.
    """
    with suppress(TypeError, ValueError, KeyError, OverflowError, ZeroDivisionError):
        gps_date = parse_timestamp(f"{gps_ifd[GPS.GPSDateStamp]} 00:00:00Z")
        hours, minutes, seconds = map(float, gps_ifd[GPS.GPSTimeStamp])
        if capture_time and gps_date:
            gps_time = gps_date + timedelta(hours=hours, minutes=minutes, seconds=seconds)
            difference = capture_time.replace(tzinfo=UTC) - gps_time
            offset = round(difference / _ZONE_RESOLUTION) * _ZONE_RESOLUTION
            if abs(offset) <= _MAX_ZONE_OFFSET and abs(difference - offset) <= _MAX_CLOCK_ERROR:
                return timezone(offset)
    return None


def _read_crop(xmp: dict[str, str]) -> tuple[float, float, float, float] | None:
    """Return `PhotoTags.crop` from the GPano tags in `xmp`, or None if they are inconsistent."""

    def read_length_px(name: str) -> float:
        return parse_rational(xmp.get(f"{name}Pixels")) or 0

    full_width_px = read_length_px("FullPanoWidth")
    full_height_px = read_length_px("FullPanoHeight") or full_width_px / 2
    width_px = read_length_px("CroppedAreaImageWidth")
    height_px = read_length_px("CroppedAreaImageHeight")
    top_px = read_length_px("CroppedAreaTop")
    if not (
        0 < full_width_px / _MAX_CROP_RATIO <= width_px <= full_width_px
        and 0 < full_height_px / _MAX_CROP_RATIO <= height_px
        and 0 <= top_px <= full_height_px - height_px + 1
    ):
        return None
    return (
        read_length_px("CroppedAreaLeft") / full_width_px % 1,
        top_px / full_height_px,
        width_px / full_width_px,
        height_px / full_height_px,
    )


def _parse_mapillary_description(description: object) -> dict[str, Any]:
    """Return the JSON that Mapillary's old apps wrote in `description`, with the compass flat."""
    with suppress(TypeError, ValueError, AttributeError, RecursionError):
        record = json.loads(str(description))
        return {**record, **record.get("MAPCompassHeading", {})}
    return {}


def _read_xmp(image: Image.Image) -> dict[str, str]:
    """Return the XMP elements and attributes of `image` by their local names.

    Streetlore's own tags have `_PRIVATE_PREFIX`, so that another program's cannot match them.
    """
    values: dict[str, str] = {}
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        for element in ElementTree.fromstring(image.info["xmp"].rstrip(b"\0 ")).iter():
            for name, value in (*element.attrib.items(), (element.tag, element.text or "")):
                key = name.replace(f"{{{XMP_NAMESPACE}}}", _PRIVATE_PREFIX).rpartition("}")[2]
                values[key] = value.strip()
    return values
