import sqlite3
from contextlib import closing

import pytest
from helpers import make_straight_world, run_cli_error, run_cli_json, write_graph

import streetlore


def execute_sql(world_path, statement):
    with closing(sqlite3.connect(world_path / "world.sqlite")) as database, database:
        database.execute(statement)


def test_manhattan_has_every_node_and_link_and_supports_lookup_by_id(manhattan):
    panorama = manhattan["HgFMRzAguxKiBHkwCQ_TgQ"]

    assert (len(manhattan), len(manhattan.links)) == (29_641, 61_319)
    assert (panorama.lat, panorama.lon, panorama.heading_deg) == (40.742253, -73.991273, 117)
    assert list(manhattan.neighbours(panorama.id).items()) == [
        ("dRcwDM5CITnKzxelOixO2Q", 297),
        ("AGwvReblmTW0nwYN1uuyjA", 118),
    ]


def test_fingerprint_depends_on_content_and_not_on_path(tmp_path):
    original = make_straight_world(tmp_path / "original")
    duplicate = make_straight_world(tmp_path / "duplicate")
    stretched = make_straight_world(tmp_path / "stretched", step_m=10.02)

    assert original.fingerprint == duplicate.fingerprint != stretched.fingerprint


def test_graph_import_is_idempotent_and_rejects_a_different_graph(tmp_path):
    world = make_straight_world(tmp_path)
    other_graph = write_graph(tmp_path / "other", [(0, 0), (0, 90)], [(0, 1)])

    assert run_cli_json("world", "import", world.path, tmp_path / "g")["imported"] == 0
    assert "different world" in run_cli_error("world", "import", world.path, other_graph)
    assert "different world" in run_cli_error("world", "paint", world.path, "--graph", other_graph)
    assert streetlore.World(world.path).fingerprint == world.fingerprint


def test_unknown_id_error_suggests_the_closest_id(tmp_path):
    with pytest.raises(streetlore.InputError, match="Did you mean 'n12'"):
        make_straight_world(tmp_path)["N12"]


def test_world_list_returns_every_panorama_field_in_order(tmp_path):
    world = make_straight_world(tmp_path, count=3)

    listings = streetlore.world_list(world)["panoramas"]

    assert [list(listing.items()) for listing in listings] == [
        list(panorama._asdict().items()) for panorama in world.panoramas
    ]


def test_missing_foreign_and_corrupt_databases_are_rejected(tmp_path):
    assert "no such world" in run_cli_error("world", "info", tmp_path / "missing")
    assert "not a world" in run_cli_error("world", "info", tmp_path)
    execute_sql(tmp_path, "CREATE TABLE cities (name)")
    assert "did not make this" in run_cli_error("world", "info", tmp_path)
    (tmp_path / "world.sqlite").write_bytes(b"not a database" * 99)
    assert "corrupt" in run_cli_error("world", "info", tmp_path)


def test_newer_format_is_neither_read_nor_overwritten(tmp_path):
    world = make_straight_world(tmp_path)
    execute_sql(world.path, "PRAGMA user_version = 99")

    assert "Upgrade Streetlore" in run_cli_error("world", "info", world.path)
    assert "Upgrade Streetlore" in run_cli_error("world", "paint", world.path)


def test_stored_link_with_out_of_range_target_is_rejected_on_opening(tmp_path):
    world = make_straight_world(tmp_path)
    execute_sql(world.path, "UPDATE links SET target = 4000 WHERE rowid = 1")

    assert "a link is out of range" in run_cli_error("world", "info", world.path)


def test_imported_link_to_unknown_id_is_reported_by_line_and_creates_no_world(tmp_path):
    graph_directory = write_graph(tmp_path / "graph", [(0, 0), (0, 9)], [(0, 1)])
    with (graph_directory / "links.txt").open("a") as links_file:
        links_file.write("n0,90,unknown\n")

    message = run_cli_error("world", "import", tmp_path / "world", graph_directory)

    assert "links.txt, line 3" in message
    assert "'unknown'" in message
    assert not (tmp_path / "world").exists()
