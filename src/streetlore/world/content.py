"""A world's whole database in memory, to be modified and then committed atomically."""

import copy
import hashlib
import json
import secrets
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Self

import numpy as np

from streetlore.geo.extent import Extent
from streetlore.world.database import open_database
from streetlore.world.records import BlurBox, BlurSearch, Landmark, Link, Panorama, StreetObject
from streetlore.world.store import World

_LINEAGE_BYTES = 16
_FINGERPRINT_LENGTH = 16  # Hexadecimal digits.
# The numeric fields of a panorama that the fingerprint covers, in the order that it hashes them.
_get_pose = attrgetter("lat", "lon", "heading_deg", "pitch_deg", "roll_deg", "altitude_m")
_get_projection = attrgetter("fov_deg", "crop_left", "crop_top", "crop_width", "crop_height")


@dataclass(slots=True)
class WorldContent:
    """The tables of a world.

    Attributes:
        scene: A painted world's serialised scene; empty for other worlds.
        takedowns: For each hash of something that was taken down, whether releases list it.
        releases: The newest imported version of each release, by name.
        lineage: A random secret that is constant for the world's lifetime. The name of its
            releases is derived from it.
        revision: The number of commits, which is also the version of a release exported from it.
        blur_searches: The last blur search of each photo, by panorama id.
        release_members: For each (release name, panorama id) that a release has listed, the
            `origin` of the image that it last provided. A release can take down only its members.
        earlier_extents: As in `World`.
    """

    panoramas: list[Panorama] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    objects: list[StreetObject] = field(default_factory=list)
    scene: bytes = b""
    blurs: list[BlurBox] = field(default_factory=list)
    takedowns: dict[str, bool] = field(default_factory=dict)
    releases: dict[str, int] = field(default_factory=dict)
    lineage: str = field(default_factory=lambda: secrets.token_hex(_LINEAGE_BYTES))
    revision: int = 0
    landmarks: list[Landmark] = field(default_factory=list)
    blur_searches: dict[str, BlurSearch] = field(default_factory=dict)
    release_members: dict[tuple[str, str], str | None] = field(default_factory=dict)
    earlier_extents: dict[str, Extent] = field(default_factory=dict)

    @classmethod
    def from_world(cls, world: World) -> Self:
        """Read every table of `world`."""
        with open_database(world.path) as database:
            metadata = dict(database.execute("SELECT key, value FROM meta"))
            members = database.execute("SELECT * FROM release_members").fetchall()
        return cls(
            panoramas=list(world.panoramas),
            links=list(world.links),
            objects=list(world.objects),
            scene=world.read_scene_bytes(),
            blurs=list(world.blurs),
            takedowns=dict(world.takedowns),
            releases=json.loads(metadata["releases"]),
            lineage=metadata["lineage"],
            revision=int(metadata["revision"]),
            landmarks=world.read_stored_landmarks(),
            blur_searches=dict(world.blur_searches),
            release_members={(release, pano_id): origin for release, pano_id, origin in members},
            earlier_extents=dict(world.earlier_extents),
        )

    @property
    def kind(self) -> str:
        """The source of the world's images: "painted", "photos", or "graph" if it has none."""
        if self.scene:
            return "painted"
        return "photos" if any(panorama.image for panorama in self.panoramas) else "graph"

    def copy(self) -> Self:
        """Return a copy with its own lists and dicts. The records in them are immutable."""
        return type(self)(*(copy.copy(getattr(self, table.name)) for table in fields(self)))

    def compute_fingerprint(self) -> str:
        """Hash all that an agent can observe: ids, poses, images, links and the scene."""
        ids_and_images = [(panorama.id, panorama.image) for panorama in self.panoramas]
        poses = list(map(_get_pose, self.panoramas))
        projections = list(map(_get_projection, self.panoramas))
        digest = hashlib.sha256(json.dumps(ids_and_images).encode())
        for rows in (poses, projections, self.links):
            # Adding zero normalises -0.0, whose sign SQLite does not store.
            digest.update((np.array(rows, "<f8") + 0.0).tobytes())
        digest.update(self.scene)
        return digest.hexdigest()[:_FINGERPRINT_LENGTH]

    def to_table_rows(self) -> dict[str, list[tuple[object, ...]]]:
        """Return the rows of each table of `database.SCHEMA`, by table name."""
        metadata = {
            "fingerprint": self.compute_fingerprint(),
            "kind": self.kind,
            "releases": json.dumps(self.releases),
            "lineage": self.lineage,
            "earlier_extents": json.dumps(self.earlier_extents),
            "revision": str(self.revision),
        }
        return {
            "meta": [*metadata.items()],
            "panoramas": [(row, *panorama) for row, panorama in enumerate(self.panoramas)],
            "links": [*self.links],
            "objects": [*self.objects],
            "landmarks": [*self.landmarks],
            "scene": [(self.scene,)],
            "blurs": [*self.blurs],
            "blur_searches": [
                (pano_id, search.regions, json.dumps([box[1:] for box in search.uncertain_boxes]))
                for pano_id, search in self.blur_searches.items()
            ],
            "release_members": [(*key, origin) for key, origin in self.release_members.items()],
            # Sorted, so that the row order does not reveal which hashes belong together.
            "takedowns": [*sorted(self.takedowns.items())],
        }
