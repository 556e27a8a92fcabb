"""Serving an overhead image as Web Mercator tiles."""

import cv2
import numpy as np

from streetlore.core.errors import require_range
from streetlore.tasks.roads.imagery.image import UNIT_CORNERS, OverheadImage
from streetlore.tasks.roads.imagery.rasters import WEB_TILE_PX

ZOOM_RANGE = (13, 22)  # At lower levels, a tile is too wide for an affine warp.


def render_tile_png(image: OverheadImage, zoom: int, column: int, row: int) -> bytes:
    """Return the tile of `image` at `zoom`, `column` and `row`; it is transparent without data."""
    require_range("the zoom", zoom, *ZOOM_RANGE)
    require_range("the tile's column", column, 0, 2**zoom - 1)
    require_range("the tile's row", row, 0, 2**zoom - 1)
    x_fractions, y_fractions = (np.add(UNIT_CORNERS, (column, row)) / 2**zoom).T
    lats = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * y_fractions))))
    corners_m = image.ground.to_m(np.column_stack([360 * x_fractions - 180, lats]))
    bgra = np.zeros((1, 1, 4), np.uint8)
    if np.isfinite(corners_m).all() and image.intersects_box(
        (*corners_m.min(axis=0), *corners_m.max(axis=0))
    ):
        pixels, valid_mask = image.read_quad(corners_m, (WEB_TILE_PX, WEB_TILE_PX))
        rgb = np.broadcast_to(pixels[..., :3], (WEB_TILE_PX, WEB_TILE_PX, 3))
        bgra = np.dstack([rgb[..., ::-1], 255 * valid_mask.view(np.uint8)])
    return cv2.imencode(".png", bgra)[1].tobytes()
