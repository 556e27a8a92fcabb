"""The ground surfaces of streets: pavements, kerbs, asphalt and markings.

Each surface is a solid a few millimetres thick. Every layer is slightly higher than the previous
one and hides it, so that streets merge where they meet. Colours are 0xRRGGBB.
"""

import numpy as np

from streetlore.city.builder import SceneBuilder
from streetlore.city.colours import COLOURS
from streetlore.city.layout import PAVEMENT_WIDTH_M, StreetLayout
from streetlore.city.placements import Metres, Placements
from streetlore.scene.solids import Material, Shape

CROSSING_SETBACK_M = 9.5  # From the centre of a junction to the centre of its zebra crossings.

_LAYER_THICKNESS_M = 0.002
_MAX_HEIGHT_JITTER_LAYERS = 0.4  # Overlapping streets differ in height, to avoid z-fighting.
_MARKING_HEIGHTS_M = (0.0, 4 * _LAYER_THICKNESS_M)  # Above the three surface layers.
_SLAB_LENGTH_M = 40.0  # Solids are culled by the distance to their centres, so none is long.
_SLAB_OVERLAP_M = 0.01
_PAVEMENT_OVERHANG_M = 1.2  # Extends the pavement under buildings that are set back.
_KERB_WIDTH_M = 0.25
_PAVEMENT_COLOURS = (0xBDB8AE, 0xB0B0B0, 0xC4B49C, 0xB49C90, 0xA4A8AC)
_KERB_COLOUR = 0xDCDAD4
_DARKEST_ASPHALT_COLOUR = 0x505256
_ASPHALT_SHADE_COUNT = 14
_GREY_STEP = 0x010101

_DASH_PERIOD_M = 6.0
_DASH_WIDTH_M = 0.16
_DOUBLE_LINE_PROBABILITY = 0.35
_DOUBLE_LINE_WIDTH_M = 0.12
_DOUBLE_LINE_OFFSET_M = 0.14
_CENTRE_LINE_JUNCTION_CLEARANCE_M = 9.5

_CROSSING_CLEARANCE_M = 1.5  # From any other road.
_ZEBRA_OFFSETS_M = np.arange(-6.0, 6.5)  # One stripe per metre, across the widest road.
_ZEBRA_STRIPE_SIZE_M = (3.0, 0.5)
_ZEBRA_KERB_MARGIN_M = 0.5
_STOP_LINE_SETBACK_M = 3.0  # From the centre of the crossing.
_STOP_LINE_THICKNESS_M = 0.4
_STOP_LINE_KERB_MARGIN_M = 0.3


def add_roads(builder: SceneBuilder, layout: StreetLayout) -> None:
    """Add the surfaces and the markings of every street of `layout`."""
    _add_surfaces(builder, layout)
    _add_centre_lines(builder, layout)
    _add_crossings(builder, layout)


def _add_surfaces(builder: SceneBuilder, layout: StreetLayout) -> None:
    """Cover `layout` with each layer: rectangular slabs, and discs that fill the bends."""
    rng, segments, street_count = builder.rng, layout.segments, len(layout.centre_lines)
    pavement_colours = rng.choice(_PAVEMENT_COLOURS, street_count)
    asphalt_shades = rng.integers(_ASPHALT_SHADE_COUNT, size=street_count)
    layers = (
        ("pavement", PAVEMENT_WIDTH_M + _PAVEMENT_OVERHANG_M, pavement_colours, Material.PAVING),
        ("pavement", _KERB_WIDTH_M, np.full(street_count, _KERB_COLOUR), Material.ASPHALT),
        ("road", 0.0, _DARKEST_ASPHALT_COLOUR + _GREY_STEP * asphalt_shades, Material.ASPHALT),
    )
    slabs, slab_lengths_m, segment_indices = segments.split_into_intervals(_SLAB_LENGTH_M)
    slab_streets = segments.line_indices[segment_indices]
    last_indices = np.flatnonzero(np.diff(segments.line_indices, append=-1))
    vertices = Placements(
        np.concatenate([segments.starts.positions_m, segments.end_positions_m[last_indices]]),
        np.concatenate([segments.starts.axes, segments.starts.axes[last_indices]]),
    )
    vertex_streets = np.concatenate([segments.line_indices, segments.line_indices[last_indices]])
    for level, (class_name, kerb_offset_m, colours, material) in enumerate(layers, start=1):
        widths_m = 2 * (layout.half_widths_m + kerb_offset_m)
        jitter = rng.uniform(0, _MAX_HEIGHT_JITTER_LAYERS, street_count)
        tops_m = _LAYER_THICKNESS_M * (level + jitter)
        builder.create_surfaces(class_name, slabs).add_solid(
            size_m=(slab_lengths_m + _SLAB_OVERLAP_M, widths_m[slab_streets]),
            heights_m=(0, tops_m[slab_streets]),
            colour=colours[slab_streets],
            material=material,
        )
        builder.create_surfaces(class_name, vertices).add_solid(
            size_m=(widths_m[vertex_streets], widths_m[vertex_streets]),
            heights_m=(0, tops_m[vertex_streets] - _LAYER_THICKNESS_M / 2),
            colour=colours[vertex_streets],
            material=material,
            shape=Shape.CYLINDER,
        )


def _add_centre_lines(builder: SceneBuilder, layout: StreetLayout) -> None:
    """Give each street of `layout` a dashed white or double yellow line between junctions."""
    midpoints, lengths_m, segment_indices = layout.segments.split_into_intervals(_DASH_PERIOD_M)
    points = midpoints.to_points()
    is_marked = layout.count_nearby_roads(points, _CENTRE_LINE_JUNCTION_CLEARANCE_M) == 1
    is_double_by_street = builder.rng.random(len(layout.centre_lines)) < _DOUBLE_LINE_PROBABILITY
    is_double = is_double_by_street[layout.segments.line_indices[segment_indices]]
    is_dash, is_solid = is_marked & ~is_double, is_marked & is_double
    _add_markings(builder, midpoints[is_dash], size_m=(lengths_m[is_dash] / 2, _DASH_WIDTH_M))
    for left_m in (-_DOUBLE_LINE_OFFSET_M, _DOUBLE_LINE_OFFSET_M):
        _add_markings(
            builder,
            midpoints[is_solid],
            size_m=(lengths_m[is_solid], _DOUBLE_LINE_WIDTH_M),
            offset_m=(0, left_m),
            colour_name="yellow",
        )


def _add_crossings(builder: SceneBuilder, layout: StreetLayout) -> None:
    """Add a zebra crossing and a right-hand stop line before each junction of `layout`."""
    approaches, street_indices = layout.find_junction_approaches(CROSSING_SETBACK_M)
    is_clear = layout.count_nearby_roads(approaches.to_points(), _CROSSING_CLEARANCE_M) == 1
    crossings, half_widths_m = approaches[is_clear], layout.half_widths_m[street_indices[is_clear]]
    for left_m in _ZEBRA_OFFSETS_M:
        stripes = crossings[abs(left_m) + _ZEBRA_KERB_MARGIN_M < half_widths_m]
        _add_markings(builder, stripes, size_m=_ZEBRA_STRIPE_SIZE_M, offset_m=(0, left_m))
    lane_widths_m = half_widths_m - _STOP_LINE_KERB_MARGIN_M
    _add_markings(
        builder,
        crossings,
        size_m=(_STOP_LINE_THICKNESS_M, lane_widths_m),
        offset_m=(-_STOP_LINE_SETBACK_M, -lane_widths_m / 2),
    )


def _add_markings(
    builder: SceneBuilder,
    placements: Placements,
    *,
    size_m: tuple[Metres, Metres],
    offset_m: tuple[Metres, Metres] = (0.0, 0.0),
    colour_name: str = "white",
) -> None:
    builder.create_surfaces("marking", placements).add_solid(
        size_m=size_m,
        heights_m=_MARKING_HEIGHTS_M,
        colour=COLOURS[colour_name],
        offset_m=offset_m,
        material=Material.ASPHALT,
    )
