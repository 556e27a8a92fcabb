"""No output replaces a user's file, and a failed write preserves the old file and names it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from helpers import (
    limit_file_size,
    mark_reviewed,
    run_cli,
    run_cli_error,
    run_cli_json,
    snapshot_directory,
    write_drive,
)
from maps import STREETS, draw_mask, to_lon_lat, write_tiff
from PIL import Image
from surveys import simulate_junctions, write_columns

import streetlore
from streetlore.api.corpus import RouteDraft, append_route
from streetlore.formats.outputs import OutputFile
from streetlore.views.media import save_video

pytestmark = pytest.mark.slow

# Each command, with {} for its output. Repeating one gives a file of the same size.
COMMAND_BY_OUTPUT = {
    **{
        f"objects.{suffix}": "geotag solve rays.csv --out {}"
        for suffix in ("geojson", "gpkg", "csv", "osm")
    },
    **{
        f"plot.{suffix}": "geotag solve rays.csv --out other.csv --plot {}"
        for suffix in ("png", "svg", "pdf")
    },
    **{
        f"roads.{suffix}": "roads run mask.tif --binary --method segment --out {}"
        for suffix in ("geojson", "gpkg", "osm")
    },
    **{
        f"view.{suffix}": "world view town --pano p00001 --heading 0 --out {}"
        for suffix in ("png", "jpg")
    },
    "above/images/town.tif": "roads generate town --out above --pixel-size 2",
    "routes.jsonl": "follow generate town --routes 20 --shortest 4 --out {}",
    "spots.jsonl": "locate generate town --examples 20 --out {}",
}


@pytest.fixture
def input_directory(village, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(village.path, "town", ignore=shutil.ignore_patterns("cache"))
    write_columns(tmp_path / "rays.csv", simulate_junctions(0)[0])
    write_tiff(tmp_path / "mask.tif", draw_mask(STREETS))
    return tmp_path


def write_layer(path, name):
    points = shapely.to_wkb(shapely.points([(1, 2), (3, 4)]))
    pyogrio.raw.write(
        path, points, [np.array([1, 2])], ["n"], layer=name, geometry_type="Point", crs="EPSG:4326"
    )


@pytest.mark.usefixtures("input_directory")
@pytest.mark.parametrize("name", COMMAND_BY_OUTPUT)
def test_output_is_repeatable_but_replaces_no_changed_or_foreign_file(name):
    command, path = COMMAND_BY_OUTPUT[name].format(name).split(), Path(name)
    run_cli_json(*command)
    run_cli_json(*command)

    path.write_bytes(b"someone's work")
    assert name in run_cli_error(*command)
    path.with_name(f".{path.name}.streetlore").unlink()
    assert "--overwrite" in run_cli_error(*command)
    assert path.read_bytes() == b"someone's work"

    run_cli_json(*command, "--overwrite")
    assert path.stat().st_size > 100


@pytest.mark.parametrize("name", COMMAND_BY_OUTPUT)
def test_write_that_fails_in_its_last_bytes_retains_the_old_file(input_directory, name):
    command, path = COMMAND_BY_OUTPUT[name].format(name).split(), Path(name)
    run_cli_json(*command)
    expected = path.read_bytes()

    for missing_bytes in (2, min(3000, len(expected) // 2)):
        with limit_file_size(len(expected) - missing_bytes):
            message = run_cli_error(*command)
        assert name in message or "other.csv" in message
        assert path.read_bytes() == expected
    assert not list(input_directory.rglob(".partial-*"))


@pytest.mark.parametrize("name", ["film.gif", "film.webp", "film.mp4"])
def test_video_write_that_fails_in_its_last_bytes_retains_the_old_file(tmp_path, name):
    pixels = np.random.default_rng(0).integers(256, size=(5, 64, 64, 3), dtype=np.uint8)
    output = OutputFile(tmp_path / name)
    save_video(output, map(Image.fromarray, pixels), 10)
    expected = output.path.read_bytes()

    for missing_bytes in (2, 200, 3000):
        with (
            limit_file_size(len(expected) - missing_bytes),
            pytest.raises((OSError, streetlore.InputError), match=name),
        ):
            save_video(output, map(Image.fromarray, pixels), 10)
        assert output.path.read_bytes() == expected


@pytest.mark.usefixtures("input_directory")
def test_geopackage_retains_other_layers_and_protects_a_modified_output_layer():
    solve_command, trace_command = (
        COMMAND_BY_OUTPUT[name].format("city.gpkg").split()
        for name in ("objects.gpkg", "roads.gpkg")
    )
    write_layer("city.gpkg", "parcels")
    for command in (solve_command, trace_command, solve_command, trace_command):
        run_cli_json(*command)
    write_layer("city.gpkg", "notes")
    object_count = run_cli_json(*solve_command)["objects"]

    assert set(pyogrio.list_layers("city.gpkg")[:, 0]) == {"parcels", "notes", "objects", "roads"}
    layer_info = pyogrio.read_info("city.gpkg", "objects")
    assert (layer_info["features"], layer_info["capabilities"]["fast_spatial_filter"]) == (
        object_count,
        True,
    )

    with closing(sqlite3.connect("city.gpkg")) as database, database:
        database.execute("DELETE FROM objects WHERE fid = 1")
    assert "layer 'objects' has been changed" in run_cli_error(*solve_command)
    run_cli_json(*solve_command, "--overwrite")
    assert pyogrio.read_info("city.gpkg", "parcels")["features"] == 2

    Path("city.gpkg-wal").touch()
    assert "another program" in run_cli_error(*solve_command)


@pytest.mark.usefixtures("input_directory")
def test_adding_a_geopackage_layer_is_atomic_at_any_file_size_limit():
    command = COMMAND_BY_OUTPUT["objects.gpkg"].format("city.gpkg").split()
    write_layer("city.gpkg", "parcels")
    original_content = Path("city.gpkg").read_bytes()
    run_cli_json(*command)
    for size_bytes in range(len(original_content), Path("city.gpkg").stat().st_size, 7000):
        Path("city.gpkg").write_bytes(original_content)
        with limit_file_size(size_bytes):
            assert "city.gpkg" in run_cli_error(*command)
        assert Path("city.gpkg").read_bytes() == original_content


def test_inputs_worlds_and_linked_originals_are_never_overwritten(input_directory):
    run_cli_json("world", "import", "linked", write_drive(input_directory / "photos", 2), "--link")
    run_cli_json("world", "import", "stored", "photos")
    run_cli_json("reason", "generate", "--out", "nlvr", "--groups", 1, "--no-sheets")
    Path("alias.csv").symlink_to("rays.csv")
    Path("nlvr/train/votes.csv").write_text("key,value")
    stored_photo = next(Path("stored/images").iterdir())
    expected_snapshot = snapshot_directory(input_directory)

    for command in (
        "world view linked --pano shot_0 --heading 0 --out photos/shot_1.jpg",
        f"world view linked --pano shot_0 --heading 0 --out {stored_photo}",
        "geotag solve rays.csv --out rays.csv",
        "geotag solve rays.csv --out alias.csv",
        "roads generate town --out stored",
        "reason run nlvr/train --out nlvr/train/votes.csv",
    ):
        assert "written over" in run_cli_error(*command.split(), "--overwrite")
    assert snapshot_directory(input_directory) == expected_snapshot


def test_directions_written_on_the_page_are_not_replaced(input_directory):
    world, corpus = streetlore.World("town"), input_directory / "town-corpus.jsonl"
    command = COMMAND_BY_OUTPUT["routes.jsonl"].format(corpus.name).split()
    run_cli_json(*command)
    ids = ["p00001", next(iter(world.neighbours("p00001")))]
    draft = RouteDraft(
        pano_ids=ids,
        start_heading_deg=0,
        end_heading_deg=0,
        directions="Go on.",
        description="The door.",
        target_angles_deg={ids[1]: (0, 0)},
    )
    append_route(corpus, world, draft)

    assert "has been changed" in run_cli_error(*command)
    assert "Go on." in corpus.read_text()


def test_edit_made_while_the_command_runs_is_retained(tmp_path):
    output = OutputFile(tmp_path / "a.csv")
    output.write_bytes(b"first")
    output.require_replaceable()
    output.path.write_bytes(b"edited")
    with pytest.raises(streetlore.InputError, match="has been changed"):
        output.write_bytes(b"second")
    assert output.path.read_bytes() == b"edited"


def test_export_replaces_only_an_unchanged_earlier_export(input_directory):
    run_cli_json("world", "import", "w", write_drive(input_directory / "photos", 3))
    command = (
        "world",
        "export",
        mark_reviewed(input_directory / "w"),
        "upload",
        "--form",
        "photos",
    )
    run_cli_json(*command)
    Path("upload/.DS_Store").write_text("hidden")
    run_cli_json("world", "remove", "w", "--pano", "shot_1")
    run_cli_json(*command)
    assert snapshot_directory(Path("upload")).keys() == {".DS_Store", "shot_0.jpg", "shot_2.jpg"}

    expected = snapshot_directory(Path("upload"))
    with limit_file_size(500):
        assert "upload" in run_cli_error(*command)
    assert snapshot_directory(Path("upload")) == expected

    Path("upload/shot_0.jpg").write_text("retouched")
    assert "--overwrite" in run_cli_error(*command)
    run_cli_json(*command, "--overwrite")
    run_cli_json("world", "import", "w", "upload/shot_2.jpg", "--link")
    Path("upload/notes.txt").write_text("mine")
    assert run_cli(*command, "--overwrite")[0] == 2
    assert Path("upload/notes.txt").read_text() == "mine"
    assert not list(input_directory.glob(".partial-*"))


def test_export_is_not_replaced_by_a_preview_another_world_or_an_earlier_copy(input_directory):
    run_cli_json("world", "import", "w", write_drive(input_directory / "photos", 3))
    shutil.copytree(mark_reviewed(input_directory / "w"), "backup")
    run_cli_json("world", "remove", "w", "--pano", "shot_1")
    run_cli_json("world", "export", "w", "out")
    expected = snapshot_directory(Path("out"))

    assert "a later version" in run_cli_error("world", "export", "backup", "out")
    assert "--overwrite" in run_cli_error("world", "export", "town", "out")
    assert "not a preview" in run_cli_error("world", "blur", "w", "--preview-directory", "out")
    assert snapshot_directory(Path("out")) == expected


def test_original_is_protected_after_its_link_has_ended(input_directory):
    run_cli_json("world", "import", "w", write_drive(input_directory / "photos", 3), "--link")
    mark_reviewed(input_directory / "w", "shot_0,2,2,20,20")
    run_cli_json("world", "remove", "w", "--pano", "shot_1")
    for name in ("shot_0", "shot_1"):
        command = f"world view w --pano shot_2 --heading 0 --out photos/{name}.jpg --overwrite"
        assert "is the original" in run_cli_error(*command.split())


@pytest.mark.usefixtures("input_directory")
def test_result_layer_in_a_geopackage_is_scored_against_its_other_layers():
    truth = shapely.points(simulate_junctions(0)[1][:, ::-1])
    roads = [shapely.LineString([to_lon_lat(*point) for point in STREETS[0]])]
    for name, shapes in (("Point", truth), ("LineString", roads)):
        pyogrio.raw.write(
            "city.gpkg",
            shapely.to_wkb(shapes),
            [],
            [],
            layer=f"true {name}",
            geometry_type=name,
            crs="EPSG:4326",
        )
    object_count = run_cli_json(*COMMAND_BY_OUTPUT["objects.gpkg"].format("city.gpkg").split())[
        "objects"
    ]
    length_km = run_cli_json(*COMMAND_BY_OUTPUT["roads.gpkg"].format("city.gpkg").split())[
        "length_km"
    ]

    scores = run_cli_json("geotag", "score", "city.gpkg", "city.gpkg")
    assert (scores["truth"], scores["found"]) == (len(truth), object_count)
    scores = run_cli_json("roads", "score", "city.gpkg", "city.gpkg")
    assert (scores["truth_km"], scores["found_km"]) == pytest.approx((0.3, length_km), abs=0.005)
