"""Generated descriptions, checked against the renderer's object masks and geodesic bearings."""

import re
from typing import NamedTuple

import numpy as np
import pytest
from helpers import WGS84, make_straight_world, run_cli_error

import streetlore
from streetlore.landmarks.vocabulary import LandmarkType, Lexicon
from streetlore.tasks.locate.data import Example, read_examples

MASK_WIDTH_PX = 1024


class Case(NamedTuple):
    """An `example`, the object `mask` of its panorama, and the landmark types that it names."""

    example: Example
    mask: np.ndarray
    named_types: list[LandmarkType]


def has_type(scene_object, landmark_type):
    return landmark_type in ((scene_object.kind, scene_object.colour), (scene_object.kind, ""))


def measure_bearing_and_range(panorama, scene_object):
    bearing_deg, _, range_m = WGS84.inv(
        panorama.lon, panorama.lat, scene_object.lon, scene_object.lat
    )
    return bearing_deg, range_m


def find_visible_bearings(world, case, landmark_type):
    """Map the id of each clearly visible object of `landmark_type` in `case` to its bearing."""
    bearings_deg = {}
    for scene_object in world.objects:
        if has_type(scene_object, landmark_type):
            bearing_deg, range_m = measure_bearing_and_range(
                world[case.example.pano_id], scene_object
            )
            if range_m < 20 and (case.mask == scene_object.id).sum() > 60:
                bearings_deg[scene_object.id] = bearing_deg
    return bearings_deg


def find_target_id(world, case):
    """Return the id of the object of the first named type that the label of `case` is on."""
    example, panorama = case.example, world[case.example.pano_id]
    row, column = int(example.y * MASK_WIDTH_PX / 2), int(example.x * MASK_WIDTH_PX)
    patch = np.roll(case.mask, 3 - column, axis=1)[row - 1 : row + 2, :7]
    errors_deg = {}
    for scene_object in (world.objects[object_id - 1] for object_id in np.unique(patch[patch > 0])):
        if has_type(scene_object, case.named_types[0]):
            bearing_deg, _ = measure_bearing_and_range(panorama, scene_object)
            offset_deg = (bearing_deg - panorama.heading_deg - 360 * example.x) % 360 - 180
            errors_deg[scene_object.id] = abs(offset_deg)
    assert errors_deg, f"no object of the named type is at the label of {example}"
    return min(errors_deg, key=errors_deg.get)


@pytest.fixture(scope="module")
def cases(town, tmp_path_factory):
    path = tmp_path_factory.mktemp("descriptions") / "examples.jsonl"
    streetlore.locate_generate(town.path, out=path, examples=120)
    landmark_types = sorted(
        {
            LandmarkType(scene_object.kind, colour)
            for scene_object in town.objects
            for colour in (scene_object.colour, "")
        }
    )
    lexicon, pictures = Lexicon(landmark_types), streetlore.Pictures(town)
    return [
        Case(
            example,
            pictures.truth(example.pano_id, MASK_WIDTH_PX).objects,
            [landmark_types[index] for _, _, index in lexicon.find_mentions(example.text)],
        )
        for example in read_examples(path)
    ]


@pytest.mark.slow
def test_all_views_of_description_label_same_object_of_named_type(town, cases):
    target_ids = {}
    for case in cases:
        target_id = find_target_id(town, case)
        assert target_ids.setdefault(case.example.route_id, target_id) == target_id
    assert len(cases) > 150


@pytest.mark.slow
def test_most_targets_have_distractor_of_same_class(town, cases):
    has_distractor = []
    for case in cases:
        class_type = LandmarkType(case.named_types[0].object_class, "")
        visible_ids = find_visible_bearings(town, case, class_type).keys()
        has_distractor.append(bool(visible_ids - {find_target_id(town, case)}))

    assert np.mean(has_distractor) > 0.7


@pytest.mark.slow
def test_side_and_ordinal_match_order_of_bearings(town, cases):
    correct_count = 0
    for case in cases:
        text = case.example.text
        side = re.search("(left|right) of", text)
        anchors = find_visible_bearings(town, case, case.named_types[1]) if side else {}
        if len(anchors) != 1:
            continue
        ((anchor_id, anchor_bearing_deg),) = anchors.items()
        sign = 1 if side[1] == "right" else -1
        angles_deg = {
            object_id: sign * (bearing_deg - anchor_bearing_deg) % 360
            for object_id, bearing_deg in find_visible_bearings(
                town, case, case.named_types[0]
            ).items()
            if object_id != anchor_id
        }
        rank = 2 if "third" in text else 1 if "second" in text else 0
        ranked_ids = sorted(angles_deg, key=angles_deg.get)
        correct_count += ranked_ids[rank : rank + 1] == [find_target_id(town, case)]

    assert correct_count > 0.8 * sum(" of the" in case.example.text for case in cases) > 10


def test_generate_rejects_world_without_landmarks(tmp_path):
    world_path = make_straight_world(tmp_path).path

    message = run_cli_error("locate", "generate", world_path, "--out", tmp_path / "examples.jsonl")

    assert "no landmarks" in message
