"""Recognising an image that was taken down, after it has been resized or re-encoded.

The hash is the signs of 256 fixed random projections of the image's lowest DCT coefficients
(Charikar's SimHash), followed by its mean colour. The fraction of bits that differ estimates the
angle between two images, and 32 bytes of a 16 x 16 spectrum cannot be inverted to an image.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image, ImageOps

from streetlore.core.arrays import Array
from streetlore.core.errors import InputError
from streetlore.core.jit import map_on_threads
from streetlore.views.jpeg import open_image
from streetlore.views.photos import read_photo_bytes
from streetlore.world.hashes import hash_strings
from streetlore.world.records import Panorama
from streetlore.world.takedown import take_down_panoramas
from streetlore.world.writer import WorldWriter

_MAX_DISTANCE_BITS = 9  # Real copies differ by up to 6, and consecutive video frames by 11 or more.
_MAX_COLOUR_DIFFERENCE = 4  # In 8-bit levels. The bits alone ignore brightness and colour.
_MIN_CONTRAST = 0.5  # In 8-bit levels. A blank image's coefficients are only rounding noise.

# Stored hashes depend on all of the following.
_BIT_COUNT = 256
_FREQUENCY_COUNT = 16  # Along each axis.
_THUMBNAIL_PX = 64
_MIN_DECODED_PX = 192
_LUMA_WEIGHTS = (0.299, 0.587, 0.114)  # ITU-R BT.601.
_KEY_PREFIX = "perceptual:"
_TIME_HASH_LENGTH = 8
_ISO_SECONDS_LENGTH = len("2024-05-01T09:00:00")
# Derived from a hash function, because a random generator's stream may change between versions.
_SIGN_BYTES = hashlib.shake_128(b"Streetlore").digest(_BIT_COUNT * _FREQUENCY_COUNT**2)
_PROJECTIONS = (np.frombuffer(_SIGN_BYTES, np.uint8) % 2 * 2.0 - 1).reshape(_BIT_COUNT, -1)
# Amplitudes fall with frequency. Unweighted, the sky above the road would make all streets alike.
_FREQUENCY_WEIGHTS = np.hypot(*np.indices((_FREQUENCY_COUNT,) * 2))


def compute_perceptual_hash(content: bytes) -> str | None:
    """Decode the whole image file `content` and return its hash, or None if the image is blank."""
    with open_image(content) as image:
        draft = image.draft("RGB", (_MIN_DECODED_PX, _MIN_DECODED_PX))
        thumbnail = image.convert("RGB").resize(
            (_THUMBNAIL_PX, _THUMBNAIL_PX), Image.Resampling.BILINEAR, box=draft and draft[1]
        )
        thumbnail.getexif().update(image.getexif())
        pixels = np.asarray(ImageOps.exif_transpose(thumbnail), float)
    luma = pixels @ _LUMA_WEIGHTS
    if luma.std() < _MIN_CONTRAST:
        return None
    coefficients = cv2.dct(luma)[:_FREQUENCY_COUNT, :_FREQUENCY_COUNT] * _FREQUENCY_WEIGHTS
    bits = np.packbits((_PROJECTIONS * coefficients.ravel()).sum(axis=1) > 0)
    mean_colour = pixels.mean(axis=(0, 1)).round().astype(np.uint8)
    return bytes(np.append(bits, mean_colour)).hex()


def take_down_images(writer: WorldWriter, ids: Collection[str]) -> None:
    """Take down the panoramas `ids`, recording the hashes of their original and blurred photos."""
    content = writer.content
    blurred_ids = {blur.pano for blur in content.blurs}

    def list_takedown_keys(panorama: Panorama) -> list[str]:
        image_hashes = [panorama.perceptual_hash]
        if not panorama.perceptual_hash or panorama.id in blurred_ids:
            with suppress(InputError):  # A photo whose file is missing must still be taken down.
                jpeg = read_photo_bytes(writer.directory, panorama)
                image_hashes.append(compute_perceptual_hash(jpeg))
        return [_format_key(image_hash, panorama) for image_hash in image_hashes if image_hash]

    photos = [panorama for panorama in content.panoramas if panorama.image and panorama.id in ids]
    for keys in map_on_threads(list_takedown_keys, photos):
        content.takedowns |= dict.fromkeys(keys, False)
    take_down_panoramas(content, ids)


def find_copies(panoramas: Sequence[Panorama], ids: Collection[str]) -> set[str]:
    """Return the ids of the other `panoramas` whose photos are copies of those of `ids`."""
    originals = [
        panorama for panorama in panoramas if panorama.id in ids and panorama.perceptual_hash
    ]
    hash_index = PerceptualHashIndex(
        _format_key(original.perceptual_hash, original) for original in originals
    )
    return {
        candidate.id
        for candidate in panoramas
        if candidate.id not in ids
        for index in hash_index.find_matches(candidate)
        if not _is_adjacent_frame(candidate, originals[index])
    }


def _is_adjacent_frame(first: Panorama, second: Panorama) -> bool:
    """Return whether `first` and `second` have one size but two positions, as video frames do."""
    return first.width_px == second.width_px and (first.lat, first.lon) != (second.lat, second.lon)


class PerceptualHashIndex:
    """The perceptual hashes among `takedown_keys`; keys of other types are ignored."""

    def __init__(self, takedown_keys: Iterable[str]) -> None:
        entries = [key.split(":")[1:] for key in takedown_keys if key.startswith(_KEY_PREFIX)]
        self._words, self._colours = _parse_hashes([image_hash for image_hash, _ in entries])
        self._time_hashes = [time_hash for _, time_hash in entries]

    def find_matches(self, panorama: Panorama) -> list[int]:
        """Return the indices of the entries that are the same image as that of `panorama`."""
        if not (panorama.perceptual_hash and self._time_hashes):
            return []
        words, colour = _parse_hashes([panorama.perceptual_hash])
        distances_bits = np.bitwise_count(self._words ^ words).sum(axis=1)
        time_hash = _hash_capture_time(panorama)
        return [
            index
            for index in np.flatnonzero(distances_bits <= _MAX_DISTANCE_BITS).tolist()
            if np.abs(self._colours[index] - colour).max() <= _MAX_COLOUR_DIFFERENCE
            # The frames of a stationary camera also look alike, but have different times.
            and (not time_hash or self._time_hashes[index] in ("", time_hash))
        ]


def _format_key(perceptual_hash: str | None, panorama: Panorama) -> str:
    return f"{_KEY_PREFIX}{perceptual_hash}:{_hash_capture_time(panorama)}"


def _parse_hashes(hashes: list[str]) -> tuple[Array, Array]:
    """Return the (N, 4) uint64 words and the (N, 3) mean colours of hexadecimal `hashes`."""
    rows = np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8).reshape(-1, _BIT_COUNT // 8 + 3)
    return rows[:, :-3].copy().view(np.uint64), rows[:, -3:].astype(int)


def _hash_capture_time(panorama: Panorama) -> str:
    """Hash the time of `panorama` to the second, as editors may drop the rest; "" if unknown."""
    timestamp = panorama.captured or ""
    if "T" not in timestamp:
        return ""
    return hash_strings("time", timestamp[:_ISO_SECONDS_LENGTH])[:_TIME_HASH_LENGTH]
