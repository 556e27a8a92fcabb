"""The JPEG that an export holds for a panorama: its own photo, or a rendered full sphere."""

from streetlore.views.jpeg import encode_jpeg, strip_metadata
from streetlore.views.photos import read_photo_bytes
from streetlore.views.pictures import MAX_WIDTH_PX, MIN_WIDTH_PX, Pictures
from streetlore.world.records import Panorama
from streetlore.world.store import World

_PAINTED_WIDTH_PX = 1664  # The width of StreetLearn's panoramas.


def read_stripped_photo(world: World, panorama: Panorama) -> bytes:
    """Return the photo of `panorama` without metadata, which only a linked original still has."""
    jpeg = read_photo_bytes(world.path, panorama)
    return strip_metadata(jpeg) if panorama.linked else jpeg


def render_full_sphere(pictures: Pictures, panorama: Panorama) -> tuple[Panorama, bytes]:
    """Render `panorama` from `pictures` as a full, level sphere at about its own resolution.

    Returns:
        The record that describes the rendering, and its JPEG.
    """
    width_fraction = panorama.crop_width if panorama.fov_deg is None else panorama.fov_deg / 360
    height_px = round((panorama.width_px or _PAINTED_WIDTH_PX) / width_fraction / 2)
    width_px = min(max(2 * height_px, MIN_WIDTH_PX), MAX_WIDTH_PX)
    sphere = panorama._replace(
        pitch_deg=0.0,
        roll_deg=0.0,
        width_px=width_px,
        height_px=width_px // 2,
        fov_deg=None,
        crop_left=0.0,
        crop_top=0.0,
        crop_width=1.0,
        crop_height=1.0,
    )
    return sphere, encode_jpeg(pictures.picture(panorama.id, width_px))
