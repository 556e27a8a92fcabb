import numpy as np
import pytest
from helpers import assert_score_is_complete
from maps import write_lines
from PIL import Image

import streetlore


def test_roads_outside_the_valid_mask_are_not_scored(tmp_path):
    valid_mask = np.zeros((300, 300), np.uint8)
    valid_mask[:, :150] = 255
    Image.fromarray(valid_mask).save(valid_mask_path := tmp_path / "valid.png")
    paths = [
        write_lines(tmp_path / f"{name}.geojson", [[(0, 100), (end_px, 100)]], lambda *point: point)
        for name, end_px in (("truth", 300), ("predicted", 150))
    ]

    assert streetlore.roads_score(*paths, pixel_size=1)["apls"] < 0.6
    assert streetlore.roads_score(*paths, pixel_size=1, valid=valid_mask_path)["apls"] > 0.99


@pytest.mark.slow
def test_table_coarsens_georeferenced_images(overhead_paths):
    native, coarse = (
        streetlore.roads_table(*overhead_paths, pixel_size=pixel_m, views=1)
        for pixel_m in (None, 8)
    )

    assert coarse["methods"][1]["apls"] < native["methods"][1]["apls"] - 0.1
    assert_score_is_complete(
        coarse | coarse["methods"][1], "apls topo_f1 length_precision length_recall"
    )
