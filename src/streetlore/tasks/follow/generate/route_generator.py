"""Generation of routes: random walks for which an unambiguous instruction exists."""

import math
import random
from collections.abc import Collection, Sequence

import numpy as np

from streetlore.core import progress
from streetlore.core.errors import InputError
from streetlore.landmarks.index import LandmarkIndex
from streetlore.landmarks.vocabulary import ORDINALS
from streetlore.tasks.follow.data import Route
from streetlore.tasks.follow.generate.instruction_generator import (
    InstructionGenerator,
    join_sentences,
)
from streetlore.tasks.follow.generate.walks import Walk, WalkSampler
from streetlore.world.store import World

MIN_ROUTE_LENGTH = 3  # Nodes.
_DEFAULT_LENGTHS = range(15, 41)
_MAX_ATTEMPT_COUNT = 300
# Where there are landmarks, the first attempts accept only a goal that one of them identifies.
_LANDMARK_ONLY_ATTEMPT_COUNT = 76
_MAX_LOOKAHEAD_MOVE_COUNT = 30  # A junction beyond this is irrelevant to the goal.


class RouteGenerator:
    """Generates routes through `allowed_nodes` of the world of `landmarks`.

    `poi_names` are passed to `InstructionGenerator`.
    """

    def __init__(
        self,
        landmarks: LandmarkIndex,
        allowed_nodes: Collection[int],
        poi_names: Sequence[str] = (),
    ) -> None:
        self._walk_sampler = WalkSampler(landmarks.world.graph, allowed_nodes)
        self._instruction_generator = InstructionGenerator(landmarks, poi_names)
        self._has_landmarks = bool(landmarks)

    def sample_route(
        self, route_id: int, lengths: Sequence[int], rng: random.Random
    ) -> Route | None:
        """Return a route of about one of `lengths` nodes, or None if every attempt fails."""
        for attempt in range(_MAX_ATTEMPT_COUNT):
            # In the second half of the attempts the length shrinks, to suit small graphs.
            length_scale = min(1, 2 - 2 * attempt / _MAX_ATTEMPT_COUNT)
            length = max(round(rng.choice(lengths) * length_scale), MIN_ROUTE_LENGTH)
            walk = self._walk_sampler.sample_walk(length, rng)
            if not walk or any(len(leg.junction_indices) > len(ORDINALS) for leg in walk.legs):
                continue
            needs_landmark = self._has_landmarks and attempt < _LANDMARK_ONLY_ATTEMPT_COUNT
            if route := self._describe_walk(route_id, walk, rng, needs_landmark=needs_landmark):
                return route
        return None

    def _describe_walk(
        self, route_id: int, walk: Walk, rng: random.Random, *, needs_landmark: bool
    ) -> Route | None:
        """Return `walk` with an instruction, or None if its goal cannot be described."""
        generator = self._instruction_generator
        start_links = self._walk_sampler.links[walk.nodes[0]]
        reverse_heading_deg = next(
            heading_deg for target, heading_deg in start_links if target != walk.nodes[1]
        )
        heading_deg, sentences = generator.describe_start(walk, reverse_heading_deg, rng)
        goal_sentences = generator.describe_goal_by_landmark(walk, rng)
        if not (goal_sentences or needs_landmark):
            moves_to_junction = self._count_moves_to_junction(walk)
            goal_sentences = generator.describe_goal_by_count(walk, moves_to_junction, rng)
        if not goal_sentences:
            return None
        for leg in walk.legs[:-1]:
            sentences += generator.describe_turn(walk, leg, rng)
        text = join_sentences([*sentences, *goal_sentences])
        return Route(route_id, text, tuple(walk.nodes), heading_deg)

    def _count_moves_to_junction(self, walk: Walk) -> float:
        """Return the moves from the goal of `walk` onwards to a junction; infinity if none."""
        previous_node, node = walk.nodes[-2:]
        for move_count in range(_MAX_LOOKAHEAD_MOVE_COUNT):
            links = self._walk_sampler.links.get(node, ())
            next_nodes = [target for target, _ in links if target != previous_node]
            if len(next_nodes) != 1:
                return move_count if next_nodes else math.inf
            previous_node, node = node, next_nodes[0]
        return math.inf


def generate_routes(
    world: World,
    route_count: int,
    rng: np.random.Generator,
    landmark_source: str = "auto",
    lengths: Sequence[int] = _DEFAULT_LENGTHS,
    excluded_nodes: Collection[int] = (),
) -> list[Route]:
    """Generate `route_count` routes, with ids from 0, through the nodes that have images.

    Args:
        world: A world with or without images.
        route_count: How many routes to generate.
        rng: Seeds the walks and the texts.
        landmark_source: One of `LANDMARK_SOURCES`.
        lengths: Node counts from which each route's target length is drawn.
        excluded_nodes: Nodes that no route may pass through.
    """
    allowed_nodes = set(np.flatnonzero(world.graph.has_image).tolist()) - set(excluded_nodes)
    landmarks = LandmarkIndex(world, landmark_source)
    landmarks.precompute_nearby(route_count * min(lengths))
    generator = RouteGenerator(landmarks, allowed_nodes)
    route_rng = random.Random(int(rng.integers(2**62)))
    samples = (generator.sample_route(index, lengths, route_rng) for index in range(route_count))
    routes = []
    for route in progress.track_items("Generating", samples, route_count):
        if route is None:
            raise InputError(
                f"{world.path}: no route can be described in this world. Use a world with a "
                f"street of at least {MIN_ROUTE_LENGTH} linked panoramas, not counting dead ends."
            )
        routes.append(route)
    return routes
