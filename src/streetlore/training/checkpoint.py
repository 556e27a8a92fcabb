"""Everything that resuming a run needs, in one file that is replaced atomically."""

import json
import logging
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import nn

from streetlore.core.errors import TrainingError
from streetlore.core.state import State
from streetlore.training.runs import (
    CHECKPOINT_FILENAME,
    CHECKPOINT_WEIGHTS_PREFIX,
    MODEL_FILENAME,
    Run,
)
from streetlore.training.state_trees import decode_state, encode_state

logger = logging.getLogger(__name__)

# The checkpoint's keys, beside those of the weights.
_PROGRESS_KEY = "progress"
_BEST_SCORE_KEY = "best"
_OPTIMIZER_PREFIX = "adam/"
_STATE_KEY = "state"  # Of the JSON in the file's header, and the prefix of that JSON's tensors.
_STATE_FIELDS = ("is_evaluation_due", "setup_digest", "rank_states")


@dataclass(slots=True)
class Checkpoint:
    """The progress of a run.

    Attributes:
        elapsed_s: The time spent learning, over all resumptions.
        frame_count: The frames learnt from, over all ranks.
        update_count: The optimiser's steps.
        stage_index: The stage that `optimizer_state` and `rank_states` belong to.
        optimizer_state: AdamW's tensors, by the index of their trainable parameter.
        best_score: The dev score of the run's model. With None, the model is the latest weights.
        is_evaluation_due: Whether these weights are still to be scored on the dev set.
        setup_digest: Identifies the settings, data and hardware for which `rank_states` is valid.
        rank_states: The state of each rank's shards; empty once the stage has ended.
    """

    elapsed_s: float = 0.0
    frame_count: int = 0
    update_count: int = 0
    stage_index: int = 0
    optimizer_state: dict[int, dict[str, torch.Tensor]] = field(default_factory=dict)
    best_score: float | None = None
    is_evaluation_due: bool = False
    setup_digest: str = ""
    rank_states: list[State] = field(default_factory=list)

    @classmethod
    def restore_from_run(cls, run: Run[Any, Any], network: nn.Module) -> Self:
        """Return the progress of `run`, and load its weights into `network` if it has any."""
        has_model = (run.path / MODEL_FILENAME).exists()
        if not (run.path / CHECKPOINT_FILENAME).exists():
            if has_model:
                run.load_weights(network)
            return cls()
        tensors, header = run.read_tensors(CHECKPOINT_FILENAME)
        try:
            elapsed_s, *counts = tensors[_PROGRESS_KEY].tolist()
            frame_count, update_count, stage_index = map(int, counts)
            state = decode_state(json.loads(header.get(_STATE_KEY, "{}")), tensors)
            checkpoint = cls(elapsed_s, frame_count, update_count, stage_index, **state)
            if _BEST_SCORE_KEY in tensors and has_model:
                checkpoint.best_score = tensors[_BEST_SCORE_KEY].item()
            network.load_state_dict(
                {key: tensors[CHECKPOINT_WEIGHTS_PREFIX + key] for key in network.state_dict()}
            )
            for key, tensor in tensors.items():
                if key.startswith(_OPTIMIZER_PREFIX):
                    _, index, name = key.split("/")
                    checkpoint.optimizer_state.setdefault(int(index), {})[name] = tensor
        except (KeyError, TypeError, ValueError, RuntimeError):
            cause = "it does not match the run's network"
            raise run.make_damage_error(CHECKPOINT_FILENAME, cause) from None
        return checkpoint

    def adopt_setup(self, setup_digest: str) -> None:
        """Continue under `setup_digest`, discarding any shards' states from a different one."""
        if self.rank_states and setup_digest != self.setup_digest:
            logger.warning(
                "The settings, data, device or number of ranks have changed since the checkpoint. "
                "Training resumes with new batches, so it will differ from an uninterrupted run."
            )
            self.rank_states = []
        self.setup_digest = setup_digest

    def enter_stage(self, stage_index: int) -> None:
        """Continue in the stage at `stage_index`, discarding the state of any other."""
        if stage_index != self.stage_index:
            self.stage_index, self.optimizer_state, self.rank_states = stage_index, {}, []
            self.is_evaluation_due = False

    def save_to_run(self, run: Run[Any, Any], network: nn.Module) -> None:
        """Write the settings, the checkpoint and the model of `run`, which trains `network`."""
        weights = network.state_dict()
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise make_divergence_error(run)
        progress = [self.elapsed_s, self.frame_count, self.update_count, self.stage_index]
        tensors = {_PROGRESS_KEY: torch.tensor(progress, dtype=torch.float64)}
        tensors |= {CHECKPOINT_WEIGHTS_PREFIX + key: tensor for key, tensor in weights.items()}
        for index, moments in self.optimizer_state.items():
            tensors |= {f"{_OPTIMIZER_PREFIX}{index}/{name}": moments[name] for name in moments}
        if self.best_score is not None:
            tensors[_BEST_SCORE_KEY] = torch.tensor(self.best_score, dtype=torch.float64)
        state = {name: getattr(self, name) for name in _STATE_FIELDS}
        header = {_STATE_KEY: json.dumps(encode_state(state, tensors, _STATE_KEY))}
        # The record goes first. If the process is then killed, resuming corrects its update count.
        run.write_record(self.update_count)
        run.write_tensors(CHECKPOINT_FILENAME, tensors, header)
        self.save_model(run, network)

    def save_model(self, run: Run[Any, Any], network: nn.Module) -> None:
        """Write `network` as the model of `run`, unless a `best_score` has selected another."""
        if self.best_score is None:
            run.write_tensors(MODEL_FILENAME, network.state_dict())


def make_divergence_error(run: Run[Any, Any]) -> TrainingError:
    """Return the error for a loss or a weight of `run` that is NaN or infinite."""
    return TrainingError(
        f"{run.path}: the loss stopped being finite. The last good checkpoint is kept; "
        "repeat the command with a lower --learning-rate to resume from it."
    )
