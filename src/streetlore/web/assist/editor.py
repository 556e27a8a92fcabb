"""Downloading the iD editor and its presets once, verified against their SHA-256."""

import logging
import os
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pooch

from streetlore.core.errors import InputError

logger = logging.getLogger(__name__)


class _NpmPackage(NamedTuple):
    """One `version` of the package @openstreetmap/`name`, whose archive has the digest `sha256`."""

    name: str
    version: str
    sha256: str


_PACKAGES = (
    _NpmPackage("id", "2.42.2", "69f62212ec8f690d80f32b0566668bc7bbdd0e149ddc70075232ffb20dd629b7"),
    _NpmPackage(
        "id-tagging-schema",
        "7.4.0",
        "eee8af81b72b00973cda90107c52ab9d6152a5cd50a542c89922135403187142",
    ),
)
_DEFAULT_REGISTRY_URL = "https://registry.npmjs.org"
_INCLUDED_PREFIXES = ("package/dist/", "package/package.json", "package/LICENSE")
_EXCLUDED_SUBSTRINGS = ("mapillary-js", "pannellum", ".map", ".html")  # The page loads none.


def ensure_editor_packages() -> dict[str, Path]:
    """Download any package that is not cached, and return each one's directory by its name."""
    cache_directory = Path(os.environ.get("STREETLORE_CACHE") or pooch.os_cache("streetlore"))
    directories = {}
    for package in _PACKAGES:
        directory = cache_directory / f"{package.name}-{package.version}"
        if not directory.is_dir():
            _download_package(package, directory)
        directories[package.name] = directory
    return directories


def _download_package(package: _NpmPackage, directory: Path) -> None:
    """Download `package`, and extract it atomically as `directory`."""
    registry_url = os.environ.get("NPM_CONFIG_REGISTRY", _DEFAULT_REGISTRY_URL).rstrip("/")
    url = f"{registry_url}/@openstreetmap/{package.name}/-/{directory.name}.tgz"
    logger.info("Fetching %s, once, into %s.", directory.name, directory.parent)
    pooch.get_logger().setLevel(logging.WARNING)
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory:
        try:
            archive_path = pooch.retrieve(url, package.sha256, path=temporary_directory)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if isinstance(error, ValueError) else "no response"
            raise InputError(
                f"{url}: the editor cannot be fetched ({cause}). Connect to the internet once, "
                "or set NPM_CONFIG_REGISTRY to a mirror."
            ) from None
        with tarfile.open(archive_path) as archive:
            members = [member for member in archive if _is_required_file(member.name)]
            archive.extractall(temporary_directory, members, filter="data")
        with suppress(OSError):  # Another process may have created `directory` first.
            (Path(temporary_directory) / "package").rename(directory)


def _is_required_file(member_name: str) -> bool:
    return member_name.startswith(_INCLUDED_PREFIXES) and not any(
        substring in member_name for substring in _EXCLUDED_SUBSTRINGS
    )
