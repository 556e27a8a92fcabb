"""GPX tracks and StreetLearn releases whose correct import is known by construction."""

import io
from datetime import UTC, datetime, timedelta

from helpers import ORIGIN, SPHERE, offset_lat_lon, write_graph
from PIL import Image

import streetlore

TRACK_START = datetime(2024, 7, 1, 8, 0, tzinfo=UTC)
TRACK_SPEED_M_PER_S = 5
NODE_IDS = [f"n{node}" for node in range(5)]
NODE_SPACING_M = 10.01
GREY_STEP = 50  # The image of each node has this grey level times the node's index.


def write_gpx(path, *segments):
    """Write a northbound track. Each of `segments` lists its points' seconds after the start."""

    def format_point(offset_s):
        lat, lon = offset_lat_lon(0, TRACK_SPEED_M_PER_S * offset_s)
        timestamp = f"{TRACK_START + timedelta(seconds=offset_s):%Y-%m-%dT%H:%M:%SZ}"
        return f'<trkpt lat="{lat}" lon="{lon}"><ele>12</ele><time>{timestamp}</time></trkpt>'

    body = "".join(
        f"<trkseg>{''.join(map(format_point, offsets_s))}</trkseg>" for offsets_s in segments
    )
    path.write_text(f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk>{body}</trk></gpx>')
    return path


def measure_distances_m(world_path):
    """Return the geodesic distance from `ORIGIN` of each panorama in `world_path`, by id."""
    return {
        panorama.id: SPHERE.inv(*ORIGIN[::-1], panorama.lon, panorama.lat)[2]
        for panorama in streetlore.World(world_path).panoramas
    }


def encode_node_image(node):
    """Return a uniform JPEG for `node`. Like one of StreetLearn's sizes, it is not 2:1."""
    buffer = io.BytesIO()
    Image.new("RGB", (128, 32), (GREY_STEP * node,) * 3).save(buffer, "JPEG")
    return buffer.getvalue()


def write_text_release(parent_directory, name="jpegs_town_2019"):
    """Write a northbound street of `NODE_IDS` that face west, in the 2019 text format."""
    nodes = range(len(NODE_IDS))
    directory = write_graph(
        parent_directory / name,
        [(0, NODE_SPACING_M * node) for node in nodes],
        [(node, node + 1) for node in nodes[:-1]],
    )
    nodes_path = directory / "nodes.txt"
    nodes_path.write_text(nodes_path.read_text().replace(",0,", ",270,"))
    for node, pano_id in enumerate(NODE_IDS):
        (directory / f"{pano_id}.jpg").write_bytes(encode_node_image(node))
    return directory
