"""Installs the wheel and the repository's URL in new environments, and uses each."""

import argparse
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import httpx
from common import print_result, run_parts

ROOT = Path(__file__).resolve().parents[1]
COMMANDS = (
    "demo --minutes 0.3",
    "world paint town --panoramas 40",
    "geotag run town --objects tree --out trees.geojson",
    "roads generate town --out above",
    "roads run above/images/town.tif --out roads.geojson",
    "reason generate --out nlvr --groups 2",
    "reason run nlvr/train --images nlvr --out answers.csv",
)
URL_PATHS_BY_SERVER = {
    "serve town": ("pages/vendor/pannellum.js", "picture?pano=p00001"),
    "roads assist above/images/town.tif": ("id/dist/iD.min.js", "start"),
}


def install_and_run(name: str, requirement: str, directory: Path) -> None:
    """Install `requirement` in a new environment in `directory`, and run commands and servers."""
    venv.create(directory / "env", with_pip=True)
    python = str(directory / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python")
    start_s, command = time.perf_counter(), [python, "-m", "streetlore"]
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "-c", ROOT / "constraints.txt", requirement],
        check=True,
    )
    for arguments in COMMANDS:
        subprocess.run([*command, *arguments.split()], cwd=directory, check=True)
    for arguments, paths in URL_PATHS_BY_SERVER.items():
        server_command = [*command, *arguments.split(), "--port", "0"]
        with subprocess.Popen(
            server_command, cwd=directory, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                url = next(line.split()[1] for line in server.stderr if line.startswith("Open "))
                for path in ("", *paths):
                    httpx.get(url + path, timeout=120).raise_for_status()
            finally:
                server.kill()
    print_result(name, {"seconds": round(time.perf_counter() - start_s)})


def benchmark_wheel(_: argparse.Namespace) -> None:
    """Install a wheel that is built from the last commit."""
    with tempfile.TemporaryDirectory() as directory:
        build_arguments = [
            "pip",
            "wheel",
            "-q",
            "--no-deps",
            "-w",
            directory,
            f"git+{ROOT.as_uri()}",
        ]
        subprocess.run([sys.executable, "-m", *build_arguments], check=True)
        install_and_run("wheel", str(next(Path(directory).glob("*.whl"))), Path(directory))


def benchmark_git(_: argparse.Namespace) -> None:
    """Install directly from the repository."""
    with tempfile.TemporaryDirectory() as directory:
        install_and_run("git", f"git+{ROOT.as_uri()}", Path(directory))


if __name__ == "__main__":
    run_parts(__doc__, benchmark_wheel, benchmark_git)
