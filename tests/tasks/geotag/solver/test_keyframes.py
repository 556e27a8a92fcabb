"""Stationary cameras and dense video, against the simulator's objects and ray labels."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from surveys import convert_to_lat_lon, simulate_stops, write_columns

from streetlore.core.errors import InputError
from streetlore.geo.projections import convert_to_ecef_m
from streetlore.tasks.geotag.data.sighting_tables import read_sightings
from streetlore.tasks.geotag.solver.ray_index import RayIndex
from streetlore.tasks.geotag.solver.solver import Solver

STOP_FRAME_COUNT = 400
ONE_STOP = [(80, STOP_FRAME_COUNT)]  # Halfway along the street, as at a red light.


@pytest.fixture
def load_sightings(tmp_path):
    """A function that writes simulated columns to a table, and reads it as `Sightings`."""

    def load_columns(columns, omitted_columns=()):
        columns = {name: values for name, values in columns.items() if name not in omitted_columns}
        return read_sightings(write_columns(tmp_path / "rays.csv", columns), 1.0, "object")[0]

    return load_columns


def compute_distances_m(actual, expected_lat_lon):
    return cdist(convert_to_ecef_m(actual.lat_lon), convert_to_ecef_m(expected_lat_lon))


def compute_assignment_accuracy(actual, expected_lat_lon, expected_assignments):
    """Return the fraction of true sightings whose object is nearest to the one that they show."""
    nearest_indices = np.append(compute_distances_m(actual, expected_lat_lon).argmin(axis=1), -1)
    expected_assignments = expected_assignments[
        actual.sightings.line_number - 2
    ]  # Line 1 is the header.
    return (nearest_indices[actual.assignments] == expected_assignments)[
        expected_assignments >= 0
    ].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stops", "options", "omitted_columns"),
    [
        pytest.param(ONE_STOP, {}, (), id="exact position"),
        pytest.param(ONE_STOP, {}, ("image",), id="exact position without image"),
        pytest.param(ONE_STOP, {"jitter_m": 0.02}, ("image",), id="partly pooled frames"),
        pytest.param(ONE_STOP, {"jitter_m": 2}, (), id="poor GPS"),
        pytest.param(ONE_STOP, {"jitter_m": 1}, ("image", "depth"), id="without depth"),
        pytest.param(ONE_STOP, {"jitter_m": 1}, ("elevation",), id="without elevation"),
        pytest.param([(70, 200), (71, 200), (76, 200)], {"jitter_m": 0.1}, (), id="queue"),
        pytest.param([(40, 200), (120, 30), (40, 200)], {"jitter_m": 0.5}, (), id="revisit"),
        pytest.param([], {"step_m": 0.1, "position_std_m": 0.05}, (), id="slow walk"),
    ],
)
def test_repeated_frames_yield_each_object_once_with_its_sightings(
    load_sightings, stops, options, omitted_columns
):
    columns, expected_lat_lon, expected_assignments = simulate_stops(11, stops, **options)
    actual = Solver().locate_objects(load_sightings(columns, omitted_columns))

    distances_m = compute_distances_m(actual, expected_lat_lon)
    assert sorted(distances_m.argmin(axis=1)) == list(range(len(expected_lat_lon)))
    assert distances_m.min(axis=1).mean() < 0.4
    assert (distances_m.min(axis=1) < actual.radius_m).mean() > 0.9
    assert len(actual.sightings) == len(expected_assignments)
    assert compute_assignment_accuracy(actual, expected_lat_lon, expected_assignments) > 0.95


@pytest.mark.parametrize("method", ["whole", "mrf"])
@pytest.mark.parametrize("jitter_m", [0, 1.5])
def test_stop_adds_no_objects_and_does_not_shrink_radii(load_sightings, method, jitter_m):
    columns, expected_lat_lon, expected_assignments = simulate_stops(
        12, ONE_STOP, jitter_m=jitter_m
    )
    sightings = load_sightings(columns)
    last_moving_frame = columns["image"].max() - STOP_FRAME_COUNT
    baseline = Solver(method).locate_objects(sightings[columns["image"] <= last_moving_frame + 1])
    actual = Solver(method).locate_objects(sightings)

    assert len(actual) <= 1.1 * len(baseline)
    assert np.quantile(actual.radius_m, 0.1) > 0.85 * np.quantile(baseline.radius_m, 0.1)
    assert compute_assignment_accuracy(actual, expected_lat_lon, expected_assignments) > 0.8


@pytest.mark.parametrize("method", ["whole", "mrf"])
def test_gps_jitter_alone_triangulates_no_object(load_sightings, method):
    columns = simulate_stops(13, ONE_STOP, jitter_m=1)[0]
    is_stationary = columns["image"] > columns["image"].max() - STOP_FRAME_COUNT
    assert len(Solver(method).locate_objects(load_sightings(columns)[is_stationary])) == 0


def test_video_frames_are_all_keyframes(load_sightings):
    ray_index = RayIndex(
        load_sightings(simulate_stops(14, [], step_m=0.3, position_std_m=0.05)[0]), 40
    )
    assert len(ray_index.redundant_rays) == 0


@pytest.mark.parametrize("omitted_columns", [(), ("image",)])
def test_row_order_does_not_change_the_result_of_a_stop(load_sightings, omitted_columns):
    columns = simulate_stops(15, ONE_STOP, jitter_m=0.01)[0]
    order = np.random.default_rng(0).permutation(len(columns["lat"]))
    shuffled_columns = {name: values[order] for name, values in columns.items()}

    expected = Solver().locate_objects(load_sightings(columns, omitted_columns))
    actual = Solver().locate_objects(load_sightings(shuffled_columns, omitted_columns))

    np.testing.assert_array_equal(actual.lat_lon, expected.lat_lon)
    np.testing.assert_array_equal(actual.assignments, expected.assignments)


def test_swapped_coordinates_are_detected_when_most_rays_are_from_a_stop(load_sightings):
    columns = simulate_stops(16, ONE_STOP)[0]
    swapped_columns = columns | {"lat": columns["lon"], "lon": columns["lat"]}
    assert not Solver().has_swapped_coordinates(load_sightings(columns))
    assert Solver().has_swapped_coordinates(load_sightings(swapped_columns))


def test_random_bearings_from_one_position_are_subsampled_or_rejected(load_sightings):
    rng, ray_count = np.random.default_rng(17), 3000
    lat, lon = convert_to_lat_lon(np.zeros((ray_count, 2)), (45, 5))[0].T
    columns = {"lat": lat, "lon": lon, "bearing": rng.uniform(0, 360, ray_count)}
    named_sightings = load_sightings(columns | {"image": np.arange(ray_count) // 3})
    assert len(RayIndex(named_sightings, 40).cameras.keys) < 20
    with pytest.raises(InputError, match="7 decimals"):
        Solver().locate_objects(load_sightings(columns))
