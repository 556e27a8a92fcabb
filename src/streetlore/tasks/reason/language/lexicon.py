"""The lexicon: the words and phrases that are known, and the symbols that each can denote.

Which of its symbols a phrase denotes in a given sentence, and how the symbols combine, is learnt.
Trained vocabularies contain these phrases and symbol lists, and spelling correction breaks ties by
their order.
"""

from typing import NamedTuple

from streetlore.tasks.reason.language.programs import NUMBERS

NUMBER_WORDS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty
""".split()  # noqa: SIM905
# Each key is a list of symbols, the likeliest first, and the cost of skipping one of the phrases.
# The phrases include truncations that recur in the corpus, such as "t least" and "ll three".
_ENTRIES: dict[tuple[str, float], str] = {
    **{
        (number, 4): ", ".join([number, *NUMBER_WORDS[value : value + 1]])
        for value, number in enumerate(NUMBERS)
    },
    ("1", 1): "one",
    ("1", 3): "1, single, lone, solitary, sole",
    ("some", 0.3): "a, an, some, another",
    ("some", 0): "the, any",
    ("none 0 not untrue", 4): "no, none, without, neither, nothing",
    ("2", 2): "both, pair, couple, twice",
    ("2", 1.5): "multiple, several",
    ("3", 1): "each, every",
    ("3", 4): "3, three, all 3, all three, all the three, ll three, ll the three, ll 3",
    ("3 only", 0.7): "all, ll, entirely, completely",
    ("4 5", 2): "many, lot, lots",
    ("exactly", 1): "exactly, precisely",
    ("exactly only mix", 1): "only, just, solely, nothing but, exclusively",
    ("at_least", 3): (
        "at least, t least, least, minimum, no fewer than, no less than, not less than, "
        "not fewer than, or more"
    ),
    ("at_most", 3): "at most, maximum, no more than, not more than, up to, or fewer, or less",
    ("more_than", 3): "more than, greater than",
    ("fewer_than", 3): "less than, fewer than",
    ("fewest", 3): "least number, fewest, shortest, smallest number, least amount",
    ("most", 3): "most, most number, tallest, largest number, highest number, greatest number",
    ("even", 3): "even",
    ("odd", 3): "odd",
    ("not untrue", 4): (
        "not, isnt, arent, doesnt, dont, non, never, other than, away from, clear of"
    ),
    ("", 0): "item, object, block, thing, figure, piece, element, brick",
    ("boxes within", 1.5): "box, grey box, grey square, panel, compartment, container, frame",
    ("towers within", 1.5): "tower, column, pile, stack",
    ("black", 5): "black",
    ("yellow", 5): "yellow",
    ("blue", 5): "blue, ble",
    ("square boxes within", 4): "square",
    ("square", 5): "rectangle",
    ("circle", 5): "circle, round, circular, disc, disk, ball, dot",
    ("triangle", 5): "triangle, triangular",
    ("small", 4): "small, smaller, smallest, tiny, little",
    ("medium", 4): "medium, mid sized, middle sized",
    ("big", 4): "big, bigger, biggest, large, larger, largest, huge",
    ("wall", 2): "wall, edge, side, border, boundary, line, margin, rim, perimeter",
    ("base", 3): (
        "base, bottom, floor, ground, foundation, lower, bottom base, bottom wall, "
        "bottom edge, bottom side"
    ),
    ("lowest", 3): "lowest, first, bottommost",
    ("top ceiling", 3): (
        "top, on top, on the top, roof, topmost, uppermost, highest, upper, topped, capped, peak"
    ),
    ("ceiling", 3): "ceiling, top wall, top edge, top side, upper wall, upper edge",
    ("left", 3): "left, left wall, left edge, left side",
    ("right", 1): "right",
    ("right", 3): "right wall, right edge, right side",
    ("corner", 4): "corner",
    ("second", 3): "second, 2nd",
    ("third", 3): "third, 3rd",
    ("middle", 3): "middle, centre, center",
    ("near beside", 2): "closely, nearly, almost, near, close",
    ("beside", 0): "touch, touching, touches, against, contact, meets",
    ("beside on together", 2): "attached, attach, next to, adjacent, beside, connected",
    ("on above", 0.7): "on",
    ("on above top", 3): "on top of, on the top of, atop",
    ("on above", 3): "above, over, upon, higher than",
    ("under below", 3): "below, bellow, under, beneath, underneath, lower than",
    ("between middle", 3): "between",
    ("together paired", 2): (
        "together, stacked together, stack together, each other, one another, "
        "on top of each other, over each other, touching each other, in a row, consecutive"
    ),
    ("same_colour same_count same_shape", 3): "same, identical, equal, alike, matching",
    ("same_colour each_colour paired", 3): (
        "same colour, same in colour, identical colour, and colour"
    ),
    ("same_shape each_shape", 3): "same shape, same type, same kind, same in shape",
    ("same_size", 3): "same size, equal size, same in size",
    ("same_count", 3): "same height, same in height, same number, equal height, equal number",
    ("each_colour", 3): "different colour, distinct colour",
    ("each_shape", 3): "different shape, different type, different kind, distinct shape",
    ("each_count", 3): "different height, different number",
    ("each_colour each_shape each_count", 1.5): "different, distinct",
    ("each_colour", 0.7): "colour",
    ("each_shape", 0.7): "shape, type, kind",
}
SPELLING_VARIANTS = {"color": "colour", "colored": "colour", "coloured": "colour", "gray": "grey"}
# These denote no symbol, and are listed so that spelling correction does not alter them.
_STOP_WORDS = """
    there is are has have having with and or of at in it its as which that where whose they them
    their to from by for but be being been was were contain contains containing including include
    includes hold holds holding made consists consisting composed do does other than also total
    size sized height tall high number count position positioned placed located sits sit sitting
    rests rest resting lies lie lying stands standing stacked directly immediately out inside
    within into this these those either can you we i see seen find found appear appears exist
    exists picture image scene shown shows show visible present here altogether overall somewhere
    among whole set level more less fewer up while if so when hand true comprises then nor
""".split()  # noqa: SIM905
_STOP_PHRASES = (
    *("of the three", "of the 3", "from the base", "from the bottom", "on it"),
    *("with its side", "with its top", "with its base"),
)
# Correctly spelt words that no program can express. They are reported as unknown, not corrected.
OUT_OF_DOMAIN_WORDS = """
    red green white orange purple pink brown violet gold star oval diamond heart hexagon pentagon
    cross arrow cube cone blank taller shorter
""".split()  # noqa: SIM905


class Token(NamedTuple):
    """A word or phrase of a sentence. A token that has `symbols` is called a cue.

    Attributes:
        text: In lower case, with its spelling corrected.
        symbols: Those that it can denote, the likeliest first.
        skip_cost: What the search adds to a program that does not use it.
        is_known: Whether the lexicon has it.
    """

    text: str
    symbols: tuple[str, ...] = ()
    skip_cost: float = 0.0
    is_known: bool = True


TOKENS_BY_PHRASE = {phrase: Token(phrase) for phrase in (*_STOP_WORDS, *_STOP_PHRASES)} | {
    phrase: Token(phrase, tuple(symbols.split()), skip_cost)
    for (symbols, skip_cost), phrases in _ENTRIES.items()
    for phrase in phrases.split(", ")
}
# A dict serves as an ordered set.
KNOWN_WORDS = dict.fromkeys(
    [*(word for phrase in TOKENS_BY_PHRASE for word in phrase.split()), *SPELLING_VARIANTS]
)
