"""Sampling scenes by the corpus's procedure (Suhr et al. 2017, section 3)."""

import numpy as np

from streetlore.core.arrays import Array
from streetlore.tasks.reason.scenes.representation import (
    BLOCK_SIZE_PX,
    BOX_COUNT,
    BOX_SIZE_PX,
    ITEM_SIZES_PX,
    SQUARE,
    TOWER_X_PX,
    TOWER_Y_PX,
    Item,
    list_items,
    make_scene,
)

MAX_TOWER_HEIGHT = len(TOWER_Y_PX)
MAX_SCATTERED_ITEM_COUNT = 7  # For one box. The paper says 8, which its scenes almost never have.
_INDEPENDENT_SCENE_COUNT = 2
_VALUES_PER_ATTRIBUTE = 3  # There are equally many shapes, colours and sizes.
_MAX_PLACEMENT_ATTEMPTS = 100  # After these, the item shrinks to the smallest size.

_Appearance = tuple[int, int, int]  # An item's shape, colour and size.


def sample_scene_group(rng: np.random.Generator, *, has_towers: bool) -> Array:
    """Return (4, 3, slots, 5) four different scenes, of towers if `has_towers`.

    Scenes A and B are independent. C and D redistribute the items of A and of B among the boxes.
    """
    max_item_count = MAX_TOWER_HEIGHT if has_towers else MAX_SCATTERED_ITEM_COUNT
    while True:
        scenes = []
        for counts in rng.integers(1, max_item_count + 1, (_INDEPENDENT_SCENE_COUNT, BOX_COUNT)):
            boxes = [
                [_sample_appearance(rng, has_towers=has_towers) for _ in range(count)]
                for count in counts
            ]
            scenes.append(_lay_out_scene(boxes, rng, has_towers=has_towers))
        for scene in scenes[:_INDEPENDENT_SCENE_COUNT]:
            boxes = _redistribute_items(scene, rng, max_item_count)
            scenes.append(_lay_out_scene(boxes, rng, has_towers=has_towers))
        # Scenes that differ only in the order of their boxes count as equal.
        if len({tuple(sorted(box.tobytes() for box in scene)) for scene in scenes}) == len(scenes):
            return np.stack(scenes)


def _sample_appearance(rng: np.random.Generator, *, has_towers: bool) -> _Appearance:
    shape, colour, size = rng.integers(_VALUES_PER_ATTRIBUTE, size=3).tolist()
    return (SQUARE, colour, BLOCK_SIZE_PX) if has_towers else (shape, colour, ITEM_SIZES_PX[size])


def _redistribute_items(
    scene: Array, rng: np.random.Generator, max_item_count: int
) -> list[list[_Appearance]]:
    """Shuffle the items of `scene` into three boxes of 1 to `max_item_count` items."""
    appearances = [item[:3] for box in scene for item in list_items(box)]
    shuffled = [appearances[index] for index in rng.permutation(len(appearances))]
    valid_counts = range(1, max_item_count + 1)
    valid_boundaries = [
        (first_count, first_count + second_count)
        for first_count in valid_counts
        for second_count in valid_counts
        if len(shuffled) - first_count - second_count in valid_counts
    ]
    first_end, second_end = rng.choice(valid_boundaries)
    return [shuffled[:first_end], shuffled[first_end:second_end], shuffled[second_end:]]


def _lay_out_scene(
    boxes: list[list[_Appearance]], rng: np.random.Generator, *, has_towers: bool
) -> Array:
    return make_scene(
        [_stack_items(box) if has_towers else _scatter_items(box, rng) for box in boxes]
    )


def _stack_items(appearances: list[_Appearance]) -> list[Item]:
    return [
        (*appearance, TOWER_X_PX, TOWER_Y_PX[level]) for level, appearance in enumerate(appearances)
    ]


def _scatter_items(appearances: list[_Appearance], rng: np.random.Generator) -> list[Item]:
    """Position `appearances` at random in one box, at least one pixel apart.

    As in the corpus, positions are clamped to the box, so many items touch its right or its base.
    """
    items: list[Item] = []
    for shape, colour, requested_size_px in appearances:
        attempt_count = 0
        while True:
            is_crowded = attempt_count >= _MAX_PLACEMENT_ATTEMPTS
            size_px = min(ITEM_SIZES_PX) if is_crowded else requested_size_px
            x = min(int(rng.random() * BOX_SIZE_PX), BOX_SIZE_PX - size_px)
            y = min(int(rng.random() * BOX_SIZE_PX), BOX_SIZE_PX - size_px)
            if all(
                max(x - left - side_px, left - x - size_px, y - top - side_px, top - y - size_px)
                > 0
                for _, _, side_px, left, top in items
            ):
                break
            attempt_count += 1
        items.append((shape, colour, size_px, x, y))
    return items
