"""Generated instructions are checked against the world's own links and objects."""

import re

import gymnasium
import numpy as np
import pytest
from follow_helpers import list_junction_angles, make_route_record, read_jsonl, write_jsonl
from helpers import WGS84, make_straight_world, run_cli_error, run_cli_json

import streetlore
from streetlore.landmarks.vocabulary import LandmarkType, Lexicon
from streetlore.world.records import Landmark
from streetlore.world.writer import open_writer

MIN_TURN_DEG = 40
FIRST_TURN_PATTERN = re.compile(
    r"(?:at the|(?:turn|go) \w+ at the) (first|second|third) (?:junction|intersection)"
)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    path = tmp_path_factory.mktemp("city") / "city"
    streetlore.world_paint(path, panoramas=200, seed=4)
    return streetlore.World(path)


def generate_records(world, output_path, **options):
    streetlore.follow_generate(world.path, out=output_path, **options)
    return read_jsonl(output_path)


def measure_objects(panorama, objects):
    """Return the geodesic bearings and ranges from `panorama` to `objects`."""
    origins = np.tile((panorama.lon, panorama.lat), (len(objects), 1))
    targets = np.array([(scene_object.lon, scene_object.lat) for scene_object in objects])
    bearings_deg, _, ranges_m = WGS84.inv(*origins.T, *targets.T)
    return bearings_deg, ranges_m


def test_instruction_states_turn_sides_and_junction_ordinals_of_its_path(city, tmp_path):
    routes = generate_records(city, tmp_path / "routes.jsonl", routes=300, landmarks="none")

    ordinal_count = 0
    for route in routes:
        text = route["navigation_text"].lower()
        angles_deg = np.array(list_junction_angles(city, route["route_panoids"]))
        is_turn = np.abs(angles_deg) >= MIN_TURN_DEG
        expected_sides = ["left" if angle_deg < 0 else "right" for angle_deg in angles_deg[is_turn]]
        assert re.findall("left|right(?! after| before)", text) == expected_sides
        if is_turn.any() and (match := FIRST_TURN_PATTERN.match(text)):
            ordinal_count += 1
            assert ["first", "second", "third"].index(match[1]) == is_turn.argmax()
    assert ordinal_count > 10


@pytest.mark.slow
def test_goal_landmark_is_on_the_stated_side_with_no_earlier_distractor(city, tmp_path):
    landmark_types = sorted(
        {
            LandmarkType(scene_object.kind, colour)
            for scene_object in city.objects
            for colour in (scene_object.colour, "")
        }
    )
    lexicon = Lexicon(landmark_types)

    routes = generate_records(city, tmp_path / "routes.jsonl", routes=150)

    for route in routes:
        text, pano_ids = route["navigation_text"], route["route_panoids"]
        *_, (_, mention_end, type_index) = lexicon.find_mentions(text)
        object_class, colour = landmark_types[type_index]
        objects = [
            scene_object
            for scene_object in city.objects
            if scene_object.kind == object_class and colour in (scene_object.colour, "")
        ]
        bearings_deg, ranges_m = measure_objects(city[pano_ids[-1]], objects)
        _, earlier_ranges_m = measure_objects(city[pano_ids[-4]], objects)
        arrival_deg = city.neighbours(pano_ids[-2])[pano_ids[-1]]
        is_right = np.sin(np.radians(bearings_deg[ranges_m.argmin()] - arrival_deg)) > 0
        has_late_junction = any(len(city.neighbours(pano_id)) > 2 for pano_id in pano_ids[-3:])
        assert ranges_m.min() < 14
        assert re.search("left|right", text[mention_end:])[0] == ("right" if is_right else "left")
        assert earlier_ranges_m.min() > 20 or has_late_junction
    assert len({route["navigation_text"] for route in routes}) > 145
    assert generate_records(city, tmp_path / "repeated.jsonl", routes=150) == routes


def test_routes_use_geotagged_landmarks_and_avoid_excluded_panoramas(tmp_path):
    world = make_straight_world(tmp_path)
    panorama = world["n20"]
    with open_writer(world.path) as writer:
        writer.content.landmarks = [
            Landmark("g", "phone box", panorama.lat, panorama.lon + 1e-4, None, 0.9, 1.0)
        ]
        writer.commit()
    excluded_ids = ["n30", "n31"]
    test_path = write_jsonl(tmp_path / "test.jsonl", [make_route_record(1, excluded_ids)])

    routes = generate_records(
        world, tmp_path / "routes.jsonl", routes=40, shortest=4, longest=12, avoid=test_path
    )

    assert all(set(excluded_ids).isdisjoint(route["route_panoids"]) for route in routes)
    landmark_goal_count = sum(
        "phone box" in route["navigation_text"] and route["route_panoids"][-1] == "n20"
        for route in routes
    )
    assert landmark_goal_count > 20


def test_world_without_streets_or_requested_landmarks_is_rejected(tmp_path):
    world = make_straight_world(tmp_path, 3)
    command = ("follow", "generate", world.path, "--out", tmp_path / "routes.jsonl")

    assert "no route can be described" in run_cli_error(*command)
    assert "no geotagged landmarks" in run_cli_error(*command, "--landmarks", "geotagged")


def test_oracle_completes_every_route_generated_on_real_streets(manhattan, tmp_path):
    routes_path = tmp_path / "routes.jsonl"
    result = run_cli_json(
        "follow", "generate", manhattan.path, "--out", routes_path, "--routes", 200
    )
    envs = gymnasium.make_vec("streetlore/Follow-v0", 200, world=manhattan, routes=routes_path)
    envs.reset(options={"routes": range(200)})

    rewards = np.array([envs.step(envs.oracle_actions())[1] for _ in range(55)])

    assert result["routes"] == 200
    assert (rewards == 1).any(axis=0).all()
