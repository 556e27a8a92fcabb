"""Words for landmarks: generation of text that names them, and recognition of their names."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from streetlore.landmarks.object_classes import get_nouns

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
CARDINALS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_INNERMOST_CHOICE_PATTERN = re.compile(r"\[([^\[\]]*)\]")
_PLACEHOLDER_PATTERN = re.compile(r"\{(\w+)\}")
_VOWEL_SOUND_PATTERN = re.compile("[aeio]|u(?!ti)")  # "Utility" begins with a consonant sound.


class LandmarkType(NamedTuple):
    """An `object_class` with a `colour`, which is empty if it is unknown or uninformative."""

    object_class: str
    colour: str

    def list_names(self) -> list[str]:
        """Return the noun phrases for this type, the most usual first.

        >>> LandmarkType("fire hydrant", "red").list_names()
        ['red fire hydrant', 'red hydrant']
        """
        return [f"{self.colour} {noun}".strip() for noun in get_nouns(self.object_class)]


def add_indefinite_article(name: str) -> str:
    """Return `name` preceded by "a" or "an".

    >>> add_indefinite_article("awning"), add_indefinite_article("utility pole")
    ('an awning', 'a utility pole')
    """
    return f"{'an' if _VOWEL_SOUND_PATTERN.match(name) else 'a'} {name}"


def expand_template(template: str, rng: random.Random, substitutions: Mapping[str, object]) -> str:
    """Resolve each `[a|b]` in `template` with `rng`, then each `{key}` from `substitutions`.

    A callable substitution is called once for each occurrence of its key.

    >>> expand_template("[go|go] [[to|to] |to ]the {noun}", random.Random(0), {"noun": "[door]"})
    'go to the [door]'
    """

    def choose_alternative(match: re.Match[str]) -> str:
        return rng.choice(match[1].split("|"))

    def substitute_placeholder(match: re.Match[str]) -> str:
        value = substitutions[match[1]]
        return str(value() if callable(value) else value)

    while "[" in template:
        template = _INNERMOST_CHOICE_PATTERN.sub(choose_alternative, template)
    return _PLACEHOLDER_PATTERN.sub(substitute_placeholder, template)


class Lexicon:
    """A matcher for the names of `landmark_types`, in singular or plural and in any case."""

    def __init__(self, landmark_types: Sequence[LandmarkType]) -> None:
        self._type_indices = {
            name.lower(): type_index
            for type_index, landmark_type in enumerate(landmark_types)
            for name in landmark_type.list_names()
        }
        # The first alternative that matches wins, so longer names must come first.
        names = sorted(self._type_indices, key=len, reverse=True)
        alternatives = "|".join(r"\s+".join(map(re.escape, name.split())) for name in names)
        self._pattern = re.compile(rf"\b({alternatives})s?\b", re.IGNORECASE)

    def find_mentions(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Yield the start offset, end offset and type index of each name in `text`.

        >>> lexicon = Lexicon([LandmarkType("car", "red"), LandmarkType("tree", "")])
        >>> list(lexicon.find_mentions("Two trees, a Red car."))
        [(4, 9, 1), (13, 20, 0)]
        """
        if not self._type_indices:
            return
        for match in self._pattern.finditer(text):
            type_index = self._type_indices.get(" ".join(match[1].lower().split()))
            if type_index is not None:
                yield match.start(), match.end(), type_index
