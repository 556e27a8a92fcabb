"""Recognising StreetLearn releases, and applying a later one."""

import shutil
import sqlite3
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from helpers import offset_lat_lon, run_cli_error, run_cli_json, snapshot_directory
from PIL import Image

import streetlore

STREET_VIEW_IDS = [f"pano{node:017d}A" for node in range(8)]
MIXED_IDS = [*STREET_VIEW_IDS[:7], "custom_id"]
BLURRED_GREY = 255


def write_release(
    directory, nodes=range(8), blurred_nodes=(), pano_ids=STREET_VIEW_IDS, city="manhattan"
):
    """Write a TSV release of `nodes`. An image's grey level is 20 * node, or `BLURRED_GREY`."""
    image_directory = directory / f"jpegs_{directory.name}"
    image_directory.mkdir(parents=True)
    node_rows = ["pano_id\tcoords.lat\tcoords.lng\theading_deg\tpano_date"]
    for node in nodes:
        lat, lon = offset_lat_lon(0, 10 * node)
        node_rows.append(f"{pano_ids[node]}\t{lat}\t{lon}\t0\t2018-06")
        grey_level = BLURRED_GREY if node in blurred_nodes else 20 * node
        Image.new("L", (64, 32), grey_level).save(image_directory / f"{pano_ids[node]}.jpg")
    link_rows = ["\t".join(pair) for edge in pairwise(pano_ids) for pair in (edge, edge[::-1])]
    (directory / f"{city}_metadata_nodes.tsv").write_text("\n".join(node_rows))
    (directory / f"{city}_metadata_links.tsv").write_text("\n".join(link_rows))
    return directory


def read_grey_levels(world_path):
    world = streetlore.World(world_path)
    images = streetlore.Pictures(world)
    return [round(np.mean(images.picture(panorama.id, 16))) for panorama in world.panoramas]


def downgrade_to_format_3(world_path, *statements):
    """Remove what format 4 added to the database of `world_path`, then run the SQL `statements`."""
    with closing(sqlite3.connect(world_path / "world.sqlite")) as database:
        database.executescript(
            """DROP TABLE release_members;
            PRAGMA user_version = 3;
            UPDATE meta SET value = '{}' WHERE key = 'releases';
            UPDATE panoramas SET release = NULL;
            ALTER TABLE panoramas DROP COLUMN position_source;
            ALTER TABLE panoramas DROP COLUMN perceptual_hash;"""
        )
        database.executescript(";".join(statements))


@pytest.fixture
def world_path(tmp_path):
    """A world imported from the release `tmp_path / "manhattan_2021"`."""
    path = tmp_path / "world"
    result = run_cli_json("world", "import", path, write_release(tmp_path / "manhattan_2021"))
    assert (result["photos"], result["unblurred"]) == (8, 0)
    return path


def test_one_foreign_id_makes_all_images_unblurred_also_in_a_format_3_world(tmp_path):
    world_path = tmp_path / "world"
    release_path = write_release(tmp_path / "manhattan_2021", pano_ids=MIXED_IDS)
    assert run_cli_json("world", "import", world_path, release_path)["unblurred"] == 8

    downgrade_to_format_3(
        world_path,
        "UPDATE panoramas SET provider = 'streetlearn', blurred = 'source', credit = 'Google'",
    )

    panoramas = streetlore.World(world_path).panoramas
    assert {(panorama.blurred, panorama.credit) for panorama in panoramas} == {(None, None)}
    assert "world blur" in run_cli_error("world", "export", world_path, tmp_path / "export")


def test_later_release_is_applied_and_earlier_release_changes_nothing(world_path, tmp_path):
    later_path = write_release(
        tmp_path / "manhattan_2022", [0, 1, 2, 4, 5, 6, 7], blurred_nodes=[1, 6]
    )
    image_directory = later_path / "jpegs_manhattan_2022"
    withheld_path = shutil.move(image_directory / f"{STREET_VIEW_IDS[6]}.jpg", tmp_path)

    result = run_cli_json("world", "import", world_path, later_path)
    assert (result["imported"], result["removed"]) == (1, 1)
    assert read_grey_levels(world_path) == [0, BLURRED_GREY, 40, 80, 100, 120, 140]

    shutil.move(withheld_path, image_directory)
    assert run_cli_json("world", "import", world_path, later_path)["imported"] == 1
    assert read_grey_levels(world_path) == [0, BLURRED_GREY, 40, 80, 100, BLURRED_GREY, 140]
    assert len(list(world_path.glob("images/*"))) == 6

    expected_snapshot = snapshot_directory(world_path)
    for release_path in (tmp_path / "manhattan_2021", later_path):
        assert run_cli_json("world", "import", world_path, release_path)["imported"] == 0
    assert snapshot_directory(world_path) == expected_snapshot


def test_removing_over_half_of_the_panoramas_requires_confirmation(world_path, tmp_path):
    command = ("world", "import", world_path, write_release(tmp_path / "manhattan_2022", range(3)))

    assert "--yes" in run_cli_error(*command)
    assert len(streetlore.World(world_path)) == 8
    assert run_cli_json(*command, "--yes")["removed"] == 5


def test_release_of_another_dataset_removes_nothing(world_path, tmp_path):
    subset_path = write_release(
        tmp_path / "manhattan_touchdown_2022", range(6), city="manhattan_touchdown"
    )

    assert run_cli_json("world", "import", world_path, subset_path)["panoramas"] == 8


@pytest.mark.parametrize(
    ("release_name", "is_stored_year_known"),
    [("manhattan_2022", False), ("again/manhattan_2021", True), ("manhattan", True)],
)
def test_changes_of_unknown_order_require_confirmation(
    world_path, tmp_path, release_name, is_stored_year_known
):
    if not is_stored_year_known:
        downgrade_to_format_3(world_path)
    release_path = write_release(tmp_path / release_name, range(7), blurred_nodes=[2])
    command = ("world", "import", world_path, release_path)

    assert "nothing shows that it is a later release" in run_cli_error(*command)
    assert run_cli_json(*command, "--yes")["removed"] == 1
    assert read_grey_levels(world_path) == [0, 20, BLURRED_GREY, 60, 80, 100, 120]


def test_reimport_records_the_release_year_of_a_format_3_world(world_path, tmp_path):
    downgrade_to_format_3(world_path)
    assert run_cli_json("world", "import", world_path, tmp_path / "manhattan_2021")["imported"] == 0

    later_path = write_release(tmp_path / "manhattan_2022", range(7), blurred_nodes=[2])

    assert run_cli_json("world", "import", world_path, later_path)["removed"] == 1


@pytest.mark.parametrize("export_format", ["streetlore", "streetlearn", "photos"])
def test_street_view_images_cannot_be_exported(world_path, tmp_path, export_format):
    export_path = tmp_path / "export"
    options = ("--form", export_format, "--licence", "CC0-1.0")
    command = ("world", "export", world_path, export_path, *options)

    assert "forbids passing them on" in run_cli_error(*command)
    assert not export_path.exists()

    if export_format != "photos":
        run_cli_json(*command, "--no-pictures")
        result = run_cli_json("world", "import", tmp_path / "copy", export_path)
        assert (result["kind"], result["panoramas"], result["links"]) == ("graph", 8, 14)
        assert not list(export_path.rglob("*.jpg"))


def test_update_with_a_foreign_id_is_rejected(world_path, tmp_path):
    release_path = write_release(tmp_path / "manhattan_2022", pano_ids=MIXED_IDS)

    assert "'custom_id'" in run_cli_error("world", "import", world_path, release_path)


def test_update_with_moved_nodes_is_applied(world_path, tmp_path):
    reversed_ids = STREET_VIEW_IDS[:7][::-1]
    release_path = write_release(tmp_path / "manhattan_2022", range(7), pano_ids=reversed_ids)

    assert run_cli_json("world", "import", world_path, release_path)["removed"] == 1
