"""A neural module network (Andreas et al. 2016), whose layout is the search's cheapest program."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from streetlore.core.arrays import Array
from streetlore.tasks.reason.config import ReasonConfig, ReasonMetadata
from streetlore.tasks.reason.data.questions import Questions
from streetlore.tasks.reason.language.programs import END, NUMBERS, SIGNATURES
from streetlore.tasks.reason.language.search import search_programs
from streetlore.tasks.reason.language.tokenizer import tokenize_sentence
from streetlore.tasks.reason.models.baseline import Baseline, Batch, normalise_thumbnails
from streetlore.tasks.reason.scenes.rendering import THUMBNAIL_BOX_PX, THUMBNAIL_BOX_STRIDE_PX
from streetlore.tasks.reason.scenes.representation import BOX_COUNT

_SYMBOL_IDS = {symbol: index for index, symbol in enumerate(SIGNATURES, start=1)}  # 0 is padding.
_QUANTIFIER_LENGTH = 2  # A layout's row starts with a comparison and its number.
_CELL_PX = 4  # Of a thumbnail.
_CELLS_PER_ITEM = 4  # A medium item covers 2x2 cells.
_PADDING_CLAIM_LOGIT = 5  # Confidently true, so that it does not affect a conjunction.


class ModuleNetworkBaseline(Baseline):
    """Each filter attends to cells, a minimum intersects them, and `_Measure` tests the total."""

    uses_pixels = True

    def __init__(self, config: ReasonConfig, metadata: ReasonMetadata) -> None:
        super().__init__(config, metadata)
        channel_count = config.module_network.channel_count
        cell_count = THUMBNAIL_BOX_PX // _CELL_PX
        self.image_encoder = nn.Sequential(
            nn.Conv2d(3, channel_count, kernel_size=_CELL_PX, stride=_CELL_PX),
            nn.ReLU(),
            nn.Conv2d(channel_count, channel_count, kernel_size=3, padding=1),
            nn.ReLU(),
        )
        self.position_embedding = nn.Parameter(torch.zeros(channel_count, cell_count, cell_count))
        self.filter_embedding = nn.Embedding(len(_SYMBOL_IDS) + 1, channel_count)
        self.quantifier_embedding = nn.Embedding(len(_SYMBOL_IDS) + 1, channel_count)
        self.item_measure = _Measure(channel_count)
        self.box_measure = _Measure(channel_count)
        nn.init.normal_(self.filter_embedding.weight, std=config.module_network.find_init_std)

    def encode_questions(self, questions: Questions) -> dict[str, Array]:
        """Return the layouts and the thumbnails of `questions`."""
        sizes = self.config.module_network
        layouts = [
            _compute_layout(sentence, sizes.max_claim_count, sizes.max_filter_count)
            for sentence in questions.sentences
        ]
        return {"layouts": np.stack(layouts), "thumbnails": np.asarray(questions.thumbnails)}

    def forward(self, batch: Batch) -> Tensor:
        """Return the logit of each row of `batch`."""
        box_quantifiers = batch["layouts"][:, 0, :_QUANTIFIER_LENGTH]
        item_quantifiers = batch["layouts"][:, 1:, :_QUANTIFIER_LENGTH]
        filter_ids = batch["layouts"][:, 1:, _QUANTIFIER_LENGTH:]
        is_per_box = box_quantifiers[:, 0] > 0

        cells = self._encode_boxes(batch["thumbnails"])
        # Axes: b is the batch, x the box, c the channel, p the cell, k the claim and f the filter.
        attention = torch.einsum("bxcp,bkfc->bkfxp", cells, self.filter_embedding(filter_ids))
        # Padding as a claim's first filter attends to every item; later padding has no effect.
        filter_indices = torch.arange(filter_ids.shape[-1], device=filter_ids.device)
        is_inactive = ((filter_ids == 0) & (filter_indices > 0))[..., None, None]
        intersection = attention.sigmoid().masked_fill(is_inactive, 1).amin(dim=2)
        item_counts = intersection.sum(dim=-1) / _CELLS_PER_ITEM
        item_counts = torch.where(
            is_per_box[:, None, None], item_counts, item_counts.sum(dim=-1, keepdim=True)
        )

        claim_logits = self.item_measure(
            item_counts, self.quantifier_embedding(item_quantifiers).sum(dim=2)[:, :, None]
        )
        is_padding = item_quantifiers[..., :1] == 0
        box_logits = claim_logits.masked_fill(is_padding, _PADDING_CLAIM_LOGIT).amin(dim=1)
        box_count_logits = self.box_measure(
            box_logits.sigmoid().sum(dim=1), self.quantifier_embedding(box_quantifiers).sum(dim=1)
        )
        return torch.where(is_per_box, box_count_logits, box_logits[:, 0])

    def _encode_boxes(self, thumbnails: Tensor) -> Tensor:
        """Return (batch, 3, channels, cells) the features of each box in `thumbnails`."""
        boxes = normalise_thumbnails(thumbnails).unfold(
            3, THUMBNAIL_BOX_PX, THUMBNAIL_BOX_STRIDE_PX
        )
        boxes = boxes.permute(0, 3, 1, 2, 4).flatten(0, 1)
        maps: Tensor = self.image_encoder(boxes) + self.position_embedding
        return maps.view(len(thumbnails), BOX_COUNT, maps.shape[1], -1)


class _Measure(nn.Module):
    """Computes the logit that a soft count satisfies an embedded quantifier."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.count_projection = nn.Linear(1, size)
        self.classifier = nn.Sequential(
            nn.Tanh(), nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 1)
        )

    def forward(self, counts: Tensor, quantifiers: Tensor) -> Tensor:
        features = self.count_projection(counts[..., None]) + quantifiers
        return torch.as_tensor(self.classifier(features)[..., 0])


@lru_cache(maxsize=4096)
def _compute_layout(sentence: str, max_claim_count: int, max_filter_count: int) -> Array:
    """Return (1 + max_claim_count, 2 + max_filter_count) symbol ids for `sentence`.

    Row 0 has the quantifier of the boxes, if any. Each other row has a claim's quantifier and
    then its filters.
    """
    candidates, colour_map = search_programs(tokenize_sentence(sentence), max_count=1)
    steps = candidates[0].steps if candidates else ()
    claim_rows: list[list[int]] = []
    box_row = [0, 0]
    for symbol in (colour_map.get(symbol, symbol) for symbol, _ in steps if symbol != END):
        if SIGNATURES[symbol].result_type == "claim":
            claim_rows.append([_SYMBOL_IDS[symbol], 0])
        elif symbol in NUMBERS:
            claim_rows[-1][1] = claim_rows[-1][1] or _SYMBOL_IDS[symbol]
        elif symbol in ("boxes", "towers"):
            box_row = claim_rows.pop()
        elif symbol != "items" and claim_rows:
            claim_rows[-1].append(_SYMBOL_IDS[symbol])
    layout = np.zeros((1 + max_claim_count, _QUANTIFIER_LENGTH + max_filter_count), int)
    for layout_row, symbol_ids in zip(layout, [box_row, *claim_rows], strict=False):
        layout_row[: len(symbol_ids)] = symbol_ids[: len(layout_row)]
    return layout
