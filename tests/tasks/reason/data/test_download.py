import subprocess

import pytest
from helpers import run_cli_error

import streetlore
from streetlore.tasks.reason.data import download

pytestmark = pytest.mark.slow


def run_git(directory, *arguments):
    command = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@test"]
    return subprocess.check_output([*command, *arguments], text=True).strip()


@pytest.fixture
def repository(tmp_path):
    """A local repository with two splits, pinned to the first of its two commits."""
    directory = tmp_path / "repository"
    for split in ("dev", "test"):
        (directory / "nlvr" / split).mkdir(parents=True)
        (directory / "nlvr" / split / f"{split}.json").write_text("pinned")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        run_git(directory, *arguments)
    pinned_commit = run_git(directory, "rev-parse", "HEAD")
    (directory / "nlvr/dev/dev.json").write_text("modified")
    run_git(directory, "commit", "-am", "second")
    return download.Repository(directory.as_uri(), pinned_commit)


def test_download_fetches_only_requested_split_at_pinned_commit(repository, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "NLVR", repository)
    output_directory = tmp_path / "corpus"

    result = streetlore.reason_download(out=output_directory, splits=["dev"])

    assert result["fetched"] == ["dev"]
    assert [path.read_text() for path in output_directory.rglob("*.json")] == ["pinned"]


def test_download_rejects_repository_without_pinned_commit(repository, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "NLVR", repository._replace(commit="1" * 40))
    output_directory = tmp_path / "corpus"

    message = run_cli_error("reason", "download", "--out", output_directory, "--splits", "dev")

    assert "checksum" in message
    assert not list(output_directory.rglob("*.json"))
