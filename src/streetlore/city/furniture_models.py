"""The solids that make up each class of street furniture.

Each placement is at the kerb, with its axis along the street and the road on its left. Signs and
signals face both directions along the street. Colours are 0xRRGGBB.
"""

from collections.abc import Callable

import numpy as np

from streetlore.city.builder import ObjectBatch, SceneBuilder
from streetlore.city.colours import COLOURS, sample_colours
from streetlore.city.placements import Metres, Placements
from streetlore.core.arrays import IntArray
from streetlore.scene.solids import Material, Shape

_SIGNAL_POST_COLOUR = 0x4A4E52
# The lit and unlit colours of the green, amber and red lamps, from the bottom up.
_SIGNAL_LAMP_COLOURS = ((0x40F080, 0x14402A), (0xFFC030, 0x4A3A14), (0xFF3828, 0x4A1814))
_SIGNAL_LAMP_PROBABILITIES = (0.45, 0.1, 0.45)  # Of each being the lit one.
_LAMP_BASE_COLOUR = 0x5C6266
_LAMP_POST_COLOUR = 0x787E84
_LANTERN_COLOUR = 0xE8E4C8
_POLE_COLOUR = 0x70523A
_CROSS_ARM_COLOUR = 0x5C4430
_TRUNK_COLOUR = 0x54402E
_LEAF_PALETTE = ("green",) * 9 + ("orange", "yellow", "pink")
_DISC_SIGN_PROBABILITY = 0.5
_LOBE_COUNT = 4  # Smaller ellipsoids around a tree's crown.
_LOBE_SPACING_RAD = 1.6  # About a quarter turn.


def add_traffic_lights(builder: SceneBuilder, placements: Placements) -> None:
    """Add a post with a three-lamp head at each of `placements`; one lamp is lit."""
    count, head_bottom_m, height_m = len(placements), 2.9, 4.1
    colour_names, colours = sample_colours(("black", "black", "yellow"), count, builder.rng)
    signals = builder.create_objects("traffic light", placements, colour_names, height_m)
    _add_post(signals, diameter_m=0.15, height_m=head_bottom_m, colour=_SIGNAL_POST_COLOUR)
    signals.add_solid(size_m=(0.36, 0.44), heights_m=(head_bottom_m, height_m), colour=colours)
    lit_indices = builder.rng.choice(len(_SIGNAL_LAMP_COLOURS), count, p=_SIGNAL_LAMP_PROBABILITIES)
    for lamp_index, (lit_colour, unlit_colour) in enumerate(_SIGNAL_LAMP_COLOURS):
        bottom_m = 2.97 + 0.38 * lamp_index
        for face_offset_m in (-0.18, 0.18):
            signals.add_solid(
                size_m=(0.2, 0.3),
                heights_m=(bottom_m, bottom_m + 0.3),
                colour=np.where(lit_indices == lamp_index, lit_colour, unlit_colour),
                offset_m=(face_offset_m, 0),
                shape=Shape.ELLIPSOID,
                material=Material.EMISSIVE,
            )


def add_street_lamps(builder: SceneBuilder, placements: Placements) -> None:
    """Add a tall post at each of `placements`, with an arm that holds a lantern over the road."""
    heights_m = builder.rng.uniform(7.0, 8.5, len(placements))
    lamps = builder.create_objects("street lamp", placements, "grey", heights_m)
    _add_post(lamps, diameter_m=0.32, height_m=0.9, colour=_LAMP_BASE_COLOUR)
    _add_post(lamps, diameter_m=0.17, height_m=heights_m, colour=_LAMP_POST_COLOUR)
    lamps.add_solid(  # The arm.
        size_m=(0.1, 1.7),
        heights_m=(heights_m - 0.12, heights_m),
        colour=_LAMP_POST_COLOUR,
        offset_m=(0, 0.8),
    )
    lamps.add_solid(
        size_m=(0.42, 0.95),
        heights_m=(heights_m - 0.28, heights_m),
        colour=_LANTERN_COLOUR,
        offset_m=(0, 1.9),
        shape=Shape.ELLIPSOID,
    )


def add_utility_poles(builder: SceneBuilder, placements: Placements) -> None:
    """Add a wooden pole with two cross-arms at each of `placements`."""
    heights_m = builder.rng.uniform(8.5, 10.0, len(placements))
    poles = builder.create_objects("utility pole", placements, "brown", heights_m)
    _add_post(poles, diameter_m=0.28, height_m=heights_m, colour=_POLE_COLOUR)
    for drop_m, span_m in ((0.4, 2.2), (1.2, 1.6)):
        tops_m = heights_m - drop_m
        poles.add_solid(
            size_m=(0.12, span_m), heights_m=(tops_m - 0.14, tops_m), colour=_CROSS_ARM_COLOUR
        )


def add_traffic_signs(builder: SceneBuilder, placements: Placements) -> None:
    """Add a thin post with a disc or a lettered plate at each of `placements`."""
    height_m = 3.0
    is_disc = builder.rng.random(len(placements)) < _DISC_SIGN_PROBABILITY
    for selection, palette, shape, material in (
        (is_disc, ("red", "red", "blue"), Shape.ELLIPSOID, Material.RING),
        (~is_disc, ("green", "blue", "yellow"), Shape.BOX, Material.LETTERING),
    ):
        sign_placements = placements[selection].rotate_left()
        colour_names, colours = sample_colours(palette, len(sign_placements), builder.rng)
        signs = builder.create_objects("traffic sign", sign_placements, colour_names, height_m)
        _add_post(signs, diameter_m=0.08, height_m=2.4, colour=COLOURS["grey"])
        signs.add_solid(
            size_m=(0.75, 0.1),
            heights_m=(2.25, height_m),
            colour=colours,
            accent=np.where(colour_names == "yellow", COLOURS["black"], COLOURS["white"]),
            shape=shape,
            material=material,
            period_x_m=0.19,
        )


def add_trees(builder: SceneBuilder, placements: Placements) -> None:
    """Add a trunk under a crown of overlapping ellipsoids at each of `placements`."""
    rng, count, crown_bottom_m = builder.rng, len(placements), 3.3
    colour_names, colours = sample_colours(_LEAF_PALETTE, count, rng)
    crown_diameters_m = rng.uniform(2.6, 4.2, count)
    heights_m = crown_bottom_m + 1.25 * crown_diameters_m
    trees = builder.create_objects("tree", placements, colour_names, heights_m)
    _add_post(trees, diameter_m=crown_diameters_m / 11, height_m=4.2, colour=_TRUNK_COLOUR)
    trees.add_solid(
        size_m=(crown_diameters_m, crown_diameters_m),
        heights_m=(crown_bottom_m, heights_m),
        colour=colours,
        shape=Shape.ELLIPSOID,
        material=Material.LEAVES,
    )
    first_angles_rad = rng.uniform(0, 2 * np.pi, count)
    lobe_distances_m = 0.36 * crown_diameters_m
    for lobe_index in range(_LOBE_COUNT):
        diameters_m = crown_diameters_m * rng.uniform(0.5, 0.75, count)
        bottoms_m = rng.uniform(3.0, 4.6, count)
        angles_rad = first_angles_rad + _LOBE_SPACING_RAD * lobe_index
        trees.add_solid(
            size_m=(diameters_m, diameters_m),
            heights_m=(bottoms_m, bottoms_m + 0.85 * diameters_m),
            colour=colours,
            offset_m=(lobe_distances_m * np.cos(angles_rad), lobe_distances_m * np.sin(angles_rad)),
            shape=Shape.ELLIPSOID,
            material=Material.LEAVES,
        )


def add_fire_hydrants(builder: SceneBuilder, placements: Placements) -> None:
    """Add a barrel, a cap and a pair of outlets at each of `placements`."""
    height_m = 0.88
    colour_names, colours = sample_colours(("red", "red", "yellow"), len(placements), builder.rng)
    hydrants = builder.create_objects("fire hydrant", placements, colour_names, height_m)
    _add_post(hydrants, diameter_m=0.28, height_m=0.7, colour=colours)
    hydrants.add_solid(
        size_m=(0.36, 0.36), heights_m=(0.58, height_m), colour=colours, shape=Shape.ELLIPSOID
    )
    hydrants.add_solid(size_m=(0.52, 0.14), heights_m=(0.4, 0.54), colour=colours)


def add_benches(builder: SceneBuilder, placements: Placements) -> None:
    """Add a seat and a backrest on two legs at each of `placements`, facing the road."""
    palette, frame_colour = ("brown", "brown", "green", "blue", "red"), COLOURS["black"]
    leg_height_m, height_m = 0.42, 0.95
    colour_names, colours = sample_colours(palette, len(placements), builder.rng)
    benches = builder.create_objects("bench", placements, colour_names, height_m)
    benches.add_solid(size_m=(1.8, 0.5), heights_m=(leg_height_m, 0.5), colour=colours)
    benches.add_solid(
        size_m=(1.8, 0.07), heights_m=(0.58, height_m), colour=colours, offset_m=(0, -0.24)
    )
    for along_m in (-0.75, 0.75):
        benches.add_solid(  # The leg.
            size_m=(0.08, 0.5),
            heights_m=(0, leg_height_m),
            colour=frame_colour,
            offset_m=(along_m, 0),
        )
        benches.add_solid(  # The backrest's support.
            size_m=(0.08, 0.06),
            heights_m=(leg_height_m, 0.9),
            colour=frame_colour,
            offset_m=(along_m, -0.3),
        )


def _add_post(
    batch: ObjectBatch, *, diameter_m: Metres, height_m: Metres, colour: IntArray | int
) -> None:
    batch.add_solid(
        size_m=(diameter_m, diameter_m),
        heights_m=(0, height_m),
        colour=colour,
        shape=Shape.CYLINDER,
    )


FURNITURE_MODELS: dict[str, Callable[[SceneBuilder, Placements], None]] = {
    "traffic light": add_traffic_lights,
    "street lamp": add_street_lamps,
    "utility pole": add_utility_poles,
    "traffic sign": add_traffic_signs,
    "tree": add_trees,
    "fire hydrant": add_fire_hydrants,
    "bench": add_benches,
}
