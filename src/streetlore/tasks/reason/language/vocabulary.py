"""The parser's input vocabulary. Trained runs store these entries, so their spelling is fixed."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from streetlore.tasks.reason.language.candidates import ParseCandidates
from streetlore.tasks.reason.language.decisions import CANONICAL_SYMBOLS
from streetlore.tasks.reason.language.lexicon import TOKENS_BY_PHRASE, Token

_PADDING_ENTRY = ""
_UNKNOWN_ENTRY = "<?>"
_MAX_ENTRY_LENGTH = 39  # In characters. It bounds the size of a run's settings.


@lru_cache(maxsize=4096)
def get_class_entry(token: Token) -> str:
    """Return the entry that `token` shares with its synonyms, such as "<at_least>"."""
    if not token.is_known:
        return _UNKNOWN_ENTRY
    return f"<{' '.join(CANONICAL_SYMBOLS.get(symbol, symbol) for symbol in token.symbols)}>"


@lru_cache(maxsize=4096)
def get_word_entry(token: Token) -> str:
    """Return the text of `token`, or its class entry if one of its symbols is canonicalised."""
    return get_class_entry(token) if set(token.symbols) & CANONICAL_SYMBOLS.keys() else token.text


def build_parser_vocabulary(
    sentences: Sequence[ParseCandidates], min_sentence_count: int
) -> list[str]:
    """Return padding, every class entry, and the words in `min_sentence_count` of `sentences`."""
    class_entries = {get_class_entry(token) for token in TOKENS_BY_PHRASE.values()}
    sentence_counts = Counter(
        entry for sentence in sentences for entry in set(map(get_word_entry, sentence.tokens))
    )
    word_entries = {
        entry
        for entry, count in sentence_counts.items()
        if count >= min_sentence_count and len(entry) <= _MAX_ENTRY_LENGTH
    }
    return [_PADDING_ENTRY, *sorted({_UNKNOWN_ENTRY, *class_entries, *word_entries})]
