import numpy as np
import pytest
from helpers import WGS84
from pyproj import Transformer

from streetlore.geo.projections import ClusterProjection, convert_to_ecef_m

# Dublin, Fiji at the antimeridian, and 11 m from the South Pole.
ORIGINS = np.array([(53.35, -6.26), (-17.0, 179.9999), (-89.9999, 10.0)])


def test_ecef_coordinates_match_proj():
    transformer = Transformer.from_crs("EPSG:4979", "EPSG:4978")
    expected_m = np.column_stack(transformer.transform(*ORIGINS.T, np.zeros(len(ORIGINS))))

    np.testing.assert_allclose(convert_to_ecef_m(ORIGINS), expected_m, atol=1e-3)


def test_cluster_projection_preserves_local_geodesics_and_is_invertible():
    bearings_deg, distances_m = np.full(len(ORIGINS), 70.0), np.full(len(ORIGINS), 30.0)
    target_lon, target_lat, _ = WGS84.fwd(ORIGINS[:, 1], ORIGINS[:, 0], bearings_deg, distances_m)
    lat_lon = np.concatenate([ORIGINS, np.column_stack([target_lat, target_lon])])

    projection = ClusterProjection(lat_lon)

    origin_clusters, target_clusters = np.split(projection.cluster_indices, 2)
    assert len(set(origin_clusters)) == len(ORIGINS)
    np.testing.assert_array_equal(origin_clusters, target_clusters)
    plane_m = projection.to_plane_m(lat_lon, projection.cluster_indices)
    origins_m, targets_m = np.split(plane_m, 2)
    directions = projection.project_bearings(ORIGINS, bearings_deg, origin_clusters)
    assert targets_m - origins_m == pytest.approx(30 * directions, abs=0.01)
    assert projection.to_lat_lon(plane_m) == pytest.approx(lat_lon, abs=1e-6)
