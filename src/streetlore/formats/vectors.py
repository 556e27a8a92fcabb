"""Reading lines and points from the common vector formats, and converting their coordinates."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from streetlore.core.arrays import Array, FloatArray
from streetlore.core.errors import InputError
from streetlore.formats.gdal_guards import (
    format_gdal_path,
    translate_gdal_errors,
    validate_geojson_feature_count,
)

WGS84_CRS = "EPSG:4326"
PIXEL_SIZE_FIELD = "pixel_m"  # Marks lines in pixel coordinates, and gives their scale.
MAX_VECTOR_BYTES = 256 * 2**20  # All layers are held in memory.
VECTOR_SUFFIXES = (".geojson", ".json", ".geojsonl", ".gpkg", ".shp", ".fgb", ".kml", ".gpx")
_MAX_LONGITUDE_DEG = 185  # Editors continue past 180 where a shape crosses the antimeridian.
# The fields that identify a layer written by `geotag`, and one written by `roads`.
_RESULT_FIELD_SETS = ({"class", "views", "sightings"}, {"highway", "source", "length_m"})


class Layer(NamedTuple):
    """The N features of one layer.

    Attributes:
        shapes: (N,) Shapely geometries. Readers return longitude and latitude.
        fields: The (N,) values of each attribute.
    """

    shapes: Array
    fields: dict[str, Array]


class Lines(NamedTuple):
    """The line strings of a file.

    Attributes:
        shapes: (N,) Shapely line strings.
        is_pixel_space: Whether coordinates are pixels right and down, not longitude and latitude.
        pixel_m: The side of a pixel, if the file has the field `PIXEL_SIZE_FIELD`.
    """

    shapes: Array
    is_pixel_space: bool = False
    pixel_m: float | None = None


def read_layers(path: Path, crs: str | None = None) -> list[Layer]:
    """Return the spatial layers of `path` in WGS 84. `crs` overrides the file's own system."""
    layers = _read_spatial_layers(path, crs)
    if not all(_is_in_geographic_range(layer.shapes) for layer in layers):
        raise make_coordinate_range_error(path)
    return layers


def read_lines(path: Path, *, is_result: bool = False) -> Lines:
    """Return the lines in the layers of `path` that `select_layers` selects for `is_result`."""
    layers = select_layers(
        _read_spatial_layers(path, None), shapely.GeometryType.LINESTRING, is_result=is_result
    )
    shapes = np.concatenate([np.empty(0, object), *(layer.shapes for layer in layers)])
    parts = _explode_shapes(shapes)
    is_line = shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING
    lines = parts[is_line & ~shapely.is_empty(parts)]
    if len(parts) and not len(lines):
        raise InputError(f"{path}: the file contains no lines. Export the streets' centre lines.")
    field_values = {value for layer in layers for value in layer.fields.get(PIXEL_SIZE_FIELD, ())}
    pixel_sizes_m = {
        float(value)
        for value in field_values
        if isinstance(value, np.number) and 0 < value < np.inf
    }
    if len(pixel_sizes_m) > 1:
        raise InputError(
            f"{path}: its lines differ in {PIXEL_SIZE_FIELD}, from {min(pixel_sizes_m):g} to "
            f"{max(pixel_sizes_m):g}. Save each image's lines in a separate file."
        )
    is_pixel_space = bool(pixel_sizes_m) or not _has_geographic_coordinates(lines)
    return Lines(np.asarray(lines), is_pixel_space, min(pixel_sizes_m, default=None))


def select_layers(
    layers: list[Layer], geometry_type: shapely.GeometryType, *, is_result: bool
) -> list[Layer]:
    """Select either Streetlore's results or the other `layers` of `geometry_type`.

    Results are written beside a GeoPackage's other layers, and must not be scored together with
    the ground truth.

    Returns:
        The result layers if `is_result`, otherwise the others; all `layers` if there is no match.
    """

    def may_contain_type(layer: Layer) -> bool:
        type_ids = shapely.get_type_id(_explode_shapes(layer.shapes))
        is_empty_result = _is_result_layer(layer) and not len(type_ids)
        return bool((type_ids == geometry_type).any() or is_empty_result)

    if len(layers) < 2:
        return layers
    selected_layers = [
        layer
        for layer in layers
        if _is_result_layer(layer) == is_result and may_contain_type(layer)
    ]
    return selected_layers or layers


def make_coordinate_range_error(path: Path) -> InputError:
    """Return the error for coordinates in `path` that cannot be converted to WGS 84."""
    return InputError(
        f"{path}: its coordinates are not longitude and latitude, and it declares no other "
        "coordinate system. Export it in WGS 84."
    )


def parse_crs(crs: str) -> CRS:
    """Parse `crs`, raising `InputError` unless it is a geographic or projected system."""
    try:
        parsed_crs = CRS(crs)
    except ProjError:
        parsed_crs = None
    if not (parsed_crs and (parsed_crs.is_geographic or parsed_crs.is_projected)):
        raise InputError(
            f"{crs!r} is not a geographic or projected coordinate system. "
            "Give a code such as EPSG:27700."
        )
    return parsed_crs


def make_transform(source_crs: str, target_crs: str) -> Callable[[FloatArray], Array]:
    """Return a function that converts (N, 2) coordinates from `source_crs` to `target_crs`.

    The axis order is east, north on both sides, whatever order the systems define.
    """
    transformer = Transformer.from_crs(source_crs, target_crs, always_xy=True)

    def transform_coordinates(east_north: FloatArray) -> Array:
        return np.column_stack(transformer.transform(*east_north.T.tolist()))

    return transform_coordinates


def _read_spatial_layers(path: Path, crs: str | None) -> list[Layer]:
    """Return the layers of `path` in WGS 84, except that a local system's are left unconverted."""
    import pyogrio

    if path.suffix.lower() not in VECTOR_SUFFIXES:
        raise InputError(
            f"{path}: expected a vector file ({', '.join(VECTOR_SUFFIXES)}). Convert the file."
        )
    if not path.is_file() or path.stat().st_size > MAX_VECTOR_BYTES:
        raise InputError(
            f"{path}: the file is missing or exceeds {MAX_VECTOR_BYTES >> 20} MB. "
            "Check the path, or split the file."
        )
    layers = []
    with translate_gdal_errors(path):
        gdal_path = format_gdal_path(path)
        for name, geometry_type in pyogrio.list_layers(gdal_path):
            if not geometry_type:
                continue
            metadata, _, wkb, field_values = pyogrio.raw.read(gdal_path, layer=name, force_2d=True)
            shapes = shapely.from_wkb(wkb, "ignore")
            layer_crs = crs or metadata["crs"] or WGS84_CRS
            if not CRS(layer_crs).is_engineering:
                shapes = shapely.transform(shapes, make_transform(layer_crs, WGS84_CRS))
            if not np.isfinite(shapely.get_coordinates(shapes)).all():
                raise make_coordinate_range_error(path)
            validate_geojson_feature_count(path, shapes)
            fields = dict(zip(metadata["fields"], field_values, strict=True))
            layers.append(Layer(np.asarray(shapes), fields))
    return layers


def _explode_shapes(shapes: Array) -> Array:
    """Return the single parts of `shapes`. A collection may itself hold multi-part geometries."""
    return shapely.get_parts(shapely.get_parts(shapes))


def _is_result_layer(layer: Layer) -> bool:
    return any(field_names <= layer.fields.keys() for field_names in _RESULT_FIELD_SETS)


def _has_geographic_coordinates(lines: Array) -> bool:
    """Return whether `lines` are plausible as streets in longitude and latitude."""
    lon_lat, line_indices = shapely.get_coordinates(lines, return_index=True)
    steps_deg = np.abs(np.diff(lon_lat, axis=0))[np.diff(line_indices) == 0]
    steps_deg[:, 0] = np.minimum(steps_deg[:, 0], np.abs(360 - steps_deg[:, 0]))  # Antimeridian.
    # No street is straight for a whole degree, so a longer mean step means a small image's pixels.
    has_short_steps = np.linalg.norm(steps_deg, axis=1).sum() <= len(steps_deg)
    return bool(has_short_steps) and _is_in_geographic_range(lines)


def _is_in_geographic_range(shapes: Array) -> bool:
    return bool((np.abs(shapely.get_coordinates(shapes)) <= (_MAX_LONGITUDE_DEG, 90)).all())
