"""After a kill, a full disk or concurrent writers, a world verifies and has lost no data."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import run_cli, run_cli_error, run_cli_json, snapshot_directory, write_drive

import streetlore
from streetlore.world import writer
from streetlore.world.writer import CommitThrottle

KILL_TRIAL_COUNT = 50
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and RLIMIT_FSIZE")


@pytest.fixture
def command_arguments(tmp_path):
    """Create the world `start`, and return the arguments of each command that modifies it."""
    streetlore.world_import(tmp_path / "start", write_drive(tmp_path / "old", 4))
    write_drive(tmp_path / "new", 4, first_index=4)
    boxes_path = tmp_path / "boxes.csv"
    boxes_path.write_text("".join(f"shot_{index},2,2,40,20\n" for index in range(4)))
    return {
        "import": [tmp_path / "new", "--heading=travel"],
        "blur": ["--boxes", boxes_path, "--no-detect"],
        "remove": ["--pano=shot_1", "--pano=shot_2"],
    }


def build_command(verb, world_path, arguments):
    return [str(argument) for argument in ("world", verb, world_path, *arguments)]


def get_ids(world):
    return {panorama.id for panorama in world.panoramas}


@requires_linux
@pytest.mark.slow
@pytest.mark.parametrize("verb", ["import", "blur", "remove"])
def test_sigkill_at_random_file_operations_leaves_a_recoverable_world(
    command_arguments, tmp_path, verb
):
    arguments = command_arguments[verb]
    expected_path = shutil.copytree(tmp_path / "start", tmp_path / "expected")
    run_cli_json(*build_command(verb, expected_path, arguments))
    expected = streetlore.World(expected_path)
    retained_ids = get_ids(streetlore.World(tmp_path / "start")) & get_ids(expected)
    script_path = Path(__file__).with_name("kill_at_random_steps.py")
    launcher = [sys.executable, script_path, tmp_path, str(KILL_TRIAL_COUNT)]

    subprocess.run([*launcher, *build_command(verb, "WORLD", arguments)], check=True)

    killed_paths, fingerprints = sorted(tmp_path.glob("killed-*")), set()
    for path in killed_paths:
        fingerprints.add(streetlore.World(path).fingerprint)
        assert streetlore.world_verify(path)["ok"]
        assert get_ids(streetlore.World(path)) >= retained_ids
        run_cli_json(*build_command(verb, path, arguments))
        assert streetlore.World(path).fingerprint == expected.fingerprint
        assert snapshot_directory(path).keys() == snapshot_directory(expected_path).keys()
    assert len(killed_paths) == KILL_TRIAL_COUNT
    assert len(fingerprints) > 1


@requires_linux
@pytest.mark.slow
@pytest.mark.parametrize("limit_bytes", [500, 20_000])
@pytest.mark.parametrize("verb", ["import", "blur", "remove"])
def test_full_disk_is_reported_and_leaves_the_world_unchanged(
    command_arguments, tmp_path, verb, limit_bytes
):
    expected_files = snapshot_directory(tmp_path / "start")
    script = (
        "import resource, sys, streetlore.cli\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit_bytes},) * 2)\n"
        "sys.exit(streetlore.cli.main())"
    )
    command = build_command(verb, tmp_path / "start", command_arguments[verb])

    result = subprocess.run(
        [sys.executable, "-B", "-c", script, *command], capture_output=True, text=True, check=False
    )

    assert result.returncode == 2
    assert "space" in result.stderr
    assert snapshot_directory(tmp_path / "start") == expected_files


@requires_linux
@pytest.mark.slow
def test_concurrent_writers_are_serialised(command_arguments, tmp_path):
    existing_path, created_path = tmp_path / "start", tmp_path / "created"
    commands = [
        build_command("import", existing_path, command_arguments["import"]),
        build_command("remove", existing_path, command_arguments["remove"]),
        build_command("import", created_path, [tmp_path / "old"]),
        build_command("import", created_path, [tmp_path / "new"]),
    ]

    processes = [
        subprocess.Popen([sys.executable, "-m", "streetlore", *command]) for command in commands
    ]

    assert [process.wait() for process in processes] == [0] * 4
    assert [len(streetlore.World(path)) for path in (existing_path, created_path)] == [6, 8]
    assert all(streetlore.world_verify(path)["ok"] for path in (existing_path, created_path))


@requires_linux
def test_sigint_directly_after_a_commit_erases_no_referenced_photo(
    command_arguments, tmp_path, monkeypatch
):
    original_replace = Path.replace

    def replace_then_interrupt(path, target):
        original_replace(path, target)
        if target.name == "world.sqlite":
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", replace_then_interrupt)
    command = build_command("import", tmp_path / "start", command_arguments["import"])
    # A process that a shell starts in the background ignores SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        exit_code, _, _ = run_cli(*command)
    finally:
        signal.signal(signal.SIGINT, previous_handler)

    assert exit_code == 128 + signal.SIGINT
    assert streetlore.world_verify(tmp_path / "start") == {"ok": True, "files": 9, "problems": []}


def test_directory_with_unrelated_files_is_not_modified(tmp_path):
    (tmp_path / "notes.txt").write_text("unrelated")

    assert "not a world" in run_cli_error("world", "paint", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_commit_throttle_waits_twenty_times_the_last_commit_duration(monkeypatch):
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr(writer, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    commit_times_s = []

    def commit_for_one_second():
        commit_times_s.append(clock.now_s)
        clock.now_s += 1

    throttle = CommitThrottle(min_interval_s=5)
    for now_s in (4, 5, 25, 26):
        clock.now_s = now_s
        throttle.commit_if_due(commit_for_one_second)

    assert commit_times_s == [5, 26]
