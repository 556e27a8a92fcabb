"""Overhead images and maps whose roads are known by construction.

Points are metres right and down from a fixed corner in UTM zone 31.
"""

import json
from collections import Counter

import numpy as np
import rasterio
import shapely
from PIL import Image, ImageDraw
from pyproj import Transformer

UTM_CRS = "EPSG:32631"
WEST_M = 500_000
NORTH_M = 5_000_000
FIRST_WAY_ID = 101
# A crossroads, two T-junctions and a dead end, 827 m in all, in a square of 300 m.
STREETS = [
    [(0, 100), (90, 100), (200, 100), (300, 100)],
    [(90, 0), (90, 100), (90, 220), (90, 300)],
    [(200, 100), (210, 180), (260, 250)],
    [(90, 220), (30, 220)],
]
_UTM_TO_LON_LAT = Transformer.from_crs(UTM_CRS, "EPSG:4326", always_xy=True)


def to_lon_lat(x_m, y_m):
    return _UTM_TO_LON_LAT.transform(WEST_M + x_m, NORTH_M - y_m)


def to_metres(lon, lat):
    east_m, north_m = _UTM_TO_LON_LAT.transform(lon, lat, direction="INVERSE")
    return east_m - WEST_M, NORTH_M - north_m


def draw_mask(lines, size_px=(300, 300), width_px=6):
    """Return a mask of `size_px` (width, height) with `lines` at 255, drawn by Pillow."""
    mask = Image.new("L", size_px)
    for line in lines:
        ImageDraw.Draw(mask).line(line, 255, width_px, "curve")
    return np.array(mask)


def draw_photo(lines):
    """Return a grey image of `lines` without pure black, which would be read as missing data."""
    return draw_mask(lines) // 2 + 60


def write_tiff(path, pixels, pixel_m=1.0, **options):
    """Write (H, W) or (H, W, C) `pixels` as a GeoTIFF at the fixed corner, and return `path`."""
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    profile = {
        **dict(zip(("count", "height", "width"), bands.shape, strict=True)),
        "dtype": bands.dtype,
        "crs": UTM_CRS,
        "transform": rasterio.Affine(pixel_m, 0, WEST_M, 0, -pixel_m, NORTH_M),
    }
    with rasterio.open(path, "w", "GTiff", **profile, **options) as dataset:
        dataset.write(bands)
    return path


def write_lines(path, lines, transform=to_lon_lat, geometry_type="LineString"):
    """Write `lines` as GeoJSON with `transform` applied; for a polygon, they are its rings."""
    rings = [[list(transform(*point)) for point in line] for line in lines]
    features = [
        {
            "type": "Feature",
            "properties": {},
            "geometry": {"type": geometry_type, "coordinates": coordinates},
        }
        for coordinates in ([rings] if geometry_type == "Polygon" else rings)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_osm(path, ways):
    """Write `ways`, each as its tags and its points, with ids from 101; node ids are from 1."""
    points = dict.fromkeys(point for _, line in ways for point in line)
    node_ids = {point: node_id for node_id, point in enumerate(points, start=1)}
    elements = [
        '<node id="{}" version="3" lon="{:.7f}" lat="{:.7f}"/>'.format(node_id, *to_lon_lat(*point))
        for point, node_id in node_ids.items()
    ]
    for way_id, (tags, line) in enumerate(ways, start=FIRST_WAY_ID):
        children = [f'<nd ref="{node_ids[point]}"/>' for point in line]
        children += [f'<tag k="{key}" v="{value}"/>' for key, value in tags.items()]
        elements.append(f'<way id="{way_id}" version="2">{"".join(children)}</way>')
    path.write_text(f'<osm version="0.6">{"".join(elements)}</osm>')
    return path


def read_geojson_lines(path):
    features = json.loads(path.read_text())["features"]
    return [shapely.LineString(feature["geometry"]["coordinates"]) for feature in features]


def assert_noded(lines):
    """Assert that `lines` meet only at their ends."""
    assert all(line.is_simple for line in lines)
    assert shapely.get_num_geometries(shapely.node(shapely.MultiLineString(lines))) == len(lines)


def assert_clean_graph(lines):
    """Assert that `lines` are noded and distinct, and that no node has degree 2."""
    assert_noded(lines)
    assert len({line.normalize().wkb for line in lines}) == len(lines)
    assert 2 not in count_node_degrees(lines)


def count_node_degrees(lines):
    """Return the number of nodes of each degree among the ends of the open `lines`."""
    degrees = Counter(line.coords[end] for line in lines if not line.is_closed for end in (0, -1))
    return Counter(degrees.values())
