"""Data sets of labelled images: a painted world, Cityscapes or Mapillary Vistas."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from streetlore.core.arrays import Array
from streetlore.core.errors import InputError, format_suggestion
from streetlore.formats.tables import read_text
from streetlore.geo.camera import compute_row_elevations_rad
from streetlore.landmarks.object_classes import is_label_of_class
from streetlore.pretrained.tiles import Tiling
from streetlore.scene.solids import CLASSES
from streetlore.tasks.geotag.data.records import CELL_SIZE_PX, IGNORE_LABEL, LabelledImage
from streetlore.views.jpeg import ImageError, decode_image, open_image
from streetlore.views.pictures import Pictures
from streetlore.world.database import DATABASE_FILENAME
from streetlore.world.store import World

_CITYSCAPES_FIRST_ID = 4  # Lower ids are not annotated, or are the recording car.
_CITYSCAPES_NAMES = (
    "static,dynamic,ground,road,sidewalk,parking,rail track,building,wall,fence,guard rail,bridge,"
    "tunnel,pole,pole group,traffic light,traffic sign,vegetation,terrain,sky,person,rider,car,"
    "truck,bus,caravan,trailer,train,motorcycle,bicycle"
)
_CITYSCAPES_FOV_DEG = 49.0  # Horizontal, from its camera's calibration.
_VISTAS_VERSIONS = ("v2.0", "v1.2")  # In order of preference.
_HASHED_TAIL_BYTES = 4096

# Reads one image, given a (256,) table from its label ids to the network's, and a panorama width.
_ImageReader = Callable[[Array, int], LabelledImage]


@dataclass(frozen=True, slots=True)
class LabelledDataset:
    """Images that share a set of labels.

    Attributes:
        path: The data set's directory.
        label_names: The name of each label id.
        readers: A function for each image.
        world: The painted world, or None for photos.
        file_paths: The photos and their masks.
    """

    path: Path
    label_names: dict[int, str]
    readers: list[_ImageReader]
    world: World | None = None
    file_paths: Sequence[Path] = ()

    def compute_digest(self) -> str:
        """Hash `label_names`, and the size and the last bytes of each of `file_paths`.

        Reading Cityscapes or Vistas whole would take minutes. A PNG ends with a checksum of all its
        pixels, and an edit to a JPEG nearly always shifts the bits that follow it.
        """
        digest = hashlib.sha256(repr(self.label_names).encode())
        for path in self.file_paths:
            size_bytes = path.stat().st_size
            with path.open("rb") as file:
                file.seek(max(size_bytes - _HASHED_TAIL_BYTES, 0))
                digest.update(size_bytes.to_bytes(8) + file.read())
        return digest.hexdigest()

    def make_loaders(
        self, class_names: Sequence[str], panorama_width_px: int
    ) -> list[Callable[[], LabelledImage]]:
        """Return a function for each image, which loads it at the scale of `panorama_width_px`.

        Its labels are the positions in `class_names`, counted from 1.
        """
        label_table = np.full(256, IGNORE_LABEL, np.uint8)
        label_table[list(self.label_names)] = 0
        for label, class_name in enumerate(class_names, start=1):
            label_ids = [
                label_id
                for label_id, name in self.label_names.items()
                if is_label_of_class(name, class_name)
            ]
            if not label_ids:  # Objects of the class would be learnt as background.
                suggestion = format_suggestion(class_name, self.label_names.values())
                raise InputError(
                    f"{self.path}: nothing in it is labelled {class_name!r}.{suggestion} "
                    "Choose other --objects."
                )
            label_table[label_ids] = label
        return [partial(reader, label_table, panorama_width_px) for reader in self.readers]


def open_dataset(path: Path, vistas_fov_deg: float) -> LabelledDataset:
    """Open the directory `path` by its layout, assuming `vistas_fov_deg` for Vistas' photos."""
    if (path / DATABASE_FILENAME).exists():
        return _open_painted_world(path)
    if photo_paths := sorted(path.glob("leftImg8bit/train/*/*_leftImg8bit.png")):
        return _open_cityscapes(path, photo_paths)
    if photo_paths := sorted(path.glob("training/images/*.jpg")):
        return _open_vistas(path, photo_paths, vistas_fov_deg)
    raise InputError(
        f"{path}: expected a painted world, Cityscapes (leftImg8bit/train and gtFine/train) or "
        "Mapillary Vistas (training/images). Name the directory that holds those."
    )


def _open_painted_world(path: Path) -> LabelledDataset:
    world = World(path)
    if world.kind != "painted":
        raise InputError(
            f"{path}: only a painted world has labels to learn from. "
            "Make one with `streetlore world paint`."
        )
    pictures = Pictures(world)
    readers: list[_ImageReader] = [
        partial(_render_panorama, pictures, panorama.id) for panorama in world.panoramas
    ]
    return LabelledDataset(path, dict(enumerate(CLASSES)), readers, world)


def _open_cityscapes(path: Path, photo_paths: list[Path]) -> LabelledDataset:
    mask_directory = path / "gtFine/train"
    mask_paths = [
        mask_directory / photo.parent.name / photo.name.replace("leftImg8bit", "gtFine_labelIds")
        for photo in photo_paths
    ]
    label_names = dict(enumerate(_CITYSCAPES_NAMES.split(","), start=_CITYSCAPES_FIRST_ID))
    return _make_photo_dataset(path, label_names, photo_paths, mask_paths, _CITYSCAPES_FOV_DEG)


def _open_vistas(path: Path, photo_paths: list[Path], fov_deg: float) -> LabelledDataset:
    version = next((name for name in _VISTAS_VERSIONS if (path / "training" / name).is_dir()), "")
    config_path = path / (f"config_{version}.json" if version else "config.json")
    try:
        labels = json.loads(read_text(config_path))["labels"][:IGNORE_LABEL]
        names = [str(label["name"]) for label in labels]
    except (json.JSONDecodeError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{config_path}: expected JSON with a list of named labels. Unpack Vistas again."
        ) from None
    label_names = {index: name for index, name in enumerate(names) if name != "void--unlabeled"}
    mask_directory = path / "training" / version / "labels"
    mask_paths = [mask_directory / f"{photo.stem}.png" for photo in photo_paths]
    return _make_photo_dataset(path, label_names, photo_paths, mask_paths, fov_deg)


def _make_photo_dataset(
    directory: Path,
    label_names: dict[int, str],
    photo_paths: list[Path],
    mask_paths: list[Path],
    fov_deg: float,
) -> LabelledDataset:
    if missing_paths := [path for path in mask_paths if not path.is_file()]:
        raise InputError(
            f"{missing_paths[0]}: this is missing; {len(missing_paths):,} of {len(mask_paths):,} "
            "pictures have no labels. Unpack the labels beside the pictures."
        )
    readers: list[_ImageReader] = [
        partial(_read_photo, photo_path, mask_path, fov_deg)
        for photo_path, mask_path in zip(photo_paths, mask_paths, strict=True)
    ]
    return LabelledDataset(directory, label_names, readers, file_paths=[*photo_paths, *mask_paths])


def _render_panorama(
    pictures: Pictures, pano_id: str, label_table: Array, panorama_width_px: int
) -> LabelledImage:
    """Render the band of the panorama `pano_id` that detectors search, with its ground truth."""
    pixel_rows, width_cells = Tiling(panorama_width_px).rows, panorama_width_px // CELL_SIZE_PX
    cell_rows = range(pixel_rows.start // CELL_SIZE_PX, pixel_rows.stop // CELL_SIZE_PX)
    truth = pictures.truth(pano_id, width_cells, cell_rows)
    cosines = np.cos(compute_row_elevations_rad(width_cells, cell_rows)).astype(np.float32)
    return LabelledImage(
        pixels=pictures.picture(pano_id, panorama_width_px, pixel_rows),
        elevations_deg=np.degrees(compute_row_elevations_rad(panorama_width_px, pixel_rows)),
        labels=label_table[truth.classes],
        ranges_m=truth.depth_m * cosines[:, None],
    )


def _read_photo(
    photo_path: Path, mask_path: Path, fov_deg: float, label_table: Array, panorama_width_px: int
) -> LabelledImage:
    """Read a photo of `fov_deg`, scaled to the pixels per degree of `panorama_width_px`."""
    focal_length_px = panorama_width_px / math.tau
    width_cells = round(2 * focal_length_px * math.tan(math.radians(fov_deg / 2)) / CELL_SIZE_PX)
    width_px = width_cells * CELL_SIZE_PX
    try:
        pixels = decode_image(photo_path.read_bytes(), 2 * width_px)
        with open_image(mask_path.read_bytes()) as mask_image:
            mask = np.asarray(mask_image)
    except ImageError as error:
        raise InputError(f"{photo_path} or its labels: {error}.") from None
    if mask.ndim != 2 or mask.dtype != np.uint8:
        raise InputError(
            f"{mask_path}: expected one byte per pixel, got shape {mask.shape} of {mask.dtype}. "
            "Use the label ids, not the colour images."
        )
    height_cells = max(round(width_cells * pixels.shape[0] / pixels.shape[1]), 1)
    height_px = height_cells * CELL_SIZE_PX
    offsets_up_px = height_px / 2 - 0.5 - np.arange(height_px)
    label_ids = cv2.resize(mask, (width_cells, height_cells), interpolation=cv2.INTER_NEAREST_EXACT)
    return LabelledImage(
        pixels=np.asarray(cv2.resize(pixels, (width_px, height_px), interpolation=cv2.INTER_AREA)),
        elevations_deg=np.degrees(np.arctan(offsets_up_px / focal_length_px)),
        labels=label_table[np.asarray(label_ids)],
        ranges_m=np.full((height_cells, width_cells), np.nan, np.float32),
    )
