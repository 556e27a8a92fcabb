from dataclasses import replace

import pytest
from helpers import assert_score_is_complete, make_straight_world, run_cli_error, run_cli_json

import streetlore
from streetlore.tasks.locate.data import Example
from streetlore.tasks.locate.metrics import compute_scores


def test_scores_match_hand_computed_values(labelled_path, write_points):
    points_path = write_points(
        ("2", "d", 0.25 + 100 / 3712, 0.5),  # 100 pixels to the right.
        (1, "-b", 0.999, 0.5),  # 0.72 degrees away, across the seam.
        (1, "a", 0.5, 0.5375),  # 30 pixels, or 6.75 degrees, down.
    )

    scores = run_cli_json("locate", "score", labelled_path, points_path)

    accuracies = [scores["acc40"], scores["acc80"], scores["acc120"]]
    assert accuracies == pytest.approx([1 / 3, 1 / 3, 2 / 3])
    assert (scores["consistency80"], scores["consistency120"]) == (0, 0.5)
    assert scores["mean_px"] == pytest.approx((30 + 0.998 * 3712 + 100) / 3)
    assert scores["mean_deg"] == pytest.approx((6.75 + 0.72 + 36000 / 3712) / 3)
    assert_score_is_complete(
        scores,
        "acc40 acc80 acc120 consistency40 consistency80 consistency120 mean_px mean_deg median_deg",
    )
    # Wilson's interval for 0 of 2 descriptions, not of 3 examples.
    assert scores["intervals"]["consistency80"] == pytest.approx([0, 0.658], abs=0.001)


def test_errors_have_no_interval_if_no_route_ends_in_a_labelled_panorama():
    example = Example(1, "a", "A lamp.", 0.5, 0.5)

    scores = compute_scores([example], [replace(example, pano_id="b")], is_full_task=True)

    assert [scores["intervals"][key] for key in ("mean_px", "mean_deg", "median_deg")] == [None] * 3
    assert scores["intervals"]["reached"] == pytest.approx([0, 0.793], abs=0.001)  # Wilson's.


def test_full_task_counts_only_paths_that_end_in_labelled_panorama(
    labelled_path, write_records, tmp_path
):
    paths = [{"id": 1, "path": ["z", "a"]}, {"id": 2, "path": ["d", "a"]}]
    points_path = tmp_path / "points.jsonl"
    command = ("locate", "run", make_straight_world(tmp_path).path, labelled_path)
    command += ("--model", "centre", "--out", points_path, "--paths")

    result = run_cli_json(*command, write_records("paths.jsonl", paths))
    scores = streetlore.locate_score(labelled_path, points_path)

    assert result["points"] == 2
    assert scores.items() >= {"task": "full", "acc80": 0.5, "reached": 0.5, "mean_px": 0}.items()
    assert "with no path: 1 (2)" in run_cli_error(*command, write_records("paths.jsonl", paths[:1]))


def test_centre_baseline_on_touchdown_matches_manual(data_directory, manhattan, tmp_path):
    examples_path = data_directory / "touchdown/unseen_dev.jsonl"
    points_path = tmp_path / "points.jsonl"

    streetlore.locate_run(manhattan, examples_path, model="centre", out=points_path)
    scores = streetlore.locate_score(examples_path, points_path)

    assert (scores["examples"], scores["descriptions"]) == (2237, 799)
    assert round(scores["mean_px"]) == 795
    assert [round(100 * scores[key], 1) for key in ("acc40", "acc80", "acc120")] == [0.5, 1.8, 4.7]
