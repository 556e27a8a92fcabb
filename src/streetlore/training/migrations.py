"""Checkpoint keys of the shared modules in format 1 runs, and their current names.

A task's migration applies a table under the prefix at which its network holds the module.
"""

# The submodules of `BiLSTMEncoder`.
TEXT_ENCODER_KEY_RENAMES = {
    "embed": "embedding",
    "onward": "forward_lstms",
    "backward": "backward_lstms",
}
