import json
import shutil

import pytest

import streetlore


@pytest.fixture
def write_records(tmp_path):
    """A function that writes `records` as JSON Lines to `filename`, and returns the path."""

    def write_file(filename, records):
        path = tmp_path / filename
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write_file


@pytest.fixture
def make_record():
    """A function that returns Touchdown's record; each of `views` is a pano id, x and y."""

    def make_touchdown_record(route_id, text="the door", **views):
        record = {"route_id": route_id, "td_location_text": text}
        for view_name, (pano_id, x, y) in views.items():
            record[f"{view_name}_pano"] = pano_id
            record[f"{view_name}_static_center"] = json.dumps({"x": x, "y": y})
        return record

    return make_touchdown_record


@pytest.fixture
def write_points(write_records):
    """A function that writes `rows` of id, pano, x and y as a points file, and returns the path."""

    def write_file(*rows):
        records = [dict(zip(("id", "pano", "x", "y"), row, strict=True)) for row in rows]
        return write_records("points.jsonl", records)

    return write_file


@pytest.fixture
def labelled_path(write_records, make_record):
    """Two descriptions with three labels in total, one of which is beside the seam."""
    records = [
        make_record(1, main=("a", 0.5, 0.5), pre=("-b", 0.001, 0.5), post=("c", -1, -1)),
        make_record(2, main=("d", 0.25, 0.5)),
    ]
    return write_records("examples.jsonl", records)


@pytest.fixture(scope="session")
def world_path(village, tmp_path_factory):
    """A copy of `village`, in which tests may cache features."""
    directory = tmp_path_factory.mktemp("locate")
    return shutil.copytree(
        village.path, directory / "world", ignore=shutil.ignore_patterns("cache")
    )


@pytest.fixture(scope="session")
def generated_path(world_path):
    """Twelve generated descriptions of `world_path`."""
    path = world_path.with_name("generated.jsonl")
    streetlore.locate_generate(world_path, out=path, examples=12)
    return path


@pytest.fixture
def small_config_path(tmp_path):
    """Settings for small inputs and batches, with half of a pointer's updates for each stage."""
    path = tmp_path / "small.toml"
    path.write_text(
        'features = "pixels"\npanorama_width_px = 256\nvocabulary_sample_count = 20\n'
        "batch_size = 4\ndetector.batch_size = 4\ndetector_budget_fraction = 0.5\n"
    )
    return path
