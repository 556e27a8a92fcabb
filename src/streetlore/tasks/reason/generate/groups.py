"""Pairing sampled scenes with statements that distinguish them."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np

from streetlore.core.arrays import Array
from streetlore.tasks.reason.data.examples import GROUP_LABELS, SPLITS
from streetlore.tasks.reason.generate.scene_sampler import sample_scene_group
from streetlore.tasks.reason.generate.statement_sampler import StatementSampler
from streetlore.tasks.reason.language.executor import Executor
from streetlore.tasks.reason.language.programs import Node

# Every statement of a batch is run on every group of scenes in it.
_MAX_GROUPS_PER_BATCH = 200
_STATEMENTS_PER_BATCH = 1500
_SPARE_GROUP_COUNT = 4  # A few groups match no statement.


@dataclass(frozen=True, slots=True, eq=False)
class Group:
    """(4, 3, slots, 5) `scenes`, and a `sentence` whose `program` gives them `GROUP_LABELS`."""

    scenes: Array
    sentence: str
    program: Node


def generate_groups(group_count: int, seed: int, split: str) -> list[Group]:
    """Return `group_count` groups, alternately of towers and of scattered items.

    Each `split` has different groups for the same `seed`.
    """
    split_seed = seed * len(SPLITS) + SPLITS.index(split)
    scene_rng = np.random.default_rng(split_seed)
    statement_rng = Random(split_seed)
    batch_size = min(group_count // 2 + _SPARE_GROUP_COUNT, _MAX_GROUPS_PER_BATCH)
    iterators = [
        _iterate_groups(scene_rng, statement_rng, batch_size, has_towers=has_towers)
        for has_towers in (True, False)
    ]
    return [next(iterators[index % len(iterators)]) for index in range(group_count)]


def _iterate_groups(
    scene_rng: np.random.Generator, statement_rng: Random, batch_size: int, *, has_towers: bool
) -> Iterator[Group]:
    sampler = StatementSampler(statement_rng, has_towers=has_towers)
    while True:
        batch = [sample_scene_group(scene_rng, has_towers=has_towers) for _ in range(batch_size)]
        executor = Executor(np.concatenate(batch))
        statements = [sampler.sample_statement() for _ in range(_STATEMENTS_PER_BATCH)]
        values = np.array([executor.run_program(program) for _, program in statements])
        matches = (values.reshape(len(statements), batch_size, -1) == GROUP_LABELS).all(axis=2)
        for scenes, is_match in zip(batch, matches.T, strict=True):
            if is_match.any():
                yield Group(scenes, *statements[is_match.argmax()])
