"""Extracting a scene from a rescaled or compressed image by greedy template matching."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from streetlore.core.arrays import Array, FloatArray, Pixels
from streetlore.tasks.reason.scenes.rendering import (
    BOX_GREY_LEVEL,
    COLOUR_RGB,
    compute_coverage,
    render_scene,
)
from streetlore.tasks.reason.scenes.representation import (
    BLOCK_SIZE_PX,
    BOX_SIZE_PX,
    BOX_STRIDE_PX,
    COLOURS,
    IMAGE_WIDTH_PX,
    ITEM_SIZES_PX,
    MAX_ITEMS_PER_BOX,
    SHAPES,
    SQUARE,
    TOWER_X_PX,
    TOWER_Y_PX,
    Item,
    make_scene,
)

_Blur = tuple[float, float]  # Gaussian standard deviations of luma and of chroma, in pixels.

# Tried in order. Luma and chroma are separate because JPEG blurs chroma more.
_CANDIDATE_BLURS: tuple[_Blur, ...] = ((0.3, 0.9), (0.6, 1.1), (1.0, 1.0), (0.3, 0.3))
_RGB_TO_YCBCR = np.array(
    [[0.299, -0.169, 0.5], [0.587, -0.331, -0.419], [0.114, 0.5, -0.081]], np.float32
)
_COLOUR_CONTRASTS = (COLOUR_RGB - BOX_GREY_LEVEL) @ _RGB_TO_YCBCR
_TEMPLATES = tuple(product(range(len(SHAPES)), ITEM_SIZES_PX))  # Shape and size.
_TEMPLATE_PADDING_PX = 5  # Holds the tail of the widest blur.
# Least squares would use 0.5, at which one large item is confused with two small ones.
_ENERGY_WEIGHT = 0.62
_MIN_GAIN_PX = 3  # An item must explain the contrast of at least this many pixels.
# Residuals above these limits are content that the scene does not explain.
_MAX_PATCH_RESIDUAL = 60.0
_MAX_MEAN_RESIDUAL = 9.0
_RESIDUAL_PATCH_PX = (5, 5)


class _Hypothesis(NamedTuple):
    """A scene, and the (100, 400, 3) YCbCr `residual` between its rendering and the image."""

    residual_norm: float
    scene: Array
    residual: Array


def match_templates(image: Pixels) -> Array | None:
    """Return the scene that best explains `image` under some blur, or None if none explains it."""
    contrast = _compute_contrast(image)
    hypotheses = []
    for blur in _CANDIDATE_BLURS:
        responses = _apply_blur(contrast, blur) @ _COLOUR_CONTRASTS.T
        gains_by_box = [
            _compute_gains(responses[:, left : left + BOX_SIZE_PX], blur)
            for left in range(0, IMAGE_WIDTH_PX, BOX_STRIDE_PX)
        ]
        for select_items in (_select_tower_items, _select_scattered_items):
            boxes = [select_items(gains) for gains in gains_by_box]
            if all(0 < len(items) <= MAX_ITEMS_PER_BOX for items in boxes):
                scene = make_scene(boxes)
                residual = _apply_blur(_compute_contrast(render_scene(scene)), blur) - contrast
                hypotheses.append(_Hypothesis(cv2.norm(residual), scene, residual))
        if len(hypotheses) > 2 and np.array_equal(
            _select_best(hypotheses[:-2]).scene, _select_best(hypotheses[-2:]).scene
        ):
            break  # Two blurs agree.
    if not hypotheses:
        return None
    best = _select_best(hypotheses)
    errors = np.linalg.norm(cv2.blur(best.residual, _RESIDUAL_PATCH_PX), axis=-1)
    is_explained = errors.max() < _MAX_PATCH_RESIDUAL and errors.mean() < _MAX_MEAN_RESIDUAL
    return best.scene if is_explained else None


def _select_best(hypotheses: Sequence[_Hypothesis]) -> _Hypothesis:
    return min(hypotheses, key=lambda hypothesis: hypothesis.residual_norm)


def _compute_contrast(image: Pixels) -> FloatArray:
    """Return the YCbCr difference between `image` and the grey of a box."""
    return np.asarray((image.astype(np.float32) - BOX_GREY_LEVEL) @ _RGB_TO_YCBCR)


def _apply_blur(contrast: FloatArray, blur: _Blur) -> FloatArray:
    luma_blurred, blurred = (cv2.GaussianBlur(contrast, (0, 0), sigma_px) for sigma_px in blur)
    blurred[..., 0] = luma_blurred[..., 0]
    return np.asarray(blurred)


def _compute_gains(responses: FloatArray, blur: _Blur) -> FloatArray:
    """Return how much of one box's squared contrast each possible item explains.

    Args:
        responses: (100, 100, colours) the box's contrast projected onto each colour's.
        blur: The blur that the image is assumed to have.

    Returns:
        (templates, colours, y, x), and -inf where the item would not fit in the box.
    """
    gains = np.full((len(_TEMPLATES), len(COLOURS), BOX_SIZE_PX, BOX_SIZE_PX), -np.inf, np.float32)
    for gain, (shape, size_px) in zip(gains, _TEMPLATES, strict=True):
        end = BOX_SIZE_PX - size_px + 1
        correlation = cv2.filter2D(responses, -1, compute_coverage(shape, size_px), anchor=(0, 0))
        gain[:, :end, :end] = np.moveaxis(correlation[:end, :end], -1, 0)
        gain[:] -= _ENERGY_WEIGHT * _compute_energies(shape, size_px, blur)[:, None, None]
    return gains


@cache
def _compute_energies(shape: int, size_px: int, blur: _Blur) -> FloatArray:
    """Return (colours,) the squared contrast of an item of `shape` and `size_px` after `blur`."""
    coverage = np.pad(compute_coverage(shape, size_px), _TEMPLATE_PADDING_PX)[..., None]
    return np.array(
        [(_apply_blur(coverage * contrast, blur) ** 2).sum() for contrast in _COLOUR_CONTRASTS]
    )


def _select_tower_items(gains: FloatArray) -> list[Item]:
    """Stack blocks from the base upward for as long as their `gains` are positive."""
    block_gains = gains[_TEMPLATES.index((SQUARE, BLOCK_SIZE_PX)), :, :, TOWER_X_PX]
    items: list[Item] = []
    for y in TOWER_Y_PX:
        if block_gains[:, y].max() <= 0:
            break
        items.append((SQUARE, int(block_gains[:, y].argmax()), BLOCK_SIZE_PX, TOWER_X_PX, y))
    return items


def _select_scattered_items(gains: FloatArray) -> list[Item]:
    """Select items in decreasing order of `gains`, suppressing those that would overlap."""
    gains = gains.copy()
    items: list[Item] = []
    while len(items) <= MAX_ITEMS_PER_BOX:
        template_index, colour, y, x = map(int, np.unravel_index(gains.argmax(), gains.shape))
        shape, size_px = _TEMPLATES[template_index]
        min_gain = _MIN_GAIN_PX * (_COLOUR_CONTRASTS[colour] ** 2).sum()
        if gains[template_index, colour, y, x] < min_gain:
            break
        items.append((shape, colour, size_px, x, y))
        for gain, (_, other_size_px) in zip(gains, _TEMPLATES, strict=True):
            top = max(y - other_size_px + 1, 0)
            left = max(x - other_size_px + 1, 0)
            gain[:, top : y + size_px, left : x + size_px] = -np.inf
    return items
