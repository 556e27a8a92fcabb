import json

import numpy as np
import pytest
from helpers import run_cli_error, run_cli_json
from maps import write_tiff

import streetlore


@pytest.fixture
def five_band_path(tmp_path):
    return write_tiff(tmp_path / "five.tif", np.ones((50, 50, 5), np.uint16))


@pytest.mark.parametrize("image_type", ["rgb", "ms8", "pan"])
def test_real_images_of_each_band_count_are_traced(data_directory, output_path, image_type):
    # The shipped model was trained on this chip, so this checks reading, not generalisation.
    directory = data_directory / "roads/spacenet3"

    streetlore.roads_run(directory / f"{image_type}/AOI_2_Vegas_img699.tif", out=output_path)

    scores = streetlore.roads_score(directory / "roads/AOI_2_Vegas_img699.geojson", output_path)
    assert scores["length_f1"] > 0.85


@pytest.mark.parametrize("value", [0, 255, 90])
def test_uniform_image_has_no_roads(tmp_path, output_path, value):
    image_path = write_tiff(tmp_path / "blank.tif", np.full((100, 100, 3), value, np.uint8))

    assert streetlore.roads_run(image_path, out=output_path)["lines"] == 0
    assert json.loads(output_path.read_text())["features"] == []


def test_unsupported_band_count_needs_the_bands_option(five_band_path, output_path):
    command = "roads", "run", five_band_path, "--out", output_path

    assert "5 bands" in run_cli_error(*command)
    assert run_cli_json(*command, "--bands", "3,2,1")["lines"] == 0


def test_coarse_image_is_rejected(tmp_path, output_path):
    image_path = write_tiff(tmp_path / "coarse.tif", np.ones((50, 50), np.uint8), pixel_m=30)

    assert "too coarse" in run_cli_error("roads", "run", image_path, "--out", output_path)
    assert not output_path.exists()


def test_truncated_image_is_rejected(tmp_path, five_band_path, output_path):
    (image_path := tmp_path / "truncated.tif").write_bytes(five_band_path.read_bytes()[:2000])

    error = run_cli_error("roads", "run", image_path, "--out", output_path, "--bands", "1")

    assert "cannot be read" in error
    assert not output_path.exists()
