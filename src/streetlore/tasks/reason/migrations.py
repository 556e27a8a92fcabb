"""Conversions of stored `reason` runs, including the shipped weights, to the current schema."""

from streetlore.training.migrations import TEXT_ENCODER_KEY_RENAMES
from streetlore.training.schema import JsonObject, Migration

_VERSION_1_KEY_RENAMES = {
    # The reasoner.
    r"\.reader\.": ".text_encoder.",
    **{
        rf"\.text_encoder\.{old}\.": f".text_encoder.{new}."
        for old, new in TEXT_ENCODER_KEY_RENAMES.items()
    },
    r"\.roles\.": ".feature_embedding.",
    r"\.weigh\.": ".scorer.",
    r"\.thrift$": ".cost_weight",
    # maxent, maxent-no-counts and mlp.
    r"^keys$": "feature_keys",
    r"^table$": "feature_weights",
    # text, image, cnn-rnn and features-rnn.
    r"^(encoders\.pieces|text)\.embed\.": "text_encoder.embedding.",
    r"^(encoders\.pieces|text)\.": "text_encoder.",
    r"^(encoders\.pictures|see)\.": "image_encoder.",  # `see` is nmn's.
    r"^scene\.": "scene_encoder.",
    # nmn.
    r"^places$": "position_embedding",
    r"^find\.": "filter_embedding.",
    r"^amounts\.": "quantifier_embedding.",
    r"^measures\.0\.": "item_measure.",
    r"^measures\.1\.": "box_measure.",
    r"\.lift\.": ".count_projection.",
    r"\.judge\.": ".classifier.",
}


def _convert_version_1(stored: JsonObject, _metadata: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Split `stored` into settings and metadata, adding the values that version 1 hard-coded."""
    settings = {"agent": stored["agent"], "seed": stored["seed"]}
    if stored["agent"] != "reasoner":
        settings |= {"weight_decay": 0.0, "batch_size": 128, "hold_out_interval": 10}
    if stored["agent"] == "features-rnn":
        settings["encoders"] = {"text_size": 32, "scene_size": 32, "head_size": 32}
    metadata = {
        "examples_digest": stored["examples"],
        "annotated_sentence_count": stored["programs"],
        "vocabulary": stored.get("words", []),
        "feature_count": stored.get("features", 0),
    }
    return settings, metadata


MIGRATIONS = (Migration(convert_settings=_convert_version_1, key_renames=_VERSION_1_KEY_RENAMES),)
