"""Editing regions of a JPEG while its other blocks keep their DCT coefficients.

A block that is encoded again from the same samples with the same quantisation table gets the same
coefficients. So the image stays in YCbCr, the decoder's chroma interpolation is inverted, and the
file's own tables and subsampling are used.
"""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from streetlore.core.arrays import Array, BoolArray
from streetlore.views.jpeg import decode_image, encode_jpeg, is_upright_jpeg, open_image

# The horizontal and vertical chroma factors of Pillow's `subsampling` codes.
_CHROMA_FACTORS = {1: (2, 1), 2: (2, 2)}
# By factor, the left inverse of libjpeg's upsampling, which has the weights 3/4 and 1/4.
_INVERSE_KERNELS = {1: np.array([0.0, 1, 0, 0]), 2: np.array([-0.25, 0.75, 0.75, -0.25])}
_ADOBE_RGB_TRANSFORM = 0  # The APP14 value of a JPEG that stores RGB instead of YCbCr.


class EditableJpeg:
    """The image file `content`, decoded for editing. Other formats are converted to JPEG first.

    Attributes:
        pixels: (height, width, 3) upright RGB. Edit them in place, then call `encode_changes`.
    """

    def __init__(self, content: bytes) -> None:
        if not _is_editable(content):
            content = encode_jpeg(decode_image(content))
        with open_image(content) as image:
            self._encoder_options = _get_encoder_options(image)
            image.draft("YCbCr", None)
            self._mode = image.mode
            self._planes = [np.asarray(plane) for plane in image.split()]
        self.pixels: Array
        if self._mode == "L":
            self.pixels = cv2.cvtColor(self._planes[0], cv2.COLOR_GRAY2RGB)
        else:
            luma, blue, red = self._planes
            self.pixels = cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2RGB)

    def encode_changes(self, mask: BoolArray) -> bytes:
        """Return a JPEG with no metadata: `pixels` inside `mask`, and the original outside it."""
        luma, *chroma = self._planes
        if factors := _CHROMA_FACTORS.get(self._encoder_options["subsampling"]):
            chroma = [_restore_chroma(plane, *factors) for plane in chroma]
        image = Image.merge(self._mode, [Image.fromarray(plane) for plane in (luma, *chroma)])
        left, top, width_px, height_px = cv2.boundingRect(mask.view(np.uint8))
        region = np.s_[top : top + height_px, left : left + width_px]
        patch = Image.fromarray(self.pixels[region]).convert(self._mode)
        image.paste(patch, (left, top), Image.fromarray(mask[region]))
        buffer = io.BytesIO()
        image.save(buffer, "JPEG", **self._encoder_options)
        return buffer.getvalue()


def _is_editable(content: bytes) -> bool:
    """Return whether `content` is an upright JPEG that stores YCbCr or greyscale."""
    with open_image(content) as image:
        is_ycbcr = image.mode == "RGB" and image.info.get("adobe_transform") != _ADOBE_RGB_TRANSFORM
        return is_upright_jpeg(image) and (is_ycbcr or image.mode == "L")


def _get_encoder_options(image: Any) -> dict[str, Any]:
    """Return the quantisation tables of `image`, and its subsampling or else 4:4:4."""
    return {
        "qtables": [image.quantization[table_index] for *_, table_index in image.layer],
        "subsampling": max(JpegImagePlugin.get_sampling(image), 0),  # -1 if Pillow cannot write it.
    }


def _restore_chroma(plane: Array, x_factor: int, y_factor: int) -> Array:
    """Return the stored samples of the interpolated chroma `plane`, repeated to its size."""
    kernels = _INVERSE_KERNELS[x_factor], _INVERSE_KERNELS[y_factor]
    filtered = cv2.sepFilter2D(plane, -1, *kernels, anchor=(1, 1), borderType=cv2.BORDER_REPLICATE)
    samples = filtered[::y_factor, ::x_factor]
    repeated = cv2.resize(samples, None, None, x_factor, y_factor, cv2.INTER_NEAREST)
    return repeated[: len(plane), : plane.shape[1]]
