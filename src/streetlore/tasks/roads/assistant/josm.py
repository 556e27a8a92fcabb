"""Integration with JOSM: its remote control, and the protocol of the MapWithAI plugin."""

import hashlib
from collections.abc import Iterable
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from urllib.parse import quote, urlencode

import shapely

from streetlore.core.errors import InputError
from streetlore.formats.osm.elements import OsmElement, format_osm_xml
from streetlore.tasks.roads.assistant.fitting import FittedLine, Vertex
from streetlore.tasks.roads.data.output import OSM_DECIMALS
from streetlore.tasks.roads.imagery.image import OverheadImage

_TIMEOUT_S = 120  # JOSM may ask the mapper for permission before it answers.
_MAX_STABLE_ID = -(2**40)  # Far below the ids that editors assign.
_STABLE_ID_DIGITS = 12  # 48 bits, so that a JavaScript number holds the id exactly.


def send_to_josm(xml: bytes, port: int) -> None:
    """Load OSM `xml` as a new layer in the JOSM that listens on `port` of this machine."""
    # The /import endpoint is not used, because it reports success even if it fetches nothing.
    query = {"new_layer": "true", "layer_name": "Streetlore", "data": xml}
    connection = HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT_S)
    try:
        connection.request("GET", f"/load_data?{urlencode(query, quote_via=quote)}")
        status = connection.getresponse().status
    except (OSError, HTTPException):
        raise InputError(
            f"JOSM does not answer on port {port}. Start it, and enable Remote Control in its "
            "preferences."
        ) from None
    finally:
        connection.close()
    if status != HTTPStatus.OK:
        raise InputError(
            f"JOSM refused the data with HTTP status {status}. Save the map, and open that file."
        )


def build_mapwithai_xml(fitted_lines: Iterable[FittedLine], image: OverheadImage) -> bytes:
    """Return `fitted_lines` on `image` as OSM XML, with stable ids and MapWithAI's join tags."""
    elements = {}
    for fitted_line in fitted_lines:
        points_m = shapely.get_coordinates(fitted_line.line_m)
        lon_lats = image.ground.from_m(points_m).round(OSM_DECIMALS).tolist()
        node_ids = tuple(map(_compute_stable_id, lon_lats))
        for vertex, node_id, (lon, lat) in zip(
            fitted_line.vertices, node_ids, lon_lats, strict=True
        ):
            node = OsmElement("node", node_id, lat, lon, _build_join_tags(vertex))
            if node.tags or node.key not in elements:
                elements[node.key] = node
        tags = {"highway": "road", "source": image.attribution}
        way = OsmElement("way", _compute_stable_id(lon_lats), tags=tags, nodes=node_ids)
        elements[way.key] = way
    return format_osm_xml(elements.values(), is_reviewed=False)


def _build_join_tags(vertex: Vertex) -> dict[str, str]:
    """Return `conn` if `vertex` is a new node on a mapped way, or `dupe` if it reuses one."""
    if vertex.way is None:
        return {}
    if vertex.segment_node_ids:
        first_id, second_id = vertex.segment_node_ids
        return {"conn": f"{vertex.way.key},n{first_id},n{second_id}"}
    return {"dupe": f"n{vertex.node_id}"}


def _compute_stable_id(coordinates: object) -> int:
    digest = hashlib.sha256(repr(coordinates).encode()).hexdigest()
    return _MAX_STABLE_ID - int(digest[:_STABLE_ID_DIGITS], 16)
