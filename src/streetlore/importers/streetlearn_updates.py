"""Applying a later StreetLearn release, which omits taken-down panoramas and blurs others.

A release has no manifest, so its data set and its year are parsed from its filenames.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from streetlore.core.errors import InputError
from streetlore.core.jit import map_on_threads
from streetlore.importers.candidates import ImageCandidate
from streetlore.importers.ingestion import Ingestion
from streetlore.views.jpeg import compute_content_hash
from streetlore.world.content import WorldContent
from streetlore.world.records import Panorama
from streetlore.world.street_view import STREET_VIEW_PROVIDER, find_connected_ids

# Precedes the data set in the keys of `WorldContent.releases`, and the year in `Panorama.release`.
_RELEASE_PREFIX = f"{STREET_VIEW_PROVIDER}:"
_YEAR = re.compile(r"20\d\d")
# Tokens of a filename that describe the packaging, and not the data set.
_LAYOUT_TOKENS = {"jpegs", "metadata", "nodes", "highres", "lowres"}
_EXTENSION_TOKENS = {"tsv", "zip", "tar", "gz", "tgz", "bz2", "xz"}


@dataclass(frozen=True, slots=True)
class ReleaseName:
    """A release's `dataset`, empty if unknown, and its `year`, 0 if unknown."""

    dataset: str
    year: int

    @classmethod
    def from_filenames(cls, filenames: Sequence[str]) -> Self:
        """Parse `filenames`, those of the node table and of its directories, innermost first.

        >>> ReleaseName.from_filenames(["jpegs_manhattan_touchdown_2022", "downloads"])
        ReleaseName(dataset='manhattan-touchdown', year=2022)
        >>> ReleaseName.from_filenames(["touchdown_manhattan_lowres"])
        ReleaseName(dataset='manhattan-touchdown', year=0)
        >>> ReleaseName.from_filenames(["data"])
        ReleaseName(dataset='', year=0)
        """
        dataset, year = "", 0
        for filename in filenames:
            tokens = set(re.findall(r"[^\W_]+", filename.lower())) - _EXTENSION_TOKENS
            year_tokens = set(filter(_YEAR.fullmatch, tokens))
            year = year or int(max(year_tokens, default=0))
            if year_tokens or tokens & _LAYOUT_TOKENS:
                dataset = dataset or "-".join(sorted(tokens - year_tokens - _LAYOUT_TOKENS))
        return cls(dataset, year)


def apply_release(
    ingestion: Ingestion,
    name: ReleaseName,
    listed_ids: set[str],
    candidates: list[ImageCandidate],
    *,
    source_name: str,
    is_confirmed: bool,
) -> list[ImageCandidate]:
    """Take down the data set's panoramas that `listed_ids` lacks, and record the release.

    Args:
        ingestion: The import.
        name: The release's data set and year.
        listed_ids: Its complete node list.
        candidates: Its images for the nodes that the world has.
        source_name: Identifies it in messages.
        is_confirmed: Whether the user has confirmed that it is later than the world's release.

    Returns:
        The `candidates` with `is_replacement` set; none if the world has a later release.
    """
    content = ingestion.content
    release_key = _RELEASE_PREFIX + name.dataset
    stored_year = content.releases.get(release_key, 0)
    if 0 < name.year < stored_year:
        ingestion.skip_reasons[source_name] = (
            f"it is the release of {name.year}, and the world has that of {stored_year}"
        )
        return []

    member_ids, possible_member_ids = _find_member_ids(content, name, listed_ids)
    all_member_ids = member_ids | possible_member_ids
    missing_ids = sorted(all_member_ids - listed_ids)
    candidates, unordered = _flag_replacements(ingestion, name, candidates, all_member_ids)
    changed_count = _count_changed_images(ingestion, unordered)
    is_provably_later = 0 < stored_year < name.year and possible_member_ids <= listed_ids
    if not is_confirmed and (changed_count or (missing_ids and not is_provably_later)):
        raise InputError(
            f"{source_name}: its node list lacks {len(missing_ids):,} of the world's StreetLearn "
            f"panoramas, and {changed_count:,} of its images differ, but nothing shows that it is "
            "a later release of the same data set. If it is, add --yes to apply it permanently; "
            "if not, import it into a new world."
        )
    if not is_confirmed and 2 * len(missing_ids) > len(member_ids):
        raise InputError(
            f"{source_name}: its node list lacks {len(missing_ids):,} of the {len(member_ids):,} "
            f"panoramas in the release of {stored_year}. Check that the list is complete, and add "
            "--yes to take them down permanently."
        )

    ingestion.apply_takedowns(missing_ids)
    if name.dataset:
        content.releases[release_key] = name.year or stored_year
        content.release_members |= {
            (release_key, pano_id): None
            for pano_id in listed_ids
            if pano_id in ingestion.node_indices
        }
    return candidates


def _find_member_ids(
    content: WorldContent, name: ReleaseName, listed_ids: set[str]
) -> tuple[set[str], set[str]]:
    """Find the world's panoramas that belong to the data set of `name`.

    Returns:
        The ids that its earlier releases listed, and the Street View ids that they may have listed:
        those connected to `listed_ids` that are not known to be of another data set.
    """
    memberships = [
        (release_key, pano_id)
        for release_key, pano_id in content.release_members
        if release_key.startswith(_RELEASE_PREFIX)
    ]
    member_ids = {
        pano_id
        for release_key, pano_id in memberships
        if release_key == _RELEASE_PREFIX + name.dataset
    }
    possible_member_ids = {
        panorama.id for panorama in content.panoramas if panorama.provider == STREET_VIEW_PROVIDER
    }
    if name.dataset:
        possible_member_ids -= {pano_id for _, pano_id in memberships}
    if possible_member_ids:
        possible_member_ids &= find_connected_ids(content.panoramas, content.links, listed_ids)
    return member_ids, possible_member_ids


def _flag_replacements(
    ingestion: Ingestion, name: ReleaseName, candidates: list[ImageCandidate], member_ids: set[str]
) -> tuple[list[ImageCandidate], list[ImageCandidate]]:
    """Set `is_replacement` and the release's year on each of `candidates`.

    Returns:
        All candidates, and those that would replace an image although no year shows they are newer.
    """
    flagged_candidates, unordered_candidates = [], []
    for candidate in candidates:
        stored = ingestion.get_panorama(candidate.panorama.id)
        stored_year = _get_release_year(stored)
        is_ordered = bool(name.year and stored_year and name.year != stored_year)
        is_unordered_member = (
            not is_ordered and stored.id in member_ids and stored.provider == STREET_VIEW_PROVIDER
        )
        release = f"{_RELEASE_PREFIX}{name.year or stored_year}"
        flagged = replace(
            candidate,
            panorama=candidate.panorama._replace(release=release),
            is_replacement=is_unordered_member or (is_ordered and name.year > stored_year),
        )
        flagged_candidates.append(flagged)
        if is_unordered_member and stored.image:
            unordered_candidates.append(flagged)
    return flagged_candidates, unordered_candidates


def _get_release_year(panorama: Panorama) -> int:
    """Return the year of the release that the image of `panorama` is from, or 0 if unknown."""
    if panorama.provider != STREET_VIEW_PROVIDER:
        return 0
    return int((panorama.release or "").removeprefix(_RELEASE_PREFIX) or 0)


def _count_changed_images(ingestion: Ingestion, candidates: list[ImageCandidate]) -> int:
    def is_changed(candidate: ImageCandidate) -> bool:
        stored = ingestion.get_panorama(candidate.panorama.id)
        try:
            return compute_content_hash(candidate.load_content()) != stored.origin
        except InputError:  # The image is missing or corrupt, which `add_images` reports.
            return False

    return sum(map_on_threads(is_changed, candidates))
