"""OpenStreetMap's data model (nodes, ways and relations), and its serialisation as XML."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, TypeVar, get_args
from xml.etree import ElementTree as ET

ElementType = Literal["node", "way", "relation"]
EditAction = Literal["modify", "delete"]
ELEMENT_TYPES: tuple[ElementType, ...] = get_args(ElementType)  # In the order of a sorted file.
_MAX_TAG_LENGTH = 255  # The OSM API's limit on keys and on values.

_Position = TypeVar("_Position")


@dataclass(frozen=True, slots=True)
class RelationMember:
    """A relation's reference to the element of `type` whose id is `ref`."""

    type: ElementType
    ref: int
    role: str


@dataclass(frozen=True, slots=True)
class OsmElement:
    """A node, a way or a relation. The field names are those of the OSM API's JSON.

    Attributes:
        id: Negative until the element is uploaded.
        lat: A node's latitude; likewise `lon`.
        nodes: The ids of a way's nodes.
        members: A relation's members.
        action: What JOSM does with the element on upload.
    """

    type: ElementType
    id: int
    lat: float = 0.0
    lon: float = 0.0
    tags: dict[str, str] = field(default_factory=dict)
    nodes: tuple[int, ...] = ()
    members: tuple[RelationMember, ...] = ()
    version: int | None = None
    action: EditAction | None = None

    def __post_init__(self) -> None:
        if not (abs(self.lat) <= 90 and abs(self.lon) <= 180):
            raise ValueError(
                f"node {self.id} must have lat within ±90 and lon within ±180 degrees, "
                f"got {self.lat}, {self.lon}"
            )

    @property
    def key(self) -> str:
        """The type's initial and the id, such as n7 or w-1."""
        return f"{self.type[0]}{self.id}"


def split_at_missing_nodes(positions: Iterable[_Position | None]) -> list[list[_Position]]:
    """Split a way wherever `positions` has None, as it does for a node outside an extract.

    Returns:
        The runs of two or more consecutive positions.

    >>> split_at_missing_nodes([1, 2, None, 3, None, 4, 5, 6])
    [[1, 2], [4, 5, 6]]
    """
    runs = (
        [position for position in run if position is not None]
        for _, run in groupby(positions, lambda position: position is None)
    )
    return [run for run in runs if len(run) > 1]


def format_osm_xml(
    elements: Iterable[OsmElement],
    *,
    is_reviewed: bool,
    source: str | None = None,
    generator: str = "Streetlore",
) -> bytes:
    """Serialise `elements` as OSM XML.

    Args:
        elements: In any order; they are written sorted by type.
        is_reviewed: Whether a person has reviewed them. If not, JOSM refuses to upload the file.
        source: The changeset's `source` tag.
        generator: The root element's `generator` attribute.
    """
    root = ET.Element("osm", version="0.6", generator=generator)
    if not is_reviewed:
        root.set("upload", "never")
    if source:
        _append_tags(ET.SubElement(root, "changeset"), {"source": source})
    for element in sorted(elements, key=lambda element: ELEMENT_TYPES.index(element.type)):
        _append_element(root, element)
    ET.indent(root)
    return bytes(ET.tostring(root, "utf-8", xml_declaration=True))


def _append_element(root: ET.Element, element: OsmElement) -> None:
    xml = ET.SubElement(root, element.type, id=str(element.id), visible="true")
    optional_attributes = {"action": element.action, "version": element.version}
    xml.attrib |= {name: str(value) for name, value in optional_attributes.items() if value}
    if element.type == "node":
        xml.attrib |= {"lat": f"{element.lat:.7f}", "lon": f"{element.lon:.7f}"}
    for node_id in element.nodes:
        ET.SubElement(xml, "nd", ref=str(node_id))
    for member in element.members:
        ET.SubElement(xml, "member", type=member.type, ref=str(member.ref), role=member.role)
    _append_tags(xml, element.tags)


def _append_tags(parent: ET.Element, tags: dict[str, str]) -> None:
    for key, value in tags.items():
        ET.SubElement(parent, "tag", k=_sanitise_tag_text(key), v=_sanitise_tag_text(value))


def _sanitise_tag_text(text: str) -> str:
    """Return `text` without the characters that XML forbids, truncated to the API's limit."""
    return "".join(
        character
        for character in text
        if " " <= character < "\ud800" or character in "\t\n" or character.isprintable()
    )[:_MAX_TAG_LENGTH]
