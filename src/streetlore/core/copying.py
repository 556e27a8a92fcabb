"""Deep copies that share read-only attributes with the original."""

import copy
from collections.abc import Container
from typing import Any, TypeVar

_Object = TypeVar("_Object")
Memo = dict[int, Any]  # The argument of `__deepcopy__`: the copies so far, by the original's id.


def deepcopy_except(original: _Object, memo: Memo, shared_names: Container[str]) -> _Object:
    """Return a deep copy of `original` that shares the attributes in `shared_names` with it.

    An array that is a view of another becomes independent of it, so no attribute may be one.
    """
    clone = memo[id(original)] = object.__new__(type(original))
    for name, value in list(vars(original).items()):
        vars(clone)[name] = value if name in shared_names else copy.deepcopy(value, memo)
    return clone
