"""The segmenter's losses, on crops whose colours are varied at random."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from streetlore.core.devices import move_to_device
from streetlore.core.state import State
from streetlore.tasks.geotag.config import AugmentationConfig, GeotagConfig
from streetlore.tasks.geotag.data.records import IGNORE_LABEL, LabelledImage
from streetlore.tasks.geotag.models.segmenter import SegmenterNetwork
from streetlore.tasks.geotag.train.crops import CropSampler
from streetlore.training.stage import LossOutput, LossSource, Shard


class SegmentationSource(LossSource):
    """The losses of `shard` on crops of the images of `loaders`, as `config` specifies."""

    def __init__(
        self,
        shard: Shard[SegmenterNetwork],
        loaders: Sequence[Callable[[], LabelledImage]],
        config: GeotagConfig,
    ) -> None:
        self._shard = shard
        self._config = config
        self._sampler = CropSampler(loaders, config, shard.rng, shard.prefetch_pool)

    def compute_loss(self) -> LossOutput:
        """Return the class and range losses of the next batch of crops."""
        shard, config = self._shard, self._config
        crops = self._sampler.sample_crops()
        layers = ((crop.pixels, crop.elevations_deg, crop.labels, crop.ranges_m) for crop in crops)
        pixels, elevations_deg, labels, ranges_m = (
            move_to_device(np.stack(arrays), shard.device) for arrays in zip(*layers, strict=True)
        )
        logits, log_ranges = shard.network(
            _augment_colours(pixels, config.augmentation, shard.generator), elevations_deg
        )
        range_loss = compute_range_loss(
            log_ranges, ranges_m, labels, config.loss.max_weighted_range_m
        )
        class_loss = compute_class_loss(
            logits.flatten(0, 2),
            labels.flatten().long(),
            object_weight=config.loss.object_weight,
            false_positive_cost=config.false_positive_cost,
        )
        terms = {"class": class_loss, "range": config.loss.range_weight * range_loss}
        return LossOutput.from_terms(terms, len(crops), {})

    def get_state(self) -> State:
        """Return the state of the pool of images."""
        return self._sampler.get_state()

    def set_state(self, state: State) -> None:
        """Continue with the pool of images in `state`."""
        self._sampler.set_state(state)


def compute_class_loss(
    logits: torch.Tensor, labels: torch.Tensor, *, object_weight: float, false_positive_cost: float
) -> torch.Tensor:
    """Return the mean weighted cross-entropy of (N, 1 + classes) `logits` for (N,) `labels`.

    A false ray can pair with a true one and create an object, whereas the next view compensates
    for a missed one. So a false positive weighs `1 + false_positive_cost` times as much. The cell
    of an object also weighs `object_weight` times as much as one of the background.
    """
    losses = functional.cross_entropy(logits, labels, reduction="none", ignore_index=IGNORE_LABEL)
    predictions = logits.detach().argmax(dim=-1)
    is_false_positive = (predictions != labels) & (predictions > 0)
    class_weights = torch.where(labels > 0, object_weight, 1.0)
    return (class_weights * (1 + false_positive_cost * is_false_positive) * losses).mean()


def compute_range_loss(
    log_ranges: torch.Tensor, ranges_m: torch.Tensor, labels: torch.Tensor, max_weight_m: float
) -> torch.Tensor:
    """Return the mean absolute error of `log_ranges` over objects' cells with finite `ranges_m`.

    A cell is weighted by its range, up to `max_weight_m`. An object then counts by its length in
    the image and not its area, so that near crowns do not outweigh every distant post.
    """
    has_range = (labels > 0) & (labels != IGNORE_LABEL) & ranges_m.isfinite()
    ranges_m = ranges_m.where(has_range, 1)  # A weight of 0 would not cancel NaN or infinity.
    errors = (log_ranges - ranges_m.log()).abs()
    weights = has_range * ranges_m.clamp(max=max_weight_m)
    return (weights * errors).sum() / weights.sum().clamp(min=1)


def _augment_colours(
    pixels: torch.Tensor, config: AugmentationConfig, generator: torch.Generator
) -> torch.Tensor:
    """Vary the exposure, white balance, brightness and noise of (B, H, W, 3) `pixels`."""
    samples = torch.randn(len(pixels), 1, 1, 6, device=pixels.device, generator=generator)
    white_balance, exposure, noise_level, brightness = samples.split([3, 1, 1, 1], dim=-1)
    log_gains = config.log_exposure_std * exposure + config.log_white_balance_std * white_balance
    unit_noise = torch.randn(pixels.shape[1:], device=pixels.device, generator=generator)
    gains: torch.Tensor = log_gains.exp()
    offsets: torch.Tensor = config.brightness_std * brightness
    noise: torch.Tensor = unit_noise * config.noise_std * noise_level
    return pixels * gains + offsets + noise
