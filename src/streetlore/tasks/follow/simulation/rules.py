"""The rule sets, action spaces and teachers of the task."""

from dataclasses import dataclass

from streetlore.core.errors import require_choice, require_range

RULE_NAMES = ("touchdown", "velma")
ACTION_SPACES = ("turns", "links")
DEFAULT_MAX_ACTIONS = 55  # ORAR's and VELMA's limit.
_MAX_ACTIONS_LIMIT = 10_000

# The action space `turns`. Only VELMA's rules have the last action.
ACTION_NAMES = ("forward", "left", "right", "stop", "turn_around")
FORWARD = ACTION_NAMES.index("forward")
LEFT = ACTION_NAMES.index("left")
RIGHT = ACTION_NAMES.index("right")
STOP = ACTION_NAMES.index("stop")
TURN_AROUND = ACTION_NAMES.index("turn_around")

# The action space `links` has a slot for each link of a node, straightest first, and then stop.
LINK_SLOT_COUNT = 8
STOP_SLOT = LINK_SLOT_COUNT

# The reference implementations whose gold actions can be reproduced.
TEACHER_NAMES = ("valan", "orar", "velma")
VALAN_TEACHER = TEACHER_NAMES.index("valan")
ORAR_TEACHER = TEACHER_NAMES.index("orar")
VELMA_TEACHER = TEACHER_NAMES.index("velma")

JUNCTION_LINK_COUNT = 3  # A node with at least this many links is part of a junction.
# Real graphs give a wide crossing several such nodes. Those this many moves apart count as one.
SAME_JUNCTION_MOVE_COUNT = 2


@dataclass(frozen=True, slots=True)
class MovementRules:
    """How actions move an agent.

    Attributes:
        name: One of `RULE_NAMES`.
        action_space: `turns`, or `links` to select a link and have its turns made automatically.
        max_actions: Limit on the actions of an episode, automatic turns included.
    """

    name: str = "touchdown"
    action_space: str = "turns"
    max_actions: int = DEFAULT_MAX_ACTIONS

    def __post_init__(self) -> None:
        require_choice("rules", self.name, RULE_NAMES)
        require_choice("actions", self.action_space, ACTION_SPACES)
        require_range("max-actions", self.max_actions, 1, _MAX_ACTIONS_LIMIT)

    @property
    def is_velma(self) -> bool:
        """Whether the rules are VELMA's."""
        return self.name == "velma"

    @property
    def has_link_actions(self) -> bool:
        """Whether an action is a link slot."""
        return self.action_space == "links"

    @property
    def action_count(self) -> int:
        """The size of the action space."""
        if self.has_link_actions:
            return LINK_SLOT_COUNT + 1
        return len(ACTION_NAMES) if self.is_velma else len(ACTION_NAMES) - 1
