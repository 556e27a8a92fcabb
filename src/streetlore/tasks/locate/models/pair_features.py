"""Geometric features of each (anchor, target) pair of detections, for the pointer network."""

import torch
from torch import Tensor

# Indices along the last axis of a (batch, detections, fields) tensor. Fields 0 and 1 are x and y.
RANGE_FIELD = 2
PRESENCE_FIELD = 3
FIRST_TYPE_FIELD = 4  # From here on, the probability of each landmark type.

# Fixed input scalings, which bring the features to about unit size. Trained weights assume them.
_STEP_SHARPNESS = 8  # The slope of a soft comparison of two angles or log distances.
_DISTANCE_SMOOTHING_M2 = 4  # Differences in distance within about 2 m are not perceptible.
_TYPICAL_LOG_DISTANCE = 2  # About 7 m.
_TYPICAL_RANGE_M = 12
_RANK_FEATURE_SCALE = 2

_ORDERING_COUNT = 4
_SCALAR_FEATURE_COUNT = 9


def count_pair_features(rank_bin_count: int) -> int:
    """Return the length of the last axis of `compute_pair_features` for `rank_bin_count`."""
    return _ORDERING_COUNT * rank_bin_count + _SCALAR_FEATURE_COUNT


def compute_pair_features(detections: Tensor, target_match: Tensor, rank_bin_count: int) -> Tensor:
    """Return (batch, anchors, targets, features) how each target lies relative to each anchor.

    Args:
        detections: (batch, detections, fields).
        target_match: (batch, detections) how well each matches the name of the target.
        rank_bin_count: The number of bins in which each of a target's ranks is encoded.
    """
    azimuth_rad = 2 * torch.pi * detections[..., 0]
    range_m = detections[..., RANGE_FIELD]
    # Positive where the target is to the right of the anchor.
    angle_rad = (azimuth_rad[:, None] - azimuth_rad[..., None] + torch.pi) % (
        2 * torch.pi
    ) - torch.pi
    position_m = torch.stack([range_m * azimuth_rad.sin(), range_m * azimuth_rad.cos()], dim=-1)
    squared_distance_m2 = (position_m[:, None] - position_m[:, :, None]).square().sum(-1)
    log_distance = (squared_distance_m2 + _DISTANCE_SMOOTHING_M2).log() / 2
    identity = torch.eye(detections.shape[1], device=detections.device)

    ranks = _compute_soft_ranks(target_match, angle_rad, log_distance, range_m, 1 - identity)
    bin_centres = torch.arange(rank_bin_count, device=detections.device)
    rank_offsets = ranks.clamp(max=rank_bin_count - 1)[..., None] - bin_centres
    rank_bins = (1 - rank_offsets.abs()).clamp(min=0)

    log_range = (range_m / _TYPICAL_RANGE_M).log()
    scalars = torch.broadcast_tensors(
        angle_rad.sign(),
        angle_rad.abs() / 2,
        (_STEP_SHARPNESS * angle_rad).tanh(),
        angle_rad.cos(),
        log_distance - _TYPICAL_LOG_DISTANCE,
        identity,
        log_range[:, None],
        log_range[..., None],
        detections[:, None, :, PRESENCE_FIELD],
    )
    return torch.cat(
        [_RANK_FEATURE_SCALE * rank_bins.flatten(-2), torch.stack(scalars, dim=-1)], dim=-1
    )


def _compute_soft_ranks(
    target_match: Tensor, angle_rad: Tensor, log_distance: Tensor, range_m: Tensor, is_other: Tensor
) -> Tensor:
    """Return (batch, anchors, targets, 4) how many detections of `target_match` precede each.

    The four orderings are by angle from the anchor on the target's side, by distance from the
    anchor, and by increasing and decreasing range from the camera.
    """
    weights = (2 * target_match - 0.5).clamp(0, 1)  # Rises from 0 to 1 between 0.25 and 0.75.
    # (batch, anchor, target, competitor); a competitor is neither the anchor nor the target.
    competitor_weights = weights[:, None, None, :] * is_other[:, None] * is_other
    is_same_side = angle_rad[:, :, None] * angle_rad[..., None] > 0
    is_between = is_same_side & (angle_rad.abs()[:, :, None] < angle_rad.abs()[..., None])
    angle_rank = (competitor_weights * is_between).sum(-1)
    is_closer = (_STEP_SHARPNESS * (log_distance[..., None] - log_distance[:, :, None])).sigmoid()
    distance_rank = (competitor_weights * is_closer).sum(-1)
    is_in_front = (_STEP_SHARPNESS * (range_m[..., None] / range_m[:, None]).log()).sigmoid()
    near_rank, far_rank = (
        (weights[:, None] * is_other * precedes).sum(-1)[:, None]
        for precedes in (is_in_front, 1 - is_in_front)
    )
    ranks = torch.broadcast_tensors(angle_rank, distance_rank, near_rank, far_rank)
    return torch.stack(ranks, dim=-1)
