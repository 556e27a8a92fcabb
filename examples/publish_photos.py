"""From a directory of photos to blurred ones for upload, a map of objects and a trained courier.

    python examples/publish_photos.py PHOTOS OUT [--credit NAME] [--licence LICENCE]

The photos must carry their positions, and are never changed. The first run downloads two models.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyproj import Geod

import streetlore

DEFAULT_OBJECTS = ("traffic light", "traffic sign", "street lamp")


def compute_goal_radius_m(world: streetlore.World) -> float:
    """Return a goal radius that is small beside the total street length of `world`."""
    link_lat_lons = world.graph.lat_lon[world.graph.list_edges()]
    street_length_m = (
        Geod(ellps="WGS84").inv(*link_lat_lons[:, 0, ::-1].T, *link_lat_lons[:, 1, ::-1].T)[2].sum()
    )
    return min(max(float(street_length_m) / 20, 1.0), 100.0)


def publish_photos(
    photo_directory: Path,
    output_directory: Path,
    credit: str | None = None,
    licence: str | None = None,
    objects: Sequence[str] = DEFAULT_OBJECTS,
    minutes: float = 1.0,
    max_updates: int | None = None,
) -> dict[str, Any]:
    """Run each stage on the files of the one before, and return their results.

    Args:
        photo_directory: Geotagged photos of one connected area.
        output_directory: Receives every stage's files.
        credit: Who took the photos.
        licence: The terms under which they are published.
        objects: The object classes to geotag.
        minutes: The courier's training time.
        max_updates: Its optimiser steps, in place of `minutes`, for a result that repeats.
    """
    world, upload_directory, public_world, run = (
        output_directory / name for name in ("world", "upload", "public-world", "run")
    )
    imported = streetlore.world_import(world, photo_directory, credit=credit, licence=licence)
    blurred = streetlore.world_blur(world)
    geotagged = streetlore.geotag_run(
        world, objects=list(objects), out=output_directory / "objects.geojson"
    )
    exported = streetlore.world_export(world, upload_directory, form="photos")

    # From here on, only the exported files are used, as by someone who has downloaded them.
    streetlore.world_import(public_world, upload_directory)
    goal_radius_m = compute_goal_radius_m(streetlore.World(public_world))
    budget = {"max_updates": max_updates} if max_updates else {"minutes": minutes}
    streetlore.courier_train(public_world, out=run, goal_radius=goal_radius_m, **budget)
    score = streetlore.courier_score(run, pairs=200, controls=False)
    return {
        "imported": imported["imported"],
        "skipped": imported["skipped"],
        "blurred_boxes": blurred["boxes"],
        "objects": geotagged["objects"],
        "exported": exported["panoramas"],
        "goal_radius_m": round(goal_radius_m, 1),
        "reached": score["reached"],
        "spl": score["spl"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_directory", type=Path, help="photos of one connected area")
    parser.add_argument("output_directory", type=Path, help="a new directory for all the results")
    parser.add_argument("--credit", help="who took the photos")
    parser.add_argument("--licence", help="such as CC-BY-SA-4.0")
    parser.add_argument("--objects", nargs="+", default=DEFAULT_OBJECTS, help="what to geotag")
    parser.add_argument("--minutes", type=float, default=1.0, help="of the courier's training")
    try:
        print(json.dumps(publish_photos(**vars(parser.parse_args()))))
    except streetlore.StreetloreError as error:
        parser.exit(2, f"Error: {error}\n")
