import shutil

import numpy as np
import pytest
from follow_helpers import format_pano_ids, make_route_record, write_jsonl
from helpers import make_straight_world

import streetlore


@pytest.fixture(scope="session")
def town_routes_path(town, tmp_path_factory):
    """Forty generated routes in `town`."""
    path = tmp_path_factory.mktemp("routes") / "routes.jsonl"
    streetlore.follow_generate(town.path, out=path, routes=40, shortest=5, longest=12)
    return path


@pytest.fixture(scope="session")
def small_config_path(tmp_path_factory):
    """Settings under which an update is quick. A group has 3 batches of 2 episodes."""
    path = tmp_path_factory.mktemp("config") / "small.toml"
    path.write_text(
        "episode_count = 6\nminibatch_count = 3\n[baseline]\nhidden_size = 32\n"
        "[augmentation]\nperturbed_graph_count = 2\nvocabulary_route_count = 20\n"
        "[detector]\nbatch_size = 2\n"
    )
    return path


@pytest.fixture
def town_copy_path(town, tmp_path):
    """A copy of `town` in which a test may cache features."""
    return shutil.copytree(town.path, tmp_path / "town", ignore=shutil.ignore_patterns("cache"))


@pytest.fixture(scope="session")
def npy_directory(town, tmp_path_factory):
    """Random precomputed features for each panorama of `town`."""
    directory = tmp_path_factory.mktemp("npy")
    rng = np.random.default_rng(0)
    for panorama in town.panoramas:
        np.save(directory / f"{panorama.id}.npy", rng.random((100, 464, 2), np.float32))
    return directory


@pytest.fixture
def score_inputs(tmp_path):
    """A world, three routes of 9 nodes, and paths that end 0, 1 and 4 links short."""
    end_nodes = {1: 13, "-b": 12, 3: 9}
    # The text has dollar signs, and one id a leading minus, to test escaping in plots and CSV.
    routes = [
        make_route_record(route_id, format_pano_ids(range(5, 14)), "Go $x$.")
        for route_id in end_nodes
    ]
    # Each path repeats its first node, as a turn does. An id matches as a number or as a string.
    paths = [
        {"id": path_id, "path": format_pano_ids([5, *range(5, end_node + 1)])}
        for path_id, end_node in zip(("1", "-b", 3), end_nodes.values(), strict=True)
    ]
    return (
        make_straight_world(tmp_path).path,
        write_jsonl(tmp_path / "routes.jsonl", routes),
        write_jsonl(tmp_path / "paths.jsonl", paths),
    )
