import json

import pytest
from helpers import run_cli_error


@pytest.mark.parametrize(
    ("filename", "content", "expected_cause"),
    [
        ("model.safetensors", b"\x10\0\0", "truncated or damaged"),
        ("settings.json", b"[1, 2", "damaged"),
        ("settings.json", b'{"format": 99}', "Upgrade Streetlore"),
    ],
)
def test_damaged_or_newer_run_is_rejected(version_1_run, filename, content, expected_cause):
    (version_1_run / filename).write_bytes(content)

    assert expected_cause in run_cli_error("courier", "score", version_1_run)


@pytest.mark.parametrize(
    ("changes", "expected_cause"),
    [
        ({"landmarks": [14, 14]}, "2 landmark counts for 1 worlds"),
        ({"landmarks": [10**9]}, "landmark_counts is 1000000000"),
        ({"agent": "other"}, "agent is 'other'"),
    ],
)
def test_settings_that_describe_no_agent_are_rejected(version_1_run, changes, expected_cause):
    settings_path = version_1_run / "settings.json"
    record = json.loads(settings_path.read_text())
    record["settings"] |= changes
    settings_path.write_text(json.dumps(record))

    assert expected_cause in run_cli_error("courier", "score", version_1_run)
