import hashlib
import json

import pytest

from streetlore import InputError
from streetlore.world.records import Link, Panorama
from streetlore.world.release import SHARED_FIELDS, Release
from streetlore.world.release_manifest import PanoramaEntry

PANORAMAS = [
    Panorama("a", 40.0, -74.0, 90, provider="release", release="name"),
    Panorama("b", 40.0, -73.9, 90, altitude_m=3.5, provider="release", release="name"),
]


def write_release(directory, entry_overrides=None, **manifest_overrides):
    """Write a release of `PANORAMAS`; `entry_overrides` apply to the first panorama's entry."""
    entries = [
        {key: getattr(panorama, key) for key in SHARED_FIELDS} | {"file": None}
        for panorama in PANORAMAS
    ]
    entries[0] |= entry_overrides or {}
    manifest = {"format": 1, "release": "name", "version": 3, "panoramas": entries}
    manifest |= {"links": [[0, 1, 90]], "objects": [], **manifest_overrides}
    checksum_lines = []
    for name, content in (("release.json", json.dumps(manifest).encode()), ("takedowns.txt", b"")):
        (directory / name).write_bytes(content)
        checksum_lines.append(f"{hashlib.sha256(content).hexdigest()}  {name}\n")
    (directory / "SHA256SUMS").write_text("".join(checksum_lines))
    return directory


def test_manifest_schema_has_exactly_the_shared_fields():
    assert [*PanoramaEntry.model_fields] == [*SHARED_FIELDS, "file"]


def test_release_without_landmarks_is_read_whole(tmp_path):
    release = Release.from_directory(write_release(tmp_path))

    assert (release.name, release.version) == ("name", 3)
    assert (release.panoramas, release.links) == (PANORAMAS, [Link(0, 1, 90)])
    assert (release.landmarks, release.image_files) == ([], {})


@pytest.mark.parametrize(
    ("entry_overrides", "manifest_overrides", "expected_message"),
    [
        ({"lat": 140}, {}, "panoramas.0.lat is 140"),
        ({"lat": "40"}, {}, "panoramas.0.lat is '40'"),
        ({"heading_deg": float("nan")}, {}, "panoramas.0.heading_deg is nan"),
        ({"credit": "\ud800"}, {}, "panoramas.0.credit"),
        ({"id": "b"}, {}, "panoramas has a duplicate id"),
        ({"file": "../a.jpg"}, {}, "'../a.jpg' is not in SHA256SUMS"),
        ({}, {"links": [[0, -1, 0]]}, "link 0 to -1 is out of range"),
        ({}, {"links": [[0, 1.0, 0]]}, "links.0.1 is 1.0"),
        ({}, {"format": "1"}, "expected JSON with a format"),
        ({}, {"format": 2, "panoramas": None}, "Upgrade Streetlore"),
    ],
)
def test_invalid_manifest_error_names_the_value(
    tmp_path, entry_overrides, manifest_overrides, expected_message
):
    write_release(tmp_path, entry_overrides, **manifest_overrides)

    with pytest.raises(InputError) as error:
        Release.from_directory(tmp_path)

    assert expected_message in str(error.value)
