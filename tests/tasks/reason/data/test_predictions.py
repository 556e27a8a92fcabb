import pytest
from helpers import run_cli_error

import streetlore


@pytest.mark.parametrize(
    ("case_name", "expected_message"),
    [
        ("structured_missing_row", "missing rows: 1"),
        ("images_missing_row", "missing rows: 1"),
        ("structured_extra_row", "extra rows"),
        ("structured_duplicate_last_wins", "repeated rows"),
    ],
)
def test_score_rejects_missing_extra_and_repeated_rows(data_directory, case_name, expected_message):
    path = data_directory.parent / f"golden/nlvr/{case_name}.csv"

    message = run_cli_error("reason", "score", data_directory / "nlvr/dev.json", path)

    assert expected_message in message


def test_score_accepts_spreadsheet_export_with_title_and_header(
    split_directory, split_records, tmp_path
):
    rows = [f"{record['identifier']};{record['label'].upper()}" for record in split_records]
    path = tmp_path / "predictions.csv"
    path.write_text("\ufeffMy run\n\nID;Answer\n" + "\r\n".join(rows), "utf-8")

    assert streetlore.reason_score(split_directory, path)["consistency"] == 1
