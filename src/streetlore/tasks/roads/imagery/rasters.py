"""Opening a raster with GDAL: a local file, a URL, or the URL template of a tile server."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree as ET

from streetlore.core.errors import InputError, require_range

RASTER_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".webp", ".bmp", ".mbtiles")
DEFAULT_ZOOM = 18  # 0.6 m a pixel at the equator.
WEB_TILE_PX = 256  # The side of a web map's tile.
_MIN_ZOOM = 10  # 150 m a pixel at the equator.
_MAX_ZOOM = 22  # The finest level that tile servers offer.
_MERCATOR_HALF_EXTENT_M = 20_037_508.342789244  # From the origin of EPSG:3857 to its edge.
_HTTP_TIMEOUT_S = 60
_USER_AGENT = "Streetlore"
_MAX_CAUSE_LENGTH = 200  # Characters of GDAL's message that an error quotes.
# Formats that refer to other files or URLs, such as VRT, are not opened.
_DRIVERS = ["GTiff", "PNG", "JPEG", "JP2OpenJPEG", "WEBP", "BMP", "MBTiles"]
_GDAL_OPTIONS = {
    "GDAL_CACHEMAX": 256 * 2**20,
    "GDAL_HTTP_TIMEOUT": _HTTP_TIMEOUT_S,
    "GDAL_HTTP_USERAGENT": _USER_AGENT,
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,  # A truncated JPEG would be read as grey.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,  # That code path does not report a truncated PNG.
}


def is_raster(path: Path) -> bool:
    """Return whether the suffix of `path` is that of a raster format."""
    return path.suffix.lower() in RASTER_SUFFIXES


def is_url(source: str) -> bool:
    """Return whether `source` is an HTTP or HTTPS URL."""
    return bool(re.match(r"https?://", source, re.IGNORECASE))


def is_tile_template(source: str) -> bool:
    """Return whether `source` is the URL template of a tile server."""
    return is_url(source) and "{x}" in source


def is_mbtiles(source: str) -> bool:
    """Return whether the suffix of `source` is that of MBTiles."""
    return source.lower().endswith(".mbtiles")


def format_display_name(source: str) -> str:
    """Return the host or the file name of `source`, which reveals no API key or directory."""
    return (urlsplit(source).hostname or "") if is_url(source) else Path(source).name


@contextmanager
def configure_gdal(source: str) -> Iterator[None]:
    """Configure GDAL for reading `source`, and convert its errors to `InputError`."""
    import rasterio
    from rasterio.errors import NotGeoreferencedWarning, RasterioError

    is_remote = is_url(source)
    remote_options = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"} if is_remote else {}
    warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
    try:
        with rasterio.Env(**_GDAL_OPTIONS, **remote_options):
            yield
    except RasterioError as error:
        name = format_display_name(source) if is_remote else source
        # A query string may hold an API key.
        cause = re.sub(r"\?\S+", "", str(error.__cause__ or error))[:_MAX_CAUSE_LENGTH]
        remedy = "Check the URL and the server" if is_remote else "Save it as GeoTIFF, PNG or JPEG"
        raise InputError(f"{name}: the image cannot be read ({cause}). {remedy}.") from None


def open_raster(source: str, zoom: int) -> Any:
    """Open `source` as a Rasterio dataset, at `zoom` if it is tiled. Call in `configure_gdal`."""
    from rasterio.io import DatasetReader

    if is_tile_template(source):
        return DatasetReader(_build_tile_service_xml(source, zoom), driver="WMS")
    if is_url(source):
        return DatasetReader(f"/vsicurl/{source}", driver=_DRIVERS)
    if not Path(source).is_file():
        raise InputError(f"{source}: no such image file. Check the path.")
    options = {"ZOOM_LEVEL": zoom} if is_mbtiles(source) and zoom != DEFAULT_ZOOM else {}
    return DatasetReader(Path(source).resolve(), driver=_DRIVERS, **options)


def _build_tile_service_xml(template: str, zoom: int) -> str:
    """Describe a tile server to GDAL's WMS driver; `template` has the syntax of iD and JOSM."""
    require_range("zoom", zoom, _MIN_ZOOM, _MAX_ZOOM)
    url = re.sub(r"\{(?:z|zoom)\}", "${z}", template).replace("{x}", "${x}")
    url = re.sub(r"\{-?y\}", "${y}", url)
    url = re.sub(r"\{switch:([^,}]*)[^}]*\}", r"\1", url)
    if "${z}" not in url or "${y}" not in url:
        raise InputError(
            f"{format_display_name(template)}: a tile URL must contain {{z}}, {{x}} and {{y}}. "
            "Add the missing placeholder."
        )
    root = ET.Element("GDAL_WMS")
    _add_children(ET.SubElement(root, "Service", name="TMS"), ServerUrl=url)
    _add_children(
        ET.SubElement(root, "DataWindow"),
        UpperLeftX=-_MERCATOR_HALF_EXTENT_M,
        UpperLeftY=_MERCATOR_HALF_EXTENT_M,
        LowerRightX=_MERCATOR_HALF_EXTENT_M,
        LowerRightY=-_MERCATOR_HALF_EXTENT_M,
        TileLevel=zoom,
        YOrigin="bottom" if "{-y}" in template else "top",
        TileCountX=1,
        TileCountY=1,
    )
    _add_children(
        root,
        Projection="EPSG:3857",
        BlockSizeX=WEB_TILE_PX,
        BlockSizeY=WEB_TILE_PX,
        BandsCount=4,
        ZeroBlockHttpCodes="204,404",
        UserAgent=_USER_AGENT,
        Timeout=_HTTP_TIMEOUT_S,
        OverviewCount=0,  # Request no other level than `zoom`.
    )
    return ET.tostring(root, "unicode")


def _add_children(parent: ET.Element, **values: object) -> None:
    for tag, value in values.items():
        ET.SubElement(parent, tag).text = str(value)
