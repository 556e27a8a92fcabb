import math

import numpy as np
import pytest
import torch

from streetlore.tasks.reason.config import ParserLossConfig, ReasonConfig, ReasonMetadata
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.language.programs import format_program, parse_program
from streetlore.tasks.reason.language.vocabulary import build_parser_vocabulary
from streetlore.tasks.reason.models.reasoner import Reasoner
from streetlore.tasks.reason.scenes.representation import COLOURS, SQUARE, make_scene
from streetlore.tasks.reason.train.dataset import ParserDataset, sample_targets
from streetlore.tasks.reason.train.losses import compute_parser_loss, compute_parser_terms
from streetlore.tasks.reason.train.supervision import SupervisedSentence, supervise_sentences

# It can mean "exactly two" or "at least two", which the search finds equally cheap.
AMBIGUOUS_SENTENCE = "There are two blue items."
CONFIG = ReasonConfig().replace_values({"batch_size": 2, "parser.member_count": 1})


def make_questions(blue_counts):
    """Return `AMBIGUOUS_SENTENCE` with a scene for each of `blue_counts`."""
    black_box = [(SQUARE, COLOURS.index("black"), 10, 0, 0)]
    blue_items = [(SQUARE, COLOURS.index("blue"), 10, 20 * index, 40) for index in range(4)]
    scenes = [make_scene([blue_items[:count], black_box, black_box]) for count in blue_counts]
    return Questions([AMBIGUOUS_SENTENCE] * len(scenes), np.stack(scenes))


def test_loss_terms_match_hand_computed_values():
    # The first program reproduces both labels, and the second reproduces only the first label.
    sentence = SupervisedSentence(
        candidates=None,
        is_correct=np.array([[True, True], [True, False]]),
        log_likelihoods=np.log([1, 1 / 19]),
    )
    log_probabilities = torch.tensor([[[0.25, 0.75]]]).log()
    targets = sample_targets([sentence], ParserLossConfig(), np.random.default_rng(0))

    terms = compute_parser_terms(log_probabilities, targets, ParserLossConfig())

    # With a label noise of 0.05, a label that is reproduced with probability p has likelihood
    # 0.05 + 0.9 p.
    assert terms["label"].item() == pytest.approx(-math.log(0.95) - math.log(0.05 + 0.9 * 0.25))
    assert terms["sentence"].item() == pytest.approx(-0.3 * math.log(0.25 + 0.75 / 19))


def test_each_wrong_label_divides_likelihood_by_noise_odds():
    labels = np.array([False, True, True, True])

    (sentence,) = supervise_sentences(make_questions([1, 2, 3, 4]), labels, {}, CONFIG)

    log_likelihoods = {
        format_program(sentence.candidates.build_program(index)): log_likelihood
        for index, log_likelihood in enumerate(sentence.log_likelihoods)
    }
    assert log_likelihoods["at_least(2, items(blue))"] == 0
    assert log_likelihoods["exactly(2, items(blue))"] == pytest.approx(2 * math.log(0.05 / 0.95))


@pytest.mark.parametrize("comparison", ["exactly", "at_least"])
def test_annotation_selects_between_programs_that_labels_do_not_distinguish(comparison):
    questions = make_questions([1, 2, 3, 4])
    # The last two scenes belong to a sentence without programs, and serve only as probes.
    questions = Questions([AMBIGUOUS_SENTENCE] * 2 + ["?"] * 2, questions.scenes)
    annotation = parse_program([comparison, "2", "items", "blue", ")", ")"])

    (sentence,) = supervise_sentences(
        questions, np.array([False, True, True, True]), {AMBIGUOUS_SENTENCE: annotation}, CONFIG
    )

    assert sentence.candidates.build_program(sentence.log_likelihoods.argmax()) == annotation


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        pytest.param([False, True, False, False], id="exactly"),
        pytest.param([False, True, True, True], id="at least"),
    ],
)
def test_training_learns_the_meaning_that_labels_imply(labels):
    questions = make_questions([1, 2, 3, 4])
    sentences = supervise_sentences(questions, np.array(labels), {}, CONFIG)
    vocabulary = build_parser_vocabulary([sentences[0].candidates], min_sentence_count=1)
    metadata = ReasonMetadata(examples_digest="", annotated_sentence_count=0, vocabulary=vocabulary)
    torch.manual_seed(0)
    reasoner = Reasoner(CONFIG, metadata)
    optimiser = torch.optim.Adam(reasoner.parameters(), lr=0.01)
    dataset, rng = ParserDataset(reasoner.parser, sentences, CONFIG), np.random.default_rng(0)

    for _ in range(20):
        (batch,) = dataset.sample_batches(rng, 0.0)
        optimiser.zero_grad()
        compute_parser_loss(reasoner, batch).loss.backward()
        optimiser.step()

    assert reasoner.eval().predict_probabilities(questions) == pytest.approx(
        np.array(labels, float), abs=0.05
    )
