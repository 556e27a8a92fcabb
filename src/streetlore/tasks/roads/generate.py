"""Rendering a painted city from above as a GeoTIFF, with the centre lines of its streets."""

import io

import cv2
import numpy as np
import shapely

from streetlore.core import progress
from streetlore.core.arrays import Array, FloatArray, Pixels
from streetlore.core.errors import InputError
from streetlore.formats.outputs import OutputFile
from streetlore.geo.local_frame import LocalFrame
from streetlore.scene.solids import BUILDING_CLASS, Shape
from streetlore.tasks.roads.data.output import write_roads
from streetlore.tasks.roads.geometry.graph import merge_lines
from streetlore.tasks.roads.geometry.ground import GroundFrame
from streetlore.tasks.roads.geometry.window import Window
from streetlore.views.pictures import Pictures
from streetlore.world.store import World

_MARGIN_M = 40.0  # Around the outermost panoramas.
_SOLID_SEARCH_M = 80.0  # A solid whose centre is further from a block does not reach into it.
_BLOCK_PX = 1024  # Bounds the memory of rendering.
_SUPERSAMPLING = 2  # For antialiasing.
_SUBPIXEL_BITS = 4  # OpenCV takes fixed-point coordinates.
_GRASS_RGB = (88, 122, 74)
_ROOF_RGBS = np.array(
    [(150, 92, 72), (176, 172, 164), (112, 110, 112), (205, 200, 190), (128, 104, 88)]
)
_SHADOW_OFFSET_PER_M = np.array([0.18, -0.25])  # Right and down, for each metre of height.
_SHADOW_BRIGHTNESS = 0.6
_MIN_SHADOW_HEIGHT_M = 1  # Lower solids, such as road surfaces, receive shadows and cast none.
_MAX_SHADOW_HEIGHT_M = 25  # Keeps the streets beside towers visible.
_NOISE_STD = 0.03  # Of the multiplicative sensor noise.
# Both outlines have 12 vertices, so that they fit in one array.
_UNIT_SQUARE = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]).repeat(3, axis=0)
_UNIT_CIRCLE = np.exp(np.arange(12) * np.pi / 6 * 1j).view(float).reshape(12, 2)
_GEOTIFF_PROFILE = {
    "count": 3,
    "dtype": "uint8",
    "tiled": True,
    "compress": "jpeg",
    "photometric": "ycbcr",
    "jpeg_quality": 90,
}


def write_overhead_image(
    world: World, image_output: OutputFile, roads_output: OutputFile, pixel_m: float
) -> Window:
    """Write `world` from above with pixels of `pixel_m`, and its streets; return the window."""
    if world.kind != "painted" or not (scene := Pictures(world).scene):
        raise InputError(
            f"{world.path}: only a painted city can be rendered from above, and this world's kind "
            f"is {world.kind!r}. Create one with `world paint`."
        )
    local_frame = LocalFrame(*scene.origin)
    east_north_m = local_frame.to_east_north_m(world.graph.lat_lon)
    corner_m = east_north_m[:, 0].min() - _MARGIN_M, east_north_m[:, 1].max() + _MARGIN_M
    positions_m = (east_north_m - corner_m) * (1, -1)
    width_m, height_m = positions_m.max(axis=0) + _MARGIN_M
    window = Window.from_bounds((0, 0, width_m, height_m), pixel_m)
    image_output.write_bytes(_render_geotiff(scene.solids, scene.origin, corner_m, window))
    streets_m = merge_lines(np.asarray(shapely.linestrings(positions_m[world.graph.list_edges()])))
    write_roads(roads_output, streets_m, GroundFrame(local_frame, corner_m), "painted city")
    return window


def _render_geotiff(
    solids: Array, origin: tuple[float, float], corner_m: tuple[float, float], window: Window
) -> bytes:
    """Render `window`, whose corner is `corner_m` east and north of the (lat, lon) `origin`."""
    import rasterio

    (lat, lon), (west_m, north_m), pixel_m = origin, corner_m, window.pixel_m
    solids = solids[np.maximum(solids["half_length_m"], solids["half_width_m"]) > pixel_m / 2]
    solids = solids[np.argsort(solids["top_m"], kind="stable")]  # Higher ones are drawn later.
    centres_m = np.column_stack([solids["east_m"] - west_m, north_m - solids["north_m"]])
    blocks = list(window.split_into_blocks(_BLOCK_PX))
    buffer = io.BytesIO()  # GDAL does not report a write that fails while it closes a file.
    with rasterio.open(
        buffer,
        "w",
        "GTiff",
        height=window.height,
        width=window.width,
        crs=f"+proj=tmerc +lat_0={lat} +lon_0={lon} +datum=WGS84",
        transform=rasterio.Affine(pixel_m, 0, west_m, 0, -pixel_m, north_m),
        **_GEOTIFF_PROFILE,
    ) as dataset:
        for block in progress.track_items("Rendering", blocks, len(blocks)):
            search_window = block.add_margin(round(_SOLID_SEARCH_M / pixel_m))
            min_m, max_m = np.reshape(search_window.bounds_m, (2, 2))
            is_near = ((centres_m > min_m) & (centres_m < max_m)).all(axis=1)
            pixels = _render_block(solids[is_near], centres_m[is_near], block)
            rows, columns = window.compute_overlap_slices(block)
            dataset.write(
                pixels.transpose(2, 0, 1),
                window=((rows.start, rows.stop), (columns.start, columns.stop)),
            )
    return buffer.getvalue()


def _render_block(solids: Array, centres_m: FloatArray, block: Window) -> Pixels:
    """Return the (H, W, 3) pixels of `block`, with `solids` drawn in order at `centres_m`."""
    fine_block = Window.from_bounds(block.bounds_m, block.pixel_m / _SUPERSAMPLING)
    outlines_m = _compute_outlines(solids, centres_m)
    heights_m = solids["top_m"].clip(max=_MAX_SHADOW_HEIGHT_M)
    shadows_m = outlines_m + heights_m[:, None, None] * _SHADOW_OFFSET_PER_M
    outlines, shadows = (
        np.asarray(fine_block.to_px(points_m) * 2**_SUBPIXEL_BITS, np.int32)
        for points_m in (outlines_m, shadows_m)
    )
    colours = np.ascontiguousarray(solids["colour"]).view(np.uint8).reshape(-1, 4)[:, :3].copy()
    is_building = solids["label"] == BUILDING_CLASS
    colours[is_building] = _ROOF_RGBS[solids["object"][is_building] % len(_ROOF_RGBS)]

    canvas = np.full((*fine_block.shape, 3), _GRASS_RGB, np.uint8)
    shadow_mask = np.zeros(fine_block.shape, np.uint8)
    casts_shadow = solids["top_m"] > _MIN_SHADOW_HEIGHT_M
    for outline, shadow in zip(outlines[casts_shadow], shadows[casts_shadow], strict=True):
        hull = cv2.convexHull(np.vstack([outline, shadow]))
        cv2.fillConvexPoly(shadow_mask, hull, (1,), shift=_SUBPIXEL_BITS)
    for outline, colour, is_lit in zip(outlines, colours.tolist(), casts_shadow, strict=True):
        cv2.fillConvexPoly(canvas, outline, colour, shift=_SUBPIXEL_BITS)
        if is_lit:
            cv2.fillConvexPoly(shadow_mask, outline, (0,), shift=_SUBPIXEL_BITS)
    canvas[shadow_mask > 0] = canvas[shadow_mask > 0] * _SHADOW_BRIGHTNESS
    pixels = cv2.resize(canvas, block.shape[::-1], interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng([block.top, block.left]).normal(1, _NOISE_STD, (*block.shape, 1))
    return np.asarray((pixels * noise).clip(0, 255), np.uint8)


def _compute_outlines(solids: Array, centres_m: FloatArray) -> FloatArray:
    """Return the (N, 12, 2) footprints of `solids` in metres right and down."""
    length_axes = np.column_stack([solids["axis_east"], -solids["axis_north"]])
    axes = np.stack([length_axes, length_axes[:, ::-1] * (1, -1)], axis=1)
    half_sizes_m = np.column_stack([solids["half_length_m"], solids["half_width_m"]])
    is_box = solids["shape"] == Shape.BOX
    unit_outlines = np.where(is_box[:, None, None], _UNIT_SQUARE, _UNIT_CIRCLE)
    return np.asarray(centres_m[:, None] + (unit_outlines * half_sizes_m[:, None]) @ axes)
