"""Searching a photo for the boxes to blur: both detection passes, run on a thread pool."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from itertools import chain

import torch

from streetlore.core.arrays import Pixels
from streetlore.core.devices import open_inference_pool
from streetlore.privacy.detection.bystanders import detect_bystanders, merge_bystanders
from streetlore.privacy.detection.detectors import (
    Detector,
    fetch_bystander_model,
    fetch_identifier_model,
    load_bystander_detector,
    load_identifier_detector,
)
from streetlore.privacy.detection.geometry import BoxDetection
from streetlore.privacy.detection.identifiers import cut_mosaics, detect_identifiers
from streetlore.privacy.detection.proposals import (
    propose_identifiers,
    propose_objects,
    select_proposals,
)
from streetlore.privacy.detection.search_crops import cut_search_crops
from streetlore.world.records import (
    FACES_PLATES_REGIONS,
    OBJECT_REGIONS,
    BlurBox,
    BlurSearch,
    Panorama,
)


@contextmanager
def open_search(
    regions: str, bystander_model: str, identifier_model: str, device: torch.device
) -> Iterator[Callable[[Panorama, Pixels, Sequence[BlurBox]], tuple[list[BlurBox], BlurSearch]]]:
    """Load the models that `regions` needs on `device`, and yield a thread-safe `search_photo`."""
    fetch_bystander_model(bystander_model)
    if regions == FACES_PLATES_REGIONS:
        fetch_identifier_model(identifier_model)
    with open_inference_pool(device) as pool:  # The models load while the first photos are decoded.
        bystander_detector = pool.submit(load_bystander_detector, bystander_model, device)
        identifier_detector = None
        if regions == FACES_PLATES_REGIONS:
            identifier_detector = pool.submit(load_identifier_detector, identifier_model, device)
        yield partial(search_photo, bystander_detector, identifier_detector, pool)


def search_photo(
    bystander_detector: Future[Detector],
    identifier_detector: Future[Detector] | None,
    pool: Executor,
    panorama: Panorama,
    pixels: Pixels,
    existing_blurs: Sequence[BlurBox] = (),
) -> tuple[list[BlurBox], BlurSearch]:
    """Search one photo.

    Args:
        bystander_detector: Detects people and vehicles.
        identifier_detector: Detects heads and plates; None to blur whole objects instead.
        pool: Runs the detectors on the crops.
        panorama: The photo's record.
        pixels: (height, width, 3) upright RGB.
        existing_blurs: The boxes that are already blurred in `pixels`.

    Returns:
        The boxes to blur, and the record of the search, which holds the uncertain boxes.
    """
    size_px = (pixels.shape[1], pixels.shape[0])
    panorama = panorama._replace(width_px=size_px[0], height_px=size_px[1])
    crops = cut_search_crops(panorama, pixels)
    detect_in_crop = partial(detect_bystanders, bystander_detector.result(), panorama)
    detections = list(chain.from_iterable(pool.map(detect_in_crop, crops)))
    bystanders = merge_bystanders(detections, panorama.period_px)
    if identifier_detector:
        # Awaited even if there are no mosaics, so that no photo is approved if it failed to load.
        detect_in_mosaic = partial(detect_identifiers, identifier_detector.result())
        mosaics = cut_mosaics(bystanders, pixels, panorama.period_px)
        identifiers = list(chain.from_iterable(pool.map(detect_in_mosaic, mosaics)))
        proposals = propose_identifiers(bystanders, identifiers, panorama)
    else:
        proposals = propose_objects(bystanders, existing_blurs, panorama)
    accepted, uncertain = select_proposals(proposals, panorama.period_px)
    convert_to_blur = partial(_convert_to_blur, panorama, size_px)
    regions = FACES_PLATES_REGIONS if identifier_detector else OBJECT_REGIONS
    search = BlurSearch(regions, tuple(map(convert_to_blur, uncertain)))
    return list(map(convert_to_blur, accepted)), search


def _convert_to_blur(
    panorama: Panorama, size_px: tuple[int, int], detection: BoxDetection
) -> BlurBox:
    """Round `detection` outwards to whole pixels, so that a boxes file can store it exactly."""
    width_px, height_px = size_px
    left, top = map(math.floor, detection.box_px[:2])
    right, bottom = map(math.ceil, detection.box_px[2:])
    if not panorama.has_seam:
        left, right = max(left, 0), min(right, width_px)
    elif right - left < width_px:
        left, right = left % width_px, left % width_px + right - left
    else:
        left, right = 0, width_px
    box_px = (left, max(top, 0), right, min(bottom, height_px))
    return BlurBox.from_pixels(panorama.id, detection.object_class, box_px, size_px)
