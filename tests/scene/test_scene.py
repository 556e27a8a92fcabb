import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streetlore.scene.scene import CAMERA_HEIGHT_M, Scene
from streetlore.scene.solids import BUILDING_CLASS, SOLID_DTYPE, Material, Shape

WIDTH_PX = 256
ALL_ROWS = range(WIDTH_PX // 2)
MAX_TEST_DEPTH_M = 18  # Beyond every solid of `sample_solid_fields`.


def build_solids(*field_values):
    """Return one solid per dict of `field_values`: by default an unshaded box, with ids from 1."""
    solids = np.zeros(len(field_values), SOLID_DTYPE)
    defaults = {"axis_east": 1, "label": BUILDING_CLASS, "material": Material.EMISSIVE}
    for index, values in enumerate(field_values):
        for name, value in (defaults | {"object": index + 1} | values).items():
            solids[name][index] = value
    return solids


def sample_solid_fields(rng):
    (bearing_rad, rotation_rad), shape = rng.uniform(0, 2 * np.pi, 2), rng.integers(len(Shape))
    range_m, bottom_m = rng.uniform(4.5, 10), rng.choice([0, 0, 1, 4])
    taper = rng.choice([0, 0.15]) * (shape == Shape.BOX)
    return {
        "east_m": range_m * np.sin(bearing_rad),
        "north_m": range_m * np.cos(bearing_rad),
        "axis_east": np.cos(rotation_rad),
        "axis_north": np.sin(rotation_rad),
        "half_length_m": rng.uniform(1, 3),
        "half_width_m": rng.uniform(1, 3),
        "bottom_m": bottom_m,
        "top_m": bottom_m + rng.uniform(0.5, 5),
        "shape": shape,
        "end_taper": taper,
        "side_taper": taper / 2,
    }


def compute_ray_directions(heading_deg):
    """Return (height, width, 3) unit vectors east, north and up, for a panorama's pixels."""
    azimuth_rad, elevation_rad = np.meshgrid(
        np.radians(heading_deg - 180 + (np.arange(WIDTH_PX) + 0.5) * 360 / WIDTH_PX),
        np.radians(90 - (np.arange(WIDTH_PX // 2) + 0.5) * 360 / WIDTH_PX),
    )
    horizontal = np.cos(elevation_rad)
    east, north = horizontal * np.sin(azimuth_rad), horizontal * np.cos(azimuth_rad)
    return np.stack([east, north, np.sin(elevation_rad)], axis=-1)


def is_inside_solid(solid, points_m, margin_m):
    """Test (..., 3) `points_m` against the implicit equation of `solid`, grown by `margin_m`."""
    east_m, north_m = points_m[..., 0] - solid["east_m"], points_m[..., 1] - solid["north_m"]
    up_m = points_m[..., 2] - solid["bottom_m"]
    half_length_m = np.maximum(solid["half_length_m"] - solid["end_taper"] * up_m + margin_m, 1e-9)
    half_width_m = np.maximum(solid["half_width_m"] - solid["side_taper"] * up_m + margin_m, 1e-9)
    half_height_m = (solid["top_m"] - solid["bottom_m"]) / 2
    x = (east_m * solid["axis_east"] + north_m * solid["axis_north"]) / half_length_m
    y = (north_m * solid["axis_east"] - east_m * solid["axis_north"]) / half_width_m
    z = (up_m - half_height_m) / (half_height_m + margin_m)
    if solid["shape"] == Shape.BOX:
        return np.max(np.abs([x, y, z]), axis=0) < 1
    return (x**2 + y**2 + z**2 * (solid["shape"] == Shape.ELLIPSOID) < 1) & (np.abs(z) < 1)


@given(st.integers(0, 10**6))
def test_every_ray_stops_at_the_first_surface(seed):
    rng = np.random.default_rng(seed)
    solids = build_solids(*(sample_solid_fields(rng) for _ in range(5)))
    heading_deg = rng.uniform(0, 360)

    truth = Scene((0, 0), solids).render_ground_truth((0, 0, heading_deg), WIDTH_PX, ALL_ROWS)

    camera_m = np.array([0, 0, CAMERA_HEIGHT_M])
    depth_m = np.minimum(truth.depth_m, MAX_TEST_DEPTH_M)
    hit_offsets_m = compute_ray_directions(heading_deg) * depth_m[..., None]
    is_sampled = rng.random(truth.objects.shape) < 0.1
    path_points_m = camera_m + hit_offsets_m[is_sampled] * np.linspace(0, 1, 40)[:, None, None]
    for solid in solids:
        hits_m = camera_m + hit_offsets_m[truth.objects == solid["object"]]
        assert is_inside_solid(solid, hits_m, margin_m=0.01).all()
        assert not is_inside_solid(solid, path_points_m, margin_m=-0.01).any()
    assert truth.objects.any()


@pytest.mark.parametrize("east_m", [-0.5, 0.5])
def test_solid_on_the_seam_appears_at_both_edges(east_m):
    wall = {"east_m": east_m, "north_m": -10, "half_length_m": 3, "half_width_m": 0.5, "top_m": 8}
    scene = Scene((0, 0), build_solids(wall))

    facing_away = scene.render_ground_truth((0, 0, 0), WIDTH_PX, ALL_ROWS).objects
    facing_wall = scene.render_ground_truth((0, 0, 180), WIDTH_PX, ALL_ROWS).objects

    assert facing_away[:, [0, -1]].any(axis=0).all()
    np.testing.assert_array_equal(facing_away, np.roll(facing_wall, WIDTH_PX // 2, axis=1))


def test_panorama_colours_agree_with_the_object_mask():
    wall = {"north_m": 10, "half_length_m": 6, "half_width_m": 0.5, "top_m": 8, "colour": 0x0000FF}
    post = {"north_m": 5, "half_length_m": 0.5, "half_width_m": 0.5, "top_m": 4, "colour": 0xFF0000}
    scene = Scene((0, 0), build_solids(wall, post))

    pixels = scene.render_panorama((0, 0, 0), WIDTH_PX, ALL_ROWS).astype(int)
    band_pixels = scene.render_panorama((0, 0, 0), WIDTH_PX, range(40, 70))
    mask = scene.render_ground_truth((0, 0, 0), WIDTH_PX, ALL_ROWS).objects

    assert np.median(pixels[mask == 1], axis=0) == pytest.approx((255, 0, 0), abs=5)
    assert np.median(pixels[mask == 2], axis=0) == pytest.approx((0, 0, 255), abs=5)
    np.testing.assert_array_equal(band_pixels, pixels[40:70])


def test_sky_is_independent_of_position_and_heading():
    scene, sky_rows = Scene((0, 0), build_solids()), range(60)

    at_origin = scene.render_panorama((0, 0, 0), WIDTH_PX, sky_rows)
    elsewhere = scene.render_panorama((900, -50, 77), WIDTH_PX, sky_rows)

    np.testing.assert_array_equal(at_origin, elsewhere)
    assert (at_origin == at_origin[:, :1]).all()


def test_scene_round_trips_through_bytes_and_truncation_is_detected():
    content = Scene((1.5, -2.5), build_solids({"east_m": 3, "top_m": 2})).to_bytes()

    scene = Scene.from_bytes(content)

    assert (scene.origin, scene.solids["east_m"].tolist()) == ((1.5, -2.5), [3])
    with pytest.raises(ValueError, match="buffer"):
        Scene.from_bytes(content[:30])
