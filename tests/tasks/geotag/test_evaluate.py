"""The classes that `geotag score` counts."""

import pytest
from geotag_helpers import OBJECTS_M, write_osm_extract
from helpers import run_cli_json
from surveys import LONDON_LAT_LON


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".csv", ".osm"])
def test_recall_includes_a_searched_class_with_no_located_object(tmp_path, sightings_path, suffix):
    lights = [(point_m, "highway", "traffic_signals") for point_m in OBJECTS_M]
    lamps = [((east_m, 15), "highway", "street_lamp") for east_m, _ in OBJECTS_M]
    extract_path = write_osm_extract(tmp_path / "truth.osm", lights + lamps)
    output_path = tmp_path / f"objects{suffix}"

    def compute_recall():
        run_cli_json("geotag", "solve", sightings_path, "--out", output_path)
        return run_cli_json("geotag", "score", extract_path, output_path)["recall"]

    assert compute_recall() == 1  # The table has no sighting of a lamp.

    lat, lon = LONDON_LAT_LON
    sightings_path.write_text(sightings_path.read_text() + f"street lamp,{lon},{lat},10\n")
    assert compute_recall() == 0.5
