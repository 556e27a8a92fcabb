"""The solids of a building: walls, cornices, doors, shops and awnings.

Each placement is at the centre of a wall's outer face, with the street on its left.
"""

from dataclasses import replace

import numpy as np

from streetlore.city.builder import ObjectBatch
from streetlore.city.building_styles import BuildingStyles
from streetlore.city.colours import COLOURS, sample_colours
from streetlore.city.placements import Metres
from streetlore.core.arrays import FloatArray
from streetlore.scene.solids import Material

_AWNING_PALETTE = ("red", "green", "blue", "yellow", "orange", "purple")
_PAINT_PALETTE = (*_AWNING_PALETTE, "black", "white", "brown")  # Of doors and shops.
_DARK_LETTER_COLOUR = 0x303030
_LIGHT_LETTER_COLOUR = 0xF4F0E0
# A wall must be wider than these to have windows, a door or a shop.
_MIN_WINDOWED_WIDTH_M = 1.8
_MIN_DOOR_WALL_WIDTH_M = 4
_MIN_SHOP_WIDTH_M = 5
_MIN_SHOP_BUILDING_HEIGHT_M = 4.5
_DOOR_HEIGHT_M = 2.5
_SHOP_WINDOW_HEIGHT_M = 3.1
_AWNING_HEIGHT_M = 3.2
_AWNING_PROBABILITY = 0.45
_PLAIN_AWNING_PROBABILITY = 0.5  # The others have white stripes.


def add_walls(
    walls: ObjectBatch, styles: BuildingStyles, widths_m: FloatArray, depths_m: Metres
) -> None:
    """Add a windowed block of `widths_m` by `depths_m` behind each of `walls`, and its cornice."""
    offset_m = (0.0, -depths_m / 2)
    walls.add_solid(
        size_m=(widths_m, depths_m),
        heights_m=(0, styles.heights_m),
        colour=styles.wall_colours,
        offset_m=offset_m,
        accent=styles.trim_colours,
        material=np.where(widths_m > _MIN_WINDOWED_WIDTH_M, Material.FACADE, Material.PLAIN),
        period_x_m=widths_m / styles.count_bays(widths_m),
        period_y_m=styles.storey_heights_m,
        variant=styles.variants,
    )
    walls.add_solid(  # The cornice.
        size_m=(widths_m + 0.3, depths_m + 0.6),
        heights_m=(styles.heights_m - 0.4, styles.heights_m + 0.2),
        colour=styles.trim_colours,
        offset_m=offset_m,
    )


def add_frontages(walls: ObjectBatch, styles: BuildingStyles, widths_m: FloatArray) -> None:
    """Add shops to some of the street-facing `walls`, and doors to all whose `widths_m` allow."""
    has_shop = (
        (walls.builder.rng.random(len(widths_m)) < styles.shop_probabilities)
        & (widths_m > _MIN_SHOP_WIDTH_M)
        & (styles.heights_m > _MIN_SHOP_BUILDING_HEIGHT_M)
    )
    _add_shops(walls[has_shop], widths_m[has_shop])
    _add_awnings(walls[has_shop], widths_m[has_shop])
    has_door = widths_m > _MIN_DOOR_WALL_WIDTH_M
    _add_doors(walls[has_door], styles[has_door], widths_m[has_door])


def _add_doors(walls: ObjectBatch, styles: BuildingStyles, widths_m: FloatArray) -> None:
    builder = walls.builder
    bay_counts = styles.count_bays(widths_m)
    door_fractions = (builder.rng.integers(bay_counts) + 0.5) / bay_counts
    placements = walls.placements.translate_locally(widths_m * (door_fractions - 0.5))
    replace(walls, placements=placements).add_solid(  # A porch, which covers one window.
        size_m=(widths_m / bay_counts - 0.04, 0.12),
        heights_m=(0, 0.93 * styles.storey_heights_m),
        colour=styles.wall_colours,
    )
    colour_names, colours = sample_colours(_PAINT_PALETTE, len(placements), builder.rng)
    doors = builder.create_objects("door", placements, colour_names, _DOOR_HEIGHT_M)
    doors.add_solid(  # The frame.
        size_m=(1.7, 0.36), heights_m=(0, _DOOR_HEIGHT_M), colour=styles.trim_colours
    )
    doors.add_solid(  # The leaf.
        size_m=(1.3, 0.44),
        heights_m=(0, 2.3),
        colour=colours,
        material=Material.PANELS,
        period_x_m=0.65,
    )


def _add_shops(walls: ObjectBatch, widths_m: FloatArray) -> None:
    colour_names, colours = sample_colours(_PAINT_PALETTE, len(widths_m), walls.builder.rng)
    is_light = np.isin(colour_names, ("white", "yellow"))
    walls.add_solid(  # The display windows.
        size_m=(widths_m - 0.3, 0.2),
        heights_m=(0, _SHOP_WINDOW_HEIGHT_M),
        colour=colours,
        material=Material.SHOPFRONT,
        period_x_m=2.4,
    )
    walls.add_solid(  # The sign.
        size_m=(widths_m - 0.2, 0.4),
        heights_m=(_SHOP_WINDOW_HEIGHT_M, 4.0),
        colour=colours,
        accent=np.where(is_light, _DARK_LETTER_COLOUR, _LIGHT_LETTER_COLOUR),
        material=Material.LETTERING,
        period_x_m=0.55,
    )


def _add_awnings(shops: ObjectBatch, widths_m: FloatArray) -> None:
    builder, rng = shops.builder, shops.builder.rng
    has_awning = rng.random(len(widths_m)) < _AWNING_PROBABILITY
    placements = shops.placements[has_awning]
    colour_names, colours = sample_colours(_AWNING_PALETTE, len(placements), rng)
    is_plain = rng.random(len(placements)) < _PLAIN_AWNING_PROBABILITY
    builder.create_objects("awning", placements, colour_names, _AWNING_HEIGHT_M).add_solid(
        size_m=(widths_m[has_awning] * 0.8, 2.8),
        heights_m=(2.55, _AWNING_HEIGHT_M),
        colour=colours,
        accent=np.where(is_plain, colours, COLOURS["white"]),
        material=Material.STRIPES,
        period_x_m=0.7,
        side_taper=1.9,
    )
