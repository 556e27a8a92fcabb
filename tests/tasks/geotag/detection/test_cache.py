"""Compatibility with detections that an earlier release cached."""

import shutil
from pathlib import Path

import pytest

import streetlore

STORED_DIRECTORY = Path(__file__).parents[3] / "stored"


@pytest.mark.slow
def test_version_1_cache_is_found_and_gives_the_recorded_result(tmp_path):
    world_path = shutil.copytree(STORED_DIRECTORY / "painted-2", tmp_path / "world")
    shutil.unpack_archive(STORED_DIRECTORY / "geotag-1.zip", tmp_path / "archive")
    shutil.copytree(tmp_path / "archive/cache", world_path / "cache", dirs_exist_ok=True)

    result = streetlore.geotag_run(world_path, objects="tree", out=tmp_path / "objects.csv")

    assert result["searched"] == 0
    # The release that wrote the cache reported these.
    assert [result[key] for key in ("objects", "sightings", "unpaired")] == [17, 151, 24]
