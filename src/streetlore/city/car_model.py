"""The solids that make up a parked car. Colours are 0xRRGGBB."""

import numpy as np

from streetlore.city.builder import ObjectBatch, SceneBuilder
from streetlore.city.colours import sample_colours
from streetlore.city.placements import Placements
from streetlore.core.arrays import FloatArray
from streetlore.scene.solids import Material, Shape

_PALETTE = ("white", "black", "grey", "grey", "red", "blue", "green", "yellow", "brown", "orange")
_TYRE_COLOUR = 0x1C1C1E
_HUB_COLOUR = 0xA0A4A8
_TAIL_LAMP_COLOUR = 0xC02420
_HEADLAMP_COLOUR = 0xF8F4D8
_VAN_PROBABILITY = 0.25
_LENGTH_RANGE_M = (4.0, 4.7)
_WIDTH_M = 1.76
_VAN_HEIGHT_M = 1.85
_SALOON_HEIGHT_M = 1.45
_GROUND_CLEARANCE_M = 0.24
_SHOULDER_HEIGHT_M = 0.74  # The body tapers above this.
_CABIN_BOTTOM_M = 0.94
_WHEEL_DIAMETER_M = 0.68
_AXLE_OFFSET_FRACTION = 0.31  # Of the car's length, from its centre.


def add_cars(builder: SceneBuilder, placements: Placements) -> None:
    """Add a saloon or a van at each of `placements`, facing along its axis."""
    rng, count = builder.rng, len(placements)
    colour_names, colours = sample_colours(_PALETTE, count, rng)
    is_van = rng.random(count) < _VAN_PROBABILITY
    lengths_m = rng.uniform(*_LENGTH_RANGE_M, count)
    heights_m = np.where(is_van, _VAN_HEIGHT_M, _SALOON_HEIGHT_M)
    cars = builder.create_objects("car", placements, colour_names, heights_m)
    cars.add_solid(
        size_m=(lengths_m, _WIDTH_M),
        heights_m=(_GROUND_CLEARANCE_M, _SHOULDER_HEIGHT_M),
        colour=colours,
    )
    cars.add_solid(
        size_m=(lengths_m, _WIDTH_M),
        heights_m=(_SHOULDER_HEIGHT_M, _CABIN_BOTTOM_M),
        colour=colours,
        end_taper=0.8,
        side_taper=0.25,
    )
    cars.add_solid(  # A van's cabin is longer and more upright.
        size_m=(lengths_m * np.where(is_van, 0.76, 0.64), 1.64),
        heights_m=(_CABIN_BOTTOM_M, heights_m),
        colour=colours,
        offset_m=(np.where(is_van, -0.3, -0.2), 0),
        material=Material.CABIN,
        period_x_m=1.15,
        end_taper=np.where(is_van, 0.35, 1.0),
        side_taper=0.22,
    )
    _add_wheels_and_lamps(cars, lengths_m)


def _add_wheels_and_lamps(cars: ObjectBatch, lengths_m: FloatArray) -> None:
    for left_sign in (-1, 1):
        for front_sign, lamp_colour in ((-1, _TAIL_LAMP_COLOUR), (1, _HEADLAMP_COLOUR)):
            cars.add_solid(
                size_m=(_WHEEL_DIAMETER_M, 0.3),
                heights_m=(0, _WHEEL_DIAMETER_M),
                colour=_TYRE_COLOUR,
                offset_m=(front_sign * _AXLE_OFFSET_FRACTION * lengths_m, left_sign * 0.87),
                accent=_HUB_COLOUR,
                shape=Shape.ELLIPSOID,
                material=Material.RING,
            )
            cars.add_solid(
                size_m=(0.06, 0.36),
                heights_m=(0.56, 0.72),
                colour=lamp_colour,
                offset_m=(front_sign * lengths_m / 2, left_sign * 0.62),
            )
