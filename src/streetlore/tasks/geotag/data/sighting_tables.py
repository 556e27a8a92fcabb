"""Reading, validating and writing tables of sightings."""

import math
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import BoolArray, FloatArray, IntArray
from streetlore.core.errors import InputError
from streetlore.formats.points import CLASS_ALIASES, LATITUDE_ALIASES, LONGITUDE_ALIASES
from streetlore.formats.table_layout import Column
from streetlore.formats.tables import Table, encode_table, format_line_numbers, read_table
from streetlore.geo.sphere import convert_to_xyz_m
from streetlore.landmarks.object_classes import normalize_class_name
from streetlore.tasks.geotag.data.records import Sightings
from streetlore.tasks.geotag.results import SkippedRows

_UNBOUNDED = (-math.inf, math.inf)
_DEPTH_ALIASES = ("depthm", "distance", "distancem", "range", "rangem")
_COLUMNS = (
    Column("lat", (*LATITUDE_ALIASES, "cameralat", "cameralatitude"), _UNBOUNDED, is_nullable=True),
    Column(
        "lon", (*LONGITUDE_ALIASES, "cameralon", "cameralongitude"), _UNBOUNDED, is_nullable=True
    ),
    Column("bearing", ("bearingdeg", "azimuth", "direction"), _UNBOUNDED, is_optional=True),
    Column("depth", _DEPTH_ALIASES, _UNBOUNDED, is_optional=True),
    Column("elevation", ("elevationdeg",), (-90, 90), is_optional=True),
    Column("class", CLASS_ALIASES, is_optional=True),
    Column("score", ("confidence",), (0, 100), is_optional=True),
    Column("image", ("imageid", "picture", "pictureid", "pano", "panoid"), is_optional=True),
    # An alternative to the angles: the camera's heading, and the object's pixel in a full panorama.
    *(
        Column(name, (), _UNBOUNDED, is_optional=True)
        for name in ("heading", "x", "width", "y", "height", "fov")
    ),
)
_MAX_CLASS_COUNT = 5000  # More suggests that the class column holds ids.
_MIN_USABLE_FRACTION = 0.5  # Fewer usable rows suggest a wrong layout, not isolated errors.
# An angle within one turn of 0..360 is wrapped; any other is a placeholder for a missing value.
_MIN_ANGLE_DEG = -360
_MAX_ANGLE_DEG = 720
_NEAR_ORIGIN_DEG = 0.01  # A survey with a camera this near to 0, 0 may really have one there.
# A row is swapped if its exchanged coordinates are this near to a grid cell with as many rows.
_SWAP_RADIUS_M = 1000.0
_SWAP_CELLS_PER_DEG = 100
_MIN_SWAP_DIFFERENCE_DEG = 0.5  # Where latitude and longitude are closer, a swap is undetectable.


def read_sightings(
    path: Path, depth_unit_m: float, default_class: str
) -> tuple[Sightings, list[SkippedRows]]:
    """Read the table at `path`.

    Args:
        path: A delimited text file.
        depth_unit_m: The metres in one unit of its depths.
        default_class: The class of rows that have none.

    Returns:
        The usable rows, and the other rows grouped by the reason for skipping them.
    """
    table = read_table(path, _COLUMNS)
    numbers, line_numbers = table.numbers, np.array(table.line_numbers, int)
    if not len(line_numbers):
        raise InputError(f"{path}: the table has no sightings. Add rows of lat, lon and bearing.")
    lat_lon = np.column_stack([numbers["lat"], numbers["lon"]])
    raw_angle_deg, bearing_deg, elevation_deg = _read_angles_deg(path, table)
    is_usable, skipped = _select_usable_rows(lat_lon, raw_angle_deg, bearing_deg, line_numbers)
    if is_usable.mean() < _MIN_USABLE_FRACTION:
        largest = max(skipped, key=lambda group: (group["rows"], group["where"]))
        raise InputError(
            f"{path}, {largest['where']}: {largest['reason']}. Most rows are unusable "
            f"({(~is_usable).sum():,} of {len(is_usable):,}); correct them."
        )
    _validate_coordinate_ranges(path, lat_lon[is_usable], line_numbers[is_usable])
    _validate_coordinate_order(path, lat_lon[is_usable], line_numbers[is_usable])

    labels = table.text["class"]
    class_names = {label: normalize_class_name(label or default_class) for label in set(labels)}
    if len(class_names) > _MAX_CLASS_COUNT:
        raise InputError(
            f"{path}: expected at most {_MAX_CLASS_COUNT:,} classes, got {len(class_names):,}. "
            "Check the class column."
        )
    depth_m = numbers["depth"] * depth_unit_m
    sightings = Sightings(
        lat_lon=lat_lon,
        bearing_deg=np.where(is_usable, bearing_deg, 0) % 360,
        depth_m=np.where((depth_m > 0) & (depth_m < math.inf), depth_m, np.nan),
        elevation_deg=elevation_deg,
        score=numbers["score"],
        object_class=np.array([class_names[label] for label in labels], object),
        image=np.array(table.text["image"], object),
        line_number=line_numbers,
    )
    return sightings[is_usable], skipped


def encode_sightings(sightings: Sightings) -> bytes:
    """Return `sightings` as a CSV table that `read_sightings` reads."""
    columns = {
        "lat": sightings.lat_lon[:, 0],
        "lon": sightings.lat_lon[:, 1],
        "bearing": sightings.bearing_deg,
        "depth": sightings.depth_m,
        "elevation": sightings.elevation_deg,
        "class": sightings.object_class,
        "score": sightings.score,
        "image": sightings.image,
    }
    return encode_table({name: values.tolist() for name, values in columns.items()})


def _read_angles_deg(path: Path, table: Table) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each row's heading or bearing as written in `table`, its bearing and its elevation."""
    numbers, header_names = table.numbers, table.header_names
    if not header_names or "bearing" in header_names:
        return numbers["bearing"], numbers["bearing"], numbers["elevation"]
    if not {"heading", "x", "width"} <= header_names:
        raise InputError(
            f"{path}: the header has no column named bearing. Each row needs lat, lon and "
            "bearing (towards the object); or, for the bearing, the camera's heading with the "
            "object's x and the panorama's width."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        x_fraction, y_fraction = numbers["x"] / numbers["width"], numbers["y"] / numbers["height"]
    is_invalid = (
        (abs(numbers["fov"] - 360) > 1)
        | (abs(x_fraction - 0.5) > 0.5)
        | (abs(y_fraction - 0.5) > 0.5)
    )
    if is_invalid.any():
        lines = format_line_numbers(np.array(table.line_numbers)[is_invalid].tolist())
        raise InputError(
            f"{path}, {lines}: x and y must be within the width and height of a 360-degree "
            "panorama. For perspective photos, give a bearing column."
        )
    return numbers["heading"], numbers["heading"] + 360 * x_fraction - 180, 90 - 180 * y_fraction


def _select_usable_rows(
    lat_lon: FloatArray, raw_angle_deg: FloatArray, bearing_deg: FloatArray, line_numbers: IntArray
) -> tuple[BoolArray, list[SkippedRows]]:
    """Return whether each row is usable, and the `line_numbers` of the rest by first defect."""
    is_origin = ~lat_lon.any(axis=1)
    is_survey_at_origin = (~is_origin & (np.abs(lat_lon).max(axis=1) < _NEAR_ORIGIN_DEG)).any()
    defect_masks = {
        "a position or a bearing is empty": np.isnan(lat_lon.sum(axis=1) + bearing_deg),
        "the position is 0, 0, as from a receiver with no fix": is_origin & ~is_survey_at_origin,
        f"the heading or bearing is not between {_MIN_ANGLE_DEG} and {_MAX_ANGLE_DEG} degrees": (
            (raw_angle_deg < _MIN_ANGLE_DEG) | (raw_angle_deg > _MAX_ANGLE_DEG)
        ),
    }
    is_usable = np.ones(len(line_numbers), bool)
    skipped: list[SkippedRows] = []
    for reason, has_defect in defect_masks.items():
        if lines := line_numbers[has_defect & is_usable].tolist():
            skipped.append(
                {"rows": len(lines), "where": format_line_numbers(lines), "reason": reason}
            )
        is_usable &= ~has_defect
    return is_usable, skipped


def _validate_coordinate_ranges(path: Path, lat_lon: FloatArray, line_numbers: IntArray) -> None:
    """Raise `InputError` if any row of `lat_lon` is outside the range of degrees."""
    is_invalid = (np.abs(lat_lon) > (90, 360)).any(axis=1)
    if is_invalid.any():
        lat, lon = lat_lon[is_invalid][0]
        is_swapped = (np.abs(lat_lon[is_invalid]) <= (180, 90)).all()
        remedy = (
            "Latitude and longitude seem swapped; exchange them."
            if is_swapped
            else "Give lat and lon in degrees."
        )
        raise InputError(
            f"{path}, {format_line_numbers(line_numbers[is_invalid].tolist())}: expected lat "
            f"within ±90 and lon within ±360 degrees, got {lat:g}, {lon:g}. {remedy}"
        )


def _validate_coordinate_order(path: Path, lat_lon: FloatArray, line_numbers: IntArray) -> None:
    """Raise `InputError` if exchanging a row of `lat_lon` puts it among at least as many rows."""
    cell_keys = (lat_lon * _SWAP_CELLS_PER_DEG).round().astype(int) @ (2**20, 1)
    _, first_rows, cell_indices, row_counts = np.unique(
        cell_keys, return_index=True, return_inverse=True, return_counts=True
    )
    cell_lat_lon = lat_lon[first_rows]
    distances_m, nearest_cells = KDTree(convert_to_xyz_m(cell_lat_lon)).query(
        convert_to_xyz_m(cell_lat_lon[:, ::-1])
    )
    is_swapped = (
        (distances_m < _SWAP_RADIUS_M)
        & (abs(cell_lat_lon[:, 0] - cell_lat_lon[:, 1]) > _MIN_SWAP_DIFFERENCE_DEG)
        & (row_counts[nearest_cells] >= row_counts)
    )[cell_indices]
    if is_swapped.any():
        raise InputError(
            f"{path}, {format_line_numbers(line_numbers[is_swapped].tolist())}: latitude and "
            "longitude seem swapped, since in the other order these rows are among the rest. "
            "Exchange them."
        )
