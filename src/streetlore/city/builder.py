"""Accumulating a city's solids and object records, in batches of one class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streetlore.city.placements import Metres, Placements
from streetlore.core.arrays import Array, IntArray
from streetlore.geo.local_frame import LocalFrame
from streetlore.scene.solids import CLASSES, SOLID_DTYPE
from streetlore.world.records import StreetObject

_VARIANT_COUNT = 256  # A solid's `variant` is one byte.


@dataclass(frozen=True, slots=True, eq=False)
class ObjectBatch:
    """N objects of one class, to which solids are added together.

    Attributes:
        class_index: An index into `CLASSES`.
        placements: The origin and the axis of each object.
        ids: (N,) their ids; 0 for ground surfaces.
    """

    builder: "SceneBuilder"
    class_index: int
    placements: Placements
    ids: IntArray

    def __getitem__(self, selection: Array) -> Self:
        return replace(self, placements=self.placements[selection], ids=self.ids[selection])

    def add_solid(
        self,
        *,
        size_m: tuple[Metres, Metres],
        heights_m: tuple[Metres, Metres],
        colour: IntArray | int,
        offset_m: tuple[Metres, Metres] = (0.0, 0.0),
        accent: IntArray | int = 0,
        **fields: Array | float,
    ) -> None:
        """Add one solid to each object. Every value is a scalar or has one entry per object.

        Args:
            size_m: Length and width.
            heights_m: Bottom and top, above the ground.
            colour: 0xRRGGBB.
            offset_m: The solid's centre, along the object's axis and to its left.
            accent: The material's secondary colour, 0xRRGGBB.
            fields: Any other fields of `SOLID_DTYPE`. The default is a plain box.
        """
        solids = np.zeros(len(self.placements), SOLID_DTYPE)
        centres = self.placements.translate_locally(*offset_m)
        solids["east_m"], solids["north_m"] = centres.positions_m.T
        solids["axis_east"], solids["axis_north"] = centres.axes.T
        solids["half_length_m"], solids["half_width_m"] = size_m[0] / 2, size_m[1] / 2
        solids["bottom_m"], solids["top_m"] = heights_m
        solids["colour"], solids["accent"] = _convert_to_bgr(colour), _convert_to_bgr(accent)
        solids["object"], solids["label"] = self.ids, self.class_index
        solids["period_x_m"] = solids["period_y_m"] = 1
        solids["variant"] = sample_variants(len(solids), self.builder.rng)
        for name, value in fields.items():
            solids[name] = value
        self.builder.solid_batches.append(solids)


class SceneBuilder:
    """A city under construction, in the coordinates of `frame`, with `rng` for all random draws.

    Attributes:
        solid_batches: Arrays of `SOLID_DTYPE`.
        objects: The record of each object, whose id is its index plus one.
    """

    def __init__(self, frame: LocalFrame, rng: np.random.Generator) -> None:
        self.frame = frame
        self.rng = rng
        self.solid_batches: list[Array] = []
        self.objects: list[StreetObject] = []

    def create_surfaces(self, class_name: str, placements: Placements) -> ObjectBatch:
        """Return a batch of ground surfaces of `class_name` at `placements`, with no records."""
        ids = np.zeros(len(placements), int)
        return ObjectBatch(self, CLASSES.index(class_name), placements, ids)

    def create_objects(
        self, class_name: str, placements: Placements, colour_names: Array | str, height_m: Metres
    ) -> ObjectBatch:
        """Record an object of `class_name` at each of `placements`, and return their batch."""
        ids = np.arange(len(placements)) + len(self.objects) + 1
        lat, lon = self.frame.to_lat_lon(placements.positions_m).T
        columns = np.broadcast_arrays(ids, class_name, colour_names, lat, lon, height_m)
        self.objects.extend(map(StreetObject, *(column.tolist() for column in columns)))
        return ObjectBatch(self, CLASSES.index(class_name), placements, ids)


def sample_variants(count: int, rng: np.random.Generator) -> IntArray:
    """Return `count` random values for the `variant` field of a solid."""
    return rng.integers(_VARIANT_COUNT, size=count)


def _convert_to_bgr(rgb: IntArray | int) -> Array:
    return np.asarray(np.asarray(rgb, np.uint32).byteswap() >> 8)
