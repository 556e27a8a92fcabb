"""WordPiece tokenization: building a vocabulary from training texts, and encoding texts as ids."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from streetlore.core.arrays import IntArray
from streetlore.training.vocabulary_config import VocabularyConfig

# Every vocabulary starts with these tokens.
_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[END]")
PAD_ID = _SPECIAL_TOKENS.index("[PAD]")
UNKNOWN_ID = _SPECIAL_TOKENS.index("[UNK]")
END_ID = _SPECIAL_TOKENS.index("[END]")
_CONTINUATION_PREFIX = "##"  # WordPiece's mark of a subword that does not start a word.
_MAX_TOKEN_COUNT = 400  # For one text; the rest is truncated to bound a batch's memory.


def build_vocabulary(texts: Iterable[str], config: VocabularyConfig) -> list[str]:
    """Return the special tokens, the frequent words of `texts`, and subwords for the other words.

    `config` limits the words and subwords. The `tokenizers` trainer is not used because it breaks
    ties at random, whereas every rank and every resumption must build the same vocabulary.
    """
    word_counts = Counter(re.findall(r"[a-z0-9]+|[^\sa-z0-9]", " ".join(texts).lower(), re.ASCII))
    frequent_words = _select_frequent(word_counts, config.max_word_count, config.min_frequency)
    subword_counts = Counter(
        _CONTINUATION_PREFIX * (start > 0) + word[start : start + length]
        for word in word_counts.keys() - set(frequent_words)
        for length in config.subword_lengths
        for start in range(min(len(word), config.max_scanned_length) - length + 1)
    )
    characters = [
        prefix + character
        for prefix in ("", _CONTINUATION_PREFIX)
        for character in string.ascii_lowercase + string.digits
    ]
    words = [word for word in frequent_words if len(word) <= config.max_word_length]
    subwords = _select_frequent(subword_counts, config.max_subword_count, config.min_frequency)
    return list(dict.fromkeys([*_SPECIAL_TOKENS, *words, *characters, *subwords]))


def _select_frequent(counts: Counter[str], max_count: int, min_frequency: int) -> list[str]:
    """Return up to `max_count` frequent keys of `counts`, breaking ties alphabetically."""
    ranked = sorted(counts, key=lambda token: (-counts[token], token))
    return [token for token in ranked[:max_count] if counts[token] >= min_frequency]


class WordPieceTokenizer:
    """Splits texts into the longest tokens of `vocabulary`, ignoring case and accents.

    >>> tokenizer = WordPieceTokenizer([*_SPECIAL_TOKENS, "turn", "left", "##ing"])
    >>> tokenizer.encode_texts(["Turning left!"])[0].tolist()
    [[3, 5, 4, 1, 2]]
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        token_ids = {token: index for index, token in enumerate(vocabulary)}
        model = models.WordPiece(token_ids, unk_token=_SPECIAL_TOKENS[UNKNOWN_ID])
        self._tokenizer = Tokenizer(model)
        self._tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
        self._tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()

    def encode_texts(self, texts: Sequence[str]) -> tuple[IntArray, IntArray]:
        """Encode `texts` as one padded batch.

        Returns:
            (batch, length) token ids, with `END_ID` after each text; and (batch, length) the
            character offset of each token in its text, which is -1 for `END_ID` and `PAD_ID`.
        """
        encodings = [self._tokenizer.encode(text) for text in texts]
        max_length = min(max(map(len, encodings)), _MAX_TOKEN_COUNT)
        token_ids = np.full((len(encodings), max_length + 1), PAD_ID)
        offsets = np.full(token_ids.shape, -1)
        for row, encoding in enumerate(encodings):
            length = min(len(encoding), max_length)
            token_ids[row, : length + 1] = [*encoding.ids[:length], END_ID]
            offsets[row, :length] = [start for start, _ in encoding.offsets[:length]]
        return token_ids, offsets
