"""Checkpoint keys of the landmark networks in format 1 runs, and their current names.

Each table maps a submodule's path in format 1 to its current path. A task applies a table under
the prefix at which its network holds the module.
"""

PANORAMA_ENCODER_KEY_RENAMES = {
    "narrow": "input_projection",
    "layers": "convolutions",
    "norm": "column_norm",
    "gather": "column_projection",
    "around": "neighbour_mixer",
}

DETECTOR_KEY_RENAMES = {
    f"eye.{old_name}": f"encoder.{new_name}"
    for old_name, new_name in PANORAMA_ENCODER_KEY_RENAMES.items()
}
