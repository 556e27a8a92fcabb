"""Blurring photos and committing them in batches, so that an interrupted command resumes."""

from collections.abc import Sequence
from pathlib import Path

from streetlore.core import progress
from streetlore.privacy.blurring.jobs import (
    BlurJob,
    BlurSummary,
    JobResult,
    PhotoSearch,
    run_jobs,
)
from streetlore.privacy.results import FileProblem
from streetlore.views.blur import blur_jpeg
from streetlore.world.writer import CommitThrottle, WorldWriter, open_writer

_MAX_PENDING_BYTES = 512 * 2**20  # Of encoded photos that wait in memory for a commit.


def blur_photos(
    world_path: Path, jobs: Sequence[BlurJob], search_photo: PhotoSearch | None
) -> BlurSummary:
    """Run `jobs` with `search_photo`, and commit the blurred photos to `world_path`."""
    pending_results: list[JobResult] = []
    summary = BlurSummary()
    throttle = CommitThrottle(0)

    def commit_pending_results() -> None:
        # The lock is held only during a commit, so that ranks and other writers can interleave.
        with open_writer(world_path) as writer:
            _apply_results(writer, pending_results, summary)
            writer.commit()
        pending_results.clear()

    results = run_jobs(
        world_path,
        jobs,
        search_photo,
        lambda photo, boxes, _: blur_jpeg(photo, boxes) if boxes else None,
    )
    for result in progress.track_items("Blurring", results, len(jobs)):
        if not isinstance(result, JobResult):
            summary.problems.append(result)
            continue
        pending_results.append(result)
        if sum(len(pending.jpeg or b"") for pending in pending_results) > _MAX_PENDING_BYTES:
            commit_pending_results()
        else:
            throttle.commit_if_due(commit_pending_results)
    if pending_results:
        commit_pending_results()
    return summary


def _apply_results(writer: WorldWriter, results: Sequence[JobResult], summary: BlurSummary) -> None:
    """Apply `results` to `writer` and count them in `summary`, unless their photos have changed."""
    content = writer.content
    nodes = {(panorama.id, panorama.image): node for node, panorama in enumerate(content.panoramas)}
    for result in results:
        pano_id = result.job.panorama.id
        if (node := nodes.get((pano_id, result.job.panorama.image))) is None:
            summary.problems.append(
                FileProblem(file=pano_id, problem="changed meanwhile", mend="Repeat the command")
            )
            continue
        panorama = content.panoramas[node]
        if result.search:
            panorama = panorama._replace(blurred="detector")
            content.blur_searches[pano_id] = result.search
        elif result.job.is_approved:
            panorama = panorama._replace(blurred=panorama.blurred or "review")
        if result.jpeg:
            panorama = panorama._replace(image=writer.add_image(result.jpeg), linked=None)
        content.panoramas[node] = panorama
        content.blurs += result.boxes
        summary.add_result(result)
