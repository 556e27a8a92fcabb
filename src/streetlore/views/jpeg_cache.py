"""An in-memory cache of whole panoramas as JPEGs, and prefetching into it."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from streetlore.views.jpeg import encode_jpeg
from streetlore.views.pictures import Pictures
from streetlore.world.store import World


class JpegCache:
    """The `capacity` most recently used panoramas of `world`. It is thread-safe."""

    def __init__(self, world: World, capacity: int) -> None:
        self._world = world
        self._capacity = capacity
        self._futures: dict[tuple[str, int], Future[bytes]] = {}  # Least recently used first.
        self._lock = threading.Lock()

    @cached_property
    def pictures(self) -> Pictures:
        """The world's renderer. It is created on first use, since a bare graph has none."""
        return Pictures(self._world)

    def get_jpeg(self, pano_id: str, width_px: int) -> bytes:
        """Return the level panorama `pano_id` at `width_px`; concurrent calls render it once."""
        key, new_future = (pano_id, width_px), Future[bytes]()
        with self._lock:
            future = self._futures[key] = self._futures.pop(key, new_future)
            if len(self._futures) > self._capacity:
                del self._futures[next(iter(self._futures))]
        if future is new_future:
            try:
                future.set_result(encode_jpeg(self.pictures.picture(pano_id, width_px)))
            except Exception as error:  # noqa: BLE001  # Every waiting caller raises it below.
                with self._lock:
                    self._futures.pop(key, None)
                future.set_exception(error)
        return future.result()


class JpegPrefetcher:
    """Renders panoramas into a `JpegCache` on one background thread."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._futures: list[Future[bytes]] = []

    def prefetch_jpegs(self, cache: JpegCache, pano_ids: Iterable[str], width_px: int) -> None:
        """Queue `pano_ids` at `width_px` for `cache`, and cancel earlier ones not yet started."""
        outdated_futures = self._futures
        self._futures = [
            self._executor.submit(cache.get_jpeg, pano_id, width_px) for pano_id in pano_ids
        ]
        for future in outdated_futures:
            future.cancel()
