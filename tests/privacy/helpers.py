"""Measurements that the privacy tests share."""

import numpy as np

import streetlore
from streetlore.views.jpeg import decode_image
from streetlore.views.photos import read_photo_bytes

# The head in the `pedestrian_pixels` photo, as a model labelled it.
PEDESTRIAN_HEAD = np.s_[125:165, 438:470]


def read_photo_pixels(world_path, pano_id):
    """Return the stored photo of `pano_id` as floats."""
    world = streetlore.World(world_path)
    return decode_image(read_photo_bytes(world.path, world[pano_id])).astype(float)


def compute_sharpness(pixels):
    """Return the mean absolute gradient of `pixels`, summed over both axes."""
    pixels = pixels.astype(float)
    return np.abs(np.diff(pixels, axis=0)).mean() + np.abs(np.diff(pixels, axis=1)).mean()
