import json

import numpy as np
import pytest
import shapely
from helpers import assert_score_is_complete, run_cli_json
from hypothesis import given
from hypothesis import strategies as st
from maps import write_lines

from streetlore.tasks.roads.metrics.scores import compute_scores

GRID_INDICES = st.integers(0, 4)


def build_network(polylines_m):
    return np.array([shapely.LineString(polyline_m) for polyline_m in polylines_m], object)


def test_apls_matches_the_contest_implementation_on_every_reference_case(data_directory):
    directory = data_directory.parent / "golden/apls"
    expected_by_case = json.loads((directory / "expected.json").read_text())
    assert len(expected_by_case) > 20
    for name, expected in expected_by_case.items():
        case = json.loads((directory / f"{name}.json").read_text())

        actual = compute_scores(build_network(case["truth"]), build_network(case["proposal"]))

        assert actual["apls"] == pytest.approx(expected["contest"]["apls"], abs=1e-4), name


def test_scores_of_half_a_road_match_a_manual_calculation(tmp_path):
    truth_path = write_lines(tmp_path / "truth.geojson", [[(0, 0), (125, 0)]])
    predicted_path = write_lines(tmp_path / "predicted.geojson", [[(0, 0), (60, 0)]])

    actual = run_cli_json("roads", "score", truth_path, predicted_path)

    # The true control points are at 0, 42, 83 and 125 m, so one of their six pairs keeps its path.
    # All of the predicted network's pairs do.
    assert (actual["apls_precision"], actual["apls_recall"]) == pytest.approx((1, 1 / 6), abs=1e-3)
    assert actual["apls"] == pytest.approx(2 * (1 / 6) / (1 + 1 / 6), abs=1e-3)
    assert actual["length_recall"] == pytest.approx(65 / 125, abs=0.02)
    assert actual["topo_precision"] == 1
    assert actual["topo_recall"] == pytest.approx(2 / 3 * 13 / 22, abs=0.07)
    assert "Sat2Graph" in actual["topo_variant"]
    assert_score_is_complete(
        actual,
        "apls apls_precision apls_recall topo_f1 topo_precision topo_recall "
        "length_f1 length_precision length_recall",
    )


def test_intervals_count_blocks_and_not_samples():
    truth_m = build_network([[(400 * index, 0), (400 * index + 110, 0)] for index in range(20)])

    intervals = compute_scores(truth_m, truth_m[:15])["intervals"]

    # Wilson's intervals for 15 of 20 roads, and for 15 of 15.
    for name in ("length", "topo"):
        assert intervals[f"{name}_recall"] == pytest.approx([0.531, 0.888], abs=0.01)
        assert intervals[f"{name}_precision"] == pytest.approx([0.796, 1], abs=0.01)


@given(st.lists(st.tuples(GRID_INDICES, GRID_INDICES, st.booleans()), max_size=20))
def test_scores_are_invariant_to_line_order_and_direction(grid_edges):
    lines = [
        [(x, y), (x + 1, y) if is_horizontal else (x, y + 1)] for x, y, is_horizontal in grid_edges
    ]
    network_m = build_network([np.multiply(line, 47.0) for line in lines])

    actual = compute_scores(network_m, shapely.reverse(network_m)[::-1])

    assert [actual[name] for name in ("apls", "topo_f1", "length_f1")] == pytest.approx([1] * 3)
