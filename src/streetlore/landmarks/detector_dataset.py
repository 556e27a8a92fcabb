"""Batches that train a `LandmarkDetector`: panoramas, their augmentation and their targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import Array
from streetlore.landmarks.config import DetectorConfig
from streetlore.landmarks.detector import LandmarkDetector
from streetlore.landmarks.index import VISIBLE_RANGE_M, LandmarkIndex
from streetlore.pretrained.grids import GridLoader

_TARGET_FIELDS = ("weight", "presence", "column_offset", "range_m", "elevation_deg", "colour")
_WEIGHT = _TARGET_FIELDS.index("weight")


class DetectorData(NamedTuple):
    """The panoramas `nodes`, with their feature `grids` as inputs and `landmarks` as labels."""

    grids: GridLoader
    landmarks: LandmarkIndex
    nodes: Sequence[int]


class DetectorBatch(NamedTuple):
    """B panoramas on the host. The augmentation is applied to them on the device.

    Attributes:
        grids: (B, rows, columns, channels) float16 features, before augmentation.
        is_mirrored: Whether to mirror them first.
        shift: The grid columns by which to rotate them next.
        gains: (B, 1, 1, 1) the factors by which to multiply them.
        targets: (B, detector columns, classes, fields) after augmentation. The fields are the
            weight of the presence loss, presence, column offset, range in metres, elevation in
            degrees and colour index.
    """

    grids: Array
    is_mirrored: bool
    shift: int
    gains: Array
    targets: Array


class DetectorDataset:
    """Batches of `data` in the columns, classes and colours of `detector`, as `config` sets."""

    def __init__(
        self, data: DetectorData, detector: LandmarkDetector, config: DetectorConfig
    ) -> None:
        self._data = data
        self._config = config
        self._nodes = np.array(data.nodes)
        self._column_count = detector.encoder.column_count
        self._class_count = len(detector.object_classes)
        # The detector may have more landmark types than the world, so its buffers do not apply.
        self._class_indices, self._colour_indices = np.transpose(
            [
                (detector.object_classes.index(object_class), detector.colours.index(colour))
                for object_class, colour in data.landmarks.landmark_types
            ]
        )

    def sample_batches(self, rng: np.random.Generator, _progress: float, /) -> list[DetectorBatch]:
        """Return one batch, with its panoramas, mirroring, rotation and gains drawn from `rng`."""
        config, grid_loader = self._config, self._data.grids
        nodes = rng.choice(self._nodes, config.batch_size).tolist()
        grids = grid_loader.load_host_batch(nodes)
        is_mirrored = grid_loader.has_raw_pixels and rng.random() < config.mirror_probability
        shift = int(rng.integers(grids.shape[2]))
        gains = rng.normal(1, config.gain_noise_std, (len(nodes), 1, 1, 1)).astype(np.float32)
        targets = self._compute_targets(nodes, -1 if is_mirrored else 1, shift / grids.shape[2])
        return [DetectorBatch(grids, is_mirrored, shift, gains, targets)]

    def _compute_targets(self, nodes: list[int], mirror_sign: int, shift_fraction: float) -> Array:
        """Return the targets of `nodes`, rotated by `shift_fraction` of a turn.

        `mirror_sign` is -1 if the panoramas are mirrored first, and otherwise 1.
        """
        nearby_by_row = [self._data.landmarks.get_nearby(node) for node in nodes]
        rows = np.repeat(range(len(nodes)), [len(nearby.range_m) for nearby in nearby_by_row])
        type_indices, bearing_deg, range_m, elevation_deg, is_visible = (
            np.concatenate([getattr(nearby, name) for nearby in nearby_by_row])
            for name in ("type_indices", "bearing_deg", "range_m", "elevation_deg", "is_visible")
        )
        angles_deg = mirror_sign * (bearing_deg - self._data.grids.headings_deg[nodes][rows])
        positions = (angles_deg / 360 + 0.5 + shift_fraction) * self._column_count
        centre_columns = np.floor(positions).astype(int)
        # Which side of a column boundary a landmark's centre falls on is not worth learning, so the
        # nearer adjacent column has the same regression targets and no presence loss.
        adjacent_columns = centre_columns + np.where(positions - centre_columns < 0.5, -1, 1)
        cells = ((adjacent_columns, 0), (centre_columns, self._config.positive_weight))
        class_indices = self._class_indices[type_indices]

        shape = (len(nodes), self._column_count, self._class_count, len(_TARGET_FIELDS))
        targets = np.zeros(shape, np.float32)
        targets[..., _WEIGHT] = 1
        for columns, _ in cells:  # Occluded and distant ones are neither positive nor negative.
            targets[rows, columns % self._column_count, class_indices, _WEIGHT] = 0
        # Reversed, so that the nearest landmark in a cell is written last.
        visible = np.flatnonzero(is_visible & (range_m < VISIBLE_RANGE_M))[::-1]
        for columns, weight in cells:
            fields = [
                np.full(len(columns), weight),
                np.ones(len(columns)),
                positions - columns - 0.5,
                range_m,
                elevation_deg,
                self._colour_indices[type_indices],
            ]
            indices = rows[visible], columns[visible] % self._column_count, class_indices[visible]
            targets[indices] = np.column_stack(fields)[visible]
        return targets
