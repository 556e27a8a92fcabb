import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from streetlore.training.stage import Shard
from streetlore.training.supervised import SupervisedSource


class LabelledDataset:
    """Groups of one to three batches, each of which names its group, progress and index."""

    def sample_batches(self, rng, progress):
        group_id = rng.random()
        return [(group_id, progress, index) for index in range(rng.integers(1, 4))]


def take_batches(shard, source, update_indices):
    batches = []
    for update_index in update_indices:
        shard.progress = update_index / 20
        batches.append(source.compute_loss())
    return batches


@pytest.mark.parametrize("should_prefetch", [False, True])
def test_each_batch_is_used_once_and_restored_source_continues_identically(should_prefetch):
    def make_source():
        shard = Shard.from_rng(None, torch.device("cpu"), np.random.default_rng(0))
        shard.prefetch_pool = pool if should_prefetch else None
        return shard, SupervisedSource(shard, LabelledDataset(), lambda batch: batch)

    with ThreadPoolExecutor(2) as pool:
        expected = take_batches(*make_source(), range(20))
        actual, (shard, source) = [], make_source()
        for update_index in range(20):
            actual += take_batches(shard, source, [update_index])
            rng, state = shard.rng, json.loads(json.dumps(source.get_state()))
            shard, source = make_source()
            shard.rng = rng
            source.set_state(state)

    assert actual == expected
    assert len(set(expected)) == 20
    assert {index for _, _, index in expected} == {0, 1, 2}
