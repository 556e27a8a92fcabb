"""Reading StreetLearn's LevelDB: a graph under one key, and a `Pano` message under each id."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from streetlore.core.errors import InputError, import_extra
from streetlore.core.progress import track_items
from streetlore.formats.files import open_temporary_directory
from streetlore.importers.candidates import UnusableImageError
from streetlore.world.records import Panorama

logger = logging.getLogger(__name__)

MISSING_IMAGE_REASON = "the release has no image for it"
_GRAPH_KEY = b"panos_connectivity"
# Values beyond these limits indicate a corrupt record.
_MAX_HEADING_DEG = 1e6
_MAX_ALTITUDE_M = 1e5


class _ProtoField(NamedTuple):
    name: str
    number: int
    type_name: str
    is_repeated: bool = False


# The fields of StreetLearn's streetlearn.proto that the importer reads.
_MESSAGE_FIELDS = {
    "LatLng": [_ProtoField("lat", 1, "double"), _ProtoField("lng", 2, "double")],
    "Pano": [
        _ProtoField("id", 1, "bytes"),
        _ProtoField("coords", 9, "LatLng"),
        _ProtoField("alt", 10, "double"),
        _ProtoField("heading", 13, "double"),
        _ProtoField("date", 14, "bytes"),
        _ProtoField("image", 16, "bytes"),
    ],
    "Connection": [
        _ProtoField("id", 1, "bytes"),
        _ProtoField("neighbours", 3, "bytes", is_repeated=True),
    ],
    "Graph": [
        _ProtoField("connections", 3, "Connection", is_repeated=True),
        _ProtoField("panos", 5, "Pano", is_repeated=True),
    ],
}


class LevelDbRelease(NamedTuple):
    """An open StreetLearn database.

    Attributes:
        panoramas: Its nodes.
        id_pairs: The source id and target id of each link.
        load_image: Returns the JPEG for an id, while the database is open.
        size_bytes: The size of its files.
    """

    panoramas: list[Panorama]
    id_pairs: list[tuple[str, str]]
    load_image: Callable[[str], bytes]
    size_bytes: int


def is_leveldb(directory: Path) -> bool:
    """Return whether `directory` is a LevelDB database."""
    return (directory / "CURRENT").is_file() and any(directory.glob("MANIFEST-*"))


@contextmanager
def open_leveldb(directory: Path, world_path: Path) -> Iterator[LevelDbRelease]:
    """Yield the release in the database `directory`.

    LevelDB rewrites files when it opens them, so it is given a temporary copy in `world_path`.
    """
    plyvel = import_extra("plyvel", "leveldb", directory)
    with open_temporary_directory(world_path) as copy_directory:
        size_bytes = _copy_database(directory, copy_directory)
        try:
            with closing(plyvel.DB(str(copy_directory), paranoid_checks=True)) as database:

                def load_image(pano_id: str) -> bytes:
                    try:
                        record = database.get(pano_id.encode(), b"", verify_checksums=True)
                        content = bytes(_build_message_class("Pano").FromString(record).image)
                    except (plyvel.Error, message.DecodeError) as error:
                        raise UnusableImageError(f"its record is corrupt ({error})") from None
                    if not content:
                        raise UnusableImageError(MISSING_IMAGE_REASON)
                    return content

                yield LevelDbRelease(*_read_graph(database, directory), load_image, size_bytes)
        except (plyvel.Error, message.DecodeError, UnicodeDecodeError) as error:
            raise InputError(
                f"{directory}: the database is corrupt ({error}). Download it again."
            ) from None


def _copy_database(directory: Path, copy_directory: Path) -> int:
    """Copy the files of `directory` to `copy_directory`, and return their size in bytes."""
    paths = [path for path in directory.iterdir() if path.is_file()]
    size_bytes = sum(path.stat().st_size for path in paths)
    logger.info(
        "Making a temporary copy of the database in %s: %.0f MB.", copy_directory, size_bytes / 1e6
    )
    for path in track_items("Copying", paths, len(paths)):
        shutil.copyfile(path, copy_directory / path.name)
    return size_bytes


def _read_graph(database: Any, directory: Path) -> tuple[list[Panorama], list[tuple[str, str]]]:
    record = database.get(_GRAPH_KEY, verify_checksums=True)
    if record is None:
        raise InputError(
            f"{directory}: this LevelDB has no key {_GRAPH_KEY.decode()!r}, so it is not a "
            "StreetLearn release. Check the path."
        )
    graph = _build_message_class("Graph").FromString(record)
    id_pairs = [
        (connection.id.decode(), neighbour_id.decode())
        for connection in graph.connections
        for neighbour_id in connection.neighbours
    ]
    return [_convert_pano_message(pano, directory) for pano in graph.panos], id_pairs


def _convert_pano_message(pano: Any, directory: Path) -> Panorama:
    if not (
        pano.HasField("coords")
        and abs(pano.coords.lat) <= 90
        and abs(pano.coords.lng) <= 180
        and abs(pano.heading) < _MAX_HEADING_DEG
    ):
        raise InputError(
            f"{directory}: the pose of {pano.id.decode()!r} is missing or out of range. "
            "Download the release again."
        )
    has_altitude = pano.HasField("alt") and abs(pano.alt) < _MAX_ALTITUDE_M
    # Pitch and roll are omitted: StreetLearn never applies them, so their signs are unknown.
    return Panorama(
        pano.id.decode(),
        pano.coords.lat,
        pano.coords.lng,
        pano.heading % 360,
        altitude_m=pano.alt if has_altitude else None,
        captured=pano.date.decode() or None,
    )


@cache
def _build_message_class(name: str) -> Any:
    """Return the class of the message `name`, built at run time so that protoc is not needed."""
    enums: Any = descriptor_pb2.FieldDescriptorProto
    file_descriptor = descriptor_pb2.FileDescriptorProto(name="streetlearn.proto")
    for message_name, fields in _MESSAGE_FIELDS.items():
        message_descriptor = file_descriptor.message_type.add(name=message_name)
        for field in fields:
            descriptor = message_descriptor.field.add(name=field.name, number=field.number)
            descriptor.label = enums.LABEL_REPEATED if field.is_repeated else enums.LABEL_OPTIONAL
            if field.type_name in _MESSAGE_FIELDS:
                descriptor.type = enums.TYPE_MESSAGE
                descriptor.type_name = f".{field.type_name}"
            else:
                descriptor.type = getattr(enums, f"TYPE_{field.type_name.upper()}")
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file_descriptor)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
