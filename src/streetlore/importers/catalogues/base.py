"""The interface of an image catalogue, and parsers for responses that may lack any field."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from streetlore.geo.bounding_box import BoundingBox
from streetlore.importers.candidates import UnusableImageError
from streetlore.importers.http_client import ApiClient, ServiceError
from streetlore.world.records import Panorama

CatalogueItem = dict[str, Any]  # The JSON object that describes one image.

# Typical sizes of a JPEG panorama.
_SMALL_IMAGE_BYTES = 1e6
_ORIGINAL_IMAGE_BYTES = 6e6


@dataclass(frozen=True, slots=True)
class CatalogueEntry:
    """One image in a catalogue.

    Attributes:
        panorama: Its record, without the fields that need the image.
        is_spherical: Whether it is equirectangular; None if the catalogue does not say.
        image_url: Where to download it.
    """

    panorama: Panorama
    is_spherical: bool | None
    image_url: str


class Catalogue(ABC):
    """A service that lists the images in a bounding box.

    Args:
        client: The connection to the service, which the caller closes.
        prefers_small: Whether to download images about 2,048 px wide instead of the originals.

    Attributes:
        name: The value of `--from`, and of `Panorama.provider`.
        max_item_count: A search that returns this many items may have been truncated.
        max_side_deg: The longest side of a box that may be searched.
        typical_image_bytes: The size of an image, for the estimate of disk usage.
    """

    name: ClassVar[str]
    max_item_count: ClassVar[int]
    max_side_deg: ClassVar[float]

    def __init__(self, client: ApiClient, *, prefers_small: bool) -> None:
        self.client = client
        self.typical_image_bytes = _SMALL_IMAGE_BYTES if prefers_small else _ORIGINAL_IMAGE_BYTES

    @abstractmethod
    def search_items(self, box: BoundingBox) -> list[CatalogueItem]:
        """Return the items in `box`, up to about `max_item_count`."""

    @abstractmethod
    def parse_item(self, item: CatalogueItem) -> CatalogueEntry:
        """Return the entry that `item` describes, or raise `UnusableImageError`."""

    def download_image(self, entry: CatalogueEntry) -> bytes:
        """Return the encoded image of `entry`."""
        return self.client.download_file(entry.image_url)

    def _extract_items(self, response: dict[str, Any], key: str) -> list[CatalogueItem]:
        """Return the items that have an id in the list `response[key]`."""
        if not isinstance(response.get(key), list):
            raise ServiceError(
                f"The response has no list {key!r}, so this is not the API of {self.name}. "
                "Check --api."
            )
        return [
            item
            for item in response[key]
            if isinstance(item, dict) and get_nested(item, "id", value_type=str | int)
        ]

    def _make_entry(
        self,
        item: CatalogueItem,
        geometry: object,
        image_url: str | None,
        *,
        is_spherical: bool | None,
        sequence_id: str | None,
        tag_heading_deg: float | None,
        **panorama_fields: Any,
    ) -> CatalogueEntry:
        """Return the entry for `item` at the GeoJSON point `geometry`."""
        lon = get_nested_number(geometry, "coordinates", 0)
        lat = get_nested_number(geometry, "coordinates", 1)
        if lat is None or lon is None or abs(lat) > 90 or abs(lon) > 180:
            raise UnusableImageError("the catalogue gives no position for it")
        if not image_url:
            raise UnusableImageError("the catalogue gives no image for it")
        panorama = Panorama(
            str(item["id"]),
            lat,
            lon,
            heading_deg=(tag_heading_deg or 0.0) % 360,
            heading_source="unknown",
            heading_check=None,
            tag_heading_deg=tag_heading_deg,
            provider=self.name,
            sequence=f"{self.name}:{sequence_id or item['id']}",
            blurred="source",
            **panorama_fields,
        )
        return CatalogueEntry(panorama, is_spherical, image_url)


def get_nested(document: Any, *keys: str | int, value_type: Any = str) -> Any:
    """Return the value at the path `keys` in `document` if it is a `value_type`, or else None.

    Empty strings, and strings that cannot be encoded as UTF-8, also give None.
    """
    with suppress(LookupError, TypeError, UnicodeError):
        for key in keys:
            document = document[key]
        return document if isinstance(document, value_type) and str(document).encode() else None
    return None


def get_nested_number(document: Any, *keys: str | int) -> float | None:
    """Return the value at the path `keys` in `document` if it is a finite number, or else None."""
    with suppress(LookupError, TypeError, OverflowError):
        for key in keys:
            document = document[key]
        return float(document) if math.isfinite(document) else None
    return None


def format_bbox(box: BoundingBox) -> str:
    """Return `box` as the query parameter `W,S,E,N`."""
    return ",".join(f"{edge_deg:.9f}" for edge_deg in box)


def format_credit(author: str | None, service_name: str) -> str:
    """Return the attribution of an image to its `author`, if known, and to `service_name`."""
    return f"{author}, {service_name}" if author else service_name
