"""Augmentation of a street graph's geometry, so that a policy does not rely on right angles."""

from dataclasses import replace

import numpy as np

from streetlore.geo.projections import convert_to_ecef_m
from streetlore.tasks.follow.config import AugmentationConfig
from streetlore.tasks.follow.simulation.rules import JUNCTION_LINK_COUNT
from streetlore.world.graph import StreetGraph

_MIN_LINK_LENGTH_M = 5  # Noise would make the heading of a shorter link arbitrary.


def perturb_link_headings(
    graph: StreetGraph, config: AugmentationConfig, rng: np.random.Generator
) -> StreetGraph:
    """Return `graph` with the link headings that a random shear and node displacement would give.

    The result resembles an irregular street plan with imprecise panorama positions.
    """
    positions_m = convert_to_ecef_m(graph.lat_lon)
    lengths_m = np.linalg.norm(positions_m[graph.targets] - positions_m[graph.sources], axis=1)
    # Each link is a complex number whose argument is its heading.
    vectors_m = lengths_m.clip(_MIN_LINK_LENGTH_M) * np.exp(1j * np.radians(graph.headings_deg))
    shear = rng.uniform(0, config.max_shear) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    vectors_m += shear * vectors_m.conj()
    is_junction = np.diff(graph.link_offsets) >= JUNCTION_LINK_COUNT
    max_std_m = np.where(is_junction, config.junction_noise_m, config.street_noise_m)
    std_m = max_std_m * rng.random(len(graph))
    displacements_m = std_m * (rng.normal(size=(len(graph), 2)) @ (1, 1j))
    vectors_m += displacements_m[graph.targets] - displacements_m[graph.sources]
    return replace(graph, headings_deg=np.degrees(np.angle(vectors_m)))
