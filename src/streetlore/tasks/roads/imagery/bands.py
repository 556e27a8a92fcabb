"""Selecting a raster's bands, converting them to 8 bits, and detecting missing data."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from streetlore.core.arrays import Array, BoolArray, Pixels
from streetlore.core.errors import InputError
from streetlore.tasks.roads.imagery.options import RasterOptions
from streetlore.tasks.roads.imagery.rasters import (
    configure_gdal,
    format_display_name,
    is_tile_template,
)

logger = logging.getLogger(__name__)

_WORLDVIEW_BAND_ORDER = (5, 3, 2, 1, 4, 6, 7, 8)  # Red, green and blue come first.
_STRETCH_PERCENTILES = (2, 98)  # They become 0 and 255.
_STRETCH_SAMPLE_PX = 1024  # The percentiles are taken from a reduced image of this side.
_MIN_STRETCH_RANGE = 1e-3  # Avoids dividing by zero in a constant band.
_MIN_BLANK_M = 30.0  # Pure white or black this wide is missing data, not a road or a roof.
_MIN_BLANK_PX = 5  # The same limit for coarse pixels.
_MIN_WHITE = 252  # Allows for JPEG noise.
_MAX_BLACK = 1  # Likewise.


class BandReader:
    """Reads 8-bit pixels from the Rasterio `dataset` that was opened from `source`.

    Attributes:
        channel_count: 1 for a mask, 3 for grey or colour, or 8.
    """

    def __init__(self, dataset: Any, source: str, options: RasterOptions) -> None:
        self._dataset = dataset
        self._source = source
        self._is_binary = options.is_binary
        self._lock = threading.Lock()  # A dataset is not thread-safe.
        self._bands, self._palette = self._select_bands(options.bands)
        self.channel_count = 1 if options.is_binary else max(len(self._bands), 3)
        self._stretch_limits: tuple[Any, Any] | None = None

    @property
    def is_stretched(self) -> bool:
        """Whether the file's values are rescaled."""
        return self._stretch_limits is not None

    def calibrate_stretch(self, *, detect_inversion: bool) -> None:
        """Choose the image's values that become 0 and 255; `detect_inversion` may swap them."""
        if self._is_binary or (self._dataset.dtypes[0] != "uint8" and self._palette is None):
            self._stretch_limits = self._compute_stretch_limits(detect_inversion=detect_inversion)

    def read_block(self, start_px: Array, stop_px: Array, size_px: Array) -> tuple[Pixels, Pixels]:
        """Read the file from `start_px` to `stop_px`, resampled to `size_px`; each is (x, y).

        Returns:
            (H, W, channel_count) pixels, and (H, W) flags that are 1 where there is data.
        """
        from rasterio.enums import Resampling

        window = ((start_px[1], stop_px[1]), (start_px[0], stop_px[0]))
        shape = (len(self._bands), *size_px[::-1])
        resampling = Resampling.average if self._palette is None else Resampling.nearest
        with self._lock, configure_gdal(self._source):
            raw = self._dataset.read(
                self._bands, out_shape=shape, resampling=resampling, window=window
            )
            band_masks = self._dataset.read_masks(self._bands, out_shape=raw.shape, window=window)
        has_data = band_masks.any(axis=0)
        if self._is_binary:
            has_data |= self._dataset.nodata == 0  # Masks often declare their background so.
        elif raw.dtype != np.uint8:
            has_data &= raw.any(axis=0) & np.isfinite(raw).all(axis=0)
        values = self._decode_values(raw)
        if self._stretch_limits is not None:
            black, white = self._stretch_limits
            stretched = (values.astype(np.float32) - black) * (255 / (white - black))
            values = np.nan_to_num(stretched).clip(0, 255).round()
        pixels = np.broadcast_to(values.astype(np.uint8), (*has_data.shape, self.channel_count))
        return np.ascontiguousarray(pixels), has_data.view(np.uint8)

    def _decode_values(self, raw: Array) -> Array:
        """Convert (C, H, W) `raw` values to (H, W, C), applying any palette."""
        values = np.moveaxis(raw, 0, -1) if self._palette is None else self._palette[raw[0]]
        return values.max(axis=-1, keepdims=True) if self._is_binary else values

    def _select_bands(self, requested: Sequence[int] | None) -> tuple[list[int], Pixels | None]:
        """Return the `requested` band numbers in reading order, and any (N, 3) palette."""
        roles = [role.name for role in self._dataset.colorinterp]
        bands = list(requested or (band for band, role in enumerate(roles, 1) if role != "alpha"))
        if is_tile_template(self._source):
            bands = bands[:3]
        if len(bands) not in (1, 3, 8) or not all(1 <= band <= len(roles) for band in bands):
            raise InputError(
                f"{self._source}: the image has {len(roles)} bands and {bands} are selected; "
                "expected 1 (grey), 3 (colour) or 8 (WorldView) of them. Select red, green and "
                "blue, such as --bands 1,2,3."
            )
        if roles[bands[0] - 1] == "palette":
            colours = self._dataset.colormap(bands[0])
            rows = [colours.get(index, (0, 0, 0))[:3] for index in range(max(*colours, 255) + 1)]
            return bands[:1], np.array(rows, np.uint8)
        if len(bands) == len(_WORLDVIEW_BAND_ORDER):
            return [bands[band - 1] for band in _WORLDVIEW_BAND_ORDER], None
        return bands, None

    def _compute_stretch_limits(self, *, detect_inversion: bool) -> tuple[Any, Any] | None:
        if is_tile_template(self._source):
            return 0.0, 255.0
        dataset = self._dataset
        shape = (len(self._bands), *(min(side, _STRETCH_SAMPLE_PX) for side in dataset.shape))
        raw = dataset.read(self._bands, out_shape=shape, masked=dataset.nodata != 0)
        values = self._decode_values(np.ma.filled(raw, 0))
        values = values.reshape(-1, 1 if self._is_binary else len(self._bands))
        values = values[np.isfinite(values).all(axis=1)].astype(np.float32)
        if self._is_binary:
            maximum = float(values.max(initial=0)) or 1.0
            # Roads are the minority class, whether white on black or black on white.
            if detect_inversion and (bright_fraction := np.mean(values > maximum / 2)) > 0.5:
                logger.info(
                    "%s: %.0f%% of the mask is bright, so it is read as dark roads on white.",
                    format_display_name(self._source),
                    100 * bright_fraction,
                )
                return maximum, 0.0
            return 0.0, maximum
        if not values.any():
            return None
        percentiles = np.percentile(values[values.any(axis=1)], _STRETCH_PERCENTILES, axis=0)
        black, white = percentiles.astype(np.float32)
        return black, np.maximum(white, black + _MIN_STRETCH_RANGE)


def detect_blank_regions(pixels: Pixels, valid_mask: BoolArray, pixel_m: float) -> BoolArray:
    """Return the wide regions of pure white or black in `pixels`, as at the edge of a survey."""
    colours = np.ascontiguousarray(pixels[..., :3])
    saturated: Array = cv2.inRange(colours, np.full(3, _MIN_WHITE), np.full(3, 255))
    saturated = saturated | cv2.inRange(colours, np.zeros(3, int), np.full(3, _MAX_BLACK))
    side_px = max(round(_MIN_BLANK_M / pixel_m) | 1, _MIN_BLANK_PX)
    saturated_or_missing = saturated | (~valid_mask).view(np.uint8) * 255
    eroded: Array = cv2.erode(saturated_or_missing, np.ones((side_px, side_px), np.uint8))
    # Dilate twice as far as the erosion, to reach into the corners of each region.
    dilated: Array = cv2.dilate(eroded & saturated, np.ones((2 * side_px + 1,) * 2, np.uint8))
    return np.asarray(dilated & saturated > 0)
