"""`geotag run` from images to objects, on drawn posts, a painted city and real panoramas."""

import json
import shutil

import pytest
from geotag_helpers import (
    POST_HEIGHT_M,
    POST_M,
    compute_error_m,
    detect_red_regions,
    make_post_world,
    read_csv_rows,
)
from helpers import offset_lat_lon, run_cli_json, start_torchrun

import streetlore

LYON_LIGHT_LAT_LON = (45.748179, 4.843790)


@pytest.mark.slow
@pytest.mark.parametrize("is_perspective", [False, True])
def test_custom_detector_locates_a_post_across_the_seam_and_ignores_the_rig(
    tmp_path, is_perspective
):
    world_path = make_post_world(
        tmp_path, is_perspective=is_perspective, has_rig=not is_perspective
    )
    output_path, sightings_path = tmp_path / "objects.csv", tmp_path / "sightings.csv"
    expected_lat_lon = offset_lat_lon(*POST_M)

    streetlore.geotag_run(
        world_path,
        objects="bollard",
        model=detect_red_regions,
        out=output_path,
        sightings=sightings_path,
        into_world=True,
    )

    (row,), sightings = read_csv_rows(output_path), read_csv_rows(sightings_path)
    world = streetlore.World(world_path)
    assert compute_error_m(row, expected_lat_lon) < 0.5
    assert len(sightings) == len(world)
    for sighting in sightings:
        expected_range_m = compute_error_m(sighting, expected_lat_lon)
        assert float(sighting["depth"]) == pytest.approx(expected_range_m, rel=0.08)
    assert world.landmarks[0].height_m == pytest.approx(POST_HEIGHT_M, abs=0.4)

    streetlore.geotag_solve(sightings_path, out=tmp_path / "solved.csv")
    assert read_csv_rows(tmp_path / "solved.csv") == [row]


@pytest.mark.slow
def test_shipped_segmenter_maps_a_painted_city_on_two_ranks_and_resumes_from_the_cache(tmp_path):
    world_path, panorama_count = tmp_path / "world", 24
    distributed_path, resumed_path = tmp_path / "distributed.csv", tmp_path / "resumed.csv"
    streetlore.world_paint(world_path, panoramas=panorama_count, seed=8)
    command = ("geotag", "run", world_path, "--objects", "traffic light", "street lamp", "tree")

    process = start_torchrun(*command, "--out", distributed_path, "--json", thread_count=1)
    assert json.loads(process.communicate()[0])["searched"] == panorama_count
    scores = run_cli_json("geotag", "score", world_path, distributed_path)
    assert scores["f1"] > 0.9
    assert scores["truth"] > 15

    deleted_path, truncated_path, *_ = world_path.glob("cache/*/*.json")
    deleted_path.unlink()
    truncated_path.write_text("[[1")
    assert run_cli_json(*command, "--out", resumed_path)["searched"] == 2
    assert read_csv_rows(resumed_path) == read_csv_rows(distributed_path)


@pytest.mark.slow
def test_default_detector_locates_the_lyon_light_and_ignores_the_rig(tmp_path, lyon):
    world_path = shutil.copytree(lyon.path, tmp_path / "lyon")

    streetlore.geotag_run(world_path, objects="traffic light", out=tmp_path / "objects.csv")

    rows = read_csv_rows(tmp_path / "objects.csv")
    cameras = [(panorama.lat, panorama.lon) for panorama in lyon.panoramas]
    assert min(compute_error_m(row, LYON_LIGHT_LAT_LON) for row in rows) < 1.5
    assert min(compute_error_m(row, camera) for row in rows for camera in cameras) > 2.5
