"""An unbounded 8-bit raster at 1 m a pixel, stored as compressed tiles."""

import zlib
from collections.abc import Iterator

import numpy as np

from streetlore.core.arrays import FloatArray, Pixels
from streetlore.tasks.roads.geometry.window import Window

TILE_PX = 768  # Also the segmenter's input size, so it bounds the memory of inference.
_TILE_ROW_STRIDE = 2**20  # Packs a tile's column and row into one sortable integer.


def iterate_tiles(window: Window) -> Iterator[Window]:
    """Yield the tiles of the mosaic's grid that `window` intersects."""
    for top in range(window.top // TILE_PX * TILE_PX, window.top + window.height, TILE_PX):
        for left in range(window.left // TILE_PX * TILE_PX, window.left + window.width, TILE_PX):
            yield Window(top, left, TILE_PX, TILE_PX, window.pixel_m)


class Mosaic:
    """A sparse raster whose unwritten pixels are 0."""

    def __init__(self) -> None:
        self._compressed_tiles: dict[Window, bytes] = {}

    def __contains__(self, tile: Window) -> bool:
        return tile in self._compressed_tiles

    def read_window(self, window: Window) -> Pixels:
        """Return a copy of the (H, W) values in `window`."""
        values = np.zeros(window.shape, np.uint8)
        for tile in iterate_tiles(window):
            if compressed := self._compressed_tiles.get(tile):
                stored = np.frombuffer(zlib.decompress(compressed), np.uint8).reshape(tile.shape)
                overlap = stored[tile.compute_overlap_slices(window)]
                values[window.compute_overlap_slices(tile)] = overlap
        return values

    def write_window(self, window: Window, values: Pixels) -> None:
        """Replace the pixels of `window` with (H, W) `values`."""
        for tile in iterate_tiles(window):
            stored = self.read_window(tile)
            overlap = values[window.compute_overlap_slices(tile)]
            stored[tile.compute_overlap_slices(window)] = overlap
            self._compressed_tiles[tile] = zlib.compress(stored.data, 1) if stored.any() else b""

    def sample_points(self, points_m: FloatArray) -> Pixels:
        """Return the (N,) values at (N, 2) `points_m`, decompressing each tile once."""
        values = np.zeros(len(points_m), np.uint8)
        if not len(points_m):
            return values
        points_px = np.floor(points_m).astype(int)
        tile_keys = points_px // TILE_PX @ (1, _TILE_ROW_STRIDE)
        order = np.argsort(tile_keys, kind="stable")
        for indices in np.split(order, np.flatnonzero(np.diff(tile_keys[order])) + 1):
            left, top = points_px[indices].min(axis=0)
            right, bottom = points_px[indices].max(axis=0)
            window = Window(top, left, bottom - top + 1, right - left + 1, 1.0)
            columns, rows = (points_px[indices] - (left, top)).T
            values[indices] = self.read_window(window)[rows, columns]
        return values
