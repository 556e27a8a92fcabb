"""Conversion of stored geotag runs, including the shipped weights, to the current schema."""

from streetlore.training.schema import JsonObject, Migration


def _convert_version_1(
    settings: JsonObject, _metadata: JsonObject
) -> tuple[JsonObject, JsonObject]:
    """Split version 1's `settings` into a config and metadata."""
    config = {
        name: settings[name] for name in ("objects", "width_px", "false_positive_cost", "seed")
    }
    config["use_depth_head"] = settings["ranges"]
    metadata = {"dataset_names": settings["folders"]}
    if settings.get("picture_counts") is not None:
        metadata["image_counts"] = settings["picture_counts"]
    return config, metadata


MIGRATIONS = (
    Migration(
        convert_settings=_convert_version_1,
        key_renames={
            r"^down\.": "downsampling_convs.",
            r"^deepen\.": "residual_convs.",
            r"^column\.": "context_conv.",
            r"^narrow\.": "reduction_convs.",
            r"^blend\.": "fusion_convs.",
        },
    ),
)
