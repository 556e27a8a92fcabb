"""The spatial predicates that programs use, computed for a batch of scenes."""

from functools import cached_property

import numpy as np

from streetlore.core.arrays import Array, BoolArray
from streetlore.tasks.reason.scenes.representation import (
    BLOCK_SIZE_PX,
    BOX_SIZE_PX,
    MAX_ITEMS_PER_BOX,
    SQUARE,
    TOWER_X_PX,
    TOWER_Y_PX,
)

_MAX_BESIDE_GAP_PX = 4  # Between items that "touch"; in the corpus they are at least 1 apart.


class SceneGeometry:
    """The fields of (scenes, 3, slots, 5) `scenes`, each as a (scenes, 3, slots) array.

    Attributes:
        is_present: Whether a slot holds an item.
    """

    def __init__(self, scenes: Array) -> None:
        self.shape, self.colour, self.size_px, self._left, self._top = np.moveaxis(scenes, -1, 0)
        self.is_present = self.size_px > 0
        self._right = self._left + self.size_px
        self._bottom = self._top + self.size_px

    @cached_property
    def boundary_gaps_px(self) -> dict[str, Array]:
        """(scenes, 3, slots) each item's distance from each of `BOUNDARIES`."""
        gaps_px = {
            "left": self._left,
            "right": BOX_SIZE_PX - self._right,
            "ceiling": self._top,
            "base": BOX_SIZE_PX - self._bottom,
        }
        horizontal_px = np.minimum(gaps_px["left"], gaps_px["right"])
        vertical_px = np.minimum(gaps_px["ceiling"], gaps_px["base"])
        return gaps_px | {
            "wall": np.minimum(horizontal_px, vertical_px),
            "corner": np.maximum(horizontal_px, vertical_px),
        }

    @cached_property
    def level_masks(self) -> dict[str, Array]:
        """(scenes, 3, slots) whether each item is at each of `LEVELS` within its box."""
        is_other_present = self.is_present[:, :, None]
        is_other_higher = self._top[:, :, None] < self._top[..., None]
        is_other_lower = self._bottom[:, :, None] > self._bottom[..., None]
        higher_count = (is_other_present & is_other_higher).sum(axis=3)
        lower_count = (is_other_present & is_other_lower).sum(axis=3)
        return {
            "lowest": lower_count == 0,
            "second": lower_count == 1,
            "third": lower_count == 2,
            "top": higher_count == 0,
            "middle": (higher_count > 0) & (lower_count > 0),
        }

    @cached_property
    def relation_masks(self) -> dict[str, Array]:
        """(scenes, 3, item, other item) whether the item has each binary relation to the other."""
        is_pair = self.is_present[..., None] & self.is_present[:, :, None]
        is_pair &= ~np.eye(MAX_ITEMS_PER_BOX, dtype=bool)
        gap_below_px = self._top[:, :, None] - self._bottom[..., None]
        gap_right_px = self._left[:, :, None] - self._right[..., None]
        horizontal_gap_px = np.maximum(gap_right_px, gap_right_px.swapaxes(2, 3))
        gap_px = np.max([horizontal_gap_px, gap_below_px, gap_below_px.swapaxes(2, 3)], axis=0)
        is_above = is_pair & (gap_below_px >= 0)
        is_directly_above = is_above & (horizontal_gap_px < 0)
        min_gap_below_px = np.where(is_directly_above, gap_below_px, BOX_SIZE_PX).min(
            axis=3, keepdims=True
        )
        is_on = is_directly_above & (gap_below_px == min_gap_below_px)
        return {
            "above": is_above,
            "on": is_on,
            "beside": is_pair & (gap_px <= _MAX_BESIDE_GAP_PX),
            "below": is_above.swapaxes(2, 3),
            "under": is_on.swapaxes(2, 3),
        }

    @cached_property
    def is_tower(self) -> BoolArray:
        """(scenes, 3) whether every item of a box is a block at a tower position."""
        is_block = (self.shape == SQUARE) & (self.size_px == BLOCK_SIZE_PX)
        is_block &= (self._left == TOWER_X_PX) & np.isin(self._top, TOWER_Y_PX)
        return np.asarray((is_block | ~self.is_present).all(axis=2))
