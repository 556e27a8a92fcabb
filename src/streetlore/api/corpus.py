"""Saving a route that a person has written. It joins `follow` and `locate`, which both read it."""

from dataclasses import dataclass, field
from pathlib import Path

from streetlore.core.errors import require_range
from streetlore.formats.records import Record
from streetlore.tasks.follow.corpus import append_record
from streetlore.tasks.locate.annotation import build_target_record
from streetlore.world.store import World

_MAX_HEADING_DEG = 720  # Headings need not be wrapped, but must be finite.


@dataclass(frozen=True, slots=True, kw_only=True)
class RouteDraft:
    """A route with its directions, and a target at its end with its description.

    Attributes:
        pano_ids: The route's panoramas, in order.
        start_heading_deg: The writer's heading at the first panorama.
        end_heading_deg: The writer's heading at the last one.
        directions: The text for `follow`.
        description: The text for `locate`.
        target_angles_deg: The target's bearing and elevation, by panorama id.
    """

    pano_ids: list[str]
    start_heading_deg: float
    end_heading_deg: float
    directions: str
    description: str
    target_angles_deg: dict[str, tuple[float, float]] = field(default_factory=dict)


def append_route(corpus_path: Path, world: World, draft: RouteDraft) -> int:
    """Validate `draft` against `world`, append it to `corpus_path`, and return its route id."""
    from streetlore.tasks.follow.data import create_validated_route, encode_route

    require_range("end_heading_deg", draft.end_heading_deg, -_MAX_HEADING_DEG, _MAX_HEADING_DEG)

    def build_record(route_id: int) -> Record:
        route = create_validated_route(
            world, route_id, draft.directions, draft.pano_ids, draft.start_heading_deg
        )
        route_record = encode_route(world, route)
        target_record = build_target_record(
            world,
            route_id,
            route_record["route_panoids"],
            draft.description,
            draft.target_angles_deg,
        )
        return {
            **route_record,
            **target_record,
            "end_heading": draft.end_heading_deg % 360,
            "full_text": f"{route.text} {target_record['td_location_text']}",
        }

    return append_record(corpus_path, build_record)
