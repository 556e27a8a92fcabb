import pytest

from streetlore.geo.bounding_box import BoundingBox

ANTIMERIDIAN_BOX = BoundingBox(west=179, south=-18, east=-178, north=-17)


def test_size_of_a_box_across_the_antimeridian_is_the_short_span():
    assert ANTIMERIDIAN_BOX.size_deg == (3, 1)


@pytest.mark.parametrize(
    ("lat", "lon", "is_inside"),
    [
        (-17.5, 179.5, True),
        (-17.5, -179.5, True),
        (-17, -178, True),
        (-17.5, 0, False),
        (-17.5, -177.9, False),
        (-16.9, 180, False),
    ],
)
def test_contains_point_wraps_at_the_antimeridian(lat, lon, is_inside):
    assert ANTIMERIDIAN_BOX.contains_point(lat, lon) == is_inside


def test_tiles_cover_the_box_without_crossing_the_antimeridian():
    assert ANTIMERIDIAN_BOX.split_into_tiles(max_side_deg=1.5) == [
        (179, -18, 180, -17),
        (-180, -18, -179, -17),
        (-179, -18, -178, -17),
    ]
