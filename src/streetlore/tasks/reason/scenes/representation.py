"""The array representation of a scene, and the geometry of NLVR's images.

A scene has shape (`BOX_COUNT`, `MAX_ITEMS_PER_BOX`, `FIELD_COUNT`). The fields are each item's
shape, colour, size, x and y, and an empty slot has size 0. x and y are the top left corner of the
item's bounding square within its box, in pixels, and y increases downward.
"""

from collections.abc import Iterable, Sequence
from itertools import permutations

import numpy as np

from streetlore.core.arrays import Array

# A scene stores a shape or a colour as its index in these tuples.
SHAPES = ("square", "circle", "triangle")
COLOURS = ("black", "yellow", "blue")
SQUARE = SHAPES.index("square")

# Indices along a scene's last axis.
SHAPE_FIELD = 0
COLOUR_FIELD = 1
SIZE_FIELD = 2
X_FIELD = 3
Y_FIELD = 4
FIELD_COUNT = 5

# The layout of the released corpus (Suhr et al. 2017).
BOX_COUNT = 3
MAX_ITEMS_PER_BOX = 8
ITEM_SIZES_PX = (10, 20, 30)
BOX_SIZE_PX = 100
BOX_STRIDE_PX = 150  # From one box's left edge to the next one's.
IMAGE_WIDTH_PX = 400
BOX_ORDERS = tuple(permutations(range(BOX_COUNT)))  # Indexed by an image's filename suffix.

# A tower is a stack of squares at fixed positions, listed from the base upward.
BLOCK_SIZE_PX = 20
TOWER_X_PX = 40
TOWER_Y_PX = (80, 59, 38, 17)

Item = tuple[int, int, int, int, int]  # Shape, colour, size, x and y.


def make_scene(boxes: Sequence[Iterable[Item]]) -> Array:
    """Return the scene array of `boxes`, sorted from the base upward so that it is canonical."""
    scene = np.zeros((BOX_COUNT, MAX_ITEMS_PER_BOX, FIELD_COUNT), np.int16)
    for box, items in zip(scene, boxes, strict=True):
        sorted_items = sorted(items, key=lambda item: (-item[Y_FIELD], item[X_FIELD]))
        box[: len(sorted_items)] = np.reshape(sorted_items, (-1, FIELD_COUNT))
    return scene


def list_items(box: Array) -> list[Item]:
    """Return the items in the occupied slots of `box`, which is one row of a scene."""
    return [tuple(item) for item in box.tolist() if item[SIZE_FIELD]]
