import numpy as np

from streetlore.pretrained.encoders import extract_pixel_patches, mirror_pixel_patches


def test_mirrored_patches_are_the_patches_of_the_mirrored_image():
    images = np.random.default_rng(0).integers(256, size=(2, 8, 12, 3), dtype=np.uint8)

    actual = mirror_pixel_patches(extract_pixel_patches(images))

    assert actual.equal(extract_pixel_patches(images[:, :, ::-1].copy()))
