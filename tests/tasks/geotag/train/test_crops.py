"""Training crops, from an image whose pixels encode its labels."""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

from streetlore.tasks.geotag.config import GeotagConfig
from streetlore.tasks.geotag.data.records import LabelledImage
from streetlore.tasks.geotag.train.crops import CropSampler


def make_image(column=700, width_cells=2000):
    labels = np.zeros((200, width_cells), np.uint8)
    labels[60:140, column : column + 3] = 1
    return LabelledImage(
        pixels=np.kron(labels, np.ones((2, 2), np.uint8))[..., None].repeat(3, axis=2),
        elevations_deg=np.linspace(40, -30, 400),
        labels=labels,
        ranges_m=labels.astype(np.float32),
    )


def test_crops_keep_layers_aligned_and_are_centred_on_objects_at_the_configured_rate():
    config = GeotagConfig()
    sampler = CropSampler([make_image], config, np.random.default_rng(0))

    crops = [crop for _ in range(25) for crop in sampler.sample_crops()]

    for crop in crops:
        np.testing.assert_array_equal(crop.pixels[::2, ::2, 0], crop.labels)
        np.testing.assert_array_equal(crop.ranges_m, crop.labels)
    object_fraction = np.mean([crop.labels.any() for crop in crops])
    assert abs(object_fraction - config.sampling.object_probability) < 0.1


def test_images_are_loaded_gradually_and_then_at_the_rate_of_reuse_factor():
    # An image has as many cells as a batch: 200 x 240 = 8 x 100 x 60.
    config = GeotagConfig(
        sampling={
            "crop_height_cells": 100,
            "crop_width_cells": 60,
            "pool_size": 4,
            "reuse_factor": 2,
        }
    )
    loader = Mock(return_value=make_image(100, 240))
    sampler = CropSampler([loader], config, np.random.default_rng(0))

    load_counts = []
    for _ in range(9):
        sampler.sample_crops()
        load_counts.append(loader.call_count)

    # The first four images allow 0.5, 1, 1.5 and 2 batches, and each later one allows 2.
    assert load_counts == [1, 2, 3, 4, 4, 5, 5, 6, 6]


@pytest.mark.parametrize("open_executor", [nullcontext, ThreadPoolExecutor])
def test_restored_sampler_continues_with_the_same_crops(open_executor):
    config = GeotagConfig().replace_values({"sampling.pool_size": 3})
    loaders = [partial(make_image, column, 200) for column in range(0, 200, 20)]
    rng = np.random.default_rng(0)
    with open_executor() as executor:
        sampler = CropSampler(loaders, config, rng, executor)
        for _ in range(4):
            sampler.sample_crops()

        restored_sampler = CropSampler(loaders, config, copy.deepcopy(rng), executor)
        restored_sampler.set_state(sampler.get_state())

        for _ in range(4):
            np.testing.assert_array_equal(
                [crop.labels for crop in restored_sampler.sample_crops()],
                [crop.labels for crop in sampler.sample_crops()],
            )
