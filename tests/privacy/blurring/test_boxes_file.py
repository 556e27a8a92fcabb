import pytest
from helpers import run_cli_error, run_cli_json, snapshot_directory, write_drive


@pytest.mark.parametrize(
    "invalid_row",
    [
        pytest.param("a,0.1,0.2,0.3,0.4", id="fractions"),
        pytest.param("a,1.200,5,40,20", id="thousands separator"),
        pytest.param("a,10,50,40,20", id="bottom above top"),
        pytest.param("a,10,10,40,999", id="outside the photo"),
        pytest.param("c,1,1,9,9", id="unknown id"),
        pytest.param("a,40,10,30,20", id="left and right swapped"),
    ],
)
def test_invalid_row_is_reported_and_nothing_is_blurred(noise_world_path, tmp_path, invalid_row):
    boxes_path = tmp_path / "boxes.csv"
    boxes_path.write_text(f"b,1,1,20,20\n{invalid_row}\n")
    files_before = snapshot_directory(noise_world_path)

    message = run_cli_error("world", "blur", noise_world_path, "--boxes", boxes_path, "--no-detect")

    assert "line 2" in message
    assert snapshot_directory(noise_world_path) == files_before


@pytest.mark.slow
def test_only_a_row_of_zeros_approves_a_photo(tmp_path):
    world_path, boxes_path = tmp_path / "world", tmp_path / "boxes.csv"
    run_cli_json("world", "import", world_path, write_drive(tmp_path / "photos", 3))
    boxes_path.write_text("shot_0,2,2,4,4\nshot_1,2,2,4,4\nshot_1,0,0,0,0\nshot_2,0,0,0,0")
    command = ("world", "blur", world_path, "--no-detect", "--boxes")

    run_cli_json(*command, boxes_path, "--preview-directory", tmp_path / "preview")

    assert run_cli_json(*command, tmp_path / "preview/boxes.csv")["unblurred"] == 1
    assert run_cli_json(*command, boxes_path)["unblurred"] == 1
    assert "'shot_0'" in run_cli_error("world", "export", world_path, tmp_path / "release")
