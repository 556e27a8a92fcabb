import io
import math
import sqlite3
import threading
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from helpers import run_cli_error
from maps import STREETS, draw_mask, to_lon_lat, write_lines
from PIL import Image

import streetlore

ZOOM = 17
TILE_PX = 256


def project_to_world_px(point_m):
    """Project `point_m` to Web Mercator pixels by the slippy map formula."""
    lon, lat = to_lon_lat(*point_m)
    y_fraction = (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2
    return np.array([(lon + 180) / 360, y_fraction]) * TILE_PX * 2**ZOOM


def render_tiles(lines_m):
    """Return PNG masks of `lines_m` by tile column and row."""
    left, top = (project_to_world_px((0, 0)) // TILE_PX).astype(int).tolist()
    tiles = {}
    for column in range(left, left + 3):
        for row in range(top, top + 3):
            origin_px = TILE_PX * column, TILE_PX * row
            lines_px = [
                [tuple(project_to_world_px(point_m) - origin_px) for point_m in line_m]
                for line_m in lines_m
            ]
            buffer = io.BytesIO()
            mask = draw_mask(lines_px, (TILE_PX, TILE_PX), width_px=7)
            Image.fromarray(mask).convert("RGB").save(buffer, "PNG")
            tiles[column, row] = buffer.getvalue()
    return tiles


@pytest.fixture
def server_url(mask_path):
    """The URL of a loopback server of /mask.tif and of tiles, which supports range requests."""
    files = {f"/{ZOOM}/{x}/{y}.png": png for (x, y), png in render_tiles(STREETS).items()}
    files["/mask.tif"] = mask_path.read_bytes()

    class FileHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(self.send_headers())

        def do_HEAD(self):
            self.send_headers()

        def send_headers(self):
            content = files.get(self.path.partition("?")[0], b"")
            first, _, last = self.headers.get("Range", "0-").removeprefix("bytes=").partition("-")
            body = content[int(first) : int(last or len(content)) + 1]
            status = HTTPStatus.PARTIAL_CONTENT if last else HTTPStatus.OK
            self.send_response(status if content else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Length", len(body))
            byte_range = f"{first}-{int(first) + len(body) - 1}"
            self.send_header("Content-Range", f"bytes {byte_range}/{len(content)}")
            self.end_headers()
            return body

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), FileHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def mbtiles_path(tmp_path):
    path = tmp_path / "mask.mbtiles"
    # MBTiles counts rows from the bottom.
    rows = [(ZOOM, x, 2**ZOOM - 1 - y, png) for (x, y), png in render_tiles(STREETS).items()]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE metadata (name, value)")
        database.execute("INSERT INTO metadata VALUES ('format', 'png')")
        database.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        database.executemany("INSERT INTO tiles VALUES (?, ?, ?, ?)", rows)
    return path


def test_url_mbtiles_and_tile_server_give_the_same_roads(
    tmp_path, truth_path, output_path, server_url, mbtiles_path
):
    square_m = [[(0, 0), (300, 0), (300, 300), (0, 300), (0, 0)]]
    area_path = write_lines(tmp_path / "area.geojson", square_m, geometry_type="Polygon")
    template = server_url + "/{z}/{x}/{y}.png?key=secret"

    for source in (f"{server_url}/mask.tif", mbtiles_path, template):
        streetlore.roads_run(
            source, out=output_path, binary=True, method="segment", area=area_path, zoom=ZOOM
        )

        assert streetlore.roads_score(truth_path, output_path)["apls"] > 0.95
        assert "secret" not in output_path.read_text()


def test_missing_zoom_level_area_or_url_is_reported(output_path, server_url, mbtiles_path):
    def get_error(source, *options):
        return run_cli_error("roads", "run", source, "--out", output_path, *options)

    assert "zoom_level" in get_error(mbtiles_path, "--zoom", 10)
    assert "--area" in get_error(server_url + "/{z}/{x}/{y}.png")
    assert "cannot be read" in get_error(f"{server_url}/missing.tif")
