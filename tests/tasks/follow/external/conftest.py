from dataclasses import dataclass
from pathlib import Path

import pytest
from follow_helpers import read_jsonl

import streetlore


@dataclass(frozen=True)
class RunFiles:
    """The inputs and the output of one `follow run`."""

    world_path: Path
    routes_path: Path
    output_path: Path

    @property
    def command(self):
        return "follow", "run", self.world_path, self.routes_path, "--out", self.output_path

    def run_agent(self, agent, **options):
        return streetlore.follow_run(
            self.world_path, self.routes_path, out=self.output_path, agent=agent, **options
        )

    def read_path_lengths(self):
        return [len(record["path"]) for record in read_jsonl(self.output_path)]


@pytest.fixture
def run_files(town, tmp_path):
    """Three routes in `town`."""
    routes_path = tmp_path / "routes.jsonl"
    streetlore.follow_generate(town.path, out=routes_path, routes=3, shortest=5, longest=8)
    return RunFiles(town.path, routes_path, tmp_path / "paths.jsonl")
