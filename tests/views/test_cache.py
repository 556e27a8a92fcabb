"""The view cache under size limits, forks, changes to its world, and file system errors."""

import multiprocessing
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import mark_reviewed, offset_lat_lon, run_cli_error, snapshot_directory, write_photo
from views.helpers import assert_batch_matches_uncached_views

import streetlore
from streetlore import Lens, Pictures, Viewer, World
from streetlore.pretrained.feature_spec import FeatureSpec
from streetlore.pretrained.feature_store import FeatureStore
from streetlore.views.cache_files import CACHE_LIMIT_VARIABLE
from streetlore.views.viewer import render_views

LENS = Lens(32, 32)
COLOURS = [(40 * index + 20, 100, 200) for index in range(5)]
JPEG_TOLERANCE = 2  # In 8-bit levels.


@pytest.fixture
def world_path(tmp_path):
    """A world of five linked photos, shot_0 to shot_4, each of one of `COLOURS`."""
    for index, colour in enumerate(COLOURS):
        pixels = np.full((64, 128, 3), colour, np.uint8)
        write_photo(tmp_path / f"photos/shot_{index}.jpg", pixels, offset_lat_lon(0, 10 * index))
    streetlore.world_import(tmp_path / "world", tmp_path / "photos", link=True)
    return tmp_path / "world"


def render_all_views(world_path):
    world = World(world_path)
    return Viewer(Pictures(world), LENS).views(np.arange(len(world)), np.zeros(len(world)))


def record_rendered_ids(monkeypatch):
    """Return a list to which the id of each panorama is appended when it is rendered."""
    rendered_ids, render_panorama = [], Pictures.picture

    def record_call(self, pano_id, *arguments):
        rendered_ids.append(pano_id)
        return render_panorama(self, pano_id, *arguments)

    monkeypatch.setattr(Pictures, "picture", record_call)
    return rendered_ids


def has_texels(world_path, colour):
    """Return whether any file in `world_path` contains a run of texels of `colour`."""
    texel_run = bytes([*colour, 255]) * 8
    return any(texel_run in content for content in snapshot_directory(world_path).values())


def test_second_viewer_reuses_the_cache_without_rendering(town_pictures, monkeypatch):
    nodes, headings_deg = np.arange(5), np.zeros(5)
    expected = Viewer(town_pictures, Lens()).views(nodes, headings_deg)
    monkeypatch.delattr(Pictures, "picture")

    actual = Viewer(town_pictures, Lens()).views(nodes, headings_deg)

    np.testing.assert_array_equal(actual, expected)


@pytest.mark.slow
def test_truncated_cache_file_is_rebuilt(town_pictures):
    Viewer(town_pictures, Lens()).cache.load_all_panoramas()
    (cache_path,) = (town_pictures.world.path / "cache").iterdir()
    cache_path.write_bytes(cache_path.read_bytes()[:100_000])

    assert_batch_matches_uncached_views(Viewer(town_pictures, Lens()), town_pictures, [0, 40, 79])


def test_views_stay_correct_when_the_size_limit_evicts_panoramas(town_pictures, monkeypatch):
    monkeypatch.setenv(CACHE_LIMIT_VARIABLE, "0.0008")
    viewer = Viewer(town_pictures, Lens())
    assert viewer.cache.capacity == 4
    for nodes in ([0, 1, 2], [2, 5, 0, 6], list(range(11)), [1, 10]):
        assert_batch_matches_uncached_views(viewer, town_pictures, nodes)


def test_older_file_is_evicted_when_the_total_exceeds_the_size_limit(town_pictures, monkeypatch):
    monkeypatch.setenv(CACHE_LIMIT_VARIABLE, "0.02")
    for side_px in (84, 70):  # Their panoramas are 512 and 448 px wide.
        Viewer(town_pictures, Lens(side_px, side_px))

    cache_paths = town_pictures.world.path.glob("cache/*")
    assert [path.name.split("-")[1] for path in cache_paths] == ["448"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("limit_gb", ["8", "0.0002"], ids=["shared file", "private file"])
def test_forked_workers_and_their_parent_get_correct_views(town_pictures, monkeypatch, limit_gb):
    monkeypatch.setenv(CACHE_LIMIT_VARIABLE, limit_gb)
    world = town_pictures.world
    expected = np.concatenate(
        [
            render_views(town_pictures, panorama.id, LENS, np.zeros(1))
            for panorama in world.panoramas
        ]
    )

    def check_batch(viewer, nodes):
        np.testing.assert_array_equal(viewer.views(nodes, np.zeros(len(nodes))), expected[nodes])

    def check_shuffled_batches(viewer, seed):
        for nodes in np.random.default_rng(seed).permutation(len(world)).reshape(-1, 5):
            check_batch(viewer, nodes)

    parent_viewer = Viewer(town_pictures, LENS)
    check_batch(parent_viewer, np.arange(6))  # Fills slots and starts the kernel's threads.
    context = multiprocessing.get_context("fork")
    workers = [
        context.Process(target=check_shuffled_batches, args=[parent_viewer, seed])
        for seed in range(4)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    assert [worker.exitcode for worker in workers] == [0] * 4
    check_batch(parent_viewer, np.arange(6))
    check_shuffled_batches(Viewer(Pictures(World(world.path)), LENS), seed=9)


def test_cache_file_of_an_obsolete_format_is_deleted(world_path):
    obsolete_path = world_path / f"cache/{World(world_path).fingerprint}-192-30-66-v1.views"
    obsolete_path.parent.mkdir()
    obsolete_path.write_bytes(b"\1" * 99)

    render_all_views(world_path)

    assert not obsolete_path.exists()


def test_blur_and_takedown_invalidate_only_their_own_panoramas(world_path, monkeypatch):
    views_before = render_all_views(world_path)
    rendered_ids = record_rendered_ids(monkeypatch)
    assert has_texels(world_path, views_before[3, 0, 0])

    mark_reviewed(world_path, "shot_1,2,2,30,30")
    streetlore.world_remove(world_path, pano="shot_3")

    assert not has_texels(world_path, views_before[3, 0, 0])
    np.testing.assert_array_equal(render_all_views(world_path)[[0, 2, 3]], views_before[[0, 2, 4]])
    assert rendered_ids == ["shot_1"]


@pytest.mark.slow
def test_blurred_and_unblurred_vehicles_are_cached_separately(village, tmp_path):
    world = World(shutil.copytree(village.path, tmp_path / "village"))
    nodes, headings_deg = np.arange(len(world)), np.full(len(world), 20.0)
    unblurred, blurred = (
        Viewer(Pictures(world, blurred=is_blurred), LENS).views(nodes, headings_deg)
        for is_blurred in (False, True)
    )
    assert (unblurred != blurred).any()


@pytest.mark.parametrize("cached_count", [5, 3])
def test_read_only_world_reuses_its_existing_cache(world_path, monkeypatch, cached_count):
    Viewer(Pictures(World(world_path)), LENS).views(np.arange(cached_count), np.zeros(cached_count))
    files_before = snapshot_directory(world_path)
    rendered_ids = record_rendered_ids(monkeypatch)
    open_path = Path.open

    def open_read_only(path, mode="r", *arguments, **options):
        if world_path in path.parents and mode not in ("r", "rb"):
            raise PermissionError(13, "Permission denied", str(path))
        return open_path(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_read_only)  # File modes do not restrict the superuser.

    actual_colours = render_all_views(world_path)[:, 0, 0]

    assert np.abs(actual_colours - np.array(COLOURS)).max() <= JPEG_TOLERANCE
    assert len(rendered_ids) == 5 - cached_count
    assert snapshot_directory(world_path) == files_before


def test_world_opened_before_a_takedown_cannot_cache_the_removed_photo(world_path):
    stale_world = World(world_path)
    removed_colour = render_views(Pictures(stale_world), "shot_2", LENS, np.zeros(1))[0, 0, 0]
    features = FeatureStore(stale_world, FeatureSpec(encoder="pixels"), torch.device("cpu"))
    earlier_viewer = Viewer(Pictures(stale_world), LENS)

    streetlore.world_remove(world_path, pano="shot_2")

    for viewer in (earlier_viewer, Viewer(Pictures(stale_world), LENS)):
        actual_red = int(viewer.views([4], np.zeros(1))[0, 0, 0, 0])
        assert actual_red == pytest.approx(COLOURS[4][0], abs=JPEG_TOLERANCE)
        with pytest.raises(streetlore.InputError, match="taken down"):
            viewer.views([2], np.zeros(1))
    with pytest.raises(streetlore.InputError, match="taken down"):
        features.load_grid(2)
    assert not has_texels(world_path, removed_colour)
    assert not list(world_path.glob("cache/*/*.npy"))


def test_takedown_invalidates_a_private_cache(world_path, monkeypatch):
    monkeypatch.setenv(CACHE_LIMIT_VARIABLE, "0.00006")
    viewer = Viewer(Pictures(World(world_path)), LENS)
    viewer.views([2], np.zeros(1))
    assert not (world_path / "cache").exists()

    streetlore.world_remove(world_path, pano="shot_2")

    with pytest.raises(streetlore.InputError, match="taken down"):
        viewer.views([2], np.zeros(1))


def test_takedown_zeroes_an_undeletable_cache_and_fails_on_an_unwritable_one(
    world_path, monkeypatch
):
    colours = render_all_views(world_path)[:, 0, 0]
    (world_path / "cache/old-v1.views").write_bytes(bytes([*colours[1], 255]) * 99)

    def deny_for_caches(method_name):
        method = getattr(Path, method_name)

        def call_method(path, *arguments, **options):
            if path.suffix == ".views" and "rb" not in arguments:
                raise PermissionError(13, "The file is in use", str(path))
            return method(path, *arguments, **options)

        monkeypatch.setattr(Path, method_name, call_method)

    deny_for_caches("unlink")  # As Windows does for a memory-mapped file.
    streetlore.world_remove(world_path, pano="shot_1")
    assert not has_texels(world_path, colours[1])

    deny_for_caches("open")
    assert "cannot be erased" in run_cli_error("world", "remove", world_path, "--pano=shot_2")
    monkeypatch.undo()
    assert streetlore.world_verify(world_path)["ok"]
    assert not has_texels(world_path, colours[2])
