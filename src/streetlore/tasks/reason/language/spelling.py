"""Correcting misspelt and joined words against the lexicon."""

from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from streetlore.tasks.reason.language.lexicon import (
    KNOWN_WORDS,
    OUT_OF_DOMAIN_WORDS,
    TOKENS_BY_PHRASE,
)
from streetlore.tasks.reason.scenes.representation import COLOURS

# Lengths are in characters. A shorter word is within one edit of too many others.
_MIN_CORRECTED_LENGTH = 3
_MAX_CORRECTED_LENGTH = 20
_MIN_STEM_LENGTH = 3  # After removing a plural suffix, so that "as" does not become "a".
_MIN_PLURALISED_LENGTH = 4
_MIN_JOINED_LENGTH = 5  # Of a word that is split in two, such as "atleast".
_MIN_LENGTH_FOR_TWO_EDITS = 8
_MIN_CONTENT_WORD_SKIP_COST = 1  # Words with this skip cost or more win ties in edit distance.


@lru_cache(maxsize=100_000)
def correct_spelling(word: str) -> tuple[str, ...]:
    """Return the known words that `word` most likely is, without a plural suffix.

    >>> [correct_spelling(word) for word in ("cirlces", "atleast", "giraffe")]
    [('circle',), ('at', 'least'), ('giraffe',)]
    """
    if word in KNOWN_WORDS:
        return (word,)
    stems = (word.removesuffix("s"), word.removesuffix("es"))
    for stem in stems:
        if len(stem) >= _MIN_STEM_LENGTH and stem in KNOWN_WORDS:
            return (stem,)
    if (
        not _MIN_CORRECTED_LENGTH <= len(word) <= _MAX_CORRECTED_LENGTH
        or word.isdigit()
        or any(form in OUT_OF_DOMAIN_WORDS for form in (word, *stems))
    ):
        return (word,)
    return _split_joined_words(word) or (_find_nearest_word(word),)


def _split_joined_words(word: str) -> tuple[str, ...]:
    """Return the known words that `word` concatenates, or () if it is no such concatenation."""
    if len(word) >= _MIN_JOINED_LENGTH:
        for index in range(1, len(word)):
            head, tail = word[:index], word[index:]
            if head in KNOWN_WORDS and {tail, tail.removesuffix("s")} & KNOWN_WORDS.keys():
                return head, *correct_spelling(tail)
    return ()


def _find_nearest_word(word: str) -> str:
    """Return the known word within the edit distance that `word` allows, or else `word`.

    An edit is an insertion, a deletion, a substitution or a transposition of adjacent letters.
    """
    forms, lemmas = _list_inflections()
    max_distance = 2 if len(word) >= _MIN_LENGTH_FOR_TWO_EDITS else 1
    match = process.extractOne(word, forms, scorer=OSA.distance, score_cutoff=max_distance)
    return lemmas[match[2]] if match else word


@cache
def _list_inflections() -> tuple[list[str], list[str]]:
    """Return the singular and plural forms of the known words, and the lemma of each form.

    Content words come first, because the first of equally near forms is selected.
    """
    forms, lemmas = [], []
    for lemma in sorted(KNOWN_WORDS, key=_is_content_word, reverse=True):
        if lemma.isdigit():
            continue
        suffixes = [""]
        if len(lemma) >= _MIN_PLURALISED_LENGTH and lemma not in COLOURS:
            suffixes.append("s")
        if lemma.endswith("x"):
            suffixes.append("es")
        forms += [lemma + suffix for suffix in suffixes]
        lemmas += [lemma] * len(suffixes)
    return forms, lemmas


def _is_content_word(word: str) -> bool:
    token = TOKENS_BY_PHRASE.get(word)
    return token is not None and token.skip_cost >= _MIN_CONTENT_WORD_SKIP_COST
