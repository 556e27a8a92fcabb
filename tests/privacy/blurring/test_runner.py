"""`world blur` with the real detectors."""

import json

import numpy as np
import py360convert
import pytest
from helpers import offset_lat_lon, run_cli_json, start_torchrun, write_photo
from privacy.helpers import PEDESTRIAN_HEAD, compute_sharpness, read_photo_pixels

import streetlore

pytestmark = pytest.mark.slow

PEDESTRIAN_LEGS = np.s_[230:300, 430:475]
BACKGROUND = np.s_[:120, :380]
HEAD_CENTRE_COLUMN = 454


def test_default_blurs_only_the_head_and_objects_mode_adds_the_body(
    data_directory, pedestrian_pixels, tmp_path
):
    world_path = tmp_path / "world"
    run_cli_json("world", "import", world_path, data_directory / "photos/pedestrian")
    (panorama,) = streetlore.World(world_path).panoramas
    command = ("world", "blur", world_path)

    assert run_cli_json(*command)["blurred"] == 1

    head_blurred = read_photo_pixels(world_path, panorama.id)
    head_sharpness = compute_sharpness(pedestrian_pixels[PEDESTRIAN_HEAD])
    assert compute_sharpness(head_blurred[PEDESTRIAN_HEAD]) < head_sharpness / 6
    assert np.abs(head_blurred - pedestrian_pixels)[BACKGROUND].mean() < 0.2
    assert np.abs(head_blurred - pedestrian_pixels)[PEDESTRIAN_LEGS].mean() < 0.2
    assert run_cli_json(*command)["passed_over"] == 1

    assert run_cli_json(*command, "--blur-regions", "objects")["blurred"] == 1

    body_blurred = read_photo_pixels(world_path, panorama.id)
    leg_sharpness = compute_sharpness(head_blurred[PEDESTRIAN_LEGS])
    assert compute_sharpness(body_blurred[PEDESTRIAN_LEGS]) < leg_sharpness / 3
    assert run_cli_json(*command, "--blur-regions", "objects")["passed_over"] == 1


def test_two_ranks_blur_heads_at_the_seam_and_at_the_nadir(pedestrian_pixels, tmp_path):
    world_path, photo_region = tmp_path / "world", np.s_[300:684, :512]
    seam_panorama = np.full((1024, 2048, 3), 120, np.uint8)
    seam_panorama[photo_region] = pedestrian_pixels
    write_photo(tmp_path / "photos/seam.jpg", np.roll(seam_panorama, -HEAD_CENTRE_COLUMN, axis=1))
    # The bottom face of the cube is the photo's right-hand square, with the person in its centre.
    cube_faces = {face: np.full((384, 384, 3), 120, np.uint8) for face in "FRBLU"}
    cube_faces["D"] = np.roll(pedestrian_pixels[:, 128:], -130, axis=1)
    nadir_panorama = py360convert.c2e(cube_faces, 1024, 2048, cube_format="dict").astype(np.uint8)
    write_photo(tmp_path / "photos/nadir.jpg", nadir_panorama, offset_lat_lon(0, 9))
    run_cli_json("world", "import", world_path, tmp_path / "photos")

    with start_torchrun("world", "blur", world_path, "--json", thread_count=1) as process:
        stdout, stderr = process.communicate()

    assert process.returncode == 0, stderr
    assert json.loads(stdout)["blurred"] == 2
    blurred_seam = np.roll(read_photo_pixels(world_path, "seam"), HEAD_CENTRE_COLUMN, axis=1)
    bottom_face = py360convert.e2c(read_photo_pixels(world_path, "nadir"), 384, cube_format="dict")[
        "D"
    ]
    blurred_nadir = np.pad(np.roll(bottom_face, 130, axis=1), ((0, 0), (128, 0), (0, 0)))
    head_sharpness = compute_sharpness(pedestrian_pixels[PEDESTRIAN_HEAD])
    for actual in (blurred_seam[photo_region], blurred_nadir):
        assert compute_sharpness(actual[PEDESTRIAN_HEAD]) < head_sharpness / 5
