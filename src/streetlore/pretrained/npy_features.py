"""Precomputed panorama features in the `.npy` layouts that Touchdown and its successors publish."""

from pathlib import Path

import numpy as np

from streetlore.core.arrays import Array
from streetlore.core.errors import InputError

TOUCHDOWN_VIEW_COUNT = 8  # Perspective views round each panorama (Chen et al. 2019).
_TOUCHDOWN_COLUMN_COUNT = 464  # Eight views of 58 columns.
_MAX_VALUE_COUNT = 2**26  # Eleven times Touchdown's own 100 x 464 x 128 grid.


def read_npy_grid(path: Path) -> Array:
    """Read `path` as a (rows, columns, channels) grid, from any of the supported axis orders."""
    try:
        grid = np.load(path, mmap_mode="r", allow_pickle=False).squeeze()
    except (OSError, ValueError, EOFError, AttributeError) as error:
        raise InputError(
            f"{path}: the file is not an array of numbers ({error}). Generate it again."
        ) from None
    if grid.ndim == 2:
        grid = grid[None] if len(grid) == TOUCHDOWN_VIEW_COUNT else grid[..., None]
    elif grid.ndim == 3 and grid.shape[2] == _TOUCHDOWN_COLUMN_COUNT:
        grid = grid.transpose(1, 2, 0)
    has_valid_shape = (
        grid.ndim == 3
        and grid.shape[1] in (TOUCHDOWN_VIEW_COUNT, _TOUCHDOWN_COLUMN_COUNT)
        and grid.size <= _MAX_VALUE_COUNT
    )
    if not (has_valid_shape and grid.dtype.kind == "f" and np.isfinite(grid).all()):
        raise InputError(
            f"{path}: got {grid.dtype} of shape {grid.shape}. Features must be finite floats of "
            "shape (100, 464, channels), (channels, 100, 464), (100, 464) or (8, channels)."
        )
    return np.asarray(grid)


def align_npy_grid(grid: Array, *, is_heading_centred: bool) -> Array:
    """Return a copy of the (rows, columns, channels) `grid` with the heading in its centre.

    Unless `is_heading_centred`, the heading is in the centre of the first view.
    """
    if grid.shape[1] == TOUCHDOWN_VIEW_COUNT:  # The shift is half a view, so split each in two.
        grid = np.repeat(grid, 2, axis=1)
    column_count = grid.shape[1]
    half_view_count = column_count // (2 * TOUCHDOWN_VIEW_COUNT)
    return np.roll(grid, 0 if is_heading_centred else column_count // 2 - half_view_count, axis=1)
