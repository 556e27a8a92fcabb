import pytest
from helpers import run_cli_error, run_cli_json
from maps import STREETS, draw_mask, write_lines, write_tiff
from PIL import Image

import streetlore


@pytest.mark.parametrize("suffix", [".gpkg", ".osm"])
def test_inverted_mask_gives_the_true_graph_in_each_format(tmp_path, truth_path, suffix):
    image_path = write_tiff(tmp_path / "inverted.tif", 1 - draw_mask(STREETS) // 255)
    output_path = tmp_path / f"output{suffix}"

    streetlore.roads_run(image_path, out=output_path, binary=True, method="segment")

    assert streetlore.roads_score(truth_path, output_path)["apls"] > 0.97
    assert (b'upload="never"' in output_path.read_bytes()) == (suffix == ".osm")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".geojson", ".gpkg"])
def test_image_without_georeference_gives_pixel_coordinates_and_a_video(tmp_path, suffix):
    image_path, video_path = tmp_path / "mask.png", tmp_path / "video.gif"
    Image.fromarray(draw_mask(STREETS)).resize((600, 600)).save(image_path)
    truth_path = write_lines(tmp_path / "truth.geojson", STREETS, lambda x, y: (2 * x, 2 * y))
    output_path = tmp_path / f"output{suffix}"
    command = "roads", "run", image_path, "--out", output_path
    assert "--pixel-size" in run_cli_error(*command)

    run_cli_json(*command, "--binary", "--pixel-size", 0.5, "--film", video_path)

    assert streetlore.roads_score(truth_path, output_path)["apls"] > 0.97
    assert Image.open(video_path).n_frames > 10
    # Panoramas are about 10 m apart, so their count shows that the pixel size was stored.
    assert 70 < streetlore.world_paint(tmp_path / "world", streets=output_path)["panoramas"] < 100
