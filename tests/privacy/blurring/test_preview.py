import csv
import signal
from contextlib import nullcontext

import numpy as np
import pytest
from helpers import (
    offset_lat_lon,
    run_cli,
    run_cli_error,
    run_cli_json,
    snapshot_directory,
    write_photo,
)
from PIL import Image
from privacy.helpers import compute_sharpness, read_photo_pixels

import streetlore
from streetlore.world.records import BlurBox, BlurSearch


def find_fixed_boxes(panorama, *_):
    """Stand in for `search_photo`: return one box to blur and one uncertain box."""
    blurred, uncertain = (
        BlurBox(panorama.id, "head", left, 0.25, left + 0.25, 0.5) for left in (0.125, 0.5)
    )
    return [blurred], BlurSearch("faces-plates", (uncertain,))


def patch_search(monkeypatch, search_photo):
    monkeypatch.setattr(
        "streetlore.privacy.detection.search.open_search", lambda *_: nullcontext(search_photo)
    )


@pytest.mark.slow
def test_edited_preview_blurs_labelled_plates_except_deleted_rows(data_directory, tmp_path):
    plates_directory = data_directory / "labelled/plates"
    with (plates_directory / "boxes.csv").open() as file:
        plates_px = {
            filename.removesuffix(".jpg"): [int(edge) for edge in box_px]
            for filename, *box_px in list(csv.reader(file))[1::60]
        }
    for index, pano_id in enumerate(plates_px):
        pixels = np.asarray(Image.open(plates_directory / f"{pano_id}.jpg").convert("RGB"))
        write_photo(tmp_path / f"photos/{pano_id}.jpg", pixels, offset_lat_lon(0, 9 * index))
    world_path, preview_directory = tmp_path / "world", tmp_path / "preview"
    run_cli_json("world", "import", world_path, tmp_path / "photos")
    files_before = snapshot_directory(world_path)
    originals = {pano_id: read_photo_pixels(world_path, pano_id) for pano_id in plates_px}
    command = ("world", "blur", world_path)

    assert run_cli_json(*command, "--preview-directory", preview_directory)["previewed"] == 3
    assert snapshot_directory(world_path) == files_before
    assert {path.stem for path in preview_directory.glob("*.jpg")} == plates_px.keys()

    deleted_id, boxes_path = next(iter(plates_px)), preview_directory / "boxes.csv"
    rows = boxes_path.read_text().splitlines()
    retained_rows = [row for row in rows if not row.startswith(deleted_id) or "searched" in row]
    boxes_path.write_text("\n".join(retained_rows))
    assert run_cli_json(*command, "--boxes", boxes_path)["blurred"] == 3
    assert run_cli_json(*command)["passed_over"] == 3

    np.testing.assert_array_equal(read_photo_pixels(world_path, deleted_id), originals[deleted_id])
    del plates_px[deleted_id]
    for pano_id, (left, top, right, bottom) in plates_px.items():
        original, blurred = originals[pano_id], read_photo_pixels(world_path, pano_id)
        plate = np.s_[top:bottom, left:right]
        assert compute_sharpness(blurred[plate]) < compute_sharpness(original[plate]) / 6
        assert (np.abs(blurred - original).max(axis=-1) > 8).mean() < 0.12


def test_preview_round_trips_a_box_across_the_seam(noise_world_path, boxes_path, tmp_path):
    command = ("world", "blur", noise_world_path, "--no-detect", "--boxes", boxes_path)

    run_cli_json(*command, "--preview-directory", tmp_path / "preview")

    assert "a,230,40,30,90,review" in (tmp_path / "preview/boxes.csv").read_text().splitlines()
    preview = np.asarray(Image.open(tmp_path / "preview/a.jpg"))
    added_red = (preview - read_photo_pixels(noise_world_path, "a"))[40, :, 0]  # The top outline.
    assert added_red[[10, 240]].mean() > added_red[60:200].mean() + 15
    assert run_cli_json("world", "info", noise_world_path)["unblurred"] == 2


def test_preview_directory_may_not_hold_originals_or_be_in_the_world(
    noise_world_path, noise_directory, boxes_path
):
    command = ("world", "blur", noise_world_path, "--no-detect", "--boxes", boxes_path)
    for directory in (noise_directory, noise_world_path / "preview"):
        message = run_cli_error(*command, "--preview-directory", directory)
        assert str(directory) in message
        assert "directory" in message


def test_preview_boxes_apply_only_to_their_own_photos_for_any_id(tmp_path, monkeypatch):
    patch_search(monkeypatch, find_fixed_boxes)
    pano_ids = ["#1 car", "car ", "0007", "=1+1"]
    for world_name, grey_level in (("world", 90), ("other", 160)):
        photo_directory = tmp_path / f"{world_name}-photos"
        for index, pano_id in enumerate(pano_ids):
            pixels = np.full((32, 64, 3), grey_level + index, np.uint8)
            write_photo(photo_directory / f"{pano_id}.jpg", pixels, offset_lat_lon(0, 9 * index))
        run_cli_json("world", "import", tmp_path / world_name, photo_directory)
    run_cli_json("world", "blur", tmp_path / "world", "--preview-directory", tmp_path / "preview")
    boxes_path = tmp_path / "preview/boxes.csv"
    boxes_path.write_text(boxes_path.read_text().replace("0007,", "7,"))  # As a spreadsheet does.

    message = run_cli_error("world", "blur", tmp_path / "other", "--boxes", boxes_path)
    run_cli_json("world", "blur", tmp_path / "world", "--boxes", boxes_path, "--no-detect")

    assert "another picture" in message
    world = streetlore.World(tmp_path / "world")
    for pano_id in pano_ids:
        actual = (world.blurs_by_id[pano_id], world.blur_searches[pano_id])
        assert actual == find_fixed_boxes(world[pano_id])


def test_interrupted_preview_leaves_no_files(noise_world_path, tmp_path, monkeypatch):
    def interrupt_second_search(panorama, *_):
        if panorama.id == "b":
            raise KeyboardInterrupt
        return find_fixed_boxes(panorama)

    patch_search(monkeypatch, interrupt_second_search)
    preview_directory = tmp_path / "preview"

    exit_code, _, _ = run_cli(
        "world", "blur", noise_world_path, "--preview-directory", preview_directory
    )

    assert exit_code == 128 + signal.SIGINT
    assert snapshot_directory(preview_directory) == {}
