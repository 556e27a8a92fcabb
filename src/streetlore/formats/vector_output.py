"""Writing a layer as GeoJSON or into a GeoPackage.

GDAL does not report a write that fails while a file is being closed. A new file is therefore
encoded in memory, and a GeoPackage that gains a layer is verified afterwards.
"""

import shutil
import sqlite3
import tempfile
import warnings
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import shapely
from pyproj import CRS

from streetlore.core.errors import InputError
from streetlore.formats.gdal_guards import MAX_CAUSE_CHARACTERS
from streetlore.formats.outputs import OutputFile
from streetlore.formats.vectors import Layer

DEGREE_DECIMALS = 7  # About 1 cm.
METRE_DECIMALS = 3  # 1 mm.
_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_JOURNAL_SUFFIXES = ("-wal", "-journal")


def write_layer(
    output: OutputFile, name: str, layer: Layer, geometry_type: str, crs: str | None
) -> None:
    """Write `layer` to `output`, retaining the other layers of an existing GeoPackage.

    Args:
        output: A GeoPackage if its suffix is `.gpkg`, otherwise GeoJSON.
        name: The layer's name.
        layer: The features.
        geometry_type: GDAL's name for their type, such as "Point".
        crs: The coordinate system of `layer.shapes`, or None for pixel coordinates.
    """
    import pyogrio

    is_geopackage = output.suffix == ".gpkg"
    parsed_crs = CRS(crs) if crs else None
    decimals = DEGREE_DECIMALS if parsed_crs and parsed_crs.is_geographic else METRE_DECIMALS
    layer_options = {"OVERWRITE": "YES"} if is_geopackage else {"COORDINATE_PRECISION": decimals}

    def write_features(target: Path | BinaryIO) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            pyogrio.raw.write(
                target,
                shapely.to_wkb(layer.shapes),
                list(layer.fields.values()),
                list(layer.fields),
                layer=name,
                driver="GPKG" if is_geopackage else "GeoJSON",
                geometry_type=geometry_type,
                crs=parsed_crs and parsed_crs.to_string(),
                layer_options=layer_options,
            )

    if not (is_geopackage and _is_sqlite_file(output.path)):
        output.write_encoded(write_features)
        return
    _require_no_journal(output.path)
    # The copy is not made beside the output, because pyogrio misparses some directory names.
    with output.stage_content() as staged_path, tempfile.TemporaryDirectory() as directory:
        copy_path = shutil.copyfile(output.path, Path(directory, "package.gpkg"))
        try:
            table_names = _list_tables(copy_path)
            write_features(copy_path)
            _verify_geopackage(copy_path, name, len(layer.shapes), table_names)
        except (RuntimeError, sqlite3.Error) as error:
            raise InputError(
                f"{output.path}: the layer {name!r} cannot be written "
                f"({str(error)[:MAX_CAUSE_CHARACTERS]}). Check the file and the free space."
            ) from None
        shutil.copyfile(copy_path, staged_path)


def _is_sqlite_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _require_no_journal(path: Path) -> None:
    if any(Path(f"{path.resolve()}{suffix}").exists() for suffix in _SQLITE_JOURNAL_SUFFIXES):
        raise InputError(
            f"{path}: another program has this GeoPackage open, or left uncommitted edits in it. "
            "Close it there, or open and close it, then repeat the command."
        )


def _list_tables(path: Path) -> set[str]:
    """Return the lower-case names of the layers and attribute tables of the GeoPackage `path`."""
    with closing(sqlite3.connect(path)) as database:
        return {row[0] for row in database.execute("SELECT lower(table_name) FROM gpkg_contents")}


def _verify_geopackage(
    path: Path, layer_name: str, feature_count: int, expected_tables: set[str]
) -> None:
    """Check that `layer_name` and its index have `feature_count` rows, and no table is lost."""
    with closing(sqlite3.connect(path)) as database:
        row_counts = {
            database.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0]  # noqa: S608
            for table in (layer_name, f"rtree_{layer_name}_geom_rowid")
        }
    if row_counts != {feature_count} or not expected_tables <= _list_tables(path):
        raise sqlite3.DatabaseError("the result is incomplete")
