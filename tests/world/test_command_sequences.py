"""Model-based tests: random sequences of commands, some killed, against the expected state.

Each photo has a unique wall colour and a unique face colour, so a file leaks an image if it
contains one of them. STREETLORE_TEST_SEQUENCES sets the number of sequences.
"""

import io
import itertools
import os
import random
import signal
import sys
import tempfile
import zipfile
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from helpers import offset_lat_lon, run_cli, write_photo
from PIL import Image

import streetlore
from streetlore.importers import ingestion
from streetlore.views.viewer import render_views

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="uses fork"),
    pytest.mark.filterwarnings("ignore:.*use of fork"),
]
SEQUENCE_COUNT = int(os.environ.get("STREETLORE_TEST_SEQUENCES", "6"))
REGRESSION_SEEDS = (209, 761)  # SIGTERM while a thread starts, and while a lock is acquired.
STEP_COUNT = 12
PHOTO_COUNT = 6
KILL_PROBABILITY = 0.35
MAX_KILL_STEP = 45  # About the number of file operations in a command.
APPROVAL_PROBABILITY = 0.8  # That a blur step also marks the photo as reviewed.
CACHE_FILL_PROBABILITY = 0.3  # After other steps, the view cache stays partly filled.
COLOUR_TOLERANCE = 5  # Per channel, for JPEG compression.
MAX_COINCIDENTAL_PIXEL_COUNT = 20
LENS = streetlore.Lens(24, 24, 90)
VIEW_HEADING_DEG = 300.0  # Faces the wall and the face.
# The audit events of operations on files, besides those of SQLite.
FILE_EVENTS = {"open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"}
SQLITE_EVENT = "sqlite3.connect/handle"
PANO_IDS = [f"shot_{index}" for index in range(PHOTO_COUNT)]
WALL_RGB = {pano_id: (30 + 35 * index, 20, 200) for index, pano_id in enumerate(PANO_IDS)}
FACE_RGB = {pano_id: (30 + 35 * index, 230, 20) for index, pano_id in enumerate(PANO_IDS)}


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    """For each id: its photo, a downscaled copy under another name, and a ZIP of the photo."""
    directory = tmp_path_factory.mktemp("sources")
    for index, pano_id in enumerate(PANO_IDS):
        noise = np.random.default_rng(index).integers(256, size=(8, 16), dtype=np.uint8)
        pixels = np.array(Image.fromarray(noise).resize((256, 128)).convert("RGB"))
        pixels[16:112, 16:144] = WALL_RGB[pano_id]
        pixels[48:80, 56:104] = FACE_RGB[pano_id]
        photo_path = write_photo(
            directory / f"{pano_id}.jpg", pixels, offset_lat_lon(0, 10 * index), heading_deg=5
        )
        downscaled = np.array(Image.fromarray(pixels).resize((192, 96)))
        write_photo(directory / f"small-{pano_id}.jpg", downscaled, offset_lat_lon(1, 10 * index))
        with zipfile.ZipFile(directory / f"{pano_id}.zip", "w") as archive:
            archive.write(photo_path, photo_path.name)
    return directory


def read_pixels(path):
    """Return (N, 3) the non-black pixels of `path`, as an image if possible, else as raw RGBA."""
    content = path.read_bytes()
    pixels = np.frombuffer(content[: len(content) // 4 * 4], np.uint8).reshape(-1, 4)[:, :3]
    with suppress(OSError):
        pixels = np.array(Image.open(io.BytesIO(content)).convert("RGB")).reshape(-1, 3)
    return pixels[pixels.any(axis=1)].astype(np.int16)


def find_colours(directory):
    """Return the wall and face colours that any file under `directory` contains."""
    colours = set()
    for pixels in (read_pixels(path) for path in directory.rglob("*") if path.is_file()):
        for rgb in (*WALL_RGB.values(), *FACE_RGB.values()):
            is_match = np.abs(pixels - rgb).max(axis=1, initial=0) < COLOUR_TOLERANCE
            if is_match.sum() > MAX_COINCIDENTAL_PIXEL_COUNT:
                colours.add(rgb)
    return colours


def run_in_fork(function):
    """Return the pid of a child process that calls `function`, and exits with 1 if it raises."""
    if (pid := os.fork()) == 0:
        exit_code = 1
        try:
            function()
            exit_code = 0
        finally:
            os._exit(exit_code)
    return pid


def wait_for_exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def create_viewer(world):
    return streetlore.Viewer(streetlore.Pictures(world), LENS)


def assert_views_are_current(viewer, world, pano_ids):
    """Assert that `viewer` agrees with uncached views of `world` as it is on disk."""
    pictures = streetlore.Pictures(streetlore.World(world.path))
    nodes = [world.node(pano_id) for pano_id in pano_ids]
    views = viewer.views(nodes, np.full(len(nodes), VIEW_HEADING_DEG))
    for pano_id, actual in zip(pano_ids, views, strict=True):
        (expected,) = render_views(pictures, pano_id, LENS, np.array([VIEW_HEADING_DEG]))
        np.testing.assert_array_equal(actual, expected)


class WorldModel:
    """A world under `directory`, with the sets of ids that describe its expected state."""

    def __init__(self, directory, source_directory, rng):
        self.directory = directory
        self.world_path = directory / "world"
        self.source_directory = source_directory
        self.rng = rng
        self.present_ids = set()
        self.removed_ids = set()
        self.blurred_ids = set()
        self.approved_ids = set()
        self.open_viewers = []  # Each with the `World` that it was created from.

    def run_command(self, verb, *arguments):
        """Run `world VERB` and return its exit code, which is negative if it was killed."""
        command = ("world", verb, self.world_path, *arguments)
        if not self.world_path.exists() or self.rng.random() > KILL_PROBABILITY:
            return run_cli(*command)[0]
        previous_temporary_paths = set(self.directory.rglob(".partial-*"))
        signal_number = self.rng.choice([signal.SIGKILL, signal.SIGTERM])
        countdown = itertools.count(self.rng.randrange(MAX_KILL_STEP), -1)

        def kill_when_due(event, values):
            is_file_operation = event == SQLITE_EVENT or (
                event in FILE_EVENTS and str(self.directory) in str(values[0])
            )
            if is_file_operation and next(countdown) == 0:
                signal.raise_signal(signal_number)

        def run_child():
            sys.addaudithook(kill_when_due)
            os._exit(run_cli(*command)[0])

        exit_code = wait_for_exit_code(run_in_fork(run_child))
        if exit_code == -signal.SIGTERM:  # Unlike SIGKILL, this allows cleanup.
            assert set(self.directory.rglob(".partial-*")) <= previous_temporary_paths
        return exit_code

    def import_photo(self):
        pano_id = self.rng.choice(PANO_IDS)
        variants = [[f"{pano_id}.jpg"], [f"{pano_id}.jpg", "--link"], [f"{pano_id}.zip"]]
        if pano_id in self.removed_ids:
            variants += [[f"small-{pano_id}.jpg"]] * 3
        filename, *options = self.rng.choice(variants)
        exit_code = self.run_command("import", self.source_directory / filename, *options)
        assert exit_code <= 0
        if pano_id not in self.removed_ids and (
            exit_code == 0 or pano_id in streetlore.World(self.world_path)
        ):
            self.present_ids.add(pano_id)

    def blur_photo(self):
        pano_id = self.rng.choice(sorted(self.present_ids))
        is_approved = self.rng.random() < APPROVAL_PROBABILITY
        boxes_path = self.directory / "boxes.csv"
        boxes_path.write_text(f"{pano_id},48,40,112,88\n" + f"{pano_id},0,0,0,0\n" * is_approved)
        exit_code = self.run_command("blur", "--boxes", boxes_path, "--no-detect")
        assert exit_code <= 0
        world = streetlore.World(self.world_path)
        if exit_code == 0 or pano_id in world.blurs_by_id:
            self.blurred_ids.add(pano_id)
        if is_approved and (exit_code == 0 or world[pano_id].blurred):
            self.approved_ids.add(pano_id)

    def remove_photo(self):
        pano_id = self.rng.choice(sorted(self.present_ids))
        exit_code = self.run_command("remove", "--pano", pano_id)
        assert exit_code <= 0
        if exit_code == 0 or pano_id not in streetlore.World(self.world_path):
            self.present_ids.remove(pano_id)
            self.removed_ids.add(pano_id)

    def export_world(self):
        output_directory = self.directory / "exports/release"
        exit_code = self.run_command("export", output_directory, "--form", "streetlearn")
        if exit_code >= 0:
            assert exit_code == (0 if self.present_ids <= self.approved_ids else 2)
        if exit_code == 0:
            assert streetlore.world_verify(output_directory)["ok"]
            expected_colours = {WALL_RGB[pano_id] for pano_id in self.present_ids}
            assert find_colours(output_directory.parent) == expected_colours

    def open_viewer(self):
        """Keep a world and its viewer open, while later steps change the files on disk."""
        world = streetlore.World(self.world_path)
        self.open_viewers.append((world, create_viewer(world)))

    def render_in_forks(self):
        world = streetlore.World(self.world_path)
        viewer = create_viewer(world)
        pano_ids = sorted(self.present_ids)
        orders = [self.rng.sample(pano_ids, len(pano_ids)) for _ in range(2)]
        pids = [
            run_in_fork(partial(assert_views_are_current, viewer, world, order)) for order in orders
        ]
        assert [wait_for_exit_code(pid) for pid in pids] == [0, 0]

    def render_stale_worlds(self):
        for world, open_viewer in self.open_viewers:
            viewer = self.rng.choice([open_viewer, create_viewer(world)])
            for panorama in world.panoramas:
                if panorama.id in self.present_ids:
                    assert_views_are_current(viewer, world, [panorama.id])
                else:
                    with pytest.raises(streetlore.InputError, match="taken down"):
                        viewer.views([world.node(panorama.id)], np.zeros(1))

    def assert_expected_state(self):
        assert streetlore.world_verify(self.world_path)["ok"]
        world = streetlore.World(self.world_path)
        assert {panorama.id for panorama in world.panoramas} == self.present_ids
        actual_approved_ids = {panorama.id for panorama in world.panoramas if panorama.blurred}
        assert actual_approved_ids == self.approved_ids & self.present_ids
        allowed_colours = {WALL_RGB[pano_id] for pano_id in self.present_ids}
        allowed_colours |= {FACE_RGB[pano_id] for pano_id in self.present_ids - self.blurred_ids}
        assert find_colours(self.world_path) <= allowed_colours
        assert not find_colours(self.directory / "tmp")
        if self.present_ids and self.rng.random() < CACHE_FILL_PROBABILITY:
            assert_views_are_current(create_viewer(world), world, sorted(self.present_ids))
            assert find_colours(self.world_path / "cache") == allowed_colours


@pytest.mark.parametrize("seed", sorted({*range(SEQUENCE_COUNT), *REGRESSION_SEEDS}))
def test_random_command_sequences_match_the_model(seed, source_directory, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setattr(ingestion, "_COMMIT_EVERY_S", 0)
    rng = random.Random(seed)
    model = WorldModel(tmp_path, source_directory, rng)
    steps = [model.import_photo] * 3 + [model.blur_photo] * 2
    steps += [model.remove_photo, model.export_world, model.open_viewer]
    steps += [model.render_in_forks, model.render_stale_worlds]

    for _ in range(STEP_COUNT):
        run_step = rng.choice(steps) if model.present_ids else model.import_photo
        run_step()
        model.assert_expected_state()
    model.render_stale_worlds()
    model.assert_expected_state()
