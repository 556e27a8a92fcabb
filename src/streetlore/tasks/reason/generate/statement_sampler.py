"""Sampling statements about scenes, each as an English sentence and as a program."""

from collections.abc import Sequence
from random import Random

from streetlore.tasks.reason.generate.scene_sampler import (
    MAX_SCATTERED_ITEM_COUNT,
    MAX_TOWER_HEIGHT,
)
from streetlore.tasks.reason.language.lexicon import NUMBER_WORDS
from streetlore.tasks.reason.language.programs import ATTRIBUTE_FAMILIES, ROOT, SIZES, Node
from streetlore.tasks.reason.scenes.representation import BOX_COUNT, COLOURS, SHAPES

# The probability of each branch of the grammar. Changing one changes the split that a seed gives.
_WHOLE_SCENE_PROBABILITY = 0.35  # The statement counts items, not boxes.
_SCENE_LOCATION_PROBABILITY = 0.8  # Such a count specifies a location.
_BOX_LOCATION_PROBABILITY = 0.35  # A count inside a box specifies a location.
_CONJUNCTION_PROBABILITY = 0.35  # A box has two claims.
_UNIVERSAL_PROBABILITY = 0.1  # "Each box has ..."
_EXISTENTIAL_FORM_PROBABILITY = 0.6  # "There is a box with ...", not "A box has ..."
_SINGLE_COLOUR_PROBABILITY = 0.08  # "only blue items"
_COLOUR_COUNT_PROBABILITY = 0.08  # "items of exactly two different colours"
_COLOUR_PROBABILITY = 0.8
_SIZE_PROBABILITY = 0.12
_RELATION_PROBABILITY = 0.35  # A location in a tower is relative to another block.
_INDEFINITE_PROBABILITY = 0.45  # "a" or "no" in place of a number.
_AFFIRMATIVE_PROBABILITY = 0.88  # "a", not "no".
_MAX_BOX_COUNT = 2  # "Each box" expresses three.
_MAX_FILTERED_ITEM_COUNT = 3  # Larger counts of one type of item are seldom true.

# A repeated template is more frequent. Those after the second are not used with the number one.
_COMPARISON_TEMPLATES = {
    "exactly": ("exactly {}", "exactly {}", "precisely {}"),
    "at_least": ("at least {}", "at least {}", "{} or more"),
    "at_most": ("at most {}", "no more than {}"),
    "more_than": ("more than {}",),
    "fewer_than": ("fewer than {}", "less than {}"),
}
_COMPARISON_WEIGHTS = (10, 6, 1, 1, 1)  # In the order of `_COMPARISON_TEMPLATES`.
_SCATTER_LOCATIONS: Sequence[tuple[Node, Sequence[str]]] = (
    (("wall",), ("touching a wall", "touching the edge", "touching the side")),
    (("not", ("wall",)), ("not touching a wall", "not touching any edge")),
    (("base",), ("touching the base", "touching the bottom")),
    (("right",), ("touching the right wall",)),
    (("corner",), ("touching a corner",)),
    (("near", ("wall",)), ("closely touching a wall",)),
)
_TOWER_LOCATIONS: Sequence[tuple[Node, Sequence[str]]] = (
    (("top",), ("at the top", "on top")),
    (("base",), ("at the base", "at the bottom")),
)
_TOWER_RELATIONS = ("on", "under")

Phrase = tuple[str, Node]  # English text, and its meaning.


class StatementSampler:
    """Samples statements from `rng`, about towers if `has_towers` and otherwise scattered items."""

    def __init__(self, rng: Random, *, has_towers: bool) -> None:
        self._rng = rng
        self._has_towers = has_towers

    def sample_statement(self) -> Phrase:
        """Return a sentence and its program."""
        rng = self._rng
        if rng.random() < _WHOLE_SCENE_PROBABILITY:
            has_location = rng.random() < _SCENE_LOCATION_PROBABILITY
            text, claim = self._sample_item_count(has_location=has_location, is_per_box=False)
            return f"There {_select_form(claim, 'is', 'are')} {text}.", (ROOT, claim)
        claim_count = 2 if rng.random() < _CONJUNCTION_PROBABILITY else 1
        box_phrases = [self._sample_box_claim() for _ in range(claim_count)]
        contents = " and ".join(text for text, _ in box_phrases)
        singular, plural = ("tower", "towers") if self._has_towers else ("box", "boxes")
        box_set = (plural, *(claim for _, claim in box_phrases))
        if rng.random() < _UNIVERSAL_PROBABILITY:
            sentence = f"{rng.choice(['Each', 'Every'])} {singular} has {contents}."
            return sentence, (ROOT, ("exactly", (str(BOX_COUNT),), box_set))
        quantifier, claim_head = self._sample_quantifier(_MAX_BOX_COUNT, allow_indefinite=True)
        claim = (*claim_head, box_set)
        subject = f"{quantifier} {_select_form(claim, singular, plural)}"
        if rng.random() < _EXISTENTIAL_FORM_PROBABILITY:
            sentence = f"There {_select_form(claim, 'is', 'are')} {subject} with {contents}."
        else:
            verb = _select_form(claim, *rng.choice([("has", "have"), ("contains", "contain")]))
            sentence = f"{subject.capitalize()} {verb} {contents}."
        return sentence, (ROOT, claim)

    def _sample_box_claim(self) -> Phrase:
        rng = self._rng
        noun = "blocks" if self._has_towers else "items"
        if rng.random() < _SINGLE_COLOUR_PROBABILITY:
            colour = rng.choice(COLOURS)
            return f"only {colour} {noun}", ("only", (colour,))
        if rng.random() < _COLOUR_COUNT_PROBABILITY:
            colour_count = rng.choice((2, 3))
            text = f"{noun} of exactly {NUMBER_WORDS[colour_count]} different colours"
            return text, ("exactly", (str(colour_count),), ("items", ("each_colour",)))
        has_location = rng.random() < _BOX_LOCATION_PROBABILITY
        return self._sample_item_count(has_location=has_location, is_per_box=True)

    def _sample_item_count(self, *, has_location: bool, is_per_box: bool) -> Phrase:
        """Return a claim such as "two blue circles", and "touching a wall" if `has_location`."""
        rng = self._rng
        colour = rng.choice(COLOURS)
        adjectives = [colour] if rng.random() < _COLOUR_PROBABILITY else []
        noun = "block" if self._has_towers else rng.choice(("item", "object", *SHAPES))
        if not self._has_towers and rng.random() < _SIZE_PROBABILITY:
            adjectives.insert(0, rng.choice(SIZES))
        filters: list[Node] = [
            (word,) for word in (*adjectives, noun) if word in ATTRIBUTE_FAMILIES
        ]
        location_text = ""
        if has_location:
            location_text, location_filter = self._sample_location()
            filters.append(location_filter)
        if is_per_box and self._has_towers and has_location:
            max_count = 1
        elif filters:
            max_count = _MAX_FILTERED_ITEM_COUNT
        else:
            is_one_tower = is_per_box and self._has_towers
            max_count = MAX_TOWER_HEIGHT if is_one_tower else MAX_SCATTERED_ITEM_COUNT
        # A box is never empty, so an unfiltered "a block" or "no block" is uninformative.
        quantifier, claim_head = self._sample_quantifier(max_count, allow_indefinite=bool(filters))
        claim = (*claim_head, ("items", *filters))
        words = [*adjectives, _select_form(claim, noun, f"{noun}s"), location_text]
        if quantifier == "a" and words[0][0] in "aeiou":
            quantifier = "an"
        return " ".join(filter(None, [quantifier, *words])), claim

    def _sample_location(self) -> Phrase:
        rng = self._rng
        if self._has_towers and rng.random() < _RELATION_PROBABILITY:
            relation = rng.choice(_TOWER_RELATIONS)
            colour = rng.choice(COLOURS)
            return f"directly {relation} a {colour} block", (relation, ("1",), (colour,))
        node, texts = rng.choice(_TOWER_LOCATIONS if self._has_towers else _SCATTER_LOCATIONS)
        return rng.choice(texts), node

    def _sample_quantifier(self, max_count: int, *, allow_indefinite: bool) -> Phrase:
        """Return a quantifier of up to `max_count`, and a claim that lacks only its set."""
        rng = self._rng
        if allow_indefinite and (max_count == 1 or rng.random() < _INDEFINITE_PROBABILITY):
            is_affirmative = rng.random() < _AFFIRMATIVE_PROBABILITY
            return ("a", ("some",)) if is_affirmative else ("no", ("none",))
        (comparison,) = rng.choices(list(_COMPARISON_TEMPLATES), _COMPARISON_WEIGHTS)
        count = max(rng.randint(1, max_count), 2 if comparison == "fewer_than" else 1)
        number = rng.choice((NUMBER_WORDS[count], NUMBER_WORDS[count], str(count)))
        templates = _COMPARISON_TEMPLATES[comparison][: 2 if count == 1 else None]
        return rng.choice(templates).format(number), (comparison, (str(count),))


def _select_form(claim: Node, singular: str, plural: str) -> str:
    """Return `singular` or `plural`, whichever agrees with the quantifier of `claim`."""
    return singular if claim[0] in ("some", "none") or claim[1] == ("1",) else plural
