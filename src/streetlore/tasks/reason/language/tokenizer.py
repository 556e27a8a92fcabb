"""Splitting a sentence into the lexicon's phrases, in the order in which programs use them."""

import re
import unicodedata

from streetlore.tasks.reason.language.lexicon import (
    KNOWN_WORDS,
    SPELLING_VARIANTS,
    TOKENS_BY_PHRASE,
    Token,
)
from streetlore.tasks.reason.language.programs import NUMBERS
from streetlore.tasks.reason.language.spelling import correct_spelling
from streetlore.tasks.reason.scenes.representation import COLOURS

_APOSTROPHE = re.compile(r"['\N{RIGHT SINGLE QUOTATION MARK}]")
_WORD = re.compile(r"2nd|3rd|\d+|[^\W\d_]+")
_MAX_PHRASE_WORD_COUNT = max(len(phrase.split()) for phrase in TOKENS_BY_PHRASE)
_CONTEXT_TOKEN_COUNT = 5  # How far before an "or" a "not" can be and still negate it.


def tokenize_sentence(sentence: str) -> list[Token]:
    """Split `sentence` into tokens, preferring the longest known phrase at each position.

    >>> [t.text for t in tokenize_sentence("Atleast 2 yelow cirlces aren't near the wall.")]
    ['at least', '2', 'yellow', 'circle', 'arent', 'near', 'the', 'wall']
    """
    normalised = _APOSTROPHE.sub("", unicodedata.normalize("NFKC", sentence)).lower()
    words = [
        SPELLING_VARIANTS.get(word, word)
        for raw_word in _WORD.findall(normalised)
        for word in correct_spelling(raw_word)
    ]
    tokens = []
    word_index = 0
    while word_index < len(words):
        tokens.append(_match_longest_phrase(words, word_index))
        word_index += len(tokens[-1].text.split())
    return _reorder_tokens(
        [
            _disambiguate_token(token, tokens[max(index - _CONTEXT_TOKEN_COUNT, 0) : index])
            for index, token in enumerate(tokens)
        ]
    )


def _match_longest_phrase(words: list[str], start: int) -> Token:
    for word_count in range(_MAX_PHRASE_WORD_COUNT, 0, -1):
        if token := TOKENS_BY_PHRASE.get(" ".join(words[start : start + word_count])):
            return token
    return Token(words[start], is_known=words[start] in KNOWN_WORDS)


def _disambiguate_token(token: Token, preceding: list[Token]) -> Token:
    """Return `token` with the symbols that the `preceding` tokens allow.

    After a colour, "square" is an item and not a box, and "one" is a pronoun and not a count. In
    "not A or B", the "or" negates B.
    """
    if preceding and preceding[-1].text in COLOURS and token.text in ("square", "one"):
        synonym = "rectangle" if token.text == "square" else "item"
        return TOKENS_BY_PHRASE[synonym]._replace(text=token.text)
    if token.text in ("or", "nor") and any(other.text == "not" for other in preceding):
        return TOKENS_BY_PHRASE["not"]
    return token


def _reorder_tokens(tokens: list[Token]) -> list[Token]:
    """Move `tokens` to the positions that their symbols have in programs.

    "Two or more" becomes "at least two", "two block tower" becomes "tower two block", and "blue
    items only" becomes "only blue items".
    """
    heads = [token.symbols[0] if token.symbols else token.text for token in tokens]
    padded_heads = ["", *heads, ""]
    # A token moves before another by taking that one's index minus a half as its key.
    sort_keys = [float(index) for index in range(len(tokens))]
    number_index: int | None = None
    colour_index: int | None = None
    for index, head in enumerate(heads):
        previous_head, next_head = padded_heads[index], padded_heads[index + 2]
        is_postfix = head in ("at_least", "at_most") and next_head not in (*NUMBERS, "some")
        is_compound = head == "towers" and (
            (number_index, previous_head) == (index - 2, "block")
            or (number_index, next_head) == (index - 1, "block")
        )
        if head in NUMBERS:
            number_index, colour_index = index, None
        elif head in COLOURS and colour_index is None:
            colour_index = index
        elif number_index is not None and (is_postfix or is_compound):
            sort_keys[index] = number_index - 0.5
        elif colour_index is not None and tokens[index].text == "only" and index == len(tokens) - 1:
            sort_keys[index] = colour_index - 0.5
    return [token for _, token in sorted(zip(sort_keys, tokens, strict=True))]
