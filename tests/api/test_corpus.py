"""Appending a written route to a corpus, on a street that runs north."""

import json

import pytest
from helpers import make_straight_world

import streetlore
from streetlore.api.corpus import RouteDraft, append_route


def make_draft(target_angles_deg):
    return RouteDraft(
        pano_ids=["n0", "n1"],
        start_heading_deg=0,
        end_heading_deg=-90,
        directions="Go north.",
        description="The door.",
        target_angles_deg=target_angles_deg,
    )


def test_record_has_the_target_in_each_marked_view(tmp_path):
    world, corpus_path = make_straight_world(tmp_path, count=3), tmp_path / "corpus.jsonl"
    draft = make_draft({"n1": (90, 45), "n2": (270, -45)})

    route_ids = [append_route(corpus_path, world, draft) for _ in range(2)]

    record = json.loads(corpus_path.read_text().splitlines()[-1])
    assert route_ids == [0, 1]
    assert (record["main_pano"], record["post_pano"]) == ("n1", "n2")
    assert json.loads(record["main_static_center"]) == {"x": 0.75, "y": 0.25}
    assert json.loads(record["post_static_center"]) == {"x": 0.25, "y": 0.75}
    assert json.loads(record["pre_static_center"]) == {"x": -1, "y": -1}
    assert (record["end_heading"], record["full_text"]) == (270, "Go north. The door.")


def test_target_must_be_marked_in_the_last_panorama(tmp_path):
    world, corpus_path = make_straight_world(tmp_path, count=3), tmp_path / "corpus.jsonl"
    with pytest.raises(streetlore.InputError, match="last panorama, 'n1'"):
        append_route(corpus_path, world, make_draft({"n0": (0, 0)}))
    assert not corpus_path.exists()
