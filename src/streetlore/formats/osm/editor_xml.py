"""Parsing OSM XML that is to be edited and saved again.

libosmium cannot serve there: it discards JOSM's `action`, and rounds coordinates to seven decimals
where JOSM saves eleven.
"""

from dataclasses import dataclass, field
from typing import get_args
from xml.parsers import expat

from streetlore.formats.osm.elements import (
    ELEMENT_TYPES,
    EditAction,
    ElementType,
    OsmElement,
    RelationMember,
)

_ACTIONS: dict[str, EditAction] = {action: action for action in get_args(EditAction)}
_TYPES: dict[str, ElementType] = {element_type: element_type for element_type in ELEMENT_TYPES}


@dataclass(slots=True)
class _ElementCollector:
    """Expat's handlers. The fields after `elements` belong to the XML element that is open."""

    elements: list[OsmElement] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    node_ids: list[int] = field(default_factory=list)
    members: list[RelationMember] = field(default_factory=list)
    is_open: bool = False

    def handle_start(self, name: str, attributes: dict[str, str]) -> None:
        if name in _TYPES:
            self.attributes, self.tags, self.node_ids, self.members = attributes, {}, [], []
            self.is_open = attributes.get("visible") != "false"
        elif not self.is_open:
            return
        elif name == "tag":
            self.tags[attributes["k"]] = attributes["v"]
        elif name == "nd" and not self.members:  # Overpass nests a member's geometry in it.
            self.node_ids.append(int(attributes["ref"]))
        elif name == "member":
            member_type, role = _TYPES[attributes["type"]], attributes.get("role", "")
            self.members.append(RelationMember(member_type, int(attributes["ref"]), role))

    def handle_end(self, name: str) -> None:
        if not (self.is_open and name in _TYPES):
            return
        self.is_open, attributes = False, self.attributes
        action = _ACTIONS.get(attributes.get("action", ""))
        has_position = name == "node" and (action != "delete" or "lat" in attributes)
        element = OsmElement(
            _TYPES[name],
            int(attributes["id"]),
            lat=float(attributes["lat"]) if has_position else 0.0,
            lon=float(attributes["lon"]) if has_position else 0.0,
            tags=self.tags,
            nodes=tuple(self.node_ids),
            members=tuple(self.members),
            version=int(attributes["version"]) if "version" in attributes else None,
            action=action,
        )
        self.elements.append(element)


def parse_editor_xml(content: bytes) -> list[OsmElement]:
    """Return the visible nodes, ways and relations in `content`, in order, with their `action`.

    Raises:
        ValueError: `content` is malformed, is not an `<osm>` document, or declares an entity.
    """
    parser, collector = expat.ParserCreate(), _ElementCollector()

    def handle_root(name: str, _attributes: dict[str, str]) -> None:
        if name != "osm":
            raise ValueError(f"the root element is <{name[:20]}>, not <osm>")
        parser.StartElementHandler = collector.handle_start

    def reject_entity(name: str, *_declaration: object) -> None:
        # Nested entities can expand to exhaust memory.
        raise ValueError(f"it declares the XML entity {name[:20]!r}")

    parser.StartElementHandler = handle_root
    parser.EndElementHandler = collector.handle_end
    parser.EntityDeclHandler = reject_entity
    try:
        parser.Parse(content, True)  # noqa: FBT003
    except KeyError as error:
        raise ValueError(f"the attribute or type {error} is missing or unknown") from None
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(str(error)) from None
    return collector.elements
