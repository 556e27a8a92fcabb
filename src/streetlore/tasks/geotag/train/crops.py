"""Random training crops, from a pool of labelled images that is renewed as it is used."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import Array, IntArray
from streetlore.core.state import State
from streetlore.tasks.geotag.config import GeotagConfig
from streetlore.tasks.geotag.data.records import CELL_SIZE_PX, IGNORE_LABEL, LabelledImage
from streetlore.training.supervised import PREFETCH_COUNT, prefetch_result


class _PoolEntry(NamedTuple):
    """An image's `loader_index`, and a function that loads or awaits it and its column extents."""

    loader_index: int
    get_image: Callable[[], tuple[LabelledImage, list[IntArray]]]


class CropSampler:
    """Draws batches of crops from a pool of images, replacing the oldest at a steady rate.

    It is not a `Dataset`, whose groups of batches are independent: each group would have to fill a
    whole pool before its first update.

    Args:
        loaders: A function that returns each image.
        config: The settings of the sampling and the augmentation.
        rng: The source of every random choice.
        executor: Loads the next images in advance; with None, each is loaded when it is needed.
    """

    def __init__(
        self,
        loaders: Sequence[Callable[[], LabelledImage]],
        config: GeotagConfig,
        rng: np.random.Generator,
        executor: Executor | None = None,
    ) -> None:
        self._loaders = loaders
        self._config = config
        self._rng = rng
        self._executor = executor
        self._pool = deque[_PoolEntry](maxlen=config.sampling.pool_size)
        self._pending_entries = deque[_PoolEntry]()
        self._budget_cells = 0.0  # The cells that may be drawn before another image is added.

    def sample_crops(self) -> list[LabelledImage]:
        """Return the next batch of crops."""
        while self._budget_cells <= 0:
            self._add_image()
        indices = self._rng.integers(len(self._pool), size=self._config.sampling.batch_size)
        crops = [
            _sample_crop(*self._pool[index].get_image(), self._config, self._rng)
            for index in indices
        ]
        self._budget_cells -= sum(crop.labels.size for crop in crops)
        return crops

    def get_state(self) -> State:
        """Return everything that later batches depend on, besides `rng`."""
        return {
            "pool_indices": [entry.loader_index for entry in self._pool],
            "pending_indices": [entry.loader_index for entry in self._pending_entries],
            "budget_cells": self._budget_cells,
        }

    def set_state(self, state: State) -> None:
        """Make a new sampler continue from `state`, which `get_state` returned."""
        self._pool.extend(map(self._request_image, state["pool_indices"]))
        self._pending_entries.extend(map(self._request_image, state["pending_indices"]))
        self._budget_cells = state["budget_cells"]

    def _add_image(self) -> None:
        while len(self._pending_entries) <= (PREFETCH_COUNT if self._executor else 0):
            loader_index = int(self._rng.integers(len(self._loaders)))
            self._pending_entries.append(self._request_image(loader_index))
        self._pool.append(self._pending_entries.popleft())
        image, _ = self._pool[-1].get_image()
        # A pool that is not full yet adds less to the budget, so that it fills sooner.
        fill_fraction = len(self._pool) / self._config.sampling.pool_size
        self._budget_cells += self._config.sampling.reuse_factor * image.labels.size * fill_fraction

    def _request_image(self, loader_index: int) -> _PoolEntry:
        def load_image() -> tuple[LabelledImage, list[IntArray]]:
            image = self._loaders[loader_index]()
            return image, _list_column_extents(image.labels)

        return _PoolEntry(loader_index, prefetch_result(load_image, self._executor))


def _list_column_extents(labels: Array) -> list[IntArray]:
    """Return for each class in `labels` (K, 3) its columns, with their top and bottom rows."""
    extents = []
    for label in np.flatnonzero(np.bincount(labels.ravel())[1:IGNORE_LABEL]) + 1:
        mask = labels == label
        columns = np.flatnonzero(mask.any(axis=0))
        top_rows, bottom_rows = mask.argmax(axis=0), len(mask) - mask[::-1].argmax(axis=0)
        extents.append(np.column_stack([columns, top_rows[columns], bottom_rows[columns]]))
    return extents


def _sample_crop(
    image: LabelledImage,
    column_extents: list[IntArray],
    config: GeotagConfig,
    rng: np.random.Generator,
) -> LabelledImage:
    """Crop `image`, usually around one of its `column_extents`, with each class equally likely."""
    sampling, augmentation = config.sampling, config.augmentation
    image_size = np.array(image.labels.shape)
    crop_size = np.array([sampling.crop_height_cells, sampling.crop_width_cells])
    centre = rng.random(2) * image_size
    if column_extents and rng.random() < sampling.object_probability:
        column, top_row, bottom_row = rng.choice(column_extents[rng.integers(len(column_extents))])
        offset = rng.uniform(-sampling.object_jitter, sampling.object_jitter, 2) * crop_size
        centre = np.array([(top_row + bottom_row) / 2, column]) + offset
    corner = np.clip(centre - crop_size / 2, 0, np.maximum(image_size - crop_size, 0)).astype(int)
    column_step = rng.choice([1, -1]) if augmentation.mirror else 1

    def crop_layer(layer: Array, cell_size: int, fill_value: float) -> Array:
        (top, left), (height, width) = corner * cell_size, crop_size * cell_size
        window = layer[top : top + height, left : left + width]
        padded = np.full((height, width, *layer.shape[2:]), fill_value, layer.dtype)
        padded[: len(window), : window.shape[1]] = window
        return padded[:, ::column_step]

    pixel_rows = corner[0] * CELL_SIZE_PX + np.arange(crop_size[0] * CELL_SIZE_PX)
    tilt_deg = rng.normal(0, augmentation.elevation_std_deg)
    elevations_deg = image.elevations_deg.take(pixel_rows, mode="clip") + tilt_deg
    return LabelledImage(
        pixels=crop_layer(image.pixels, CELL_SIZE_PX, 0),
        elevations_deg=elevations_deg.astype(np.float32),
        labels=crop_layer(image.labels, 1, IGNORE_LABEL),
        ranges_m=crop_layer(image.ranges_m, 1, np.nan),
    )
