from collections import defaultdict

import numpy as np
import pytest
from helpers import run_cli_error

from streetlore.tasks.locate.data import read_examples

# Metres per degree at Manhattan's latitude.
METRES_PER_DEG_LON = 84_300
METRES_PER_DEG_LAT = 111_000


def test_score_names_each_invalid_point(labelled_path, write_points):
    points_path = write_points(
        (1, "a", 0.5, 0.5), (1, "a", 0.5, 0.5), (1, "c", 0.5, 0.5), (2, "d", 930, 400)
    )

    message = run_cli_error("locate", "score", labelled_path, points_path)

    assert "repeated points: 1 (1 at a)" in message
    assert "no labelled example: 1" in message
    assert "outside the picture" in message
    assert "with no point: 1 (1 -b)" in message


def test_score_names_each_invalid_example(write_records, make_record, write_points):
    records = [
        make_record(1, " .", main=("a", 0, 0)),
        make_record(2, "a" * 2001, main=("a", 0, 0)),
        make_record(3, main=("a", 2, 0)),
    ]

    message = run_cli_error("locate", "score", write_records("bad.jsonl", records), write_points())

    assert "2,000 characters: 2 (1, 2)" in message
    assert "0 to 1: 1 (3 main)" in message


@pytest.mark.parametrize("sentence", [" ", "a " * 1001], ids=["blank", "too long"])
def test_ask_rejects_invalid_sentence(world_path, tmp_path, sentence):
    message = run_cli_error(
        "locate", "ask", world_path, "--pano=p00001", sentence, "--out", tmp_path / "heatmap.png"
    )

    assert "1 to 2,000 characters" in message


def test_bearings_of_touchdown_labels_intersect(data_directory, manhattan):
    rays_by_route = defaultdict(list)
    for example in read_examples(data_directory / "touchdown/unseen_dev.jsonl"):
        if example.pano_id in manhattan:
            panorama = manhattan[example.pano_id]
            bearing_deg = panorama.heading_deg + 360 * example.x - 180
            rays_by_route[example.route_id].append(
                (panorama.lon * METRES_PER_DEG_LON, panorama.lat * METRES_PER_DEG_LAT, bearing_deg)
            )

    errors_deg = []
    for rays in (np.array(rays) for rays in rays_by_route.values() if len(rays) == 3):
        origins_m = rays[:, :2] - rays[0, :2]
        directions = np.exp(1j * np.radians(90 - rays[:, 2]))  # East + i north.
        normals = np.column_stack([directions.imag, -directions.real])
        intersection_m = np.linalg.lstsq(normals, (normals * origins_m).sum(axis=1))[0]
        offsets_m = (intersection_m - origins_m) @ (1, 1j)
        errors_deg.append(np.abs(np.angle(offsets_m / directions, deg=True)).mean())

    assert np.median(errors_deg) < 1
