"""AdamW with gradient clipping, and the schedule of its learning rate."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from streetlore.training.config import LoopConfig, TrainConfig
from streetlore.training.stage import Stage

OptimizerState = dict[int, dict[str, Tensor]]


def compute_rate_factor(progress: float, config: LoopConfig) -> float:
    """Return the fraction of the peak learning rate at `progress` (0 to 1) through a stage."""
    warmup_factor = config.warmup_start + progress / config.warmup_fraction
    return min(1.0, warmup_factor, (1 - progress) / config.decay_fraction)


class StageOptimizer:
    """Updates `parameters` as `stage` and `config` specify, starting from the saved `state`."""

    def __init__(
        self,
        parameters: Sequence[nn.Parameter],
        stage: Stage[Any],
        config: TrainConfig,
        state: OptimizerState,
    ) -> None:
        self._parameters = parameters
        self._peak_rate = stage.learning_rate
        self._max_grad_norm = stage.max_grad_norm or config.max_grad_norm
        self._loop_config = config.loop
        self._adam = torch.optim.AdamW(
            parameters,
            betas=config.loop.adam_betas,
            weight_decay=config.weight_decay if stage.weight_decay is None else stage.weight_decay,
            fused=True,
        )
        self._adam.load_state_dict(self._adam.state_dict() | {"state": state})
        for parameter, moments in self._adam.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                moments[name] = _match_layout(moments[name], parameter)

    def apply_gradients(self, gradients: Sequence[Tensor | None], progress: float) -> Tensor:
        """Step with `gradients` at the rate for `progress`, and return their unclipped norm."""
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = None if gradient is None else _match_layout(gradient, parameter)
        gradient_norm = nn.utils.clip_grad_norm_(self._parameters, self._max_grad_norm)
        rate_factor = compute_rate_factor(progress, self._loop_config)
        self._adam.param_groups[0]["lr"] = self._peak_rate * rate_factor
        self._adam.step()
        self._adam.zero_grad()
        return gradient_norm

    def get_state(self) -> OptimizerState:
        """Return AdamW's tensors, by the index of their parameter."""
        state: OptimizerState = self._adam.state_dict()["state"]
        return state


def _match_layout(tensor: Tensor, parameter: Tensor) -> Tensor:
    """Return `tensor` in the memory layout of `parameter`, which fused AdamW requires."""
    if tensor.stride() == parameter.stride():
        return tensor
    return torch.empty_like(parameter).copy_(tensor)
