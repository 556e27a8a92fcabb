"""What the routes of `serve` share: its options, the current world, its caches and the locks."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from streetlore.core.errors import InputError
from streetlore.views.jpeg_cache import JpegCache
from streetlore.world.hashes import hash_pano_id
from streetlore.world.records import Panorama
from streetlore.world.store import World
from streetlore.world.watcher import WorldWatcher

if TYPE_CHECKING:
    from streetlore.tasks.courier.episodes import InteractiveGame
    from streetlore.tasks.follow.episodes import RouteCatalogue

_JPEG_CACHE_CAPACITY = 200  # Panoramas.
_MAP_DECIMALS = 6  # Of a degree: about 0.1 m.


@dataclass(frozen=True, slots=True, kw_only=True)
class ServeOptions:
    """The validated options of `serve`, which documents them. `run_paths` is keyed by task name."""

    world_path: Path
    corpus_path: Path
    run_paths: Mapping[str, Path] = field(default_factory=dict)
    routes_path: Path | None = None
    paths_path: Path | None = None
    goal_radius_m: float | None = None
    basemap_url: str | None = None
    device_name: str = "auto"

    def get_run_path(self, task_name: str) -> Path:
        """Return the run of `task_name`, or raise `InputError` if none was provided."""
        if task_name not in self.run_paths:
            raise InputError(f"There is no {task_name} run. Start the server with --model RUN.")
        return self.run_paths[task_name]


class WorldSnapshot:
    """One version of `world`, and what is derived from it on first use under `options`."""

    def __init__(self, world: World, options: ServeOptions) -> None:
        self.world = world
        self.jpeg_cache = JpegCache(world, _JPEG_CACHE_CAPACITY)
        self._options = options

    @cached_property
    def graph_json(self) -> str:
        """Each node's longitude and latitude, and the undirected edges, as compact JSON."""
        graph = self.world.graph
        content = {
            "lon_lats": graph.lat_lon[:, ::-1].round(_MAP_DECIMALS).tolist(),
            "edges": graph.list_edges().tolist(),
        }
        return json.dumps(content, separators=(",", ":"))

    @cached_property
    def panoramas_by_hash(self) -> dict[str, Panorama]:
        """The panoramas, by the hashes with which a review refers to them."""
        return {hash_pano_id(panorama.id): panorama for panorama in self.world.panoramas}

    @cached_property
    def route_catalogue(self) -> "RouteCatalogue":
        """The routes to play and replay."""
        from streetlore.tasks.follow.episodes import RouteCatalogue

        return RouteCatalogue(self.world, self._options.routes_path, self._options.paths_path)

    @cached_property
    def courier_game(self) -> "InteractiveGame":
        """The courier game, with the goal radius of the options, or else of the courier run."""
        from streetlore.tasks.courier.config import open_courier_run
        from streetlore.tasks.courier.episodes import InteractiveGame

        goal_radius_m = self._options.goal_radius_m
        if goal_radius_m is None and (run_path := self._options.run_paths.get("courier")):
            goal_radius_m = open_courier_run(run_path).config.goal_radius_m
        return InteractiveGame(self.world, goal_radius_m)


class ServerState:
    """The state of one server.

    Attributes:
        options: The options that it was started with.
        watcher: Provides the snapshot of the world as it is on disk.
        inference_lock: Held while a game or a network runs, since neither is thread-safe.
        edit_lock: Held while the world or the corpus is modified.
    """

    def __init__(self, options: ServeOptions) -> None:
        self.options = options
        self.watcher = WorldWatcher(options.world_path, lambda world: WorldSnapshot(world, options))
        self.inference_lock = threading.Lock()
        self.edit_lock = threading.Lock()

    def get_world(self) -> World:
        """Return the world as it is on disk."""
        return self.watcher.get_snapshot().world
