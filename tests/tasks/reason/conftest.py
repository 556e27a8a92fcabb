import json
import tarfile

import pytest

import streetlore


@pytest.fixture(scope="session")
def split_directory(tmp_path_factory):
    """A generated dev split of 16 groups. Tests share it and must not modify it."""
    directory = tmp_path_factory.mktemp("generated")
    streetlore.reason_generate(out=directory, groups=16, split="dev")
    return directory / "dev"


@pytest.fixture(scope="session")
def split_records(split_directory):
    return list(map(json.loads, (split_directory / "dev.json").read_text().splitlines()))


@pytest.fixture(scope="session")
def real_records(data_directory):
    """The 989 records of NLVR's dev split."""
    return list(map(json.loads, (data_directory / "nlvr/dev.json").read_text().splitlines()))


@pytest.fixture(scope="session")
def real_images(data_directory, real_records, tmp_path_factory):
    """Thirty of `real_records`, each with the paths of its six images."""
    directory = tmp_path_factory.mktemp("nlvr")
    pairs = [
        (record, [directory / f"dev-{record['identifier']}-{order}.png" for order in range(6)])
        for record in real_records[::33]
    ]
    filenames = {path.name for _, paths in pairs for path in paths}
    with tarfile.open(data_directory / "nlvr/dev_images.tar.gz") as archive:
        for member in archive:
            if (filename := member.name.rpartition("/")[2]) in filenames:
                (directory / filename).write_bytes(archive.extractfile(member).read())
    return pairs
