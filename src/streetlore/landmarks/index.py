"""A world's landmarks, and their bearings, ranges and visibility from each panorama."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import BoolArray, FloatArray, IntArray
from streetlore.core.errors import InputError, require_choice
from streetlore.core.jit import map_on_threads
from streetlore.formats.files import compute_json_digest
from streetlore.geo.projections import WGS84, convert_to_ecef_m
from streetlore.landmarks.vocabulary import LandmarkType
from streetlore.scene.scene import CAMERA_HEIGHT_M
from streetlore.views.pictures import Pictures
from streetlore.world.store import World

LANDMARK_SOURCES = ("auto", "painted", "geotagged", "none")
# Generated text refers only to landmarks within this range.
VISIBLE_RANGE_M = 20.0
# A reader might also notice landmarks up to this range, so they can make a description ambiguous.
SEARCH_RADIUS_M = 26.0

_MIN_CONFIDENCE = 0.5  # Of a geotagged landmark.
_MIN_RANGE_M = 0.1  # Keeps the elevation defined for a landmark at the camera.
# These classes are always painted in one colour, which therefore identifies nothing.
_SINGLE_COLOUR_CLASSES = ("street lamp", "utility pole", "traffic light")

# A landmark's target is the point that a person would point at, as a fraction of its height.
_TARGET_HEIGHT_FRACTIONS = {
    "traffic light": 0.85,
    "traffic sign": 0.87,
    "awning": 0.9,
    "tree": 0.3,
    "bench": 0.7,
}
_DEFAULT_TARGET_HEIGHT_FRACTION = 0.5
_DEFAULT_TARGET_HEIGHT_M = 1.5  # For a landmark of unknown height.
_MAX_TARGET_ELEVATION_DEG = 18.0  # Keeps the target inside the band that the networks see.

# Occlusion is tested in a coarse instance mask.
_MASK_WIDTH_PX = 512
_MASK_ROWS = range(96, 176)  # From 22.5 degrees above the horizon to 34 below.
_MIN_VISIBLE_PIXEL_COUNT = 8


@dataclass(frozen=True, slots=True, eq=False)
class NearbyLandmarks:
    """The K landmarks within `SEARCH_RADIUS_M` of one panorama, nearest first.

    Attributes:
        indices: (K,) indices among the world's landmarks.
        type_indices: (K,) indices into `LandmarkIndex.landmark_types`.
        bearing_deg: (K,) clockwise from true north.
        range_m: (K,) along the ground.
        elevation_deg: (K,) of the target, which is the point that a person would point at.
        is_visible: (K,) whether it is not occluded. Always true unless the landmarks are painted.
        is_target_visible: (K,) likewise for the target itself.
    """

    indices: IntArray
    type_indices: IntArray
    bearing_deg: FloatArray
    range_m: FloatArray
    elevation_deg: FloatArray
    is_visible: BoolArray
    is_target_visible: BoolArray


class _LandmarkRow(NamedTuple):
    landmark_type: LandmarkType
    lat: float
    lon: float
    height_m: float | None


class LandmarkIndex:
    """A spatial index of the geotagged landmarks of `world`, or of its painted objects.

    Args:
        world: Any world.
        source: One of `LANDMARK_SOURCES`. "auto" takes the geotagged landmarks if there are any.

    Attributes:
        source: The source that was used: "geotagged", "painted", or "none" if there is no landmark.
        landmark_types: The distinct types, sorted.
    """

    def __init__(self, world: World, source: str = "auto") -> None:
        require_choice("landmarks", source, LANDMARK_SOURCES)
        self.world = world
        rows = _read_geotagged_rows(world) if source in ("auto", "geotagged") else []
        self._instance_ids = np.empty(0, int)
        if source == "painted" or (source == "auto" and not rows):
            rows, self._instance_ids = _read_painted_rows(world)
        if not rows and source in ("painted", "geotagged"):
            raise InputError(
                f"{world.path}: the world has no {source} landmarks. Paint it, or store some with "
                "`streetlore geotag run --into-world`."
            )
        self.source = "painted" if len(self._instance_ids) else "geotagged" if rows else "none"
        self.landmark_types = sorted({row.landmark_type for row in rows})
        indices_by_type = {value: index for index, value in enumerate(self.landmark_types)}
        self._type_indices = np.array([indices_by_type[row.landmark_type] for row in rows], int)
        self._lat_lon = np.array([(row.lat, row.lon) for row in rows], float).reshape(-1, 2)
        self._target_heights_m = np.array([_compute_target_height_m(row) for row in rows], float)
        self._tree = KDTree(convert_to_ecef_m(self._lat_lon))
        self._nearby_cache: dict[int, NearbyLandmarks] = {}

    def __len__(self) -> int:
        return len(self._type_indices)

    def compute_digest(self) -> str:
        """Return the SHA-256 of the landmarks' types, positions and heights."""
        arrays = (self._type_indices, self._lat_lon, self._target_heights_m)
        return compute_json_digest([self.landmark_types, *(array.tolist() for array in arrays)])

    def get_nearby(self, node: int) -> NearbyLandmarks:
        """Return the landmarks within `SEARCH_RADIUS_M` of the panorama with index `node`."""
        if node not in self._nearby_cache:
            self._nearby_cache[node] = self._compute_nearby(node)
        return self._nearby_cache[node]

    def precompute_nearby(self, query_count: int) -> None:
        """Fill the cache on all cores, if `query_count` queries would render most masks anyway."""
        if len(self._instance_ids) and query_count > len(self.world):
            for _ in map_on_threads(self.get_nearby, range(len(self.world))):
                pass

    def _compute_nearby(self, node: int) -> NearbyLandmarks:
        camera_lat_lon = self.world.graph.lat_lon[node]
        camera_m = convert_to_ecef_m(camera_lat_lon[None])[0]
        indices = np.array(self._tree.query_ball_point(camera_m, SEARCH_RADIUS_M), int)
        lon_lat_pairs = np.column_stack(
            [np.tile(camera_lat_lon[::-1], (len(indices), 1)), self._lat_lon[indices, ::-1]]
        )
        bearing_deg, _, range_m = map(np.array, WGS84.inv(*lon_lat_pairs.T.tolist()))
        order = np.lexsort([indices, range_m])
        indices, bearing_deg = indices[order], bearing_deg[order] % 360
        range_m = range_m[order].clip(_MIN_RANGE_M)
        rise_m = self._target_heights_m[indices] - CAMERA_HEIGHT_M
        elevation_deg = np.degrees(np.arctan2(rise_m, range_m)).clip(max=_MAX_TARGET_ELEVATION_DEG)
        is_visible = is_target_visible = np.ones(len(indices), bool)
        if len(self._instance_ids) and len(indices):
            is_visible, is_target_visible = self._compute_visibility(
                node, self._instance_ids[indices], bearing_deg, elevation_deg
            )
        return NearbyLandmarks(
            indices=indices,
            type_indices=self._type_indices[indices],
            bearing_deg=bearing_deg,
            range_m=range_m,
            elevation_deg=elevation_deg,
            is_visible=is_visible,
            is_target_visible=is_target_visible,
        )

    def _compute_visibility(
        self, node: int, instance_ids: IntArray, bearing_deg: FloatArray, elevation_deg: FloatArray
    ) -> tuple[BoolArray, BoolArray]:
        """Return whether each of `instance_ids`, and its target, is visible from `node`."""
        panorama = self.world.panoramas[node]
        mask = self._pictures.truth(panorama.id, _MASK_WIDTH_PX, _MASK_ROWS).objects
        mask_ids, pixel_counts = np.unique(mask, return_counts=True)
        is_visible = np.isin(instance_ids, mask_ids[pixel_counts >= _MIN_VISIBLE_PIXEL_COUNT])
        rows = ((90 - elevation_deg) / 360 * _MASK_WIDTH_PX).astype(int) - _MASK_ROWS.start
        column_fractions = (bearing_deg - panorama.heading_deg + 180) % 360 / 360
        # A thin post may fall in either neighbouring column.
        columns = (column_fractions * _MASK_WIDTH_PX).astype(int) + np.array([[-1], [0], [1]])
        target_ids = mask[rows.clip(0, len(mask) - 1), columns % _MASK_WIDTH_PX]
        return is_visible, is_visible & (target_ids == instance_ids).any(axis=0)

    @cached_property
    def _pictures(self) -> Pictures:
        return Pictures(self.world)


def _read_geotagged_rows(world: World) -> list[_LandmarkRow]:
    """Return the stored landmarks of `world` that have at least `_MIN_CONFIDENCE`."""
    return [
        _LandmarkRow(LandmarkType(landmark.kind, ""), landmark.lat, landmark.lon, landmark.height_m)
        for landmark in world.landmarks
        if landmark.confidence >= _MIN_CONFIDENCE
    ]


def _read_painted_rows(world: World) -> tuple[list[_LandmarkRow], IntArray]:
    """Return the painted objects of `world` other than buildings, and their instance ids."""
    objects = [obj for obj in world.objects if obj.kind != "building"]
    rows = [
        _LandmarkRow(
            LandmarkType(obj.kind, "" if obj.kind in _SINGLE_COLOUR_CLASSES else obj.colour),
            obj.lat,
            obj.lon,
            obj.height_m,
        )
        for obj in objects
    ]
    return rows, np.array([obj.id for obj in objects], int)


def _compute_target_height_m(row: _LandmarkRow) -> float:
    """Return the height above the ground of the target of the landmark `row`."""
    if row.height_m is None or math.isnan(row.height_m):
        return _DEFAULT_TARGET_HEIGHT_M
    fraction = _TARGET_HEIGHT_FRACTIONS.get(
        row.landmark_type.object_class, _DEFAULT_TARGET_HEIGHT_FRACTION
    )
    return row.height_m * fraction
