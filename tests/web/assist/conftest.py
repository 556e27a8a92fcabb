"""The inputs of `roads assist`."""

import pytest
from maps import STREETS, draw_mask, write_osm, write_tiff


@pytest.fixture
def assist_arguments(tmp_path):
    """The command for a mask of `STREETS`, with only the first street mapped, as way 101."""
    image_path = write_tiff(tmp_path / "survey.tif", draw_mask(STREETS))
    tags = {"highway": "residential", "name": "&lt;b>High&lt;/b>"}  # Markup, escaped for XML.
    osm_path = write_osm(tmp_path / "map.osm", [(tags, STREETS[0][::3])])
    options = ["--binary", "--method", "segment", "--out", tmp_path / "out.osm"]
    return ["roads", "assist", image_path, "--osm", osm_path, *options]
