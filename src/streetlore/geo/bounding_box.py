"""An area between two meridians and two parallels."""

import math
from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np


class BoundingBox(NamedTuple):
    """Bounds in degrees. A box whose `west` exceeds its `east` crosses the antimeridian."""

    west: float
    south: float
    east: float
    north: float

    @property
    def size_deg(self) -> tuple[float, float]:
        """The width in longitude and the height in latitude."""
        return self.east - self.west + 360 * (self.west > self.east), self.north - self.south

    def contains_point(self, lat: float, lon: float) -> bool:
        """Return whether (`lat`, `lon`) is inside the box or on its boundary."""
        return self.south <= lat <= self.north and (lon - self.west) % 360 <= self.size_deg[0]

    def split_into_tiles(self, max_side_deg: float) -> list[Self]:
        """Return a grid of boxes of at most `max_side_deg`, none crossing the antimeridian."""
        if self.west > self.east:
            halves = self._replace(east=180), self._replace(west=-180)
            return [tile for half in halves for tile in half.split_into_tiles(max_side_deg)]
        lon_intervals = _split_interval(self.west, self.east, max_side_deg)
        lat_intervals = _split_interval(self.south, self.north, max_side_deg)
        return [
            type(self)(west, south, east, north)
            for (west, east), (south, north) in product(lon_intervals, lat_intervals)
        ]


def _split_interval(start: float, stop: float, max_length: float) -> list[tuple[float, float]]:
    """Return the fewest equal intervals of at most `max_length` that cover `start..stop`."""
    interval_count = max(math.ceil((stop - start) / max_length), 1)
    return list(pairwise(np.linspace(start, stop, interval_count + 1).tolist()))
