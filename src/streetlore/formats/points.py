"""Reading and writing points with attributes, as a table or a vector file."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from streetlore.core.arrays import Array, FloatArray
from streetlore.core.errors import InputError
from streetlore.formats.outputs import OutputFile
from streetlore.formats.table_layout import Column, normalize_header
from streetlore.formats.tables import encode_table, format_line_numbers, read_table
from streetlore.formats.vector_output import DEGREE_DECIMALS, METRE_DECIMALS, write_layer
from streetlore.formats.vectors import (
    VECTOR_SUFFIXES,
    WGS84_CRS,
    Layer,
    make_transform,
    parse_crs,
    read_layers,
    select_layers,
)

POINT_LAYER_NAME = "objects"
SEARCHED_CLASS_SEPARATOR = "; "  # Between the class names in the field `sought`.
LATITUDE_ALIASES = ("latitude", "latdeg", "latitudedeg", "gpslatitude")
LONGITUDE_ALIASES = ("longitude", "lng", "long", "londeg", "longitudedeg", "gpslongitude")
CLASS_ALIASES = ("kind", "label", "category", "object", "signcode", "type")

_UNBOUNDED = (-math.inf, math.inf)  # The range is checked after conversion to WGS 84.
_ATTRIBUTE_COLUMNS = (
    Column("class", CLASS_ALIASES, is_optional=True),
    Column("id", ("ref", "assetid", "osmid", "name"), is_optional=True),
    Column("status", is_optional=True),
    Column("sought", is_optional=True),
)
_GEOGRAPHIC_COLUMNS = (
    Column("lon", (*LONGITUDE_ALIASES, "x", "east", "easting"), _UNBOUNDED),
    Column("lat", (*LATITUDE_ALIASES, "y", "north", "northing"), _UNBOUNDED),
    *_ATTRIBUTE_COLUMNS,
)
_PROJECTED_COLUMNS = (
    Column("x", ("east", "easting"), _UNBOUNDED),
    Column("y", ("north", "northing"), _UNBOUNDED),
    *_ATTRIBUTE_COLUMNS,
)


@dataclass(frozen=True, slots=True, eq=False)
class Points:
    """N points with text attributes, which are empty strings where the file has none.

    Attributes:
        lat_lon: (N, 2) degrees in WGS 84.
        object_class: (N,) class names.
        id: (N,) identifiers.
        status: (N,) each point's outcome, if the file is a comparison with a register.
        is_axis_order_ambiguous: The file has no header, and either of its first two columns could
            be the latitude.
        searched_classes: The classes that the detector searched for, if the file records them.
    """

    lat_lon: FloatArray
    object_class: Array
    id: Array
    status: Array
    is_axis_order_ambiguous: bool = False
    searched_classes: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return len(self.lat_lon)

    def __getitem__(self, selection: Array) -> Self:
        return replace(
            self,
            lat_lon=self.lat_lon[selection],
            object_class=self.object_class[selection],
            id=self.id[selection],
            status=self.status[selection],
        )


def read_points(path: Path, crs: str | None = None, *, is_result: bool = False) -> Points:
    """Read the points in a table or a vector file.

    Args:
        path: The file, whose suffix determines the format.
        crs: Its coordinate system. The default is WGS 84, or the one that a vector file declares.
        is_result: Which layers of a vector file to read; see `select_layers`.
    """
    if path.suffix.lower() not in VECTOR_SUFFIXES:
        return _read_point_table(path, crs)
    layers = select_layers(read_layers(path, crs), shapely.GeometryType.POINT, is_result=is_result)
    return _extract_points(path, layers)


def parse_searched_classes(field_values: Iterable[str]) -> frozenset[str]:
    """Return the class names listed in `field_values`, the values of the field `sought`."""
    return frozenset(
        name
        for field_value in set(field_values)
        for name in field_value.split(SEARCHED_CLASS_SEPARATOR)
        if name
    )


def write_points(
    output: OutputFile, lat_lon: FloatArray, fields: dict[str, Array], crs: str | None
) -> None:
    """Write points as CSV, GeoJSON or a GeoPackage layer.

    Args:
        output: The file, whose suffix determines the format.
        lat_lon: (N, 2) degrees in WGS 84.
        fields: The (N,) values of each attribute.
        crs: The coordinate system to write, or None for WGS 84. CSV gains columns `x` and `y`.
    """
    east_north = lat_lon[:, ::-1]
    if crs and len(lat_lon):
        east_north = make_transform(WGS84_CRS, crs)(east_north)
        if not math.isfinite(east_north.sum()):
            raise InputError(f"The points are outside the domain of {crs}. Choose another --crs.")
    if output.suffix != ".csv":
        layer = Layer(np.asarray(shapely.points(east_north)), fields)
        write_layer(output, POINT_LAYER_NAME, layer, "Point", crs or WGS84_CRS)
        return
    columns = dict(zip(("lat", "lon"), lat_lon.round(DEGREE_DECIMALS).T, strict=True))
    if crs:
        decimals = DEGREE_DECIMALS if parse_crs(crs).is_geographic else METRE_DECIMALS
        columns |= dict(zip(("x", "y"), east_north.round(decimals).T, strict=True))
    columns |= fields
    output.write_bytes(encode_table({name: values.tolist() for name, values in columns.items()}))


def _read_point_table(path: Path, crs: str | None) -> Points:
    is_projected = crs is not None and parse_crs(crs).is_projected
    table = read_table(path, _PROJECTED_COLUMNS if is_projected else _GEOGRAPHIC_COLUMNS)
    east_north = np.column_stack(list(table.numbers.values()))
    lat_lon = (make_transform(crs, WGS84_CRS)(east_north) if crs else east_north)[:, ::-1]
    is_ambiguous = not (table.header_names or is_projected)
    if is_ambiguous and (np.abs(lat_lon) > 90).any():  # Only a longitude can exceed 90 degrees.
        is_ambiguous = False
        if (np.abs(lat_lon[:, 0]) > 90).any():
            lat_lon = lat_lon[:, ::-1]
    is_out_of_range = ~(np.abs(lat_lon) <= (90, 360)).all(axis=1)
    if is_out_of_range.any():
        line_numbers = np.array(table.line_numbers)[is_out_of_range].tolist()
        raise InputError(
            f"{path}, {format_line_numbers(line_numbers)}: the position exceeds latitude 90 or "
            "longitude 360 degrees. Check for swapped columns, or name the file's coordinate "
            "system."
        )
    object_classes, ids, statuses, searched = (
        np.array(table.text[column.name] if table.header_names else [""] * len(lat_lon), object)
        for column in _ATTRIBUTE_COLUMNS
    )
    return Points(
        lat_lon, object_classes, ids, statuses, is_ambiguous, parse_searched_classes(searched)
    )


def _extract_points(path: Path, layers: list[Layer]) -> Points:
    """Return the points in `layers`. The parts of a multi-point share its attributes."""
    layer_positions, layer_attributes = [], []
    for layer in layers:
        parts, feature_indices = shapely.get_parts(layer.shapes, return_index=True)
        is_point = shapely.get_type_id(parts) == shapely.GeometryType.POINT
        if len(parts) and not is_point.any():
            continue
        is_retained = is_point & ~shapely.is_empty(parts)
        layer_positions.append(shapely.get_coordinates(parts[is_retained])[:, ::-1])
        layer_attributes.append(_extract_attributes(layer)[feature_indices[is_retained]])
    if not layer_positions:
        raise InputError(f"{path}: it has no layer of points. Export the objects as points.")
    object_classes, ids, statuses, searched = np.concatenate(layer_attributes).T
    return Points(
        np.concatenate(layer_positions),
        object_classes,
        ids,
        statuses,
        searched_classes=parse_searched_classes(searched),
    )


def _extract_attributes(layer: Layer) -> Array:
    """Return the text of `_ATTRIBUTE_COLUMNS` in `layer`, with shape (features, columns)."""
    fields = {normalize_header(name): values for name, values in layer.fields.items()}
    attributes = np.full((len(layer.shapes), len(_ATTRIBUTE_COLUMNS)), "", object)
    for index, column in enumerate(_ATTRIBUTE_COLUMNS):
        if name := next((name for name in (column.name, *column.aliases) if name in fields), None):
            attributes[:, index] = ["" if value is None else str(value) for value in fields[name]]
    return attributes
