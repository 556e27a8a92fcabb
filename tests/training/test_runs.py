import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from toy_task import TOY_SCHEMA, ToyConfig, ToyMetadata, build_network, create_run, train_run

from streetlore import InputError
from streetlore.tasks.courier.config import RUN_SCHEMA as COURIER_SCHEMA
from streetlore.training.runs import Run
from streetlore.training.schema import Migration

CPU = torch.device("cpu")


def write_settings(run):
    with run.lock_for_training():
        run.write_record(0)
        return json.loads((run.path / "settings.json").read_text())


def test_settings_file_records_every_value_and_each_automatic_choice(tmp_path, town):
    config = ToyConfig.from_options(seed=5).resolve_auto("model.width", 7, "it is a test")
    record = write_settings(
        Run.create_or_resume(TOY_SCHEMA, tmp_path, config, ToyMetadata(), [town])
    )

    assert (record["format"], record["task"], record["schema_version"]) == (3, "toy", 1)
    assert record["settings"]["model"] == {"width": 7, "depth": 3}
    assert record["settings"]["loop"]["adam_betas"] == [0.9, 0.99]
    assert record["automatic"] == {"model.width": "it is a test"}
    assert record["metadata"] == {"data_digest": None}
    assert record["worlds"][0]["fingerprint"] == town.fingerprint
    assert Run.open(TOY_SCHEMA, tmp_path).get_world_path(0) == town.path.resolve()


def test_data_digest_depends_on_worlds_and_data_but_not_on_settings(tmp_path, town, village):
    def get_digest(name, **options):
        return write_settings(create_run(tmp_path / name, **options))["data_digest"]

    digest = get_digest("first", worlds=[town], data_digest="a")

    assert get_digest("seed", worlds=[town], data_digest="a", seed=1) == digest
    assert get_digest("world", worlds=[village], data_digest="a") != digest
    assert get_digest("data", worlds=[town], data_digest="b") != digest


def test_format_2_settings_are_renamed(tmp_path):
    settings = {"loop": {"max_worker_count": 5}, "pretraining": {"time_fraction": 0.5}}
    record = {"format": 2, "task": "courier", "schema_version": 2, "settings": settings}
    record |= {"metadata": {"landmark_counts": [4]}, "worlds": []}
    (tmp_path / "settings.json").write_text(json.dumps(record))

    config = Run.open(COURIER_SCHEMA, tmp_path).config

    assert (config.loop.shard_count, config.pretraining.budget_fraction) == (5, 0.5)


def test_resumable_settings_may_change(tmp_path):
    write_settings(create_run(tmp_path))
    record = write_settings(create_run(tmp_path, max_updates=6, batch_size=2, learning_rate=0.5))
    assert (record["settings"]["max_updates"], record["settings"]["batch_size"]) == (6, 2)
    assert record["settings"]["minutes"] is None


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"seed": 1}, "seed was 0, not 1"),
        ({"model_width": 9}, "model.width was 4, not 9"),
        ({"data_digest": "b"}, "its training data differs; data_digest was None, not 'b'"),
    ],
)
def test_resuming_with_other_settings_or_data_is_refused(tmp_path, options, expected_message):
    write_settings(create_run(tmp_path))
    with pytest.raises(InputError, match=expected_message):
        create_run(tmp_path, **options)


def test_resuming_on_another_world_is_refused(tmp_path, town, village):
    write_settings(create_run(tmp_path, worlds=[town]))
    with pytest.raises(InputError, match="it was trained on"):
        create_run(tmp_path, worlds=[village])


def test_run_begun_by_another_process_during_preparation_is_not_overwritten(tmp_path):
    run = create_run(tmp_path)
    write_settings(create_run(tmp_path, seed=1))
    with pytest.raises(InputError, match="seed was 1, not 0"):
        write_settings(run)


@pytest.mark.parametrize(
    ("update", "expected_message"),
    [
        ({"format": 4}, "format 4, newer than the 3"),
        ({"schema_version": 2}, "schema version 2, newer than the 1"),
        ({"task": "roads"}, "this is a roads run, not a toy run"),
        ({"settings": {"seed": -1}}, "damaged .* \\(seed is -1"),
        ({"worlds": 3}, "damaged"),
    ],
)
def test_unreadable_record_raises_an_error_that_names_the_cause(tmp_path, update, expected_message):
    record = write_settings(create_run(tmp_path))
    (tmp_path / "settings.json").write_text(json.dumps(record | update))
    with pytest.raises(InputError, match=expected_message):
        Run.open(TOY_SCHEMA, tmp_path)


def test_format_1_weights_are_migrated_even_after_the_settings_were_rewritten(tmp_path):
    """A resumed run gets new settings, but may keep its earlier model for good."""
    expected_network, first_result = train_run(create_run(tmp_path))
    for filename in ("model.safetensors", "checkpoint.safetensors"):
        tensors = load_file(tmp_path / filename)
        old_tensors = {key.replace("0.", "input."): tensor for key, tensor in tensors.items()}
        save_file({key: tensor.clone() for key, tensor in old_tensors.items()}, tmp_path / filename)
    old_record = {"format": 1, "task": "toy", "settings": {"random_seed": 0}, "worlds": []}
    (tmp_path / "settings.json").write_text(json.dumps(old_record))
    migration = Migration(
        convert_settings=lambda settings, _: ({"seed": settings["random_seed"]}, {}),
        key_renames={r"^input\.": "0."},
    )
    schema = replace(TOY_SCHEMA, migrations=[migration])
    config = ToyConfig.from_options(max_updates=10)

    run = Run.create_or_resume(schema, tmp_path, config, ToyMetadata(data_digest="unrecorded"))

    assert write_settings(run)["schema_version"] == 2
    assert torch.equal(run.load_network(build_network, CPU)[0].bias, expected_network[0].bias)
    resumed_network, result = train_run(run)
    assert result == first_result
    assert torch.equal(resumed_network[0].bias, expected_network[0].bias)
