"""A metric map projection centred on one position."""

import numpy as np
import shapely
from pyproj import Proj

from streetlore.core.arrays import Array, FloatArray

_NORTH_STEP_DEG = 1e-5  # About a metre: the finite difference that gives true north.


class LocalFrame:
    """Metres east and north of the origin (`lat`, `lon`): transverse Mercator on WGS 84."""

    def __init__(self, lat: float, lon: float) -> None:
        self.origin = (lat, lon)
        self._projection = Proj(proj="tmerc", lat_0=lat, lon_0=lon, ellps="WGS84")

    def to_east_north_m(self, lat_lon: FloatArray) -> FloatArray:
        """Return (N, 2) metres east and north for (N, 2) `lat_lon`."""
        return np.column_stack(self._projection(lat_lon[:, 1].tolist(), lat_lon[:, 0].tolist()))

    def to_lat_lon(self, east_north_m: FloatArray) -> FloatArray:
        """Return (N, 2) latitudes and longitudes for (N, 2) `east_north_m`."""
        east_m, north_m = east_north_m.T.tolist()
        lon, lat = self._projection(east_m, north_m, inverse=True)
        return np.column_stack([lat, lon])

    def project_shapes(self, shapes: Array) -> Array:
        """Project Shapely `shapes` from longitude and latitude to metres east and north."""

        def project_coordinates(lon_lat: Array) -> Array:
            return self.to_east_north_m(lon_lat[:, ::-1])

        return np.asarray(shapely.transform(shapes, project_coordinates))

    def compute_true_north_deg(self, lat_lon: FloatArray) -> FloatArray:
        """Return (N,) the direction of true north at `lat_lon`, clockwise from grid north."""
        northward_m = self.to_east_north_m(np.add(lat_lon, (_NORTH_STEP_DEG, 0)))
        step_m = northward_m - self.to_east_north_m(lat_lon)
        return np.asarray(np.degrees(np.arctan2(step_m[:, 0], step_m[:, 1])))
