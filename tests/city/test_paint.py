import numpy as np
import pytest
import shapely
from helpers import WGS84, make_graph_world, make_straight_world, run_cli_error, run_cli_json
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import streetlore
from streetlore.geo.local_frame import LocalFrame
from streetlore.scene.solids import BUILDING_CLASS, CLASSES


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    path = tmp_path_factory.mktemp("city") / "city"
    streetlore.world_paint(path, panoramas=500, seed=3)
    return streetlore.World(path)


def test_generated_streets_are_connected_planar_and_not_axis_aligned(city):
    graph = city.graph
    adjacency = csr_array((np.ones(len(graph.targets)), graph.targets, graph.link_offsets))
    positions_m = LocalFrame(*graph.lat_lon[0]).to_east_north_m(graph.lat_lon)
    lines_m = shapely.linestrings(positions_m[graph.list_edges()])
    heading_counts, _ = np.histogram(graph.headings_deg % 90, bins=9, range=(0, 90))

    assert len(city) == 500
    assert connected_components(adjacency, connection="strong")[0] == 1
    assert np.median(shapely.length(lines_m)) == pytest.approx(10, abs=1)
    assert heading_counts.max() < 0.5 * len(graph.targets)
    assert not shapely.STRtree(lines_m).query(lines_m, "crosses").size


def test_seed_determines_the_fingerprint(tmp_path):
    original, repainted, duplicate, other_seed = (
        streetlore.world_paint(tmp_path / name, panoramas=30, seed=seed)["fingerprint"]
        for name, seed in (("a", 5), ("a", 5), ("b", 5), ("c", 6))
    )

    assert original == repainted == duplicate != other_seed


def test_city_contains_every_object_class(city):
    assert {street_object.kind for street_object in city.objects} == set(CLASSES[BUILDING_CLASS:])


@pytest.mark.slow
def test_posts_are_rendered_at_their_geodesic_bearing_and_range(city):
    width_px, horizon_row = 2048, 512
    pictures, checked_count = streetlore.Pictures(city), 0
    posts = [post for post in city.objects if post.kind in ("utility pole", "street lamp")]
    for panorama in city.panoramas[::25]:
        truth = pictures.truth(panorama.id, width_px)
        for post in posts:
            bearing_deg, _, range_m = WGS84.inv(panorama.lon, panorama.lat, post.lon, post.lat)
            columns = np.flatnonzero(truth.objects[horizon_row] == post.id)
            if range_m < 25 and len(columns):
                actual_deg = panorama.heading_deg - 180 + (columns + 0.5) * 360 / width_px
                errors_rad = np.radians((actual_deg - bearing_deg + 180) % 360 - 180)
                assert np.abs(errors_rad * range_m).max() < 0.15
                assert truth.depth_m[horizon_row, columns] == pytest.approx(range_m, abs=0.15)
                checked_count += 1
    assert checked_count > 20


def test_manhattan_subgraph_retains_its_records_and_has_unobstructed_cameras(
    data_directory, manhattan, tmp_path
):
    options = ("--graph", data_directory / "manhattan", "--around", "40.7135,-73.9975")

    result = run_cli_json("world", "paint", tmp_path / "world", *options, "--panoramas", 600)

    assert result["panoramas"] == 600
    world = streetlore.World(tmp_path / "world")
    pictures = streetlore.Pictures(world)
    for panorama in world.panoramas:
        assert panorama == manhattan[panorama.id]
        truth = pictures.truth(panorama.id, 64)
        assert {CLASSES[class_index] for class_index in truth.classes[-1]} <= {"road", "marking"}
        assert truth.depth_m.min() > 1.5


def test_graph_world_on_the_antimeridian_is_painted_in_place(tmp_path):
    world = make_straight_world(tmp_path, origin=(-17, 179.99999))
    view_command = ("world", "view", world.path, "--pano=n3", "--heading", 0)
    view_command += ("--out", tmp_path / "view.png")

    assert "no pictures" in run_cli_error(*view_command)
    assert run_cli_json("world", "paint", world.path)["kind"] == "painted"
    assert run_cli_json(*view_command)["width"] == 512
    assert streetlore.World(world.path).panoramas == world.panoramas


@pytest.mark.parametrize(
    ("points_m", "edges"),
    [
        pytest.param([(0, 0), (0, 2)], [(0, 1)], id="one-short-link"),
        pytest.param([(0, 0), (30, 0), (15, 25)], [(0, 1), (1, 2), (2, 0)], id="cycle"),
        pytest.param([(0, 0), (0, 0), (0, 9), (50, 50)], [(0, 1), (1, 2)], id="isolated-node"),
        pytest.param([(0, 0), (0, 0), (90, 9), (50, 50)], [(0, 1), (2, 3)], id="zero-length"),
    ],
)
def test_degenerate_graph_is_painted_with_road_under_the_camera(tmp_path, points_m, edges):
    world = make_graph_world(tmp_path, points_m, edges)

    streetlore.world_paint(world.path)

    truth = streetlore.Pictures(streetlore.World(world.path)).truth(f"n{edges[-1][0]}", 64)
    assert CLASSES[truth.classes[-1, 0]] in ("road", "marking")


def test_swapped_coordinates_and_outlier_nodes_are_rejected(tmp_path):
    make_straight_world(tmp_path)
    command = ("world", "paint", tmp_path / "new", "--graph", tmp_path / "g")

    message = run_cli_error(*command, "--around", "-74,40", "--panoramas", 9)
    assert "LAT,LON near the graph" in message

    with (tmp_path / "g/nodes.txt").open("a") as nodes_file:
        nodes_file.write("outlier,0,0,0\n")
    assert "misplaced node" in run_cli_error(*command)
    assert not (tmp_path / "new").exists()
