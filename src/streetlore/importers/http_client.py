"""An HTTP client for imagery services, which retries requests and never reveals its token."""

import json
from functools import partial
from typing import Any

import httpx

from streetlore.core.errors import InputError
from streetlore.core.retry import TRANSIENT_STATUS_CODES, AttemptError, RetryPolicy
from streetlore.views.jpeg import MAX_FILE_BYTES

# The delays add up to just over a minute, which outlasts a per-minute rate limit.
_RETRY_POLICY = RetryPolicy(
    max_attempt_count=6, initial_delay_s=0.5, backoff_factor=3.0, max_delay_s=120.0
)
_TIMEOUT_S = 60  # For each network operation, and not for a whole download.
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")  # Traffic to them stays on this machine.
_MAX_CAUSE_CHARACTERS = 200  # Of the server's own error message.


class ServiceError(InputError):
    """A request failed permanently."""


class ApiClient:
    """A client for the API at `api_url`. `token` is sent in a header, and to that origin only."""

    def __init__(self, api_url: str, token: str | None = None) -> None:
        self._base_url = _parse_base_url(api_url)
        is_unencrypted = self._base_url.scheme == "http"
        if token and is_unencrypted and self._base_url.host not in _LOOPBACK_HOSTS:
            raise InputError(f"{api_url}: the token would be sent unencrypted. Use https.")
        self._token = token
        self._client = httpx.Client(
            timeout=_TIMEOUT_S,
            follow_redirects=True,
            headers={"User-Agent": "Streetlore"},
            event_hooks={"request": [self._validate_request_url]},
        )

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def fetch_json(self, path: str, query: dict[str, str | int] | None = None) -> dict[str, Any]:
        """Return the JSON object at `path`, relative to the API, with the parameters `query`."""
        url = self._base_url.join(path)
        is_authorized = self._token and _get_origin(url) == _get_origin(self._base_url)
        headers = {"Authorization": f"OAuth {self._token}"} if is_authorized else {}
        body = self._fetch_with_retries(url.copy_merge_params(query) if query else url, headers)
        document = _parse_json_object(body)
        if document is None:
            raise ServiceError(f"{self._base_url}: the response is not a JSON object. Check --api.")
        return document

    def download_file(self, url: str) -> bytes:
        """Return the content at `url`, which the API returned. The token is not sent."""
        try:
            return self._fetch_with_retries(self._base_url.join(url), {})
        except httpx.InvalidURL:
            raise ServiceError(f"{self._base_url}: it returned an invalid URL") from None

    def _fetch_with_retries(self, url: httpx.URL, headers: dict[str, str]) -> bytes:
        try:
            return _RETRY_POLICY.call_with_retries(partial(self._fetch_once, url, headers))
        except AttemptError as error:
            # A server may quote the token that it rejects.
            cause = str(error).replace(self._token, "<token>") if self._token else str(error)
            raise ServiceError(
                f"{url.host}: the request failed ({cause[:_MAX_CAUSE_CHARACTERS]!r}). "
                "Check the URL and any token, or try later"
            ) from None

    def _fetch_once(self, url: httpx.URL, headers: dict[str, str]) -> bytes:
        try:
            with self._client.stream("GET", url, headers=headers) as response:
                body = _read_body(response)
        except httpx.RequestError as error:
            raise AttemptError(type(error).__name__) from None
        if response.is_success:
            return body
        # Mapillary describes a failure in this object, and flags its rate limit as transient.
        details = (_parse_json_object(body) or {}).get("error")
        details = details if isinstance(details, dict) else {}
        raise AttemptError(
            f"HTTP {response.status_code} {details.get('message', '')}".strip(),
            is_transient=response.status_code in TRANSIENT_STATUS_CODES
            or bool(details.get("is_transient")),
            retry_after=response.headers.get("Retry-After", ""),
        )

    def _validate_request_url(self, request: httpx.Request) -> None:
        """Keep a response from directing `request` to an HTTP service on the user's network."""
        url = request.url
        is_api_host = (url.scheme, url.host) == (self._base_url.scheme, self._base_url.host)
        if url.scheme != "https" and not is_api_host:
            raise ServiceError(
                f"{self._base_url}: it pointed to {url.host!r} without https, which is not followed"
            )


def _parse_base_url(api_url: str) -> httpx.URL:
    try:
        url = httpx.URL(api_url.rstrip("/") + "/")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or url.query or url.userinfo:
        # The value is not quoted, because it may hold a secret.
        raise InputError("--api must be an http or https URL with no query or password.")
    return url


def _get_origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _read_body(response: httpx.Response) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            raise ServiceError(
                f"{response.url.host}: the response exceeds {MAX_FILE_BYTES >> 20} MB"
            )
    return bytes(body)


def _parse_json_object(body: bytes) -> dict[str, Any] | None:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
