"""Canonical forms of the class names in options and files."""

from collections.abc import Sequence

import numpy as np

from streetlore.core.arrays import Array
from streetlore.core.errors import InputError
from streetlore.landmarks.object_classes import get_object_class
from streetlore.tasks.geotag.data.records import factorize_strings

_UNSPECIFIED_CLASS = "object"  # What `geotag solve` gives to rows without a class.
# Each class is a text prompt or an output channel of a model.
_MAX_CLASS_COUNT = 50
_MAX_NAME_LENGTH = 100


def parse_class_names(objects: str | Sequence[str]) -> list[str]:
    """Return the distinct canonical names in `objects`, whose items may be comma-separated lists.

    >>> parse_class_names(["Lamp posts, tree", "street lamp"])
    ['street lamp', 'tree']
    """
    items = [objects] if isinstance(objects, str) else objects or []
    names = [get_object_class(name).name for item in items for name in item.split(",")]
    names = list(dict.fromkeys(names))
    has_valid_lengths = all(0 < len(name) <= _MAX_NAME_LENGTH for name in names)
    if not (0 < len(names) <= _MAX_CLASS_COUNT and has_valid_lengths):
        raise InputError(
            f"objects is {objects!r:.80}, but must be 1 to {_MAX_CLASS_COUNT} names of 1 to "
            f'{_MAX_NAME_LENGTH} characters, such as "traffic light".'
        )
    return names


def canonicalize_classes(labels: Array) -> Array:
    """Return the canonical name of each of (N,) `labels`, or "" where the class is unspecified."""
    distinct_labels, indices = factorize_strings(labels)
    names = [
        "" if label == _UNSPECIFIED_CLASS else get_object_class(label).name
        for label in distinct_labels
    ]
    return np.array(names, object)[indices]
