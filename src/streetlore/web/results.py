"""The results of `serve` and `roads assist`, which return once they are interrupted."""

from typing import TypedDict


class ServeResult(TypedDict):
    """The URL that was served, without its token, as `address`."""

    address: str


class RoadsAssistResult(TypedDict):
    """A finished mapping session.

    Attributes:
        address: The URL that was served.
        out: The path of the OSM XML file, which is written only if `changed` is positive.
        changed: The number of elements that were created, modified or deleted.
    """

    address: str
    out: str
    changed: int
