"""Tracking a world that is modified while it is in use."""

import pytest
from helpers import write_drive

import streetlore
from streetlore.world.watcher import WorldWatcher


@pytest.fixture
def world_path(tmp_path):
    streetlore.world_import(tmp_path / "world", write_drive(tmp_path / "photos", 3))
    return tmp_path / "world"


def test_snapshot_is_reused_until_the_world_changes(world_path):
    watcher = WorldWatcher(world_path, lambda world: world)
    assert watcher.get_snapshot() is watcher.get_snapshot()

    streetlore.world_remove(world_path, pano="shot_1")

    assert "shot_1" not in watcher.get_snapshot()


def test_result_is_recomputed_if_the_world_changes_during_the_call(world_path):
    def count_panoramas(world):
        if "shot_1" in world:
            streetlore.world_remove(world_path, pano="shot_1")
        return len(world)

    assert WorldWatcher(world_path, lambda world: world).compute_current(count_panoramas) == 2


def test_error_in_an_unchanged_world_is_raised(world_path):
    watcher = WorldWatcher(world_path, lambda world: world)
    with pytest.raises(streetlore.InputError, match="no panorama has the id"):
        watcher.compute_current(lambda world: world["missing"])
