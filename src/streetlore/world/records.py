"""The records of a world.

The fields of a stored record are in the order of its SQL columns. Their names are public, as keys
in JSON output and in releases.
"""

import math
from typing import NamedTuple, Self

OBJECT_BLUR_CLASSES = ("person", "vehicle")
BLUR_CLASSES = ("head", "plate", "review", *OBJECT_BLUR_CLASSES)
# The values of `world blur --blur-regions`.
FACES_PLATES_REGIONS = "faces-plates"
OBJECT_REGIONS = "objects"
BLUR_REGIONS = (FACES_PLATES_REGIONS, OBJECT_REGIONS)
_PIXEL_TOLERANCE = 1e-6  # A fraction computed from a whole pixel must round back to that pixel.


class Panorama(NamedTuple):
    """A camera pose and its image. The angles are those of the image's centre.

    Attributes:
        heading_source: Where `heading_deg` came from.
        heading_check: How `heading_deg` was checked; None until it has been.
        tag_heading_deg: The heading that the photo's tags or its service reported.
        tag_source: Where `tag_heading_deg` was read.
        provider: One of graph, photos, video, streetlearn, panoramax, mapillary and release.
        source: The name of the file that it was imported from.
        captured: The capture time in ISO 8601, by the camera's clock.
        release: The name of the release that provided the image.
        image: The SHA-256 of the image file.
        linked: The path of that file, if it is not in the world's `images` directory.
        origin: The digest of the image as it was first imported, before any blurring.
        blurred: What blurred the image: source, detector or review.
        fov_deg: The horizontal field of view of a perspective photo; None if equirectangular.
        crop_left: With the other three crop fields, the part of the sphere that the image covers,
            in fractions of the full equirectangular image.
        captured_corrected: `captured` with its time zone and clock offset applied, if either is
            known from another source.
        position_source: For a photo, tag or track, if that was recorded.
        perceptual_hash: Of the image as it was first imported; it survives resizing.
    """

    id: str
    lat: float
    lon: float
    heading_deg: float
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    altitude_m: float | None = None

    heading_source: str = "graph"
    heading_check: str | None = "none"
    tag_heading_deg: float | None = None
    tag_source: str | None = None

    provider: str = "graph"
    source: str | None = None
    sequence: str | None = None
    captured: str | None = None
    credit: str | None = None
    licence: str | None = None
    release: str | None = None

    image: str | None = None
    linked: str | None = None
    origin: str | None = None
    blurred: str | None = None
    width_px: int | None = None
    height_px: int | None = None
    fov_deg: float | None = None
    crop_left: float = 0.0
    crop_top: float = 0.0
    crop_width: float = 1.0
    crop_height: float = 1.0

    captured_corrected: str | None = None
    position_source: str | None = None
    perceptual_hash: str | None = None

    @property
    def has_seam(self) -> bool:
        """Whether the image spans 360 degrees, so that its right edge adjoins its left."""
        return self.fov_deg is None and self.crop_width == 1

    @property
    def projection_parameters(self) -> tuple[float, ...]:
        """The values that levelling the image depends on. The heading only labels its centre."""
        crop = self.crop_left, self.crop_top, self.crop_width, self.crop_height
        return tuple(
            float(value or 0) for value in (self.pitch_deg, self.roll_deg, self.fov_deg, *crop)
        )

    @property
    def period_px(self) -> int:
        """The width after which the image's columns repeat, or 0 if it has no seam."""
        return (self.width_px or 0) if self.has_seam else 0

    @property
    def is_full_sphere(self) -> bool:
        """Whether the image covers every direction."""
        return self.has_seam and self.crop_height == 1


class Link(NamedTuple):
    """A directed edge, whose `source` and `target` are indices into the world's panoramas."""

    source: int
    target: int
    heading_deg: float


class StreetObject(NamedTuple):
    """An object of a painted world, whose base is at `lat`, `lon`.

    Attributes:
        id: From 1; the value of its pixels in an object mask.
        kind: One of `streetlore.scene.solids.CLASSES`.
    """

    id: int
    kind: str
    colour: str
    lat: float
    lon: float
    height_m: float


class Landmark(NamedTuple):
    """An object that was located from images, whose base is at `lat`, `lon`.

    Attributes:
        kind: Its object class.
        height_m: The height of its top above the ground, if known.
        radius_m: The uncertainty of its position.
    """

    id: str
    kind: str
    lat: float
    lon: float
    height_m: float | None
    confidence: float
    radius_m: float


class BlurBox(NamedTuple):
    """A box to blur, in fractions of the upright image.

    Attributes:
        pano: The panorama's id.
        kind: One of `BLUR_CLASSES`.
        right: Greater than 1 if the box crosses the seam.
    """

    pano: str
    kind: str
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_pixels(
        cls, pano: str, kind: str, box_px: tuple[float, ...], size_px: tuple[int, int]
    ) -> Self:
        """Normalise `box_px` (left, top, right, bottom) by the image's width and height."""
        fractions = (edge / side for edge, side in zip(box_px, size_px * 2, strict=True))
        return cls(pano, kind, *fractions)

    def to_pixels(self, width_px: int, height_px: int) -> tuple[int, int, int, int]:
        """Return the left, top, right and bottom of the whole pixels that cover the box.

        The result has at least one pixel. Its right edge may exceed `width_px` at the seam.
        """
        left = min(math.floor(self.left * width_px + _PIXEL_TOLERANCE), width_px - 1)
        top = min(math.floor(self.top * height_px + _PIXEL_TOLERANCE), height_px - 1)
        right = math.ceil(self.right * width_px - _PIXEL_TOLERANCE)
        bottom = math.ceil(self.bottom * height_px - _PIXEL_TOLERANCE)
        return left, top, max(right, left + 1), min(max(bottom, top + 1), height_px)


class BlurSearch(NamedTuple):
    """The outcome of running the blur detectors on one photo.

    Attributes:
        regions: What was searched for: one of `BLUR_REGIONS`.
        uncertain_boxes: The detections that were not blurred, by decreasing score.
    """

    regions: str
    uncertain_boxes: tuple[BlurBox, ...] = ()
