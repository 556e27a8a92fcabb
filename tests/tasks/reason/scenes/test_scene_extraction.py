import numpy as np
import pytest
from helpers import run_cli_error
from PIL import Image

from streetlore.tasks.reason.data.examples import encode_scene
from streetlore.tasks.reason.generate.scene_sampler import sample_scene_group
from streetlore.tasks.reason.scenes.rendering import BOX_GREY_LEVEL, render_scene
from streetlore.tasks.reason.scenes.scene_extraction import extract_scene, read_image

# The order of the boxes in a record's images 0 to 5, according to the corpus's documentation.
BOX_ORDERS = ["012", "021", "102", "120", "201", "210"]


def convert_to_sets(boxes):
    """Return the `structured_rep` `boxes` in a form that ignores the order of items."""
    return [{tuple(sorted(item.items())) for item in box} for box in boxes]


def extract_item_sets(path):
    return convert_to_sets(encode_scene(extract_scene(read_image(path), path)))


def test_scenes_extracted_from_real_images_equal_their_records(real_images):
    for record, paths in real_images:
        for order, path in zip(BOX_ORDERS, paths, strict=True):
            expected = convert_to_sets(record["structured_rep"][int(index)] for index in order)
            assert extract_item_sets(path) == expected


def test_rendered_scenes_match_real_images(real_images):
    for _, paths in real_images:
        expected = np.asarray(Image.open(paths[0]).convert("RGB"))

        errors = abs(render_scene(extract_scene(expected, paths[0])).astype(int) - expected)

        assert errors.max() < 45
        assert errors.mean() < 0.1


@pytest.mark.parametrize(
    ("width_px", "suffix", "quality"), [(400, "jpg", 75), (1000, "jpg", 85), (300, "png", 0)]
)
def test_extraction_is_invariant_to_rescaling_and_compression(
    real_images, tmp_path, width_px, suffix, quality
):
    degraded_path = tmp_path / f"degraded.{suffix}"
    for record, paths in real_images[::2]:
        image = Image.open(paths[0]).convert("RGB").resize((width_px, width_px // 4))
        image.save(degraded_path, quality=quality)
        assert extract_item_sets(degraded_path) == convert_to_sets(record["structured_rep"])


@pytest.mark.parametrize("defect", ["noise", "blank", "red item", "margin", "empty box"])
def test_ask_rejects_image_that_is_not_a_scene(tmp_path, defect):
    pixels = render_scene(sample_scene_group(np.random.default_rng(1), has_towers=True)[0])
    if defect == "noise":
        pixels = np.random.default_rng(0).integers(256, size=pixels.shape, dtype=np.uint8)
    elif defect == "margin":
        pixels = np.pad(pixels, ((10, 10), (40, 40), (0, 0)), constant_values=255)
    elif defect == "red item":
        pixels[10:30, 5:25] = (255, 0, 0)
    else:
        pixels[:, : 100 if defect == "empty box" else 400] = BOX_GREY_LEVEL
    Image.fromarray(pixels).save(tmp_path / "image.png")

    message = run_cli_error("reason", "ask", tmp_path / "image.png", "There is a tower.")

    assert "not an NLVR scene" in message
