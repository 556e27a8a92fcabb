"""Augmentation of English instructions: mirroring, and replacing names of points of interest."""

import random
import re
from collections.abc import Iterable, Sequence

# Points of interest (POIs) that people mention without a proper name.
GENERIC_POI_NAMES = ("a bank", "the park", "a church", "the bus stop", "a bike rental")

_SIDE_PATTERN = re.compile(r"\b(left|right)(?=\b|hand|most|ward)", re.IGNORECASE)
# "Right" is an adverb meaning "just" in "stop right after the bank", unless the word before it
# introduces a side, as in "turn right after the bank".
_ADVERB_PATTERN = re.compile(
    r"right (after|before|next|in|there|here|away|past|behind|by|at|around|beside|outside|across|"
    r"where|when|as|under|near|between|up|ahead|above|below|to|on|off|through|into)\b",
    re.IGNORECASE,
)
_SIDE_PREFIX_PATTERN = re.compile(
    r"\b(turn\w*|go\w*|a|the|your|you|bear\w*|veer\w*|head\w*|another|mak\w+|tak\w+|first|second|"
    r"third|next|sharp|slight\w*|quick|hard|immediate|far|near|keep|curves?|then|look|to)\W*$",
    re.IGNORECASE,
)
_SIDE_PREFIX_LENGTH = 20  # Characters searched for that word.
# Capitalised words inside a sentence, except "T-junction" and directions written in capitals.
_POI_NAME_PATTERN = re.compile(
    r"(?<=[a-z,] )(?!(?i:left|right|turn|stop|light|go\b|the\b|at\b|and\b))"
    r"[A-Z][\w'&]{2,}(?: [A-Z][\w'&]*)*"
)


def extract_poi_names(texts: Iterable[str]) -> list[str]:
    """Return the distinct proper names in `texts`, sorted. Generated instructions have none.

    >>> extract_poi_names(["Pass the Chase Bank. Turn LEFT at the T, by Joe's Pizza."])
    ['Chase Bank', "Joe's Pizza"]
    """
    return sorted({name for text in texts for name in _POI_NAME_PATTERN.findall(text)})


def replace_poi_names(text: str, poi_names: Sequence[str], rng: random.Random) -> str:
    """Replace each name in `text` with one of `poi_names`, so that routes cannot be memorised.

    >>> replace_poi_names("At the T turn Left, by Joe's Pizza.", ["Chase"], random.Random(0))
    'At the T turn Left, by Chase.'
    """
    return _POI_NAME_PATTERN.sub(lambda _: rng.choice(poi_names), text) if poi_names else text


def mirror_instruction(text: str) -> str:
    """Exchange left and right in `text`.

    >>> mirror_instruction("Turn right. Stop right after the bank on your left-hand side.")
    'Turn left. Stop right after the bank on your right-hand side.'
    """

    def swap_side(match: re.Match[str]) -> str:
        prefix = text[max(match.start() - _SIDE_PREFIX_LENGTH, 0) : match.start()]
        if _ADVERB_PATTERN.match(text, match.start()) and not _SIDE_PREFIX_PATTERN.search(prefix):
            return match[0]
        return "left" if match[0].lower() == "right" else "right"

    return _SIDE_PATTERN.sub(swap_side, text)
