"""The program under closed streams, signals, read-only installs and cluster variables."""

import os
import signal
import subprocess
import sys
import zipfile

import pytest
from helpers import mark_reviewed, run_cli, run_cli_json, write_drive

import streetlore

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and descriptors")


@pytest.fixture
def world_path(tmp_path):
    streetlore.world_import(tmp_path / "w", write_drive(tmp_path / "photos", 4))
    return mark_reviewed(tmp_path / "w")


def run_program(*arguments, prelude="", **options):
    script = f"{prelude}\nfrom streetlore.__main__ import run\nrun()"
    return subprocess.run([sys.executable, "-c", script, *arguments], check=False, **options)


@pytest.mark.slow
def test_broken_pipe_changes_neither_the_output_nor_the_exit_code(world_path, tmp_path):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    streams = {"stdout": write_descriptor, "stderr": write_descriptor}
    assert run_program("world", "export", world_path, tmp_path / "out", **streams).returncode == 0
    assert streetlore.world_verify(tmp_path / "out")["files"] > 4

    next(world_path.glob("images/*")).unlink()
    assert run_program("world", "verify", world_path, **streams).returncode == 2
    os.close(write_descriptor)


@pytest.mark.slow
def test_closed_standard_output_gives_no_traceback(world_path):
    result = run_program(
        "world", "info", world_path, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE
    )
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("verb", ["import", "export"])
@pytest.mark.slow
def test_sigterm_deletes_temporary_pictures(world_path, tmp_path, verb):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for path in write_drive(tmp_path / "more", 3, first_index=4).iterdir():
            archive.write(path, path.name)
    prelude = (
        "import itertools, os, signal, sys\n"
        "count = itertools.count()\n"
        "def terminate(event, values):\n"
        "    if event == 'open' and '.partial' in str(values[0]) and '.jpg' in str(values[0]):\n"
        "        next(count) == 2 and os.kill(os.getpid(), signal.SIGTERM)\n"
        "sys.addaudithook(terminate)"
    )
    expected_paths, target_name = set(tmp_path.rglob("*")), "in.zip" if verb == "import" else "out"
    environment = os.environ | {"TMPDIR": str(tmp_path)}

    result = run_program(
        "world", verb, world_path, tmp_path / target_name, prelude=prelude, env=environment
    )

    assert result.returncode == -signal.SIGTERM
    assert set(tmp_path.rglob("*")) == expected_paths


@pytest.mark.slow
def test_kernels_run_where_no_cache_directory_is_writable():
    script = (
        "from numba.core import caching\n"
        "caching.CacheImpl._locator_classes = []\n"
        "import numpy as np\n"
        "from streetlore.tasks.geotag.matching import find_max_weight_matching\n"
        "inputs = np.array([0]), np.array([0]), np.array([1.0])\n"
        "print(find_max_weight_matching.py_func(*inputs))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0]\n"


@pytest.mark.parametrize(
    "variables", [{"RANK": "1"}, {"RANK": "1", "WORLD_SIZE": "4"}, {"RANK": "x"}]
)
def test_incomplete_launcher_variables_are_ignored(tmp_path, monkeypatch, variables):
    run_cli_json("world", "import", tmp_path / "w", write_drive(tmp_path / "photos", 2))
    (tmp_path / "boxes.csv").write_text("shot_0,2,2,20,20\nshot_1,2,2,20,20\n")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    run_cli_json("world", "blur", tmp_path / "w", "--boxes", tmp_path / "boxes.csv", "--no-detect")
    assert len(streetlore.World(tmp_path / "w").blurs) == 2


@pytest.mark.slow
def test_api_functions_accept_an_open_world(world_path, village, tmp_path):
    open_world = streetlore.World(world_path)
    assert streetlore.world_info(open_world) == streetlore.world_info(world_path)
    assert streetlore.world_export(open_world, tmp_path / "out")["panoramas"] == 4
    assert streetlore.world_remove(open_world, pano="shot_0")["panoramas"] == 3
    assert len(streetlore.world_list(open_world)["panoramas"]) == 3
    assert streetlore.world_verify(open_world)["ok"]
    assert streetlore.world_import(open_world, tmp_path / "photos")["imported"] == 0
    assert streetlore.follow_generate(village, out=tmp_path / "r.jsonl", routes=2)["routes"] == 2
    assert streetlore.geotag_score(village, village)["recall"] == 1
    assert streetlore.roads_generate(village, out=tmp_path / "above", pixel_size=4)["width"] > 9


@pytest.mark.parametrize(
    "command",
    [
        "world import w photos --every 5",
        "world import w photos --start 2024-05-01T09:00:00Z",
        "world blur w --boxes b.csv --no-detect --again",
        "follow score w r.jsonl p.jsonl --route 3",
        "geotag solve r.csv --out o.csv --compare-crs EPSG:27700",
        "geotag solve r.csv --out o.csv --method mrf --position-error 3",
        "roads run a.tif --out o.geojson --zoom 15",
        "courier train w --out run --held-out-cell 50",
    ],
)
@pytest.mark.usefixtures("world_path")
def test_option_without_effect_is_rejected(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    exit_code, _, message = run_cli(*command.split())
    assert exit_code == 2
    assert "has no effect" in message
