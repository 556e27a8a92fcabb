"""Mapillary's Graph API, version 4."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from streetlore.core.errors import InputError
from streetlore.geo.bounding_box import BoundingBox
from streetlore.importers.cameras import compute_fov_deg
from streetlore.importers.candidates import UnusableImageError
from streetlore.importers.catalogues.base import (
    Catalogue,
    CatalogueEntry,
    CatalogueItem,
    format_bbox,
    format_credit,
    get_nested,
    get_nested_number,
)
from streetlore.importers.http_client import ApiClient, ServiceError

TOKEN_VARIABLE = "MAPILLARY_TOKEN"  # noqa: S105
_DEFAULT_API_URL = "https://graph.mapillary.com"
_LICENCE = "CC-BY-SA-4.0"  # Of every image, by Mapillary's terms.
_METADATA_FIELDS = (
    "id,geometry,computed_geometry,compass_angle,computed_compass_angle,altitude,"
    "captured_at,camera_type,camera_parameters,is_pano,sequence,creator,width,height"
)
# The fields that hold an image's URL, in order of preference.
_ORIGINAL_URL_FIELDS = ("thumb_original_url", "thumb_2048_url", "thumb_1024_url")
_SMALL_URL_FIELDS = ("thumb_2048_url", "thumb_1024_url", "thumb_original_url")


class MapillaryCatalogue(Catalogue):
    """The catalogue at `api_url`; `prefers_small` selects images 2,048 px wide."""

    name = "mapillary"
    max_item_count = 2000
    max_side_deg = 0.0099  # The API requires less than 0.01.

    def __init__(self, api_url: str | None, *, prefers_small: bool) -> None:
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError(
                f"Mapillary needs a client token. Put yours in the variable {TOKEN_VARIABLE}."
            )
        super().__init__(ApiClient(api_url or _DEFAULT_API_URL, token), prefers_small=prefers_small)
        self._url_fields = _SMALL_URL_FIELDS if prefers_small else _ORIGINAL_URL_FIELDS

    def search_items(self, box: BoundingBox) -> list[CatalogueItem]:
        """Return the items in `box`."""
        fields = ",".join([_METADATA_FIELDS, *self._url_fields])
        response = self.client.fetch_json(
            "images", {"bbox": format_bbox(box), "fields": fields, "limit": self.max_item_count}
        )
        return self._extract_items(response, "data")

    def parse_item(self, item: CatalogueItem) -> CatalogueEntry:
        """Return the entry for `item`, preferring the pose that Mapillary has computed."""
        camera_type = get_nested(item, "camera_type")
        if camera_type == "fisheye":
            raise UnusableImageError("it is a fisheye image, which is not supported")
        is_spherical = (
            camera_type in ("equirectangular", "spherical")
            if camera_type
            else get_nested(item, "is_pano", value_type=bool)
        )
        heading_deg, tag_source = get_nested_number(item, "computed_compass_angle"), "computed"
        if heading_deg is None:
            heading_deg, tag_source = get_nested_number(item, "compass_angle"), "catalogue"
        return self._make_entry(
            item,
            item.get("computed_geometry") or item.get("geometry"),
            self._select_image_url(item),
            is_spherical=is_spherical,
            sequence_id=get_nested(item, "sequence"),
            tag_heading_deg=heading_deg,
            tag_source=tag_source,
            fov_deg=None if is_spherical else _parse_fov_deg(item),
            altitude_m=get_nested_number(item, "altitude"),
            captured=_parse_capture_time(item),
            credit=format_credit(get_nested(item, "creator", "username"), "Mapillary"),
            licence=_LICENCE,
        )

    def download_image(self, entry: CatalogueEntry) -> bytes:
        """Return the encoded image of `entry`. URLs expire, so one that fails is renewed."""
        try:
            return super().download_image(entry)
        except ServiceError:
            item = self.client.fetch_json(
                "./" + quote(entry.panorama.id, safe=""), {"fields": ",".join(self._url_fields)}
            )
            return self.client.download_file(self._select_image_url(item) or entry.image_url)

    def _select_image_url(self, item: CatalogueItem) -> str | None:
        return next(filter(None, (get_nested(item, field) for field in self._url_fields)), None)


def _parse_fov_deg(item: CatalogueItem) -> float | None:
    focal_ratio = get_nested_number(item, "camera_parameters", 0)  # Of the image's longer side.
    width_px = get_nested_number(item, "width")
    height_px = get_nested_number(item, "height")
    if not (focal_ratio and width_px and height_px):
        return None
    return compute_fov_deg(focal_ratio * max(width_px, height_px), width_px)


def _parse_capture_time(item: CatalogueItem) -> str | None:
    unix_time_ms = get_nested_number(item, "captured_at")
    if unix_time_ms is not None:
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(unix_time_ms / 1000, UTC).isoformat()
    return None
