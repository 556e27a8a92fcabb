"""Reading EXIF tags whose values are known by construction."""

import io

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD

from streetlore.importers.exif import read_tags


def read_gps_tags(gps_tags):
    """Return what `read_tags` reads from a JPEG whose GPS directory holds `gps_tags`."""
    exif = Image.Exif()
    exif.get_ifd(IFD.GPSInfo).update(gps_tags)
    buffer = io.BytesIO()
    Image.new("RGB", (16, 8)).save(buffer, "JPEG", exif=exif)
    return read_tags(Image.open(buffer))


@pytest.mark.parametrize(("reference", "expected_m"), [(0, 28.5), (1, -28.5)])
def test_altitude_reference_sets_the_sign(reference, expected_m):
    tags = read_gps_tags({GPS.GPSAltitude: 28.5, GPS.GPSAltitudeRef: reference})

    assert tags.altitude_m == expected_m


@pytest.mark.parametrize(("hemisphere", "expected_deg"), [("N", 33.51), ("S", -33.51)])
def test_latitude_combines_degrees_minutes_seconds_and_hemisphere(hemisphere, expected_deg):
    tags = read_gps_tags({GPS.GPSLatitude: (33, 30, 36), GPS.GPSLatitudeRef: hemisphere})

    assert tags.lat == pytest.approx(expected_deg)
