"""Running programs on a batch of scenes."""

import operator
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from streetlore.core.arrays import Array, BoolArray
from streetlore.tasks.reason.language.geometry import SceneGeometry
from streetlore.tasks.reason.language.programs import (
    ATTRIBUTE_FAMILIES,
    BOUNDARIES,
    GROUPINGS,
    LEVELS,
    ROOT,
    SIZES,
    Node,
)
from streetlore.tasks.reason.scenes.representation import BOX_COUNT, COLOURS, ITEM_SIZES_PX, SHAPES

_MAX_NEAR_GAP_PX = 2  # The largest gap from a wall that counts as "closely touching".
# `some` and `none` take no number, and compare with 0.
_COUNT_OPERATORS = {
    "exactly": operator.eq,
    "at_least": operator.ge,
    "at_most": operator.le,
    "more_than": operator.gt,
    "fewer_than": operator.lt,
    "some": operator.gt,
    "none": operator.eq,
}


class Executor:
    """Evaluates programs on (scenes, 3, slots, 5) `scenes`, caching shared subexpressions.

    A set of items is a (scenes, 3, slots) mask. A claim's value is (scenes, 3) if `is_per_box`,
    and (scenes, 1) if it applies to the whole scene.
    """

    def __init__(self, scenes: Array) -> None:
        self._geometry = SceneGeometry(scenes)
        self._is_present = self._geometry.is_present
        self._cache: dict[tuple[Node, bool], BoolArray] = {}

    def run_program(self, program: Node) -> BoolArray:
        """Return (scenes,) whether `program` is true of each scene."""
        return np.asarray(self._evaluate_claims(program[1:], is_per_box=False).any(axis=1))

    def select_items(self, filters: tuple[Node, ...], *, is_per_box: bool = False) -> BoolArray:
        """Return (scenes, 3, slots) the items that pass all `filters`, applied in order."""
        if (key := (("items", *filters), is_per_box)) not in self._cache:
            selected = self._is_present
            # Consecutive colours, shapes or sizes are alternatives.
            for _, group in groupby(filters, lambda f: ATTRIBUTE_FAMILIES.get(f[0]) or object()):
                masks = [
                    self._evaluate_filter(node, selected, is_per_box=is_per_box) for node in group
                ]
                selected = selected & (masks[0] if len(masks) == 1 else np.any(masks, axis=0))
            self._cache[key] = selected
        return self._cache[key]

    def find_witnesses(self, node: Node, *, is_per_box: bool = False) -> BoolArray:
        """Return (scenes, 3, slots) the items that determine the value of `node`."""
        symbol, *arguments = node
        if symbol in _COUNT_OPERATORS:
            return self.find_witnesses(arguments[-1], is_per_box=is_per_box)
        if symbol in ("items", "only", "mix", "even", "odd"):
            return self.select_items(tuple(arguments), is_per_box=is_per_box)
        if symbol in (ROOT, "untrue"):
            return self._merge_witnesses(arguments, is_per_box=is_per_box)
        if symbol in ("fewest", "most"):
            return np.asarray(self._is_present)
        # The selected boxes determine a count. If none is selected, every box is relevant.
        is_selected = self._select_boxes(node)
        is_relevant = is_selected | ~is_selected.any(axis=1, keepdims=True)
        witnesses = self._merge_witnesses(arguments, is_per_box=True)
        return np.asarray(witnesses & is_relevant[..., None])

    def _merge_witnesses(self, claims: Sequence[Node], *, is_per_box: bool) -> BoolArray:
        masks = [self.find_witnesses(claim, is_per_box=is_per_box) for claim in claims]
        return np.asarray(np.any(masks or [self._is_present], axis=0))

    def _evaluate_claims(self, claims: Sequence[Node], *, is_per_box: bool) -> BoolArray:
        """Return the conjunction of `claims`."""
        is_true = np.ones((len(self._is_present), BOX_COUNT if is_per_box else 1), bool)
        for claim in claims:
            if (claim, is_per_box) not in self._cache:
                self._cache[claim, is_per_box] = self._evaluate_claim(claim, is_per_box=is_per_box)
            is_true = is_true & self._cache[claim, is_per_box]
        return is_true

    def _evaluate_claim(self, claim: Node, *, is_per_box: bool) -> Array:
        symbol, arguments = claim[0], claim[1:]
        if symbol in _COUNT_OPERATORS:
            (number,), counted_set = [("0",), *arguments][-2:]
            if counted_set[0] == "items":
                selected = self.select_items(counted_set[1:], is_per_box=is_per_box)
                count = _count_items(selected, is_per_box=is_per_box)
            else:
                count = self._select_boxes(counted_set).sum(axis=1, keepdims=True)
            return np.asarray(_COUNT_OPERATORS[symbol](count, int(number)))
        if symbol == "untrue":
            return ~self._evaluate_claims(arguments, is_per_box=is_per_box)
        if symbol in ("fewest", "most"):
            signed_counts = self._is_present.sum(axis=2) * (1 if symbol == "most" else -1)
            return np.asarray(signed_counts == signed_counts.max(axis=1, keepdims=True))
        selected = self.select_items(arguments, is_per_box=is_per_box)
        if symbol in ("even", "odd"):
            parity = _count_items(selected, is_per_box=is_per_box) % 2
            return np.asarray(parity == (symbol == "odd"))
        # `only` requires every item to pass. `mix` also requires each filter to match an item.
        is_true = _count_items(self._is_present & ~selected, is_per_box=is_per_box) == 0
        for node in arguments if symbol == "mix" else ():
            matches = self.select_items((node,), is_per_box=is_per_box)
            is_true = is_true & (_count_items(matches, is_per_box=is_per_box) > 0)
        return np.asarray(is_true)

    def _select_boxes(self, node: Node) -> BoolArray:
        is_true = self._evaluate_claims(node[1:], is_per_box=True)
        return is_true & self._geometry.is_tower if node[0] == "towers" else is_true

    def _evaluate_filter(self, node: Node, selected: BoolArray, *, is_per_box: bool) -> Array:
        """Return the items that pass the filter `node`; groupings apply within `selected`."""
        symbol = node[0]
        if symbol in GROUPINGS:
            return self._evaluate_grouping(symbol, selected, is_per_box=is_per_box)
        if symbol == "not":
            return ~self._evaluate_filter(node[1], selected, is_per_box=is_per_box)
        if symbol == "near":
            return np.asarray(self._geometry.boundary_gaps_px[node[1][0]] <= _MAX_NEAR_GAP_PX)
        if symbol == "within":
            return self._evaluate_claims(node[1:], is_per_box=True)[..., None]
        return self._evaluate_predicate(symbol) if len(node) == 1 else self._evaluate_relation(node)

    def _evaluate_relation(self, node: Node) -> Array:
        symbol, relations = node[0], self._geometry.relation_masks
        others = self.select_items(node[2:], is_per_box=True)[:, :, None]
        if symbol == "between":
            is_on, is_under = ((relations[name] & others).any(axis=3) for name in ("on", "under"))
            return np.asarray(is_on & is_under)
        min_count = int(node[1][0])
        count = (relations[symbol] & others).sum(axis=3)
        return np.asarray(count >= min_count if min_count else count == 0)

    def _evaluate_predicate(self, symbol: str) -> Array:
        geometry = self._geometry
        if symbol in BOUNDARIES:
            return np.asarray(geometry.boundary_gaps_px[symbol] == 0)
        if symbol in LEVELS:
            return geometry.level_masks[symbol]
        if symbol in COLOURS:
            return np.asarray(geometry.colour == COLOURS.index(symbol))
        if symbol in SHAPES:
            return np.asarray(geometry.shape == SHAPES.index(symbol))
        return np.asarray(geometry.size_px == ITEM_SIZES_PX[SIZES.index(symbol)])

    def _evaluate_grouping(self, symbol: str, selected: BoolArray, *, is_per_box: bool) -> Array:
        """Return the largest group of `selected` with one attribute value, or one item a value."""
        geometry = self._geometry
        if symbol in ("together", "paired"):
            neighbours = selected[:, :, None] & geometry.relation_masks["beside"]
            if symbol == "paired":
                neighbours &= geometry.colour[..., None] == geometry.colour[:, :, None]
            return np.asarray(neighbours.any(axis=3))
        mode, attribute = symbol.split("_")
        if attribute == "count":  # The first selected item represents its box.
            values = np.broadcast_to(selected.sum(axis=2, keepdims=True), selected.shape)
            selected = selected & (selected.cumsum(axis=2) == 1)
        else:
            fields = {"colour": geometry.colour, "shape": geometry.shape, "size": geometry.size_px}
            values = fields[attribute]
        scope_shape = selected.shape if is_per_box else (len(selected), 1, -1)
        values = values.reshape(scope_shape)
        groups = selected.reshape(scope_shape)[..., None] & (values[..., None] == np.unique(values))
        if mode == "each":
            retained = (groups & (groups.cumsum(axis=2) == 1)).any(axis=3)
        else:
            largest_group_index = groups.sum(axis=2).argmax(axis=2)
            retained = np.take_along_axis(groups, largest_group_index[..., None, None], axis=3)
        return np.asarray(retained.reshape(selected.shape))


def _count_items(selected: Array, *, is_per_box: bool) -> Array:
    return np.asarray(selected.sum(axis=2) if is_per_box else selected.sum(axis=(1, 2))[:, None])
