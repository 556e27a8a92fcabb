"""The camera of a perspective view, and the panorama coordinates that each of its pixels reads."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from streetlore.core.arrays import IntArray
from streetlore.core.errors import require_range
from streetlore.geo.camera import (
    compute_pinhole_rays,
    compute_tilt_rotation,
    project_to_panorama_pixels,
)
from streetlore.views.kernel import SUBPIXEL_COUNT
from streetlore.views.pictures import MAX_WIDTH_PX

MAX_SIZE_PX = 4096
_MAX_FOV_DEG = 170  # A pinhole projection diverges at 180.
_WIDTH_STEP_PX = 64  # Rounding the panorama's width up lets similar lenses render the same one.


@dataclass(frozen=True, slots=True)
class Lens:
    """A pinhole camera with square pixels; `fov_deg` runs from the left edge to the right."""

    width_px: int = 84
    height_px: int = 84
    fov_deg: float = 60.0

    def __post_init__(self) -> None:
        require_range("size", self.width_px, 1, MAX_SIZE_PX)
        require_range("size", self.height_px, 1, MAX_SIZE_PX)
        require_range("fov", self.fov_deg, 1, _MAX_FOV_DEG)

    @property
    def panorama_px(self) -> int:
        """The width of the panorama with the view's resolution; a wider one would alias.

        >>> Lens(84, 84, 60).panorama_px
        512
        """
        step_count = math.ceil(360 / self.fov_deg * self.width_px / _WIDTH_STEP_PX)
        return min(_WIDTH_STEP_PX * step_count, MAX_WIDTH_PX)

    def compute_row_range(self, pitch_deg: float) -> range:
        """Return the rows of the `panorama_px` panorama that a view at `pitch_deg` reads."""
        rows = compute_sample_coordinates(self, pitch_deg)[1] // SUBPIXEL_COUNT
        return range(int(rows.min()), int(rows.max()) + 2)  # Interpolation reads the row below.


@lru_cache(maxsize=16)
def compute_sample_coordinates(lens: Lens, pitch_deg: float) -> IntArray:
    """Return where each pixel of `lens` samples the panorama, facing its centre at `pitch_deg`.

    Returns:
        (2, height, width) columns and rows, in subpixels.
    """
    require_range("pitch", pitch_deg, -90, 90)
    rays = compute_pinhole_rays(lens.width_px, lens.height_px, lens.fov_deg)
    rays = rays @ compute_tilt_rotation(pitch_deg).T
    columns_px, rows_px = project_to_panorama_pixels(rays, lens.panorama_px)
    columns = np.round(columns_px * SUBPIXEL_COUNT) % (lens.panorama_px * SUBPIXEL_COUNT)
    max_row = (lens.panorama_px // 2 - 1) * SUBPIXEL_COUNT - 1  # So that the row below exists.
    rows = np.minimum(np.round(rows_px * SUBPIXEL_COUNT), max_row)
    return np.stack([columns, rows]).astype(np.int32)
