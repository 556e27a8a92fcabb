"""Inferring a photo's projection: a full panorama, a cropped panorama or a rectilinear frame."""

import math

from streetlore.geo.camera import FILM_DIAGONAL_MM
from streetlore.importers.candidates import UnusableImageError
from streetlore.importers.exif import PhotoTags
from streetlore.world.records import Panorama

# The range of a plausible rectilinear lens.
MIN_FOV_DEG = 1.0
MAX_FOV_DEG = 170.0
_DEFAULT_FOV_DEG = 65.0  # A phone's main camera, along the longer side.
_MAX_RECTILINEAR_ASPECT_RATIO = 5  # A longer image is a stitched strip.
_MIN_RECTILINEAR_FOCAL_35_MM = 20  # 360 cameras report a shorter focal length, or none.
_ASPECT_TOLERANCE_PX = 2  # Resizing rounds the width and the height separately.
_CROP_ASPECT_TOLERANCE = 0.02  # Relative; likewise.
_MAX_CROP_FRACTION = 0.995  # A crop that covers more is a full side with a rounding error.
_MAX_QUOTED_CHARACTERS = 30  # Of a tag, in an error message.


def has_equirectangular_aspect(width_px: int, height_px: int) -> bool:
    """Return whether `width_px` is twice `height_px`, apart from rounding."""
    return abs(width_px - 2 * height_px) <= _ASPECT_TOLERANCE_PX


def compute_fov_deg(focal_px: float, width_px: float) -> float:
    """Return the horizontal field of view for a focal length `focal_px` and a `width_px`."""
    fov_deg = 2 * math.degrees(math.atan(width_px / 2 / focal_px))
    return min(max(fov_deg, MIN_FOV_DEG), MAX_FOV_DEG)


def infer_projection(
    panorama: Panorama, tags: PhotoTags, *, is_spherical: bool | None = None
) -> Panorama:
    """Return `panorama` with its crop or its field of view set.

    Args:
        panorama: A record with the image's size, and with `fov_deg` if a catalogue gave one.
        tags: The image's metadata.
        is_spherical: Whether the image is equirectangular; None to infer it.
    """
    width_px, height_px = panorama.width_px or 1, panorama.height_px or 1
    projection = (tags.projection or "").lower()
    if projection not in ("", "equirectangular"):
        raise UnusableImageError(
            f"its projection is {projection[:_MAX_QUOTED_CHARACTERS]!r}. "
            "Export it as equirectangular"
        )
    if is_spherical is None:
        if tags.exported.fov_deg:
            return panorama._replace(fov_deg=tags.exported.fov_deg)
        # Some phones take rectilinear 2:1 photos, which the focal length identifies.
        is_spherical = bool(projection) or (
            has_equirectangular_aspect(width_px, height_px)
            and (tags.focal_35_mm or 0) < _MIN_RECTILINEAR_FOCAL_35_MM
        )
    if is_spherical:
        return _apply_crop_tags(panorama._replace(fov_deg=None), tags, width_px, height_px)
    if max(width_px, height_px) > _MAX_RECTILINEAR_ASPECT_RATIO * min(width_px, height_px):
        raise UnusableImageError(
            f"the image ({width_px}x{height_px}) is a long strip with no GPano tags to position "
            "it on the sphere. Add them"
        )
    focal_px = _estimate_focal_px(width_px, height_px, tags.focal_35_mm)
    return panorama._replace(fov_deg=panorama.fov_deg or compute_fov_deg(focal_px, width_px))


def _apply_crop_tags(
    panorama: Panorama, tags: PhotoTags, width_px: int, height_px: int
) -> Panorama:
    if tags.crop:
        left, top, width, height = tags.crop
        # Resizing invalidates the tags' pixel counts, but not their ratios.
        if math.isclose(2 * width / height, width_px / height_px, rel_tol=_CROP_ASPECT_TOLERANCE):
            if width > _MAX_CROP_FRACTION:
                left, width = 0.0, 1.0
            if height > _MAX_CROP_FRACTION:
                top, height = 0.0, 1.0
            return panorama._replace(
                crop_left=left, crop_top=top, crop_width=width, crop_height=height
            )
    if not has_equirectangular_aspect(width_px, height_px):
        raise UnusableImageError(
            f"the image ({width_px}x{height_px}) is not a full panorama with aspect ratio 2:1, "
            "and no GPano crop tags fit it. Export it again from the camera's software"
        )
    return panorama


def _estimate_focal_px(width_px: int, height_px: int, focal_35_mm: float | None) -> float:
    if focal_35_mm:
        return focal_35_mm / FILM_DIAGONAL_MM * math.hypot(width_px, height_px)
    return max(width_px, height_px) / 2 / math.tan(math.radians(_DEFAULT_FOV_DEG / 2))
