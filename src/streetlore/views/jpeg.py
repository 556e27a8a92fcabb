"""Decoding untrusted image files within size limits, and encoding JPEGs without metadata."""

import hashlib
import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from streetlore.core.arrays import Pixels
from streetlore.core.errors import InputError

MAX_PIXELS = 200_000_000  # 600 MB once decoded.
MAX_SIDE_PX = 32_000  # OpenCV's `remap` takes sides below 32,767.
MAX_FILE_BYTES = 512 * 2**20
_JPEG_QUALITY = 92

_START_OF_IMAGE = b"\xff\xd8"
_END_OF_IMAGE = b"\xff\xd9"
_START_OF_SCAN_CODE = 0xDA
_JFIF_CODE = 0xE0
_COMMENT_CODE = 0xFE
# APP0 (JFIF) and APP14 (Adobe) are needed for decoding. The other APP segments hold EXIF and XMP,
# with thumbnails, serial numbers and names.
_METADATA_CODES = {*range(0xE1, 0xEE), 0xEF, _COMMENT_CODE}
# Excludes stuffed zeros, restart markers and fill bytes, which occur inside scan data.
_MARKER_PATTERN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")

# By magic number. `Image.open` is bypassed because its own size limit is below MAX_PIXELS.
_READERS: dict[bytes, Callable[[IO[bytes]], Image.Image]] = {
    _START_OF_IMAGE: JpegImagePlugin.JpegImageFile,
    b"\x89P": PngImagePlugin.PngImageFile,
    b"RI": WebPImagePlugin.WebPImageFile,
}
# Values of the EXIF Orientation tag.
_NON_UPRIGHT_ORIENTATIONS = range(2, 9)
_TRANSPOSED_ORIENTATIONS = range(5, 9)


class ImageError(InputError):
    """An image file is unusable. The caller prefixes the file's name to the message."""


@contextmanager
def open_image(source: bytes | IO[bytes]) -> Iterator[Image.Image]:
    """Open `source` without decoding it. A decoding error inside the block raises `ImageError`."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    reader = _READERS.get(file.read(2))
    file.seek(0)
    if reader is None:
        raise ImageError("it is damaged, or is not JPEG, PNG or WebP. Export it as JPEG")
    try:
        with reader(file) as image:
            _validate_size(image)
            yield image
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, struct.error) as error:
        raise ImageError(f"the photo is damaged ({error}). Copy it again") from None


def _validate_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE_PX:
        raise ImageError(
            f"its size is {image.width}x{image.height}, but the limits are {MAX_PIXELS // 10**6} "
            f"megapixels and {MAX_SIDE_PX:,} px a side. Export it at a lower resolution"
        )


def get_upright_size(image: Image.Image) -> tuple[int, int]:
    """Return the width and height of `image` after applying its EXIF orientation."""
    is_transposed = _get_orientation(image) in _TRANSPOSED_ORIENTATIONS
    return (image.height, image.width) if is_transposed else image.size


def is_upright_jpeg(image: Image.Image) -> bool:
    """Return whether `image` is a JPEG whose EXIF orientation needs no rotation or flip."""
    return image.format == "JPEG" and _get_orientation(image) not in _NON_UPRIGHT_ORIENTATIONS


def _get_orientation(image: Image.Image) -> object:
    return image.getexif().get(ExifTags.Base.Orientation)


def decode_image(content: bytes, min_width_px: int | None = None) -> Pixels:
    """Decode `content` to upright RGB. A JPEG may be downscaled, but not below `min_width_px`."""
    with open_image(content) as image:
        if min_width_px:
            scale = min_width_px / get_upright_size(image)[0]
            min_size_px = (max(1, int(image.width * scale)), max(1, int(image.height * scale)))
            image.draft("RGB", min_size_px)
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def encode_jpeg(pixels: Pixels) -> bytes:
    """Encode `pixels` as a JPEG with no metadata."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=_JPEG_QUALITY)
    return buffer.getvalue()


def compute_content_hash(content: bytes) -> str:
    """Return the SHA-256 of the image file `content`, ignoring a JPEG's metadata."""
    is_jpeg = content.startswith(_START_OF_IMAGE)
    return hashlib.sha256(_remove_metadata_segments(content) if is_jpeg else content).hexdigest()


def strip_metadata(content: bytes) -> bytes:
    """Return `content` as an upright JPEG with no metadata; losslessly if it is an upright JPEG."""
    with open_image(content) as image:
        is_lossless = is_upright_jpeg(image)
    return _remove_metadata_segments(content) if is_lossless else encode_jpeg(decode_image(content))


def _remove_metadata_segments(content: bytes) -> bytes:
    """Remove the metadata of the JPEG `content`, and its trailer, which often holds a preview."""
    segments, offset = [content[:2]], 2
    while match := _MARKER_PATTERN.search(content, offset):
        marker, start = match[0], match.start()
        if marker == _END_OF_IMAGE:
            return b"".join([*segments, _END_OF_IMAGE])
        offset = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        if marker[1] == _START_OF_SCAN_CODE:
            next_match = _MARKER_PATTERN.search(content, offset)
            offset = next_match.start() if next_match else len(content)
        if marker[1] == _JFIF_CODE:
            # APP0 may end with a thumbnail, or be one. Keep a 16-byte header with a 0x0 thumbnail.
            if content[start + 4 : start + 9] == b"JFIF\0":
                segments.append(marker + b"\0\x10" + content[start + 4 : start + 16] + b"\0\0")
        elif marker[1] not in _METADATA_CODES:
            segments.append(content[start:offset])
    raise ImageError("the photo is damaged (its file is truncated). Copy it again")
