"""What a reviewer inspects: a world's located objects, with their rays and their crops."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streetlore.core.arrays import Pixels
from streetlore.core.errors import InputError, require_range
from streetlore.geo.projections import WGS84
from streetlore.views.lens import Lens
from streetlore.views.pictures import Pictures
from streetlore.views.viewer import render_views
from streetlore.world.records import Panorama
from streetlore.world.review import ReviewObject, ReviewStore
from streetlore.world.store import World

_CROP_LENS = Lens(128, 160, 20)  # Portrait, and 20 degrees wide: most objects are posts.
_CROP_PITCH_OFFSET_DEG = 6.0  # A ray points at its object's top, so the crop is centred below it.
_RAY_OVERSHOOT_M = 4  # Rays are drawn past their object, to show where they cross.


@dataclass(frozen=True, slots=True, kw_only=True)
class RaySegment:
    """One detection of an object, as a line on the map.

    Attributes:
        pano_id: The camera's panorama; None for a camera outside the world.
        bearing_deg: Clockwise from north.
        elevation_deg: Above the horizon; 0 if it was not recorded.
        range_m: From the camera to the object's detected position.
        lon_lats: The camera's position, and the point on the ray a little past the object.
    """

    pano_id: str | None
    bearing_deg: float
    elevation_deg: float
    range_m: float
    lon_lats: tuple[tuple[float, float], tuple[float, float]]


def list_review_objects(world: World) -> list[ReviewObject]:
    """Return the objects under review in `world`, after adding any landmarks that are not."""
    review = ReviewStore(world.path)
    if landmarks := world.read_stored_landmarks():  # Those of an imported release have no review.
        review.record_landmarks(landmarks, None)
    return review.read_objects()


def read_review_object(world: World, row_id: int) -> ReviewObject:
    """Return the object with `row_id` in the review of `world`."""
    if review_objects := ReviewStore(world.path).read_objects(row_id):
        return review_objects[0]
    raise InputError(
        f"Object {row_id} is not in the review: a later geotag run did not detect it. "
        "Reload the page."
    )


def compute_ray_segments(
    review_object: ReviewObject, panoramas_by_hash: Mapping[str, Panorama]
) -> list[RaySegment]:
    """Return the rays of `review_object`, nearest first.

    A ray is omitted if its panorama is not in `panoramas_by_hash`, because it was taken down.
    """
    landmark = review_object.detected_landmark
    segments = []
    for ray in review_object.rays:
        if not isinstance(ray.camera, str):
            pano_id, (lat, lon) = None, ray.camera
        elif panorama := panoramas_by_hash.get(ray.camera):
            pano_id, lat, lon = panorama.id, panorama.lat, panorama.lon
        else:
            continue
        _, _, range_m = WGS84.inv(lon, lat, landmark.lon, landmark.lat)
        end_lon, end_lat, _ = WGS84.fwd(lon, lat, ray.bearing_deg, range_m + _RAY_OVERSHOOT_M)
        segments.append(
            RaySegment(
                pano_id=pano_id,
                bearing_deg=ray.bearing_deg,
                elevation_deg=ray.elevation_deg or 0.0,
                range_m=range_m,
                lon_lats=((lon, lat), (end_lon, end_lat)),
            )
        )
    return sorted(segments, key=lambda segment: segment.range_m)


def render_crop(
    pictures: Pictures, pano_id: str, bearing_deg: float, elevation_deg: float
) -> Pixels:
    """Return a crop of the object whose top is at `bearing_deg`, `elevation_deg` in `pano_id`."""
    require_range("elevation_deg", elevation_deg, -90, 90)
    pitch_deg = max(elevation_deg - _CROP_PITCH_OFFSET_DEG, -90)
    views = render_views(pictures, pano_id, _CROP_LENS, np.array([bearing_deg]), pitch_deg)
    return np.asarray(views[0])


def encode_accepted_objects(world_path: Path, filename: str) -> bytes:
    """Return the accepted objects of the world at `world_path`, as the content of `filename`."""
    from streetlore.tasks.geotag.output.writer import export_accepted_objects

    with tempfile.TemporaryDirectory() as temporary_directory:
        output_path = Path(temporary_directory) / filename
        export_accepted_objects(world_path, output_path)
        return output_path.read_bytes()
