"""One interface to a world's panoramas, whether they are painted or photographed."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np

from streetlore.core.arrays import Pixels
from streetlore.core.copying import Memo, deepcopy_except
from streetlore.core.errors import InputError, require_range
from streetlore.geo.local_frame import LocalFrame
from streetlore.scene.scene import CameraPose, GroundTruth, Scene
from streetlore.scene.solids import CLASSES
from streetlore.views.blur import apply_blurs
from streetlore.views.photos import render_photo_panorama
from streetlore.world.records import BlurBox
from streetlore.world.store import World

MIN_WIDTH_PX = 8
MAX_WIDTH_PX = 16384  # 400 MB of RGB.


class Pictures:
    """Renders the panoramas of `world` at any width: level, and centred on their `heading_deg`.

    With `blurred`, a painted world's vehicles are blurred whole, as by `--blur-regions objects`.

    Attributes:
        world: The world.
        has_blurred_vehicles: The value of `blurred`.
        scene: The scene of a painted world; None for photos.
        scene_bytes: The serialised scene; empty for photos.
    """

    def __init__(self, world: World, *, blurred: bool = False) -> None:
        if world.kind == "graph":
            raise InputError(
                f"{world.path}: this world has a graph but no pictures. "
                f"Paint a city on it with `streetlore world paint {world.path}`."
            )
        if blurred and world.kind != "painted":
            raise InputError(
                f"{world.path}: vehicles can be blurred on the fly only in a painted world, but "
                "this one has photos. Blur them permanently with `streetlore world blur`."
            )
        self.world = world
        self.has_blurred_vehicles = blurred
        self.scene_bytes = world.read_scene_bytes()
        self.scene = None
        if world.kind == "painted":
            try:
                self.scene = Scene.from_bytes(self.scene_bytes)
            except ValueError as error:
                raise InputError(
                    f"{world.path}: the scene is damaged ({error}). Paint the world again."
                ) from None
            frame, lat_lon = LocalFrame(*self.scene.origin), world.graph.lat_lon
            compass_headings_deg = [panorama.heading_deg for panorama in world.panoramas]
            headings_deg = frame.compute_true_north_deg(lat_lon) + compass_headings_deg
            self._poses = np.column_stack([frame.to_east_north_m(lat_lon), headings_deg])

    def __deepcopy__(self, memo: Memo) -> Self:
        return deepcopy_except(self, memo, vars(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), blurred=self.has_blurred_vehicles), (self.world,)

    def picture(self, pano_id: str, width_px: int, rows: range | None = None) -> Pixels:
        """Return the (width_px / 2, width_px, 3) RGB panorama `pano_id`, or only its `rows`."""
        _validate_width(width_px)
        rows = rows or range(width_px // 2)
        # A linked original survives its blurring or takedown, so the current record must be used.
        current_world = self.world.get_current_revision()
        panorama = (self.world if current_world is None else current_world)[pano_id]
        if not self.scene:
            return render_photo_panorama(self.world.path, panorama, width_px, rows)
        pixels = self.scene.render_panorama(self._get_pose(pano_id), width_px, rows)
        if self.has_blurred_vehicles:
            apply_blurs(pixels, _find_vehicle_boxes(self.truth(pano_id, width_px, rows)))
        return pixels

    def truth(self, pano_id: str, width_px: int, rows: range | None = None) -> GroundTruth:
        """Return the object mask, class mask and depth of the painted panorama `pano_id`."""
        _validate_width(width_px)
        if not self.scene:
            raise InputError(
                f"{self.world.path}: only a painted world has masks and depth, but this one has "
                "photos."
            )
        rows = rows or range(width_px // 2)
        return self.scene.render_ground_truth(self._get_pose(pano_id), width_px, rows)

    def _get_pose(self, pano_id: str) -> CameraPose:
        east_m, north_m, heading_deg = self._poses[self.world.node(pano_id)].tolist()
        return east_m, north_m, heading_deg


def _find_vehicle_boxes(truth: GroundTruth) -> Iterator[BlurBox]:
    """Yield the bounding box of each car in the masks of `truth`."""
    height_px, width_px = truth.objects.shape
    is_car = truth.classes == CLASSES.index("car")
    car_rows, car_columns = np.nonzero(is_car)
    object_ids = truth.objects[is_car]
    for object_id in np.unique(object_ids):
        rows, columns = car_rows[object_ids == object_id], car_columns[object_ids == object_id]
        if np.ptp(columns) > width_px / 2:  # The car straddles the seam.
            columns = np.where(columns < width_px / 2, columns + width_px, columns)
        box_px = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        yield BlurBox.from_pixels("", "vehicle", box_px, (width_px, height_px))


def _validate_width(width_px: int) -> None:
    require_range("width", width_px, MIN_WIDTH_PX, MAX_WIDTH_PX)
    if width_px % 2:
        raise InputError(f"width is {width_px}, but must be even: the height is half of it.")
