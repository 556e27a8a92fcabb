"""The routes that editors define: tiles, the part of OpenStreetMap's API in iD, and MapWithAI."""

import threading

from fastapi import FastAPI, Response

from streetlore.api.options import parse_bounding_box
from streetlore.formats.osm.elements import OsmElement
from streetlore.tasks.roads.assistant.queries import query_map_elements, query_mapwithai_xml
from streetlore.tasks.roads.assistant.session import AssistantSession
from streetlore.tasks.roads.assistant.tiles import render_tile_png
from streetlore.web.responses import JsonObject

# The limits are those of openstreetmap.org, so that a saved map can be uploaded there.
_CAPABILITIES = {
    "api": {
        "waynodes": {"maximum": 2000},
        "changesets": {"maximum_elements": 10_000},
        "status": {"api": "online"},
    },
    "policy": {"imagery": {"blacklist": []}},
}


def add_protocol_routes(app: FastAPI, session: AssistantSession, lock: threading.Lock) -> None:
    """Add the editors' routes to `app`. They hold `lock` while they use the map of `session`."""

    @app.get("/api/capabilities.json")
    def get_capabilities() -> JsonObject:
        return _CAPABILITIES

    @app.get("/tiles/{zoom}/{column}/{row}")
    def get_tile(zoom: int, column: int, row: int) -> Response:
        return Response(render_tile_png(session.image, zoom, column, row), media_type="image/png")

    @app.get("/api/0.6/map.json")
    def get_map_elements(bbox: str) -> dict[str, list[OsmElement]]:
        with lock:
            return {"elements": query_map_elements(session, parse_bounding_box(bbox))}

    @app.get("/mapwithai")
    def get_mapwithai_xml(
        bbox: str, crop_bbox: str | None = None, result_type: str = "road"
    ) -> Response:
        box, crop_box = parse_bounding_box(bbox), parse_bounding_box(crop_bbox or bbox)
        with lock:
            xml = query_mapwithai_xml(session, box, crop_box, include_roads="road" in result_type)
        return Response(xml, media_type="application/xml")
