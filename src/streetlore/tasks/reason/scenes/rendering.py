"""Rendering a scene as the corpus does."""

from functools import cache

import cv2
import numpy as np

from streetlore.core.arrays import Array, FloatArray, Pixels
from streetlore.tasks.reason.scenes.representation import (
    BOX_SIZE_PX,
    BOX_STRIDE_PX,
    IMAGE_WIDTH_PX,
    SHAPES,
    list_items,
)

# Pixel values of the released images. `COLOUR_RGB` is in the order of `COLOURS`.
COLOUR_RGB = np.array([(0, 0, 0), (255, 255, 0), (0, 153, 255)], np.float32)
BOX_GREY_LEVEL = 211
_GAP_GREY_LEVEL = 128
THUMBNAIL_SIZE_PX = (160, 40)  # The width and height that the paper's networks take.
THUMBNAIL_BOX_PX = THUMBNAIL_SIZE_PX[1]
THUMBNAIL_BOX_STRIDE_PX = BOX_STRIDE_PX * THUMBNAIL_BOX_PX // BOX_SIZE_PX
_SAMPLES_PER_PIXEL = 16  # Along each axis, for antialiasing.


def render_scene(scene: Array) -> Pixels:
    """Return the (100, 400, 3) RGB image of `scene`."""
    image = _render_background().copy()
    for box_index, box in enumerate(scene):
        for shape, colour, size_px, x, y in list_items(box):
            left = box_index * BOX_STRIDE_PX + x
            image[y : y + size_px, left : left + size_px] = _render_sprite(shape, colour, size_px)
    return image


def make_thumbnail(image: Pixels) -> Array:
    """Downsample `image` to `THUMBNAIL_SIZE_PX`."""
    return cv2.resize(image, THUMBNAIL_SIZE_PX, interpolation=cv2.INTER_AREA)


@cache
def compute_coverage(shape: int, size_px: int) -> FloatArray:
    """Return (size_px, size_px) the fraction of each pixel that an item of `shape` covers."""
    sample_count = size_px * _SAMPLES_PER_PIXEL
    coordinates = (np.arange(sample_count) + 0.5) / sample_count
    x, y = np.meshgrid(coordinates - 0.5, coordinates)
    is_inside = {
        "square": y > 0,
        "circle": np.hypot(x, y - 0.5) < 0.5,
        "triangle": np.abs(x) < y / 2,
    }[SHAPES[shape]]
    samples_by_pixel = is_inside.reshape(size_px, _SAMPLES_PER_PIXEL, size_px, -1)
    return np.asarray(samples_by_pixel.mean(axis=(1, 3)), np.float32)


@cache
def _render_background() -> Pixels:
    image = np.full((BOX_SIZE_PX, IMAGE_WIDTH_PX, 3), _GAP_GREY_LEVEL, np.uint8)
    image[:, np.arange(IMAGE_WIDTH_PX) % BOX_STRIDE_PX < BOX_SIZE_PX] = BOX_GREY_LEVEL
    return image


@cache
def _render_sprite(shape: int, colour: int, size_px: int) -> Pixels:
    coverage = compute_coverage(shape, size_px)[..., None]
    blended = BOX_GREY_LEVEL + coverage * (COLOUR_RGB[colour] - BOX_GREY_LEVEL)
    return np.asarray(blended.round(), np.uint8)
