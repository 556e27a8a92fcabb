"""The routes that the waypoint games play."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Waypoint:
    """The `node` and `heading_deg` at which `instruction` begins, or the goal of a route."""

    node: int
    heading_deg: float
    instruction: str


@dataclass(frozen=True, slots=True)
class Route:
    """At least two `waypoints`, of which the first is the start and the last is the goal."""

    waypoints: tuple[Waypoint, ...]
    length_m: float
