"""The paper's sparse features, each of which pairs an n-gram with a predicate of the scene.

A feature's key is the n-gram's CRC-32 combined with the predicate's index. Runs store these keys,
so the hashed text and the order of the predicates are fixed.
"""

import re
import zlib
from collections import defaultdict

import numpy as np

from streetlore.core.arrays import Array, BoolArray
from streetlore.tasks.reason.config import SparseFeatureConfig
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.language.executor import Executor
from streetlore.tasks.reason.language.lexicon import NUMBER_WORDS
from streetlore.tasks.reason.scenes.representation import COLOURS, SHAPES

_MAX_COUNT_VALUE = 16  # Larger numbers get no count features.
_COUNT_VALUES = {"no": 0, "a": 1} | {
    word: value
    for value in range(_MAX_COUNT_VALUE + 1)
    for word in (str(value), NUMBER_WORDS[value])
}
_NUMBER_PLACEHOLDER = "#"
_KEY_STRIDE = 128  # Exceeds the number of predicates, so that keys do not overlap.


def compute_feature_keys(
    questions: Questions, config: SparseFeatureConfig, *, with_counts: bool
) -> list[Array]:
    """Return the sorted feature keys of each of `questions`.

    If `with_counts`, each number in the sentence is also compared with counts in the scene.
    """
    executor = Executor(questions.scenes)
    properties = _evaluate_properties(executor)
    scene_counts, box_counts = _count_items(executor)
    ngram_lengths = range(config.min_ngram_length, config.max_ngram_length + 1)
    keys: list[Array] = [np.empty(0)] * len(questions.sentences)
    for sentence, rows in questions.group_by_sentence().items():
        hashes, hashes_by_value = _hash_ngrams(sentence, ngram_lengths)
        for row in rows:
            key_blocks = [_combine_keys(hashes, np.flatnonzero(properties[row]))]
            for value, value_hashes in hashes_by_value.items() if with_counts else ():
                comparisons = _compare_counts(value, scene_counts[row], box_counts[row])
                predicate_indices = properties.shape[1] + np.flatnonzero(comparisons)
                key_blocks.append(_combine_keys(value_hashes, predicate_indices))
            keys[row] = np.unique(np.concatenate(key_blocks))
    return keys


def _combine_keys(hashes: list[int], predicate_indices: Array) -> Array:
    return np.add.outer(np.array(hashes, np.int64) * _KEY_STRIDE, predicate_indices).ravel()


def _hash_ngrams(sentence: str, lengths: range) -> tuple[list[int], dict[int, list[int]]]:
    """Hash the n-grams of `sentence` that have one of `lengths`.

    Returns:
        The hash of every n-gram; and for each number, the hashes of the n-grams that contain it,
        with a placeholder in its position.
    """
    words = re.findall(r"\w+", sentence.lower())
    hashes = []
    hashes_by_value = defaultdict(list)
    for length in lengths:
        for start in range(len(words) - length + 1):
            ngram = words[start : start + length]
            hashes.append(zlib.crc32(" ".join(ngram).encode()))
            for index, word in enumerate(ngram):
                if word in _COUNT_VALUES:
                    template = " ".join([*ngram[:index], _NUMBER_PLACEHOLDER, *ngram[index + 1 :]])
                    hashes_by_value[_COUNT_VALUES[word]].append(zlib.crc32(template.encode()))
    return hashes, hashes_by_value


def _evaluate_properties(executor: Executor) -> BoolArray:
    """Evaluate the property predicates on the scenes of `executor`.

    Returns:
        (N, 7) whether each colour is topmost, whether each is lowest, and whether any item touches
        a wall.
    """
    filter_lists = [((colour,), (level,)) for level in ("top", "lowest") for colour in COLOURS]
    return np.column_stack(
        [
            executor.select_items(filters).any(axis=(1, 2))
            for filters in [*filter_lists, (("wall",),)]
        ]
    )


def _count_items(executor: Executor) -> tuple[Array, Array]:
    """Count the items of each colour and shape in `executor`, anywhere and at a wall.

    Returns:
        (N, 21) those counts in the scene, then the number of boxes of only each colour; and
        (N, 19, 3) those counts in each box, then the box's total.
    """
    item_types = [((colour,), (shape,)) for colour in COLOURS for shape in SHAPES]
    filter_lists = [*item_types, *((*item_type, ("wall",)) for item_type in item_types), ()]
    box_counts = np.stack(
        [executor.select_items(filters).sum(axis=2) for filters in filter_lists], axis=1
    )
    single_colour_box_counts = [
        (executor.select_items(((colour,),)).sum(axis=2) == box_counts[:, -1]).sum(axis=1)
        for colour in COLOURS
    ]
    return np.column_stack([box_counts[:, :-1].sum(axis=2), *single_colour_box_counts]), box_counts


def _compare_counts(value: int, scene_counts: Array, box_counts: Array) -> Array:
    """Return the predicates that compare `value` with one question's results of `_count_items`."""
    return np.concatenate(
        [
            scene_counts == value,
            scene_counts >= value,
            (box_counts == value).any(axis=1),
            (box_counts >= value).all(axis=1),
        ]
    )
