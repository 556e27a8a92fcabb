"""Writing a world as tagged JPEGs, for the upload tools of Mapillary and Panoramax."""

import logging
from collections.abc import Sequence
from pathlib import Path

from streetlore.core import progress
from streetlore.core.jit import map_on_threads
from streetlore.formats.files import format_photo_name
from streetlore.privacy.sharing.images import read_stripped_photo, render_full_sphere
from streetlore.privacy.sharing.options import ExportOptions
from streetlore.privacy.sharing.photo_tags import add_photo_tags, get_capture_time
from streetlore.views.pictures import Pictures
from streetlore.world.records import Panorama
from streetlore.world.store import World

logger = logging.getLogger(__name__)

_MAX_ASPECT_ERROR_PX = 2  # GPano needs square pixels, so a full sphere must be 2:1.


def write_photos(world: World, output_directory: Path, options: ExportOptions) -> tuple[int, int]:
    """Write each image of `world` to `output_directory` as `ID.jpg`.

    Returns:
        The number of photos, and the number of them that have no time of day.
    """
    pictures = Pictures(world)
    panoramas = [
        panorama for panorama in world.panoramas if panorama.image or world.kind == "painted"
    ]

    def write_photo(panorama: Panorama) -> None:
        aspect_error_px = abs((panorama.width_px or 0) - 2 * (panorama.height_px or 0))
        is_stretched = panorama.is_full_sphere and aspect_error_px > _MAX_ASPECT_ERROR_PX
        if is_stretched or not panorama.image:
            panorama, jpeg = render_full_sphere(pictures, panorama)
        else:
            jpeg = read_stripped_photo(world, panorama)
        tagged_jpeg = add_photo_tags(jpeg, options.apply_default_terms(panorama))
        # Ids that differ only in case may map to one file, which must fail instead of overwriting.
        with (output_directory / format_photo_name(panorama.id)).open("xb") as file:
            file.write(tagged_jpeg)

    list(progress.track_items("Exporting", map_on_threads(write_photo, panoramas), len(panoramas)))
    untimed_count = sum(get_capture_time(panorama) is None for panorama in panoramas)
    if untimed_count:
        logger.warning(
            "%d photos have no time of day, which Mapillary and Panoramax require.", untimed_count
        )
    _warn_about_naive_times(panoramas)
    return len(panoramas), untimed_count


def _warn_about_naive_times(panoramas: Sequence[Panorama]) -> None:
    naive_ids = [
        panorama.id
        for panorama in panoramas
        if (capture_time := get_capture_time(panorama)) and not capture_time.tzinfo
    ]
    if naive_ids:
        logger.warning(
            "Photos whose time has no zone: %d, such as %r. An uploader will assume one. To record "
            "it, import those photos alone with --timezone.",
            len(naive_ids),
            naive_ids[0],
        )
