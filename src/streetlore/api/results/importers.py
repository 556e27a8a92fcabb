"""The results of `world import` and `world pull`."""

from typing import TypedDict

from streetlore.api.results.world import WorldInfoResult


class SkippedFile(TypedDict):
    """An input that was not imported.

    Attributes:
        file: Its path, or its id in a graph or a catalogue.
        reason: Why it was skipped.
    """

    file: str
    reason: str


class WorldPullResult(WorldInfoResult):
    """The result of `world_pull`: the keys of `world_info`, and those below.

    Attributes:
        imported: The number of panoramas that are new, or have a new image.
        skipped: The inputs that were not imported.
    """

    imported: int
    skipped: list[SkippedFile]


class WorldImportResult(WorldPullResult):
    """The result of `world_import`: the keys of `WorldPullResult`, and the one below.

    Attributes:
        removed: The number of panoramas that a release took down.
    """

    removed: int
