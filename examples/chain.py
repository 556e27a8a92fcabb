"""From an overhead image to an agent that follows directions, through three tasks.

    python examples/chain.py OUT [--image GEOTIFF]

With no image, it starts from a painted city seen from above, and downloads nothing.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import streetlore

OBJECT_CLASSES = ["traffic light", "street lamp", "utility pole", "traffic sign", "tree", "bench"]


def run_chain(
    output_directory: Path,
    image_path: Path | None = None,
    panorama_count: int = 400,
    minutes: float = 3.0,
    max_updates: int | None = None,
) -> dict[str, Any]:
    """Run each stage on the files of the one before, and return their scores.

    Args:
        output_directory: Receives every stage's files.
        image_path: An overhead image; by default one is drawn of a painted city.
        panorama_count: The size of the painted cities.
        minutes: The follower's training time.
        max_updates: Its optimiser steps, in place of `minutes`, for a result that repeats.
    """
    streets_path, world_path, objects_path = (
        output_directory / "streets.geojson",
        output_directory / "city",
        output_directory / "objects.geojson",
    )
    train_path, dev_path, run_path, predictions_path = (
        output_directory / name for name in ("train.jsonl", "dev.jsonl", "run", "paths.jsonl")
    )
    scores, truth_path = {}, None
    if image_path is None:
        streetlore.world_paint(output_directory / "original", panoramas=panorama_count, seed=7)
        generated = streetlore.roads_generate(output_directory / "original", out=output_directory)
        image_path, truth_path = generated["image"], generated["roads"]

    streetlore.roads_run(image_path, out=streets_path)
    if truth_path:
        scores["apls"] = streetlore.roads_score(truth_path, streets_path)["apls"]
    streetlore.world_paint(world_path, streets=streets_path, panoramas=panorama_count)
    streetlore.geotag_run(world_path, objects=OBJECT_CLASSES, out=objects_path, into_world=True)
    scores["geotag_f1"] = streetlore.geotag_score(world_path, objects_path)["f1"]

    # From here on only the geotagged objects are used, not the painter's own list.
    landmark_options = {"landmarks": "geotagged"}
    streetlore.follow_generate(
        world_path,
        out=train_path,
        routes=2 * panorama_count,
        shortest=5,
        longest=15,
        **landmark_options,
    )
    streetlore.follow_generate(
        world_path, out=dev_path, routes=200, shortest=5, longest=15, seed=1, **landmark_options
    )
    budget = {"max_updates": max_updates} if max_updates else {"minutes": minutes}
    streetlore.follow_train(world_path, train_path, out=run_path, **budget, **landmark_options)
    streetlore.follow_run(world_path, dev_path, model=run_path, out=predictions_path)
    return scores | {
        "task_completion": streetlore.follow_score(world_path, dev_path, predictions_path)["tc"]
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="a directory for all the results")
    parser.add_argument("--image", dest="image_path", type=Path, help="your own overhead image")
    print(json.dumps(run_chain(**vars(parser.parse_args()))))
