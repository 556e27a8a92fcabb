"""Two ranks under torchrun, on this machine's loopback address only."""

import json
import re
import sys

import pytest
from helpers import start_torchrun

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM handlers")

MAX_UPDATES = 12
# The command line, except that rank 1 alone receives SIGTERM during the fifth update of its first
# attempt.
TERMINATED_SCRIPT = """
import os, signal, sys
from streetlore.cli import main
from streetlore.training.metric_log import MetricLog

add_update, update_indices = MetricLog.add_update, iter(range(1000))

def add_update_and_terminate(log, metrics):
    add_update(log, metrics)
    attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
    if (next(update_indices), os.environ["RANK"], attempt) == (4, "1", "0"):
        signal.raise_signal(signal.SIGTERM)

MetricLog.add_update = add_update_and_terminate
sys.exit(main())
"""


@pytest.mark.slow
def test_ranks_end_with_the_same_weights_after_one_is_terminated_and_restarted(
    town, village, tmp_path
):
    config_path = tmp_path / "settings.toml"
    config_path.write_text("[model]\nlstm_size = 16\nfeature_size = 16")
    arguments = ("courier", "train", town.path, village.path, "--config", config_path, "--json")
    arguments += ("--method", "impala", "--goal-radius", 30, "--envs", 4, "--unroll", 8)
    arguments += ("--device", "cpu", "--max-updates", MAX_UPDATES, "--out")
    (script_path := tmp_path / "terminated.py").write_text(TERMINATED_SCRIPT)
    programs = {"uninterrupted": ["-m", "streetlore"], "resumed": ["--max-restarts=1", script_path]}
    digests = []
    for name, program in programs.items():
        with start_torchrun(*arguments, tmp_path / name, program=program) as process:
            stdout, stderr = process.communicate()
        assert process.returncode == 0, stderr
        assert json.loads(stdout)["frames"] == MAX_UPDATES * 2 * 4 * 8
        digests += re.findall(r"Rank \d ends with weights (\w+)", stderr)

    assert "has had 6 updates" in stderr
    assert digests == digests[:1] * 4
