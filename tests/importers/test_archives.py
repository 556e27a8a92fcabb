"""Importing from zip and tar archives."""

import tarfile
import zipfile

import pytest
from helpers import run_cli_error, run_cli_json
from importer_inputs import NODE_IDS, write_text_release


def test_release_is_imported_from_a_tar_archive(tmp_path):
    archive_path = tmp_path / "release.tar.gz"
    with tarfile.open(archive_path, "w:gz") as archive:
        archive.add(write_text_release(tmp_path / "source"), "./jpegs_town_2019")

    result = run_cli_json("world", "import", tmp_path / "world", archive_path)

    assert result["photos"] == len(NODE_IDS)


@pytest.mark.parametrize(
    "entry_template", ["../escaped.jpg", "{directory}/escaped.jpg", "a\\..\\..\\escaped.jpg"]
)
def test_entry_outside_the_archive_root_is_rejected(tmp_path, entry_template):
    archive_path = tmp_path / "photos.zip"
    with zipfile.ZipFile(archive_path, "w") as archive:
        archive.writestr(entry_template.format(directory=tmp_path), b"x")

    message = run_cli_error("world", "import", tmp_path / "world", archive_path)

    assert "points outside the archive" in message
    assert not list(tmp_path.rglob("escaped*"))
