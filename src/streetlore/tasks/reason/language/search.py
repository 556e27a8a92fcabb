"""A* search for the programs that a sentence might mean, which the parser then ranks.

The search has no grammar of English. It builds programs from left to right, with a cost for each
symbol that no word denotes and for each word that it skips.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from streetlore.tasks.reason.language.lattice import COST_MARGIN, Cue, Lattice, State, Step
from streetlore.tasks.reason.language.lexicon import Token
from streetlore.tasks.reason.language.programs import (
    ATTRIBUTE_FAMILIES,
    BOX_SCOPES,
    END,
    INITIAL_STACK,
    LEVELS,
    NUMBERS,
)
from streetlore.tasks.reason.scenes.representation import COLOURS

DEFAULT_MAX_CANDIDATES = 120  # For one sentence; the shipped parser was trained with this many.
_REORDERING_COST = 0.6  # For consuming the cues in another order than the sentence's.
_MAX_CUE_COUNT = 30  # Bounds the lattice; a sentence with more cues gets no programs.
_MAX_EXPANSIONS_PER_CANDIDATE = 100
_COST_DECIMALS = 6  # Sums that differ only by rounding error must tie.
# One item cannot have two values from the same family.
_EXCLUSIVE_FAMILIES = ATTRIBUTE_FAMILIES | dict.fromkeys((*LEVELS, "base"), LEVELS)


class Candidate(NamedTuple):
    """A program as `steps` in prefix order, and its total `cost` in the search."""

    steps: tuple[Step, ...]
    cost: float


def search_programs(
    tokens: Sequence[Token], max_count: int
) -> tuple[tuple[Candidate, ...], dict[str, str]]:
    """Find the `max_count` cheapest programs for `tokens`.

    Colours are renamed in order of appearance, so sentences that differ only in their colours, or
    in tokens without symbols, share one cached search.

    Returns:
        The candidates, cheapest first, and a map from their canonical colours to the sentence's.
    """
    cues = [(token.symbols, token.skip_cost) for token in tokens if token.symbols]
    mentioned_colours = [symbols[0] for symbols, _ in cues if symbols[0] in COLOURS]
    colour_order = list(dict.fromkeys([*mentioned_colours, *COLOURS]))
    canonical_colours = dict(zip(colour_order, COLOURS, strict=True))
    canonical_cues = tuple(
        (tuple(canonical_colours.get(symbol, symbol) for symbol in symbols), skip_cost)
        for symbols, skip_cost in cues
    )
    candidates = _run_search(canonical_cues, max_count) if len(cues) <= _MAX_CUE_COUNT else ()
    return candidates, dict(zip(COLOURS, colour_order, strict=True))


@lru_cache(maxsize=2048)
def _run_search(cues: tuple[Cue, ...], max_count: int) -> tuple[Candidate, ...]:
    """Run A* over `cues`. The heuristic is exact except that it ignores `_has_conflict`."""
    candidates: dict[tuple[str, ...], Candidate] = {}
    tiebreakers = count(0, -1)  # The newest of equal entries is expanded first, so it completes.
    queue: list[tuple[float, int, float, tuple[Step, ...], State, Lattice]] = []
    for rank, order in enumerate(dict.fromkeys(_iterate_cue_orders(cues))):
        lattice = Lattice(cues, order)
        state = (0, INITIAL_STACK, True)
        path_cost = _REORDERING_COST * (rank > 0)
        total_cost = path_cost + lattice.compute_remaining_cost(state)
        heapq.heappush(queue, (total_cost, next(tiebreakers), path_cost, (), state, lattice))
    max_cost = queue[0][0] + 2 * COST_MARGIN
    for _ in range(_MAX_EXPANSIONS_PER_CANDIDATE * max_count):
        if not queue or len(candidates) == max_count or not queue[0][0] <= max_cost < math.inf:
            break
        total_cost, _, path_cost, steps, state, lattice = heapq.heappop(queue)
        _, pending_arguments, _ = state
        if not pending_arguments:
            symbols = tuple(symbol for symbol, _ in steps)
            candidates.setdefault(symbols, Candidate(steps, total_cost))
            max_cost = min(max_cost, total_cost + COST_MARGIN)
        for remaining_cost, step, step_cost, next_state in lattice.get_edges(state):
            if path_cost + remaining_cost > max_cost:
                break
            if not (step[0] in _EXCLUSIVE_FAMILIES and _has_conflict(steps, step[0])):
                entry = (
                    round(path_cost + remaining_cost, _COST_DECIMALS),
                    next(tiebreakers),
                    path_cost + step_cost,
                    (*steps, step),
                    next_state,
                    lattice,
                )
                heapq.heappush(queue, entry)
    return tuple(candidates.values())


def _has_conflict(steps: tuple[Step, ...], symbol: str) -> bool:
    """Return whether `symbol` after `steps` would require two values of one family of an item."""
    if steps[-1][0] == "not":
        return False
    family = _EXCLUSIVE_FAMILIES[symbol]
    is_alternative = symbol in ATTRIBUTE_FAMILIES  # Consecutive values form a disjunction.
    for previous, _ in reversed(steps):
        if previous in ("items", "only", "mix", "not", END) or previous in NUMBERS:
            break
        if _EXCLUSIVE_FAMILIES.get(previous) is not family:
            is_alternative = False
        elif not is_alternative or previous == symbol:
            return True
    return False


def _iterate_cue_orders(cues: tuple[Cue, ...]) -> Iterator[tuple[int, ...]]:
    """Yield the order of `cues`, then orders with the first box earlier, as programs have it."""
    yield tuple(range(len(cues)))
    heads = [symbols[0] for symbols, _ in cues]
    box_index = next((index for index, head in enumerate(heads) if head in BOX_SCOPES), 0)
    is_quantity = [head in (*NUMBERS, "some", "none") for head in heads[:box_index]]
    # The end of the quantifier that opens the sentence, such as "at least two".
    quantifier_end = is_quantity.index(True) + 1 if any(is_quantity[:2]) else 0
    if quantifier_end == box_index:
        return
    # The start of the box's phrase, including its own quantifier.
    phrase_start = box_index - is_quantity[-1]
    if phrase_start > quantifier_end and heads[phrase_start - 1] in ("at_least", "exactly"):
        phrase_start -= 1
    suffix = range(box_index + 1, len(cues))
    yield (*range(phrase_start, box_index + 1), *range(phrase_start), *suffix)
    yield (*range(quantifier_end), box_index, *range(quantifier_end, box_index), *suffix)
