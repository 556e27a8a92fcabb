import numpy as np
import pytest
from helpers import assert_score_is_complete, run_cli_error, run_cli_json
from PIL import Image


def test_score_matches_hand_computed_metrics(score_inputs):
    warping_costs = np.array([0, 1, 1 + 2 + 3 + 4])

    scores = run_cli_json("follow", "score", *score_inputs)

    assert (scores["tc"], scores["spd"]) == pytest.approx((2 / 3, 5 / 3))
    assert scores["sed"] == pytest.approx((1 + 8 / 9) / 3)
    assert scores["ndtw"] == pytest.approx(np.exp(-warping_costs / (2 * np.sqrt(9))).mean())
    assert scores["ndtw_ilharco"] == pytest.approx(np.exp(-warping_costs / (2 * 9)).mean())
    assert_score_is_complete(scores, "tc spd sed cls kpa ndtw sdtw ndtw_ilharco sdtw_ilharco")
    assert scores["intervals"]["tc"] == pytest.approx([0.208, 0.939], abs=0.01)  # Wilson's, 2 of 3.


@pytest.mark.slow
def test_score_writes_per_route_table_and_plot(score_inputs, tmp_path):
    table_path, plot_path = tmp_path / "per_route.csv", tmp_path / "plot.png"
    options = ("--per-route", table_path, "--plot", plot_path, "--route", "-b")

    run_cli_json("follow", "score", *score_inputs, *options)

    assert table_path.read_text().splitlines()[2].startswith("'-b,1.0,1.0,")
    assert len(Image.open(plot_path).getcolors(10**6)) > 50


def test_plot_of_unknown_route_id_is_rejected(score_inputs, tmp_path):
    options = ("--plot", tmp_path / "plot.png", "--route", "9")

    assert "no route has the id '9'" in run_cli_error("follow", "score", *score_inputs, *options)
