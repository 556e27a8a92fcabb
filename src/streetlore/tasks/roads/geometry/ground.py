"""The ground frame of an image: metres right and down from its top-left corner."""

from dataclasses import dataclass

import numpy as np
import shapely

from streetlore.core.arrays import Array
from streetlore.geo.local_frame import LocalFrame


@dataclass(frozen=True, slots=True)
class GroundFrame:
    """Converts between file coordinates and metres on the ground.

    Attributes:
        local_frame: The projection, where file coordinates are longitude and latitude. None where
            they are pixels.
        corner_m: The image's top-left corner, east and north of the origin of `local_frame`.
        pixel_m: The side of a file's pixel; used only if `local_frame` is None.
    """

    local_frame: LocalFrame | None = None
    corner_m: tuple[float, float] = (0.0, 0.0)
    pixel_m: float = 1.0

    @property
    def is_georeferenced(self) -> bool:
        """Whether file coordinates are longitude and latitude."""
        return self.local_frame is not None

    def to_m(self, points: Array) -> Array:
        """Return (N, 2) `points` in file coordinates as metres right and down."""
        if self.local_frame is None:
            return points * self.pixel_m
        east_north_m = self.local_frame.to_east_north_m(points[:, ::-1])
        return np.asarray((east_north_m - self.corner_m) * (1, -1))

    def from_m(self, points_m: Array) -> Array:
        """Return (N, 2) `points_m` in file coordinates."""
        if self.local_frame is None:
            return points_m / self.pixel_m
        return self.local_frame.to_lat_lon(points_m * (1, -1) + self.corner_m)[:, ::-1]

    def project_shapes(self, shapes: Array) -> Array:
        """Convert Shapely `shapes` from file coordinates to metres."""
        return np.asarray(shapely.transform(shapes, self.to_m))

    def unproject_shapes(self, shapes_m: Array) -> Array:
        """Convert Shapely `shapes_m` from metres to file coordinates."""
        return np.asarray(shapely.transform(shapes_m, self.from_m))
