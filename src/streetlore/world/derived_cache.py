"""Cached files that are each derived from one image, such as detections and features.

Files are named by the image's content, so they stay valid when the rest of the world changes. The
writer deletes those of an image that is blurred or taken down.
"""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from streetlore.formats.files import write_bytes
from streetlore.world.caches import CACHE_DIRECTORY_NAME, lock_caches
from streetlore.world.records import Panorama
from streetlore.world.store import World

SETTINGS_FILENAME = "settings.json"  # Informational: lookups use the hash in the directory's name.
_DIRECTORY_SUFFIX = ".derived"
_HASH_LENGTH = 24  # Hexadecimal digits.


class DerivedFileCache:
    """The files of one computation in a world's cache.

    Args:
        world: The world whose images the files are derived from.
        name: The prefix of the directory's name.
        settings: A JSON value with everything that the files depend on, besides the image.
    """

    def __init__(self, world: World, name: str, settings: object) -> None:
        self._world = world
        directory_name = f"{name}-{_hash_json(settings)}{_DIRECTORY_SUFFIX}"
        self.directory = world.path / CACHE_DIRECTORY_NAME / directory_name

    def get_path(self, panorama: Panorama, suffix: str) -> Path:
        """Return the path of the file for `panorama` with `suffix`, whether or not it exists."""
        return self.directory / f"{_compute_image_key(self._world.fingerprint, panorama)}{suffix}"

    def write_file(self, panorama: Panorama, path: Path, content: bytes) -> None:
        """Write `content` to `path`, unless the image of `panorama` was replaced or removed.

        On a read-only or full disk nothing is written, and no error is raised.
        """
        if self._world.get_current_revision() is None:
            return
        with suppress(OSError), lock_caches(self._world.path):
            current_world = self._world.get_current_revision()
            if current_world is None or panorama.id not in current_world:
                return
            current_key = _compute_image_key(current_world.fingerprint, current_world[panorama.id])
            if current_key == _compute_image_key(self._world.fingerprint, panorama):
                write_bytes(path, content)


def list_obsolete_files(
    world_path: Path, fingerprint: str, panoramas: Iterable[Panorama]
) -> list[Path]:
    """Return the derived files under `world_path` that belong to none of `panoramas`."""
    pattern = f"{CACHE_DIRECTORY_NAME}/*{_DIRECTORY_SUFFIX}/*"
    paths = [path for path in world_path.glob(pattern) if path.name != SETTINGS_FILENAME]
    if not paths:
        return []
    valid_keys = {_compute_image_key(fingerprint, panorama) for panorama in panoramas}
    return [path for path in paths if path.stem not in valid_keys]


def _compute_image_key(fingerprint: str, panorama: Panorama) -> str:
    """Identify a photo by its digest, and a painted image by the world's `fingerprint` and id."""
    image_identity = panorama.image or (fingerprint, panorama.id)
    return _hash_json([image_identity, panorama.projection_parameters])


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_HASH_LENGTH]
