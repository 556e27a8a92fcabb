"""The baselines' cross-entropy, and the parser's marginal likelihood over latent programs."""

import torch
from torch import Tensor
from torch.nn import functional

from streetlore.core.devices import move_to_device
from streetlore.tasks.reason.config import ParserLossConfig
from streetlore.tasks.reason.models.baseline import Baseline
from streetlore.tasks.reason.models.reasoner import Reasoner
from streetlore.tasks.reason.train.dataset import BaselineBatch, ParserBatch, ParserTargets
from streetlore.training.stage import LossOutput


def compute_baseline_loss(baseline: Baseline, batch: BaselineBatch) -> LossOutput:
    """Return the cross-entropy of `baseline` on `batch`, plus its regularisation term."""
    logits = baseline.compute_logits(batch.inputs).float()
    labels = move_to_device(batch.labels, logits.device).float()
    loss = functional.binary_cross_entropy_with_logits(logits, labels)
    return LossOutput(loss + baseline.compute_penalty(), len(labels), {})


def compute_parser_loss(reasoner: Reasoner, batch: ParserBatch) -> LossOutput:
    """Return the loss of the parser of `reasoner` on `batch`."""
    log_probabilities = reasoner.parser(batch.inputs)
    terms = compute_parser_terms(log_probabilities, batch.targets, reasoner.config.parser_loss)
    return LossOutput.from_terms(terms, log_probabilities.shape[1], {})


def compute_parser_terms(
    log_probabilities: Tensor, targets: ParserTargets, config: ParserLossConfig
) -> dict[str, Tensor]:
    """Return the losses of (members, batch, programs) `log_probabilities` for `targets`.

    Returns:
        `label`, the negative log-likelihood of each sampled label independently; and `sentence`,
        that of one program producing all of a sentence's labels, with its weight in `config`.
    """
    log_likelihoods, is_correct, label_weights = (
        move_to_device(array, log_probabilities.device) for array in targets
    )
    accuracies = torch.einsum("mbp,bpl->mbl", log_probabilities.exp(), is_correct)
    label_likelihoods = config.label_noise + (1 - 2 * config.label_noise) * accuracies.float()
    label_loss = -(label_likelihoods.log() * label_weights).sum(dim=-1).mean()
    log_marginals = (log_probabilities + log_likelihoods).logsumexp(-1)
    return {"label": label_loss, "sentence": -config.sentence_weight * log_marginals.mean()}
