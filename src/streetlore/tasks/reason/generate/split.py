"""Writing a split in the corpus's layout, with the sheets from which people write sentences."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from streetlore.core import progress
from streetlore.core.arrays import Array
from streetlore.core.jit import map_on_threads
from streetlore.formats.outputs import OutputDirectory
from streetlore.formats.records import Record, encode_records
from streetlore.formats.tables import encode_table
from streetlore.tasks.reason.data.examples import GROUP_LABELS, encode_scene
from streetlore.tasks.reason.generate.groups import Group
from streetlore.tasks.reason.language.programs import format_program
from streetlore.tasks.reason.scenes.rendering import render_scene
from streetlore.tasks.reason.scenes.representation import BOX_ORDERS, BOX_SIZE_PX

_GROUPS_PER_DIRECTORY = 40  # 960 images.
_PNG_COMPRESSION_LEVEL = 2  # Favours encoding speed over file size.

_SHEET_INSTRUCTIONS = (
    "Write one sentence that is true of A and of B, and false of C and of D.\n"
    "Do not name the pictures, and do not rely on the order of the boxes."
)
_SHEET_SIZE_PX = (500, 590)
_SHEET_FONT_SIZE_PX = 14
_INSTRUCTIONS_POSITION_PX = (20, 14)
_SCENE_LEFT_PX = 80
_SCENE_TOPS_PX = (90, 205, 345, 460)  # With a wider gap between the true and the false scenes.


def write_split(
    output: OutputDirectory, split: str, groups: Sequence[Group], *, with_sheets: bool
) -> Path:
    """Atomically write `groups` to `output`, and return the path of the records of `split`."""
    with output.stage_content() as directory:
        sheet_directory = directory / "sheets"

        def write_images(group_index: int) -> None:
            scenes = groups[group_index].scenes
            image_directory = directory / "images" / str(group_index // _GROUPS_PER_DIRECTORY)
            image_directory.mkdir(parents=True, exist_ok=True)
            for scene_index, scene in enumerate(scenes):
                for order_index, order in enumerate(BOX_ORDERS):
                    image = Image.fromarray(render_scene(scene[list(order)])).convert("RGBA")
                    filename = f"{split}-{group_index}-{scene_index}-{order_index}.png"
                    image.save(image_directory / filename, compress_level=_PNG_COMPRESSION_LEVEL)
            if with_sheets:
                _draw_sheet(group_index, scenes).save(sheet_directory / f"{group_index}.png")

        if with_sheets:
            blank_columns = {"group": range(len(groups)), "sentence": [""] * len(groups)}
            sheet_directory.mkdir()
            (sheet_directory / "sentences.csv").write_bytes(encode_table(blank_columns))
        results = map_on_threads(write_images, range(len(groups)))
        list(progress.track_items("Rendering", results, len(groups)))
        (directory / f"{split}.json").write_bytes(encode_records(_iterate_records(groups)))
    return output.path / f"{split}.json"


def _iterate_records(groups: Sequence[Group]) -> Iterator[Record]:
    for group_index, group in enumerate(groups):
        for scene_index, (scene, label) in enumerate(zip(group.scenes, GROUP_LABELS, strict=True)):
            yield {
                "sentence": group.sentence,
                "label": str(label).lower(),
                "identifier": f"{group_index}-{scene_index}",
                "directory": str(group_index // _GROUPS_PER_DIRECTORY),
                "evals": {},
                "structured_rep": encode_scene(scene),
                "program": format_program(group.program),
            }


def _draw_sheet(group_index: int, scenes: Array) -> Image.Image:
    sheet = Image.new("RGB", _SHEET_SIZE_PX, "white")
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(_SHEET_FONT_SIZE_PX)
    draw.text(
        _INSTRUCTIONS_POSITION_PX, f"Group {group_index}\n{_SHEET_INSTRUCTIONS}", "black", font
    )
    for letter, scene, label, top in zip("ABCD", scenes, GROUP_LABELS, _SCENE_TOPS_PX, strict=True):
        sheet.paste(Image.fromarray(render_scene(scene)), (_SCENE_LEFT_PX, top))
        centre_px = (_SCENE_LEFT_PX // 2, top + BOX_SIZE_PX // 2)
        draw.text(centre_px, f"{letter}\n{str(label).lower()}", "black", font, "mm", align="center")
    return sheet
