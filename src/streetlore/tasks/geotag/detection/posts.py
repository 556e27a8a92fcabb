"""Location of the post in a box. A lamp's box is mostly its arm, metres from where it stands."""

import cv2
import numpy as np

from streetlore.pretrained.tiles import Tile
from streetlore.tasks.geotag.detection.interfaces import Detection

_POST_WIDTHS_DEG = (0.15, 0.3, 0.6, 1.2)  # The scales of the ridge filter, from far to near.
_VERTICAL_SMOOTHING_DEG = 2.0  # Suppresses texture, and leaves vertical lines.
_MAX_CONTRAST = 12.0  # In grey levels. The cap makes a ridge's length count, not its contrast.
_TOP_ROW_WEIGHT = 0.5  # Relative to the bottom row, because arms and crowns are at the top.


def locate_post_x(tile: Tile, detection: Detection) -> float:
    """Return the x in `tile` of the longest thin vertical ridge in the box of `detection`."""
    px_per_deg = tile.panorama_px / 360
    margin_px = round(2 * _POST_WIDTHS_DEG[-1] * px_per_deg)
    left_px, right_px = max(int(detection.left) - margin_px, 0), int(detection.right) + margin_px
    patch = tile.pixels[int(detection.top) : int(detection.bottom) + 1, left_px : right_px + 1]
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    row_weights = np.linspace(_TOP_ROW_WEIGHT, 1, len(grey))
    smoothing_px = max(round(_VERTICAL_SMOOTHING_DEG * px_per_deg), 1)
    responses = np.zeros(grey.shape[1])
    for width_deg in _POST_WIDTHS_DEG:
        half_width_px = max(round(width_deg * px_per_deg / 2 - 0.5), 0)
        smoothed = cv2.blur(grey, (2 * half_width_px + 1, smoothing_px))
        offset_px = 2 * half_width_px + 2
        padded = np.pad(smoothed, ((0, 0), (offset_px, offset_px)), mode="edge")
        left_contrast = smoothed - padded[:, : -2 * offset_px]
        right_contrast = smoothed - padded[:, 2 * offset_px :]
        # A post is lighter or darker than both sides; the edge of a building differs from only one.
        is_ridge = left_contrast * right_contrast > 0
        contrast = np.minimum(np.abs(left_contrast), np.abs(right_contrast)) * is_ridge
        responses += row_weights @ np.minimum(contrast, _MAX_CONTRAST)
    x_px = left_px + np.arange(len(responses)) + 0.5
    tolerance_px = px_per_deg / 2
    responses *= (x_px > detection.left - tolerance_px) & (x_px < detection.right + tolerance_px)
    if not responses.any():
        return (detection.left + detection.right) / 2
    return float(x_px[responses.argmax()])
