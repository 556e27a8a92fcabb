"""Downloading every image in a bounding box from a catalogue."""

from functools import partial

from PIL import Image

from streetlore.core.errors import InputError
from streetlore.core.progress import open_progress_bar
from streetlore.geo.bounding_box import BoundingBox
from streetlore.importers.cameras import infer_projection
from streetlore.importers.candidates import ImageCandidate, UnusableImageError
from streetlore.importers.catalogues.base import Catalogue, CatalogueEntry, CatalogueItem
from streetlore.importers.catalogues.mapillary import MapillaryCatalogue
from streetlore.importers.catalogues.panoramax import PanoramaxCatalogue
from streetlore.importers.exif import read_tags
from streetlore.importers.http_client import ServiceError
from streetlore.importers.ingestion import Ingestion
from streetlore.world.records import Panorama

CATALOGUE_CLASSES: dict[str, type[PanoramaxCatalogue | MapillaryCatalogue]] = {
    PanoramaxCatalogue.name: PanoramaxCatalogue,
    MapillaryCatalogue.name: MapillaryCatalogue,
}
# A larger box usually has its coordinates in the wrong order.
_MAX_AREA_DEG2 = 0.25
_MAX_SIDE_DEG = 2
_MIN_TILE_SIDE_DEG = 2e-6  # About 20 cm.
_SPLIT_FRACTION = 0.51  # Just over half, so that rounding cannot split a side in three.
_EXTRA_SEARCH_COUNT = 10_000  # Allowed beyond one per image, for tiles that are empty.
_MAX_CONSECUTIVE_FAILURE_COUNT = 10  # After this many, the service is assumed to be down.


def pull_images(
    ingestion: Ingestion, catalogue: Catalogue, box: BoundingBox, max_image_count: int
) -> None:
    """List the images of `catalogue` in `box`, then download those that the world lacks.

    A box with over `max_image_count` images is rejected before any download.
    """
    entries = []
    for pano_id, item in sorted(_list_items(ingestion, catalogue, box, max_image_count).items()):
        try:
            entries.append(catalogue.parse_item(item))
        except UnusableImageError as error:
            ingestion.skip_reasons[pano_id] = str(error)
    consecutive_failure_count = 0

    def download_image(entry: CatalogueEntry) -> bytes:
        nonlocal consecutive_failure_count
        try:
            content = catalogue.download_image(entry)
        except ServiceError as error:
            consecutive_failure_count += 1
            if consecutive_failure_count >= _MAX_CONSECUTIVE_FAILURE_COUNT:
                raise InputError(f"{error}. Repeat the command to resume.") from None
            raise UnusableImageError(str(error)) from None
        consecutive_failure_count = 0
        return content

    candidates = (
        ImageCandidate(
            name=entry.panorama.id,
            panorama=entry.panorama,
            load_content=partial(download_image, entry),
            add_metadata=partial(_add_projection, entry),
        )
        for entry in entries
    )
    ingestion.add_images(candidates, len(entries), len(entries) * catalogue.typical_image_bytes)


def _add_projection(entry: CatalogueEntry, panorama: Panorama, image: Image.Image) -> Panorama:
    return infer_projection(panorama, read_tags(image), is_spherical=entry.is_spherical)


def _list_items(
    ingestion: Ingestion, catalogue: Catalogue, box: BoundingBox, max_image_count: int
) -> dict[str, CatalogueItem]:
    """Return the items in `box` by id, subdividing each tile whose response is truncated."""
    _validate_box_size(box)
    pending_tiles = box.split_into_tiles(catalogue.max_side_deg)
    items_by_id: dict[str, CatalogueItem] = {}
    search_count = 0
    with open_progress_bar("Searching", 1) as report_progress:
        while pending_tiles:
            tile = pending_tiles.pop()
            items = catalogue.search_items(tile)
            items_by_id |= {str(item["id"]): item for item in items}
            search_count += 1
            if (
                len(items_by_id) > max_image_count
                or search_count > _EXTRA_SEARCH_COUNT + max_image_count
            ):
                raise InputError(
                    f"bbox has over {max_image_count:,} images. Make it smaller, or raise "
                    "--max-pictures."
                )
            is_truncated = len(items) >= catalogue.max_item_count
            if is_truncated and max(tile.size_deg) > _MIN_TILE_SIDE_DEG:
                pending_tiles += tile.split_into_tiles(_SPLIT_FRACTION * max(tile.size_deg))
            elif is_truncated:
                ingestion.skip_reasons[f"{tile.south},{tile.west}"] = (
                    "more images share this position than can be listed"
                )
            report_progress(
                search_count / (search_count + len(pending_tiles)), f"{len(items_by_id):,} images"
            )
    return items_by_id


def _validate_box_size(box: BoundingBox) -> None:
    width_deg, height_deg = box.size_deg
    if max(width_deg, height_deg) > _MAX_SIDE_DEG or width_deg * height_deg > _MAX_AREA_DEG2:
        raise InputError(
            f"bbox is {width_deg:g} by {height_deg:g} degrees, but may have an area of at most "
            f"{_MAX_AREA_DEG2} square degrees and sides of at most {_MAX_SIDE_DEG}. Check that it "
            "is W,S,E,N, or pull it in parts."
        )
