"""Converting the target that a person has marked at a route's end to a Touchdown record."""

from collections.abc import Mapping, Sequence

from streetlore.core.errors import InputError, require_range
from streetlore.formats.records import Record
from streetlore.tasks.locate.data import Example, make_touchdown_record, validate_sentence
from streetlore.world.store import World

_MAX_BEARING_DEG = 720  # Bearings need not be wrapped, but must be finite.


def build_target_record(
    world: World,
    route_id: int,
    pano_ids: Sequence[str],
    description: str,
    target_angles_deg: Mapping[str, tuple[float, float]],
) -> Record:
    """Return the record of a target, with its `main`, `pre` and `post` views.

    Args:
        world: The world of the route.
        route_id: The record's id.
        pano_ids: The route's panoramas; at least two. The last is `main`, and the one before `pre`.
        description: The sentence that describes the target.
        target_angles_deg: The target's bearing and elevation, by panorama id. `post` is any other
            neighbour of `main` that has an entry.
    """
    sentence = validate_sentence(description)
    pre_id, main_id = pano_ids[-2:]
    if main_id not in target_angles_deg:
        raise InputError(f"Mark the hidden spot in the route's last panorama, {main_id!r}.")
    post_ids = (
        pano_id
        for pano_id in world.neighbours(main_id)
        if pano_id in target_angles_deg and pano_id != pre_id
    )

    def create_example(pano_id: str | None) -> Example | None:
        if pano_id is None or pano_id not in target_angles_deg:
            return None
        x, y = _convert_to_fractions(world[pano_id].heading_deg, *target_angles_deg[pano_id])
        return Example(route_id, pano_id, sentence, x, y)

    view_ids = (main_id, pre_id, next(post_ids, None))
    return make_touchdown_record([create_example(pano_id) for pano_id in view_ids])


def _convert_to_fractions(
    centre_heading_deg: float, bearing_deg: float, elevation_deg: float
) -> tuple[float, float]:
    """Return (x, y) of `bearing_deg` and `elevation_deg`; x is 0.5 at `centre_heading_deg`."""
    require_range("the spot's bearing", bearing_deg, -_MAX_BEARING_DEG, _MAX_BEARING_DEG)
    require_range("the spot's elevation", elevation_deg, -90, 90)
    return ((bearing_deg - centre_heading_deg) / 360 + 0.5) % 1, 0.5 - elevation_deg / 180
