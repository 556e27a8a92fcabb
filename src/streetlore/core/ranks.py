"""This process's rank under `torchrun`, known without loading PyTorch."""

import os

# Cluster shells often set some of these. Only all of them together describe a job of many ranks.
_LAUNCHER_VARIABLES = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


def get_rank() -> int:
    """Return this process's index among the ranks; 0 without `torchrun`."""
    return int(os.environ["RANK"]) if get_rank_count() > 1 else 0


def get_rank_count() -> int:
    """Return the number of processes that `torchrun` started on all machines; 1 without it."""
    return int(os.environ["WORLD_SIZE"]) if all(map(os.environ.get, _LAUNCHER_VARIABLES)) else 1
