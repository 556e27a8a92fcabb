import pytest
from helpers import run_cli_error, run_cli_json


def test_ask_rejects_unknown_panorama(world_path, tmp_path):
    message = run_cli_error(
        "locate", "ask", world_path, "--pano=-x", "the door", "--out", tmp_path / "heatmap.png"
    )

    assert "no panorama has the id '-x'" in message


@pytest.mark.slow
def test_open_vocabulary_detector_finds_traffic_light_in_real_photo(lyon, tmp_path):
    sentence = "the traffic light above the road"

    result = run_cli_json(
        "locate", "ask", lyon.path, "--pano=lyon_1_1", sentence, "--out", tmp_path / "heatmap.jpg"
    )

    assert (result["bearing_deg"], result["elevation_deg"]) == pytest.approx((117.8, 37.8), abs=3)
