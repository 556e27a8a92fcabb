import json

import pytest
from follow_helpers import format_pano_ids, read_jsonl, write_jsonl
from helpers import run_cli_error

import streetlore


def test_indented_json_array_with_bom_is_read_like_json_lines(score_inputs):
    expected_ndtw = streetlore.follow_score(*score_inputs)["ndtw"]
    for path in score_inputs[1:]:
        path.write_text(json.dumps(read_jsonl(path)[::-1], indent=2), encoding="utf-8-sig")

    assert streetlore.follow_score(*score_inputs)["ndtw"] == pytest.approx(expected_ndtw)


@pytest.mark.parametrize(
    ("records", "expected_clauses"),
    [
        (
            [
                {"id": 1, "path": format_pano_ids([5, 7])},
                {"id": 1, "path": format_pano_ids([5])},
                {"id": 3, "path": format_pano_ids([5, 30])},
                {"id": 9},
            ],
            [
                "jump between unlinked panoramas: 1 (1 at n5)",
                "repeated paths: 1 (1)",
                "was taken down: 1 (3 at n30)",
                "no known route: 1 (9 on line 4)",
                "of 3 routes, those with no path: 1 (-b)",
            ],
        ),
        (
            [{"id": 1, "path": ["x"]}, {"id": "-b", "path": ["n6"]}, {"id": 3, "path": []}],
            ["world lacks: 1 (1 at x)", "route's start: 1 (-b)", "not a list"],
        ),
    ],
)
def test_error_counts_and_names_every_invalid_path(score_inputs, records, expected_clauses):
    world_path, _, paths_path = score_inputs
    streetlore.world_remove(world_path, pano="n30")
    write_jsonl(paths_path, records)

    message = run_cli_error("follow", "score", *score_inputs)

    for clause in expected_clauses:
        assert clause in message


def test_truncated_paths_file_error_names_the_line(score_inputs):
    score_inputs[2].write_text('{"id": 1, "path": ["n5"]}\n{"id": 3, "pa')

    assert "line 2" in run_cli_error("follow", "score", *score_inputs)
