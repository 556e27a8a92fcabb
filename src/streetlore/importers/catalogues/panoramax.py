"""Panoramax, a federation of SpatioTemporal Asset Catalogs (STAC)."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from streetlore.geo.bounding_box import BoundingBox
from streetlore.importers.cameras import MAX_FOV_DEG, MIN_FOV_DEG
from streetlore.importers.catalogues.base import (
    Catalogue,
    CatalogueEntry,
    CatalogueItem,
    format_bbox,
    format_credit,
    get_nested,
    get_nested_number,
)
from streetlore.importers.http_client import ApiClient

_DEFAULT_API_URL = "https://api.panoramax.xyz/api"
_MAX_PAGE_COUNT = 1000  # Ends a cycle of `next` links.


class PanoramaxCatalogue(Catalogue):
    """The catalogue at `api_url`; `prefers_small` selects images about 2,048 px wide.

    The search of a single instance is not paginated, so a full response is truncated.
    """

    name = "panoramax"
    max_item_count = 10_000
    max_side_deg = 360.0

    def __init__(self, api_url: str | None, *, prefers_small: bool) -> None:
        super().__init__(ApiClient(api_url or _DEFAULT_API_URL), prefers_small=prefers_small)
        self._asset_names = ("sd", "hd") if prefers_small else ("hd", "sd")

    def search_items(self, box: BoundingBox) -> list[CatalogueItem]:
        """Return the items in `box`, following the `next` links of a federated catalogue."""
        response = self.client.fetch_json(
            "search", {"bbox": format_bbox(box), "limit": self.max_item_count}
        )
        items = self._extract_items(response, "features")
        for _ in range(_MAX_PAGE_COUNT):
            next_url = _find_next_page_url(response)
            if len(items) >= self.max_item_count or not next_url or not response["features"]:
                break
            response = self.client.fetch_json(next_url)
            items += self._extract_items(response, "features")
        return items

    def parse_item(self, item: CatalogueItem) -> CatalogueEntry:
        """Return the entry for the STAC `item`."""
        properties = item.get("properties")
        fov_deg = get_nested_number(properties, "pers:interior_orientation", "field_of_view")
        captured = None
        with suppress(TypeError, ValueError):
            captured = datetime.fromisoformat(get_nested(properties, "datetime")).isoformat()
        image_urls = (get_nested(item, "assets", name, "href") for name in self._asset_names)
        producer = get_nested(properties, "geovisio:producer")
        return self._make_entry(
            item,
            item.get("geometry"),
            next(filter(None, image_urls), None),
            is_spherical=fov_deg == 360 if fov_deg else None,
            sequence_id=get_nested(item, "collection"),
            tag_heading_deg=get_nested_number(properties, "view:azimuth"),
            tag_source="catalogue",
            fov_deg=fov_deg if fov_deg and MIN_FOV_DEG <= fov_deg <= MAX_FOV_DEG else None,
            pitch_deg=get_nested_number(properties, "pers:pitch") or 0.0,
            roll_deg=get_nested_number(properties, "pers:roll") or 0.0,
            captured=captured,
            credit=format_credit(producer or get_nested(item, "providers", 0, "name"), "Panoramax"),
            licence=get_nested(properties, "license"),
        )


def _find_next_page_url(response: dict[str, Any]) -> str | None:
    links = get_nested(response, "links", value_type=list) or []
    urls = (get_nested(link, "href") for link in links if get_nested(link, "rel") == "next")
    return next(filter(None, urls), None)
