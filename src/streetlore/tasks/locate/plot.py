"""Drawing a predicted distribution as a heat map on its panorama."""

import cv2
import numpy as np
from PIL import Image

from streetlore.core.arrays import Pixels
from streetlore.formats.outputs import OutputFile
from streetlore.tasks.locate.models.base import PointDistribution
from streetlore.views.media import save_image
from streetlore.views.pictures import Pictures

_WIDTH_PX = 2048
_BLUR_STD_DEG = 2.5
_SEAM_PADDING_PX = _WIDTH_PX // 16  # Wider than the blur's kernel.
_HEAT_RGB = (255, 40, 0)
_MAX_OPACITY = 0.7
_MARKER_RGB = (255, 255, 255)
_MARKER_RADIUS_PX = 44  # The width of 80 pixels of the papers' frame.
_MARKER_THICKNESS_PX = 3
_PNG_COMPRESSION_LEVEL = 1  # Favours encoding speed over file size.
_JPEG_QUALITY = 92


def render_heatmap(pictures: Pictures, pano_id: str, distribution: PointDistribution) -> Pixels:
    """Return panorama `pano_id` overlaid with the first `distribution` and a circle at its mode."""
    panorama = pictures.picture(pano_id, _WIDTH_PX)
    size_px = np.array([_WIDTH_PX, _WIDTH_PX // 2])
    points_px = (distribution.points[0].cpu().numpy() * size_px).astype(int)
    columns, rows = points_px.clip(0, size_px - 1).T
    mass = np.zeros(panorama.shape[:2], np.float32)
    np.add.at(mass, (rows, columns), distribution.log_probabilities[0].exp().cpu().numpy())
    padded = np.pad(mass, ((0, 0), (_SEAM_PADDING_PX, _SEAM_PADDING_PX)), mode="wrap")
    blurred = cv2.GaussianBlur(padded, (0, 0), _BLUR_STD_DEG / 360 * _WIDTH_PX)
    density = blurred[:, _SEAM_PADDING_PX:-_SEAM_PADDING_PX, None]
    opacity = _MAX_OPACITY * np.sqrt(density / density.max())
    canvas = np.ascontiguousarray(panorama * (1 - opacity) + opacity * _HEAT_RGB, np.uint8)
    x_px, y_px = (distribution.find_mode()[0].cpu().numpy() * size_px).astype(int).tolist()
    for shift_px in (-_WIDTH_PX, 0, _WIDTH_PX):  # A marker on the seam shows at both edges.
        centre_px = (x_px + shift_px, y_px)
        cv2.circle(
            canvas, centre_px, _MARKER_RADIUS_PX, _MARKER_RGB, _MARKER_THICKNESS_PX, cv2.LINE_AA
        )
    return canvas


def save_heatmap(
    output: OutputFile, pictures: Pictures, pano_id: str, distribution: PointDistribution
) -> None:
    """Write the image of `render_heatmap` to `output`."""
    image = Image.fromarray(render_heatmap(pictures, pano_id, distribution))
    save_image(output, image, compress_level=_PNG_COMPRESSION_LEVEL, quality=_JPEG_QUALITY)
