"""Editors' queries of an assistant session, by a box of longitudes and latitudes."""

import numpy as np

from streetlore.core.errors import InputError
from streetlore.formats.osm.elements import OsmElement
from streetlore.geo.bounding_box import BoundingBox
from streetlore.tasks.roads.assistant.josm import build_mapwithai_xml
from streetlore.tasks.roads.assistant.session import AssistantSession
from streetlore.tasks.roads.geometry.window import Bounds
from streetlore.tasks.roads.imagery.image import OverheadImage

_MAX_BOX_SIDE_M = 15_000  # MapWithAI requests up to 10 km a side.
_MAX_COORDINATE_M = 1e8  # Corners that are far from the image may project to infinity.


def compute_corner_lon_lats(image: OverheadImage) -> list[list[float]]:
    """Return the longitude and latitude of two opposite corners of `image`."""
    corners: list[list[float]] = image.ground.from_m(np.reshape(image.bounds_m, (2, 2))).tolist()
    return corners


def query_map_elements(session: AssistantSession, box: BoundingBox) -> list[OsmElement]:
    """Return the elements of the map of `session` that an editor needs to display `box`."""
    features = session.street_map.query_box(_project_box(session.image, box))
    return session.street_map.collect_editor_elements(features)


def query_mapwithai_xml(
    session: AssistantSession, box: BoundingBox, crop_box: BoundingBox, *, include_roads: bool
) -> bytes:
    """Return the suggestions of `session` in both `box` and `crop_box`, as MapWithAI reads them.

    Without `include_roads`, the document is empty: the plugin also asks for buildings.
    """
    image = session.image
    boxes_m = np.array([image.bounds_m, _project_box(image, box), _project_box(image, crop_box)])
    min_corner_m, max_corner_m = boxes_m[:, :2].max(axis=0), boxes_m[:, 2:].min(axis=0)
    if (side_m := (max_corner_m - min_corner_m).max()) > _MAX_BOX_SIDE_M:
        raise InputError(
            f"bbox covers {side_m / 1000:.1f} km a side of the image, but may cover at most "
            f"{_MAX_BOX_SIDE_M // 1000} km. Request a smaller box."
        )
    if not (include_roads and (min_corner_m < max_corner_m).all()):
        return build_mapwithai_xml([], image)
    return build_mapwithai_xml(session.find_fits_within((*min_corner_m, *max_corner_m)), image)


def _project_box(image: OverheadImage, box: BoundingBox) -> Bounds:
    """Return the bounds of the corners of `box`, in metres in the frame of `image`."""
    corners = [(lon, lat) for lon in (box.west, box.east) for lat in (box.south, box.north)]
    corners_m = np.nan_to_num(image.ground.to_m(np.array(corners)))
    corners_m = corners_m.clip(-_MAX_COORDINATE_M, _MAX_COORDINATE_M)
    return (*corners_m.min(axis=0), *corners_m.max(axis=0))
