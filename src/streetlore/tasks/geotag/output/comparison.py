"""Comparison of located objects with a register, into matched, new and missing."""

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import Array, BoolArray, FloatArray
from streetlore.formats.points import Points
from streetlore.geo.projections import convert_to_ecef_m
from streetlore.tasks.geotag.data.registers import MISSING_STATUS
from streetlore.tasks.geotag.metrics import match_points

MATCHED_STATUS = "matched"
NEW_STATUS = "new"
# An object that is farther from every camera was not surveyed.
SURVEYED_RADIUS_M = 25.0
_EMPTY_VALUES = {"O": "", "f": np.nan, "i": 0}  # By the kind of a field's dtype.


def is_within_radius(lat_lon: FloatArray, other_lat_lon: FloatArray, radius_m: float) -> BoolArray:
    """Return whether each of (N, 2) `lat_lon` is within `radius_m` of any of `other_lat_lon`."""
    distances_m, _ = KDTree(convert_to_ecef_m(other_lat_lon)).query(convert_to_ecef_m(lat_lon))
    return np.asarray(distances_m) < radius_m


def compare_with_register(
    lat_lon: FloatArray,
    fields: dict[str, Array],
    register: Points,
    camera_lat_lon: FloatArray,
    radius_m: float,
) -> tuple[FloatArray, dict[str, Array]]:
    """Mark each object as matched or new, and append the entries of `register` that are missing.

    Args:
        lat_lon: (M, 2) the objects' positions.
        fields: (M,) their output fields, which include `class`.
        register: The entries of the searched classes.
        camera_lat_lon: (C, 2) the cameras. Only an entry near one can be missing.
        radius_m: The greatest distance at which an object matches an entry.

    Returns:
        `lat_lon` and `fields` with the missing rows, and with `status`, `register_id` and
        `offset_m` as further fields.
    """
    empty_strings = np.full(len(lat_lon), "", object)
    objects = Points(lat_lon, fields["class"], empty_strings, empty_strings)
    entry_indices, object_indices, distances_m = match_points(register, objects, radius_m)
    statuses = np.full(len(lat_lon), NEW_STATUS, object)
    register_ids, offsets_m = empty_strings.copy(), np.full(len(lat_lon), np.nan)
    statuses[object_indices] = MATCHED_STATUS
    register_ids[object_indices] = register.id[entry_indices]
    offsets_m[object_indices] = distances_m.round(2)
    fields = fields | {"status": statuses, "register_id": register_ids, "offset_m": offsets_m}

    is_missing = is_within_radius(register.lat_lon, camera_lat_lon, SURVEYED_RADIUS_M)
    is_missing[entry_indices] = False
    missing = register[is_missing]
    missing_fields = {
        "class": missing.object_class,
        "register_id": missing.id,
        "status": MISSING_STATUS,
    }
    for name, values in fields.items():
        fill_value = missing_fields.get(name, _EMPTY_VALUES[values.dtype.kind])
        fields[name] = np.append(values, np.full(len(missing), fill_value, values.dtype))
    return np.concatenate([lat_lon, missing.lat_lon]), fields
