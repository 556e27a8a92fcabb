"""The routes for playing and replaying episodes of `courier` and `follow`.

A player's request holds all the actions so far, so the server stores no episode.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import FastAPI

from streetlore.core.errors import require_range, require_seed
from streetlore.web.responses import JsonObject
from streetlore.web.walk.state import ServerState
from streetlore.world.navigation import get_lon_lat, list_lon_lats
from streetlore.world.store import World

if TYPE_CHECKING:
    from streetlore.tasks.courier.episodes import EpisodeStep
    from streetlore.tasks.follow.episodes import FollowEpisode
    from streetlore.tasks.follow.rollout.replay import ReplayStep

_MAX_ACTION_COUNT = 1000  # The length of a courier episode; it bounds the work of one request.


@dataclass(frozen=True, slots=True, kw_only=True)
class PlayRequest:
    """All the `actions` so far in `episode_index`, which is a courier seed or a route's index."""

    episode_index: int
    actions: list[int]

    def __post_init__(self) -> None:
        require_seed(self.episode_index)
        require_range("the number of actions", len(self.actions), 0, _MAX_ACTION_COUNT)


def add_courier_routes(app: FastAPI, state: ServerState) -> None:
    """Add to `app` the routes for the courier game in the world of `state`."""

    @app.post("/play/courier")
    def play_courier(request: PlayRequest) -> JsonObject:
        snapshot = state.watcher.get_snapshot()
        with state.inference_lock:
            game = snapshot.courier_game
            step, scores = game.replay_actions(request.episode_index, request.actions)
        return _encode_step(snapshot.world, step) | {
            "goal_lon_lat": get_lon_lat(snapshot.world, step.goal),
            "goal_radius_m": game.goal_radius_m,
            "scores": scores,
        }

    @app.get("/replay/courier")
    def replay_courier(episode_index: int) -> JsonObject:
        from streetlore.tasks.courier.replay import record_replay

        require_seed(episode_index)
        world, run_path = state.get_world(), state.options.get_run_path("courier")
        with state.inference_lock:
            replay = record_replay(run_path, world, episode_index, state.options.device_name)
        return {
            "steps": [
                _encode_courier_step(world, step) | {"reference_path_index": path_index}
                for step, path_index in zip(
                    replay.steps, replay.reference_path_indices, strict=True
                )
            ],
            "reference_paths": [list_lon_lats(world, path) for path in replay.reference_paths],
            "goal_radius_m": replay.goal_radius_m,
        }


def add_follow_routes(app: FastAPI, state: ServerState) -> None:
    """Add to `app` the routes for following directions in the world of `state`."""

    @app.post("/play/follow")
    def play_follow(request: PlayRequest) -> JsonObject:
        snapshot = state.watcher.get_snapshot()
        episode = snapshot.route_catalogue.play_actions(request.episode_index, request.actions)
        response = _encode_step(snapshot.world, episode.steps[-1]) | {
            "text": episode.route.text,
            "path": list_lon_lats(snapshot.world, episode.path),
        }
        if episode.scores is None:  # The reference path is withheld until the episode ends.
            return response | {"scores": {"steps": len(request.actions)}}
        reference_path = list_lon_lats(snapshot.world, episode.route.nodes)
        return response | {"scores": episode.scores, "reference_path": reference_path}

    @app.get("/replay/paths")
    def replay_stored_path(episode_index: int) -> JsonObject:
        snapshot = state.watcher.get_snapshot()
        episode = snapshot.route_catalogue.replay_stored_path(episode_index)
        return _encode_follow_episode(snapshot.world, episode)

    @app.get("/replay/follow")
    def replay_follow(episode_index: int) -> JsonObject:
        snapshot, run_path = state.watcher.get_snapshot(), state.options.get_run_path("follow")
        with state.inference_lock:
            episode = snapshot.route_catalogue.run_agent(
                episode_index, run_path, state.options.device_name
            )
        return _encode_follow_episode(snapshot.world, episode)


def _encode_step(world: World, step: "EpisodeStep | ReplayStep") -> JsonObject:
    return {
        "pano_id": world.panoramas[step.node].id,
        "lon_lat": get_lon_lat(world, step.node),
        "heading_deg": step.heading_deg,
        "action_probabilities": step.action_probabilities,
    }


def _encode_courier_step(world: World, step: "EpisodeStep") -> JsonObject:
    return _encode_step(world, step) | {
        "goal_lon_lat": get_lon_lat(world, step.goal),
        "position_distribution": [
            [*get_lon_lat(world, node), probability]
            for node, probability in step.position_distribution.items()
        ],
        "scores": {"reward": step.reward, "goals_reached": step.goals_reached},
    }


def _encode_follow_episode(world: World, episode: "FollowEpisode") -> JsonObject:
    return {
        "steps": [
            _encode_step(world, step) | {"reference_path_index": 0, "scores": episode.scores}
            for step in episode.steps
        ],
        "reference_paths": [list_lon_lats(world, episode.route.nodes)],
        "text": episode.route.text,
    }
