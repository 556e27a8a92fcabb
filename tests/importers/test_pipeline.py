"""The checks that an import makes once it knows the type of its source."""

import pytest
from helpers import run_cli_error, write_photo
from importer_inputs import write_text_release


@pytest.mark.parametrize(
    ("write_source", "options", "expected_message"),
    [
        (write_photo, ("--every", 5), "--every has no effect on photos"),
        (write_text_release, ("--timezone", "UTC"), "--timezone has no effect on a graph"),
        (write_text_release, ("--start", "2024-05-01"), "--start has no effect on a graph"),
    ],
)
def test_inapplicable_option_is_rejected(tmp_path, write_source, options, expected_message):
    source_path = write_source(tmp_path / "source.jpg")

    message = run_cli_error("world", "import", tmp_path / "world", source_path, *options)

    assert expected_message in message
    assert not (tmp_path / "world").exists()


def test_source_without_importable_files_is_rejected(tmp_path):
    (tmp_path / "empty").mkdir()

    message = run_cli_error("world", "import", tmp_path / "world", tmp_path / "empty")

    assert "there are no photos here" in message
    assert not (tmp_path / "world").exists()
