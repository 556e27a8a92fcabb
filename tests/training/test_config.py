import numpy as np
import pytest
from toy_task import ToyConfig

from streetlore import InputError


def load_config(tmp_path, content, **options):
    path = tmp_path / "config.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return ToyConfig.from_options(path, **options)


def test_options_override_the_file_even_with_a_default_value(tmp_path):
    content = 'seed = 3\nminutes = 2\ndevice = "cpu"\naugment = false'
    config = load_config(tmp_path, content, seed=0, minutes=None, device="auto")
    assert (config.seed, config.minutes, config.device, config.augment) == (0, 2, "auto", False)


@pytest.mark.parametrize(
    "content",
    [
        "[model]\nwidth = 8",
        "model.width = 8",
        "model_width = 8",
        "Model-Width = 8  # The option's spelling.",
        '\ufeff\r\n[Model]\r\n\r\nwidth = "8"\r\n',
    ],
)
def test_nested_setting_is_read_in_any_spelling_and_keeps_sibling_defaults(tmp_path, content):
    config = load_config(tmp_path, content)
    assert (config.model.width, config.model.depth) == (8, 3)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("sed = 1", "config.toml: sed is not a setting of this task. Did you mean 'seed'?"),
        ("[model]\nwidht = 1", "Did you mean 'model.width'?"),
        ("model_width = 0", "config.toml: model_width is 0, but must be greater than or equal"),
        ('method = "rankin"', "Did you mean 'ranking'?"),
        ("max_updates = 0", "max_updates is 0, but must be greater than or equal to 1"),
        ("max_updates = 5\nminutes = 1", "minutes cannot be combined"),
        ("minutes = nan", "minutes is nan, but must be a finite number"),
        ("seed = true", "config.toml: seed is true, but is not a flag"),
        ('out = "run"', "Inputs and --out go on the command line"),
        ("seed = 1.5", "seed is 1.5, but must be a valid integer"),
        ("loop.adam_betas = [0.9, 1]", "config.toml: loop.adam_betas is 1, but must be less"),
        ("model_width = 2\nmodel.width = 3", "are the same setting"),
        ("seed = 1\nSEED = 2", "seed is set twice"),
        ("seed: 1", "not valid TOML"),
        ("seed = 1".encode("utf-16"), "not valid TOML in UTF-8"),
        ("seed = " + "[" * 20_000, "not valid TOML"),
        ("#" * 70_000, "over the limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_invalid_file_raises_an_error_that_names_the_cause(tmp_path, content, expected_message):
    with pytest.raises(InputError) as raised:
        load_config(tmp_path, content)
    assert expected_message in str(raised.value)


def test_invalid_option_is_reported_under_its_command_line_name():
    with pytest.raises(InputError, match=r"^learning-rate is 7, but must be less than or equal"):
        ToyConfig.from_options(learning_rate=7)


def test_config_that_is_not_a_path_raises_an_input_error():
    with pytest.raises(InputError, match="must be the path of a TOML file"):
        ToyConfig.from_options({"seed": 1})


def test_numpy_scalars_are_accepted_as_options():
    config = ToyConfig.from_options(seed=np.int64(4), minutes=np.float32(0.5))
    assert (config.seed, config.minutes) == (4, 0.5)


def test_presets_and_automatic_values_yield_to_provided_ones(tmp_path, caplog):
    config = load_config(tmp_path, 'model.width = 8\naugment = "auto"')

    config = config.apply_preset({"model.width": 1, "model.depth": 9})
    config = config.resolve_auto("model.width", 2, "the data is small")
    config = config.resolve_auto("augment", value=False, reason="the data is large")

    assert (config.model.width, config.model.depth, config.augment) == (8, 9, False)
    assert config.automatic_reasons == {"augment": "the data is large"}
    assert caplog.messages == ["augment is false automatically, because the data is large."]
