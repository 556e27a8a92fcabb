"""The losses that train a `LandmarkDetector` on a world's known landmarks."""

import torch
from torch import Tensor
from torch.nn import functional

from streetlore.core.devices import move_to_device
from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.detector import ELEVATION_SCALE_DEG, ColumnDetections, LandmarkDetector
from streetlore.landmarks.detector_dataset import DetectorBatch
from streetlore.pretrained.encoders import mirror_pixel_patches
from streetlore.training.stage import LossOutput


def compute_detector_loss(
    detector: LandmarkDetector, config: DetectorConfig, batch: DetectorBatch
) -> LossOutput:
    """Augment `batch`, and return the loss of `detector` on it with the weights in `config`."""
    device = detector.class_indices.device
    grids = move_to_device(batch.grids, device)
    if batch.is_mirrored:
        grids = mirror_pixel_patches(grids)
    grids = grids.roll(batch.shift, dims=2).float().mul_(move_to_device(batch.gains, device))
    terms = _compute_terms(detector(grids), move_to_device(batch.targets, device), config)
    return LossOutput.from_terms(terms, len(grids), {})


def _compute_terms(
    detections: ColumnDetections, targets: Tensor, config: DetectorConfig
) -> dict[str, Tensor]:
    """Return the named losses of `detections` against the `targets` of a `DetectorBatch`."""
    weights, presence, column_offsets, range_m, elevation_deg, colours = targets.unbind(-1)
    # Empty cells are multiplied by zero, because selecting the others would wait for the device.
    range_m = torch.where(presence > 0, range_m, 1)
    position_errors = (
        (detections.column_offsets - column_offsets).abs()
        + config.log_range_weight * (detections.range_m / range_m).log().abs()
        + (detections.elevation_deg - elevation_deg).abs() / ELEVATION_SCALE_DEG
    )
    colour_losses = -detections.colour_log_probabilities.gather(-1, colours.long()[..., None])
    totals = {
        "presence": functional.binary_cross_entropy_with_logits(
            detections.presence_logits, presence, weights, reduction="sum"
        ),
        "position": config.position_loss_weight * (presence * position_errors).sum(),
        "colour": config.colour_loss_weight * (presence * colour_losses[..., 0]).sum(),
    }
    return {name: total / (config.loss_divisor * len(targets)) for name, total in totals.items()}
