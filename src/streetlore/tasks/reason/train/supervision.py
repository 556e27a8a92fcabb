"""What labels and annotations imply about each candidate program of the training sentences."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from streetlore.core import progress
from streetlore.core.arrays import Array, BoolArray, FloatArray
from streetlore.core.errors import InputError
from streetlore.tasks.reason.config import ReasonConfig
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.language.candidates import ParseCandidates
from streetlore.tasks.reason.language.executor import Executor
from streetlore.tasks.reason.language.programs import Node
from streetlore.tasks.reason.scenes.representation import BLOCK_SIZE_PX, SIZE_FIELD


@dataclass(frozen=True, slots=True, eq=False)
class SupervisedSentence:
    """A sentence's `candidates`, and how well each agrees with the supervision.

    Attributes:
        is_correct: (programs, labels) whether each program reproduces each label.
        log_likelihoods: (programs,) of all labels and any annotation, relative to the best.
    """

    candidates: ParseCandidates
    is_correct: BoolArray
    log_likelihoods: FloatArray


def supervise_sentences(
    questions: Questions, labels: BoolArray, annotations: Mapping[str, Node], config: ReasonConfig
) -> list[SupervisedSentence]:
    """Run each candidate program of each sentence on its scenes.

    Args:
        questions: The training questions. Sentences with no candidates are omitted.
        labels: (N,) their answers.
        annotations: The true programs of some sentences.
        config: The limit on candidates, and the settings of the loss.
    """
    loss_config, scenes = config.parser_loss, questions.scenes
    has_towers = np.asarray(np.isin(scenes[..., SIZE_FIELD], (0, BLOCK_SIZE_PX)).all(axis=(1, 2)))
    probes_by_type = {
        is_tower: _subsample_scenes(scenes[has_towers == is_tower], loss_config.probe_scene_count)
        for is_tower in (False, True)
    }
    log_odds_of_error = np.log(loss_config.label_noise / (1 - loss_config.label_noise))
    rows_by_sentence = questions.group_by_sentence().items()
    supervised = []
    for sentence, rows in progress.track_items(
        "Searching", rows_by_sentence, len(rows_by_sentence)
    ):
        if not (candidates := ParseCandidates(sentence, config.parser.max_candidate_count)):
            continue
        annotation = annotations.get(sentence)
        probes = probes_by_type[bool(has_towers[rows[0]])] if annotation else scenes[:0]
        executor = Executor(np.concatenate([scenes[rows], probes]))
        programs = map(candidates.build_program, range(len(candidates)))
        values = np.array([executor.run_program(program) for program in programs])
        is_correct = values[:, : len(rows)] == labels[rows]
        log_likelihoods = (~is_correct).sum(axis=1) * log_odds_of_error
        if annotation:
            distances = _compute_dissimilarity(values, executor.run_program(annotation))
            log_likelihoods -= loss_config.annotation_weight * distances
        log_likelihoods -= log_likelihoods.max()
        supervised.append(SupervisedSentence(candidates, is_correct, log_likelihoods))
    if not supervised:
        raise InputError(
            f"None of the {len(rows_by_sentence):,} training sentences describes boxes or items in "
            "English. Provide NLVR's examples."
        )
    return supervised


def _subsample_scenes(scenes: Array, max_count: int) -> Array:
    return scenes[:: max(len(scenes) // max_count, 1)][:max_count]


def _compute_dissimilarity(values: BoolArray, expected: BoolArray) -> FloatArray:
    """Return (programs,) how much (programs, scenes) `values` differ from `expected`, 0 to 1.

    Disagreements are relative to the rarer outcome, so a constant program is never similar.
    """
    rarer_counts = np.minimum((values | expected).sum(axis=1), (~values | ~expected).sum(axis=1))
    disagreement_counts = (values != expected).sum(axis=1)
    return np.asarray(np.minimum(2 * disagreement_counts / np.maximum(rarer_counts, 1), 1))
