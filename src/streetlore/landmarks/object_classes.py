"""The table of street object classes: their synonyms, OpenStreetMap tags and geometry.

A name that is not in the table is still a valid class, with none of these properties.
"""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class ObjectClass:
    """A class of street object.

    Attributes:
        name: The canonical name.
        nouns: What generated sentences call it, the most usual first; by default only `name`.
            They are sampled by index, so a change to them changes every seeded data set.
        aliases: Further names that users and data sets give it, which are read but never written.
        ambiguous_nouns: Those of `nouns` that are too vague to identify it outside a sentence.
        is_mappable: Whether geotagging recognises its names. Other classes occur only in sentences.
        osm_tags: Its tags in OpenStreetMap.
        alternative_osm_tags: Other tags for it, which are read but never written.
        is_grounded: Whether it always reaches the ground. Lights and signs may hang.
        has_post: Whether it stands on one thin post, whose position is the one that is mapped.
        typical_height_m: Gives a rough range where its foot is too near the horizon.
    """

    name: str
    nouns: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    ambiguous_nouns: tuple[str, ...] = ()
    is_mappable: bool = True
    osm_tags: dict[str, str] = field(default_factory=dict)
    alternative_osm_tags: dict[str, str] = field(default_factory=dict)
    is_grounded: bool = False
    has_post: bool = False
    typical_height_m: float | None = None


OBJECT_CLASSES = (
    ObjectClass(
        "traffic light",
        nouns=("traffic light", "traffic signal", "stoplight"),
        osm_tags={"highway": "traffic_signals"},
    ),
    ObjectClass(
        "traffic sign",
        nouns=("sign", "traffic sign", "road sign"),
        aliases=("traffic sign front",),
        ambiguous_nouns=("sign",),
        osm_tags={"traffic_sign": "yes"},
    ),
    ObjectClass(
        "stop sign", osm_tags={"traffic_sign": "stop"}, alternative_osm_tags={"highway": "stop"}
    ),
    ObjectClass(
        "street lamp",
        nouns=("street lamp", "lamp post", "streetlight"),
        aliases=("street light", "lamppost"),
        osm_tags={"highway": "street_lamp"},
        is_grounded=True,
        has_post=True,
        typical_height_m=8,
    ),
    ObjectClass(
        "utility pole",
        nouns=("utility pole", "telephone pole", "wooden pole"),
        aliases=("telegraph pole", "power pole"),
        ambiguous_nouns=("wooden pole",),
        osm_tags={"man_made": "utility_pole"},
        alternative_osm_tags={"power": "pole"},
        is_grounded=True,
        has_post=True,
        typical_height_m=9,
    ),
    ObjectClass("pole", is_grounded=True, has_post=True),
    ObjectClass("tree", osm_tags={"natural": "tree"}, is_grounded=True, has_post=True),
    ObjectClass(
        "fire hydrant",
        nouns=("fire hydrant", "hydrant"),
        osm_tags={"emergency": "fire_hydrant"},
        is_grounded=True,
    ),
    ObjectClass("bench", osm_tags={"amenity": "bench"}, is_grounded=True),
    ObjectClass("bollard", osm_tags={"barrier": "bollard"}, is_grounded=True),
    ObjectClass(
        "bin",
        aliases=("trash can", "litter bin"),
        osm_tags={"amenity": "waste_basket"},
        is_grounded=True,
    ),
    ObjectClass(
        "post box", aliases=("mailbox",), osm_tags={"amenity": "post_box"}, is_grounded=True
    ),
    ObjectClass(
        "bicycle rack",
        aliases=("bike rack",),
        osm_tags={"amenity": "bicycle_parking"},
        is_grounded=True,
    ),
    ObjectClass("manhole", osm_tags={"man_made": "manhole"}, is_grounded=True),
    ObjectClass("bus stop", osm_tags={"highway": "bus_stop"}),
    ObjectClass(
        "parking meter",
        osm_tags={"amenity": "vending_machine", "vending": "parking_tickets"},
        is_grounded=True,
    ),
    ObjectClass("car", nouns=("car", "parked car", "vehicle"), is_mappable=False),
    ObjectClass("door", nouns=("door", "doorway"), is_mappable=False),
    ObjectClass("awning", nouns=("awning", "canopy"), is_mappable=False),
)

_NOUNS_BY_NAME = {entry.name: entry.nouns for entry in OBJECT_CLASSES}
_CLASSES_BY_SYNONYM = {
    synonym + plural_suffix: entry
    for entry in OBJECT_CLASSES
    for synonym in (entry.name, *entry.nouns, *entry.aliases)
    for plural_suffix in ("", "s", "es")
    if entry.is_mappable and synonym not in entry.ambiguous_nouns
}
# The primary tags come first, because they decide for a node that has those of two classes.
_NAMES_AND_OSM_TAGS = (
    *((entry.name, entry.osm_tags) for entry in OBJECT_CLASSES if entry.osm_tags),
    *(
        (entry.name, entry.alternative_osm_tags)
        for entry in OBJECT_CLASSES
        if entry.alternative_osm_tags
    ),
)
_UNKNOWN_CLASS_FIXME = "choose the tags for this object"
# A node with none of these keys has no class.
OSM_KEYS = sorted({"fixme", *(key for _, tags in _NAMES_AND_OSM_TAGS for key in tags)})


def get_nouns(class_name: str) -> tuple[str, ...]:
    """Return what sentences call the class with the canonical `class_name`.

    >>> get_nouns("fire hydrant"), get_nouns("phone box")
    (('fire hydrant', 'hydrant'), ('phone box',))
    """
    return _NOUNS_BY_NAME.get(class_name) or (class_name,)


def get_object_class(name: str) -> ObjectClass:
    """Return the class that `name` denotes, whatever its case, separators and number.

    >>> get_object_class("Traffic_Lights").name, get_object_class(" Phone  Box").name
    ('traffic light', 'phone box')
    """
    return _find_object_class(name) or ObjectClass(" ".join(name.lower().split()))


def normalize_class_name(name: str) -> str:
    """Return the canonical form of `name` if it is in the table, and otherwise `name` unchanged.

    >>> normalize_class_name("Lamp-posts"), normalize_class_name("B21-1")
    ('street lamp', 'B21-1')
    """
    object_class = _find_object_class(name)
    return object_class.name if object_class else name


def is_label_of_class(label: str, class_name: str) -> bool:
    """Return whether any part of a data set's or a model's `label` denotes `class_name`.

    >>> is_label_of_class("object--traffic-light--general-upright", "traffic light")
    True
    >>> is_label_of_class("streetlight, street lamp", "lamp post")
    True
    >>> is_label_of_class("pole", "utility pole")
    False
    """
    canonical_name = get_object_class(class_name).name
    return any(get_object_class(part).name == canonical_name for part in re.split("--|[,;]", label))


def get_osm_tags(class_name: str) -> dict[str, str]:
    """Return the OpenStreetMap tags of `class_name`, or a `fixme` for the mapper if it has none."""
    fallback_tags = {"fixme": _UNKNOWN_CLASS_FIXME, "description": class_name}
    return dict(get_object_class(class_name).osm_tags or fallback_tags)


def classify_osm_tags(tags: dict[str, str]) -> str | None:
    """Return the class name of an OpenStreetMap node with `tags`, or None if it has no class.

    >>> classify_osm_tags({"power": "pole", "ref": "12"})
    'utility pole'
    >>> classify_osm_tags({"traffic_sign": "DE:205"})
    'traffic sign'
    """
    if tags.get("fixme") == _UNKNOWN_CLASS_FIXME:
        return tags.get("description")
    for name, class_tags in _NAMES_AND_OSM_TAGS:
        if class_tags.items() <= tags.items():
            return name
    return "traffic sign" if "traffic_sign" in tags else None


def _find_object_class(name: str) -> ObjectClass | None:
    return _CLASSES_BY_SYNONYM.get(re.sub(r"[\s_-]+", " ", name.lower().strip()))
