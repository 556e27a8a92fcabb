"""Placing street furniture on pavements and cars in parking lanes, clear of the cameras."""

from collections.abc import Collection

import numpy as np
from scipy.spatial import KDTree

from streetlore.city.builder import SceneBuilder
from streetlore.city.car_model import add_cars
from streetlore.city.furniture_models import FURNITURE_MODELS
from streetlore.city.layout import StreetLayout
from streetlore.city.placements import Placements
from streetlore.city.roads import CROSSING_SETBACK_M
from streetlore.core.arrays import BoolArray, FloatArray, IntArray

# The mean probability that a slot along a kerb holds each object class.
_SLOT_PROBABILITIES = {
    "tree": 0.17,
    "street lamp": 0.09,
    "utility pole": 0.04,
    "traffic sign": 0.06,
    "fire hydrant": 0.045,
    "bench": 0.045,
}
# Each side of a block scales those probabilities by a gamma variate of this shape and mean 1, so
# that some sides are lined with trees and others are bare.
_SIDE_VARIATION_SHAPE = 3
_SLOT_LENGTH_M = 5.5
_MAX_SLOT_JITTER_FRACTION = 0.2
_FURNITURE_KERB_OFFSET_M = 0.85
_MIN_SPACING_M = 2.5
_MIN_ROAD_CLEARANCE_M = 0.3
_MIN_BUILDING_CLEARANCE_M = 0.5

SIGNAL_KERB_OFFSET_M = 0.7
_SIGNAL_SETBACK_M = CROSSING_SETBACK_M + 2  # Just before the crossing.

_PARKING_PROBABILITY_RANGE = (0.05, 0.6)  # Drawn per side of a block.
_MIN_PARKING_LENGTH_M = 4.9  # Longer than any car.
_PARKING_KERB_OFFSET_M = 1.15
_CAR_JUNCTION_CLEARANCE_M = 9.0
_CAR_CAMERA_CLEARANCE_M = 3.0
_CAR_BUILDING_CLEARANCE_M = 2.0


def add_street_furniture(
    builder: SceneBuilder,
    layout: StreetLayout,
    cameras_m: FloatArray,
    excluded_classes: Collection[str],
) -> None:
    """Add signals at junctions, and furniture and parked cars along the kerbs.

    Args:
        builder: Receives the objects.
        layout: The streets.
        cameras_m: (N, 2) positions that cars keep clear of.
        excluded_classes: Object classes not to generate, because the map provides them.
    """
    rng = builder.rng
    signals = _place_signals(layout, is_enabled="traffic light" not in excluded_classes)
    FURNITURE_MODELS["traffic light"](builder, signals)

    kerbs = layout.compute_outline(0.0)
    slots, lengths_m, side_indices = kerbs.split_into_intervals(_SLOT_LENGTH_M)
    class_indices = _sample_slot_classes(len(kerbs), side_indices, rng)
    jitter = rng.uniform(-_MAX_SLOT_JITTER_FRACTION, _MAX_SLOT_JITTER_FRACTION, len(slots))
    placements = slots.translate_locally(lengths_m * jitter, -_FURNITURE_KERB_OFFSET_M)
    indices = np.flatnonzero(
        (class_indices < len(_SLOT_PROBABILITIES))
        & (layout.count_nearby_roads(placements.to_points(), _MIN_ROAD_CLEARANCE_M) == 0)
        & layout.is_clear_of_buildings(placements, _MIN_BUILDING_CLEARANCE_M)
    )
    positions_m = np.concatenate([signals.positions_m, placements.positions_m[indices]])
    indices = indices[_select_spaced_points(positions_m)[len(signals) :]]
    for class_index, class_name in enumerate(_SLOT_PROBABILITIES):
        if class_name not in excluded_classes:
            selected_indices = indices[class_indices[indices] == class_index]
            FURNITURE_MODELS[class_name](builder, placements[selected_indices])

    draws = rng.random(len(slots))
    is_occupied = draws < rng.uniform(*_PARKING_PROBABILITY_RANGE, len(kerbs))[side_indices]
    occupied_slots = slots[is_occupied & (lengths_m > _MIN_PARKING_LENGTH_M)]
    add_cars(builder, _place_cars(layout, occupied_slots, cameras_m))


def _place_signals(layout: StreetLayout, *, is_enabled: bool) -> Placements:
    """Return a placement on the right-hand kerb of each junction approach, if `is_enabled`."""
    approaches, street_indices = layout.find_junction_approaches(_SIGNAL_SETBACK_M)
    signals = approaches.translate_locally(
        left_m=-layout.half_widths_m[street_indices] - SIGNAL_KERB_OFFSET_M
    )
    is_off_road = layout.count_nearby_roads(signals.to_points(), _MIN_ROAD_CLEARANCE_M) == 0
    signals = signals[is_off_road & is_enabled]
    return signals[_select_spaced_points(signals.positions_m)]


def _sample_slot_classes(
    side_count: int, side_indices: IntArray, rng: np.random.Generator
) -> IntArray:
    """Draw the object class of each slot, whose side of a block is given by `side_indices`.

    Returns:
        (N,) indices into `_SLOT_PROBABILITIES`, or its length for an empty slot.
    """
    mean_probabilities = np.array([*_SLOT_PROBABILITIES.values()])
    side_factors = rng.gamma(
        _SIDE_VARIATION_SHAPE, 1 / _SIDE_VARIATION_SHAPE, (side_count, len(mean_probabilities))
    )
    cdfs = (mean_probabilities * side_factors).cumsum(axis=1)[side_indices]
    return np.asarray((cdfs < rng.random((len(side_indices), 1))).sum(axis=1))


def _place_cars(layout: StreetLayout, slots: Placements, cameras_m: FloatArray) -> Placements:
    """Return placements in the road beside `slots`, away from junctions, cameras and walls."""
    cars = slots.translate_locally(left_m=_PARKING_KERB_OFFSET_M)
    return cars[
        (layout.count_nearby_roads(cars.to_points(), _CAR_JUNCTION_CLEARANCE_M) == 1)
        & (KDTree(cameras_m).query(cars.positions_m)[0] > _CAR_CAMERA_CLEARANCE_M)
        & layout.is_clear_of_buildings(cars, _CAR_BUILDING_CLEARANCE_M)
    ]


def _select_spaced_points(positions_m: FloatArray) -> BoolArray:
    """Return (N,) whether each of `positions_m` has no earlier one within `_MIN_SPACING_M`."""
    close_pairs = KDTree(positions_m).query_pairs(_MIN_SPACING_M, output_type="ndarray")
    is_spaced = np.ones(len(positions_m), bool)
    is_spaced[close_pairs[:, 1]] = False
    return is_spaced
