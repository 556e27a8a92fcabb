"""Scores of point sets, against hand-computed values and the authors' own scores."""

import pytest
from geotag_helpers import locate_in_london, read_csv_rows
from helpers import assert_score_is_complete
from surveys import write_points

import streetlore


def test_matching_is_one_to_one_and_maximises_the_pair_count(tmp_path):
    truth_path = write_points(tmp_path / "truth.csv", locate_in_london([(0, 0), (2, 0), (50, 0)]))
    # Greedy matching would pair 1.1 with 2, and leave 3.5 unmatched.
    predicted_lat_lon = locate_in_london([(1.1, 0), (3.5, 0), (3.6, 0), (9, 9)])
    predicted_path = write_points(tmp_path / "predicted.csv", predicted_lat_lon)

    scores = streetlore.geotag_score(truth_path, predicted_path)

    assert (scores["precision"], scores["recall"], scores["f1"]) == (2 / 4, 2 / 3, 4 / 7)
    assert scores["mean_error_m"] == pytest.approx((1.1 + 1.5) / 2, abs=0.01)
    assert_score_is_complete(scores, "precision recall f1 mean_error_m")
    assert scores["settings"]["radius"] == 2


def test_neighbouring_objects_are_resampled_together(tmp_path):
    positions_m = [(1000 * junction, 0.1 * index) for junction in range(20) for index in range(3)]
    truth_path = write_points(tmp_path / "truth.csv", locate_in_london(positions_m))
    predicted_path = write_points(tmp_path / "predicted.csv", locate_in_london(positions_m[:45]))

    intervals = streetlore.geotag_score(truth_path, predicted_path)["intervals"]

    # Wilson's intervals for 15 of 20 junctions, and for 15 of 15.
    assert intervals["recall"] == pytest.approx([0.531, 0.888], abs=0.02)
    assert intervals["precision"] == pytest.approx([0.796, 1], abs=0.02)


@pytest.mark.parametrize("radius_m", [1, 2, 3, 5])
def test_match_counts_equal_the_reference_scores_on_regent_street(data_directory, radius_m):
    directory = data_directory / "sightings/regent_street"
    for row in read_csv_rows(directory / "reference_scores.csv")[:3]:
        output_path = directory / f"reference_output_seed{row['seed']}.csv"
        scores = streetlore.geotag_score(
            directory / "ground_truth.csv", output_path, radius=radius_m
        )
        assert scores["matched"] == int(row[f"matched_{radius_m}m"])
