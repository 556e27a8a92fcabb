"""Distances and bearings on a spherical Earth, as StreetLearn measures them.

Positions are (..., 2) arrays of latitude and longitude in degrees.
"""

from typing import TypeVar

import numpy as np

from streetlore.core.arrays import FloatArray

EARTH_RADIUS_M = 6_371_000.0  # The mean radius, which StreetLearn uses.

_Angle = TypeVar("_Angle", float, FloatArray)


def convert_to_xyz_m(lat_lon: FloatArray) -> FloatArray:
    """Return (..., 3) metres from the Earth's centre for (..., 2) `lat_lon`.

    At 10 km, the chord between two results is within a millimetre of the great-circle distance.
    """
    lat_rad, lon_rad = np.moveaxis(np.radians(lat_lon), -1, 0)
    cos_lat = np.cos(lat_rad)
    unit_xyz = np.stack(
        [cos_lat * np.cos(lon_rad), cos_lat * np.sin(lon_rad), np.sin(lat_rad)], axis=-1
    )
    return np.asarray(EARTH_RADIUS_M * unit_xyz)


def compute_distance_m(origin: FloatArray, target: FloatArray) -> FloatArray:
    """Return (...) great-circle distances from `origin` to `target`, which broadcast."""
    chord_m = np.linalg.norm(convert_to_xyz_m(target) - convert_to_xyz_m(origin), axis=-1)
    half_angle_rad = np.arcsin(np.minimum(chord_m / (2 * EARTH_RADIUS_M), 1))
    return np.asarray(2 * EARTH_RADIUS_M * half_angle_rad)


def compute_bearing_deg(origin: FloatArray, target: FloatArray) -> FloatArray:
    """Return (...) initial great-circle bearings from `origin` to `target`, clockwise from north.

    >>> float(compute_bearing_deg(np.array([0.0, 179.9]), np.array([0.0, -179.9])))
    90.0
    """
    origin_lat_rad, origin_lon_rad = np.moveaxis(np.radians(origin), -1, 0)
    target_lat_rad, target_lon_rad = np.moveaxis(np.radians(target), -1, 0)
    lon_delta_rad = target_lon_rad - origin_lon_rad
    east = np.sin(lon_delta_rad) * np.cos(target_lat_rad)
    north = np.cos(origin_lat_rad) * np.sin(target_lat_rad)
    north = north - np.sin(origin_lat_rad) * np.cos(target_lat_rad) * np.cos(lon_delta_rad)
    return np.asarray(np.degrees(np.arctan2(east, north)) % 360)


def wrap_angle_deg(angle_deg: _Angle) -> _Angle:
    """Wrap `angle_deg` into -180..180."""
    return (angle_deg + 180) % 360 - 180


def compute_centre(lat_lon: FloatArray) -> tuple[float, float]:
    """Return the latitude and longitude of the mean of (N, 2) `lat_lon`.

    The mean is taken in three dimensions, so it is also correct across the antimeridian.
    """
    x, y, z = convert_to_xyz_m(lat_lon).mean(axis=0)
    return float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))
