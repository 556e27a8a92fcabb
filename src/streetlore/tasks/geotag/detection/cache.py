"""The cache of each panorama's detections, and the schemas of its key and its files."""

import json

from streetlore.tasks.geotag.detection.interfaces import PanoramaDetection
from streetlore.tasks.geotag.detection.pipeline import DetectionPipeline
from streetlore.world.derived_cache import DerivedFileCache
from streetlore.world.records import Panorama
from streetlore.world.store import World

_CACHE_NAME = "sightings"
# Increase this when the same models would give other detections, or when a schema changes.
_CACHE_VERSION = 1
# A file is a JSON array of rows. A row is an array of these fields, in this order.
_STORED_FIELDS = (
    "object_class",
    "score",
    "azimuth_deg",
    "elevation_deg",
    "range_m",
    "left_deg",
    "width_deg",
    "top_deg",
    "bottom_deg",
    "is_truncated",
)


class DetectionCache:
    """The detections of `pipeline` in `world`. Those of a user's callable are not stored."""

    def __init__(self, world: World, pipeline: DetectionPipeline) -> None:
        key = _build_cache_key(pipeline)
        self._files = None if key is None else DerivedFileCache(world, _CACHE_NAME, key)

    def read_detections(self, panorama: Panorama) -> list[PanoramaDetection] | None:
        """Return the detections in `panorama`, or None if their file is absent or corrupt."""
        if self._files is None:
            return None
        try:
            rows = json.loads(self._files.get_path(panorama, ".json").read_bytes())
            return [
                PanoramaDetection(**dict(zip(_STORED_FIELDS, row, strict=True))) for row in rows
            ]
        except (OSError, ValueError, TypeError):
            return None

    def write_detections(self, panorama: Panorama, detections: list[PanoramaDetection]) -> None:
        """Store `detections` as those of `panorama`."""
        if self._files is not None:
            rows = [[getattr(item, name) for name in _STORED_FIELDS] for item in detections]
            path = self._files.get_path(panorama, ".json")
            self._files.write_file(panorama, path, json.dumps(rows).encode())


def _build_cache_key(pipeline: DetectionPipeline) -> list[object] | None:
    """Return all that the detections of `pipeline` depend on, or None if that is unknown.

    The schema is `[version, [[[detector, [class, ...]], ...], range method, camera height]]`.
    """
    estimator = pipeline.range_estimator
    if not (estimator.fingerprint and all(loaded.fingerprint for loaded in pipeline.detectors)):
        return None
    detectors = [[loaded.fingerprint, list(loaded.class_names)] for loaded in pipeline.detectors]
    return [_CACHE_VERSION, [detectors, estimator.fingerprint, float(estimator.camera_height_m)]]
