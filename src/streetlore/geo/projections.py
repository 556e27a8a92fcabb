"""Projections for points anywhere on Earth: Earth-centred coordinates, and a map per cluster."""

import numpy as np
from pyproj import Geod
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from streetlore.core.arrays import FloatArray, IntArray
from streetlore.geo.sphere import EARTH_RADIUS_M, convert_to_xyz_m

WGS84 = Geod(ellps="WGS84")
_CELL_SIZE_M = 1000.0  # Points within this distance always share a cluster.
_CELL_KEY_WEIGHTS = np.array([2**40, 2**20, 1])  # Pack a cell's three indices into one integer.
_ADJACENT_CELL_DISTANCE = 1.8  # Just over the square root of 3, so diagonal cells are adjacent.
_BEARING_STEP_M = 20.0  # The finite difference with which a bearing is projected.


def convert_to_ecef_m(lat_lon: FloatArray) -> FloatArray:
    """Return (N, 3) Earth-centred coordinates of (N, 2) `lat_lon` on the WGS 84 ellipsoid."""
    normals = convert_to_xyz_m(lat_lon) / EARTH_RADIUS_M
    prime_vertical_radius_m = WGS84.a / np.sqrt(1 - WGS84.es * normals[:, 2:] ** 2)
    return np.asarray(prime_vertical_radius_m * normals * (1, 1, 1 - WGS84.es))


class ClusterProjection:
    """A stereographic map for each cluster of (N, 2) `lat_lon`, stacked on one plane in metres.

    A single projection cannot serve a table with rows from both Dublin and Fiji, and none of the
    common ones serves the poles. The maps do not overlap on the plane. Their scale error is under
    1 in 10,000 within 100 km of a cluster's centre.

    Attributes:
        cluster_indices: (N,) the cluster of each point of `lat_lon`.
    """

    def __init__(self, lat_lon: FloatArray) -> None:
        xyz_m = convert_to_xyz_m(lat_lon)
        self.cluster_indices = _label_clusters(xyz_m)

        x, y, z = (np.bincount(self.cluster_indices, coordinate_m) for coordinate_m in xyz_m.T)
        lat_rad, lon_rad = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
        cluster_count = len(lat_rad)
        up = convert_to_xyz_m(np.degrees(np.column_stack([lat_rad, lon_rad]))) / EARTH_RADIUS_M
        east = np.column_stack([-np.sin(lon_rad), np.cos(lon_rad), np.zeros(cluster_count)])
        self._axes = np.stack([east, np.cross(up, east), up], axis=1)
        # The ellipsoid's prime vertical and meridional radii of curvature scale east and north.
        latitude_term = 1 - WGS84.es * np.sin(lat_rad) ** 2
        self._radii_m = WGS84.a * np.column_stack(
            [latitude_term**-0.5, (1 - WGS84.es) * latitude_term**-1.5]
        )

        self._centres_m = np.zeros((cluster_count, 2))
        north_m = self.to_plane_m(lat_lon, self.cluster_indices)[:, 1]
        half_heights_m = np.zeros(cluster_count)
        np.maximum.at(half_heights_m, self.cluster_indices, np.abs(north_m))
        self._top_edges_m = np.cumsum(2 * (half_heights_m + _CELL_SIZE_M))
        self._centres_m[:, 1] = self._top_edges_m - half_heights_m - _CELL_SIZE_M

    def to_plane_m(self, lat_lon: FloatArray, cluster_indices: IntArray) -> FloatArray:
        """Return (N, 2) plane positions of `lat_lon`, each on the map in `cluster_indices`."""
        unit_xyz = convert_to_xyz_m(lat_lon) / EARTH_RADIUS_M
        local_xyz = np.einsum("nij,nj->ni", self._axes[cluster_indices], unit_xyz)
        projected = 2 * local_xyz[:, :2] / (1 + local_xyz[:, 2:])
        return np.asarray(
            projected * self._radii_m[cluster_indices] + self._centres_m[cluster_indices]
        )

    def project_bearings(
        self, lat_lon: FloatArray, bearings_deg: FloatArray, cluster_indices: IntArray
    ) -> FloatArray:
        """Return (N, 2) unit vectors on the plane for compass `bearings_deg` at `lat_lon`."""
        target_lon, target_lat, _ = WGS84.fwd(
            lat_lon[:, 1], lat_lon[:, 0], bearings_deg, np.full(len(lat_lon), _BEARING_STEP_M)
        )
        targets_m = self.to_plane_m(np.column_stack([target_lat, target_lon]), cluster_indices)
        steps_m = targets_m - self.to_plane_m(lat_lon, cluster_indices)
        return np.asarray(steps_m / np.linalg.norm(steps_m, axis=1, keepdims=True))

    def to_lat_lon(self, plane_m: FloatArray) -> FloatArray:
        """Return (N, 2) latitudes and longitudes of the positions `plane_m`."""
        cluster_indices = np.searchsorted(self._top_edges_m, plane_m[:, 1])
        projected = (plane_m - self._centres_m[cluster_indices]) / self._radii_m[cluster_indices]
        local_xyz = np.column_stack([projected, 1 - (projected**2).sum(axis=1) / 4])
        x, y, z = np.einsum("nij,ni->jn", self._axes[cluster_indices], local_xyz)
        return np.asarray(np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T)


def _label_clusters(xyz_m: FloatArray) -> IntArray:
    """Return (N,) the connected component of occupied grid cells that each of `xyz_m` is in."""
    cells = (xyz_m // _CELL_SIZE_M).astype(np.int64)
    _, first_indices, cell_indices = np.unique(
        cells @ _CELL_KEY_WEIGHTS, return_index=True, return_inverse=True
    )
    tree = KDTree(cells[first_indices])
    pairs = tree.query_pairs(_ADJACENT_CELL_DISTANCE, output_type="ndarray").T
    adjacency = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(first_indices),) * 2)
    return np.asarray(connected_components(adjacency, directed=False)[1][cell_indices])
