"""Keys of a run's training data, so that it resumes on the same data and is scored on other data.

Runs store these keys and digests, so the values that are hashed here are a stored format.
"""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

from streetlore.core.errors import InputError
from streetlore.formats.files import PathLike, compute_file_digest
from streetlore.tasks.roads.data.sources import DataSource, split_hold_out
from streetlore.tasks.roads.imagery.options import RasterOptions
from streetlore.tasks.roads.imagery.rasters import is_url

logger = logging.getLogger(__name__)

_DIRECTORY_KEY_PREFIX = "folder:"  # As runs store it.
_DIGEST_LENGTH = 12  # Hexadecimal digits.


def compute_source_keys(source: DataSource) -> set[str]:
    """Return the keys of the image and the labels of `source`; other images may share labels."""
    # The stem is included because the label files of all areas without roads are identical.
    keys = {_hash_values(source.labels_path.stem.lower(), compute_file_digest(source.labels_path))}
    if source.image and not is_url(str(source.image)):
        keys.add(_hash_values(compute_file_digest(Path(source.image))))
    return keys


def compute_data_digest(keys: set[str], options: RasterOptions, *, is_partial: bool) -> str:
    """Return the digest of the sources with `keys`, read with `options` and `is_partial`."""
    # Version 1 of the schema. Any change to these values, their order or their types would stop
    # stored runs from resuming: append a new option only where it differs from its default.
    options_v1 = (
        options.pixel_m,
        options.coarsen_georeferenced,
        options.is_binary,
        options.detect_inversion,
        options.bands,
        None,  # Reserved: the area is identified by its content, not by its path.
        options.zoom,
    )
    area_digest = compute_file_digest(options.area_path) if options.area_path else None
    return _hash_values(sorted(keys), options_v1, area_digest, is_partial)


def compute_valid_mask_digest(sources: Sequence[DataSource]) -> str:
    """Return the digest of the valid masks of `sources`, which their keys do not cover."""
    paths = [source.valid_mask_path for source in sources if source.valid_mask_path]
    return _hash_values([compute_file_digest(path) for path in paths])


def format_directory_key(group_name: str, hold_out_interval: int) -> str:
    """Return the key of the images of `group_name` that `hold_out_interval` leaves for training."""
    return f"{_DIRECTORY_KEY_PREFIX}{hold_out_interval}:{group_name}"


def exclude_trained_sources(
    selected: Sequence[DataSource],
    all_sources: Sequence[DataSource],
    trained_keys: set[str],
    model_name: PathLike,
) -> list[DataSource]:
    """Return the `selected` of `all_sources` that a model with `trained_keys` was not trained on.

    Raises:
        InputError: If none is left; the message begins with `model_name`.
    """
    intervals = {
        int(key.split(":")[1]) for key in trained_keys if key.startswith(_DIRECTORY_KEY_PREFIX)
    }
    trained_sources = {
        source
        for interval in intervals
        for source in split_hold_out(all_sources, interval)[0]
        if format_directory_key(source.group_name, interval) in trained_keys
    }
    unseen = [
        source
        for source in selected
        if source not in trained_sources and trained_keys.isdisjoint(compute_source_keys(source))
    ]
    if not unseen:
        raise InputError(
            f"{model_name}: it was trained on all {len(selected):,} images that this --hold-out "
            "selects, or adapted with --from from a model that was. Train with the same "
            "--hold-out and without such a model, or omit it to score on training images."
        )
    if len(unseen) < len(selected):
        logger.warning(
            "Skipped %d images that the model was trained on.", len(selected) - len(unseen)
        )
    return unseen


def _hash_values(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:_DIGEST_LENGTH]
