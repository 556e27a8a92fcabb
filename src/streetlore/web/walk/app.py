"""The app of `serve`, and the routes that describe the world as a whole."""

from urllib.parse import urlsplit

from fastapi import FastAPI, Response

from streetlore.core.errors import InputError
from streetlore.web.responses import JsonObject
from streetlore.web.server import create_app
from streetlore.web.walk.corpus import add_corpus_routes
from streetlore.web.walk.episodes import add_courier_routes, add_follow_routes
from streetlore.web.walk.geotags import add_geotag_routes
from streetlore.web.walk.locate import add_locate_routes
from streetlore.web.walk.panoramas import add_panorama_routes
from streetlore.web.walk.privacy import add_privacy_routes
from streetlore.web.walk.state import ServeOptions, ServerState
from streetlore.world.navigation import find_central_panorama


def create_walk_app(options: ServeOptions, token: str | None) -> FastAPI:
    """Return the app for the world in `options`. If `token` is provided, requests must carry it."""
    state = ServerState(options)
    snapshot = state.watcher.get_snapshot()
    if not len(snapshot.world):
        raise InputError(f"{options.world_path}: the world has no panoramas. Import some.")
    if options.routes_path:  # An invalid file is reported at startup, not at the first click.
        snapshot.route_catalogue.validate_files()
    _ = snapshot.graph_json  # Computed before a browser requests it.

    app = create_app("walk.html", token, _parse_origin(options.basemap_url))
    _add_world_routes(app, state)
    add_panorama_routes(app, state)
    add_courier_routes(app, state)
    add_follow_routes(app, state)
    add_locate_routes(app, state)
    add_geotag_routes(app, state)
    add_privacy_routes(app, state)
    add_corpus_routes(app, state)
    return app


def _parse_origin(url: str | None) -> str:
    """Return the scheme and authority of `url`; "" if there is no `url`."""
    if not url:
        return ""
    components = urlsplit(url)
    return f"{components.scheme}://{components.netloc}"


def _add_world_routes(app: FastAPI, state: ServerState) -> None:
    options = state.options

    @app.get("/config")
    def get_config() -> JsonObject:
        world = state.get_world()
        panorama = find_central_panorama(world)  # None after a takedown of the last one.
        return {
            "world_name": world.path.resolve().name,
            "world_kind": world.kind,
            "replay_sources": [*options.run_paths, *(["paths"] if options.paths_path else [])],
            "basemap_url": options.basemap_url,
            "initial_pano_id": panorama.id if panorama else None,
            "initial_lon_lat": [panorama.lon, panorama.lat] if panorama else [0, 0],
        }

    @app.get("/version")
    def get_version(pano_id: str = "") -> JsonObject:
        """Return what a page polls to learn that its graph, review or `pano_id` is outdated."""
        world = state.get_world()
        return {
            "fingerprint": world.fingerprint,
            "file_versions": str(state.watcher.read_file_versions()),
            "pano_count": len(world),
            "is_present": pano_id in world,
            "image_digest": world[pano_id].image if pano_id in world else None,
        }

    @app.get("/graph")
    def get_graph() -> Response:
        return Response(state.watcher.get_snapshot().graph_json, media_type="application/json")
