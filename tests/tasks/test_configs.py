"""The contract of every task's training config."""

import inspect
import runpy
from importlib import import_module
from pathlib import Path

import pytest

import streetlore
from streetlore.training.config import iterate_settings

PAGE_SCRIPT = runpy.run_path(Path(__file__).parents[2] / "scripts/update_settings_page.py")


@pytest.fixture(params=PAGE_SCRIPT["TASKS"])
def schema(request):
    return import_module(f"streetlore.tasks.{request.param}.config").RUN_SCHEMA


def test_every_setting_has_a_description(schema):
    settings = iterate_settings(schema.config_type())
    assert [path for path, _, fields in settings if not fields[-1].description] == []


def test_options_that_are_settings_default_to_none_so_that_the_file_can_set_them(schema):
    paths = {path for path, _, _ in iterate_settings(schema.config_type())}
    option_paths = schema.config_type.OPTION_PATHS
    parameters = inspect.signature(getattr(streetlore, f"{schema.task}_train")).parameters

    assert set(option_paths.values()) <= paths
    setting_names = {name for name in parameters if option_paths.get(name, name) in paths}
    assert setting_names >= {"minutes", "max_updates", "seed", "device", "learning_rate"}
    assert {parameters[name].default for name in {"config", *setting_names}} == {None}


def test_settings_page_is_up_to_date():
    actual = PAGE_SCRIPT["PAGE_PATH"].read_text(encoding="utf-8")
    assert actual == PAGE_SCRIPT["render_page"](), "Run scripts/update_settings_page.py"
