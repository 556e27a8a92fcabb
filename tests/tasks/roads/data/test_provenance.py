import shutil

import pytest
from helpers import run_cli_error, run_cli_json
from maps import STREETS, draw_mask, draw_photo, write_lines, write_tiff

from streetlore.tasks.roads.data.provenance import compute_data_digest
from streetlore.tasks.roads.imagery.options import RasterOptions


def add_labelled_image(directory, index):
    for name in ("images", "roads"):
        (directory / name).mkdir(parents=True, exist_ok=True)
    write_tiff(directory / f"images/{index}.tif", draw_photo(STREETS) + index)
    write_lines(directory / f"roads/{index}.geojson", STREETS)


def test_data_digest_equals_that_stored_by_version_1_runs(extract_version_1):
    options = RasterOptions(
        pixel_m=1,
        coarsen_georeferenced=False,
        is_binary=True,
        bands=(3, 2, 1),
        area_path=extract_version_1("assistant") / "map.osm",  # Only its bytes are read.
        zoom=17,
    )

    # Both digests were recorded from the code that wrote those runs.
    assert compute_data_digest({"b", "a"}, RasterOptions(), is_partial=False) == "e7e8b622e249"
    assert compute_data_digest({"a"}, options, is_partial=True) == "24d198c8aa7b"


@pytest.mark.slow
def test_run_identifies_its_images_when_resumed_and_when_scored(tmp_path, small_config_path):
    data_path, run_path = tmp_path / "data", tmp_path / "run"
    options = "--from", "shipped", "--method", "segment", "--max-updates", 1, "--hold-out", 3
    train_command = "roads", "train", data_path, "--out", run_path, *options
    train_command += "--config", small_config_path
    table_command = "roads", "table", data_path, "--model", run_path, "--views", 1
    add_labelled_image(data_path, 1)
    assert "would leave out nothing" in run_cli_error(*train_command)
    for index in (2, 3):
        add_labelled_image(data_path, index)
    run_cli_json(*train_command)
    run_cli_json(*train_command)

    assert "trained on all 1 images" in run_cli_error(*table_command, "--hold-out", 2)
    assert run_cli_json(*table_command, "--hold-out", 1)["methods"][0]["images"] == 1

    (data_path / "valid").mkdir()
    write_tiff(data_path / "valid/1.tif", draw_mask(STREETS, width_px=40))
    assert "begun on other data" in run_cli_error(*train_command)
    shutil.rmtree(data_path / "valid")

    add_labelled_image(data_path, 0)  # This changes which image is the third.
    assert "begun on other data" in run_cli_error(*train_command)
    assert "trained on all 1 images" in run_cli_error(*table_command, "--hold-out", 3)


def test_shipped_model_identifies_copies_of_its_training_images(data_directory, tmp_path):
    image_path = min((data_directory / "roads/spacenet3/rgb").iterdir())
    (labels_path,) = (data_directory / "roads/spacenet3/roads").glob(f"{image_path.stem}.*")
    copy_paths = [shutil.copy(path, tmp_path) for path in (image_path, labels_path)]

    assert "trained on all 1" in run_cli_error("roads", "table", *copy_paths, "--hold-out", 1)
