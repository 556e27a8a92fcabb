"""A north-up map of the streets, the agent and its goal. It is for people, not for policies."""

from collections.abc import Sequence

import cv2
import numpy as np

from streetlore.core.arrays import FloatArray, IntArray, Pixels
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph
from streetlore.world.transitions import HEADING_COUNT, HEADING_STEP_DEG

_Colour = tuple[int, int, int]

_BACKGROUND_RGB = (244, 242, 236)
_STREET_RGB = (185, 182, 174)
_AGENT_RGB = (36, 38, 42)
_VIEW_CONE_RGB = (245, 197, 66)
_EARLIER_PATH_RGB = (157, 189, 232)
_CURRENT_PATH_RGB = (31, 98, 208)
_GOAL_RGB = (210, 53, 43)
_GOAL_AREA_RGB = (246, 211, 205)
_COIN_RGB = (214, 150, 20)

_WORLD_FRACTION = 0.92  # Of the map's side at zoom 1; the rest is margin.
_STREET_WIDTH_M = 6
_MAX_STREET_WIDTH_PX = 3
_PATH_WIDTH_PX = 2
_MARKER_RADIUS_PX = 5
_COIN_RADIUS_PX = 1.5
_VIEW_CONE_RADIUS_PX = 26
_VIEW_CONE_DEG = 60  # The camera's default field of view.
_FRACTIONAL_BITS = 4  # OpenCV takes subpixel positions in fixed point.


class Minimap:
    """Renders `graph` in a square of `size_px`; with `zoom` above 1, centred on the agent."""

    def __init__(self, graph: NavigationGraph, size_px: int, zoom: float = 1.0) -> None:
        self._size_px = size_px
        self._is_centred_on_agent = zoom > 1
        self._px_per_m = _WORLD_FRACTION * zoom * size_px / graph.extent_m.max()
        north_east_px = (graph.normalized_lat_lon - 0.5) * graph.extent_m * self._px_per_m
        self._node_offsets_px: FloatArray = north_east_px[:, ::-1] * (1, -1)
        self._edges = graph.world.graph.list_edges()

    def render_map(
        self,
        state: int,
        goal: int | None = None,
        goal_radius_m: float = 0.0,
        *,
        earlier_path: Sequence[int] = (),
        current_path: Sequence[int] = (),
        coin_nodes: Sequence[int] = (),
    ) -> Pixels:
        """Return a (size_px, size_px, 3) image of an agent in `state`.

        Args:
            state: The agent's `node * 16 + heading`.
            goal: The goal's node, if there is one.
            goal_radius_m: The radius of the area that is shaded around `goal`.
            earlier_path: The nodes visited on the way to earlier goals.
            current_path: The nodes visited on the way to `goal`.
            coin_nodes: The nodes that hold a coin.
        """
        node, heading = divmod(state, HEADING_COUNT)
        centre_px = self._is_centred_on_agent * self._node_offsets_px[node]
        positions_px = self._node_offsets_px - centre_px + self._size_px / 2
        points = np.round(positions_px * 2**_FRACTIONAL_BITS).astype(np.int32)
        image = np.full((self._size_px, self._size_px, 3), _BACKGROUND_RGB, np.uint8)
        heading_deg = heading * HEADING_STEP_DEG

        def draw_sector(
            centre_node: int, radius_px: float, colour: _Colour, arc_deg: float = 360
        ) -> None:
            _draw_sector(image, points[centre_node], radius_px, colour, heading_deg, arc_deg)

        if goal is not None:
            draw_sector(goal, goal_radius_m * self._px_per_m, _GOAL_AREA_RGB)
        street_width_px = int(np.clip(_STREET_WIDTH_M * self._px_per_m, 1, _MAX_STREET_WIDTH_PX))
        _draw_polylines(image, points[self._edges], _STREET_RGB, street_width_px)
        for path, colour in ((earlier_path, _EARLIER_PATH_RGB), (current_path, _CURRENT_PATH_RGB)):
            if path:
                _draw_polylines(image, points[np.array([path])], colour, _PATH_WIDTH_PX)
        for coin_node in coin_nodes:
            draw_sector(coin_node, _COIN_RADIUS_PX, _COIN_RGB)
        if goal is not None:
            draw_sector(goal, _MARKER_RADIUS_PX, _GOAL_RGB)
        draw_sector(node, _VIEW_CONE_RADIUS_PX, _VIEW_CONE_RGB, _VIEW_CONE_DEG)
        draw_sector(node, _MARKER_RADIUS_PX, _AGENT_RGB)
        return image


def _draw_sector(
    image: Pixels,
    centre: IntArray,
    radius_px: float,
    colour: _Colour,
    bearing_deg: float,
    arc_deg: float,
) -> None:
    """Fill a sector of `arc_deg` that opens from the fixed-point `centre` towards `bearing_deg`."""
    radius = round(radius_px * 2**_FRACTIONAL_BITS)
    cv2.ellipse(
        image,
        center=centre.tolist(),
        axes=(radius, radius),
        angle=bearing_deg - 90,  # OpenCV measures angles from east.
        startAngle=-arc_deg / 2,
        endAngle=arc_deg / 2,
        color=colour,
        thickness=cv2.FILLED,
        lineType=cv2.LINE_AA,
        shift=_FRACTIONAL_BITS,
    )


def _draw_polylines(image: Pixels, polylines: IntArray, colour: _Colour, width_px: int) -> None:
    """Draw (lines, points, 2) fixed-point `polylines` on `image`."""
    cv2.polylines(
        image,
        list(polylines),
        isClosed=False,
        color=colour,
        thickness=width_px,
        lineType=cv2.LINE_AA,
        shift=_FRACTIONAL_BITS,
    )
