import hashlib
import re

import numpy as np
import pytest
from helpers import mark_reviewed, run_cli_error, run_cli_json, snapshot_directory, write_drive

import streetlore


def replace_in_release(release_directory, filename, old_text, new_text):
    """Edit `filename` as the release's author could, updating its checksum to match."""
    path, checksums_path = release_directory / filename, release_directory / "SHA256SUMS"
    old_digest = hashlib.sha256(path.read_bytes()).hexdigest()
    path.write_text(path.read_text().replace(old_text, new_text))
    new_digest = hashlib.sha256(path.read_bytes()).hexdigest()
    checksums = checksums_path.read_text()
    checksums_path.write_text(
        checksums.replace(f"{old_digest}  {filename}", f"{new_digest}  {filename}")
    )


def list_image_digests(directory):
    return {path.stem for path in directory.glob("images/*")}


def test_unblurred_world_cannot_be_exported(tmp_path):
    run_cli_json(
        "world", "import", tmp_path / "world", write_drive(tmp_path / "photos", 4), "--link"
    )
    message = run_cli_error("world", "export", tmp_path / "world", tmp_path / "release")
    assert "Run `streetlore world blur`" in message


@pytest.mark.parametrize("form", ["streetlore", "streetlearn"])
def test_release_omits_private_data_and_round_trips(reviewed_world_path, tmp_path, form):
    release_directory = tmp_path / "release"
    run_cli_json("world", "remove", reviewed_world_path, "--pano=shot_3")

    run_cli_json("world", "export", reviewed_world_path, release_directory, "--form", form)

    files = snapshot_directory(release_directory)
    exported_bytes = b"".join(name.encode() + content for name, content in files.items())
    for private_bytes in (b"shot_", b"09:00", b"Exif", b"Secret", bytes(tmp_path)):
        assert private_bytes not in exported_bytes
    assert re.fullmatch(rb"[0-9a-f]{64}\n", files["takedowns.txt"])
    assert files["CREDITS.txt"] == b"3 by Ada (CC0-1.0)\n"
    for line in files["SHA256SUMS"].decode().splitlines():
        expected_digest, filename = line.split("  ")
        assert hashlib.sha256(files[filename]).hexdigest() == expected_digest

    if form == "streetlearn":  # As a reader that knows only StreetLearn's layout would see it.
        (release_directory / "release.json").unlink()
    assert run_cli_json("world", "import", tmp_path / "copy", release_directory)["photos"] == 3
    world, copy = streetlore.World(reviewed_world_path), streetlore.World(tmp_path / "copy")
    assert [link[:2] for link in copy.links] == [link[:2] for link in world.links]
    for expected, actual in zip(world.panoramas, copy.panoramas, strict=True):
        assert (actual.lat, actual.lon) == (expected.lat, expected.lon)
        assert actual.heading_deg == expected.heading_deg
        np.testing.assert_array_equal(
            streetlore.Pictures(copy).picture(actual.id, 64),
            streetlore.Pictures(world).picture(expected.id, 64),
        )


@pytest.mark.slow
def test_newer_release_applies_its_takedowns_blurs_and_poses(reviewed_world_path, tmp_path):
    world_path, copy_path = reviewed_world_path, tmp_path / "copy"
    first_export = run_cli_json("world", "export", world_path, tmp_path / "v1")
    run_cli_json("world", "import", copy_path, tmp_path / "v1")
    public_ids = [panorama.id for panorama in streetlore.World(copy_path).panoramas]
    run_cli_json("world", "remove", world_path, "--pano=shot_1")
    mark_reviewed(world_path, "shot_2,1,1,30,30")
    heading_options = ("--heading", "tag", "--heading-offset", 40)
    run_cli_json("world", "import", world_path, tmp_path / "photos", *heading_options)
    second_export = run_cli_json("world", "export", world_path, tmp_path / "v2")

    result = run_cli_json("world", "import", copy_path, tmp_path / "v2")

    copy = streetlore.World(copy_path)
    assert second_export["release"] == first_export["release"]
    assert second_export["version"] > first_export["version"]
    assert (result["removed"], result["imported"]) == (1, 1)
    assert copy.panoramas[0].heading_deg == 45
    assert copy.neighbours(public_ids[0]).keys() == {public_ids[2]}
    assert list_image_digests(copy_path) == list_image_digests(tmp_path / "v2")
    assert "newer" in run_cli_error("world", "import", copy_path, tmp_path / "v1")


@pytest.mark.slow
def test_release_cannot_take_down_ids_that_it_has_not_supplied(reviewed_world_path, tmp_path):
    copy_path, fork_path = tmp_path / "copy", tmp_path / "fork"
    run_cli_json("world", "export", reviewed_world_path, tmp_path / "release")
    for world_path in (copy_path, fork_path):
        run_cli_json("world", "import", world_path, tmp_path / "release")
    pano_id = streetlore.World(fork_path).panoramas[0].id
    run_cli_json("world", "remove", fork_path, f"--pano={pano_id}")
    assert run_cli_json("world", "export", fork_path, tmp_path / "fork-release")["takedowns"] == 1

    assert run_cli_json("world", "import", copy_path, tmp_path / "fork-release")["removed"] == 0
    assert pano_id in streetlore.World(copy_path)


@pytest.mark.slow
def test_second_release_that_supplied_an_id_can_remove_and_blur_it(reviewed_world_path, tmp_path):
    copy_path, fork_path = tmp_path / "copy", tmp_path / "fork"
    release_directory, fork_release_directory = tmp_path / "release", tmp_path / "fork-release"
    run_cli_json("world", "export", reviewed_world_path, release_directory)
    run_cli_json("world", "import", fork_path, release_directory)
    run_cli_json("world", "export", fork_path, fork_release_directory)
    for directory in (release_directory, fork_release_directory):
        run_cli_json("world", "import", copy_path, directory)
    removed_id, blurred_id = (panorama.id for panorama in streetlore.World(fork_path).panoramas[:2])
    run_cli_json("world", "remove", fork_path, f"--pano={removed_id}")
    mark_reviewed(fork_path, f"{blurred_id},1,1,30,30")
    run_cli_json("world", "export", fork_path, fork_release_directory)

    assert run_cli_json("world", "import", copy_path, fork_release_directory)["removed"] == 1
    run_cli_json("world", "import", copy_path, release_directory)

    copy = streetlore.World(copy_path)
    assert removed_id not in copy
    assert copy[blurred_id].image == streetlore.World(fork_path)[blurred_id].image


def test_painted_world_round_trips_as_its_scene(village, tmp_path):
    run_cli_json("world", "export", village.path, tmp_path / "release")

    result = run_cli_json("world", "import", tmp_path / "copy", tmp_path / "release")

    assert result["fingerprint"] == village.fingerprint
    assert streetlore.World(tmp_path / "copy").objects == village.objects


@pytest.mark.slow
def test_painted_world_is_rendered_for_the_streetlearn_form(village, tmp_path):
    run_cli_json("world", "export", village.path, tmp_path / "release", "--form", "streetlearn")
    assert len(list(tmp_path.glob("release/jpegs_*/p000*.jpg"))) == 50


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filename", "old_text", "new_text", "expected_message"),
    [
        ("release.json", '"format": 1', '"format": 2', "Upgrade Streetlore"),
        ("release.json", '"file": "images/', '"file": "../', "Export it again"),
        ("release.json", '"lat": 40', '"lat": 140', "Export it again"),
        ("release.json", '"links": [[0,', '"links": [[77,', "Export it again"),
        ("SHA256SUMS", "  images/", "  ../", "inside the release"),
    ],
)
def test_invalid_release_is_rejected(
    reviewed_world_path, tmp_path, filename, old_text, new_text, expected_message
):
    run_cli_json("world", "export", reviewed_world_path, tmp_path / "release")
    replace_in_release(tmp_path / "release", filename, old_text, new_text)

    message = run_cli_error("world", "import", tmp_path / "copy", tmp_path / "release")

    assert expected_message in message
    assert not (tmp_path / "copy").exists()
