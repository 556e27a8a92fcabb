"""Manual privacy review of a photo: showing its boxes, blurring a box, and marking it checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streetlore.core.errors import InputError
from streetlore.privacy.blurring.commit import blur_photos
from streetlore.privacy.blurring.jobs import BlurJob
from streetlore.privacy.detection.geometry import compute_covered_fraction
from streetlore.views.jpeg import decode_image, encode_jpeg
from streetlore.views.photos import read_photo_bytes
from streetlore.world.hashes import hash_pano_id
from streetlore.world.records import BlurBox, Panorama
from streetlore.world.review import ReviewStore
from streetlore.world.store import World
from streetlore.world.writer import open_writer

_MIN_DISPLAY_WIDTH_PX = 4096  # A wider photo is decoded at a reduced scale, down to this.
_RESOLVED_FRACTION = 0.8  # An uncertain box that one blurred box covers this far needs no decision.


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewStatus:
    """The review state of one panorama. The field names are the JSON keys that the page reads.

    Attributes:
        pano_number: Its position among the panoramas, from 1.
        pano_count: The number of panoramas.
        checked_count: The number of checked panoramas.
        is_checked: Whether it is checked.
        image_digest: The digest of its photo, which changes with each blur.
        blur_source: Who blurred it: source, detector or review.
        has_seam: Whether its photo has a seam.
        blurred_boxes: Its blurred boxes.
        uncertain_boxes: Its uncertain detections that no blurred box covers, in descending score.
        previous_id: The id of the previous panorama, cyclically.
        next_id: The id of the next one.
        next_unchecked_id: The id of the next unchecked one, preferring uncertain detections.
        next_uncertain_id: The id of the next unchecked one that has uncertain detections.
    """

    pano_number: int
    pano_count: int
    checked_count: int
    is_checked: bool
    image_digest: str | None
    blur_source: str | None
    has_seam: bool
    blurred_boxes: list[BlurBox]
    uncertain_boxes: list[BlurBox]
    previous_id: str
    next_id: str
    next_unchecked_id: str | None
    next_uncertain_id: str | None


def get_review_status(world: World, pano_id: str) -> ReviewStatus:
    """Return the review state of `pano_id` in `world`."""
    panoramas, node = world.panoramas, world.node(pano_id)
    checked_ids = _read_checked_ids(world)
    following_ids = [panorama.id for panorama in (*panoramas[node + 1 :], *panoramas[:node])]
    unchecked_ids = [other_id for other_id in following_ids if other_id not in checked_ids]
    next_uncertain_id = next(
        (other_id for other_id in unchecked_ids if _list_unresolved_boxes(world, other_id)), None
    )
    return ReviewStatus(
        pano_number=node + 1,
        pano_count=len(panoramas),
        checked_count=len(checked_ids),
        is_checked=pano_id in checked_ids,
        image_digest=panoramas[node].image,
        blur_source=panoramas[node].blurred,
        has_seam=panoramas[node].has_seam,
        blurred_boxes=world.blurs_by_id.get(pano_id, []),
        uncertain_boxes=_list_unresolved_boxes(world, pano_id),
        previous_id=panoramas[node - 1].id,
        next_id=next(iter(following_ids), pano_id),
        next_unchecked_id=next_uncertain_id or next(iter(unchecked_ids), None),
        next_uncertain_id=next_uncertain_id,
    )


def _read_checked_ids(world: World) -> set[str]:
    checked_hashes = ReviewStore(world.path).read_checked_hashes()
    # A photo that was replaced after its check is unblurred again, and needs another check.
    return {
        panorama.id
        for panorama in world.panoramas
        if hash_pano_id(panorama.id) in checked_hashes and (panorama.blurred or not panorama.image)
    }


def _list_unresolved_boxes(world: World, pano_id: str) -> list[BlurBox]:
    """Return the uncertain detections of `pano_id` that no blurred box covers."""
    search, blurs = world.blur_searches.get(pano_id), world.blurs_by_id.get(pano_id, [])
    return [box for box in search.uncertain_boxes if not _is_covered(box, blurs)] if search else []


def _is_covered(box: BlurBox, blurs: Sequence[BlurBox]) -> bool:
    edges = np.array([(blur.left, blur.top, blur.right, blur.bottom) for blur in (box, *blurs)])
    fractions = compute_covered_fraction(edges[0], edges[1:], period_px=1)  # Edges are fractions.
    return bool((fractions >= _RESOLVED_FRACTION).any())


def encode_review_photo(world: World, pano_id: str) -> bytes:
    """Return the photo of `pano_id` as a JPEG with no metadata, upright as its boxes are."""
    content = read_photo_bytes(world.path, world[pano_id])
    return encode_jpeg(decode_image(content, _MIN_DISPLAY_WIDTH_PX))


def blur_box(world: World, pano_id: str, box: tuple[float, float, float, float]) -> None:
    """Blur `box` in the photo of `pano_id` permanently, without approving the photo for export.

    `box` is left, top, right and bottom in fractions of the photo. On a panorama, a right edge
    less than the left one wraps round the seam.
    """
    panorama, (left, top, right, bottom) = world[pano_id], box
    if not panorama.image:
        raise InputError(f"{pano_id} is not a photo, so there is nothing to blur.")
    if panorama.has_seam and right < left:
        right += 1
    if not (all(0 <= edge <= 1 for edge in box) and left < right and top < bottom):
        raise InputError(
            f"box must have a positive width and height, with edges from 0 to 1, got {box}."
        )
    blur = BlurBox(pano_id, "review", left % 1, top, right - left // 1, bottom)
    job = BlurJob(panorama=panorama, reviewed_boxes=[blur])
    if problems := blur_photos(world.path, [job], None).problems:
        raise InputError("{file}: the photo is {problem}. {mend}.".format_map(problems[0]))


def mark_checked(world: World, pano_id: str, image_digest: str | None = None) -> None:
    """Record that nothing in `pano_id` is left to blur, so that it may be exported.

    `image_digest` identifies the photo that the reviewer saw; any other raises `InputError`.
    """
    panorama = world[pano_id]
    if image_digest not in (None, panorama.image):
        raise _make_changed_photo_error(pano_id)
    if panorama.image and not panorama.blurred:
        _set_blur_source(world, panorama, "review")
    ReviewStore(world.path).add_check(pano_id)


def unmark_checked(world: World, pano_id: str) -> None:
    """Undo the check of `pano_id`. A photo that only that check approved becomes unexportable."""
    if (panorama := world[pano_id]).blurred == "review":
        _set_blur_source(world, panorama, None)
    ReviewStore(world.path).delete_check(pano_id)


def _set_blur_source(world: World, panorama: Panorama, blur_source: str | None) -> None:
    with open_writer(world.path) as writer:
        panoramas = writer.content.panoramas
        if panorama not in panoramas:
            raise _make_changed_photo_error(panorama.id)
        panoramas[panoramas.index(panorama)] = panorama._replace(blurred=blur_source)
        writer.commit()


def _make_changed_photo_error(pano_id: str) -> InputError:
    return InputError(f"The photo of {pano_id} has changed since it was shown. Review it again.")
