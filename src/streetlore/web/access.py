"""Access control: which hosts, origins and tokens the server accepts."""

import secrets
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from streetlore.core.errors import InputError
from streetlore.web.responses import create_error_response

LOOPBACK_HOST = "127.0.0.1"
_LOCAL_HOSTS = (LOOPBACK_HOST, "localhost", "::1")
_MIN_TOKEN_LENGTH = 16
_MAX_BODY_BYTES = 16 * 2**20


def validate_token(host: str, token: str | None) -> None:
    """Raise `InputError` if `token` is weak, or if it is None and `host` is not this machine."""
    if token is None and host in _LOCAL_HOSTS:
        return
    if not (token and len(token) >= _MIN_TOKEN_LENGTH and token.isascii() and token.isalnum()):
        raise InputError(
            f"Listening on {host} needs a --token of at least {_MIN_TOKEN_LENGTH} letters and "
            f"digits, such as {secrets.token_hex(16)}."
        )


def intercept_request(request: Request, token: str | None) -> Response | None:
    """Return an error or a login redirect for `request`; None if it may reach its route.

    Any site that the user visits can send requests to this server, or resolve its own name to this
    machine. So the origin is always checked, and so is the host name unless there is a `token`.
    """
    if not _is_same_origin(request) or (token is None and not _has_local_host(request)):
        return create_error_response(HTTPStatus.FORBIDDEN, "This server answers only its own page.")
    if not _has_valid_length(request):
        return create_error_response(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"A request must have a Content-Length, of at most {_MAX_BODY_BYTES // 2**20} MB.",
        )
    return None if token is None else _authenticate_request(request, token)


def _is_page_request(request: Request) -> bool:
    return request.method == "GET" and request.scope["path"] == "/"


def _has_local_host(request: Request) -> bool:
    authority = request.headers.get("host", "")
    is_ipv6 = authority.startswith("[")
    host = authority[1:].partition("]")[0] if is_ipv6 else authority.partition(":")[0]
    return host.lower() in _LOCAL_HOSTS


def _is_same_origin(request: Request) -> bool:
    """Return whether `request` comes from this server's page, or only follows a link to it."""
    authority = request.headers.get("host", "")
    if request.headers.get("origin", f"http://{authority}").partition("://")[2] != authority:
        return False
    fetch_site = request.headers.get("sec-fetch-site", "none")
    return fetch_site in ("none", "same-origin") or _is_page_request(request)


def _has_valid_length(request: Request) -> bool:
    if "transfer-encoding" in request.headers:
        return False
    content_length = request.headers.get("content-length", "0")
    return content_length.isdigit() and int(content_length) <= _MAX_BODY_BYTES


def _authenticate_request(request: Request, token: str) -> Response | None:
    """Return None if `request` carries `token`; a link with it is redirected to set the cookie."""
    _, port = request.scope["server"]
    cookie_name = f"streetlore-{port}"  # Browsers share cookies between the ports of one host.
    if _is_page_request(request) and _matches_token(request.query_params.get("token"), token):
        response = RedirectResponse("/")
        response.set_cookie(cookie_name, token, httponly=True, samesite="lax")
        return response
    provided_tokens = (
        request.cookies.get(cookie_name),
        request.headers.get("authorization", "").removeprefix("Bearer "),
    )
    if any(_matches_token(provided_token, token) for provided_token in provided_tokens):
        return None
    return create_error_response(
        HTTPStatus.UNAUTHORIZED, "Open the address that the server printed, with its token."
    )


def _matches_token(provided_token: str | None, token: str) -> bool:
    return secrets.compare_digest((provided_token or "").encode(errors="replace"), token.encode())
