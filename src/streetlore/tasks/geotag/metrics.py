"""One-to-one matching of predicted points to true points, and its precision and recall."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from streetlore.core.arrays import FloatArray, IntArray
from streetlore.core.errors import InputError
from streetlore.core.intervals import Bootstrap, Replicates, assign_blocks, compute_intervals
from streetlore.formats.points import Points
from streetlore.geo.projections import convert_to_ecef_m
from streetlore.tasks.geotag.data.class_names import canonicalize_classes
from streetlore.tasks.geotag.matching import find_max_weight_matching
from streetlore.tasks.geotag.results import PointScores

_MAX_CANDIDATE_PAIR_COUNT = 30_000_000  # Bounds the memory of the matching.
# The weight of a pair, in radii. One more pair outweighs any shortening of the others.
_PAIR_WEIGHT = 1000
# Objects this near are seen by the same cameras and share their errors, so they form one unit.
BLOCK_SIZE_M = 50.0


class PointMatches(NamedTuple):
    """K matched pairs: (K,) indices into each set of points, and (K,) their distances."""

    truth_indices: IntArray
    predicted_indices: IntArray
    distances_m: FloatArray


def match_points(truth: Points, predicted: Points, radius_m: float) -> PointMatches:
    """Match as many of `predicted` to `truth` within `radius_m` as possible, at least distance.

    Two points can match only if their classes are equal or either is unspecified.
    """
    truth_tree = KDTree(convert_to_ecef_m(truth.lat_lon))
    predicted_tree = KDTree(convert_to_ecef_m(predicted.lat_lon))
    pair_count = truth_tree.count_neighbors(predicted_tree, radius_m)
    if pair_count > _MAX_CANDIDATE_PAIR_COUNT:
        raise InputError(
            f"Expected at most {_MAX_CANDIDATE_PAIR_COUNT:,} pairs of points within "
            f"{radius_m:g} m of each other, got {pair_count:,}. Use a smaller radius."
        )
    pairs = truth_tree.sparse_distance_matrix(predicted_tree, radius_m, output_type="ndarray")
    truth_classes = canonicalize_classes(truth.object_class)[pairs["i"]]
    predicted_classes = canonicalize_classes(predicted.object_class)[pairs["j"]]
    is_unspecified = (truth_classes == "") | (predicted_classes == "")
    pairs = pairs[(truth_classes == predicted_classes) | is_unspecified]
    pairs = pairs[np.lexsort([pairs["j"], pairs["i"]])]
    truth_indices, predicted_indices = (np.array(pairs[name], np.int64) for name in "ij")
    weights = _PAIR_WEIGHT - pairs["v"] / radius_m
    selected = find_max_weight_matching(truth_indices, predicted_indices, weights)
    return PointMatches(truth_indices[selected], predicted_indices[selected], pairs["v"][selected])


def compute_scores(truth: Points, predicted: Points, radius_m: float) -> PointScores:
    """Score `predicted` against `truth`, which must not be empty, matching within `radius_m`."""
    matches = match_points(truth, predicted, radius_m)
    match_count = len(matches.distances_m)
    class_names = set(canonicalize_classes(truth.object_class).tolist()) - {""}
    scores: PointScores = {
        "precision": match_count / max(len(predicted), 1),
        "recall": match_count / len(truth),
        "f1": 2 * match_count / (len(truth) + len(predicted)),
        "mean_error_m": float(matches.distances_m.mean()) if match_count else None,
        "matched": match_count,
        "truth": len(truth),
        "found": len(predicted),
        "radius_m": radius_m,
        "classes": ", ".join(sorted(class_names)),
        "intervals": {},
    }
    scores["intervals"] = compute_intervals(
        scores, _resample_blocks(truth, predicted, matches, radius_m)
    )
    return scores


def _resample_blocks(
    truth: Points, predicted: Points, matches: PointMatches, radius_m: float
) -> dict[str, Replicates]:
    """Resample the metrics of `matches` within `radius_m`, by blocks of `truth` and `predicted`."""
    positions_m = convert_to_ecef_m(np.concatenate([truth.lat_lon, predicted.lat_lon]))
    blocks = assign_blocks(positions_m, BLOCK_SIZE_M)
    truth_blocks, predicted_blocks = np.split(blocks, [len(truth)])
    match_blocks = truth_blocks[matches.truth_indices]
    predicted_blocks[matches.predicted_indices] = match_blocks  # A pair stays in one block.
    block_count = int(blocks.max()) + 1
    truth_counts, predicted_counts, match_counts = (
        np.bincount(indices, minlength=block_count)
        for indices in (truth_blocks, predicted_blocks, match_blocks)
    )
    error_totals_m = np.bincount(match_blocks, matches.distances_m, block_count)
    bootstrap = Bootstrap(block_count)
    return {
        "precision": bootstrap.resample_ratio(match_counts, predicted_counts),
        "recall": bootstrap.resample_ratio(match_counts, truth_counts),
        "f1": bootstrap.resample_ratio(2 * match_counts, truth_counts + predicted_counts),
        "mean_error_m": bootstrap.resample_ratio(error_totals_m, match_counts, radius_m),
    }
