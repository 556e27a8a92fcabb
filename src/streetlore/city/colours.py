"""The named colours of painted objects, and random shades of them. Colours are 0xRRGGBB."""

from collections.abc import Sequence

import numpy as np

from streetlore.core.arrays import Array, FloatArray, IntArray

# An object's record stores the name, so that generated text can describe the object.
COLOURS = {
    "red": 0xB83A30,
    "orange": 0xE08A38,
    "yellow": 0xE8C63E,
    "green": 0x3F8A4C,
    "blue": 0x3563B0,
    "purple": 0x7A4E9A,
    "pink": 0xE2A0A8,
    "brown": 0x80563C,
    "beige": 0xDAC6A0,
    "white": 0xF0EEE8,
    "grey": 0x92969A,
    "black": 0x2A2C30,
}
_CHANNEL_SHIFTS = np.array([16, 8, 0])  # The bit offsets of red, green and blue.
_STONE_RGB = np.array([205, 195, 180])
_BRIGHTNESS_RANGE = (0.88, 1.08)
_CHANNEL_NOISE_STD = 5  # Out of 255.


def sample_colours(
    palette: Sequence[str], count: int, rng: np.random.Generator
) -> tuple[Array, IntArray]:
    """Draw `count` entries of `palette` uniformly; repeating a name raises its probability.

    Returns:
        (count,) colour names, and (count,) a random shade of each.
    """
    names = rng.choice(palette, count)
    return names, sample_shades(names, rng)


def sample_shades(
    names: Array, rng: np.random.Generator, fade_fraction: FloatArray | float = 0.0
) -> IntArray:
    """Return (N,) a random shade of each of `names`, blended towards stone by `fade_fraction`."""
    rgb = np.array([COLOURS[name] for name in names], int)[:, None] >> _CHANNEL_SHIFTS & 255
    rgb = rgb + (_STONE_RGB - rgb) * np.reshape(fade_fraction, (-1, 1))
    brightness = rng.uniform(*_BRIGHTNESS_RANGE, (len(names), 1))
    rgb = rgb * brightness + rng.normal(0, _CHANNEL_NOISE_STD, rgb.shape)
    return np.asarray((np.clip(rgb, 0, 255).astype(int) << _CHANNEL_SHIFTS).sum(axis=1))
