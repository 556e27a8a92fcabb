"""Translating lilGym's annotations (Wu et al. 2023) to programs. They are parsed, never run."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from streetlore.core.errors import InputError
from streetlore.formats.records import Record, read_records
from streetlore.tasks.reason.language.programs import NUMBERS, ROOT, SIGNATURES, Node
from streetlore.tasks.reason.scenes.representation import COLOURS

_MAX_ANNOTATION_LENGTH = 2000  # In characters. It bounds the work of `ast.parse`.
# The keys of these tables are names in lilGym's Python expressions, or `ast` operator classes.
_COMPARISON_SYMBOLS = {
    **dict.fromkeys(("Eq", "equal_int"), "exactly"),
    **dict.fromkeys(("GtE", "ge"), "at_least"),
    **dict.fromkeys(("LtE", "le"), "at_most"),
    **dict.fromkeys(("Gt", "gt"), "more_than"),
    **dict.fromkeys(("Lt", "lt"), "fewer_than"),
}
_RELATION_SYMBOLS = {
    "get_below": "on",
    "get_above": "under",
    "get_touching": "beside",
    "get_box_all_below": "above",
    "get_box_all_above": "below",
}
_BOUNDARY_SYMBOLS = {
    "any": "wall",
    "bottom": "base",
    "top": "ceiling",
    "left": "left",
    "right": "right",
}
_FUNCTION_ALIASES = {"And": "AND", "Or": "OR", "Not": "NOT", "len": "count"}
_TAUTOLOGY = ("at_least", ("0",), ("items",))


class _UnsupportedError(Exception):
    """An annotation has no equivalent in the program language."""


def read_annotations(path: Path) -> dict[str, Node]:
    """Map each sentence in the file or directory `path` to its program, if it is translatable."""
    programs: dict[str, Node | None] = {}
    # lilGym's other files annotate the held-out sentences.
    for file_path in sorted(path.glob("*train*.json*")) or [path]:
        entries = [
            entry for _, record in read_records(file_path) for entry in _iterate_entries(record)
        ]
        if not entries:
            raise InputError(
                f"{file_path}: no record has the keys `sentence` and `lf`. "
                "Pass lilGym's training programs as --programs."
            )
        for entry in entries:
            programs[str(entry["sentence"])] = translate_annotation(str(entry["lf"]))
    return {sentence: program for sentence, program in programs.items() if program}


def translate_annotation(annotation: str) -> Node | None:
    """Return the program for the Python expression `annotation`, or None if there is none."""
    if len(annotation) > _MAX_ANNOTATION_LENGTH:
        return None
    try:
        return (ROOT, *_translate_claims(ast.parse(annotation.strip(), mode="eval").body))
    except (_UnsupportedError, SyntaxError, ValueError, IndexError, RecursionError, MemoryError):
        return None


def _iterate_entries(record: Record) -> Iterator[Record]:
    """Yield `record` if it is annotated, and its annotated values, which is lilGym's layout."""
    for entry in (record, *record.values()):
        if isinstance(entry, dict) and {"sentence", "lf"} <= entry.keys():
            yield entry


def _parse_call(tree: ast.AST) -> tuple[str, list[Any]]:
    """Return the function name and the arguments of `tree`: a call, an operator or a name."""
    match tree:
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _FUNCTION_ALIASES.get(name, name), arguments
        case ast.Call(func=ast.Attribute(attr=name, value=receiver)):
            return name, [receiver]
        case ast.BoolOp(op=operator, values=arguments):
            return _FUNCTION_ALIASES[type(operator).__name__], arguments
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return "NOT", [operand]
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            return type(operator).__name__, [left, right]
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name, []
    raise _UnsupportedError


def _translate_claims(tree: ast.AST, *, is_per_box: bool = False) -> list[Node]:
    name, arguments = _parse_call(tree)
    if name == "AND":
        return [
            claim
            for argument in arguments
            for claim in _translate_claims(argument, is_per_box=is_per_box)
        ]
    if name in _COMPARISON_SYMBOLS and isinstance(arguments[1], ast.Constant):
        function_name, (operand,) = _parse_call(arguments[0])
        if function_name == "count" and (number := str(arguments[1].value)) in NUMBERS:
            counted_set = _translate_set(operand, is_per_box=is_per_box)
            return [(_COMPARISON_SYMBOLS[name], (number,), counted_set)]
    if name in ("All", "all_same_color", "all_same_shape"):
        return [_translate_universal_claim(name, arguments, is_per_box=is_per_box)]
    match name:
        case "NOT":
            return [("untrue", *_translate_claims(arguments[0], is_per_box=is_per_box))]
        case "exist":
            return [("some", _translate_set(arguments[0], is_per_box=is_per_box))]
        case "is_tower":
            return [_TAUTOLOGY]
    raise _UnsupportedError


def _translate_universal_claim(name: str, arguments: list[Any], *, is_per_box: bool) -> Node:
    """Translate the call `name` about every element of its first, unfiltered, argument."""
    domain = _translate_set(arguments[0], is_per_box=is_per_box)
    if domain[1:]:
        raise _UnsupportedError
    if name != "All":
        return ("only", (name.removeprefix("all_").replace("color", "colour"),))
    predicate = _get_lambda_body(arguments[1])
    if domain == ("boxes",):
        return ("exactly", ("3",), ("boxes", *_translate_claims(predicate, is_per_box=True)))
    return ("only", *_translate_filters(predicate))


def _translate_set(tree: ast.AST, *, is_per_box: bool) -> Node:
    name, arguments = _parse_call(tree)
    if name in ("filter_obj", "filter_color", "filter_shape", "get_set_colors", "get_set_shapes"):
        source = _translate_set(arguments[0], is_per_box=is_per_box)
        if source[0] == "boxes":
            return (*source, *_translate_claims(_get_lambda_body(arguments[1]), is_per_box=True))
        filters: list[Node]
        if name.startswith("get_set"):
            filters = [("each_colour" if name == "get_set_colors" else "each_shape",)]
        elif name == "filter_obj":
            filters = _translate_filters(_get_lambda_body(arguments[1]))
        else:
            filters = [_make_leaf(_parse_call(arguments[1])[0].lower())]
        return (*source, *filters)
    if name in ("all_boxes", "all_items") and not is_per_box:
        return (name.removeprefix("all_"),)
    if name in ("all_items_in_box", "box", "x") and is_per_box:
        return ("items",)
    if name in _RELATION_SYMBOLS:
        return (_RELATION_SYMBOLS[name], ("1",))
    raise _UnsupportedError


def _translate_filters(tree: ast.AST) -> list[Node]:
    name, arguments = _parse_call(tree)
    if name in ("AND", "OR"):
        filters = [node for argument in arguments for node in _translate_filters(argument)]
        if name == "OR" and not all(node[0] in COLOURS for node in filters):
            raise _UnsupportedError
        return filters
    if name == "NOT":
        (negated,) = _translate_filters(arguments[0])
        return [("not", negated)]
    if name.endswith(("touching_wall", "touching_corner")):
        sides = [_parse_call(side)[0].lower() for side in arguments[1:]] or ["any"]
        boundaries = [_make_leaf(_BOUNDARY_SYMBOLS.get(side, "")) for side in sides]
        boundaries += [("corner",)] * name.endswith("corner")
        return [("near", boundary) if "closely" in name else boundary for boundary in boundaries]
    if name.startswith("is_") and name != "is_tower":
        predicate = _make_leaf(name.removeprefix("is_").replace("bottom", "lowest"))
        subject_name, subject_arguments = _parse_call(arguments[0]) if arguments else ("", [])
        if subject_name == "unique":
            predicate = (*_translate_set(subject_arguments[0], is_per_box=True), predicate)
        return [predicate]
    if name == "exist":
        related = _translate_set(arguments[0], is_per_box=True)
        if related[0] in _RELATION_SYMBOLS.values():
            return [related]
    return [("within", *_translate_claims(tree, is_per_box=True))]


def _get_lambda_body(tree: ast.AST) -> ast.AST:
    return tree.body if isinstance(tree, ast.Lambda) else tree


def _make_leaf(symbol: str) -> Node:
    if symbol not in SIGNATURES or SIGNATURES[symbol].argument_types:
        raise _UnsupportedError
    return (symbol,)
