"""Conversions of stored roads runs from earlier schema versions."""

from streetlore.training.schema import JsonObject, Migration


def _convert_version_1(stored: JsonObject, _: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Split the `stored` settings of version 1 into a config and metadata."""
    settings = {
        "method": stored["method"],
        "seed": stored["seed"],
        "hold_out_interval": stored["hold_out"],
        "keep_evidence": "evidence" not in stored["learnt"],
    }
    metadata = {
        "band_counts": stored["bands"],
        "has_cursor": stored["has_cursor"],
        "initial_run_name": stored["start"],
        "data_groups": stored["data"],
    }
    # Early runs lack these, and a field that is left out is not compared on resuming.
    for name in ("data_digest", "trained_keys"):
        if stored.get(name) is not None:
            metadata[name] = stored[name]
    return settings, metadata


MIGRATIONS = (
    Migration(
        convert_settings=_convert_version_1,
        key_renames={
            r"^evidence\.": "segmenter.",
            r"^segmenter\.more_bands\.": "segmenter.extra_band_stem.",
            r"^segmenter\.down\.": "segmenter.encoder.",
            r"^segmenter\.context\.": "segmenter.bottleneck.",
            r"^segmenter\.narrow\.": "segmenter.up_projections.",
            r"^segmenter\.across\.": "segmenter.skip_projections.",
            r"^segmenter\.up\.": "segmenter.decoder.",
            r"\.first\.": ".conv1.",
            r"\.second\.": ".conv2.",
        },
    ),
)
