"""The routes for reviewing privacy: a photo and its status, blurring, checking and takedowns."""

from dataclasses import asdict, dataclass

from fastapi import FastAPI, Response

from streetlore.api.privacy import world_remove
from streetlore.core.errors import InputError
from streetlore.privacy.review import (
    blur_box,
    encode_review_photo,
    get_review_status,
    mark_checked,
    unmark_checked,
)
from streetlore.web.responses import JpegResponse, JsonObject
from streetlore.web.walk.state import ServerState


@dataclass(frozen=True, slots=True, kw_only=True)
class PrivacyRequest:
    """A change to one panorama.

    Attributes:
        pano_id: The panorama's id.
        box: For a blur: left, top, right and bottom, in fractions of the photo.
        image_digest: For a check: the digest of the photo that was displayed.
        is_confirmed: For a takedown: whether the reviewer has confirmed it.
    """

    pano_id: str
    box: tuple[float, float, float, float] = (0, 0, 0, 0)
    image_digest: str | None = None
    is_confirmed: bool = False


def add_privacy_routes(app: FastAPI, state: ServerState) -> None:
    """Add to `app` the routes for reviewing the photos in the world of `state`."""

    @app.get("/privacy")
    def get_status(pano_id: str) -> JsonObject:
        status = state.watcher.compute_current(
            lambda snapshot: get_review_status(snapshot.world, pano_id)
        )
        # JSON would otherwise encode these named tuples as arrays.
        return asdict(status) | {
            "blurred_boxes": [box._asdict() for box in status.blurred_boxes],
            "uncertain_boxes": [box._asdict() for box in status.uncertain_boxes],
        }

    @app.get("/privacy/photo")
    def get_photo(pano_id: str) -> Response:
        jpeg = state.watcher.compute_current(
            lambda snapshot: encode_review_photo(snapshot.world, pano_id)
        )
        return JpegResponse(jpeg)

    @app.post("/privacy/blur")
    def blur_photo(request: PrivacyRequest) -> None:
        with state.edit_lock:
            blur_box(state.get_world(), request.pano_id, request.box)

    @app.post("/privacy/check")
    def check_photo(request: PrivacyRequest) -> None:
        with state.edit_lock:
            mark_checked(state.get_world(), request.pano_id, request.image_digest)

    @app.post("/privacy/uncheck")
    def uncheck_photo(request: PrivacyRequest) -> None:
        with state.edit_lock:
            unmark_checked(state.get_world(), request.pano_id)

    @app.post("/privacy/remove")
    def remove_panorama(request: PrivacyRequest) -> JsonObject:
        if not request.is_confirmed:
            raise InputError(
                f"A takedown of {request.pano_id!r} cannot be undone, so is_confirmed must be true."
            )
        with state.edit_lock:
            return dict(world_remove(state.options.world_path, pano=request.pano_id))
