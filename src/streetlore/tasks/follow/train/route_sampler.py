"""The distribution of training routes: provided ones with varied names, and generated ones."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from streetlore.landmarks.index import LandmarkIndex
from streetlore.tasks.follow.config import NO_FEATURES, FollowConfig
from streetlore.tasks.follow.data import Route
from streetlore.tasks.follow.generate.route_generator import RouteGenerator
from streetlore.tasks.follow.generate.text_augmentation import (
    GENERIC_POI_NAMES,
    extract_poi_names,
    mirror_instruction,
    replace_poi_names,
)


class RouteSampler:
    """The training `routes` in the world of `landmarks`, augmented as `config` specifies.

    Attributes:
        nodes: The sorted nodes of `routes`. Generated routes use only these, so that they cannot
            enter an area that is held out.
    """

    def __init__(
        self, routes: Sequence[Route], landmarks: LandmarkIndex, config: FollowConfig
    ) -> None:
        self.nodes = sorted({node for route in routes for node in route.nodes})
        self._routes = routes
        self._lengths = [len(route.nodes) for route in routes]
        self._augmentation = config.augmentation
        poi_names = []
        if config.augment and config.is_human_written:
            poi_names = [*extract_poi_names(route.text for route in routes), *GENERIC_POI_NAMES]
        self._generator = (
            RouteGenerator(landmarks, self.nodes, poi_names) if config.augment else None
        )
        # With images a name may be visible, so it is not replaced.
        self._replacement_names = poi_names if config.features == NO_FEATURES else []

    def sample_route(self, progress: float, rng: random.Random) -> tuple[Route, bool]:
        """Return a route for the fraction `progress` of training, and whether it is generated."""
        fractions = (
            self._augmentation.initial_generated_fraction,
            self._augmentation.final_generated_fraction,
        )
        if (
            self._generator
            and rng.random() < np.interp(progress, (0, 1), fractions)
            and (route := self._generator.sample_route(0, self._lengths, rng))
        ):
            return route, True
        route = rng.choice(self._routes)
        text = replace_poi_names(route.text, self._replacement_names, rng)
        return replace(route, text=text), False

    def iterate_vocabulary_texts(self) -> Iterator[str]:
        """Yield the provided instructions, then a fixed sample of generated ones, also mirrored."""
        yield from (route.text for route in self._routes)
        if not self._generator:
            return
        rng = random.Random(0)
        for _ in range(self._augmentation.vocabulary_route_count):
            if not (route := self._generator.sample_route(0, self._lengths, rng)):
                return
            yield from (route.text, mirror_instruction(route.text))
