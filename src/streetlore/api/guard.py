"""The one guard on every command's output paths, applied before any long work."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from streetlore.core.errors import InputError
from streetlore.formats.files import PathLike, require_suffix
from streetlore.formats.outputs import OutputDirectory, OutputFile
from streetlore.world.database import DATABASE_FILENAME, WORLD_ENTRY_NAMES

if TYPE_CHECKING:
    from streetlore.world.store import World

_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")


class OutputGuard:
    """Creates a command's outputs, and rejects paths that it must never write.

    Args:
        inputs: The files and directories that the command reads; None is ignored.
        worlds: The worlds that it opens, whose linked originals are inputs too.
        overwrite: Whether outputs may replace modified files, or those of other programs.
    """

    def __init__(
        self, *inputs: PathLike | None, worlds: "Iterable[World | None]" = (), overwrite: bool
    ) -> None:
        self._worlds = [world for world in worlds if world is not None]
        self._input_roles = {
            Path(path).resolve(): "an input of this command" for path in inputs if path
        }
        self._input_roles |= {
            Path(panorama.linked): f"a linked original of {world.path}"
            for world in self._worlds
            for panorama in world.panoramas
            if panorama.linked
        }
        self._overwrite = overwrite
        self._claimed_paths: set[Path] = set()

    def claim_file(self, path: PathLike, *suffixes: str, layer: str | None = None) -> OutputFile:
        """Return the output at `path`, whose extension must be one of `suffixes`.

        `layer` is the layer that is written if the file is a GeoPackage.
        """
        path = Path(path)
        require_suffix(path, *suffixes)
        resolved_path = self.reserve_path(path)
        self._reject_original_photo(path)
        layer = layer if path.suffix.lower() == ".gpkg" else None
        # Any file in an input directory, such as a run or a corpus, may be read.
        is_among_inputs = not self._input_roles.keys().isdisjoint(resolved_path.parents)
        output = OutputFile(path, self._overwrite and not is_among_inputs, layer)
        try:
            output.require_replaceable()
        except InputError:
            if is_among_inputs and path.is_file():
                raise InputError(
                    f"{path}: this file is in a directory that the command reads, and would be "
                    "written over. Name another output."
                ) from None
            raise
        return output

    def claim_optional_file(self, path: PathLike | None, *suffixes: str) -> OutputFile | None:
        """Like `claim_file`, but return None if `path` is None."""
        return self.claim_file(path, *suffixes) if path else None

    def claim_directory(self, path: PathLike, purpose: str, version: int = 0) -> OutputDirectory:
        """Return the `OutputDirectory` at `path`, with `purpose` and `version`."""
        output = OutputDirectory(Path(path), purpose, version, self._overwrite)
        if any((parent / DATABASE_FILENAME).is_file() for parent in output.path.resolve().parents):
            raise InputError(f"{path}: this is inside a world. Name a directory outside the world.")
        self.reserve_path(output.path)
        output.require_replaceable()
        return output

    def reserve_path(self, path: Path) -> Path:
        """Return `path` resolved, or raise if it is an input, a world's file or another output."""
        resolved_path = path.resolve()
        if resolved_path in self._claimed_paths:
            raise InputError(
                f"{path}: this is named twice, and would be written over. Name another output."
            )
        self._claimed_paths.add(resolved_path)
        for entry in (resolved_path, *resolved_path.parents):
            if (
                entry.name.lower() in WORLD_ENTRY_NAMES
                and (entry.parent / DATABASE_FILENAME).is_file()
            ):
                raise InputError(
                    f"{path}: this is among the files of the world {entry.parent}, which must not "
                    "be written over. Name another output."
                )
        for input_path, role in self._input_roles.items() if resolved_path.exists() else ():
            if input_path.exists() and (
                input_path.samefile(resolved_path) or resolved_path in input_path.parents
            ):
                verb = "holds" if resolved_path.is_dir() else "is"
                raise InputError(
                    f"{path}: this {verb} {role}, and would be written over. Name another output."
                )
        return resolved_path

    def _reject_original_photo(self, path: Path) -> None:
        """Raise if `path` has an original's content, since a blur or takedown removes its link."""
        if not (self._worlds and path.suffix.lower() in _PICTURE_SUFFIXES and path.is_file()):
            return
        from streetlore.views.jpeg import ImageError, compute_content_hash
        from streetlore.world.hashes import hash_strings

        with suppress(ImageError):
            content_hash = compute_content_hash(path.read_bytes())
            for world in self._worlds:
                if hash_strings("picture", content_hash) in world.takedowns or any(
                    panorama.origin == content_hash for panorama in world.panoramas
                ):
                    raise InputError(
                        f"{path}: this is the original of a photo of {world.path}, and would be "
                        "written over. Name another output."
                    )
