"""Rewrite the tables in docs/settings.md from the descriptions in each task's config."""

import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from streetlore.training.config import AUTOMATIC, RESUMABLE, TrainConfig, iterate_settings

PAGE_PATH = Path(__file__).parents[1] / "docs/settings.md"
TASKS = ("courier", "follow", "locate", "reason", "geotag", "roads")
_MARKER = "<!-- scripts/update_settings_page.py writes everything below this line. -->\n"
_TABLE_HEADER = "| Setting | Default | Meaning |\n|---|---|---|\n"


def iterate_rows(config: TrainConfig) -> Iterator[str]:
    """Yield a row of a Markdown table for each setting in `config`."""
    option_by_path = {path: option for option, path in config.OPTION_PATHS.items()}
    for path, default, fields in iterate_settings(config):
        label = f"`{path}`"
        if path in option_by_path:
            label += f" (`{option_by_path[path]}`)"
        if any(RESUMABLE in field.metadata for field in fields):
            label += " †"
        value = "auto" if AUTOMATIC in fields[-1].metadata else default
        yield f"| {label} | `{json.dumps(value)}` | {fields[-1].description} |\n"


def render_page() -> str:
    """Return the page's current introduction, followed by tables made from the configs."""
    page = PAGE_PATH.read_text(encoding="utf-8").partition(_MARKER)[0] + _MARKER
    shared_rows = list(iterate_rows(TrainConfig()))
    page += f"\n## Every task\n\n{_TABLE_HEADER}{''.join(shared_rows)}"
    for task in TASKS:
        config_type = import_module(f"streetlore.tasks.{task}.config").RUN_SCHEMA.config_type
        rows = [row for row in iterate_rows(config_type()) if row not in shared_rows]
        page += f"\n## {task.capitalize()}\n\n{_TABLE_HEADER}{''.join(rows)}"
    return page


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), encoding="utf-8")
