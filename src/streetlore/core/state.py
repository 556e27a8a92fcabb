"""The mutable state of an object, in a form that a checkpoint can store without pickling."""

from typing import Any, Protocol

# Nested dicts with string keys, and lists. Each leaf is a JSON value, a tensor, or a NumPy array
# with a plain numeric or boolean dtype.
State = dict[str, Any]


class Stateful(Protocol):
    """An object that continues identically when its state is moved to an equally built one."""

    def get_state(self) -> State:
        """Return a copy of everything that has changed since construction."""
        ...

    def set_state(self, state: State) -> None:
        """Continue from `state`, which `get_state` returned. No reference to it is retained."""
        ...
