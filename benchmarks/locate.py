"""Locate networks, trained in one painted city of 1,000 panoramas and scored in another."""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from common import build_parser, clear_run_directory, print_result

import streetlore

AGENTS = ("pointer", "lingunet", "ring", "blind", "centre")
LATENCY_SAMPLE_COUNT = 30


class Dataset(NamedTuple):
    """The paths of a painted `world` and of its generated `examples`."""

    world: Path
    examples: Path


def generate_dataset(
    world_path: Path, panorama_count: int, description_count: int, seed: int
) -> Dataset:
    """Paint `panorama_count` panoramas at `world_path`, and write `description_count` examples."""
    examples_path = world_path.with_suffix(".jsonl")
    streetlore.world_paint(world_path, panoramas=panorama_count, seed=seed)
    streetlore.locate_generate(world_path, out=examples_path, examples=description_count, seed=seed)
    return Dataset(world_path, examples_path)


def read_records(path: Path) -> list[dict]:
    """Return the JSON Lines at `path`."""
    return list(map(json.loads, path.read_text().splitlines()))


def write_mismatched_examples(examples_path: Path, output_path: Path) -> None:
    """Copy `examples_path` to `output_path`, giving each record the previous one's sentence."""
    records = read_records(examples_path)
    mismatched = (
        record | {"td_location_text": records[index - 1]["td_location_text"]}
        for index, record in enumerate(records)
    )
    output_path.write_text("\n".join(map(json.dumps, mismatched)))


def measure_ask_latency_ms(dataset: Dataset, run_path: Path) -> float:
    """Return the median duration of `locate_ask` with `run_path` on the examples of `dataset`."""
    durations_ms = []
    for record in read_records(dataset.examples)[:LATENCY_SAMPLE_COUNT]:
        sentence, pano_id = record["td_location_text"], record["main_pano"]
        start_s = time.perf_counter()
        streetlore.locate_ask(dataset.world, sentence, pano=pano_id, model=run_path, out=None)
        durations_ms.append(1000 * (time.perf_counter() - start_s))
    return statistics.median(durations_ms)


def benchmark_agents(options: argparse.Namespace) -> None:
    """Train each of `options.agents`, and score it with correct and with mismatched sentences."""
    train_set = generate_dataset(
        options.work / "locate-train", panorama_count=1000, description_count=5000, seed=71
    )
    test_set = generate_dataset(
        options.work / "locate-test", panorama_count=400, description_count=1000, seed=72
    )
    mismatched_path = options.work / "locate-mismatched.jsonl"
    points_path = options.work / "locate-points.jsonl"
    write_mismatched_examples(test_set.examples, mismatched_path)
    budget = (
        {"max_updates": options.max_updates}
        if options.max_updates
        else {"minutes": options.minutes}
    )
    for agent in options.agents:
        is_trained = agent != "centre"
        model = clear_run_directory(options, f"locate-{agent}") if is_trained else agent
        if is_trained:
            result = streetlore.locate_train(
                train_set.world, train_set.examples, out=model, agent=agent, **budget
            )
            print_result("training", result)
        for name, path in (("own", test_set.examples), ("another", mismatched_path)):
            streetlore.locate_run(test_set.world, path, model=model, out=points_path)
            print_result(f"{agent}, {name} sentence", streetlore.locate_score(path, points_path))
        if is_trained:
            latency_ms = measure_ask_latency_ms(test_set, model)
            print_result(f"{agent}, milliseconds for locate_ask", latency_ms)


if __name__ == "__main__":
    parser = build_parser(__doc__)
    parser.add_argument("agents", nargs="*", default=AGENTS)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--max-updates", type=int, help="In place of --minutes.")
    benchmark_agents(parser.parse_args())
