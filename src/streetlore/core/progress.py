"""Progress bars, always on standard error, so that standard output holds only the result."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

logger = logging.getLogger(__name__)

_Item = TypeVar("_Item")
_LOG_INTERVAL_S = 15.0

# Takes the completed amount, and a note to show beside it.
ProgressCallback = Callable[[float, str], None]


@contextmanager
def open_progress_bar(title: str, total: float) -> Iterator[ProgressCallback]:
    """Yield a callback that reports progress towards `total` under `title`.

    A terminal gets a bar; otherwise a line is logged every few seconds.
    """
    if not (sys.stderr and sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)):
        last_log_s = time.monotonic()

        def log_progress(completed: float, note: str) -> None:
            nonlocal last_log_s
            if time.monotonic() - last_log_s > _LOG_INTERVAL_S:
                last_log_s = time.monotonic()
                logger.info("%s: %.0f%% %s", title, 100 * min(completed / total, 1), note)

        yield log_progress
        return

    from rich import progress
    from rich.console import Console

    with progress.Progress(
        *progress.Progress.get_default_columns(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=2,
    ) as display:
        task_id = display.add_task(title, total=total, note="")
        yield lambda completed, note: display.update(task_id, completed=completed, note=note)


def track_items(title: str, items: Iterable[_Item], total: int) -> Iterator[_Item]:
    """Yield `items`, of which there are `total`, while a bar under `title` counts them."""
    with open_progress_bar(title, total) as report_progress:
        for completed, item in enumerate(items, start=1):
            yield item
            report_progress(completed, "")
