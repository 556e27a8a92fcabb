from functools import cache

import numpy as np
import pytest

from streetlore.tasks.reason.generate.scene_sampler import sample_scene_group
from streetlore.tasks.reason.scenes.representation import list_items


@cache
def sample_groups(has_towers):
    """Return 100 groups as nested lists of scenes, boxes and items."""
    rng = np.random.default_rng(0)
    return [
        [list(map(list_items, scene)) for scene in sample_scene_group(rng, has_towers=has_towers)]
        for _ in range(100)
    ]


def list_boxes(groups):
    return [box for scenes in groups for scene in scenes for box in scene]


@pytest.mark.parametrize("has_towers", [True, False])
def test_false_scenes_have_same_shapes_and_colours_as_true_scenes(has_towers):
    for scenes in sample_groups(has_towers):
        appearances = [sorted(item[:2] for box in scene for item in box) for scene in scenes]
        assert appearances[:2] == appearances[2:]


@pytest.mark.parametrize("has_towers", [True, False])
def test_items_are_at_least_one_pixel_apart(has_towers):
    for box in list_boxes(sample_groups(has_towers)):
        occupancy = np.zeros((101, 101), int)
        for _, _, size_px, x, y in box:
            occupancy[y : y + size_px + 1, x : x + size_px + 1] += 1
        assert occupancy.max() == 1


def test_scattered_items_touch_walls_as_often_as_in_corpus():
    boxes = list_boxes(sample_groups(False))
    _, _, size_px, x, _ = np.array([item for box in boxes for item in box]).T

    # In the corpus, 19% touch the right wall and 1.4% touch the left.
    assert np.mean(x + size_px == 100) == pytest.approx(0.19, abs=0.03)
    assert np.mean(x == 0) == pytest.approx(0.014, abs=0.008)
