"""Rectangular windows of square pixels in an image's ground frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streetlore.core.arrays import Array, FloatArray

Bounds = tuple[float, float, float, float]  # Left, top, right and bottom.

_ROUNDING_TOLERANCE_PX = 1e-6  # Bounds on a pixel's edge must not add a row or a column.


@dataclass(frozen=True, slots=True)
class Window:
    """A block of the grid of `pixel_m` pixels whose origin is that of the ground frame."""

    top: int
    left: int
    height: int
    width: int
    pixel_m: float

    @classmethod
    def from_bounds(cls, bounds_m: Bounds, pixel_m: float) -> Self:
        """Return the smallest window of `pixel_m` pixels that contains `bounds_m`."""
        tolerance_px = _ROUNDING_TOLERANCE_PX
        left, top = (math.floor(edge_m / pixel_m + tolerance_px) for edge_m in bounds_m[:2])
        right, bottom = (math.ceil(edge_m / pixel_m - tolerance_px) for edge_m in bounds_m[2:])
        return cls(top, left, max(bottom - top, 1), max(right - left, 1), pixel_m)

    @property
    def shape(self) -> tuple[int, int]:
        """The row count and the column count."""
        return self.height, self.width

    @property
    def bounds_m(self) -> Bounds:
        """Left, top, right and bottom."""
        left_m, top_m = self.left * self.pixel_m, self.top * self.pixel_m
        return left_m, top_m, left_m + self.width * self.pixel_m, top_m + self.height * self.pixel_m

    def add_margin(self, margin_px: int) -> Self:
        """Return this window extended by `margin_px` on every side."""
        return replace(
            self,
            top=self.top - margin_px,
            left=self.left - margin_px,
            height=self.height + 2 * margin_px,
            width=self.width + 2 * margin_px,
        )

    def split_into_blocks(self, side_px: int) -> Iterator[Self]:
        """Yield blocks of `side_px` in row-major order; those at the far edges are smaller."""
        for row in range(0, self.height, side_px):
            for column in range(0, self.width, side_px):
                yield replace(
                    self,
                    top=self.top + row,
                    left=self.left + column,
                    height=min(side_px, self.height - row),
                    width=min(side_px, self.width - column),
                )

    def clip_to(self, other: "Window") -> Self:
        """Return the intersection with `other`, at least one pixel a side."""
        rows, columns = self.compute_overlap_slices(other)
        return replace(
            self,
            top=self.top + rows.start,
            left=self.left + columns.start,
            height=max(rows.stop - rows.start, 1),
            width=max(columns.stop - columns.start, 1),
        )

    def compute_overlap_slices(self, other: "Window") -> tuple[slice, slice]:
        """Return the rows and the columns of this window that `other` covers."""
        top, left = other.top - self.top, other.left - self.left
        return (
            slice(max(top, 0), max(min(top + other.height, self.height), 0)),
            slice(max(left, 0), max(min(left + other.width, self.width), 0)),
        )

    def to_px(self, points_m: FloatArray) -> FloatArray:
        """Return (..., 2) `points_m` as columns and rows, which are integers at pixel centres."""
        return np.asarray(points_m / self.pixel_m - (self.left + 0.5, self.top + 0.5))

    def to_m(self, points_px: Array) -> FloatArray:
        """Return (..., 2) `points_px` in metres; the inverse of `to_px`."""
        return np.asarray(np.add(points_px, (self.left + 0.5, self.top + 0.5)) * self.pixel_m)
