"""Running the planned jobs of `world blur`, or their preview, in one process or on many ranks."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from streetlore.core.ranks import get_rank, get_rank_count
from streetlore.formats.outputs import OutputDirectory
from streetlore.privacy.blurring.boxes_file import BOXES_FILENAME
from streetlore.privacy.blurring.commit import blur_photos
from streetlore.privacy.blurring.jobs import BlurJob, BlurSummary, JobResult, PhotoSearch
from streetlore.privacy.blurring.preview import preview_photos, write_box_files
from streetlore.privacy.results import PlannedPhoto, WorldBlurResult
from streetlore.world.store import World
from streetlore.world.writer import recover_interrupted_write

logger = logging.getLogger(__name__)

_ShardOutput = tuple[BlurSummary, list[JobResult]]  # Only a preview returns its results.
_ShardRunner = Callable[[Sequence[BlurJob], PhotoSearch | None], _ShardOutput]


class SearchConfig(NamedTuple):
    """The `regions` to search for, the model for each detection pass, and their `device`."""

    regions: str
    bystander_model: str
    identifier_model: str
    device: str


def describe_jobs(world: World, jobs: list[BlurJob]) -> WorldBlurResult:
    """Return the result of a dry run of `jobs` on `world`."""
    photos = [
        PlannedPhoto(
            id=job.panorama.id, search=job.needs_search, reviewed_boxes=len(job.reviewed_boxes)
        )
        for job in jobs
    ]
    skipped_count = _count_skipped_photos(world, jobs)
    return WorldBlurResult(
        dry_run=True, blurred=len(jobs), passed_over=skipped_count, photos=photos
    )


def run_blur(world: World, jobs: list[BlurJob], config: SearchConfig) -> WorldBlurResult:
    """Run `jobs` with the detectors of `config`, and commit the blurred photos to `world`."""
    recover_interrupted_write(world.path)

    def blur_shard(shard: Sequence[BlurJob], search_photo: PhotoSearch | None) -> _ShardOutput:
        return blur_photos(world.path, shard, search_photo), []

    summary, _ = _run_shards(blur_shard, jobs, config)
    return WorldBlurResult(
        ok=not summary.problems,
        blurred=len(jobs) - len(summary.problems),
        unblurred=len(World(world).unblurred_ids),  # Reopened, to include the commits.
        boxes=summary.box_count,
        doubtful=summary.uncertain_count,
        problems=summary.problems,
        passed_over=_count_skipped_photos(world, jobs),
    )


def run_preview(
    world: World, jobs: list[BlurJob], config: SearchConfig, output: OutputDirectory
) -> WorldBlurResult:
    """Write a preview of `jobs` with the detectors of `config` to `output`, all or nothing."""
    if not jobs:
        logger.info("Every photo is blurred already. Add --again to preview another search.")

    def preview_shard(shard: Sequence[BlurJob], search_photo: PhotoSearch | None) -> _ShardOutput:
        return preview_photos(world.path, shard, search_photo, output.staging_path)

    with output.stage_content() if get_rank() == 0 else nullcontext() as staging_directory:
        summary, results = _run_shards(preview_shard, jobs, config)
        if staging_directory:
            write_box_files(staging_directory, results)
    return WorldBlurResult(
        ok=not summary.problems,
        blurred=0,
        previewed=len(jobs) - len(summary.problems),
        boxes_file=str(output.path / BOXES_FILENAME),
        boxes=summary.box_count,
        doubtful=summary.uncertain_count,
        problems=summary.problems,
        passed_over=_count_skipped_photos(world, jobs),
    )


def _count_skipped_photos(world: World, jobs: list[BlurJob]) -> int:
    return sum(bool(panorama.image) for panorama in world.panoramas) - len(jobs)


def _run_shards(run_shard: _ShardRunner, jobs: list[BlurJob], config: SearchConfig) -> _ShardOutput:
    """Call `run_shard` on this rank's shard of `jobs`; return the merged output of all ranks."""
    search_count = sum(job.needs_search for job in jobs)
    if not search_count and get_rank_count() == 1:
        return run_shard(jobs, None)

    # These import PyTorch, which reviewed boxes alone do not need.
    from streetlore.core.devices import gather_from_ranks, join_process_group, select_device
    from streetlore.privacy.detection.search import open_search

    device = select_device(config.device)
    if search_count:
        logger.info("Photos to search: %d, at about 5 s a panorama on two cores.", search_count)
    models = config.bystander_model, config.identifier_model
    with (
        open_search(config.regions, *models, device) if search_count else nullcontext() as search,
        join_process_group(device),
    ):
        gather_from_ranks(None)  # A barrier: all ranks have planned, and the preview is staged.
        outputs = gather_from_ranks(run_shard(jobs[get_rank() :: get_rank_count()], search))
    merged_summary = BlurSummary(
        box_count=sum(summary.box_count for summary, _ in outputs),
        uncertain_count=sum(summary.uncertain_count for summary, _ in outputs),
        problems=[problem for summary, _ in outputs for problem in summary.problems],
    )
    return merged_summary, [result for _, results in outputs for result in results]
