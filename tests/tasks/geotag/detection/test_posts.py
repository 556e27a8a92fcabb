"""The position of a post within a box, in a drawn image."""

import numpy as np
import pytest

import streetlore
from streetlore.tasks.geotag.detection.posts import locate_post_x


def test_post_is_located_despite_a_lamp_arm_and_a_wall_edge():
    pixels = np.full((400, 300, 3), 200, np.uint8)
    pixels[:, 180:] = 60  # The wall.
    pixels[50:350, 99:102] = 120  # The post.
    pixels[50:56, 100:200] = 120  # The arm.
    tile = streetlore.Tile(pixels, panorama_px=4096, left_px=0, top_px=700)
    detection = streetlore.Detection("street lamp", 1, left=95, top=50, right=200, bottom=350)

    assert locate_post_x(tile, detection) == pytest.approx(100.5, abs=1)
