"""Checking the files of a world or a release against their recorded digests."""

from collections.abc import Iterable
from pathlib import Path

from streetlore.core import progress
from streetlore.core.jit import map_on_threads
from streetlore.formats.files import compute_file_digest
from streetlore.privacy.results import FileProblem, WorldVerifyResult
from streetlore.world.content import WorldContent
from streetlore.world.database import DATABASE_FILENAME, open_database
from streetlore.world.release import (
    CHECKSUMS_FILENAME,
    MANIFEST_FILENAME,
    Release,
    read_checksums,
)
from streetlore.world.store import World, get_photo_path
from streetlore.world.writer import recover_interrupted_write


def verify_directory(directory: Path) -> WorldVerifyResult:
    """List the missing, changed and unlisted files of the world or release in `directory`."""
    if any((directory / name).exists() for name in (CHECKSUMS_FILENAME, MANIFEST_FILENAME)):
        return _verify_release(directory)
    return _verify_world(directory)


def _verify_world(directory: Path) -> WorldVerifyResult:
    recover_interrupted_write(directory)
    world = World(directory)
    expected_digests = {
        get_photo_path(directory, panorama): panorama.image
        for panorama in world.panoramas
        if panorama.image
    }
    problems = _compare_files(expected_digests, directory.glob("images/*"))
    with open_database(directory) as database:
        is_intact = database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    if not is_intact or WorldContent.from_world(world).compute_fingerprint() != world.fingerprint:
        database_path = directory / DATABASE_FILENAME
        problems.append(
            FileProblem(file=str(database_path), problem="changed", mend="Restore it from a copy")
        )
    file_count = len(expected_digests) + 1  # The photos and the database.
    return WorldVerifyResult(ok=not problems, files=file_count, problems=problems)


def _verify_release(directory: Path) -> WorldVerifyResult:
    checksums = read_checksums(directory)
    expected_digests = {directory / name: digest for name, digest in checksums.items()}
    problems = _compare_files(expected_digests, directory.rglob("*"))
    if not problems:
        Release.from_directory(directory)  # Raises if the manifest is invalid.
    return WorldVerifyResult(ok=not problems, files=len(expected_digests), problems=problems)


def _compare_files(
    expected_digests: dict[Path, str], actual_paths: Iterable[Path]
) -> list[FileProblem]:
    """Report files that differ from `expected_digests`, and other JPEGs among `actual_paths`."""
    actual_digests = progress.track_items(
        "Checking", map_on_threads(compute_file_digest, expected_digests), len(expected_digests)
    )
    problems = [
        FileProblem(
            file=str(path),
            problem="changed" if actual_digest else "missing",
            mend="Import or fetch it again",
        )
        for actual_digest, path in zip(actual_digests, expected_digests, strict=True)
        if actual_digest != expected_digests[path]
    ]
    # An unlisted image may be one that a blur or a takedown should have deleted.
    return problems + [
        FileProblem(file=str(path), problem="not listed", mend="Delete it")
        for path in sorted(actual_paths)
        if path.suffix.lower() == ".jpg" and path not in expected_digests
    ]
