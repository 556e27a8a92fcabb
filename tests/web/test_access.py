"""The hosts, origins, tokens and request sizes that the server accepts."""

import httpx
import pytest
from fastapi.testclient import TestClient
from helpers import run_cli_error

from streetlore.web.server import create_app

TOKEN = "a1" * 8
FOREIGN_HEADERS = [
    {"Host": "example.org"},
    {"Origin": "http://example.org"},
    {"Sec-Fetch-Site": "cross-site"},
]


def create_client(token=None):
    return TestClient(create_app("walk.html", token), "http://127.0.0.1:8764")


@pytest.mark.parametrize("headers", FOREIGN_HEADERS, ids=lambda headers: next(iter(headers)))
def test_request_from_another_site_is_forbidden(headers):
    client = create_client()
    assert client.get("/pages/walk.css").status_code == 200
    assert client.get("/pages/walk.css", headers=headers).status_code == 403


def test_link_from_another_site_opens_the_page():
    assert create_client().get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


@pytest.mark.parametrize(("token", "expected_status"), [(TOKEN, 200), ("b2" * 8, 401)])
def test_bearer_token_must_match(token, expected_status):
    headers = {"Authorization": f"Bearer {token}"}
    assert create_client(TOKEN).get("/", headers=headers).status_code == expected_status


@pytest.mark.parametrize("options", [("--host", "127.0.0.2"), ("--token", "short")])
def test_other_host_or_weak_token_is_refused(town, options):
    assert "--token" in run_cli_error("serve", town.path, "--port", 0, *options)


@pytest.mark.slow
def test_server_with_a_token_accepts_only_authenticated_same_origin_requests(town, start_server):
    url, _ = start_server("serve", town.path, "--token", TOKEN)
    with httpx.Client(base_url=url) as client:
        assert client.get("/config").status_code == 401
        assert client.get("/?token=wrong").status_code == 401
        assert client.get(f"/?token={TOKEN}", follow_redirects=True).is_success

        assert client.get("/config").headers["cache-control"] == "no-store"
        assert client.get("/config", headers={"Origin": "http://example.org"}).status_code == 403
        assert client.get("/pages/%2e%2e/server.py").status_code == 404
        assert client.post("/corpus", content=iter([b"{}"])).status_code == 413
