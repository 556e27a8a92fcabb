import pytest
import rasterio
from helpers import run_cli_error
from maps import NORTH_M, STREETS, WEST_M, write_lines, write_osm
from pyproj import Transformer

import streetlore

STREETS_KM = 0.827


def test_osm_xml_and_mask_give_the_same_roads_as_geojson(tmp_path, truth_path, mask_path):
    ways = [({"highway": "residential"}, line) for line in STREETS]
    footway = {"highway": "footway"}, [(0, 0), (50, 50)]
    osm_path = write_osm(tmp_path / "map.osm", [*ways, footway])

    assert streetlore.roads_score(truth_path, osm_path)["apls"] > 0.999
    assert streetlore.roads_score(truth_path, mask_path)["apls"] > 0.95


def test_osm_way_is_split_at_a_missing_node(tmp_path):
    line_m = [(x_m, 0) for x_m in (0, 100, 200, 300, 400)]
    osm_path = write_osm(tmp_path / "map.osm", [({"highway": "residential"}, line_m)])
    osm_path.write_text(osm_path.read_text().replace('<nd ref="3"/>', '<nd ref="99"/>'))

    assert streetlore.roads_score(osm_path, osm_path)["truth_km"] == pytest.approx(0.2, abs=1e-3)


def test_pixel_coordinates_need_a_pixel_size_and_do_not_mix_with_degrees(tmp_path, truth_path):
    pixels_path = write_lines(tmp_path / "pixels.geojson", STREETS, lambda x, y: (2 * x, 2 * y))

    assert "--pixel-size" in run_cli_error("roads", "score", pixels_path, pixels_path)
    assert "one is in pixels" in run_cli_error("roads", "score", truth_path, pixels_path)
    scores = streetlore.roads_score(pixels_path, pixels_path, pixel_size=0.5)
    assert scores["truth_km"] == pytest.approx(STREETS_KM, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("wraps_longitude", [True, False])
def test_lines_across_the_antimeridian_are_read_as_degrees(tmp_path, photo_path, wraps_longitude):
    crs = "+proj=tmerc +lat_0=-16.8 +lon_0=180 +x_0=500150 +y_0=4999850 +datum=WGS84"
    transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)

    def project_point(x_m, y_m):
        lon, lat = transformer.transform(WEST_M + x_m, NORTH_M - y_m)
        return lon if wraps_longitude else lon % 360, lat

    with rasterio.open(photo_path, "r+") as dataset:
        dataset.crs = crs
    truth_path = write_lines(tmp_path / "truth.geojson", STREETS, project_point)
    empty_path = write_lines(tmp_path / "empty.geojson", [])

    assert streetlore.roads_score(truth_path, empty_path, image=photo_path)["apls"] == 0
    for options in ({}, {"image": photo_path}):
        scores = streetlore.roads_score(truth_path, truth_path, **options)
        assert (scores["apls"], scores["truth_km"]) == pytest.approx((1, STREETS_KM), abs=0.01)
    assert 70 < streetlore.world_paint(tmp_path / "world", streets=truth_path)["panoramas"] < 95


def test_truth_outside_the_image_is_rejected_by_score_and_train(tmp_path, photo_path):
    far_path = write_lines(tmp_path / "far.geojson", [[(5000, 0), (5100, 0)]])
    run_path = tmp_path / "run"

    score_error = run_cli_error("roads", "score", far_path, far_path, "--image", photo_path)
    train_error = run_cli_error("roads", "train", photo_path, far_path, "--out", run_path)

    assert "none of its roads lies on" in score_error
    assert "none of its roads lies on" in train_error
    assert not run_path.exists()
