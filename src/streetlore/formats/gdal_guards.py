"""Guards for reading through GDAL, which misparses some paths and drops features silently."""

import json
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import shapely
from pyproj.exceptions import ProjError

from streetlore.core.arrays import Array
from streetlore.core.errors import InputError

MAX_CAUSE_CHARACTERS = 200  # Of GDAL's own message, which may quote the file.
_WARNING_FILTER_LOCK = threading.Lock()  # Warning filters are shared by all threads.
_DUPLICATE_ID_WARNING = "Several features with id"  # Harmless: GDAL renumbers the features.


def format_gdal_path(path: Path) -> str:
    """Return a name for `path` that pyogrio does not parse as a URL or as `archive!member`."""
    from pyogrio.util import vsi_path

    absolute_path = str(path.absolute())
    is_unambiguous = vsi_path(absolute_path) == absolute_path
    return absolute_path if is_unambiguous else f"/vsisubfile/0,{absolute_path}"


@contextmanager
def translate_gdal_errors(path: Path) -> Iterator[None]:
    """Raise `InputError` naming `path` if GDAL fails or warns in the block.

    GDAL reports a dropped geometry only as a warning, from a callback that cannot raise.
    """
    with _WARNING_FILTER_LOCK, warnings.catch_warnings(record=True, action="always") as recorded:
        try:
            yield
        except (RuntimeError, ProjError, UnicodeError) as error:
            causes = [str(error)]
        else:
            causes = [
                str(warning.message) for warning in recorded if warning.category is RuntimeWarning
            ]
    for cause in causes:
        if _DUPLICATE_ID_WARNING not in cause:
            raise InputError(
                f"{path}: the file cannot be read ({cause[:MAX_CAUSE_CHARACTERS]}). "
                "Export it again."
            )


def validate_geojson_feature_count(path: Path, shapes: Array) -> None:
    """Raise `InputError` if `path` is GeoJSON with more geometries than GDAL read into `shapes`."""
    if "json" not in path.suffix.lower():
        return
    content = path.read_bytes()
    read_count = np.count_nonzero(~shapely.is_missing(shapes))
    expected_count = len(re.findall(rb'"geometry"\s*:\s*\{', content))
    if expected_count > read_count:  # A property may also be named "geometry".
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            features = json.loads(content)["features"]
            expected_count = sum(bool(feature.get("geometry")) for feature in features)
    if expected_count > read_count:
        raise InputError(
            f"{path}: {expected_count - read_count:,} of its {expected_count:,} features cannot be "
            'read. Each needs the type "Feature" and a valid geometry.'
        )
