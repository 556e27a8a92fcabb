"""A sentence with its candidate programs."""

from functools import cached_property
from itertools import pairwise

import numpy as np

from streetlore.tasks.reason.language.decisions import tabulate_decisions
from streetlore.tasks.reason.language.lexicon import Token
from streetlore.tasks.reason.language.programs import ATTRIBUTE_FAMILIES, Node, parse_program
from streetlore.tasks.reason.language.search import DEFAULT_MAX_CANDIDATES, search_programs
from streetlore.tasks.reason.language.tokenizer import tokenize_sentence


class ParseCandidates:
    """Up to `max_count` programs that `sentence` might mean, the cheapest first.

    Attributes:
        tokens: The tokens of `sentence`.
        cue_positions: (cues,) the indices of the tokens that have symbols.
        decisions: The programs, factored for the parser.
    """

    def __init__(self, sentence: str, max_count: int = DEFAULT_MAX_CANDIDATES) -> None:
        self.tokens = tokenize_sentence(sentence)
        self.cue_positions = np.flatnonzero([bool(token.symbols) for token in self.tokens])
        self._candidates, self._colour_map = search_programs(self.tokens, max_count)
        self.decisions = tabulate_decisions(self._candidates, len(self.cue_positions))

    def __len__(self) -> int:
        return len(self._candidates)

    @cached_property
    def costs(self) -> list[float]:
        """The search cost of each program."""
        return [candidate.cost for candidate in self._candidates]

    def build_program(self, index: int) -> Node:
        """Return the program at `index`."""
        steps = self._candidates[index].steps
        return parse_program(self._colour_map.get(symbol, symbol) for symbol, _ in steps)

    def has_disjunction(self, index: int) -> bool:
        """Return whether the program at `index` has alternative colours, shapes or sizes."""
        families = [ATTRIBUTE_FAMILIES.get(symbol) for symbol, _ in self._candidates[index].steps]
        return any(first and first is second for first, second in pairwise(families))

    def list_skipped_cues(self, index: int) -> list[Token]:
        """Return the cues that the program at `index` does not use."""
        used_cues = {cue for _, cue in self._candidates[index].steps}
        return [
            self.tokens[position]
            for cue, position in enumerate(self.cue_positions)
            if cue not in used_cues
        ]
