"""Importing frames of a video along a GPX track."""

import numpy as np
import pytest
from helpers import run_cli_error, run_cli_json
from importer_inputs import TRACK_SPEED_M_PER_S, TRACK_START, measure_distances_m, write_gpx

import streetlore

FRAME_COUNT = 200
FRAMES_PER_S = TRACK_SPEED_M_PER_S  # The camera moves 1 m per frame.


def write_video(path, width_px=128, height_px=64):
    """Write a video in which each frame's grey level equals its index."""
    av = pytest.importorskip("av")
    with av.open(str(path), "w") as container:
        container.metadata["creation_time"] = f"{TRACK_START:%Y-%m-%dT%H:%M:%SZ}"
        stream = container.add_stream("mpeg4", rate=FRAMES_PER_S, width=width_px, height=height_px)
        stream.codec_context.qmax = 2
        for frame_index in range(FRAME_COUNT):
            pixels = np.full((height_px, width_px, 3), frame_index, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return path


@pytest.mark.slow
@pytest.mark.parametrize("spacing_m", [10, 70])
def test_frames_are_sampled_by_distance(tmp_path, spacing_m):
    world_path, video_path = tmp_path / "world", write_video(tmp_path / "ride.mp4")
    command = ("world", "import", world_path, video_path, "--every", spacing_m)
    assert "--gpx" in run_cli_error(*command)
    command += ("--gpx", write_gpx(tmp_path / "track.gpx", range(0, 50, 10)))

    run_cli_json(*command)

    distances_m = measure_distances_m(world_path)
    assert list(distances_m.values()) == pytest.approx(range(0, FRAME_COUNT, spacing_m), abs=1.01)
    images = streetlore.Pictures(streetlore.World(world_path))
    for pano_id, distance_m in distances_m.items():
        assert images.picture(pano_id, 16).mean() == pytest.approx(distance_m, abs=4)
    assert run_cli_json(*command)["imported"] == 0
    message = run_cli_error(*command, "--start", "2023-07-01T08:00:00Z")
    assert "covers 2024-07-01 08:00:00" in message


def test_rectilinear_video_and_playlist_are_rejected(tmp_path):
    gpx_path = write_gpx(tmp_path / "track.gpx", [0, 20])
    video_path = write_video(tmp_path / "ride.mp4", width_px=64, height_px=48)
    command = ("world", "import", tmp_path / "world", video_path, "--gpx", gpx_path)

    assert "aspect ratio 2:1" in run_cli_error(*command)
    video_path.write_text("#EXTM3U\nother.ts\n")
    assert "cannot be read" in run_cli_error(*command)
