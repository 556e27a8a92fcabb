"""NLVR from pixels: the shipped reasoner on dev, and every baseline beside it (10 minutes)."""

import argparse
import tarfile
from pathlib import Path

from common import clear_run_directory, measure_command, print_result, run_parts

import streetlore

# Relative to the data directory.
TRAIN_PATH = "nlvr/train.json.gz"
DEV_PATH = "nlvr/dev.json"
DEV_IMAGES_PATH = "nlvr/dev_images.tar.gz"


def extract_dev_images(options: argparse.Namespace) -> Path:
    """Extract dev's images under `options.work` if necessary, and return their directory."""
    if not (directory := options.work / "nlvr").exists():
        with tarfile.open(options.data / DEV_IMAGES_PATH) as archive:
            archive.extractall(directory, filter="data")
    return directory


def benchmark_shipped(options: argparse.Namespace) -> None:
    """Time and score the shipped reasoner on all 5,934 dev images under `options.data`."""
    dev_path = options.data / DEV_PATH
    output_path = options.work / "reason.csv"
    image_directory = extract_dev_images(options)
    usage = measure_command(
        "reason", "run", dev_path, "--images", image_directory, "--out", output_path
    )
    print_result("reason run", usage)
    scores = streetlore.reason_score(dev_path, output_path, train=options.data / TRAIN_PATH)
    print_result("shipped", scores)


def benchmark_baselines(options: argparse.Namespace) -> None:
    """Train every agent from the labels under `options.data`, and score it on dev's images."""
    table = streetlore.reason_table(
        options.data / TRAIN_PATH,
        options.data / DEV_PATH,
        out=clear_run_directory(options, "reason"),
        images=extract_dev_images(options),
    )
    for row in table["agents"]:
        print_result(row["agent"], {key: value for key, value in row.items() if key != "agent"})


if __name__ == "__main__":
    run_parts(__doc__, benchmark_shipped, benchmark_baselines)
