"""Factoring candidate programs into the local decisions that the parser scores."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from streetlore.core.arrays import IntArray
from streetlore.tasks.reason.language.lattice import NO_CUE
from streetlore.tasks.reason.language.programs import (
    BOX_SCOPES,
    END,
    INITIAL_STACK,
    NUMBERS,
    ROOT,
    SIGNATURES,
    get_transitions,
)
from streetlore.tasks.reason.language.search import Candidate
from streetlore.tasks.reason.scenes.representation import COLOURS

# Symbols that English syntax does not distinguish share the parameters of one representative.
CANONICAL_SYMBOLS = {
    **dict.fromkeys(COLOURS, "black"),
    "triangle": "circle",
    **dict.fromkeys(NUMBERS[4:], "4"),
}
_SKIP = "skip"  # The pseudo-symbol of a decision to skip a cue.
# Symbol ids and flags index a trained embedding table, so their values are stored data.
SYMBOL_IDS = {symbol: index for index, symbol in enumerate([ROOT, END, _SKIP, *SIGNATURES])}
_EXPLICIT_FLAG = 1  # The cue denotes the symbol.
_BEFORE_CUE_FLAG = 2  # The symbol is implicit, and precedes the cue.
_IN_BOX_FLAG = 4  # The symbol is inside a box scope.
_REORDERED_FLAG = 8  # The cue precedes the previously used cue in the sentence.
FLAG_COMBINATION_COUNT = 16
SYMBOL_FEATURE_COUNT = 3  # The symbol, its predecessor and its parent.
_COLUMN_COUNT = 1 + SYMBOL_FEATURE_COUNT + 1


@dataclass(frozen=True, eq=False)
class Decisions:
    """The distinct decisions that the candidates of one search make.

    Attributes:
        table: (decisions, 5) the cue's index; the ids of the symbol, of the preceding symbol and
            of the parent symbol; and the flags.
        counts: (candidates, decisions) how many times each candidate makes each decision.
    """

    table: IntArray
    counts: sparse.coo_array


@lru_cache(maxsize=2048)
def tabulate_decisions(candidates: tuple[Candidate, ...], cue_count: int) -> Decisions:
    """Return the decisions of `candidates` for a sentence with `cue_count` cues."""
    indices: dict[tuple[int, ...], int] = {}
    rows, columns = [], []
    for row, candidate in enumerate(candidates):
        decisions = _list_decisions(candidate, cue_count)
        rows += [row] * len(decisions)
        columns += [indices.setdefault(decision, len(indices)) for decision in decisions]
    shape = (len(candidates), len(indices))
    counts = sparse.coo_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    return Decisions(np.array([*indices], int).reshape(-1, _COLUMN_COUNT), counts)


def _list_decisions(candidate: Candidate, cue_count: int) -> list[tuple[int, ...]]:
    """Return the rows of `Decisions.table` for `candidate`.

    An implicit symbol is attached to the next used cue, and `END` to the previous one.
    """
    used_cues = [cue for _, cue in candidate.steps if cue != NO_CUE]
    skipped_cues = set(range(cue_count)) - set(used_cues)
    decisions: list[tuple[int, ...]] = []
    stack = INITIAL_STACK
    previous_id = SYMBOL_IDS[ROOT]
    used_count = 0
    for symbol, cue in candidate.steps:
        flags = _IN_BOX_FLAG * any(parent in BOX_SCOPES for _, parent in stack)
        symbol_id = SYMBOL_IDS[CANONICAL_SYMBOLS.get(symbol, symbol)]
        symbol_ids = (symbol_id, previous_id, SYMBOL_IDS[stack[-1][1]])
        if cue != NO_CUE:
            order_flag = _REORDERED_FLAG * (used_count > 0 and cue < used_cues[used_count - 1])
            decisions.append((cue, *symbol_ids, _EXPLICIT_FLAG | flags | order_flag))
            skipped_cue = cue - 1
            while skipped_cue in skipped_cues:
                skipped_cues.remove(skipped_cue)
                decisions.append((skipped_cue, SYMBOL_IDS[_SKIP], previous_id, symbol_id, flags))
                skipped_cue -= 1
            used_count += 1
        elif symbol == END:
            decisions.append((used_cues[used_count - 1], *symbol_ids, flags))
        else:
            next_cue = used_cues[min(used_count, len(used_cues) - 1)]
            decisions.append((next_cue, *symbol_ids, _BEFORE_CUE_FLAG | flags))
        stack, previous_id = get_transitions(stack)[symbol], symbol_id
    trailing_features = (SYMBOL_IDS[_SKIP], SYMBOL_IDS[END], SYMBOL_IDS[ROOT], 0)
    return decisions + [(cue, *trailing_features) for cue in sorted(skipped_cues)]
