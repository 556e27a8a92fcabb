"""Which photos may be exported: those that are blurred, under a licence that allows sharing."""

import re

from streetlore.core.errors import InputError
from streetlore.world.records import Panorama
from streetlore.world.store import World

_SHARING_TERMS = r"(pass(ed)?( it| them)? on|(re-?)?distribut|shar(e|ing)|(re-?)?publi(sh|cation))"
_PROHIBITION_PATTERN = re.compile(
    rf"\b(no|not|non|never|cannot|don't)[ -]((to|be|for) )*{_SHARING_TERMS}(?![ -]?alike)"
    rf"|{_SHARING_TERMS}\w* (is |are )?(prohibited|forbidden|not (allowed|permitted))"
    r"|\b(internal|private) use only|\bconfidential\b",
    re.IGNORECASE,
)
_RESERVED_RIGHTS_PATTERN = re.compile(r"all rights reserved", re.IGNORECASE)
_THIRD_PARTY_PROVIDERS = ("release", "panoramax", "mapillary")


def is_sharing_forbidden(panorama: Panorama) -> bool:
    """Return whether the licence of `panorama` forbids redistribution.

    Reserved rights restrict only third-party photos, because an owner may share their own.

    >>> photo = Panorama("a", 0, 0, 0, provider="photos")
    >>> licences = ["CC BY-ND 4.0", "All rights reserved", "No redistribution"]
    >>> [is_sharing_forbidden(photo._replace(licence=licence)) for licence in licences]
    [False, False, True]
    """
    licence = panorama.licence or ""
    is_third_party = panorama.provider in _THIRD_PARTY_PROVIDERS
    is_reserved = is_third_party and _RESERVED_RIGHTS_PATTERN.search(licence)
    return bool(is_reserved or _PROHIBITION_PATTERN.search(licence))


def require_exportable_photos(world: World) -> None:
    """Raise `InputError` if any photo of `world` is restricted by its licence, or is unblurred."""
    restricted_photos = [
        panorama
        for panorama in world.panoramas
        if panorama.image and is_sharing_forbidden(panorama)
    ]
    if restricted_photos:
        example = restricted_photos[0]
        raise InputError(
            f"{world.path}: {len(restricted_photos):,} of its photos, such as {example.id!r}, have "
            f"a licence that forbids passing them on ({example.licence!r}). Export the graph "
            "alone, with --no-pictures."
        )
    if unblurred_ids := world.unblurred_ids:
        raise InputError(
            f"{world.path}: {len(unblurred_ids):,} of its photos, such as {unblurred_ids[0]!r}, "
            "are neither blurred here nor from a source that blurs. Run `streetlore world blur` "
            "first."
        )
