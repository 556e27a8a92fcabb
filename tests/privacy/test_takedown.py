import json

import gymnasium
import numpy as np
import pytest
from helpers import (
    list_linked_pairs,
    make_graph_world,
    make_straight_world,
    offset_lat_lon,
    run_cli_error,
    run_cli_json,
    snapshot_directory,
    write_drive,
    write_photo,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import streetlore
from streetlore.privacy.takedown import read_ids
from streetlore.world.takedown import remove_nodes


def format_bbox(south_m, north_m):
    """Return the W,S,E,N box round the straight world's street from `south_m` to `north_m`."""
    (south, west), (north, east) = offset_lat_lon(-5, south_m), offset_lat_lon(5, north_m)
    return f"{west},{south},{east},{north}"


@pytest.mark.slow
@pytest.mark.parametrize("link_options", [[], ["--link"]])
def test_takedown_erases_all_stored_data_and_blocks_reimport(tmp_path, link_options):
    world_path, photo_directory = tmp_path / "world", write_drive(tmp_path / "photos", 4)
    run_cli_json("world", "import", world_path, photo_directory, *link_options)
    world, original_files = streetlore.World(world_path), snapshot_directory(photo_directory)
    panorama = world["shot_1"]
    streetlore.Viewer(streetlore.Pictures(world), streetlore.Lens()).cache.load_all_panoramas()
    files_before = snapshot_directory(world_path)
    command = ("world", "remove", world_path, "--pano=shot_1")
    assert run_cli_json(*command, "--dry-run")["removed"] == ["shot_1"]
    assert snapshot_directory(world_path) == files_before

    run_cli_json(*command)

    files_after = snapshot_directory(world_path)
    stored_bytes = b"".join(name.encode() + content for name, content in files_after.items())
    sqlite_latitude = np.array(panorama.lat, ">f8").tobytes()
    for private_bytes in (b"shot_1", panorama.image.encode(), sqlite_latitude):
        assert private_bytes not in stored_bytes
    assert snapshot_directory(photo_directory) == original_files
    assert list_linked_pairs(world_path) == {"shot_0shot_2", "shot_2shot_3"}
    view_options = ("--pano=shot_1", "--heading=0", "--out", tmp_path / "view.png")
    assert "was taken down" in run_cli_error("world", "view", world_path, *view_options)
    assert run_cli_json(*command)["removed"] == []

    renamed_path = (photo_directory / "shot_1.jpg").rename(photo_directory / "renamed.jpg")
    with Image.open(renamed_path) as image:
        image.resize((32, 16)).save(photo_directory / "resized.jpg", exif=image.getexif())
    result = run_cli_json("world", "import", world_path, photo_directory)
    assert result["imported"] == 0
    assert sum("taken down" in skipped["reason"] for skipped in result["skipped"]) == 2

    # A different photo with the same file name is accepted, under a new id.
    write_photo(tmp_path / "later/shot_1.jpg", np.zeros((8, 16, 3), np.uint8))
    assert run_cli_json("world", "import", world_path, tmp_path / "later")["imported"] == 1
    assert "shot_1-2" in streetlore.World(world_path)


def test_ids_file_and_bbox_are_combined(tmp_path):
    world_path, ids_path = make_straight_world(tmp_path, 8).path, tmp_path / "ids.txt"
    ids_path.write_text("\ufeffid\r\n\r\nn1\r\nn2 \r\n")
    command = ("world", "remove", world_path)
    assert "no panorama has the id 'n99'" in run_cli_error(*command, "--pano=n0", "--pano=n99")

    result = run_cli_json(*command, "--ids", ids_path, "--bbox", format_bbox(45, 65))

    assert result["removed"] == ["n1", "n2", "n5", "n6"]
    assert list_linked_pairs(world_path) == {"n0n3", "n3n4", "n4n7"}


@pytest.mark.parametrize(
    "content",
    ["pano1\nid_2\n", "Requests of May\nreason;ID\nface;pano1\nplate;id_2\n", "pano1,\nid_2,\n"],
)
def test_read_ids_does_not_mistake_an_id_for_a_header(tmp_path, content):
    (tmp_path / "ids.txt").write_text(content)
    assert read_ids(tmp_path / "ids.txt") == ["pano1", "id_2"]


def test_read_ids_rejects_several_ids_on_one_line(tmp_path):
    (tmp_path / "ids.txt").write_text("a,b,c\n")
    with pytest.raises(streetlore.InputError, match="several values"):
        read_ids(tmp_path / "ids.txt")


def test_id_that_starts_with_a_hash_sign_is_not_a_comment(tmp_path):
    for index, pano_id in enumerate(["#1", "#2 b", "3"]):
        write_photo(tmp_path / f"photos/{pano_id}.jpg", lat_lon=offset_lat_lon(0, 10 * index))
    streetlore.world_import(tmp_path / "world", tmp_path / "photos")
    (tmp_path / "ids.txt").write_text("# Requests of May\n#1\n#2 b\n#3\n")

    result = streetlore.world_remove(tmp_path / "world", ids=tmp_path / "ids.txt")

    assert result["removed"] == ["#1", "#2 b"]


def test_removing_a_junction_links_all_its_neighbours(tmp_path):
    points_m = [(0, 0), (0, 9), (9, 0), (0, -9)]
    world_path = make_graph_world(tmp_path, points_m, [(0, 1), (0, 2), (0, 3)]).path

    streetlore.world_remove(world_path, pano="n0")

    actual_headings_deg = streetlore.World(world_path).neighbours("n2")
    assert actual_headings_deg == pytest.approx({"n1": 315, "n3": 225}, abs=0.01)


@given(st.sets(st.integers(0, 79), max_size=79))
def test_removing_any_nodes_keeps_the_graph_strongly_connected(town, removed_nodes):
    removed_ids = {town.panoramas[node].id for node in removed_nodes}

    panoramas, links = remove_nodes(town.panoramas, town.links, removed_ids)

    edges = np.array([(link.source, link.target) for link in links], int).reshape(-1, 2)
    adjacency = csr_array((np.ones(len(edges)), edges.T), (len(panoramas),) * 2)
    assert len(panoramas) == 80 - len(removed_nodes)
    assert connected_components(adjacency, connection="strong")[0] == 1


def test_affected_routes_are_reported_and_rejected_by_the_environment(tmp_path):
    world_path = make_straight_world(tmp_path, 8).path
    jsonl_path, tsv_path = tmp_path / "routes.jsonl", tmp_path / "routes.tsv"
    records = [
        {"route_id": 5, "route_panoids": ["n0", "n1"]},
        {"id": 6, "route_panoids": ["n2", "n3"]},
    ]
    jsonl_path.write_text("\n".join(map(json.dumps, records)))
    tsv_path.write_text("4\t0\t40\t-74\t0\t9\tn0\tGo\n4\t1\t40\t-74\t0\t9\tn3\t\n")

    for path, expected_route_id in ((jsonl_path, "6"), (tsv_path, "4")):
        result = run_cli_json("world", "remove", world_path, "--pano=n3", "--routes", path)
        assert result["routes"] == [{"file": str(path), "route": expected_route_id, "pano": "n3"}]
    with pytest.raises(streetlore.InputError, match=r"route 4 \w+ .*'n3', which was taken down"):
        gymnasium.make("streetlore/Waypoints-v0", world=world_path, routes=tsv_path)


def test_removing_over_half_requires_yes_for_a_bbox_but_not_for_ids(tmp_path):
    command = ("world", "remove", make_straight_world(tmp_path, 20).path)
    bbox_options = ("--bbox", format_bbox(-5, 105))
    assert "--yes" in run_cli_error(*command, *bbox_options)
    assert len(run_cli_json(*command, *bbox_options, "--dry-run")["removed"]) == 11
    assert run_cli_json(*command, *bbox_options, "--yes")["panoramas"] == 9
    assert run_cli_json(*command, *bbox_options)["removed"] == []
    assert run_cli_json(*command, *(f"--pano=n{node}" for node in range(11, 19)))["panoramas"] == 1


def test_empty_bbox_is_an_error_that_detects_swapped_axes(tmp_path):
    command = ("world", "remove", make_straight_world(tmp_path, 8).path, "--bbox")
    west, south, east, north = format_bbox(5, 25).split(",")
    swapped_bbox = f"{south},{west},{north},{east}"
    assert "swapped it would contain 2" in run_cli_error(*command, swapped_bbox)
    assert "nothing was taken down" in run_cli_error(*command, format_bbox(500, 600))
