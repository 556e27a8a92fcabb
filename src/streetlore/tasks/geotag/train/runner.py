"""Setting up a run of the segmenter, and handing its one stage to the training loop."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from streetlore.tasks.geotag.config import RUN_SCHEMA, GeotagConfig, GeotagMetadata
from streetlore.tasks.geotag.data.labelled_images import open_dataset
from streetlore.tasks.geotag.models.segmenter import SegmenterNetwork, build_network
from streetlore.tasks.geotag.train.losses import SegmentationSource
from streetlore.training.device_settings import resolve_device_settings
from streetlore.training.loop import TrainResult, train_network
from streetlore.training.runs import Run
from streetlore.training.stage import Stage

# The automatic settings for painted worlds. Those for photos are the config's defaults.
_PAINTED_SETTINGS = {
    "objects": (
        "traffic light",
        "street lamp",
        "utility pole",
        "traffic sign",
        "tree",
        "fire hydrant",
        "bench",
    ),
    "width_px": 2048,
    "use_depth_head": True,
}


def train_geotag(
    data_paths: Sequence[Path], output_directory: Path, config: GeotagConfig
) -> TrainResult:
    """Train on the data sets at `data_paths`, resuming the run in `output_directory` if any."""
    config = resolve_device_settings(config)
    datasets = [open_dataset(path, config.vistas_fov_deg) for path in data_paths]
    worlds = [dataset.world for dataset in datasets if dataset.world is not None]
    photo_datasets = [dataset for dataset in datasets if dataset.world is None]
    config = _resolve_automatic_settings(config, is_painted=not photo_datasets)
    metadata = GeotagMetadata(
        dataset_names=tuple(dataset.path.resolve().name for dataset in photo_datasets),
        image_counts=tuple(len(dataset.readers) for dataset in photo_datasets),
        dataset_digests=tuple(dataset.compute_digest() for dataset in photo_datasets),
    )
    run = Run.create_or_resume(RUN_SCHEMA, output_directory, config, metadata, worlds)
    loaders = [
        loader
        for dataset in datasets
        for loader in dataset.make_loaders(config.objects, config.width_px)
    ]
    loaders[0]()  # Rejects an unreadable data set before the run's directory is created.
    stage: Stage[SegmenterNetwork] = Stage(
        name="segmentation",
        create_source=partial(SegmentationSource, loaders=loaders, config=config),
        batch_setting="sampling.batch_size",
        learning_rate=config.learning_rate,
    )
    return train_network(run, run.initialize_network(build_network), [stage])


def _resolve_automatic_settings(config: GeotagConfig, *, is_painted: bool) -> GeotagConfig:
    """Choose the settings in `config` that depend on whether all the data `is_painted`."""
    reason = "all the data is painted" if is_painted else "the data includes photos"
    for name, painted_value in _PAINTED_SETTINGS.items():
        value = painted_value if is_painted else getattr(config, name)
        config = config.resolve_auto(name, value, reason)
    return config
