"""Where the `streetlore` logger writes: standard error, unless the program configures logging."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PACKAGE_LOGGER = logging.getLogger("streetlore")


class _StderrHandler(logging.Handler):
    """Writes bare messages to the current `sys.stderr` while no other handler would get them."""

    def emit(self, record: logging.LogRecord) -> None:
        has_other_handler = len(_PACKAGE_LOGGER.handlers) > 1 or (
            _PACKAGE_LOGGER.propagate and logging.getLogger().handlers
        )
        if not has_other_handler:
            write_stderr_line(self.format(record))


def write_stderr_line(message: str) -> None:
    """Write `message` to standard error. A closed or full stream must not stop the job."""
    if sys.stderr is not None:
        with suppress(OSError):
            sys.stderr.write(message + "\n")


def install_default_handler() -> None:
    """Show messages of level INFO and above, unless the program has chosen another level."""
    _PACKAGE_LOGGER.addHandler(_StderrHandler())
    if _PACKAGE_LOGGER.level == logging.NOTSET:
        _PACKAGE_LOGGER.setLevel(logging.INFO)


@contextmanager
def log_to_stderr() -> Iterator[None]:
    """Bypass the root logger in the block, so that a library's handlers cannot reformat the log."""
    was_propagating = _PACKAGE_LOGGER.propagate
    _PACKAGE_LOGGER.propagate = False
    try:
        yield
    finally:
        _PACKAGE_LOGGER.propagate = was_propagating
