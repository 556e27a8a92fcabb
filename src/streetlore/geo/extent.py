"""The bounding box of a set of positions, as a frame that normalises them to 0..1."""

from typing import NamedTuple, Self

import numpy as np

from streetlore.core.arrays import FloatArray
from streetlore.geo.bounding_box import BoundingBox
from streetlore.geo.sphere import compute_centre, wrap_angle_deg

_METRES_PER_DEGREE = 111_195  # Of latitude, on the sphere of `EARTH_RADIUS_M`.
_MIN_SIZE_DEG = 1e-9  # Avoids division by zero when all positions share a meridian or a parallel.


class Extent(NamedTuple):
    """A box given by offsets from a centre, so that it is continuous at the antimeridian.

    Worlds and runs store the fields in this order.
    """

    centre_lat: float
    centre_lon: float
    south_offset_deg: float
    west_offset_deg: float
    height_deg: float
    width_deg: float

    @classmethod
    def from_positions(cls, lat_lon: FloatArray) -> Self:
        """Return the smallest extent that contains (N, 2) `lat_lon`."""
        centre_deg = compute_centre(lat_lon)
        offsets_deg = wrap_angle_deg(lat_lon - centre_deg)
        size_deg = np.maximum(np.ptp(offsets_deg, axis=0), _MIN_SIZE_DEG)
        return cls(*map(float, (*centre_deg, *offsets_deg.min(axis=0), *size_deg)))

    @property
    def size_m(self) -> FloatArray:
        """(2,) the height and the width."""
        lon_scale = np.cos(np.radians(self.centre_lat))
        return np.asarray(self._size_deg * _METRES_PER_DEGREE * (1, lon_scale))

    def scale_positions(self, lat_lon: FloatArray) -> FloatArray:
        """Return (N, 2) `lat_lon` as fractions of the height and width, from the south-west."""
        offsets_deg = wrap_angle_deg(lat_lon - (self.centre_lat, self.centre_lon))
        corner_offset_deg = self.south_offset_deg, self.west_offset_deg
        return np.asarray((offsets_deg - corner_offset_deg) / self._size_deg)

    def to_bounding_box(self, margin_m: float) -> BoundingBox:
        """Return the bounds in degrees, padded by about `margin_m` on every side."""
        margin_deg = margin_m * self._size_deg / self.size_m
        south = self.centre_lat + self.south_offset_deg - margin_deg[0]
        west = self.centre_lon + self.west_offset_deg - margin_deg[1]
        north, east = np.add((south, west), self._size_deg) + 2 * margin_deg
        return BoundingBox(float(west), float(south), float(east), float(north))

    @property
    def _size_deg(self) -> FloatArray:
        return np.array([self.height_deg, self.width_deg])
