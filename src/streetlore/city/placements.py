"""Batches of oriented points and of line segments, in metres east and north."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from streetlore.core.arrays import Array, BoolArray, FloatArray, IntArray

_MIN_SEGMENT_LENGTH_M = 0.01  # A shorter segment has no reliable direction.

Metres = FloatArray | float  # One value for each item of a batch, or one for all.


@dataclass(frozen=True, slots=True, eq=False)
class Placements:
    """Oriented points.

    Attributes:
        positions_m: (N, 2) east and north.
        axes: (N, 2) the unit vector that each faces along.
    """

    positions_m: FloatArray
    axes: FloatArray

    def __len__(self) -> int:
        return len(self.positions_m)

    def __getitem__(self, selection: BoolArray | IntArray) -> Self:
        return type(self)(self.positions_m[selection], self.axes[selection])

    def translate_locally(self, along_m: Metres = 0.0, left_m: Metres = 0.0) -> Self:
        """Return the placements moved `along_m` along their axes and `left_m` to their left."""
        offsets_m = self.axes.T * along_m + self.rotate_left().axes.T * left_m
        return type(self)(self.positions_m + offsets_m.T, self.axes)

    def rotate_left(self) -> Self:
        """Return the placements rotated 90 degrees anticlockwise."""
        return type(self)(self.positions_m, self.axes[:, ::-1] * (-1, 1))

    def to_points(self) -> Array:
        """Return (N,) the positions as Shapely points."""
        return np.asarray(shapely.points(self.positions_m))


@dataclass(frozen=True, slots=True, eq=False)
class Segments:
    """The straight segments of some polylines.

    Attributes:
        starts: The first point and the direction of each.
        lengths_m: (N,) the length of each.
        line_indices: (N,) the polyline that each belongs to.
    """

    starts: Placements
    lengths_m: FloatArray
    line_indices: IntArray

    @classmethod
    def from_lines(cls, lines: Array) -> Self:
        """Split the Shapely line strings or rings `lines` at every vertex."""
        vertices_m, line_indices = shapely.get_coordinates(lines, return_index=True)
        steps_m = np.diff(vertices_m, axis=0)
        lengths_m = np.linalg.norm(steps_m, axis=1)
        is_within_line = line_indices[1:] == line_indices[:-1]
        indices = np.flatnonzero(is_within_line & (lengths_m > _MIN_SEGMENT_LENGTH_M))
        starts = Placements(vertices_m[indices], steps_m[indices] / lengths_m[indices, None])
        return cls(starts, lengths_m[indices], line_indices[indices])

    def __len__(self) -> int:
        return len(self.lengths_m)

    @property
    def end_positions_m(self) -> FloatArray:
        """(N, 2) the last point of each."""
        return self.starts.translate_locally(self.lengths_m).positions_m

    def split_into_intervals(
        self, target_length_m: Metres
    ) -> tuple[Placements, FloatArray, IntArray]:
        """Divide each segment into equal intervals of about `target_length_m`.

        Returns:
            The midpoint of each interval, (K,) its length, and (K,) the index of its segment.
        """
        counts = np.maximum(np.round(self.lengths_m / target_length_m), 1).astype(int)
        segment_indices = np.repeat(np.arange(len(counts)), counts)
        lengths_m = (self.lengths_m / counts)[segment_indices]
        ranks = np.arange(len(segment_indices)) - np.searchsorted(segment_indices, segment_indices)
        midpoints = self.starts[segment_indices].translate_locally((ranks + 0.5) * lengths_m)
        return midpoints, lengths_m, segment_indices
