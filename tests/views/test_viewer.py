import numpy as np
import py360convert
import pytest
from helpers import write_photo
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation
from views.helpers import assert_batch_matches_uncached_views

import streetlore
from streetlore import Lens, Pictures, Viewer
from streetlore.views.viewer import render_views

PANO_ID = "photo"
LYON_HEADING_DEG = 127.6  # Of the centre of lyon_1_1.


def compute_rotation(heading_deg, pitch_deg, roll_deg=0):
    """Return GPano's Rz(-heading) Rx(pitch) Ry(roll), with X east, Y north and Z up."""
    return Rotation.from_euler("ZXY", [-heading_deg, pitch_deg, roll_deg], degrees=True).as_matrix()


def encode_directions(directions):
    """Map the east, north and up components of unit `directions` to red, green and blue."""
    return 127.5 + 127 * directions


def import_photo(directory, pixels, **tag_options):
    """Return the pictures of a new world in `directory` whose one photo is `pixels`."""
    photo_path = write_photo(directory / f"{PANO_ID}.jpg", pixels, **tag_options)
    streetlore.world_import(directory / "world", photo_path)
    return Pictures(streetlore.World(directory / "world"))


@pytest.fixture(scope="module", params=[(0, 0, 0), (90, 0, 10), (200, -12, 0), (33, 25, -40)])
def direction_pictures(request, tmp_path_factory):
    """A photo, taken at the parameter's pose, whose colours encode their own directions."""
    heading_deg, pitch_deg, roll_deg = request.param
    azimuth_rad, elevation_rad = np.meshgrid(
        np.radians((np.arange(1024) + 0.5) * 360 / 1024 - 180),
        np.radians(90 - (np.arange(512) + 0.5) * 180 / 512),
    )
    right = np.cos(elevation_rad) * np.sin(azimuth_rad)
    forward = np.cos(elevation_rad) * np.cos(azimuth_rad)
    camera_rays = np.stack([right, forward, np.sin(elevation_rad)], axis=-1)
    directions = camera_rays @ compute_rotation(heading_deg, pitch_deg, roll_deg).T
    return import_photo(
        tmp_path_factory.mktemp("directions"),
        np.round(encode_directions(directions)).astype(np.uint8),
        heading_deg=heading_deg,
        gpano={"PosePitchDegrees": pitch_deg, "PoseRollDegrees": roll_deg},
    )


@pytest.mark.slow
@given(
    heading_deg=st.floats(-720, 720),
    pitch_deg=st.just(0.0) | st.floats(-90, 90),
    fov_deg=st.floats(25, 140),
    width_px=st.integers(24, 70),
    height_px=st.integers(1, 70),
)
def test_each_pixel_samples_the_direction_of_its_pinhole_ray(
    direction_pictures, heading_deg, pitch_deg, fov_deg, width_px, height_px
):
    focal_px = width_px / 2 / np.tan(np.radians(fov_deg / 2))
    right_px, up_px = np.meshgrid(
        np.arange(width_px) - (width_px - 1) / 2, (height_px - 1) / 2 - np.arange(height_px)
    )
    camera_rays = np.stack([right_px, np.full_like(right_px, focal_px), up_px], axis=-1)
    rays = camera_rays @ compute_rotation(heading_deg, pitch_deg).T
    expected = encode_directions(rays / np.linalg.norm(rays, axis=-1, keepdims=True))
    lens = Lens(width_px, height_px, fov_deg)

    (actual,) = render_views(direction_pictures, PANO_ID, lens, np.array([heading_deg]), pitch_deg)

    assert np.abs(actual - expected).mean() < 1.1
    assert np.abs(actual - expected).max() < 8


@pytest.mark.parametrize(("yaw_deg", "pitch_deg"), [(0, 0), (180, 0), (-100, 20), (47, -35)])
def test_view_of_a_real_photo_matches_py360convert(data_directory, lyon, yaw_deg, pitch_deg):
    original = np.asarray(Image.open(data_directory / "photos/lyon/lyon_1_1.jpg").reduce(4))
    viewer = Viewer(Pictures(lyon), Lens(), pitch_deg)
    (actual,) = viewer.views([lyon.node("lyon_1_1")], np.array([LYON_HEADING_DEG + yaw_deg]))

    def compute_error(offset_deg):
        supersampled = py360convert.e2p(original, 60, yaw_deg + offset_deg, pitch_deg, (672, 672))
        expected = np.asarray(Image.fromarray(supersampled).reduce(8), float)
        return np.abs(actual - expected).mean()

    assert compute_error(0) < min(4.5, compute_error(-0.5), compute_error(0.5))


@pytest.mark.parametrize("pitch_deg", [0, 30, 90])
def test_uniform_panorama_stays_uniform_across_the_seam(tmp_path, pitch_deg):
    pictures = import_photo(tmp_path, np.full((100, 200, 3), 128, np.uint8))
    assert (render_views(pictures, PANO_ID, Lens(), np.array([180.0]), pitch_deg) == 128).all()


def test_stripes_finer_than_a_view_pixel_are_averaged_without_aliasing(tmp_path):
    stripes = np.tile(np.array([0, 0, 255], np.uint8)[None, :, None], (1500, 1000, 3))
    views = render_views(import_photo(tmp_path, stripes), PANO_ID, Lens(), np.array([10.0]))
    assert views.mean() == pytest.approx(255 / 3, abs=2)
    assert views.std() < 8


def test_batch_with_mixed_pitches_matches_single_views(town_pictures):
    viewer = Viewer(town_pictures, Lens(48, 32, 90), pitch_deg=None)
    pitches_deg = np.array([0, 20, -45, 0, 0, 0.0])
    assert_batch_matches_uncached_views(viewer, town_pictures, [3, 9, 3, 70, 0, 1], pitches_deg)


@pytest.mark.parametrize(("nodes", "headings_deg"), [([80], [0]), ([-1], [0]), ([0], [np.nan])])
def test_invalid_node_or_heading_is_rejected_before_the_kernel(town, nodes, headings_deg):
    with pytest.raises(streetlore.InputError):
        Viewer(Pictures(town), Lens()).views(nodes, np.array(headings_deg))
