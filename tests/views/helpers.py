"""An assertion that the tests of the viewer and of its cache share."""

import numpy as np

from streetlore.views.viewer import render_views


def assert_batch_matches_uncached_views(viewer, pictures, nodes, pitches_deg=None):
    """Compare one batch of `viewer` at `nodes` with views that are rendered one at a time."""
    headings_deg = np.arange(len(nodes)) * 47.3
    views = viewer.views(nodes, headings_deg, pitches_deg)
    for index, node in enumerate(nodes):
        pitch_deg = 0 if pitches_deg is None else pitches_deg[index]
        pano_id = pictures.world.panoramas[node].id
        (expected,) = render_views(pictures, pano_id, viewer.lens, headings_deg[[index]], pitch_deg)
        assert np.abs(views[index] - expected.astype(int)).mean() < 0.01
