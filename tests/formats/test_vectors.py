"""Reading and writing vector files through GDAL."""

import numpy as np
import pyogrio
import pytest
import shapely
from maps import STREETS, write_lines

import streetlore
from streetlore.formats.outputs import OutputFile
from streetlore.formats.vector_output import write_layer
from streetlore.formats.vectors import WGS84_CRS, Layer, read_lines

LINES = shapely.linestrings([[(1, 2), (1.001, 2.001)]])


@pytest.mark.parametrize("directory_name", ["Survey!", "a.zip!b", "50% #1; done?"])
@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp", ".fgb"])
def test_directory_with_url_characters_is_read_and_written(tmp_path, directory_name, suffix):
    plain_directory = tmp_path / "plain"
    plain_directory.mkdir()
    options = {"geometry_type": "LineString", "crs": WGS84_CRS, "layer": "streets"}
    pyogrio.raw.write(plain_directory / f"lines{suffix}", shapely.to_wkb(LINES), [], [], **options)
    path = plain_directory.rename(tmp_path / directory_name) / f"lines{suffix}"

    assert read_lines(path).shapes.tolist() == LINES.tolist()

    if suffix in (".geojson", ".gpkg"):
        layer = Layer(LINES, {"lanes": np.array([1])})
        write_layer(OutputFile(path, overwrite=True), "roads", layer, "LineString", WGS84_CRS)
        expected_count = 2 if suffix == ".gpkg" else 1  # A GeoPackage retains its other layer.
        assert len(read_lines(path).shapes) == expected_count


@pytest.mark.parametrize("type_name", ['"LineString"', '"Feature"'])
def test_geojson_feature_of_invalid_type_is_reported(tmp_path, type_name):
    path = write_lines(tmp_path / "roads.geojson", STREETS)
    path.write_text(path.read_text().replace(type_name, '"Other"', 1))

    with pytest.raises(streetlore.InputError, match="cannot be read"):
        streetlore.roads_score(path, path)
