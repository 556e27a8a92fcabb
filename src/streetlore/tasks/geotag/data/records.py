"""The task's records: sightings and located objects as columns, and labelled images."""

import hashlib
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray, Pixels
from streetlore.geo.sphere import compute_distance_m

# The side of one cell of a label map, and of the segmenter's output.
CELL_SIZE_PX = 2
# The label of a cell that the loss ignores.
IGNORE_LABEL = 255
_ID_PREFIX = "g"  # Keeps a spreadsheet from reading an id such as 1234e5 as a number.
_ID_DIGIT_COUNT = 15  # 60 bits make a collision unlikely among millions of objects.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Sightings:
    """N rays from cameras towards objects. An unknown number is NaN.

    Attributes:
        lat_lon: (N, 2) the camera's position, in degrees.
        bearing_deg: (N,) clockwise from true north.
        depth_m: (N,) a rough estimate of the range along the ground.
        elevation_deg: (N,) of the same point of an object in all its sightings, such as its top.
        score: (N,) the detector's confidence.
        object_class: (N,) class names.
        image: (N,) names that distinguish images taken at one position; they may be empty.
        line_number: (N,) the line of each sighting in its table.
    """

    lat_lon: FloatArray
    bearing_deg: FloatArray
    depth_m: FloatArray
    elevation_deg: FloatArray
    score: FloatArray
    object_class: Array
    image: Array
    line_number: IntArray

    def __len__(self) -> int:
        return len(self.line_number)

    def __getitem__(self, selection: Array) -> Self:
        columns = {field.name: getattr(self, field.name)[selection] for field in fields(self)}
        return type(self)(**columns)


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class LocatedObjects:
    """M objects, and the N sightings from which they were solved.

    Attributes:
        lat_lon: (M, 2) degrees.
        object_class: (M,) class names.
        relative_height_m: (M,) the height of the sighted point above the cameras, or NaN.
        confidence: (M,) the probability that the object exists.
        radius_m: (M,) the radius that contains the true position with 95% probability.
        sightings: All sightings, including those of no object.
        assignments: (N,) the index of each sighting's object, or -1.
    """

    lat_lon: FloatArray
    object_class: Array
    relative_height_m: FloatArray
    confidence: FloatArray
    radius_m: FloatArray
    sightings: Sightings
    assignments: IntArray

    def __len__(self) -> int:
        return len(self.object_class)

    def group_sighting_indices(self) -> list[IntArray]:
        """Return, for each object, the indices of its `sightings`."""
        order = np.argsort(self.assignments, kind="stable")
        group_starts = np.searchsorted(self.assignments[order], np.arange(len(self)))
        return [*np.split(order, group_starts)[1:]]

    def compute_ids(self) -> list[str]:
        """Return a hash of each object's nearest sighting, which additional rows rarely change."""
        assigned_indices = np.flatnonzero(self.assignments >= 0)
        sightings, assignments = (
            self.sightings[assigned_indices],
            self.assignments[assigned_indices],
        )
        ranges_m = compute_distance_m(sightings.lat_lon, self.lat_lon[assignments])
        order = np.lexsort([ranges_m.round(3), assignments])
        nearest = sightings[order[np.searchsorted(assignments[order], np.arange(len(self)))]]
        columns = (
            *nearest.lat_lon.T,
            nearest.bearing_deg,
            nearest.elevation_deg,
            nearest.depth_m,
            nearest.object_class,
            nearest.image,
        )
        keys = (
            f"{lat:.7f} {lon:.7f} {bearing:.2f} {elevation:.2f} {depth:.2f} {class_name} {image}"
            for lat, lon, bearing, elevation, depth, class_name, image in zip(
                *(column.tolist() for column in columns), strict=True
            )
        )
        return [
            _ID_PREFIX + hashlib.sha256(key.encode()).hexdigest()[:_ID_DIGIT_COUNT] for key in keys
        ]


@dataclass(frozen=True, slots=True, eq=False)
class Coverage:
    """What a survey searched: for (K,) `class_names`, from cameras at (C, 2) `camera_lat_lon`."""

    camera_lat_lon: FloatArray
    class_names: Array


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class LabelledImage:
    """A training example of the segmenter.

    Attributes:
        pixels: (H, W, 3) RGB.
        elevations_deg: (H,) the elevation of each row.
        labels: (H / 2, W / 2) 0 for the background, classes from 1, or `IGNORE_LABEL`.
        ranges_m: (H / 2, W / 2) the distance along the ground, or NaN.
    """

    pixels: Pixels
    elevations_deg: FloatArray
    labels: Array
    ranges_m: FloatArray


def factorize_strings(strings: Array) -> tuple[Array, IntArray]:
    """Return the sorted distinct values of (N,) `strings`, and (N,) the index of each among them.

    >>> values, indices = factorize_strings(np.array(["tree", "bin", "tree"], object))
    >>> values.tolist(), indices.tolist()
    (['bin', 'tree'], [1, 0, 1])
    """
    values = sorted(set(strings.tolist()))
    indices_by_value = {value: index for index, value in enumerate(values)}
    indices = np.fromiter(map(indices_by_value.get, strings.tolist()), int, len(strings))
    return np.array(values, object), indices
