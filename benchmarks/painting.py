"""Rendering speed, and the time and private memory (on Linux) that all of Manhattan takes."""

import shutil
import threading
import time
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import gymnasium
import numpy as np
from common import build_parser, measure_rates, print_result

import streetlore
from streetlore.core.jit import map_on_threads

MEMORY_POLL_INTERVAL_S = 0.02
ENV_COUNT = 64
STEP_COUNT = 2000
ACTION_COUNT = 5


@dataclass
class MemoryMonitor:
    """Tracks this process's peak anonymous memory, `peak_gb`, which excludes mapped files."""

    peak_gb: float = 0.0

    def poll_memory(self) -> None:
        """Update `peak_gb` until the process exits."""
        while True:
            status = Path("/proc/self/status").read_text()
            anonymous_kb = int(status.split("RssAnon:")[1].split()[0])
            self.peak_gb = max(self.peak_gb, anonymous_kb / 1e6)
            time.sleep(MEMORY_POLL_INTERVAL_S)


def measure_rendering(world: streetlore.World) -> None:
    """Print the number of panoramas of `world` that are rendered per second, in random order."""
    pictures = streetlore.Pictures(world)
    all_ids = [panorama.id for panorama in world.panoramas]
    pano_ids = cycle(np.random.default_rng(0).permutation(all_ids).tolist())

    def render_batch(width_px: int, batch_size: int) -> int:
        batch_ids = list(islice(pano_ids, batch_size))
        images = map_on_threads(lambda pano_id: pictures.picture(pano_id, width_px), batch_ids)
        return sum(1 for _ in images)

    def render_single(width_px: int) -> int:
        pictures.picture(next(pano_ids), width_px)
        return 1

    jobs = {
        "512x256 a second, in batches": lambda: render_batch(512, 64),
        "512x256 a second, one at a time": lambda: render_single(512),
        "2048x1024 a second, in batches": lambda: render_batch(2048, 4),
    }
    for name, rate in measure_rates(jobs, round_count=5).items():
        print_result(name, round(rate, 1))


def measure_stepping(world: streetlore.World) -> None:
    """Print the time to fill the view cache of `world`, and the courier's step rate on it."""
    start_s = time.perf_counter()
    envs = gymnasium.make_vec(
        "streetlore/Courier-v0", num_envs=ENV_COUNT, world=world, prefill=True
    )
    print_result("fill the view cache, s", round(time.perf_counter() - start_s))
    envs.reset(seed=0)
    rng = np.random.default_rng(0)
    policies = {
        "random": lambda: rng.integers(ACTION_COUNT, size=ENV_COUNT),
        "oracle": envs.oracle_actions,
    }
    for name, select_actions in policies.items():
        start_s = time.perf_counter()
        for _ in range(STEP_COUNT):
            envs.step(select_actions())
        steps_per_s = ENV_COUNT * STEP_COUNT / (time.perf_counter() - start_s)
        print_result(f"steps a second, {name}", round(steps_per_s))


def main() -> None:
    """Run the benchmark."""
    options = build_parser(__doc__).parse_args()
    monitor = MemoryMonitor()
    threading.Thread(target=monitor.poll_memory, daemon=True).start()
    world_path = options.work / "manhattan-whole"
    shutil.rmtree(world_path, ignore_errors=True)

    start_s = time.perf_counter()
    streetlore.world_paint(world_path, graph=options.data / "manhattan")
    print_result("world paint, s", round(time.perf_counter() - start_s, 1))

    start_s = time.perf_counter()
    world = streetlore.World(world_path)
    print_result("open, s", round(time.perf_counter() - start_s, 2))

    measure_rendering(world)
    measure_stepping(world)
    print_result("peak private memory, GB", round(monitor.peak_gb, 2))
    shutil.rmtree(world_path)


if __name__ == "__main__":
    main()
