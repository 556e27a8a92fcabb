from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pytest

from streetlore.tasks.reason.generate.scene_sampler import sample_scene_group
from streetlore.tasks.reason.language.executor import Executor
from streetlore.tasks.reason.language.programs import parse_program
from streetlore.tasks.reason.scenes.representation import COLOURS, SHAPES, list_items


class Item(NamedTuple):
    shape: str
    colour: str
    size_px: int
    x: int
    y: int


def decode_boxes(scene):
    """Return the items in each box of `scene`, from the base upward."""
    return [
        [
            Item(SHAPES[shape], COLOURS[colour], *bounds)
            for shape, colour, *bounds in list_items(box)
        ]
        for box in scene
    ]


def is_tower(box):
    return box[0][2:] == (20, 40, 80)


# Each program, and an independent implementation of it.
REFERENCE_PREDICATES = {
    "at_least 2 items black ) )": lambda boxes: (
        sum(item.colour == "black" for box in boxes for item in box) >= 2
    ),
    "some items circle right ) )": lambda boxes: any(
        item.shape == "circle" and item.x + item.size_px == 100 for box in boxes for item in box
    ),
    "exactly 1 boxes none items blue ) ) )": lambda boxes: (
        sum(all(item.colour != "blue" for item in box) for box in boxes) == 1
    ),
    "some boxes exactly 3 items each_colour ) ) )": lambda boxes: any(
        len({item.colour for item in box}) == 3 for box in boxes
    ),
    "some towers some items top yellow ) ) )": lambda boxes: any(
        is_tower(box) and box[-1].colour == "yellow" for box in boxes
    ),
    "some towers some items blue on 1 black ) ) ) )": lambda boxes: any(
        is_tower(box) and (lower.colour, upper.colour) == ("black", "blue")
        for box in boxes
        for lower, upper in pairwise(box)
    ),
}


@pytest.fixture(scope="module")
def scenes():
    rng = np.random.default_rng(0)
    return np.concatenate(
        [sample_scene_group(rng, has_towers=index % 2 == 0) for index in range(40)]
    )


@pytest.mark.parametrize("program_text", REFERENCE_PREDICATES)
def test_executor_matches_reference_predicate(scenes, program_text):
    expected = [REFERENCE_PREDICATES[program_text](decode_boxes(scene)) for scene in scenes]

    actual = Executor(scenes).run_program(parse_program(program_text.split()))

    assert 0 < sum(expected) < len(expected)
    assert actual.tolist() == expected
