import io

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage.data import astronaut

from streetlore.views.blur import blur_jpeg
from streetlore.views.jpeg import decode_image
from streetlore.views.reencode import EditableJpeg
from streetlore.world.records import BlurBox

# Regions of the astronaut photo.
HEAD_BOX_PX = (160, 48, 288, 192)
FACE = np.s_[80:170, 180:270]
BELOW_HEAD = np.s_[220:]


def encode_image(pixels, mode="RGB", file_format="JPEG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, file_format, **options)
    return buffer.getvalue()


def blur_head(content, size_px=(512, 512)):
    blur = BlurBox.from_pixels("a", "head", HEAD_BOX_PX, size_px)
    return blur_jpeg(EditableJpeg(content), [blur])


def compute_laplacian_std(pixels):
    return cv2.Laplacian(pixels, cv2.CV_32F).std()


@pytest.mark.slow
@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("quality", [60, 95])
def test_ten_blurs_degrade_other_blocks_less_than_one_ordinary_reencoding(quality, subsampling):
    content = encode_image(astronaut()[:501, :499], quality=quality, subsampling=subsampling)
    original = decode_image(content).astype(float)
    reencoded = decode_image(encode_image(decode_image(content), quality=92))

    for index in range(10):
        blur = BlurBox("a", "head", index / 10, 0.02, index / 10 + 0.08, 0.1)
        content = blur_jpeg(EditableJpeg(content), [blur])

    below_boxes = np.s_[80:]
    mean_error = np.abs(decode_image(content) - original)[below_boxes].mean()
    assert mean_error < 0.2
    assert mean_error < np.abs(reencoded - original)[below_boxes].mean() / 2


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "L"},
        {"mode": "CMYK"},
        {"keep_rgb": True},
        {"progressive": True},
        {"file_format": "PNG"},
        {"file_format": "WEBP"},
    ],
    ids=str,
)
def test_every_encoding_is_blurred_only_inside_the_box(options):
    content = encode_image(astronaut(), **options)

    blurred = decode_image(blur_head(content))

    assert compute_laplacian_std(blurred[FACE]) < 2.5
    assert np.abs(blurred.astype(float) - decode_image(content))[BELOW_HEAD].mean() < 3


def test_metadata_and_trailing_bytes_are_dropped():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Secret"
    content = encode_image(astronaut(), exif=exif, comment="Secret", xmp=b"<Secret/>") + b"Secret"
    assert b"Secret" not in blur_head(content)


def test_box_is_applied_in_the_upright_frame_of_a_rotated_photo():
    upright = astronaut()[:, :400]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # Rotate 90 degrees clockwise for display.

    content = blur_head(encode_image(np.rot90(upright), exif=exif, quality=95), (400, 512))

    assert b"Exif" not in content
    blurred = decode_image(content)
    assert compute_laplacian_std(blurred[FACE]) < 2.5
    assert np.abs(blurred.astype(float) - upright)[BELOW_HEAD].mean() < 4
