import shutil

from helpers import run_cli_error


def test_run_names_missing_image(split_directory, tmp_path):
    image_directory = shutil.copytree(split_directory / "images", tmp_path / "images")
    (image_directory / "0/dev-3-1-4.png").unlink()

    message = run_cli_error(
        "reason", "run", split_directory, "--images", image_directory, "--out", tmp_path / "p.csv"
    )

    assert "dev-3-1-4.png" in message
