"""A preview of blurring: a reduced copy of each photo with its boxes outlined, and boxes files."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2

from streetlore.core import progress
from streetlore.core.arrays import Array
from streetlore.formats.files import format_photo_name
from streetlore.privacy.blurring.boxes_file import (
    BOXES_FILENAME,
    UNCERTAIN_FILENAME,
    BoxRow,
    encode_boxes,
    format_approval_row,
    format_box_row,
)
from streetlore.privacy.blurring.jobs import (
    BlurJob,
    BlurSummary,
    JobResult,
    PhotoSearch,
    run_jobs,
)
from streetlore.views.jpeg import encode_jpeg
from streetlore.views.reencode import EditableJpeg
from streetlore.world.records import BlurBox, BlurSearch

_MAX_SIDE_PX = 2048
_BLURRED_RGB = (255, 40, 40)
_UNCERTAIN_RGB = (255, 230, 0)
_RULER_RGB = (255, 255, 255)
_SHADOW_RGB = (0, 0, 0)
_MIN_THICK_OUTLINE_WIDTH_PX = 40  # A thick outline would hide the contents of a narrower box.
_TICK_LENGTH_PX = 6
_MIN_TICK_SPACING_PX = 60  # In the preview, so that the labels do not overlap.
_TICK_MULTIPLE_PX = 100  # In the full-size photo, so that the labels are round numbers.
_FONT_SCALE = 0.4


def preview_photos(
    world_path: Path,
    jobs: Sequence[BlurJob],
    search_photo: PhotoSearch | None,
    output_directory: Path,
) -> tuple[BlurSummary, list[JobResult]]:
    """Run `jobs` with `search_photo`, and write their outlined photos to `output_directory`.

    Returns:
        The summary, and the results of the jobs that succeeded, without their JPEGs.
    """
    summary, completed_results = BlurSummary(), []
    results = run_jobs(world_path, jobs, search_photo, _render_preview)
    for result in progress.track_items("Previewing", results, len(jobs)):
        if not isinstance(result, JobResult):
            summary.problems.append(result)
            continue
        with (output_directory / format_photo_name(result.job.panorama.id)).open("xb") as file:
            file.write(result.jpeg or b"")
        summary.add_result(result)
        completed_results.append(replace(result, jpeg=None))
    return summary, completed_results


def write_box_files(output_directory: Path, results: Iterable[JobResult]) -> None:
    """Write the boxes of `results`, and their uncertain boxes, as two files of the same format."""
    rows: list[BoxRow] = []
    uncertain_rows: list[BoxRow] = []
    for result in sorted(results, key=lambda result: result.job.panorama.id):
        panorama, search = result.job.panorama, result.search
        if search or result.job.is_approved:
            rows.append(format_approval_row(panorama, search))
        rows += [format_box_row(panorama, box) for box in result.boxes]
        if search:
            uncertain_rows += [format_box_row(panorama, box) for box in search.uncertain_boxes]
    (output_directory / UNCERTAIN_FILENAME).write_bytes(encode_boxes(uncertain_rows))
    (output_directory / BOXES_FILENAME).write_bytes(encode_boxes(rows))


def _render_preview(photo: EditableJpeg, boxes: list[BlurBox], search: BlurSearch | None) -> bytes:
    """Return a reduced JPEG of `photo` with rulers, `boxes` and the uncertain boxes of `search`."""
    photo_height_px, photo_width_px = photo.pixels.shape[:2]
    scale = min(_MAX_SIDE_PX / max(photo_width_px, photo_height_px), 1)
    size_px = [max(round(side_px * scale), 1) for side_px in (photo_width_px, photo_height_px)]
    canvas: Array = cv2.resize(photo.pixels, size_px, interpolation=cv2.INTER_AREA)
    _draw_rulers(canvas, scale)
    for box in search.uncertain_boxes if search else ():
        _draw_box(canvas, box, (photo_width_px, photo_height_px), _UNCERTAIN_RGB)
    for box in boxes:
        _draw_box(canvas, box, (photo_width_px, photo_height_px), _BLURRED_RGB)
    return encode_jpeg(canvas)


def _draw_box(
    canvas: Array, box: BlurBox, photo_size_px: tuple[int, int], colour: tuple[int, int, int]
) -> None:
    """Outline `box`, labelled with its left edge at `photo_size_px`, which identifies its row."""
    height_px, width_px = canvas.shape[:2]
    left, top, right, bottom = box.to_pixels(width_px, height_px)
    _draw_label(canvas, box.to_pixels(*photo_size_px)[0], (left, top - 3), colour)
    thickness_px = 1 if right - left < _MIN_THICK_OUTLINE_WIDTH_PX else 2
    for shift_px in (0, width_px):  # The second pass draws the part beyond the seam.
        corners = (left - shift_px, top), (right - 1 - shift_px, bottom - 1)
        cv2.rectangle(canvas, *corners, colour, thickness_px)


def _draw_rulers(canvas: Array, scale: float) -> None:
    """Draw full-size pixel coordinates along the top and left of `canvas`, which is at `scale`."""
    step_px = _TICK_MULTIPLE_PX * math.ceil(_MIN_TICK_SPACING_PX / scale / _TICK_MULTIPLE_PX)
    for value_px in range(step_px, round(max(canvas.shape) / scale), step_px):
        offset_px = round(value_px * scale)
        cv2.line(canvas, (offset_px, 0), (offset_px, _TICK_LENGTH_PX), _RULER_RGB)
        cv2.line(canvas, (0, offset_px), (_TICK_LENGTH_PX, offset_px), _RULER_RGB)
        _draw_label(canvas, value_px, (offset_px + 2, 3 * _TICK_LENGTH_PX), _RULER_RGB)
        _draw_label(canvas, value_px, (_TICK_LENGTH_PX + 2, offset_px), _RULER_RGB)


def _draw_label(
    canvas: Array, value: int, position_px: tuple[int, int], colour: tuple[int, int, int]
) -> None:
    x_px, y_px = position_px
    for offset_px, text_colour in ((1, _SHADOW_RGB), (0, colour)):
        origin = (x_px + offset_px, y_px + offset_px)
        cv2.putText(canvas, str(value), origin, cv2.FONT_HERSHEY_SIMPLEX, _FONT_SCALE, text_colour)
