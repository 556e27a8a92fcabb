"""Backward compatibility with worlds and runs of every format. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import make_texture, snapshot_directory, write_photo
from safetensors.numpy import load_file

import streetlore
from streetlore.world.content import WorldContent
from streetlore.world.records import BlurBox, BlurSearch, Landmark
from streetlore.world.review import ReviewStore
from streetlore.world.writer import open_writer

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
# What `world info` reported when each fixture was created. Its name ends in its format version.
EXPECTED_INFO = {
    "painted-1": {"panoramas": 12, "links": 22, "objects": 78, "fingerprint": "0c13e9bb824f3946"},
    "painted-2": {"panoramas": 14, "landmarks": 23, "fingerprint": "1dc0a5b26ebee34f"},
    "photos-1": {"panoramas": 3, "links": 4, "unblurred": 0, "fingerprint": "d42e753094cbaa14"},
    "photos-2": {"panoramas": 3, "unblurred": 1, "fingerprint": "670b3f1bc6d187d1"},
    "photos-3": {"panoramas": 3, "unblurred": 1, "fingerprint": "fe24b91092a56d11"},
    "photos-4": {"panoramas": 3, "unblurred": 0, "fingerprint": "6afb70e042489d72"},
}


def copy_stored_world(name, directory):
    return streetlore.World(shutil.copytree(STORED_DIRECTORY / name, directory / name))


@pytest.mark.parametrize("name", EXPECTED_INFO)
def test_stored_world_opens_without_modifying_its_files(tmp_path, name):
    world = copy_stored_world(name, tmp_path)

    assert streetlore.world_info(world.path).items() >= EXPECTED_INFO[name].items()
    assert streetlore.world_verify(world.path)["ok"]
    assert streetlore.Pictures(world).picture(world.panoramas[0].id, 64).std() > 5
    assert world.is_taken_down("shot_2") == (name == "photos-1")
    assert snapshot_directory(world.path) == snapshot_directory(STORED_DIRECTORY / name)


@pytest.mark.parametrize("name", EXPECTED_INFO)
def test_stored_world_retains_its_content_when_upgraded_by_a_commit(tmp_path, name):
    world = copy_stored_world(name, tmp_path)
    landmark = Landmark("a", "tree", 1.0, 2.0, None, 0.5, 1.0)
    expected = WorldContent.from_world(world)
    expected.landmarks.append(landmark)
    expected.revision += 1

    with open_writer(world.path) as writer:
        writer.content.landmarks.append(landmark)
        writer.commit()

    upgraded = streetlore.World(world.path)
    assert WorldContent.from_world(upgraded) == expected
    assert upgraded.fingerprint == EXPECTED_INFO[name]["fingerprint"]


def test_stored_blurs_searches_and_corrected_times_are_retained():
    format_2 = streetlore.World(STORED_DIRECTORY / "photos-2")
    format_3 = streetlore.World(STORED_DIRECTORY / "photos-3")
    blurred_box = BlurBox("shot_0", "review", 0.75, 0.25, 1.125, 0.5)
    uncertain_box = BlurBox("shot_1", "head", 0.25, 0.25, 0.5, 0.5)

    assert format_2.blurs == format_3.blurs == [blurred_box]
    assert (format_2.blur_searches, format_2["shot_0"].captured_corrected) == ({}, None)
    assert format_3["shot_0"].captured_corrected == "2024-05-01T09:00:00+02:00"
    assert format_3.blur_searches == {"shot_1": BlurSearch("faces-plates", (uncertain_box,))}


def test_stored_members_extents_and_perceptual_hashes_are_retained(tmp_path):
    world = copy_stored_world("photos-4", tmp_path)
    member_ids = {pano_id for _, pano_id in WorldContent.from_world(world).release_members}
    resized_path = write_photo(tmp_path / "resized.jpg", make_texture(3))

    assert member_ids == {panorama.id for panorama in world.panoramas}
    assert world.earlier_extents["2865f800f6ccca26"].size_m[0] == pytest.approx(30, abs=0.01)
    assert "taken down" in streetlore.world_import(world.path, resized_path)["skipped"][0]["reason"]


def test_stored_review_retains_verdicts_rays_and_checks():
    review = ReviewStore(STORED_DIRECTORY / "painted-2")

    rejected, accepted, *others = review.read_objects()

    assert (rejected.verdict, accepted.verdict, len(others)) == ("rejected", "accepted", 22)
    assert accepted.landmark.lat == pytest.approx(45.0004147, abs=1e-7)
    assert len(accepted.rays) > 1
    assert len(review.read_checked_hashes()) == 1


@pytest.mark.slow
def test_stored_runs_of_every_task_load_and_one_resumes(tmp_path, monkeypatch):
    """Most weights in the archive are zero, to keep it small, so only counts are checked."""
    shutil.unpack_archive(STORED_DIRECTORY / "runs-1.zip", tmp_path)
    world_path = copy_stored_world("painted-2", tmp_path).path
    monkeypatch.chdir(tmp_path)

    courier = streetlore.courier_run("courier", out="a.gif", steps=2)
    follow = streetlore.follow_run(world_path, "routes.jsonl", model="follow", out="a.jsonl")
    locate = streetlore.locate_run(world_path, "spots.jsonl", model="locate", out="a.jsonl")
    reason = streetlore.reason_run("train.json", model="reason", out="a.csv")
    geotag = streetlore.geotag_run(world_path, objects="tree", model="geotag", out="a.csv")
    image_path = streetlore.roads_generate(world_path, out="overhead")["image"]
    roads = streetlore.roads_run(image_path, model="roads", out="a.geojson")

    assert courier["out"] == "a.gif"
    assert follow["routes"] == 4
    assert locate["points"] == 5
    assert reason["answers"] == 24
    assert geotag["searched"] == 14
    assert roads["method"] == "cursor"

    # Resuming rewrites settings.json in the current schema, which must retain the stored values.
    settings_path = Path("reason/settings.json")
    stored = json.loads(settings_path.read_text())["settings"]
    max_updates = int(load_file("reason/checkpoint.safetensors")["progress"][2]) + 1
    result = streetlore.reason_train("train.json", out="reason", max_updates=max_updates)
    assert result["update_count"] == max_updates
    resumed = json.loads(settings_path.read_text())
    settings, metadata = resumed["settings"], resumed["metadata"]
    assert (settings["agent"], settings["seed"]) == (stored["agent"], stored["seed"])
    assert metadata["examples_digest"] == stored["examples"]
    assert metadata["annotated_sentence_count"] == stored["programs"]
    assert metadata["vocabulary"] == stored["words"]
