"""Run a command on copies of a world, and kill each run at a random file operation.

Usage: kill_at_random_steps.py DIRECTORY TRIAL_COUNT ARGUMENT...

Each trial copies DIRECTORY/start to DIRECTORY/killed-N, which replaces the argument WORLD.
"""

import os
import random
import shutil
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

# The audit events of operations on files, besides those of SQLite.
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"}
SQLITE_EVENT = "sqlite3.connect/handle"


@dataclass
class KillHook:
    """An audit hook that counts operations under `directory`, and kills at `kill_step`."""

    directory: Path
    kill_step: int | None = None
    step_count: int = 0

    def __call__(self, event, values):
        if event == SQLITE_EVENT or (
            event in FILE_EVENTS and str(self.directory) in str(values[0])
        ):
            self.step_count += 1
            if self.step_count == self.kill_step:
                os.kill(os.getpid(), signal.SIGKILL)


def main():
    from streetlore import cli
    from streetlore.importers import ingestion

    directory, trial_count, arguments = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    mock.patch.object(ingestion, "_COMMIT_EVERY_S", 0).start()
    hook = KillHook(directory)
    sys.addaudithook(hook)

    def run_on_copy(name, kill_step):
        world_path = shutil.copytree(directory / "start", directory / name)
        hook.step_count, hook.kill_step = 0, kill_step
        cli.main([str(world_path) if argument == "WORLD" else argument for argument in arguments])

    run_on_copy("uninterrupted", None)  # Counts the steps.
    kill_steps = random.Random(0).choices(range(1, hook.step_count + 1), k=trial_count)
    for trial_index, kill_step in enumerate(kill_steps):
        if (pid := os.fork()) == 0:
            run_on_copy(f"killed-{trial_index}", kill_step)
            os._exit(0)
        os.waitpid(pid, 0)


if __name__ == "__main__":
    main()
