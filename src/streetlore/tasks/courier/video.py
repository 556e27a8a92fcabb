"""A video of an episode: the agent's view beside a map with its goal and its path."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from streetlore.core.arrays import Pixels
from streetlore.core.jit import map_on_threads
from streetlore.core.progress import track_items
from streetlore.formats.outputs import OutputFile
from streetlore.tasks.courier.episodes import EpisodeStep
from streetlore.tasks.courier.simulation.minimap import Minimap
from streetlore.tasks.courier.simulation.navigation_graph import NavigationGraph
from streetlore.views.lens import Lens
from streetlore.views.media import save_video
from streetlore.views.pictures import Pictures
from streetlore.views.viewer import render_views
from streetlore.world.store import World

_FRAMES_PER_S = 6
_PANEL_SIZE_PX = 384  # The side of the view, and of the map.
_FRAME_WIDTH_PX = 2 * _PANEL_SIZE_PX
_CAPTION_HEIGHT_PX = 32
_CAPTION_MARGIN_PX = 10
_FONT_SIZE_PX = 15
_BACKGROUND_COLOUR = "#24262a"


def write_video(
    output: OutputFile, graph: NavigationGraph, steps: Sequence[EpisodeStep], goal_radius_m: float
) -> None:
    """Write one frame for each of `steps` to `output`, as GIF, WebP or MP4 by its suffix."""
    frames = track_items("Rendering", _render_frames(graph, steps, goal_radius_m), len(steps))
    save_video(output, frames, _FRAMES_PER_S)


def _render_frames(
    graph: NavigationGraph, steps: Sequence[EpisodeStep], goal_radius_m: float
) -> Iterator[Image.Image]:
    minimap = Minimap(graph, _PANEL_SIZE_PX)
    font = ImageFont.load_default(_FONT_SIZE_PX)
    imagery_label = "painted city" if graph.world.kind == "painted" else "photos"
    caption_y_px = _PANEL_SIZE_PX + _CAPTION_HEIGHT_PX / 2
    nodes = [step.node for step in steps]
    goal_start_index = 0  # The step at which the current goal was assigned.
    for index, view in enumerate(_render_step_views(graph.world, steps)):
        step = steps[index]
        if step.goal != steps[goal_start_index].goal:
            goal_start_index = index
        map_image = minimap.render_map(
            step.state,
            step.goal,
            goal_radius_m,
            earlier_path=nodes[: goal_start_index + 1],
            current_path=nodes[goal_start_index : index + 1],
        )
        goal_distance_m = graph.compute_distances_m(step.goal, np.array([step.node]))[0]
        caption = (
            f"step {index}     goal {goal_distance_m:,.0f} m away     "
            f"goals reached {step.goals_reached}     reward {step.reward:,.0f}"
        )

        frame_size_px = (_FRAME_WIDTH_PX, _PANEL_SIZE_PX + _CAPTION_HEIGHT_PX)
        frame = Image.new("RGB", frame_size_px, _BACKGROUND_COLOUR)
        frame.paste(Image.fromarray(view), (0, 0))
        frame.paste(Image.fromarray(map_image), (_PANEL_SIZE_PX, 0))
        canvas = ImageDraw.Draw(frame)
        canvas.text((_CAPTION_MARGIN_PX, caption_y_px), caption, "white", font, anchor="lm")
        label_x_px = _FRAME_WIDTH_PX - _CAPTION_MARGIN_PX
        canvas.text((label_x_px, caption_y_px), imagery_label, "silver", font, anchor="rm")
        yield frame


def _render_step_views(world: World, steps: Sequence[EpisodeStep]) -> Iterator[Pixels]:
    """Yield the view at each of `steps`; consecutive steps at a node share one decoded panorama."""
    pictures, lens = Pictures(world), Lens(_PANEL_SIZE_PX, _PANEL_SIZE_PX)

    def render_node_views(node_steps: list[EpisodeStep]) -> Pixels:
        headings_deg = np.array([step.heading_deg for step in node_steps])
        return render_views(pictures, world.panoramas[node_steps[0].node].id, lens, headings_deg)

    groups = (list(group) for _, group in groupby(steps, key=lambda step: step.node))
    for views in map_on_threads(render_node_views, groups):
        yield from views
