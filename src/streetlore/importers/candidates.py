"""The record in which an importer passes an image to `Ingestion`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from streetlore.core.errors import InputError
from streetlore.views import jpeg
from streetlore.world.records import Panorama


class UnusableImageError(InputError):
    """One image is skipped and the import continues. The message is the reported reason."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ImageCandidate:
    """An image that an importer proposes to add to a world.

    Attributes:
        name: Identifies the image in messages and in the list of skipped files.
        panorama: The fields that are known before the image is opened.
        load_content: Returns the encoded image.
        path: The image's file, if the world can link to it.
        add_metadata: Returns `panorama` completed with the opened image's metadata.
        has_provisional_id: Whether `panorama.id` is only derived from a filename. Duplicates are
            then detected by content, and an id that is in use gets a suffix.
        is_replacement: Whether it supersedes a different image that the world has for this id.
        has_clock_correction: Whether the user has given the camera's time zone or clock offset.
    """

    name: str
    panorama: Panorama
    load_content: Callable[[], bytes]
    path: Path | None = None
    add_metadata: Callable[[Panorama, Image.Image], Panorama] = lambda panorama, _: panorama
    has_provisional_id: bool = False
    is_replacement: bool = False
    has_clock_correction: bool = False


def read_image_file(path: Path) -> bytes:
    """Return the content of `path`; raise `UnusableImageError` if it is unreadable or too large."""
    try:
        if path.stat().st_size > jpeg.MAX_FILE_BYTES:
            raise UnusableImageError(
                f"the file exceeds {jpeg.MAX_FILE_BYTES >> 20} MB. Export it at a smaller size"
            )
        return path.read_bytes()
    except OSError as error:
        raise UnusableImageError(f"it cannot be read ({error.strerror}). Check the file") from None
