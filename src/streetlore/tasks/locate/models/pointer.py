"""A pointer network, which detects landmarks and then selects among them instead of pixels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.detector import LandmarkDetector
from streetlore.landmarks.vocabulary import LandmarkType
from streetlore.tasks.locate.config import PointerConfig
from streetlore.tasks.locate.models.base import LocatorNetwork, PointDistribution
from streetlore.tasks.locate.models.pair_features import (
    FIRST_TYPE_FIELD,
    PRESENCE_FIELD,
    compute_pair_features,
    count_pair_features,
)
from streetlore.training.rollout import ModelInputs
from streetlore.training.text_encoder import BiLSTMEncoder
from streetlore.training.tokenizer import PAD_ID

# The sentence is attended to once for each of these.
_ROLES = ("target", "anchor", "relation")
_PADDING_PENALTY = 1e4  # Excludes padding from a softmax, and is finite in half precision.
_MATCH_EPSILON = 1e-4  # Keeps the logarithm of a match finite.


class PointerNetwork(LocatorNetwork):
    """Scores each detection as the target, summing over all detections as the anchor.

    Attention over the sentence selects the names of the target and of the anchor. The spatial
    relation that a pair must have is learnt from `compute_pair_features`.

    Args:
        config: The sizes and weights of everything but the detector.
        detector_config: Those of the detector.
        vocabulary_size: The number of token ids.
        grid_shape: The rows, columns and channels of a panorama's features.
        landmark_types: The types that a sentence can name.
    """

    matches_any_colour: Tensor

    def __init__(
        self,
        config: PointerConfig,
        detector_config: DetectorConfig,
        vocabulary_size: int,
        grid_shape: Sequence[int],
        landmark_types: Sequence[LandmarkType],
    ) -> None:
        super().__init__()
        self._config = config
        self.detector = LandmarkDetector(
            grid_shape, config.max_column_count, landmark_types, detector_config
        )
        is_colourless = torch.tensor([not landmark_type.colour for landmark_type in landmark_types])
        self.register_buffer("matches_any_colour", is_colourless, persistent=False)
        self.text_encoder = BiLSTMEncoder(vocabulary_size, config.text_size, config.text_size)
        self.role_head = nn.Linear(2 * config.text_size, len(_ROLES))
        self.relation_head = nn.Linear(2 * config.text_size, 2 * config.hidden_size + 1)
        self.pair_encoder = nn.Linear(
            count_pair_features(config.rank_bin_count), config.hidden_size
        )

    def embed_grids(self, grids: Tensor) -> Tensor:
        """Return (batch, detections, fields) the most probable detections in `grids`.

        The fields are x, y, range in metres, presence, and the probability of each landmark type.
        """
        detector = self.detector
        outputs = detector(grids)
        presence = outputs.presence_logits.sigmoid()
        column_count = presence.shape[1]
        column_centres = torch.arange(column_count, device=grids.device)[:, None] + 0.5
        positions = column_centres + outputs.column_offsets.clamp(-1, 1)
        # A landmark on the boundary between two columns is detected in both; keep the stronger.
        is_duplicate = torch.zeros_like(presence, dtype=torch.bool)
        for shift in (-1, 1):
            offsets = positions.roll(shift, 1) - positions
            distances = ((offsets + column_count / 2) % column_count - column_count / 2).abs()
            is_near = distances < self._config.suppression_radius_columns
            is_duplicate |= (presence.roll(shift, 1) > presence) & is_near
        class_mask = functional.one_hot(detector.class_indices, len(detector.object_classes)).T
        colour_probabilities = torch.where(
            self.matches_any_colour,
            1,
            outputs.colour_log_probabilities[..., detector.colour_indices].exp(),
        )
        fields = [
            positions / column_count % 1,
            0.5 - outputs.elevation_deg / 180,
            outputs.range_m,
            presence * ~is_duplicate,
        ]
        detections = torch.cat(
            [torch.stack(fields, dim=-1), colour_probabilities * class_mask], dim=-1
        ).flatten(1, 2)
        detection_count = min(self._config.max_detection_count, detections.shape[1])
        top_indices = detections[..., PRESENCE_FIELD].topk(detection_count, dim=1).indices
        return detections.take_along_dim(top_indices[..., None], dim=1)

    def forward(self, embeddings: Tensor, texts: ModelInputs) -> PointDistribution:
        """Return a distribution over the detections in `embeddings`."""
        config = self._config
        states = self.text_encoder(texts["token_ids"])
        attention = self._compute_role_attention(states, texts)
        # Class 0 is for a token that names no landmark type, and matches every detection.
        type_probabilities = torch.cat(
            [torch.ones_like(embeddings[..., :1]), embeddings[..., FIRST_TYPE_FIELD:]], dim=-1
        )
        type_matches = type_probabilities * embeddings[..., PRESENCE_FIELD, None]
        mentions = functional.one_hot(texts["mentioned_types"] + 1, type_matches.shape[-1]).float()
        name_attention, relation_attention = attention[:, :2], attention[:, 2:]
        target_match, anchor_match = (name_attention @ mentions @ type_matches.mT).float().unbind(1)

        relation = self.relation_head(relation_attention @ states)[:, None].float()
        biases, weights, anchor_gate = relation.split(config.hidden_size, dim=-1)
        pair_features = compute_pair_features(embeddings, target_match, config.rank_bin_count)
        pair_scores = (functional.gelu(self.pair_encoder(pair_features) + biases) * weights).sum(-1)
        anchor_scores = (
            (anchor_match + _MATCH_EPSILON).log()[..., None]
            * config.max_anchor_match_weight
            * anchor_gate[..., 0].sigmoid()
        )
        scores = (anchor_scores + pair_scores).logsumexp(dim=1)
        scores = scores + config.target_match_weight * (target_match + _MATCH_EPSILON).log()
        return PointDistribution(scores.log_softmax(dim=1), embeddings[..., :2])

    def compute_loss(self, distribution: PointDistribution, targets: Tensor) -> Tensor:
        """Return the negative log-likelihood of `targets`; an undetected one has no gradient."""
        distances_px2 = distribution.compute_squared_distances(targets, wraps_seam=True)
        log_kernel = -distances_px2 / (2 * self._config.target_std_px**2)
        likelihood = (distribution.log_probabilities + log_kernel).exp().sum(dim=1)
        return -(likelihood + self._config.likelihood_floor).log().mean()

    def _compute_role_attention(self, states: Tensor, texts: ModelInputs) -> Tensor:
        """Return (batch, roles, tokens) attention weights over the token `states` of `texts`."""
        is_unnamed = texts["mentioned_types"] < 0
        is_penalised = torch.stack([is_unnamed, is_unnamed, torch.zeros_like(is_unnamed)], dim=-1)
        is_padding = (texts["token_ids"] == PAD_ID)[..., None]
        logits: Tensor = self.role_head(states).float()
        logits = logits - self._config.unnamed_token_penalty * is_penalised
        return (logits - _PADDING_PENALTY * is_padding).softmax(dim=1).mT
