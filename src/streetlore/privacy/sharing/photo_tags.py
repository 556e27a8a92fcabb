"""The EXIF and XMP of an exported photo, built from its record so that no original tag survives."""

import math
from contextlib import suppress
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, tostring

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from streetlore.core.errors import InputError
from streetlore.geo.camera import FILM_DIAGONAL_MM
from streetlore.world.records import Panorama
from streetlore.world.release import XMP_NAMESPACE

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "streetlore": XMP_NAMESPACE,
}
_XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
_APP0_MARKER = b"\xff\xe0"  # JFIF.
_APP1_MARKER = b"\xff\xe1"  # EXIF or XMP.
_MAX_PAYLOAD_BYTES = 2**16 - 3  # A segment's 16-bit length includes its own two bytes.
_EXIF_VERSION = b"0232"
_GPS_VERSION = bytes([2, 3, 0, 0])
_PRIVATE_XMP_VERSION = 1
_MAX_ALTITUDE_M = 1e6  # A larger magnitude is a corrupt tag, and is omitted.
_MICROARCSECONDS_PER_MINUTE = 60 * 10**6
_MICROARCSECONDS_PER_DEGREE = 60 * _MICROARCSECONDS_PER_MINUTE


def get_capture_time(panorama: Panorama) -> datetime | None:
    """Return the capture time of `panorama`, or None if its record has no time of day."""
    timestamp = panorama.captured_corrected or panorama.captured or ""
    with suppress(ValueError):  # A data set's date column is stored as it was written.
        return datetime.fromisoformat(timestamp) if "T" in timestamp else None
    return None


def add_photo_tags(jpeg: bytes, panorama: Panorama) -> bytes:
    """Return `jpeg`, which has no metadata, with the pose, time and terms of `panorama`."""
    payloads = (_build_exif(panorama), _XMP_HEADER + _build_xmp(panorama))
    if max(map(len, payloads)) > _MAX_PAYLOAD_BYTES:
        raise InputError(f"The credit and licence of {panorama.id!r} exceed 64 KB. Shorten them.")
    segments = (_APP1_MARKER + (len(payload) + 2).to_bytes(2) + payload for payload in payloads)
    # Insert after the start-of-image marker, or after JFIF, which must stay the first segment.
    offset = 4 + int.from_bytes(jpeg[4:6]) if jpeg[2:4] == _APP0_MARKER else 2
    return b"".join([jpeg[:offset], *segments, jpeg[offset:]])


def _get_heading_deg(panorama: Panorama) -> float | None:
    return None if panorama.heading_source == "unknown" else round(panorama.heading_deg, 6) % 360


def _sanitize_text(text: str | None) -> str:
    """Replace the characters of `text` that XML and EXIF cannot hold with spaces."""
    return "".join(character if character.isprintable() else " " for character in text or "")


def _format_rights(panorama: Panorama) -> str:
    return _sanitize_text(", ".join(filter(None, [panorama.credit, panorama.licence])))


def _convert_to_rational(value: float) -> IFDRational:
    denominator = 10**6 if value < 1000 else 100  # The numerator has 32 bits.
    return IFDRational(round(value * denominator), denominator)


def _convert_to_sexagesimal(angle_deg: float) -> tuple[IFDRational, ...]:
    """Return the magnitude of `angle_deg` as degrees, minutes and seconds."""
    total_microarcseconds = round(abs(angle_deg) * _MICROARCSECONDS_PER_DEGREE)
    minutes, microarcseconds = divmod(total_microarcseconds, _MICROARCSECONDS_PER_MINUTE)
    return (*map(IFDRational, divmod(minutes, 60)), IFDRational(microarcseconds, 10**6))


def _build_exif(panorama: Panorama) -> bytes:
    exif = Image.Exif()
    exif.update({Base.Software: "Streetlore", Base.Orientation: 1})
    terms = {Base.Artist: _sanitize_text(panorama.credit), Base.Copyright: _format_rights(panorama)}
    exif.update({tag: text.encode() for tag, text in terms.items() if text})
    exif.get_ifd(IFD.GPSInfo).update(_build_gps_tags(panorama))
    exif.get_ifd(IFD.Exif).update(_build_capture_tags(panorama))
    return exif.tobytes()


def _build_gps_tags(panorama: Panorama) -> dict[int, object]:
    tags: dict[int, object] = {
        GPS.GPSVersionID: _GPS_VERSION,
        GPS.GPSLatitude: _convert_to_sexagesimal(panorama.lat),
        GPS.GPSLongitude: _convert_to_sexagesimal(panorama.lon),
        GPS.GPSLatitudeRef: "S" if panorama.lat < 0 else "N",
        GPS.GPSLongitudeRef: "W" if panorama.lon < 0 else "E",
    }
    if panorama.altitude_m is not None and abs(panorama.altitude_m) < _MAX_ALTITUDE_M:
        tags[GPS.GPSAltitude] = _convert_to_rational(abs(panorama.altitude_m))
        tags[GPS.GPSAltitudeRef] = bytes([panorama.altitude_m < 0])
    if (heading_deg := _get_heading_deg(panorama)) is not None:
        tags[GPS.GPSImgDirection] = _convert_to_rational(heading_deg)
        tags[GPS.GPSImgDirectionRef] = "T"  # True north.
    return tags


def _build_capture_tags(panorama: Panorama) -> dict[int, object]:
    tags: dict[int, object] = {Base.ExifVersion: _EXIF_VERSION}
    if capture_time := get_capture_time(panorama):
        tags[Base.DateTimeOriginal] = capture_time.strftime("%Y:%m:%d %H:%M:%S")
        tags[Base.SubsecTimeOriginal] = f"{capture_time.microsecond:06d}"
        if capture_time.tzinfo:
            utc_offset = capture_time.strftime("%z")  # +HHMM, which EXIF writes as +HH:MM.
            tags[Base.OffsetTimeOriginal] = f"{utc_offset[:3]}:{utc_offset[3:5]}"
    if panorama.fov_deg and panorama.width_px and panorama.height_px:
        focal_px = panorama.width_px / 2 / math.tan(math.radians(panorama.fov_deg / 2))
        focal_mm = focal_px * FILM_DIAGONAL_MM / math.hypot(panorama.width_px, panorama.height_px)
        # Panoramax derives a field of view only from both tags. The sensor's size is unknown, so
        # they describe a full-frame camera.
        tags[Base.FocalLength] = _convert_to_rational(focal_mm)
        tags[Base.FocalLengthIn35mmFilm] = max(round(focal_mm), 1)
    return tags


def _build_gpano_tags(panorama: Panorama) -> dict[str, object]:
    pose: dict[str, object] = {
        "PosePitchDegrees": f"{panorama.pitch_deg:f}",
        "PoseRollDegrees": f"{panorama.roll_deg:f}",
    }
    if panorama.fov_deg is not None:
        return pose if panorama.pitch_deg or panorama.roll_deg else {}
    full_width_px = round((panorama.width_px or 0) / panorama.crop_width)
    full_height_px = round((panorama.height_px or 0) / panorama.crop_height)
    return pose | {
        "ProjectionType": "equirectangular",
        "UsePanoramaViewer": "True",
        "PoseHeadingDegrees": _get_heading_deg(panorama),
        "FullPanoWidthPixels": full_width_px,
        "FullPanoHeightPixels": full_height_px,
        "CroppedAreaImageWidthPixels": panorama.width_px,
        "CroppedAreaImageHeightPixels": panorama.height_px,
        "CroppedAreaLeftPixels": round(panorama.crop_left * full_width_px),
        "CroppedAreaTopPixels": round(panorama.crop_top * full_height_px),
    }


def _build_xmp(panorama: Panorama) -> bytes:
    credit, licence = _sanitize_text(panorama.credit), _sanitize_text(panorama.licence)
    # Values that standard tags cannot hold exactly, which `world import` restores.
    private_tags = {
        "CameraTime": panorama.captured,
        "Sequence": _sanitize_text(panorama.sequence),
        "FieldOfViewDegrees": panorama.fov_deg,
        "Credit": credit,
        "Licence": licence,
        "Version": _PRIVATE_XMP_VERSION,
    }
    root = Element("x:xmpmeta", {f"xmlns:{prefix}": uri for prefix, uri in _NAMESPACES.items()})
    description = SubElement(SubElement(root, "rdf:RDF"), "rdf:Description", {"rdf:about": ""})
    for prefix, tags in (("GPano", _build_gpano_tags(panorama)), ("streetlore", private_tags)):
        for name, value in tags.items():
            if value not in (None, ""):
                SubElement(description, f"{prefix}:{name}").text = str(value)
    for name, container_tag, text in (
        ("dc:creator", "rdf:Seq", credit),
        ("dc:rights", "rdf:Alt", _format_rights(panorama)),
        ("xmpRights:UsageTerms", "rdf:Alt", licence),
    ):
        if text:
            language = {"xml:lang": "x-default"} if container_tag == "rdf:Alt" else {}
            container = SubElement(SubElement(description, name), container_tag)
            SubElement(container, "rdf:li", language).text = text
    return tostring(root, encoding="unicode").encode()
