"""The recall of `world blur`, the area that it alters, and its duration, on real photos.

The thresholds were tuned on one half of each labelled set. The other half is scored.
"""

import argparse
import csv
import shutil
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from common import measure_command, print_result, run_parts
from PIL import Image
from scipy import ndimage

import streetlore
from streetlore.privacy.sharing.photo_tags import add_photo_tags
from streetlore.views.jpeg import decode_image, encode_jpeg, strip_metadata
from streetlore.views.photos import read_photo_bytes
from streetlore.world.records import BLUR_REGIONS, Panorama
from streetlore.world.writer import open_writer

CAMVID_PERSON_CLASSES = (9, 10)  # Pedestrians and cyclists.
CAMVID_DRIVE_PREFIX_LENGTH = 6  # Of a frame's file name.
MIN_PERSON_HEIGHT_PX = 40  # Smaller people are not scored.
HEAD_FRACTION = 1 / 6  # Of a person's height.
COVERAGE_THRESHOLDS = (0.9, 0.5)  # Recall is counted at each of these covered fractions.
VISIBLE_DIFFERENCE = 8  # In 8-bit levels; smaller changes come from JPEG rounding.
MAX_CHANGED_FRACTION = 0.12  # The photos that are altered more than this are counted.
# DETR detects the first group, and OWL-ViT the second.
GEOTAG_CLASS_GROUPS = (("traffic light",), ("traffic sign", "street lamp"))
PANORAMA_SETS = ("lyon", "strasbourg", "toulouse", "theta")


def create_world(options: argparse.Namespace, name: str, sources: Sequence[Path]) -> Path:
    """Import `sources` into a new world called `name`, and return its path."""
    world_path = options.work / f"blur-{name}"
    shutil.rmtree(world_path, ignore_errors=True)
    for source in sources:
        streetlore.world_import(world_path, source)
    return world_path


def create_flat_world(options: argparse.Namespace, name: str, paths: Sequence[Path]) -> Path:
    """Import the flat photos at `paths`, which have no GPS tags, at synthetic positions."""
    directory = options.work / f"photos-{name}"
    directory.mkdir(exist_ok=True)
    for index, path in enumerate(paths):
        panorama = Panorama(path.stem, lat=48 + index / 1000, lon=2, heading_deg=0, fov_deg=65)
        jpeg = add_photo_tags(strip_metadata(path.read_bytes()), panorama)
        (directory / path.name).write_bytes(jpeg)
    return create_world(options, name, [directory])


def blur_world(world_path: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Blur `world_path` with the default options.

    Yields:
        For each photo: its id, the mask of its boxes, and the mask of its visibly changed pixels.
    """
    originals = {
        panorama.id: read_photo_bytes(world_path, panorama)
        for panorama in streetlore.World(world_path).panoramas
    }
    streetlore.world_blur(world_path)
    world = streetlore.World(world_path)
    for panorama in world.panoramas:
        original = decode_image(originals[panorama.id]).astype(np.int16)
        blurred = decode_image(read_photo_bytes(world_path, panorama))
        changed_mask = np.abs(blurred - original).max(axis=-1) > VISIBLE_DIFFERENCE
        height_px, width_px = changed_mask.shape
        box_mask = np.zeros_like(changed_mask)
        for blur in world.blurs_by_id.get(panorama.id, []):
            left, top, right, bottom = blur.to_pixels(width_px, height_px)
            box_mask[top:bottom, np.arange(left, right) % width_px] = True
        yield panorama.id, box_mask, changed_mask


def summarize_photos(
    coverages: list[float], area_fractions: list[tuple[float, float]]
) -> dict[str, object]:
    """Summarise each label's `coverages`, and each photo's boxed and changed `area_fractions`."""
    boxed_fractions, changed_fractions = np.transpose(area_fractions)
    return {
        "count": len(coverages),
        **{
            f"covered_{threshold}": int((np.array(coverages) >= threshold).sum())
            for threshold in COVERAGE_THRESHOLDS
        },
        "mean_in_boxes": round(boxed_fractions.mean(), 4),
        "mean_changed": round(changed_fractions.mean(), 4),
        "max_changed": round(changed_fractions.max(), 4),
        f"photos_changed_over_{MAX_CHANGED_FRACTION}": int(
            (changed_fractions > MAX_CHANGED_FRACTION).sum()
        ),
    }


def score_plates(options: argparse.Namespace) -> None:
    """Score every second car photo, starting with the second."""
    directory = options.data / "labelled/plates"
    with (directory / "boxes.csv").open() as file:
        plates_px = {Path(filename).stem: box for filename, *box in list(csv.reader(file))[1:]}
    world_path = create_flat_world(options, "plates", sorted(directory.glob("*.jpg"))[1::2])
    coverages, area_fractions = [], []
    for pano_id, box_mask, changed_mask in blur_world(world_path):
        left, top, right, bottom = map(int, plates_px[pano_id])
        coverages.append(box_mask[top:bottom, left:right].mean())
        area_fractions.append((box_mask.mean(), changed_mask.mean()))
    print_result("plates", summarize_photos(coverages, area_fractions))


def score_heads(options: argparse.Namespace) -> None:
    """Score the later half of each CamVid drive. A head is the top sixth of a person's mask."""
    directory = options.data / "labelled/camvid"
    all_paths, test_paths = sorted(directory.glob("images/*.jpg")), []
    for _, group in groupby(all_paths, lambda path: path.name[:CAMVID_DRIVE_PREFIX_LENGTH]):
        drive_paths = list(group)
        test_paths += drive_paths[len(drive_paths) // 2 :]
    world_path = create_flat_world(options, "heads", test_paths)
    coverages, area_fractions = [], []
    for pano_id, box_mask, changed_mask in blur_world(world_path):
        class_mask = np.asarray(Image.open(directory / f"masks/{pano_id}.png"))
        labels, _ = ndimage.label(np.isin(class_mask, CAMVID_PERSON_CLASSES))
        for label, (rows, _) in enumerate(ndimage.find_objects(labels), start=1):
            if (height_px := rows.stop - rows.start) > MIN_PERSON_HEIGHT_PX:
                head_rows = slice(rows.start, rows.start + int(HEAD_FRACTION * height_px))
                coverages.append(box_mask[head_rows][labels[head_rows] == label].mean())
        area_fractions.append((box_mask.mean(), changed_mask.mean()))
    print_result("heads", summarize_photos(coverages, area_fractions))


def score_panoramas(options: argparse.Namespace) -> None:
    """Measure the fraction of each panorama that is altered within 30 degrees of the horizon."""
    sources = [options.data / "photos" / name for name in PANORAMA_SETS]
    for pano_id, box_mask, changed_mask in blur_world(create_world(options, "panoramas", sources)):
        band = slice(len(box_mask) // 3, 2 * len(box_mask) // 3)
        masks = {"in_boxes": box_mask, "changed": changed_mask}
        print_result(pano_id, {name: round(mask[band].mean(), 4) for name, mask in masks.items()})


def compare_geotagging(options: argparse.Namespace) -> None:
    """Geotag each drive unchanged, blurred, and as a control only re-encoded at quality 92."""
    for name in ("lyon", "toulouse", "lund"):
        output_paths = {}
        for variant in ("original", "blurred", "reencoded"):
            world_path = create_world(options, name, [options.data / "photos" / name])
            if variant == "blurred":
                streetlore.world_blur(world_path)
            if variant == "reencoded":
                reencode_photos(world_path)
            for object_classes in GEOTAG_CLASS_GROUPS:
                output_path = options.work / f"{name}-{variant}-{object_classes[0]}.csv"
                output_paths[variant, object_classes] = output_path
                streetlore.geotag_run(world_path, objects=list(object_classes), out=output_path)
                reference_path = output_paths["original", object_classes]
                if len(reference_path.read_text().splitlines()) > 1:
                    metrics = streetlore.geotag_score(reference_path, output_path)
                    print_result(f"{name}, {variant}, {object_classes}", metrics)


def reencode_photos(world_path: Path) -> None:
    """Replace each photo in `world_path` with a copy that was decoded and encoded."""
    with open_writer(world_path) as writer:
        for node, panorama in enumerate(writer.content.panoramas):
            jpeg = encode_jpeg(decode_image(read_photo_bytes(world_path, panorama)))
            writer.content.panoramas[node] = panorama._replace(image=writer.add_image(jpeg))
        writer.commit()


def measure_speed(options: argparse.Namespace) -> None:
    """Time the whole command, start-up included."""
    for name in ("pedestrian", "lund", "lyon", "toulouse"):
        for regions in BLUR_REGIONS:
            world_path = create_world(options, name, [options.data / "photos" / name])
            metrics = measure_command("world", "blur", world_path, "--blur-regions", regions)
            print_result(f"{name}, {regions}", metrics)


if __name__ == "__main__":
    run_parts(
        __doc__, score_plates, score_heads, score_panoramas, compare_geotagging, measure_speed
    )
