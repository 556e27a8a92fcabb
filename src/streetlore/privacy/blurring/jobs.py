"""Planning one blur job for each photo, and running the jobs on threads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streetlore.core.arrays import Pixels
from streetlore.core.errors import InputError
from streetlore.core.jit import CORE_COUNT, map_on_threads
from streetlore.privacy.blurring.boxes_file import ReviewedPhoto
from streetlore.privacy.results import FileProblem
from streetlore.views.photos import read_photo_bytes
from streetlore.views.reencode import EditableJpeg
from streetlore.world.records import (
    FACES_PLATES_REGIONS,
    OBJECT_REGIONS,
    BlurBox,
    BlurSearch,
    Panorama,
)
from streetlore.world.store import World, get_photo_path

_MAX_CONCURRENT_PIXEL_COUNT = 300_000_000  # A photo in progress takes about 15 bytes a pixel.

# Maps a panorama, its pixels and its existing blurs to new boxes and the record of the search.
PhotoSearch = Callable[[Panorama, Pixels, Sequence[BlurBox]], tuple[list[BlurBox], BlurSearch]]
# Maps a photo, its boxes and its search to the job's JPEG, or to None if there is none.
JpegRenderer = Callable[[EditableJpeg, list[BlurBox], BlurSearch | None], bytes | None]


@dataclass(frozen=True, slots=True, kw_only=True)
class BlurJob:
    """The work on one photo.

    Attributes:
        panorama: The photo's record when the job was planned.
        reviewed_boxes: A reviewer's boxes that are not blurred yet.
        needs_search: Whether the detectors search the photo.
        is_approved: Whether `reviewed_boxes` are all that it needs, so that it counts as blurred.
        preview_search: The search of the preview that `reviewed_boxes` came from, if any.
        existing_blurs: The boxes that are already blurred.
    """

    panorama: Panorama
    reviewed_boxes: list[BlurBox]
    needs_search: bool = False
    is_approved: bool = False
    preview_search: BlurSearch | None = None
    existing_blurs: Sequence[BlurBox] = ()


@dataclass(frozen=True, slots=True)
class JobResult:
    """The reviewed and detected `boxes` of `job`, its `search` if any, and the rendered `jpeg`."""

    job: BlurJob
    boxes: list[BlurBox]
    search: BlurSearch | None
    jpeg: bytes | None


@dataclass(slots=True)
class BlurSummary:
    """The numbers of blurred and of uncertain boxes, and the photos that failed."""

    box_count: int = 0
    uncertain_count: int = 0
    problems: list[FileProblem] = field(default_factory=list)

    def add_result(self, result: JobResult) -> None:
        """Count the boxes of `result`."""
        self.box_count += len(result.boxes)
        self.uncertain_count += len(result.search.uncertain_boxes) if result.search else 0


def plan_jobs(
    world: World, reviews: dict[str, ReviewedPhoto], regions: str | None, *, force_search: bool
) -> list[BlurJob]:
    """Return a job for each photo of `world` that has work outstanding.

    Args:
        world: The world.
        reviews: The rows of a boxes file, by panorama id. A photo that a preview has searched is
            not searched again, or the boxes that were deleted from the file would return.
        regions: What the detectors search for, or None to apply only `reviews`.
        force_search: Also search photos that are already blurred.
    """
    jobs = []
    for panorama in world.panoramas:
        review = reviews.get(panorama.id, ReviewedPhoto())
        preview_regions = review.search.regions if review.search else None
        is_previewed = preview_regions is not None and (
            preview_regions == OBJECT_REGIONS or regions != OBJECT_REGIONS
        )
        needs_search = bool(
            regions
            and not is_previewed
            and (force_search or _is_unsearched(world, panorama, regions))
        )
        existing_blurs = world.blurs_by_id.get(panorama.id, [])
        new_boxes = [box for box in review.boxes if box not in existing_blurs]
        is_newly_approved = review.is_approved and not panorama.blurred
        is_newly_searched = preview_regions and _is_unsearched(world, panorama, preview_regions)
        if panorama.image and (needs_search or new_boxes or is_newly_approved or is_newly_searched):
            job = BlurJob(
                panorama=panorama,
                reviewed_boxes=new_boxes,
                needs_search=needs_search,
                is_approved=review.is_approved,
                preview_search=review.search,
                existing_blurs=existing_blurs,
            )
            jobs.append(job)
    return jobs


def _is_unsearched(world: World, panorama: Panorama, regions: str) -> bool:
    """Return whether no detector has searched `panorama`, or only for less than `regions`."""
    search = world.blur_searches.get(panorama.id)
    is_wider = search and (search.regions, regions) == (FACES_PLATES_REGIONS, OBJECT_REGIONS)
    return panorama.blurred in (None, "review") or bool(is_wider)


def run_jobs(
    world_path: Path,
    jobs: Sequence[BlurJob],
    search_photo: PhotoSearch | None,
    render_jpeg: JpegRenderer,
) -> Iterator[JobResult | FileProblem]:
    """Apply `search_photo` and `render_jpeg` to `jobs` concurrently; yield the results in order."""

    def run_job(job: BlurJob) -> JobResult | FileProblem:
        try:
            photo = EditableJpeg(read_photo_bytes(world_path, job.panorama))
        except InputError:
            return FileProblem(
                file=str(get_photo_path(world_path, job.panorama)),
                problem="missing or changed",
                mend="Import its original again",
            )
        boxes, search = job.reviewed_boxes, job.preview_search
        if search_photo and job.needs_search:
            detected_boxes, search = search_photo(job.panorama, photo.pixels, job.existing_blurs)
            boxes = boxes + detected_boxes
        return JobResult(job, boxes, search, render_jpeg(photo, boxes, search))

    pixel_counts = ((job.panorama.width_px or 1) * (job.panorama.height_px or 1) for job in jobs)
    max_thread_count = max(_MAX_CONCURRENT_PIXEL_COUNT // max(pixel_counts, default=1), 1)
    # One more than the cores, so that the networks have work while photos are decoded and encoded.
    return map_on_threads(run_job, jobs, min(max_thread_count, CORE_COUNT + 1))
