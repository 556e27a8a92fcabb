"""Both methods, against geodesic bearings and the simulator's objects."""

import numpy as np
import pytest
from geotag_helpers import compute_error_m, solve_columns
from helpers import WGS84
from hypothesis import given
from hypothesis import strategies as st
from surveys import convert_to_lat_lon, simulate_junctions, write_points

import streetlore
from streetlore.geo.projections import ClusterProjection


def score_solution(directory, expected_lat_lon):
    """Score the latest output of `solve_columns` in `directory`."""
    truth_path = write_points(directory / "truth.csv", expected_lat_lon)
    return streetlore.geotag_score(truth_path, directory / "objects.csv")


def make_exact_columns(camera_lat_lon, target_lat_lon):
    """Return the geodesic's bearing and length from each camera to `target_lat_lon`."""
    lat, lon = np.transpose(camera_lat_lon)
    target_lat, target_lon = (np.full(len(lat), value) for value in target_lat_lon)
    bearing_deg, _, depth_m = WGS84.inv(lon, lat, target_lon, target_lat)
    return {"lat": lat, "lon": lon, "bearing": bearing_deg % 360, "depth": depth_m}


def concatenate_columns(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


@pytest.mark.parametrize("method", ["whole", "mrf"])
@pytest.mark.parametrize("origin", [(0.0, 0.0), (-16.8, 179.99995), (78.2, 15.6), (-89.9999, 40.0)])
def test_exact_rays_locate_the_object_at_any_latitude_and_longitude(tmp_path, origin, method):
    *cameras, target = convert_to_lat_lon([(-9, 1), (0, 1), (9, 1), (18, 1), (4, 8)], origin)[0]

    (row,) = solve_columns(tmp_path, make_exact_columns(cameras, target), method=method)

    assert compute_error_m(row, target) < 0.05
    assert row["views"] == "4"


def test_one_table_may_span_several_continents(tmp_path):
    origins = [(53.3, -6.2), (-17.7, 179.999), (1.3, 103.8)]
    tables, truths = zip(
        *(simulate_junctions(1, 4, origin=origin) for origin in origins), strict=True
    )

    solve_columns(tmp_path, concatenate_columns(*tables))

    assert score_solution(tmp_path, np.concatenate(truths))["f1"] > 0.9


@pytest.mark.slow
def test_joint_solver_outperforms_mrf_at_junctions_and_its_radii_are_calibrated(tmp_path):
    columns, expected_lat_lon = simulate_junctions(77, 40, miss_probability=0.2)
    solve_columns(tmp_path, columns, method="mrf")
    assert 0.4 < score_solution(tmp_path, expected_lat_lon)["f1"] < 0.8

    rows = solve_columns(tmp_path, columns)
    assert score_solution(tmp_path, expected_lat_lon)["f1"] > 0.95
    is_within_radius = [
        min(compute_error_m(row, lat_lon) for lat_lon in expected_lat_lon) < float(row["radius_m"])
        for row in rows[::3]
    ]
    assert np.mean(is_within_radius) > 0.88


def test_depths_may_be_biased_or_absent(tmp_path):
    columns, expected_lat_lon = simulate_junctions(5, 20, miss_probability=0.1)
    solve_columns(tmp_path, columns | {"depth": columns["depth"] * 1.3})
    assert score_solution(tmp_path, expected_lat_lon)["f1"] > 0.95

    del columns["depth"]
    solve_columns(tmp_path, columns)
    assert score_solution(tmp_path, expected_lat_lon)["f1"] > 0.92


def test_pose_refinement_reduces_the_error_from_noisy_headings(tmp_path):
    columns, expected_lat_lon = simulate_junctions(
        9, 30, miss_probability=0.1, position_std_m=0.1, heading_std_deg=4, bearing_std_deg=0.2
    )

    solve_columns(tmp_path, columns, heading_error=4, position_error=0.1)

    # Unrefined, 4 degrees at 15 m is a metre for each ray, and about 0.6 m for an object.
    assert score_solution(tmp_path, expected_lat_lon)["mean_error_m"] < 0.35


@pytest.mark.parametrize("method", ["whole", "mrf"])
def test_output_is_invariant_to_row_order_column_order_and_duplicate_rows(tmp_path, method):
    columns, _ = simulate_junctions(3, 6)
    row_count = len(columns["lat"])
    order = np.random.default_rng(0).permutation(row_count + 9) % row_count
    shuffled_columns = {name: values[order] for name, values in reversed(columns.items())}

    expected = solve_columns(tmp_path, columns, method=method)
    actual = solve_columns(tmp_path, shuffled_columns, method=method)

    assert actual == expected
    assert len({row["id"] for row in expected}) == len(expected) > 20


def test_most_ids_are_stable_when_rows_are_added(tmp_path):
    columns, _ = simulate_junctions(3, 6)
    distant_columns, _ = simulate_junctions(4, 6, origin=(51.51, -0.14))

    old_ids = {row["id"] for row in solve_columns(tmp_path, columns)}
    new_rows = solve_columns(tmp_path, concatenate_columns(columns, distant_columns))

    assert len(old_ids & {row["id"] for row in new_rows}) > 0.85 * len(old_ids)


def test_elevations_locate_an_object_on_the_line_of_travel(tmp_path):
    *cameras, target = convert_to_lat_lon([(0, 0), (0, 5), (0, 10), (0, 16)], (45, 5))[0]
    columns, relative_height_m = make_exact_columns(cameras, target), 4
    elevations_deg = np.degrees(np.arctan(relative_height_m / columns.pop("depth")))
    assert solve_columns(tmp_path, columns) == []

    (row,) = solve_columns(tmp_path, columns | {"elevation": elevations_deg})

    assert compute_error_m(row, target) < 0.3


def test_rays_of_different_classes_are_not_paired(tmp_path):
    *cameras, target = convert_to_lat_lon([(-9, 0), (0, 0), (9, 0), (4, 8)], (45, 5))[0]
    columns = make_exact_columns(cameras, target) | {"class": np.arange(3)}
    assert solve_columns(tmp_path, columns) == []


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_solver_plane_preserves_distances_and_round_trips(lat, lon):
    lat_lon = convert_to_lat_lon([(0, 0), (300, 400), (-500, 20)], (lat, lon))[0]
    projection = ClusterProjection(lat_lon)

    positions_m = projection.to_plane_m(lat_lon, projection.cluster_indices)
    actual_lat_lon = projection.to_lat_lon(positions_m)

    assert np.linalg.norm(positions_m[1] - positions_m[0]) == pytest.approx(500, abs=0.01)
    assert WGS84.inv(*actual_lat_lon.T[::-1], *lat_lon.T[::-1])[2].max() < 0.001
