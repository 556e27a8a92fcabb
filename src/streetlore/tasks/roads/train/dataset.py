"""The segmenter's dataset: augmented crops of labelled photographs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from streetlore.core.arrays import Array, BoolArray
from streetlore.tasks.roads.config import RoadsConfig
from streetlore.tasks.roads.data.areas import LabelledArea
from streetlore.tasks.roads.data.sampling import CropSampler
from streetlore.tasks.roads.geometry.drawing import compute_distance_field
from streetlore.tasks.roads.models.segmenter import OUTPUT_STRIDE_PX, compute_working_pixel_m
from streetlore.tasks.roads.train.augmentation import add_occlusions, jitter_colours

_BAND_COUNTS = (3, 8)  # A batch has one band count. The multispectral one is last.
_BLUR_SIGMA_PER_PIXEL = 0.45  # The Gaussian that approximates a sensor's blur, in its pixels.
_TARGET_RADIUS_SIGMAS = 4  # The target is negligible beyond this.


class CropBatch(NamedTuple):
    """B crops of S pixels, with the targets of the segmenter's output cells.

    Attributes:
        pixels: (B, S, S, C) from 0 to 255.
        valid_mask: (B, S, S).
        distance_m: (B, S/2, S/2) from each cell to the nearest centre line.
        angle_rad: (B, S/2, S/2) the direction of that line.
    """

    pixels: Array
    valid_mask: BoolArray
    distance_m: Array
    angle_rad: Array


class CropDataset:
    """Crops of the photographs in `areas`, placed and augmented according to `config`."""

    def __init__(self, areas: Sequence[LabelledArea], config: RoadsConfig) -> None:
        groups = [[area for area in areas if area.channel_count == count] for count in _BAND_COUNTS]
        self._samplers = [CropSampler(group, config.dataset) for group in groups if group]
        self._config = config.segmenter

    def sample_batches(self, rng: np.random.Generator, progress: float) -> list[CropBatch]:  # noqa: ARG002
        """Draw one batch from `rng`. Its distribution does not depend on `progress`."""
        sampler = self._samplers[-1 if rng.random() < self._config.multispectral_probability else 0]
        examples = [self._sample_example(sampler, rng) for _ in range(self._config.batch_size)]
        return [CropBatch(*map(np.stack, zip(*examples, strict=True)))]

    def _sample_example(self, sampler: CropSampler, rng: np.random.Generator) -> tuple[Array, ...]:
        """Draw a crop from `sampler`, and return one row of each field of `CropBatch`."""
        config, augmentation = self._config, self._config.augmentation
        area_index = sampler.sample_area_index(rng)
        resolution_m = native_resolution_m = sampler.areas[area_index].resolution_m
        if rng.random() < augmentation.blur_probability:
            resolution_m = max(resolution_m, rng.uniform(*augmentation.sqrt_resolution_range) ** 2)
        scale = math.exp(rng.uniform(*augmentation.log_scale_range))
        pixel_m = compute_working_pixel_m(resolution_m) * scale
        crop = sampler.sample_crop(
            area_index, config.crop_px, pixel_m, config.road_crop_probability, rng
        )
        pixels = crop.pixels
        if resolution_m > native_resolution_m:
            sigma_m = _BLUR_SIGMA_PER_PIXEL * math.sqrt(resolution_m**2 - native_resolution_m**2)
            pixels = cv2.GaussianBlur(pixels, (0, 0), sigma_m / pixel_m)
        pixels = jitter_colours(add_occlusions(pixels, augmentation, rng), augmentation, rng)

        cell_m = OUTPUT_STRIDE_PX * pixel_m
        distance_cells, angle_rad = compute_distance_field(
            (crop.segments_px - 0.5) / OUTPUT_STRIDE_PX,
            (config.crop_px // OUTPUT_STRIDE_PX,) * 2,
            _TARGET_RADIUS_SIGMAS * config.target_sigma_m / cell_m,
        )
        return pixels, crop.valid_mask, distance_cells * cell_m, angle_rad
