"""The response types that the routes share."""

from typing import Any

from fastapi import Response
from fastapi.responses import JSONResponse

JsonObject = dict[str, Any]


class JpegResponse(Response):
    """A response whose content is a JPEG file."""

    media_type = "image/jpeg"


def create_error_response(status_code: int, message: str) -> Response:
    """Return a response with `status_code`, whose `message` the pages show in their status line."""
    # A path or an id in the message may hold lone surrogates, which UTF-8 cannot encode.
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status_code)
