import pytest
from maps import assert_clean_graph, count_node_degrees, draw_mask, read_geojson_lines, write_tiff

import streetlore


@pytest.mark.parametrize("method", ["cursor", "segment"])
def test_mask_is_traced_into_a_clean_graph(mask_path, truth_path, output_path, method):
    streetlore.roads_run(mask_path, out=output_path, binary=True, method=method)

    lines = read_geojson_lines(output_path)
    assert streetlore.roads_score(truth_path, output_path)["apls"] > 0.97
    assert_clean_graph(lines)
    assert count_node_degrees(lines) == {1: 6, 3: 2, 4: 1}


@pytest.mark.parametrize("method", ["cursor", "segment"])
def test_roads_are_joined_across_block_boundaries(tmp_path, output_path, method):
    # The crossroads lies on the boundary between the cursors' first two blocks.
    lines_m = [[(0, 20), (1000, 50), (3300, 30)], [(1530, 0), (1536, 45), (1545, 120)]]
    image_path = write_tiff(tmp_path / "wide.tif", draw_mask(lines_m, (3300, 120)))

    streetlore.roads_run(image_path, out=output_path, binary=True, method=method)

    lines = read_geojson_lines(output_path)
    assert_clean_graph(lines)
    assert count_node_degrees(lines) == {1: 4, 4: 1}


@pytest.mark.slow
def test_shipped_model_traces_a_painted_town(overhead_paths, output_path, device):
    image_path, truth_path = overhead_paths

    streetlore.roads_run(image_path, out=output_path, device=device)

    assert streetlore.roads_score(truth_path, output_path)["apls"] > 0.85
    assert_clean_graph(read_geojson_lines(output_path))
