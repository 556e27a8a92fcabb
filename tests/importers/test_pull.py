"""`world pull`, against a local server that enforces both services' documented limits."""

import io
import json
import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from helpers import run_cli, run_cli_error, run_cli_json, snapshot_directory
from PIL import Image

import streetlore
from streetlore.importers.catalogues.mapillary import TOKEN_VARIABLE
from streetlore.importers.http_client import ApiClient
from streetlore.importers.pull import CATALOGUE_CLASSES

TOKEN = "MLY|123|secret-token"  # noqa: S105
BBOX = "-0.012,51.500,0.012,51.503"
# An eastbound street with an image about every 50 m. An image's grey level equals its id.
LON_LAT_BY_ID = {str(100 + index): (-0.011 + 0.00074 * index, 51.501) for index in range(30)}
NO_GEOMETRY_ID = "101"
NO_METADATA_ID = "102"
EXPIRED_URL_ID = "105"
MAX_ITEM_COUNT = 8  # Fewer than the images, so that the box must be subdivided.


class MockServer(ThreadingHTTPServer):
    """Serves Panoramax under /stac and Mapillary under /graph.

    Attributes:
        requests: The path and the Authorization header of each request received.
        queued_responses: The status, body and any headers to return for the next requests.
        forbidden_ids: The images whose download fails.
        url_overrides: The image URL to list, by id.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.requests = []
        self.queued_responses = []
        self.forbidden_ids = set()
        self.url_overrides = {}

    def list_image_requests(self):
        return [request for request in self.requests if request[0].startswith("/images/")]


class MockHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        authorization = self.headers["Authorization"]
        self.server.requests.append((self.path, authorization))
        if self.server.queued_responses:
            self.send_body(*self.server.queued_responses.pop(0))
        elif url.path.startswith("/images/"):
            self.send_image(url.path.removeprefix("/images/"), query)
        elif url.path == "/stac/search":
            items = [
                make_stac_item(image_id, self.server.url_overrides.get(image_id))
                for image_id in search_image_ids(query, default_limit=10)
            ]
            self.send_body(200, {"features": items})
        elif authorization != f"OAuth {TOKEN}":
            error = {"message": f"Invalid token {authorization}", "code": 190}
            self.send_body(401, {"error": error})
        elif url.path == "/graph/images":
            self.send_mapillary_items(query)
        else:
            self.send_body(200, {"thumb_original_url": f"/images/{url.path.rpartition('/')[2]}"})

    def send_body(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def send_image(self, image_id, query):
        if "expired" in query or image_id in self.server.forbidden_ids:
            self.send_body(403, b"")
            return
        buffer = io.BytesIO()
        Image.new("RGB", (64, 32), (int(image_id),) * 3).save(buffer, "JPEG")
        self.send_body(200, buffer.getvalue())

    def send_mapillary_items(self, query):
        west, _, east, _ = map(float, query["bbox"].split(","))
        if east - west > 0.01:
            self.send_body(500, {"error": {"message": "Reduce the amount of data"}})
            return
        fields = query["fields"].split(",")
        items = [
            {key: value for key, value in make_mapillary_item(image_id).items() if key in fields}
            for image_id in search_image_ids(query, default_limit=2000)
        ]
        self.send_body(200, {"data": items})


@contextmanager
def run_mock_server():
    with MockServer() as mock_server:
        threading.Thread(target=mock_server.serve_forever, args=(0.01,), daemon=True).start()
        yield mock_server
        mock_server.shutdown()


def search_image_ids(query, default_limit):
    west, south, east, north = map(float, query["bbox"].split(","))
    image_ids = [
        image_id
        for image_id, (lon, lat) in LON_LAT_BY_ID.items()
        if west <= lon <= east and south <= lat <= north
    ]
    return image_ids[: int(query.get("limit", default_limit))]


def make_stac_item(image_id, image_url):
    properties = {
        "view:azimuth": 90,
        "license": "etalab-2.0",
        "geovisio:producer": "Camille",
        "datetime": f"2023-05-01T09:00:{int(image_id) - 100:02d}+00:00",
        "pers:interior_orientation": {"field_of_view": 360},
    }
    return {
        "id": image_id,
        "collection": "c1",
        "geometry": None
        if image_id == NO_GEOMETRY_ID
        else {"coordinates": LON_LAT_BY_ID[image_id]},
        "properties": {"license": None} if image_id == NO_METADATA_ID else properties,
        "assets": {"hd": {"href": image_url or f"/images/{image_id}"}},
    }


def make_mapillary_item(image_id):
    url_query = "?expired=1" if image_id == EXPIRED_URL_ID else ""
    item = {
        "id": image_id,
        "geometry": {"coordinates": LON_LAT_BY_ID[image_id]},
        "thumb_original_url": f"/images/{image_id}{url_query}",
    }
    metadata = {
        "computed_compass_angle": 91.5,
        "compass_angle": 3,
        "camera_type": "spherical",
        "creator": {"username": "sam"},
        "sequence": "s",
        "captured_at": 1.7e12 + int(image_id),
    }
    return item if image_id == NO_METADATA_ID else item | metadata


def make_pull_command(server, world_path, service):
    api_path = "stac" if service == "panoramax" else "graph"
    api_url = f"http://127.0.0.1:{server.server_port}/{api_path}"
    options = ("--from", service, "--bbox", BBOX, "--api", api_url, "--link-within", 60)
    return "world", "pull", world_path, *options


@pytest.fixture(autouse=True)
def retry_delays_s(monkeypatch):
    """The delays before retries, which are recorded instead of waited for."""
    delays_s = []
    monkeypatch.setattr(time, "sleep", delays_s.append)
    return delays_s


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    for variable in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(variable, "*")
    for catalogue_class in CATALOGUE_CLASSES.values():
        monkeypatch.setattr(catalogue_class, "max_item_count", MAX_ITEM_COUNT)
    with run_mock_server() as mock_server:
        yield mock_server


@pytest.mark.slow
def test_panoramax_pull_subdivides_retries_and_resumes(server, tmp_path, retry_delays_s):
    server.queued_responses = [(503, b"busy"), (429, b"", {"Retry-After": 7})]
    server.forbidden_ids = {"103"}
    command = make_pull_command(server, tmp_path / "world", "panoramax")

    result = run_cli_json(*command)

    assert retry_delays_s == [0.5, 7]
    world = streetlore.World(tmp_path / "world")
    skipped_ids = [NO_GEOMETRY_ID, "103"]
    assert {panorama.id for panorama in world.panoramas} == LON_LAT_BY_ID.keys() - skipped_ids
    assert [entry["file"] for entry in result["skipped"]] == skipped_ids
    photo = world["110"]
    assert (photo.credit, photo.licence) == ("Camille, Panoramax", "etalab-2.0")
    assert (photo.heading_deg, photo.blurred) == (90, "source")
    assert world.neighbours("110").keys() == {"109", "111"}
    assert streetlore.Pictures(world).picture("110", 16).mean() == pytest.approx(110, abs=1)

    server.forbidden_ids.clear()
    server.requests.clear()
    assert run_cli_json(*command)["imported"] == 1
    assert server.list_image_requests() == [("/images/103", None)]


def test_mapillary_pull_is_tiled_and_sends_the_token_only_to_the_api(server, tmp_path):
    server.queued_responses = [(403, {"error": {"code": 4, "is_transient": True}})]
    world_path = tmp_path / "world"

    exit_code, stdout, stderr = run_cli(*make_pull_command(server, world_path, "mapillary"))

    world = streetlore.World(world_path)
    assert (exit_code, len(world)) == (0, len(LON_LAT_BY_ID))
    assert (world["110"].credit, world["110"].licence) == ("sam, Mapillary", "CC-BY-SA-4.0")
    assert (world["110"].heading_deg, world[NO_METADATA_ID].heading_source) == (91.5, "unknown")
    assert {authorization for _, authorization in server.list_image_requests()} == {None}
    assert "secret" not in stdout + stderr + "".join(path for path, _ in server.requests)
    assert not any(b"secret" in content for content in snapshot_directory(world_path).values())


def test_token_is_not_sent_to_a_page_url_on_another_origin(server):
    client = ApiClient(f"http://127.0.0.1:{server.server_port}/graph", TOKEN)
    with run_mock_server() as other_server, closing(client):
        other_server.queued_responses = [(200, {})]

        client.fetch_json(f"http://127.0.0.1:{other_server.server_port}/page/2")

    assert other_server.requests == [("/page/2", None)]


def test_invalid_token_is_neither_printed_nor_retried(server, tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "wrong-secret")

    message = run_cli_error(*make_pull_command(server, tmp_path / "world", "mapillary"))

    assert "401" in message
    assert "secret" not in message
    assert len(server.requests) == 1
    assert not (tmp_path / "world").exists()


def test_persistent_server_error_fails_after_six_attempts(server, tmp_path, retry_delays_s):
    server.queued_responses = [(503, b"busy")] * 10

    message = run_cli_error(*make_pull_command(server, tmp_path / "world", "panoramax"))

    assert "HTTP 503" in message
    assert len(server.requests) == 6
    assert retry_delays_s == [0.5, 1.5, 4.5, 13.5, 40.5]


def test_image_count_over_the_limit_is_rejected_before_any_download(server, tmp_path):
    command = make_pull_command(server, tmp_path / "world", "panoramax")

    assert "--max-pictures" in run_cli_error(*command, "--max-pictures", 20)
    assert not server.list_image_requests()


def test_http_url_on_another_host_is_not_requested(server, tmp_path):
    # The mock server under another host name, so that a failure could reach nothing else.
    server.url_overrides = {"110": f"http://localhost:{server.server_port}/images/110"}
    command = make_pull_command(server, tmp_path / "world", "panoramax")

    result = run_cli_json(*command, "--heading", "tag")

    assert "without https" in result["skipped"][-1]["reason"]
    assert "/images/110" not in [path for path, _ in server.requests]
