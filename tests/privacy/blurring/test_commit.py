"""Blurring reviewed boxes, which needs no detector."""

import numpy as np
import pytest
from helpers import mark_reviewed, run_cli_json, snapshot_directory
from privacy.helpers import compute_sharpness, read_photo_pixels

import streetlore
from streetlore.privacy.blurring.commit import blur_photos
from streetlore.privacy.blurring.jobs import BlurJob
from streetlore.world.records import BlurBox


@pytest.mark.parametrize("link_options", [[], ["--link"]])
def test_reviewed_box_erases_every_stored_copy_but_not_the_original(
    noise_directory, boxes_path, tmp_path, link_options
):
    world_path, original_files = tmp_path / "world", snapshot_directory(noise_directory)
    import_command = ("world", "import", world_path, noise_directory, *link_options)
    blur_command = ("world", "blur", world_path, "--boxes", boxes_path, "--no-detect")
    run_cli_json(*import_command)
    pictures = streetlore.Pictures(streetlore.World(world_path))
    streetlore.Viewer(pictures, streetlore.Lens()).cache.load_all_panoramas()
    original, files_before = read_photo_pixels(world_path, "a"), snapshot_directory(world_path)
    assert run_cli_json(*blur_command, "--dry-run")["blurred"] == 2
    assert snapshot_directory(world_path) == files_before

    assert run_cli_json(*blur_command)["boxes"] == 1

    blurred, box = read_photo_pixels(world_path, "a"), np.ix_(range(44, 86), range(-22, 26))
    assert compute_sharpness(blurred[box]) < compute_sharpness(original[box]) / 20
    assert blurred[box].mean(axis=(0, 1)) == pytest.approx((200, 50, 50), abs=8)
    assert compute_sharpness(blurred[:, 40:220]) > compute_sharpness(original[:, 40:220]) / 2
    assert snapshot_directory(noise_directory) == original_files
    (cache_path,) = world_path.glob("cache/*")
    nonzero_count_before, nonzero_count_after = (
        np.count_nonzero(np.frombuffer(content, np.uint8))
        for content in (files_before[f"cache/{cache_path.name}"], cache_path.read_bytes())
    )
    assert nonzero_count_after == pytest.approx(nonzero_count_before / 2, rel=0.05)
    assert len(list(world_path.glob("images/*"))) == (1 if link_options else 2)

    files_after = snapshot_directory(world_path)
    assert run_cli_json(*blur_command)["blurred"] == 0
    assert run_cli_json(*import_command)["unblurred"] == 1  # A box alone does not approve a photo.
    assert snapshot_directory(world_path) == files_after


def test_reimporting_a_missing_photo_reapplies_its_blurs(
    noise_world_path, noise_directory, boxes_path
):
    run_cli_json("world", "blur", noise_world_path, "--boxes", boxes_path, "--no-detect")
    expected = read_photo_pixels(noise_world_path, "a")
    for path in noise_world_path.glob("images/*"):
        path.unlink()

    run_cli_json("world", "import", noise_world_path, noise_directory)

    np.testing.assert_array_equal(read_photo_pixels(noise_world_path, "a"), expected)


def test_job_does_not_overwrite_a_blur_that_was_committed_while_it_ran(noise_directory, tmp_path):
    world_path = tmp_path / "world"
    run_cli_json("world", "import", world_path, noise_directory, "--link")
    box = BlurBox("a", "review", 0.5, 0.5, 0.75, 0.75)
    stale_job = BlurJob(panorama=streetlore.World(world_path)["a"], reviewed_boxes=[box])
    expected = read_photo_pixels(mark_reviewed(world_path, "a,10,10,60,60"), "a")

    summary = blur_photos(world_path, [stale_job], None)

    assert [problem["problem"] for problem in summary.problems] == ["changed meanwhile"]
    np.testing.assert_array_equal(read_photo_pixels(world_path, "a"), expected)
