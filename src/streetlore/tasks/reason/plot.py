"""Drawing a scene with the items that determined an answer."""

import textwrap
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from streetlore.core.arrays import Array, BoolArray
from streetlore.tasks.reason.scenes.rendering import render_scene
from streetlore.tasks.reason.scenes.representation import BOX_SIZE_PX, BOX_STRIDE_PX, IMAGE_WIDTH_PX

_SCALE = 2
_MARGIN_PX = 12
_FONT_SIZE_PX = 16
_LINE_HEIGHT_PX = 22
_MAX_LINE_LENGTH = 96  # Characters that fit the width of the scaled image.
_OUTLINE_RGB = (230, 0, 90)  # Distinct from every item colour.
_OUTLINE_WIDTH_PX = 3


def draw_explanation(scene: Array, witnesses: BoolArray, caption: Sequence[str]) -> Image.Image:
    """Return `scene` enlarged, with the (3, slots) `witnesses` outlined and `caption` below it."""
    lines = [line for paragraph in caption for line in textwrap.wrap(paragraph, _MAX_LINE_LENGTH)]
    width_px = IMAGE_WIDTH_PX * _SCALE
    height_px = BOX_SIZE_PX * _SCALE
    caption_top_px = height_px + 2 * _MARGIN_PX
    canvas_height_px = caption_top_px + _LINE_HEIGHT_PX * len(lines) + _MARGIN_PX
    canvas = Image.new("RGB", (width_px + 2 * _MARGIN_PX, canvas_height_px), "white")
    image = Image.fromarray(render_scene(scene))
    canvas.paste(
        image.resize((width_px, height_px), Image.Resampling.NEAREST), (_MARGIN_PX, _MARGIN_PX)
    )
    draw = ImageDraw.Draw(canvas)
    for box_index, slot_index in zip(*witnesses.nonzero(), strict=True):
        _, _, size_px, x, y = scene[box_index, slot_index].tolist()
        left = _MARGIN_PX + _SCALE * (box_index * BOX_STRIDE_PX + x) - _OUTLINE_WIDTH_PX
        top = _MARGIN_PX + _SCALE * y - _OUTLINE_WIDTH_PX
        extent_px = _SCALE * size_px + 2 * _OUTLINE_WIDTH_PX - 1  # Both corners are inclusive.
        corners = (left, top, left + extent_px, top + extent_px)
        draw.rectangle(corners, outline=_OUTLINE_RGB, width=_OUTLINE_WIDTH_PX)
    font = ImageFont.load_default(_FONT_SIZE_PX)
    for index, line in enumerate(lines):
        draw.text((_MARGIN_PX, caption_top_px + index * _LINE_HEIGHT_PX), line, "black", font)
    return canvas
