"""The server of both pages: its security headers, its error responses, and running it."""

import logging
import mimetypes
import socket
import sys
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from streetlore.core.errors import InputError, StreetloreError, require_range
from streetlore.web.access import intercept_request
from streetlore.web.responses import create_error_response

logger = logging.getLogger(__name__)

_PAGES_DIRECTORY = Path(__file__).parent / "pages"
_MAX_PORT = 65535
_SHUTDOWN_TIMEOUT_S = 5  # Requests that are still running after this are cancelled.


def create_app(page_filename: str, token: str | None = None, tile_origin: str = "") -> FastAPI:
    """Return an app that serves a page at its root, and the pages' static files.

    Args:
        page_filename: The page's HTML file in `pages/`.
        token: If provided, every request must carry it, and may name any host.
        tile_origin: The one other origin that the page may fetch images from, if any.
    """
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    security_headers = _build_security_headers(tile_origin)

    @app.middleware("http")
    async def guard_request(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = intercept_request(request, token) or await call_next(request)
        response.headers.update(security_headers)
        return response

    @app.exception_handler(StreetloreError)
    @app.exception_handler(OSError)
    def report_error(_: Request, error: Exception) -> Response:
        return create_error_response(HTTPStatus.BAD_REQUEST, str(error))

    @app.exception_handler(RequestValidationError)
    def report_invalid_request(_: Request, error: RequestValidationError) -> Response:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))
        return create_error_response(HTTPStatus.BAD_REQUEST, f"{field_path}: {first_error['msg']}.")

    @app.get("/")
    def get_page() -> Response:
        return FileResponse(_PAGES_DIRECTORY / page_filename)

    for suffix in (".js", ".mjs"):  # Windows' registry may map these to another type.
        mimetypes.add_type("text/javascript", suffix)
    app.mount("/pages", StaticFiles(directory=_PAGES_DIRECTORY))
    return app


def open_listener(host: str, port: int) -> socket.socket:
    """Return a socket that listens on `host` and `port`; 0 selects any free port."""
    require_range("port", port, 0, _MAX_PORT)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used on {host} ({error.strerror}). Name another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(
    app: FastAPI, listener: socket.socket, token: str | None, *, should_open_browser: bool
) -> str:
    """Serve `app` on `listener` until interrupted, and return its URL without `token`."""
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    login_url = f"{url}?token={token}" if token else url
    logger.info("Open %s in a browser. Ctrl-C stops the server.", login_url)
    if should_open_browser and sys.stderr.isatty():
        webbrowser.open(login_url)
    config = uvicorn.Config(
        app, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_S
    )
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    return url


def _build_security_headers(tile_origin: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": (
            f"default-src 'self'; img-src 'self' data: blob: {tile_origin}; "
            f"connect-src 'self' data: {tile_origin}; worker-src 'self' blob:; "
            "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'"
        ),
        "Cache-Control": "no-store",  # An image may be blurred or taken down at any time.
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "strict-origin",
        "X-Content-Type-Options": "nosniff",
    }
