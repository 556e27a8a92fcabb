import numpy as np
import pytest
from helpers import mark_reviewed, offset_lat_lon, run_cli_json, write_drive, write_photo
from PIL import Image


@pytest.fixture
def noise_directory(tmp_path):
    """Two 256 x 128 panoramas, a and b, of reddish noise."""
    for seed, pano_id in enumerate("ab"):
        noise = np.random.default_rng(seed).integers(100, size=(128, 256, 3))
        pixels = (noise + np.array([150, 0, 0])).astype(np.uint8)
        write_photo(tmp_path / f"photos/{pano_id}.jpg", pixels, offset_lat_lon(0, 9 * seed))
    return tmp_path / "photos"


@pytest.fixture
def noise_world_path(noise_directory, tmp_path):
    """An unblurred world of the photos in `noise_directory`."""
    run_cli_json("world", "import", tmp_path / "world", noise_directory)
    return tmp_path / "world"


@pytest.fixture
def boxes_path(tmp_path):
    """A boxes file with a box across the seam of photo a, and an approval of photo b."""
    path = tmp_path / "boxes.csv"
    path.write_text("pano,left,top,right,bottom\na,230,40,30,90\nb,0,0,0,0\n")
    return path


@pytest.fixture
def reviewed_world_path(tmp_path):
    """An exportable world of four linked photos, shot_0 to shot_3, in `tmp_path / "photos"`."""
    photo_directory = write_drive(tmp_path / "photos", 4)
    terms = ("--credit", "Ada", "--licence", "CC0-1.0")
    run_cli_json("world", "import", tmp_path / "world", photo_directory, "--link", *terms)
    return mark_reviewed(tmp_path / "world")


@pytest.fixture
def pedestrian_pixels(data_directory):
    """A real 512 x 384 photo of one person."""
    path = data_directory / "photos/pedestrian/flat_urban_with_face_and_sign_small.jpg"
    return np.asarray(Image.open(path))
