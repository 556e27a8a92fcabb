"""Random modules that draw from their shard's generator, never from PyTorch's global one."""

import torch
from torch import Tensor, nn


class NoiseSource(nn.Module):
    """Random tensors for a network in training.

    Attributes:
        generator: Set by `bind_generator`. Until then, the global generator is used.
    """

    generator: torch.Generator | None = None

    def sample_uniform(self, template: Tensor) -> Tensor:
        """Return uniform samples in 0..1, with the shape and the device of `template`."""
        return torch.rand(template.shape, device=template.device, generator=self.generator)

    def sample_normal(self, template: Tensor) -> Tensor:
        """Return standard normal samples, with the shape and the device of `template`."""
        return torch.randn(template.shape, device=template.device, generator=self.generator)


class Dropout(NoiseSource):
    """Like `nn.Dropout` with `probability`, which cannot be given a generator."""

    def __init__(self, probability: float) -> None:
        super().__init__()
        self.probability = probability

    def forward(self, inputs: Tensor) -> Tensor:
        """In training, zero random elements of `inputs` and rescale the others."""
        if not (self.training and self.probability):
            return inputs
        scales = self.sample_uniform(inputs).ge_(self.probability).div_(1 - self.probability or 1)
        return inputs * scales.to(inputs.dtype)


def bind_generator(network: nn.Module, generator: torch.Generator | None) -> None:
    """Make every `NoiseSource` in `network` draw from `generator`."""
    for module in network.modules():
        if isinstance(module, NoiseSource):
            module.generator = generator
