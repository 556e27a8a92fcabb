import numpy as np
import pytest
from helpers import offset_lat_lon

from streetlore.geo.extent import Extent

ORIGINS = [
    pytest.param((40.0, -74.0), id="new-york"),
    pytest.param((-17.0, 179.999), id="antimeridian"),
]


def make_diagonal_positions(origin):
    """Return the south-west corner, centre and north-east corner of a 400 m by 200 m box."""
    return np.array([offset_lat_lon(200 * step, 100 * step, origin) for step in range(3)])


@pytest.mark.parametrize("origin", ORIGINS)
def test_extent_measures_and_normalises_its_positions(origin):
    lat_lon = make_diagonal_positions(origin)

    extent = Extent.from_positions(lat_lon)

    assert extent.size_m == pytest.approx((200, 400), abs=0.1)
    expected_fractions = [(0, 0), (0.5, 0.5), (1, 1)]
    np.testing.assert_allclose(extent.scale_positions(lat_lon), expected_fractions, atol=1e-3)


@pytest.mark.parametrize("origin", ORIGINS)
def test_bounding_box_includes_exactly_the_margin(origin):
    box = Extent.from_positions(make_diagonal_positions(origin)).to_bounding_box(margin_m=50)

    for inside_m in ((-49, -49), (449, 249)):
        assert box.contains_point(*offset_lat_lon(*inside_m, origin))
    for outside_m in ((-51, 0), (0, -51), (451, 0), (0, 251)):
        assert not box.contains_point(*offset_lat_lon(*outside_m, origin))
