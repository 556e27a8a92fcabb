"""The routes for writing a corpus: extending a route along the graph, and saving it."""

from fastapi import FastAPI

from streetlore.api.corpus import RouteDraft, append_route
from streetlore.web.responses import JsonObject
from streetlore.web.walk.state import ServerState
from streetlore.world.navigation import find_path_nodes, get_lon_lat


def add_corpus_routes(app: FastAPI, state: ServerState) -> None:
    """Add to `app` the routes that append to the corpus in the options of `state`."""
    corpus_path = state.options.corpus_path

    @app.get("/shortest-path")
    def get_shortest_path(start_id: str, goal_id: str) -> list[JsonObject]:
        world = state.get_world()
        return [
            {"id": world.panoramas[node].id, "lon_lat": get_lon_lat(world, node)}
            for node in find_path_nodes(world, start_id, goal_id)
        ]

    @app.post("/corpus")
    def save_route(draft: RouteDraft) -> JsonObject:
        with state.edit_lock:
            route_id = append_route(corpus_path, state.get_world(), draft)
        return {"route_id": route_id, "filename": corpus_path.name}
