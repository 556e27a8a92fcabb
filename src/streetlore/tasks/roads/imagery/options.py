"""The options that say how a raster is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streetlore.core.errors import require_range
from streetlore.tasks.roads.imagery.rasters import DEFAULT_ZOOM

MIN_PIXEL_M = 0.01  # Finer than any aerial survey.
MAX_PIXEL_M = 10.0  # Coarser pixels are wider than a road.


@dataclass(frozen=True, slots=True, kw_only=True)
class RasterOptions:
    """How to read an overhead image.

    Attributes:
        pixel_m: The pixel size of an image without a georeference; otherwise a size to coarsen to.
        coarsen_georeferenced: Whether `pixel_m` applies to a georeferenced image.
        is_binary: Whether the image is a road mask and not a photograph.
        detect_inversion: Whether a mask that is mostly white is read as black roads on white.
        bands: Band numbers from 1: grey; red, green and blue; or WorldView's eight.
        area_path: A vector file of polygons, outside which there is no data.
        zoom: The level of a tile server or of MBTiles.
    """

    pixel_m: float | None = None
    coarsen_georeferenced: bool = True
    is_binary: bool = False
    detect_inversion: bool = True
    bands: Sequence[int] | None = None
    area_path: Path | None = None
    zoom: int = DEFAULT_ZOOM

    def __post_init__(self) -> None:
        if self.pixel_m is not None:
            require_range("pixel-size", self.pixel_m, MIN_PIXEL_M, MAX_PIXEL_M)
