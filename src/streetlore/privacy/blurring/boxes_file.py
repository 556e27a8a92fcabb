"""The boxes file, which a preview writes, a reviewer edits, and `world blur --boxes` reads."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streetlore.core.errors import InputError
from streetlore.formats.table_layout import Column
from streetlore.formats.tables import encode_table, read_table
from streetlore.world.records import BLUR_CLASSES, BLUR_REGIONS, BlurBox, BlurSearch, Panorama
from streetlore.world.store import World

BOXES_FILENAME = "boxes.csv"
UNCERTAIN_FILENAME = "doubtful.csv"

_EDGE_RANGE_PX = (0, 1e5)  # Exceeds twice the width of the largest photo.
_EDGE_NAMES = ("left", "top", "right", "bottom")
_COLUMNS = (
    Column("pano", ("id", "panoid", "panorama")),
    Column("left", ("xmin",), _EDGE_RANGE_PX, is_thousands_ambiguous=True),
    Column("top", ("ymin",), _EDGE_RANGE_PX, is_thousands_ambiguous=True),
    Column("right", ("xmax",), _EDGE_RANGE_PX, is_thousands_ambiguous=True),
    Column("bottom", ("ymax",), _EDGE_RANGE_PX, is_thousands_ambiguous=True),
    Column("kind", is_optional=True),
)
# The `kind` of a row of zeros, which records what a preview searched for, and in which image.
_SEARCH_PATTERN = re.compile(rf"searched-(?P<regions>{'|'.join(BLUR_REGIONS)})-(?P<image_key>\w+)")
_IMAGE_KEY_LENGTH = 8
_MAX_WRAPPED_FRACTION = 0.75  # A wider box with right < left is a narrow one with swapped edges.

BoxRow = tuple[str, int, int, int, int, str]  # The values of `_COLUMNS`.


@dataclass(slots=True)
class ReviewedPhoto:
    """The rows of one photo.

    Attributes:
        boxes: The boxes to blur.
        search: The search of the preview that the rows came from, if any.
        is_approved: Whether it has a row of zeros, which states that it needs nothing but `boxes`.
    """

    boxes: list[BlurBox] = field(default_factory=list)
    search: BlurSearch | None = None
    is_approved: bool = False


def read_boxes(path: Path, world: World) -> dict[str, ReviewedPhoto]:
    """Read the rows of `path`, by the id of their photo in `world`.

    A row is an id, then left, top, right and bottom in pixels of the upright photo. On a panorama,
    a right edge less than the left one wraps round the seam. A preview's searches get their
    uncertain boxes from `doubtful.csv` beside `path`, if it exists.
    """
    if not (reviews := _read_rows(path, world)):
        raise InputError(
            f"{path}: the file contains no boxes. Each row needs: pano, left, top, right, bottom."
        )
    uncertain_path = path.with_name(UNCERTAIN_FILENAME)
    if uncertain_path.is_file() and any(review.search for review in reviews.values()):
        for pano_id, uncertain in _read_rows(uncertain_path, world).items():
            if (review := reviews.get(pano_id)) and review.search:
                review.search = review.search._replace(uncertain_boxes=tuple(uncertain.boxes))
    return reviews


def _normalize_id(pano_id: str) -> str:
    """Return `pano_id` as a spreadsheet saves it: with no outer spaces or leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", pano_id.strip())


def _read_rows(path: Path, world: World) -> dict[str, ReviewedPhoto]:
    table = read_table(path, _COLUMNS, known_ids={panorama.id for panorama in world.panoramas})
    ids_by_alias = defaultdict[str, list[str]](list)
    for panorama in world.panoramas:
        ids_by_alias[_normalize_id(panorama.id)].append(panorama.id)
    boxes_px = zip(*(table.numbers[name].tolist() for name in _EDGE_NAMES), strict=True)
    labels = map(str.lower, table.text["kind"])
    reviews = defaultdict[str, ReviewedPhoto](ReviewedPhoto)
    for line_number, row_id, box_px, label in zip(
        table.line_numbers, table.text["pano"], boxes_px, labels, strict=True
    ):
        is_alias = row_id not in world and len(ids_by_alias[row_id]) == 1
        pano_id = ids_by_alias[row_id][0] if is_alias else row_id
        review, location = reviews[pano_id], f"{path}, line {line_number}"
        if world.is_taken_down(pano_id):
            continue
        if not (pano_id in world and (panorama := world[pano_id]).width_px):
            raise InputError(f"{location}: {world.path} has no photo {row_id!r}. Correct the id.")
        if any(box_px):
            review.boxes.append(_parse_box(panorama, box_px, label, location))
            continue
        review.is_approved = True
        if match := _SEARCH_PATTERN.fullmatch(label):
            if match["image_key"] != _get_image_key(panorama):
                raise InputError(
                    f"{location}: this preview was of another picture named {row_id!r} than the "
                    f"one in {world.path}. Preview this world, and use its boxes file."
                )
            review.search = BlurSearch(match["regions"])
    return dict(reviews)


def _parse_box(panorama: Panorama, box_px: tuple[float, ...], label: str, location: str) -> BlurBox:
    """Validate `box_px` against the photo of `panorama`; `location` prefixes error messages."""
    left, top, right, bottom = box_px
    width_px, height_px = panorama.width_px or 0, panorama.height_px or 0
    if panorama.has_seam and right < left:
        right += width_px
        if right - left > _MAX_WRAPPED_FRACTION * width_px:
            raise InputError(
                f"{location}: left and right appear to be swapped, because the box would span "
                f"{right - left:.0f} of {width_px} px. If it should, set right to {right:.0f}."
            )
    max_right = width_px + left if panorama.has_seam else width_px
    is_inside = left < width_px and right <= max_right and bottom <= height_px
    if not (is_inside and right - left > 1 and bottom - top > 1):
        edges = ", ".join(f"{edge:g}" for edge in box_px)
        raise InputError(
            f"{location}: ({edges}) is not a box in the {width_px}x{height_px} picture. Expected "
            "left, top, right and bottom in pixels, not fractions or a width and height."
        )
    blur_class = label if label in BLUR_CLASSES else "review"
    return BlurBox.from_pixels(
        panorama.id, blur_class, (left, top, right, bottom), (width_px, height_px)
    )


def _get_image_key(panorama: Panorama) -> str:
    """Return a short digest of the photo of `panorama` as imported, which blurring preserves."""
    return (panorama.origin or "0")[:_IMAGE_KEY_LENGTH]


def format_approval_row(panorama: Panorama, search: BlurSearch | None) -> BoxRow:
    """Return the row of zeros that approves `panorama`, and records its `search` if any."""
    label = f"searched-{search.regions}-{_get_image_key(panorama)}" if search else ""
    return (panorama.id, 0, 0, 0, 0, label)


def format_box_row(panorama: Panorama, blur: BlurBox) -> BoxRow:
    """Return the row of `blur`; across the seam, its right edge is usually less than its left."""
    width_px = panorama.width_px or 1
    left, top, right, bottom = blur.to_pixels(width_px, panorama.height_px or 1)
    if width_px < right <= left + _MAX_WRAPPED_FRACTION * width_px:
        right -= width_px
    return (panorama.id, left, top, right, bottom, blur.kind)


def encode_boxes(rows: Sequence[BoxRow]) -> bytes:
    """Return `rows` as a boxes file."""
    return encode_table(
        {column.name: [row[index] for row in rows] for index, column in enumerate(_COLUMNS)}
    )
