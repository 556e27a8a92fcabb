"""The pilot's encoding of instructions, and the matching of their landmarks with its view."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

SECTOR_COUNT = 8  # Equal sectors around the agent, over which the view's columns are pooled.
# Matches per sector besides those of the attention heads: two legs, and two mentions.
FIXED_MATCH_COUNT = 4
_MAX_SIDE_DISTANCE = 7  # Tokens after a landmark's name within which its side is stated.
_ATTENTION_EPSILON = 0.02  # Keeps a head that attends to no name from matching anything.
_MATCH_GAIN = 3  # Brings probabilities to the scale of the other inputs of the fusion layer.


class EncodedInstructions(NamedTuple):
    """B instructions of L tokens. A leg is the part of an instruction up to a turn.

    Attributes:
        keys: (B, heads, L, head size).
        values: (B, heads, L, head size).
        leg_end_probabilities: (B, L) probability that a token is a turn, or ends the text.
        leg_indices: (B, L) expected number of turns before a token.
        sides: (B, L) -1 for the token "left", 1 for "right", and otherwise 0.
        is_padding: (B, L).
        mentioned_types: (B, L) the landmark type whose name a token is part of, or -1.
    """

    keys: Tensor
    values: Tensor
    leg_end_probabilities: Tensor
    leg_indices: Tensor
    sides: Tensor
    is_padding: Tensor
    mentioned_types: Tensor


def match_landmarks(
    instructions: EncodedInstructions, view: Tensor, attention: Tensor, leg_offsets: Tensor
) -> list[Tensor]:
    """Score each sector of `view` by the landmarks that `instructions` mention.

    Args:
        instructions: B encoded instructions of L tokens.
        view: (T, B, columns, landmark types) probability that a landmark is near.
        attention: (B, heads, T, L) weights of the tokens.
        leg_offsets: (B, T, L) each token's leg minus the agent's current leg.

    Returns:
        (T, B, SECTOR_COUNT) scores for the current leg, the next leg, the first mention and the
        last mention; then (T, B, heads * SECTOR_COUNT) for what the heads attend to.
    """
    sectors = view.unflatten(2, (SECTOR_COUNT, -1)).amax(dim=3).transpose(0, 1)
    mentions = functional.one_hot(instructions.mentioned_types + 1, view.shape[-1] + 1)
    mentions = mentions[..., 1:].to(sectors.dtype)
    # The probability of each token's landmark in each sector, of shape (B, T, sectors, L).
    matches = (sectors.flatten(1, 2) @ mentions.mT).unflatten(1, (-1, SECTOR_COUNT))
    # Sectors are mirrored for "a bench on your left", so that the stated side is always the right.
    stated_sides = _find_stated_sides(instructions.sides)[:, None, None]
    matches = torch.where(stated_sides < 0, matches.flip(2), matches)

    leg_offsets = leg_offsets.detach()[:, :, None]
    leg_scores = [
        (matches * (1 - (leg_offsets - offset).abs()).clamp(min=0)).amax(-1) for offset in (0, 1)
    ]
    # The first mention may say which way to face, and the last usually says where to stop.
    is_mention = mentions.amax(dim=-1)
    rows, positions = (torch.arange(size, device=view.device) for size in is_mention.shape)
    mention_scores = [
        matches[rows, :, :, (is_mention * priorities).argmax(dim=1)]
        for priorities in (len(positions) - positions, positions)
    ]
    weights = attention * is_mention[:, None, None]
    weights = weights / (weights.sum(-1, keepdim=True) + _ATTENTION_EPSILON)
    head_scores = (weights.transpose(1, 2) @ matches.mT).flatten(2)
    return [
        _MATCH_GAIN * scores.transpose(0, 1)
        for scores in (*leg_scores, *mention_scores, head_scores)
    ]


def _find_stated_sides(sides: Tensor) -> Tensor:
    """Return (B, L) the first non-zero value of `sides` at or shortly after each token, or 0."""
    windows = functional.pad(sides, (0, _MAX_SIDE_DISTANCE)).unfold(1, _MAX_SIDE_DISTANCE + 1, 1)
    return windows.gather(2, windows.abs().argmax(dim=2, keepdim=True))[..., 0]
