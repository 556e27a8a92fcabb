"""`streetlore world ...`: painting a world, and inspecting one."""

from pathlib import Path
from typing import TYPE_CHECKING

from streetlore.api.guard import OutputGuard
from streetlore.api.options import parse_lat_lon, parse_optional_path, parse_size
from streetlore.api.results.world import (
    PanoramaListing,
    WorldInfoResult,
    WorldListResult,
    WorldViewResult,
)
from streetlore.core.errors import InputError, require_range, require_seed
from streetlore.formats.files import PathLike

if TYPE_CHECKING:
    from streetlore.world.records import Panorama

_MIN_PANORAMA_COUNT = 2  # The ends of one link.
_VIEW_JPEG_QUALITY = 95


def world_paint(
    world: PathLike,
    *,
    graph: PathLike | None = None,
    osm: PathLike | None = None,
    streets: PathLike | None = None,
    around: str | tuple[float, float] | None = None,
    panoramas: int | None = None,
    seed: int = 0,
) -> WorldInfoResult:
    """Paint a city on generated streets, on real ones, or on a world that has only a graph.

    Args:
        world: The directory to create.
        graph: A directory with nodes.txt and links.txt. Its ids are kept.
        osm: An OpenStreetMap extract, for its streets, buildings, signals, lamps and trees.
        streets: A file of lines: GeoJSON, GeoPackage, Shapefile, FlatGeobuf, KML or GPX.
        around: LAT,LON. The centre of the part of real streets to keep, or of a generated city.
        panoramas: The number to keep, nearest by links. The default is all, or 400 generated ones.
        seed: The random seed. The same seed paints the same city.
    """
    from streetlore.city.limits import MAX_PANORAMA_COUNT
    from streetlore.city.paint import PaintOptions, paint_world
    from streetlore.importers.touchdown import read_graph

    require_seed(seed)
    centre = None if around is None else parse_lat_lon(around)
    if panoramas is not None:
        require_range("panoramas", panoramas, _MIN_PANORAMA_COUNT, MAX_PANORAMA_COUNT)
    sources = {"--graph": graph, "--osm": osm, "--streets": streets}
    provided_options = [option for option, path in sources.items() if path is not None]
    if len(provided_options) > 1:
        raise InputError(
            f"Give only one of --graph, --osm and --streets; got {' and '.join(provided_options)}."
        )
    options = PaintOptions(
        graph_path=parse_optional_path(graph),
        osm_path=parse_optional_path(osm),
        lines_path=parse_optional_path(streets),
        centre=centre,
        panorama_count=panoramas,
        seed=seed,
    )
    paint_world(Path(world), options, read_graph)
    return world_info(world)


def world_info(world: PathLike) -> WorldInfoResult:
    """Count what a world holds, and give its fingerprint.

    Args:
        world: The world's directory.
    """
    from streetlore.world.store import World

    stored_world = World(world)
    return WorldInfoResult(
        kind=stored_world.kind,
        panoramas=len(stored_world),
        links=len(stored_world.links),
        objects=stored_world.object_count,
        landmarks=len(stored_world.landmarks),
        photos=sum(bool(panorama.image) for panorama in stored_world.panoramas),
        unblurred=len(stored_world.unblurred_ids),
        fingerprint=stored_world.fingerprint,
    )


def world_list(world: PathLike) -> WorldListResult:
    """List a world's panoramas; --json gives every field.

    Args:
        world: The world's directory.
    """
    from streetlore.world.store import World

    return WorldListResult(panoramas=list(map(_convert_to_listing, World(world).panoramas)))


def world_view(
    world: PathLike,
    *,
    pano: str,
    heading: float,
    out: PathLike,
    pitch: float = 0.0,
    fov: float = 60.0,
    size: int | str | tuple[int, int] = 512,
    overwrite: bool = False,
) -> WorldViewResult:
    """Save the view from a panorama.

    Args:
        world: The world's directory.
        pano: The panorama's id.
        heading: Degrees clockwise from true north.
        out: The PNG or JPEG file to write.
        pitch: Degrees up from level.
        fov: The field of view, in degrees from the left edge to the right.
        size: The size in pixels, such as 512 or 640x480.
        overwrite: Replace outputs that Streetlore did not write, or that have been changed since.
    """
    import numpy as np
    from PIL import Image

    from streetlore.views.lens import Lens
    from streetlore.views.media import save_image
    from streetlore.views.pictures import Pictures
    from streetlore.views.viewer import render_views
    from streetlore.world.store import World

    stored_world = World(world)
    lens = Lens(*parse_size(size), fov)
    guard = OutputGuard(worlds=[stored_world], overwrite=overwrite)
    output = guard.claim_file(out, ".png", ".jpg", ".jpeg")
    pixels = render_views(Pictures(stored_world), pano, lens, np.array([heading]), pitch)[0]
    save_image(output, Image.fromarray(pixels), quality=_VIEW_JPEG_QUALITY)
    return WorldViewResult(out=str(out), width=lens.width_px, height=lens.height_px)


def _convert_to_listing(panorama: "Panorama") -> PanoramaListing:
    return PanoramaListing(
        id=panorama.id,
        lat=panorama.lat,
        lon=panorama.lon,
        heading_deg=panorama.heading_deg,
        pitch_deg=panorama.pitch_deg,
        roll_deg=panorama.roll_deg,
        altitude_m=panorama.altitude_m,
        heading_source=panorama.heading_source,
        heading_check=panorama.heading_check,
        tag_heading_deg=panorama.tag_heading_deg,
        tag_source=panorama.tag_source,
        provider=panorama.provider,
        source=panorama.source,
        sequence=panorama.sequence,
        captured=panorama.captured,
        credit=panorama.credit,
        licence=panorama.licence,
        release=panorama.release,
        image=panorama.image,
        linked=panorama.linked,
        origin=panorama.origin,
        blurred=panorama.blurred,
        width_px=panorama.width_px,
        height_px=panorama.height_px,
        fov_deg=panorama.fov_deg,
        crop_left=panorama.crop_left,
        crop_top=panorama.crop_top,
        crop_width=panorama.crop_width,
        crop_height=panorama.crop_height,
        captured_corrected=panorama.captured_corrected,
        position_source=panorama.position_source,
        perceptual_hash=panorama.perceptual_hash,
    )
