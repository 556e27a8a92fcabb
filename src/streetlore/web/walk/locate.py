"""The route that resolves a description, and returns its heat map on the panorama."""

import base64
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from fastapi import FastAPI

from streetlore.pretrained.model_ids import OWL_VIT_MODEL_ID
from streetlore.tasks.locate.data import validate_sentence
from streetlore.views.jpeg import encode_jpeg
from streetlore.web.responses import JsonObject
from streetlore.web.walk.state import ServerState, WorldSnapshot

if TYPE_CHECKING:
    from streetlore.tasks.locate.predict.resolver import DescriptionResolver


@dataclass(frozen=True, slots=True, kw_only=True)
class LocateRequest:
    """A `sentence` that describes a point in the panorama `pano_id`."""

    pano_id: str
    sentence: str


def add_locate_routes(app: FastAPI, state: ServerState) -> None:
    """Add the route to `app`. It uses the locate run in `state`, or else OWL-ViT."""

    @cache
    def load_resolver() -> "DescriptionResolver":
        from streetlore.core.devices import select_device
        from streetlore.tasks.locate.predict.resolver import DescriptionResolver

        model = state.options.run_paths.get("locate", OWL_VIT_MODEL_ID)
        return DescriptionResolver(str(model), None, select_device(state.options.device_name))

    @app.post("/locate")
    def locate_description(request: LocateRequest) -> JsonObject:
        from streetlore.tasks.locate.plot import render_heatmap

        sentence = validate_sentence(request.sentence)

        def build_response(snapshot: WorldSnapshot) -> JsonObject:
            with state.inference_lock:
                distribution, estimate = load_resolver().resolve_description(
                    snapshot.world, request.pano_id, sentence
                )
            heatmap = render_heatmap(snapshot.jpeg_cache.pictures, request.pano_id, distribution)
            jpeg_base64 = base64.b64encode(encode_jpeg(heatmap)).decode()
            return {**estimate, "heatmap_url": f"data:image/jpeg;base64,{jpeg_base64}"}

        return state.watcher.compute_current(build_response)
