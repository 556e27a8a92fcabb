"""The latency of the page of `serve`, in headless Chromium, which renders on the server's cores."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import httpx
from common import (
    FLATIRON_LAT_LON,
    open_browser_page,
    paint_manhattan,
    print_result,
    run_parts,
    run_server,
    summarize_latencies,
)

import streetlore

MANHATTAN_PANORAMA_COUNT = 29_641  # The whole of Touchdown's graph.
BROWSER_STEP_COUNT = 40
STEP_INTERVAL_MS = 500  # A person's pace, which leaves time for prefetching.
CLIENT_STEP_COUNT = 20
CLIENT_NODE_STRIDE = 1500  # This gives 20 clients, whose paths do not overlap.
MEASURE_STEP_LATENCIES_JS = """async ([stepCount, intervalMs]) => {
    const latenciesS = [];
    for (let index = 0; index < stepCount; index++) {
        await new Promise((resolve) => setTimeout(resolve, intervalMs));
        const key = streetlore.street.exit(0) ? "ArrowUp" : "ArrowDown";
        const startMs = performance.now();
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        await streetlore.idle();
        await new Promise(requestAnimationFrame);
        latenciesS.push((performance.now() - startMs) / 1000);
    }
    return latenciesS;
}"""


def benchmark_walking(options: argparse.Namespace) -> None:
    """Print the times to the first view and to the map, and per step: Manhattan, then Lyon."""
    lyon_path = options.work / "lyon"
    streetlore.world_import(lyon_path, options.data / "photos/lyon")
    manhattan_path = paint_manhattan(options, MANHATTAN_PANORAMA_COUNT, FLATIRON_LAT_LON)
    for world_path in (manhattan_path, lyon_path):
        with run_server("serve", world_path) as url, open_browser_page() as page:
            start_s = time.perf_counter()
            page.goto(url)
            page.wait_for_function("() => window.streetlore", polling=10)
            view_s = time.perf_counter() - start_s
            page.wait_for_function(
                "() => streetlore.chart.map.queryRenderedFeatures().length", polling=20
            )
            map_s = time.perf_counter() - start_s
            latencies_s = page.evaluate(
                MEASURE_STEP_LATENCIES_JS, [BROWSER_STEP_COUNT, STEP_INTERVAL_MS]
            )
            load_times = {"view_s": round(view_s, 2), "map_s": round(map_s, 2)}
            print_result(world_path.name, load_times | summarize_latencies(latencies_s))


def measure_client_latencies(url: str, pano_id: str) -> list[float]:
    """Return the seconds that each step from `pano_id` takes on the server at `url`."""
    latencies_s = []
    with httpx.Client(base_url=url, timeout=60) as client:
        for _ in range(CLIENT_STEP_COUNT):
            start_s = time.perf_counter()
            client.get("panorama/image", params={"pano_id": pano_id}).raise_for_status()
            pano_id = client.get("panorama", params={"pano_id": pano_id}).json()["links"][0]["id"]
            latencies_s.append(time.perf_counter() - start_s)
    return latencies_s


def benchmark_concurrency(options: argparse.Namespace) -> None:
    """Print the latency of a step while 20 clients move through Manhattan without pausing."""
    world_path = paint_manhattan(options, MANHATTAN_PANORAMA_COUNT, FLATIRON_LAT_LON)
    start_panoramas = streetlore.World(world_path).panoramas[::CLIENT_NODE_STRIDE]
    start_ids = [panorama.id for panorama in start_panoramas]
    with run_server("serve", world_path) as url, ThreadPoolExecutor(len(start_ids)) as pool:
        latencies_s = list(chain(*pool.map(partial(measure_client_latencies, url), start_ids)))
    print_result(f"{len(start_ids)} clients", summarize_latencies(latencies_s))


if __name__ == "__main__":
    run_parts(__doc__, benchmark_walking, benchmark_concurrency)
