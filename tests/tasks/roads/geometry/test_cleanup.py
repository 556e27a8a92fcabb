import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from maps import assert_noded

from streetlore.tasks.roads.geometry.cleanup import GraphCleanupOptions, clean_graph

POINTS_M = st.tuples(st.integers(0, 150), st.integers(0, 150))


@given(st.lists(st.lists(POINTS_M, min_size=2, max_size=5), max_size=8))
def test_clean_graph_is_noded_and_stays_near_arbitrary_input(polylines_m):
    lines_m = [line_m for line_m in map(shapely.LineString, polylines_m) if line_m.length]

    cleaned_m = clean_graph(np.array(lines_m, object), GraphCleanupOptions(max_gap_m=15))

    assert_noded(list(cleaned_m))
    neighbourhood_m = shapely.MultiLineString(lines_m).buffer(20)
    assert all(neighbourhood_m.contains(line_m) for line_m in cleaned_m)
