"""The typed program language: its symbols, and a program as a tree, a sequence and text.

A program is a list of claims that must all hold. A claim counts items or boxes. Inside `boxes`,
`towers` and `within`, claims apply to one box at a time. Filters narrow a set of items from left
to right, which is the order in which people name them.

The symbols are stored data: trained vocabularies contain their names, and embedding tables are
indexed by their order in `SIGNATURES`.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from streetlore.tasks.reason.scenes.representation import COLOURS, SHAPES

Node = tuple[Any, ...]  # A symbol, followed by its arguments.
# The arguments that a partial program still needs, the next one last. Each entry is the
# argument's type and the symbol that takes it.
Stack = tuple[tuple[str, str], ...]

SIZES = ("small", "medium", "big")  # In the order of `ITEM_SIZES_PX`.
BOUNDARIES = ("wall", "base", "ceiling", "left", "right", "corner")
LEVELS = ("top", "lowest", "second", "third", "middle")
RELATIONS = ("on", "under", "above", "below", "beside", "between")
GROUPINGS = (
    *("same_colour", "same_shape", "same_size", "same_count"),
    *("each_colour", "each_shape", "each_count", "together", "paired"),
)
COMPARISONS = ("exactly", "at_least", "at_most", "more_than", "fewer_than")
NUMBERS = tuple(map(str, range(25)))  # A scene has at most 24 items.
BOX_SCOPES = ("boxes", "towers", "within")
# Maps each colour, shape and size to the mutually exclusive values of its attribute.
ATTRIBUTE_FAMILIES = {value: family for family in (COLOURS, SHAPES, SIZES) for value in family}
ROOT = "all"
END = ")"  # Closes a list of arguments.
INITIAL_STACK: Stack = (("claim*", ROOT),)


class Signature(NamedTuple):
    """The types of a symbol's result and arguments. A type that ends in `*` is a list."""

    result_type: str
    argument_types: tuple[str, ...] = ()


SIGNATURES = {
    **dict.fromkeys(COMPARISONS, Signature("claim", ("number", "set"))),
    **dict.fromkeys(("some", "none"), Signature("claim", ("set",))),
    **dict.fromkeys(("only", "mix", "even", "odd"), Signature("claim", ("filter*",))),
    **dict.fromkeys(("fewest", "most"), Signature("claim")),
    "untrue": Signature("claim", ("claim*",)),
    **dict.fromkeys(NUMBERS, Signature("number")),
    "items": Signature("set", ("filter*",)),
    **dict.fromkeys(("boxes", "towers"), Signature("set", ("claim*",))),
    **dict.fromkeys((*COLOURS, *SHAPES, *SIZES, *LEVELS, *GROUPINGS), Signature("filter")),
    **dict.fromkeys(BOUNDARIES, Signature("boundary")),
    "near": Signature("filter", ("boundary",)),
    "not": Signature("filter", ("filter",)),
    **dict.fromkeys(RELATIONS, Signature("filter", ("number", "filter*"))),
    "within": Signature("filter", ("claim*",)),
}


@cache
def get_transitions(stack: Stack) -> dict[str, Stack]:
    """Map each symbol that is well typed after `stack` to the stack that results from it."""
    if not stack:
        return {}
    expected_type = stack[-1][0].rstrip("*")
    is_list = stack[-1][0].endswith("*")
    remaining = stack if is_list else stack[:-1]
    # A boundary is also a filter, which selects the items that touch it.
    valid_types = ("filter", "boundary") if expected_type == "filter" else (expected_type,)
    transitions = {
        symbol: remaining + tuple((name, symbol) for name in reversed(signature.argument_types))
        for symbol, signature in SIGNATURES.items()
        if signature.result_type in valid_types
    }
    return transitions | ({END: stack[:-1]} if is_list else {})


def parse_program(symbols: Iterable[str]) -> Node:
    """Return the tree of `symbols`, which are in prefix order with `END` after each list."""
    remaining = iter(symbols)

    def parse_node(symbol: str, argument_types: tuple[str, ...]) -> Node:
        arguments = []
        for argument_type in argument_types:
            is_list = argument_type.endswith("*")
            children = iter(remaining.__next__, END) if is_list else [next(remaining)]
            arguments += [parse_node(child, SIGNATURES[child].argument_types) for child in children]
        return (symbol, *arguments)

    return parse_node(ROOT, ("claim*",))


def format_program(node: Node) -> str:
    """Return `node` in function-call notation.

    >>> format_program(parse_program("exactly 2 items black not wall ) )".split()))
    'exactly(2, items(black, not(wall)))'
    """
    symbol, *arguments = node
    if symbol == ROOT:
        return " and ".join(map(format_program, arguments))
    if not SIGNATURES[symbol].argument_types:
        return str(symbol)
    return f"{symbol}({', '.join(map(format_program, arguments))})"
