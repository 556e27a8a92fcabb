"""Extracting a zip or tar archive so that its content can be imported."""

import logging
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO

from streetlore.core.errors import InputError
from streetlore.formats.files import attribute_errors_to, open_temporary_directory

logger = logging.getLogger(__name__)

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# Limits that stop a decompression bomb from filling the disk.
_MAX_ENTRY_COUNT = 1_000_000
_MAX_EXPANSION_RATIO = 20  # Images barely compress.
_EXTRA_ALLOWANCE_BYTES = 512 * 2**20  # For tables, which compress well.
_MACOS_METADATA_DIRECTORY = "__MACOSX"


def is_archive(path: Path) -> bool:
    """Return whether `path` is a file with the suffix of a supported archive format."""
    return path.is_file() and path.name.lower().endswith(_ARCHIVE_SUFFIXES)


@contextmanager
def extract_archive(archive_path: Path, world_path: Path) -> Iterator[Path]:
    """Yield a temporary directory with the regular files of `archive_path`.

    The directory is inside `world_path`, whose next writer deletes it if this process is killed.
    Links and devices are omitted.
    """
    with open_temporary_directory(world_path) as temporary_directory:
        size_mb = archive_path.stat().st_size / 1e6
        logger.info("Unpacking into %s: about %.0f MB.", temporary_directory, size_mb)
        directory = temporary_directory / "unpacked"
        try:
            _extract_entries(archive_path, directory, world_path)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(
                f"{archive_path}: the archive cannot be read ({error}). Download it again."
            ) from None
        yield _find_content_root(directory)


def _extract_entries(archive_path: Path, directory: Path, world_path: Path) -> None:
    max_size_bytes = _MAX_EXPANSION_RATIO * archive_path.stat().st_size + _EXTRA_ALLOWANCE_BYTES
    total_size_bytes = 0
    for index, (name, size_bytes, entry_file) in enumerate(_iterate_entries(archive_path)):
        entry_path = PureWindowsPath(name)  # Splits at both kinds of slash, and parses drives.
        if entry_path.anchor or any(
            not part.strip(". ") or ":" in part for part in entry_path.parts
        ):
            raise InputError(
                f"{archive_path}: the entry {name!r} points outside the archive. "
                "Do not trust this file."
            )
        total_size_bytes += size_bytes
        if total_size_bytes > max_size_bytes or index >= _MAX_ENTRY_COUNT:
            raise InputError(
                f"{archive_path}: its content exceeds {max_size_bytes >> 20:,} MB or "
                f"{_MAX_ENTRY_COUNT:,} files. Unpack it yourself, then import the directory."
            )
        output_path = directory.joinpath(*entry_path.parts)
        output_path.parent.mkdir(parents=True, exist_ok=True)
        with attribute_errors_to(world_path), entry_file, output_path.open("wb") as output_file:
            shutil.copyfileobj(entry_file, output_file)


def _iterate_entries(archive_path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield the name, size in bytes and content of each regular file in `archive_path`."""
    if archive_path.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive_path) as zip_archive:
            for entry in zip_archive.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, zip_archive.open(entry)
        return
    with tarfile.open(archive_path) as tar_archive:
        for member in tar_archive:
            if member.isfile() and (file := tar_archive.extractfile(member)):
                yield member.name, member.size, file


def _find_content_root(directory: Path) -> Path:
    """Descend from `directory` for as long as its only entry is another directory."""
    while True:
        entries = [path for path in directory.glob("*") if path.name != _MACOS_METADATA_DIRECTORY]
        if len(entries) != 1 or not entries[0].is_dir():
            return directory
        directory = entries[0]
