"""The random appearance of buildings, which is correlated within each district."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from streetlore.city.builder import sample_variants
from streetlore.city.colours import sample_colours, sample_shades
from streetlore.core.arrays import Array, FloatArray

# The relative frequency of each wall colour, averaged over districts.
_WALL_COLOUR_WEIGHTS = {
    "red": 4,
    "brown": 3,
    "beige": 3,
    "white": 2.5,
    "grey": 2.5,
    "yellow": 1.5,
    "orange": 1.5,
    "pink": 1.2,
    "blue": 1.2,
    "green": 1,
}
_PALETTE_DISPERSION = 3  # Divides the Dirichlet concentration: higher makes districts differ more.
_TRIM_PALETTE = ("white", "white", "beige", "black", "brown", "grey")
_WALL_FADE_RANGE = (0.05, 0.4)
_BUILDINGS_PER_DISTRICT = 70
_MEDIAN_STOREY_COUNT_RANGE = (2.5, 7)  # Drawn per district.
_STOREY_COUNT_LOG_STD = 0.35  # Within a district.
_STOREY_COUNT_LIMITS = (2, 16)
_SHOP_PROBABILITY_RANGE = (0.15, 0.75)  # Drawn per district.
_STOREY_HEIGHT_RANGE_M = (3.3, 4.0)
_MIN_FITTED_STOREY_HEIGHT_M = 3.2  # When storeys are fitted into a mapped height.
_PARAPET_HEIGHT_M = 0.5
_BAY_WIDTH_RANGE_M = (2.2, 3.8)


@dataclass(frozen=True, slots=True, eq=False)
class BuildingStyles:
    """The appearance of N buildings. Every attribute has the shape (N,).

    Attributes:
        colour_names: The name of each wall colour.
        wall_colours: 0xRRGGBB; likewise `trim_colours`, of window frames and cornices.
        bay_widths_m: The target spacing of windows.
        variants: The random bits that select the facade's texture.
    """

    colour_names: Array
    wall_colours: Array
    trim_colours: Array
    heights_m: Array
    storey_heights_m: Array
    bay_widths_m: Array
    variants: Array
    shop_probabilities: Array

    def __getitem__(self, selection: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[selection] for field in fields(self)))

    def count_bays(self, widths_m: FloatArray) -> Array:
        """Return (N,) the number of windows that fit along walls of `widths_m`; at least one."""
        return np.asarray(np.maximum(np.round(widths_m / self.bay_widths_m), 1))


def sample_building_styles(
    positions_m: FloatArray, rng: np.random.Generator, mapped_heights_m: FloatArray | None = None
) -> BuildingStyles:
    """Draw styles for buildings at (N, 2) `positions_m`; `mapped_heights_m` is NaN if unknown."""
    count = len(positions_m)
    colour_names, storey_counts, shop_probabilities = _sample_by_district(positions_m, rng)
    storey_heights_m = rng.uniform(*_STOREY_HEIGHT_RANGE_M, count)
    heights_m = storey_counts * storey_heights_m + _PARAPET_HEIGHT_M
    if mapped_heights_m is not None:
        heights_m = np.where(np.isnan(mapped_heights_m), heights_m, mapped_heights_m)
        facade_heights_m = heights_m - _PARAPET_HEIGHT_M
        storey_counts = np.maximum(np.floor(facade_heights_m / _MIN_FITTED_STOREY_HEIGHT_M), 1)
        storey_heights_m = facade_heights_m / storey_counts
    return BuildingStyles(
        colour_names=colour_names,
        wall_colours=sample_shades(colour_names, rng, rng.uniform(*_WALL_FADE_RANGE, count)),
        trim_colours=sample_colours(_TRIM_PALETTE, count, rng)[1],
        heights_m=heights_m,
        storey_heights_m=storey_heights_m,
        bay_widths_m=rng.uniform(*_BAY_WIDTH_RANGE_M, count),
        variants=sample_variants(count, rng),
        shop_probabilities=shop_probabilities,
    )


def _sample_by_district(
    positions_m: FloatArray, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Partition `positions_m` into Voronoi districts, and draw from each district's distribution.

    Returns:
        (N,) wall colour names, (N,) storey counts, and (N,) probabilities of having a shop.
    """
    count = len(positions_m)
    district_count = count // _BUILDINGS_PER_DISTRICT + 1
    centres_m = rng.choice(positions_m, district_count, replace=False)
    district_indices = KDTree(centres_m).query(positions_m)[1]

    concentration = np.array([*_WALL_COLOUR_WEIGHTS.values()]) / _PALETTE_DISPERSION
    colour_cdfs = rng.dirichlet(concentration, district_count).cumsum(axis=1)[district_indices]
    colour_indices = (colour_cdfs[:, :-1] < rng.random((count, 1))).sum(axis=1)

    median_counts = rng.uniform(*_MEDIAN_STOREY_COUNT_RANGE, district_count)[district_indices]
    storey_counts = median_counts * rng.lognormal(0, _STOREY_COUNT_LOG_STD, count)
    return (
        np.array([*_WALL_COLOUR_WEIGHTS])[colour_indices],
        np.clip(storey_counts.round(), *_STOREY_COUNT_LIMITS),
        rng.uniform(*_SHOP_PROBABILITY_RANGE, district_count)[district_indices],
    )
