"""The primitives of a scene. Worlds store these values: append to them, and never renumber."""

from enum import IntEnum

import numpy as np


class Shape(IntEnum):
    """How a solid fills its upright bounding box."""

    BOX = 0
    CYLINDER = 1
    ELLIPSOID = 2


class Material(IntEnum):
    """The procedural texture of a solid's surface."""

    PLAIN = 0
    EMISSIVE = 1
    ASPHALT = 2
    PAVING = 3
    FACADE = 4
    SHOPFRONT = 5
    LETTERING = 6
    STRIPES = 7
    LEAVES = 8
    CABIN = 9
    RING = 10
    PANELS = 11


# A pixel's class is an index into this tuple. Those from "building" on are also object classes.
CLASSES = (
    "sky",
    "grass",
    "road",
    "pavement",
    "marking",
    "building",
    "door",
    "awning",
    "traffic light",
    "street lamp",
    "utility pole",
    "traffic sign",
    "tree",
    "fire hydrant",
    "bench",
    "car",
)
SKY_CLASS = CLASSES.index("sky")
GRASS_CLASS = CLASSES.index("grass")
BUILDING_CLASS = CLASSES.index("building")

SOLID_DTYPE = np.dtype(
    [
        # The centre of the footprint.
        ("east_m", "<f4"),
        ("north_m", "<f4"),
        # A unit vector along the solid's length. The local "across" axis points to its left.
        ("axis_east", "<f4"),
        ("axis_north", "<f4"),
        ("half_length_m", "<f4"),
        ("half_width_m", "<f4"),
        ("bottom_m", "<f4"),
        ("top_m", "<f4"),
        # How far a box's ends and sides move inwards per metre of height.
        ("end_taper", "<f4"),
        ("side_taper", "<f4"),
        # The texture's horizontal and vertical periods.
        ("period_x_m", "<f4"),
        ("period_y_m", "<f4"),
        # The texture's main and secondary colours as 0xBBGGRR, whose bytes are red, green, blue.
        ("colour", "<u4"),
        ("accent", "<u4"),
        ("object", "<u4"),  # The id of the `StreetObject`; 0 for the ground.
        ("shape", "u1"),
        ("material", "u1"),
        ("label", "u1"),  # An index into CLASSES.
        ("variant", "u1"),  # Random bits that select among a material's styles.
    ]
)
