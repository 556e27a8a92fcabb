"""IMPALA's frames per second, and the guided courier's SPL after a minute, on 2,000 nodes.

Both use the default settings of the machine's device, and are meant for a GPU. IMPALA also runs
without CUDA graphs, and with its games on the host, to show what each is worth.
"""

import argparse

from common import clear_run_directory, paint_manhattan, print_result, run_parts

import streetlore

PANORAMA_COUNT = 2000
GREENWICH_VILLAGE_LAT_LON = (40.733, -74.001)
IMPALA_SETTINGS = {
    "default": "",
    "no CUDA graphs": "loop.use_cuda_graphs = false",
    "games on the host": "rollout.keep_on_device = false",
}


def benchmark_impala(options: argparse.Namespace) -> None:
    """Print the frames per second under each of `IMPALA_SETTINGS`, with the files of `options`."""
    world_path = paint_manhattan(options, PANORAMA_COUNT, GREENWICH_VILLAGE_LAT_LON)
    config_path = options.work / "impala.toml"
    for name, settings in IMPALA_SETTINGS.items():
        config_path.write_text(f'method = "impala"\nminutes = 0.25\n{settings}')
        run_path = clear_run_directory(options, "gpu-impala")
        report = streetlore.courier_train(world_path, out=run_path, config=config_path)
        print_result(f"impala, {name}, frames a second", round(report["frames_per_s"]))


def benchmark_guided(options: argparse.Namespace) -> None:
    """Print the totals and the scores of one minute of training, with the files of `options`."""
    world_path = paint_manhattan(options, PANORAMA_COUNT, GREENWICH_VILLAGE_LAT_LON)
    run_path = clear_run_directory(options, "gpu-guided")
    print_result("train", streetlore.courier_train(world_path, out=run_path, minutes=1))
    print_result("score", streetlore.courier_score(run_path))


if __name__ == "__main__":
    run_parts(__doc__, benchmark_impala, benchmark_guided)
