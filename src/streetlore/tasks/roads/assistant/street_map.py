"""The current map: the elements of an OSM file with the mapper's edits, and a spatial index."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from streetlore.core.arrays import FloatArray
from streetlore.formats.osm.elements import OsmElement, split_at_missing_nodes
from streetlore.tasks.roads.data.output import OSM_DECIMALS
from streetlore.tasks.roads.geometry.ground import GroundFrame
from streetlore.tasks.roads.geometry.window import Bounds

_CELL_M = 200.0  # The side of the spatial index's cells.
_INDEX_MARGIN_M = 1000.0  # Elements further from the image share the index's outermost cells.
_ASSISTANT_ID_LIMIT = -(10**9)  # The assistant's new ids are below this, and an editor's above.


@dataclass(frozen=True, slots=True, eq=False)
class MapFeature:
    """A way, or a node with tags or relations, and its geometry. Each edit creates a new one.

    Attributes:
        shape_m: A way's line or lines, or a node's point.
        is_complete: Whether the file has all of a way's nodes.
    """

    element: OsmElement
    shape_m: BaseGeometry
    is_complete: bool


class StreetMap:
    """The map that begins as `base_elements`, indexed around `bounds_m` in the frame `ground`.

    Attributes:
        elements: By key, including those that are marked for deletion.
        node_positions_m: By node id.
        next_editor_id: An unused id for the editor's next new element.
        next_assistant_id: An unused id for the assistant's; lower ones are unused too.
    """

    def __init__(
        self, base_elements: Mapping[str, OsmElement], ground: GroundFrame, bounds_m: Bounds
    ) -> None:
        self.elements: dict[str, OsmElement] = {}
        self.node_positions_m: dict[int, tuple[float, float]] = {}
        self.next_editor_id = -1
        self.next_assistant_id = _ASSISTANT_ID_LIMIT - 1
        self._base_elements = base_elements
        self._ground = ground
        margins_m = [[-_INDEX_MARGIN_M], [_INDEX_MARGIN_M]]
        self._index_corners_m = np.add(np.reshape(bounds_m, (2, 2)), margins_m)
        self._parent_keys = defaultdict[str, set[str]](set)
        self._features: dict[str, MapFeature] = {}
        self._keys_by_cell = defaultdict[tuple[int, int], set[str]](set)
        self.apply_changes(base_elements)

    def build_changes(
        self, changed_elements: Iterable[OsmElement], deleted_keys: Iterable[str]
    ) -> dict[str, OsmElement | None]:
        """Return an editor's `changed_elements` and `deleted_keys` with JOSM's actions, by key.

        An element that equals its base version again, as after an undo, has no new action.
        """
        changes: dict[str, OsmElement | None] = {}
        for element in changed_elements:
            base = self._base_elements.get(element.key)
            lat, lon = round(element.lat, OSM_DECIMALS), round(element.lon, OSM_DECIMALS)
            edited = replace(element, lat=lat, lon=lon)
            if base:
                edited = replace(edited, version=base.version, action=base.action)
            changes[edited.key] = base if edited == base else replace(edited, action="modify")
        for key in deleted_keys:
            base = self._base_elements.get(key)
            changes[key] = replace(base, action="delete") if base and base.id > 0 else None
        return changes

    def apply_changes(self, changes: Mapping[str, OsmElement | None]) -> None:
        """Replace the elements at the keys of `changes`; None removes one."""
        for key, element in changes.items():
            self._replace_element(key, element)
        nodes = list_live_nodes(changes)
        positions_m = self._ground.to_m(
            np.reshape([(node.lon, node.lat) for node in nodes], (-1, 2))
        )
        for node, (x_m, y_m) in zip(nodes, positions_m.tolist(), strict=True):
            self.node_positions_m[node.id] = x_m, y_m
        moved_keys = {
            parent_key
            for key in changes
            if key.startswith("n")
            for parent_key in self._parent_keys.get(key, ())
        }
        for key in moved_keys | set(changes):
            self._update_feature(key)

    def query_box(self, bounds_m: Bounds, margin_m: float = 0.0) -> list[MapFeature]:
        """Return the features that may lie within `margin_m` of `bounds_m`, sorted by key."""
        cells = self._iterate_cells(np.add(bounds_m, np.array([-1, -1, 1, 1]) * margin_m))
        keys = {key for cell in cells for key in self._keys_by_cell.get(cell, ())}
        return [self._features[key] for key in sorted(keys)]

    def get_parent_relations(self, key: str) -> list[OsmElement]:
        """Return the relations that have the element at `key` as a member."""
        parent_keys = sorted(self._parent_keys.get(key, ()))
        return [self.elements[parent_key] for parent_key in parent_keys if parent_key[0] == "r"]

    def count_parent_ways(self, node_id: int) -> int:
        """Return the number of ways that contain the node `node_id`."""
        return sum(parent_key[0] == "w" for parent_key in self._parent_keys.get(f"n{node_id}", ()))

    def include_way_nodes(self, elements: Iterable[OsmElement]) -> list[OsmElement]:
        """Return the nodes of the ways in `elements`, then `elements`, without repeats."""
        selected = {element.key: element for element in elements}
        node_keys = (f"n{node_id}" for element in selected.values() for node_id in element.nodes)
        nodes = {key: self.elements[key] for key in node_keys if key in self.elements}
        return list((nodes | selected).values())

    def collect_editor_elements(self, features: Iterable[MapFeature]) -> list[OsmElement]:
        """Return what an editor must load to edit `features`. It cannot show an incomplete way."""
        elements = self.include_way_nodes(
            feature.element for feature in features if feature.is_complete
        )
        relations = {
            relation.key: relation
            for element in elements
            for relation in self.get_parent_relations(element.key)
        }
        return [*elements, *relations.values()]

    def get_changed_elements(self) -> list[OsmElement]:
        """Return the elements that an upload would create, modify or delete."""
        return [element for element in self.elements.values() if element.action or element.id < 0]

    def _replace_element(self, key: str, element: OsmElement | None) -> None:
        previous = self.elements.pop(key, None)
        for child_key in _list_child_keys(previous):
            self._parent_keys[child_key].discard(key)
        for child_key in _list_child_keys(element):
            self._parent_keys[child_key].add(key)
        if previous and previous.type == "node":
            self.node_positions_m.pop(previous.id, None)
        if element is None:
            return
        self.elements[key] = element
        if element.id < _ASSISTANT_ID_LIMIT:
            self.next_assistant_id = min(self.next_assistant_id, element.id - 1)
        else:
            self.next_editor_id = min(self.next_editor_id, element.id - 1)

    def _update_feature(self, key: str) -> None:
        """Rebuild the geometry of the element at `key`, and its entries in the spatial index."""
        if previous := self._features.pop(key, None):
            for cell in self._iterate_cells(np.array(previous.shape_m.bounds)):
                self._keys_by_cell[cell].discard(key)
        element = self.elements.get(key)
        if not element or element.action == "delete":
            return
        positions_m = [self.node_positions_m.get(node_id) for node_id in element.nodes]
        shape_m: BaseGeometry
        if element.type == "node" and (element.tags or self.get_parent_relations(key)):
            shape_m = shapely.Point(self.node_positions_m[element.id])
        elif parts_m := split_at_missing_nodes(positions_m):
            is_split = len(parts_m) > 1
            shape_m = (
                shapely.MultiLineString(parts_m) if is_split else shapely.LineString(parts_m[0])
            )
        else:
            return
        self._features[key] = MapFeature(element, shape_m, is_complete=None not in positions_m)
        for cell in self._iterate_cells(np.array(shape_m.bounds)):
            self._keys_by_cell[cell].add(key)

    def _iterate_cells(self, bounds_m: FloatArray) -> Iterator[tuple[int, int]]:
        corners_m = np.nan_to_num(bounds_m.reshape(2, 2)).clip(*self._index_corners_m)
        (left, top), (right, bottom) = (corners_m // _CELL_M).astype(int).tolist()
        return product(range(left, right + 1), range(top, bottom + 1))


def list_live_nodes(changes: Mapping[str, OsmElement | None]) -> list[OsmElement]:
    """Return the nodes in `changes` that are neither removed nor marked for deletion."""
    return [
        element
        for element in changes.values()
        if element and element.type == "node" and element.action != "delete"
    ]


def _list_child_keys(element: OsmElement | None) -> list[str]:
    if not element or element.action == "delete":
        return []
    return [
        *(f"n{node_id}" for node_id in element.nodes),
        *(f"{member.type[0]}{member.ref}" for member in element.members),
    ]
