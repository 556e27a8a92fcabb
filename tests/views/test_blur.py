import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetlore.views.blur import apply_blurs
from streetlore.world.records import BlurBox

WIDTH_PX = 96
HEIGHT_PX = 64


@st.composite
def generate_box_px(draw):
    """Generate a box that may extend across the seam."""
    left, top = draw(st.integers(0, WIDTH_PX - 1)), draw(st.integers(0, HEIGHT_PX - 2))
    right = draw(st.integers(left + 2, left + WIDTH_PX))
    return left, top, right, draw(st.integers(top + 2, HEIGHT_PX))


def make_blur(blur_class, box_px):
    return BlurBox.from_pixels("a", blur_class, box_px, (WIDTH_PX, HEIGHT_PX))


@given(
    st.lists(generate_box_px(), min_size=1, max_size=4),
    st.sampled_from(["head", "plate", "review"]),
)
def test_inpainting_ignores_pixels_inside_boxes_and_preserves_those_outside(boxes_px, blur_class):
    mask = np.zeros((HEIGHT_PX, WIDTH_PX), bool)
    for left, top, right, bottom in boxes_px:
        mask[top:bottom, np.arange(left, right) % WIDTH_PX] = True
    rng = np.random.default_rng(0)
    original, replacement = rng.integers(256, size=(2, HEIGHT_PX, WIDTH_PX, 3), dtype=np.uint8)
    first, second = original.copy(), np.where(mask[..., None], replacement, original)

    for pixels in (first, second):
        apply_blurs(pixels, [make_blur(blur_class, box_px) for box_px in boxes_px])

    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first[~mask], original[~mask])


def test_inpainted_box_interpolates_the_surrounding_colours():
    pixels = np.zeros((HEIGHT_PX, WIDTH_PX, 3), np.uint8)
    pixels[:, :48] = (200, 0, 0)
    pixels[:, 48:] = (0, 0, 200)
    pixels[20:44, 24:72] = (0, 255, 0)

    apply_blurs(pixels, [make_blur("plate", (24, 20, 72, 44))])

    assert pixels[32, 25].tolist() == pytest.approx((200, 0, 0), abs=12)
    assert pixels[32, 70].tolist() == pytest.approx((0, 0, 200), abs=12)


@pytest.mark.parametrize("blur_class", ["head", "person", "vehicle"])
def test_box_across_the_seam_equals_the_same_box_in_a_rotated_panorama(blur_class):
    shift_px = WIDTH_PX // 2
    original = np.random.default_rng(0).integers(256, size=(HEIGHT_PX, WIDTH_PX, 3), dtype=np.uint8)
    actual, expected = original.copy(), np.roll(original, -shift_px, axis=1)

    apply_blurs(actual, [make_blur(blur_class, (80, 10, 116, 50))])
    apply_blurs(expected, [make_blur(blur_class, (80 - shift_px, 10, 116 - shift_px, 50))])

    np.testing.assert_array_equal(actual, np.roll(expected, shift_px, axis=1))
    assert actual[10:50, :20].std() < original[10:50, :20].std() / 3
