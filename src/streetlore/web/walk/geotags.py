"""The routes for reviewing geotagged objects."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from fastapi import FastAPI, Query, Response

from streetlore.tasks.geotag.output.inspection import (
    compute_ray_segments,
    encode_accepted_objects,
    list_review_objects,
    read_review_object,
    render_crop,
)
from streetlore.views.jpeg import encode_jpeg
from streetlore.web.responses import JpegResponse, JsonObject
from streetlore.web.walk.state import ServerState
from streetlore.world.review import ReviewObject, ReviewStore

_RowId = Annotated[int, Query(ge=0, lt=2**62)]  # SQLite cannot bind more than 64 bits.


@dataclass(frozen=True, slots=True, kw_only=True)
class ObjectUpdate:
    """A reviewer's `verdict` on an object and its new position `lon_lat`; None keeps a value."""

    verdict: str | None = None
    lon_lat: tuple[float, float] | None = None


def add_geotag_routes(app: FastAPI, state: ServerState) -> None:
    """Add to `app` the routes for reviewing the objects in the world of `state`."""
    world_path = state.options.world_path

    @app.get("/geotags")
    def list_objects() -> list[JsonObject]:
        return list(map(_encode_object, list_review_objects(state.get_world())))

    @app.get("/geotag")
    def get_object(row_id: _RowId) -> JsonObject:
        snapshot = state.watcher.get_snapshot()
        review_object = read_review_object(snapshot.world, row_id)
        segments = compute_ray_segments(review_object, snapshot.panoramas_by_hash)
        return _encode_object(review_object) | {"rays": list(map(asdict, segments))}

    @app.post("/geotag")
    def update_object(row_id: _RowId, update: ObjectUpdate) -> JsonObject:
        lat_lon = update.lon_lat[::-1] if update.lon_lat else None
        ReviewStore(world_path).update_object(row_id, update.verdict, lat_lon)
        return get_object(row_id)

    @app.get("/geotag/crop")
    def get_crop(pano_id: str, bearing_deg: float, elevation_deg: float) -> Response:
        pixels = state.watcher.compute_current(
            lambda snapshot: render_crop(
                snapshot.jpeg_cache.pictures, pano_id, bearing_deg, elevation_deg
            )
        )
        return JpegResponse(encode_jpeg(pixels))

    @app.get("/accepted.{extension}")
    def download_accepted_objects(extension: Literal["geojson", "gpkg", "csv", "osm"]) -> Response:
        filename = f"accepted.{extension}"
        return Response(
            encode_accepted_objects(world_path, filename),
            headers={"Content-Disposition": f'attachment; filename="{filename}"'},
            media_type="application/octet-stream",
        )


def _encode_object(review_object: ReviewObject) -> JsonObject:
    landmark = review_object.landmark
    return {
        "row_id": review_object.row_id,
        "object_class": landmark.kind,
        "confidence": review_object.detected_landmark.confidence,
        "lon_lat": [landmark.lon, landmark.lat],
        "verdict": review_object.verdict,
    }
