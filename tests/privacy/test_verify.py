import json
import shutil

import pytest
from helpers import run_cli, run_cli_json


@pytest.mark.slow
@pytest.mark.parametrize("target_name", ["copy", "release"])
def test_verify_reports_missing_changed_and_unlisted_files(
    reviewed_world_path, tmp_path, target_name
):
    run_cli_json("world", "export", reviewed_world_path, tmp_path / "release")
    run_cli_json("world", "import", tmp_path / "copy", tmp_path / "release")
    directory = tmp_path / target_name
    assert run_cli_json("world", "verify", directory)["ok"]
    missing_path, changed_path, *_ = sorted(directory.glob("images/*"))
    unlisted_path = shutil.move(missing_path, missing_path.with_name("unlisted.jpg"))
    changed_path.write_bytes(changed_path.read_bytes()[:-1] + b"x")

    exit_code, stdout, stderr = run_cli("world", "verify", directory, "--json")

    actual = {problem["file"]: problem["problem"] for problem in json.loads(stdout)["problems"]}
    assert actual == {
        str(missing_path): "missing",
        str(changed_path): "changed",
        str(unlisted_path): "not listed",
    }
    assert exit_code == 2
    assert "2 more" in stderr
