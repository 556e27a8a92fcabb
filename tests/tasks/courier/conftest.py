import shutil
from pathlib import Path

import pytest

STORED_DIRECTORY = Path(__file__).parents[2] / "stored"


@pytest.fixture
def version_1_run(tmp_path):
    """A guided run of schema version 1 that ended after 5 s, beside its world `painted-2`.

    Each tensor repeats its own short pattern, so that the archive is small and a swapped key
    changes the outputs.
    """
    shutil.unpack_archive(STORED_DIRECTORY / "courier-1.zip", tmp_path)
    shutil.copytree(STORED_DIRECTORY / "painted-2", tmp_path / "painted-2")
    return tmp_path / "courier"


@pytest.fixture
def route_files(tmp_path):
    """Route files for `make_straight_world`, by their number of routes.

    The first route runs from n0 through n10 and n20 to n30, and the second from n30 to n35.
    """
    rows = [
        (7, 1, 100, "n10", '"Joe\'s" is on your left, keep going'),
        (7, 0, 100, "n0", "Head north"),
        (7, 2, 100, "n20", "Continue, café ahead"),
        (7, 3, 300, "n30", ""),
        (8, 0, 50, "n30", "Walk"),
        (8, 1, 50, "n35", "Arrive"),
    ]
    lines = [
        f"{route}\t{waypoint}\t40.0\t-74.0\t3.0\t{length_m}\t{pano_id}\t{instruction}\n"
        for route, waypoint, length_m, pano_id, instruction in rows
    ]
    paths = {1: tmp_path / "one.tsv", 2: tmp_path / "two.tsv"}
    paths[1].write_text("".join(lines[:4]), encoding="utf-8")
    paths[2].write_text("".join(lines), encoding="utf-8")
    return paths
