import pytest
from helpers import run_cli_error, run_cli_json


def test_generated_split_has_corpus_layout(split_directory, split_records):
    assert [record["label"] for record in split_records] == ["true", "true", "false", "false"] * 16
    assert len({record["sentence"] for record in split_records}) > 12
    for record in split_records:
        image_directory = split_directory / "images" / record["directory"]
        assert len(list(image_directory.glob(f"dev-{record['identifier']}-[0-5].png"))) == 6
    assert len(list((split_directory / "sheets").glob("*.png"))) == 16


@pytest.mark.slow
def test_generate_replaces_split_only_until_its_sentences_are_edited(tmp_path):
    command = ("reason", "generate", "--out", tmp_path, "--groups", 1)
    assert run_cli_json(*command) == run_cli_json(*command)

    (tmp_path / "train/sheets/sentences.csv").write_text("group,sentence\n0,A box is empty.\n")

    assert "sentences.csv: this file has been changed" in run_cli_error(*command)
