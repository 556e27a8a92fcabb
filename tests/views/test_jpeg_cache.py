"""The in-memory cache of panoramas as JPEGs."""

from helpers import write_drive

import streetlore
from streetlore.views.jpeg_cache import JpegCache

WIDTH_PX = 64


def test_least_recently_used_panorama_is_evicted(tmp_path):
    streetlore.world_import(tmp_path / "world", write_drive(tmp_path / "photos", 3))
    cache = JpegCache(streetlore.World(tmp_path / "world"), capacity=2)
    first_jpeg, second_jpeg = cache.get_jpeg("shot_0", WIDTH_PX), cache.get_jpeg("shot_1", WIDTH_PX)

    cache.get_jpeg("shot_0", WIDTH_PX)
    cache.get_jpeg("shot_2", WIDTH_PX)

    assert cache.get_jpeg("shot_0", WIDTH_PX) is first_jpeg
    assert cache.get_jpeg("shot_1", WIDTH_PX) is not second_jpeg
