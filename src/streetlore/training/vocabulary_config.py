"""The limits on a WordPiece vocabulary, nested in the configs of the tasks that read text."""

from typing import Annotated

from pydantic import Field

from streetlore.core.validation import FrozenModel

_TokenCount = Annotated[int, Field(ge=0, le=1_000_000)]
_CharacterCount = Annotated[int, Field(ge=1, le=100)]


class VocabularyConfig(FrozenModel):
    """Which words and subwords of the training texts become tokens."""

    max_word_count: _TokenCount = Field(
        default=3000, description="The maximum number of whole words in the vocabulary."
    )
    max_subword_count: _TokenCount = Field(
        default=600, description="The maximum number of subwords, which spell the other words."
    )
    min_frequency: int = Field(
        default=3,
        ge=1,
        description="A rarer token is omitted, because it has too few examples to learn from.",
    )
    max_word_length: _CharacterCount = Field(
        default=39, description="A word with more characters than this is split into subwords."
    )
    subword_lengths: tuple[_CharacterCount, ...] = Field(
        default=(2, 3, 4), max_length=16, description="The lengths of subwords, in characters."
    )
    max_scanned_length: _CharacterCount = Field(
        default=30, description="Subwords come from only this many initial characters of a word."
    )
