"""The routes for walking: a panorama's record, its image, and prefetching its neighbours."""

from fastapi import FastAPI, Response

from streetlore.core.errors import require_choice
from streetlore.views.jpeg_cache import JpegPrefetcher
from streetlore.web.responses import JpegResponse, JsonObject
from streetlore.web.walk.state import ServerState
from streetlore.world.navigation import (
    find_central_panorama,
    find_nearest_panorama,
    sort_neighbours,
)

_DEFAULT_WIDTH_PX = 2048  # The page requests this at each step,
_HIGH_RESOLUTION_WIDTH_PX = 4096  # and this once the user has stopped.
_PREFETCH_COUNT = 3  # The neighbours nearest to the view direction.
_PUBLIC_FIELDS = (
    "id",
    "lat",
    "lon",
    "heading_deg",
    "captured",
    "credit",
    "licence",
    "blurred",
    "image",
)


def add_panorama_routes(app: FastAPI, state: ServerState) -> None:
    """Add the routes to `app`, and start rendering the initial panorama of the world in `state`."""
    prefetcher = JpegPrefetcher()

    @app.get("/panorama")
    def get_panorama(pano_id: str) -> JsonObject:
        world = state.get_world()
        panorama = world[pano_id]
        links = [
            {"id": neighbour_id, "heading_deg": heading_deg}
            for neighbour_id, heading_deg in world.neighbours(pano_id).items()
        ]
        return {
            **{name: getattr(panorama, name) for name in _PUBLIC_FIELDS},
            "links": links,
            "has_image": world.kind == "painted" or bool(panorama.image),
        }

    @app.get("/panorama/nearest")
    def get_nearest_panorama(lon: float, lat: float) -> JsonObject:
        return {"id": find_nearest_panorama(state.get_world(), lat, lon).id}

    @app.get("/panorama/image")
    def get_image(pano_id: str, width_px: int = _DEFAULT_WIDTH_PX) -> Response:
        valid_widths_px = (_DEFAULT_WIDTH_PX, _HIGH_RESOLUTION_WIDTH_PX)
        require_choice("width_px", str(width_px), map(str, valid_widths_px))
        jpeg = state.watcher.compute_current(
            lambda snapshot: snapshot.jpeg_cache.get_jpeg(pano_id, width_px)
        )
        return JpegResponse(jpeg)

    @app.post("/panorama/prefetch")
    def prefetch_neighbours(pano_id: str, heading_deg: float) -> None:
        snapshot = state.watcher.get_snapshot()
        neighbour_ids = sort_neighbours(snapshot.world, pano_id, heading_deg)[:_PREFETCH_COUNT]
        prefetcher.prefetch_jpegs(snapshot.jpeg_cache, neighbour_ids, _DEFAULT_WIDTH_PX)

    initial_snapshot = state.watcher.get_snapshot()
    if initial_panorama := find_central_panorama(initial_snapshot.world):
        cache = initial_snapshot.jpeg_cache
        prefetcher.prefetch_jpegs(cache, [initial_panorama.id], _DEFAULT_WIDTH_PX)
