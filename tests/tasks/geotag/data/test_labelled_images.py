"""Cityscapes and Mapillary Vistas, on small data sets in their layouts."""

import pytest
from geotag_helpers import write_labelled_dataset
from helpers import run_cli_error

from streetlore.tasks.geotag.data.labelled_images import open_dataset

pytestmark = pytest.mark.parametrize("layout", ["cityscapes", "vistas"])


def test_labels_are_aligned_with_the_rescaled_photo(tmp_path, layout):
    dataset = open_dataset(write_labelled_dataset(tmp_path, layout), vistas_fov_deg=65)

    image = dataset.make_loaders(["traffic light"], 2048)[1]()

    is_red = image.pixels[::2, ::2, 0] > 170
    assert (is_red == (image.labels == 1)).mean() > 0.99
    assert is_red.mean() > 0.01


def test_absent_class_and_missing_mask_are_rejected(tmp_path, layout):
    directory = write_labelled_dataset(tmp_path / "data", layout)
    command = ("geotag", "train", directory, "--out", tmp_path / "run", "--objects")
    assert "labelled 'bench'" in run_cli_error(*command, "bench")

    mask_pattern = "**/*u1*Ids.png" if layout == "cityscapes" else "**/labels/u1.png"
    next(directory.glob(mask_pattern)).unlink()
    assert "1 of 3 pictures have no labels" in run_cli_error(*command, "traffic light")
