"""What the benchmarks share: worlds, timers, servers and the output format."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import streetlore

FLATIRON_LAT_LON = (40.742, -73.991)
_ROUND_DURATION_S = 0.25


def build_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with `description` and the options that every benchmark has."""
    parser = argparse.ArgumentParser(description=description)
    data_directory = Path(os.environ.get("STREETLORE_TEST_DATA", "../shared")) / "data"
    parser.add_argument("--data", type=Path, default=data_directory, help="holds the real data")
    parser.add_argument(
        "--work", type=Path, default=Path("build/benchmarks"), help="for worlds and runs"
    )
    return parser


def paint_manhattan(
    options: argparse.Namespace, panorama_count: int, around: tuple[float, float]
) -> Path:
    """Paint the `panorama_count` nodes of Manhattan nearest to `around`, and return the path."""
    path = options.work / f"manhattan-{panorama_count}-{around[0]}-{around[1]}"
    streetlore.world_paint(
        path, graph=options.data / "manhattan", around=around, panoramas=panorama_count
    )
    return path


def paint_town(options: argparse.Namespace, seed: int) -> Path:
    """Paint the generated city of `seed`, with 400 panoramas, and return its path."""
    path = options.work / f"town-{seed}"
    streetlore.world_paint(path, seed=seed)
    return path


def clear_run_directory(options: argparse.Namespace, name: str) -> Path:
    """Delete the run called `name`, so that nothing is resumed, and return its path."""
    path = options.work / f"run-{name}"
    shutil.rmtree(path, ignore_errors=True)
    return path


def measure_rates(
    workloads: dict[str, Callable[[], int]], round_count: int = 9
) -> dict[str, float]:
    """Return the median items per second of each of `workloads`, over `round_count` rounds.

    A workload returns how many items it processed. They alternate, so drift affects all alike,
    and the first round is a warm-up.
    """
    samples: dict[str, list[float]] = {name: [] for name in workloads}
    for _ in range(round_count + 1):
        for name, workload in workloads.items():
            item_count, start_s = 0, time.perf_counter()
            while time.perf_counter() - start_s < _ROUND_DURATION_S:
                item_count += workload()
            samples[name].append(item_count / (time.perf_counter() - start_s))
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def print_result(name: str, result: object) -> None:
    """Print `result` under `name`, as a line of JSON."""
    print(json.dumps({name: result}), flush=True)


def measure_command(*arguments: object) -> dict[str, float]:
    """Run `streetlore` with `arguments`, and return its duration and peak memory (Linux)."""
    # A small launcher of its own, since a child is charged with its parent's memory.
    launcher = (
        "import resource, subprocess, sys, time\n"
        "start_s = time.perf_counter()\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "seconds = time.perf_counter() - start_s\n"
        "print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [
        sys.executable,
        "-c",
        launcher,
        sys.executable,
        "-m",
        "streetlore",
        *map(str, arguments),
    ]
    elapsed_s, peak_kb = subprocess.check_output(command).split()
    return {"seconds": round(float(elapsed_s), 2), "peak_mb": int(peak_kb) // 1024}


@contextmanager
def run_server(*arguments: object) -> Iterator[str]:
    """Run the serving command in `arguments` for the block, and yield its URL."""
    command = [sys.executable, "-m", "streetlore", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.split()[1] for line in server.stderr or () if line.startswith("Open "))
        finally:
            server.kill()


@contextmanager
def open_browser_page() -> Iterator[Any]:
    """Yield a page of 1280x720 pixels in headless Chromium."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options = {
            "executable_path": shutil.which("chromium"),
            "args": ["--enable-unsafe-swiftshader"],
        }
        yield playwright.chromium.launch(**options).new_page(
            viewport={"width": 1280, "height": 720}
        )


def summarize_latencies(latencies_s: Sequence[float]) -> dict[str, float]:
    """Return the median and the 95th percentile of `latencies_s`, in milliseconds."""
    quantiles = statistics.quantiles(latencies_s, n=20, method="inclusive")
    return {
        "median_ms": round(1000 * quantiles[9], 1),
        "p95_ms": round(1000 * quantiles[18], 1),
        "count": len(latencies_s),
    }


def run_parts(description: str | None, *parts: Callable[[argparse.Namespace], None]) -> None:
    """Run those of `parts` that the command line names, or all. `benchmark_x` is named x."""
    parser, parts_by_name = (
        build_parser(description),
        {part.__name__.removeprefix("benchmark_"): part for part in parts},
    )
    parser.add_argument(
        "parts", nargs="*", default=list(parts_by_name), help=", ".join(parts_by_name)
    )
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        parts_by_name[name](options)
