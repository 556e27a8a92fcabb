"""Downloading the corpus. Git verifies every file against the hash of a pinned commit."""

import logging
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from streetlore.core.errors import InputError
from streetlore.formats.files import open_temporary_directory

logger = logging.getLogger(__name__)


class Repository(NamedTuple):
    """A Git repository at `url`, pinned to `commit`."""

    url: str
    commit: str


NLVR = Repository("https://github.com/lil-lab/nlvr", "18924841aa96d519cfb8584f0945350f07a6d860")
LILGYM = Repository("https://github.com/lil-lab/lilgym", "42936536cfc1e4bb8ff4011abe6f94bce1cf67a9")
_PROGRAMS_DIRECTORY_NAME = "programs"
# lilGym's other files annotate the held-out sentences, and are never downloaded.
_PROGRAM_FILES = ("lilgym/data/tower_scratch_train.json", "lilgym/data/scatter_scratch_train.json")
# Inherited from a Git hook, these would redirect the commands to the caller's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE")
_MAX_STDERR_LENGTH = 200  # In characters, quoted in an error message.


def download_splits(output_directory: Path, splits: Sequence[str]) -> list[str]:
    """Download the `splits` that `output_directory` lacks, and with train, lilGym's programs.

    Returns:
        The names of the directories that were created.
    """
    missing_names = [split for split in splits if not (output_directory / split).exists()]
    if missing_names:
        destinations = {f"nlvr/{split}": output_directory / split for split in missing_names}
        _fetch_paths(NLVR, [f"{source}/" for source in destinations], destinations)
    programs_directory = output_directory / _PROGRAMS_DIRECTORY_NAME
    if "train" in splits and not programs_directory.exists():
        _fetch_paths(LILGYM, _PROGRAM_FILES, {"lilgym/data": programs_directory})
        missing_names.append(_PROGRAMS_DIRECTORY_NAME)
    return missing_names


def _fetch_paths(
    repository: Repository, paths: Sequence[str], destinations: dict[str, Path]
) -> None:
    """Check out only `paths` of `repository`, and move each key of `destinations` to its value."""
    if not (git_path := shutil.which("git")):
        raise InputError("Downloading NLVR needs Git. Install it from git-scm.com, then try again.")
    logger.info("Fetching %s from %s.", ", ".join(paths), repository.url)
    environment = {
        name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES
    }
    with open_temporary_directory(next(iter(destinations.values())).parent) as checkout_directory:
        for arguments in (
            ["init"],
            ["remote", "add", "origin", repository.url],
            ["sparse-checkout", "set", "--no-cone", *(f"/{path}" for path in paths)],
            ["fetch", "--depth=1", "--filter=blob:none", "origin", repository.commit],
            ["-c", "core.autocrlf=false", "checkout", "--detach", repository.commit],
        ):
            process = subprocess.run(  # noqa: S603
                [git_path, "-c", "transfer.fsckObjects=true", *arguments],
                cwd=checkout_directory,
                env=environment | {"GIT_TERMINAL_PROMPT": "0"},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
            if process.returncode:
                raise InputError(
                    f"{repository.url}: commit {repository.commit} could not be fetched, or does "
                    f"not match its checksum ({process.stderr.strip()[-_MAX_STDERR_LENGTH:]}). "
                    "Check the connection and try again."
                )
        for source, destination in destinations.items():
            (checkout_directory / source).rename(destination)
