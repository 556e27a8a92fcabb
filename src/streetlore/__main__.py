"""The `streetlore` program, and `python -m streetlore`, which is how `torchrun` starts it."""

import gc
import os
import sys

# Libraries and records are millions of long-lived objects. Collecting garbage among them, as they
# load and again at the exit, would be much of a short command's time.
_GC_THRESHOLD = 200_000


def run() -> None:
    """Run the command in `sys.argv`, and exit with its code."""
    gc.set_threshold(_GC_THRESHOLD)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed. Its descriptor must not go to a file of ours.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: PTH123, SIM115
    from streetlore.cli import main

    exit_code = main()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, and replace the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    sys.exit(exit_code)


if __name__ == "__main__":
    run()
