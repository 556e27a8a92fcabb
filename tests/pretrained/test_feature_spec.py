import numpy as np
import pytest
from pydantic import BaseModel, ValidationError

import streetlore
from streetlore.pretrained.feature_spec import FeatureSpec
from streetlore.world.derived_cache import DerivedFileCache

# The `features` object in the `settings.json` of a format 1 run.
STORED_RECORD = {
    "encoder": "touchdown",
    "identity": "",
    "width_px": 3712,
    "top_deg": 36,
    "bottom_deg": -36,
    "cells": [100, 464],
    "mean": True,
    "blurred": False,
    "centred": False,
}


class RunConfig(BaseModel):
    features: FeatureSpec | None


@pytest.mark.parametrize(
    ("fields", "expected_digest"),
    [  # The digests in the directory names of caches that have version 1 keys.
        ({"encoder": "pixels"}, "539da03e174341587cba6104"),
        (STORED_RECORD, "7bbf1e8cd300b5c398aec381"),
        (
            {
                "encoder": "microsoft/resnet-18",
                "width_px": 1536,
                "top_deg": 37.5,
                "bottom_deg": -37.5,
                "is_heading_centred": True,
            },
            "1f59d28c73ac727151e3f2e9",
        ),
        (
            {
                "encoder": "model",
                "fingerprint": "0123",
                "width_px": 1024,
                "pooled_shape": (4, 32),
                "has_blurred_vehicles": True,
            },
            "a49d0d50a8f7638153aadb8b",
        ),
    ],
)
def test_cache_key_matches_stored_caches(village, fields, expected_digest):
    cache = DerivedFileCache(village, "features", FeatureSpec(**fields).cache_key)
    assert cache.directory.name == f"features-{expected_digest}.derived"


def test_stored_record_round_trips_through_a_config():
    config = RunConfig.model_validate({"features": STORED_RECORD})

    assert config.features.pooled_shape == (100, 464)
    assert config.model_dump(mode="json") == {"features": STORED_RECORD}
    assert RunConfig.model_validate_json(config.model_dump_json()) == config


def test_record_has_a_key_for_every_field():
    assert len(FeatureSpec(encoder="pixels").to_record()) == len(FeatureSpec.model_fields)


@pytest.mark.parametrize("fields", [{"width_px": 0}, {"top_deg": 91}, {"cells": [4]}, {"rows": 4}])
def test_invalid_fields_are_rejected(fields):
    with pytest.raises(ValidationError):
        FeatureSpec(encoder="pixels", **fields)


def test_validate_source_accepts_moved_files_and_rejects_other_features(tmp_path):
    for name, channel_count in (("original", 3), ("moved", 3), ("other", 5)):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "a.npy", np.zeros((8, channel_count)))
    spec = FeatureSpec(encoder="auto").resolve_source(str(tmp_path / "original"))

    spec.validate_source(str(tmp_path / "moved"), tmp_path)
    for source in (None, "pixels", str(tmp_path / "other")):
        with pytest.raises(streetlore.InputError, match="--features"):
            spec.validate_source(source, tmp_path)
    with pytest.raises(streetlore.InputError, match="these are touchdown"):
        FeatureSpec(encoder="pixels").validate_source("touchdown", tmp_path)
