"""All the metrics of a predicted road network: APLS, TOPO and matched length."""

from typing import cast

import numpy as np
import shapely

from streetlore.core.arrays import Array
from streetlore.core.intervals import Bootstrap, Replicates, assign_blocks, compute_intervals
from streetlore.core.scores import Intervals
from streetlore.tasks.roads.geometry.drawing import extract_segments
from streetlore.tasks.roads.metrics.apls import APLS_SETTINGS, compute_directed_apls
from streetlore.tasks.roads.metrics.network import SampledRatio, extract_edges, sample_edges
from streetlore.tasks.roads.metrics.topo import TOPO_SETTINGS, TOPO_VARIANT, compute_topo
from streetlore.tasks.roads.results import NetworkScores

BLOCK_SIZE_M = 200.0  # The side of a unit of resampling, which exceeds TOPO's propagation radius.
_LENGTH_TOLERANCE_M = 5.0  # About the width of a road.
_LENGTH_SAMPLE_SPACING_M = 2.0  # The resolution of the matched length.
METRIC_SETTINGS = {**APLS_SETTINGS, **TOPO_SETTINGS, "length_tolerance_m": _LENGTH_TOLERANCE_M}
# Each harmonic mean, with its precision and its recall.
_METRIC_FAMILIES = {
    "apls": ("apls_precision", "apls_recall"),
    "topo_f1": ("topo_precision", "topo_recall"),
    "length_f1": ("length_precision", "length_recall"),
}
# A path depends on the blocks at both of its ends, but is resampled with only one. That halves the
# deviations, as in any U-statistic of pairs (Hoeffding 1948).
_APLS_DEVIATION_FACTOR = 2


def compute_scores(truth_m: Array, predicted_m: Array) -> NetworkScores:
    """Score the lines `predicted_m` against `truth_m`.

    Two empty networks score 1, and one empty network scores 0. Every interval is then [0, 1].
    """
    truth, predicted = extract_edges(truth_m), extract_edges(predicted_m)
    intervals: Intervals
    if len(truth) and len(predicted):
        topo_precision, topo_recall = compute_topo(truth, predicted)
        metrics, intervals = _summarize_ratios(
            {
                "apls_precision": compute_directed_apls(predicted, truth),
                "apls_recall": compute_directed_apls(truth, predicted),
                "topo_precision": topo_precision,
                "topo_recall": topo_recall,
                "length_precision": _compute_overlap(predicted, truth),
                "length_recall": _compute_overlap(truth, predicted),
            }
        )
    else:
        names = [name for mean, parts in _METRIC_FAMILIES.items() for name in (mean, *parts)]
        metrics = dict.fromkeys(names, float(len(truth) == len(predicted)))
        intervals = {name: [0.0, 1.0] for name in names}
    scores = {
        **metrics,
        "truth_km": float(shapely.length(truth_m).sum() / 1000),
        "found_km": float(shapely.length(predicted_m).sum() / 1000),
        "topo_variant": TOPO_VARIANT,
        "intervals": intervals,
    }
    return cast("NetworkScores", scores)


def _summarize_ratios(ratios: dict[str, SampledRatio]) -> tuple[dict[str, float], Intervals]:
    """Return the values and the intervals of `ratios` and of their harmonic means."""
    parts = _resample_blocks(ratios)
    metrics: dict[str, float] = {}
    replicates: dict[str, Replicates] = {}
    for name, part_names in _METRIC_FAMILIES.items():
        values = {part_name: ratios[part_name].compute_value() for part_name in part_names}
        metrics |= {name: float(_compute_harmonic_mean(*values.values())), **values}
        precision, recall = (parts[part_name] for part_name in part_names)
        # The harmonic mean follows the lower score, which is usually that of the larger network.
        unit_count = max(precision.unit_count, recall.unit_count)
        means = Replicates(_compute_harmonic_mean(precision.values, recall.values), unit_count)
        replicates |= dict(zip((name, *part_names), (means, precision, recall), strict=True))
    return metrics, compute_intervals(metrics, replicates)


def _resample_blocks(ratios: dict[str, SampledRatio]) -> dict[str, Replicates]:
    """Resample the terms of `ratios` by square blocks, which all of them share."""
    positions_m = [ratio.positions_m for ratio in ratios.values()]
    all_blocks = assign_blocks(np.concatenate(positions_m), BLOCK_SIZE_M)
    blocks_by_ratio = np.split(all_blocks, np.cumsum(list(map(len, positions_m)))[:-1])
    block_count = int(all_blocks.max()) + 1
    bootstrap, replicates = Bootstrap(block_count), {}
    for (name, ratio), blocks in zip(ratios.items(), blocks_by_ratio, strict=True):
        replicates[name] = bootstrap.resample_ratio(
            np.bincount(blocks, ratio.numerators, block_count),
            np.bincount(blocks, ratio.denominators, block_count),
        )
    for name in _METRIC_FAMILIES["apls"]:
        replicates[name] = replicates[name].scale_deviations(_APLS_DEVIATION_FACTOR)
    return replicates


def _compute_harmonic_mean(precision: Array | float, recall: Array | float) -> Array:
    total = precision + recall
    return np.asarray(2 * precision * recall / np.where(total > 0, total, 1))


def _compute_overlap(source_m: Array, target_m: Array) -> SampledRatio:
    """Return the fraction of the length of `source_m` that is within tolerance of `target_m`."""
    edge_indices, offsets_m = sample_edges(source_m, _LENGTH_SAMPLE_SPACING_M)
    samples = shapely.line_interpolate_point(source_m[edge_indices], offsets_m)
    tree = shapely.STRtree(np.asarray(shapely.linestrings(extract_segments(target_m))))
    is_matched = np.zeros(len(samples), bool)
    is_matched[tree.query(samples, "dwithin", distance=_LENGTH_TOLERANCE_M)[0]] = True
    weights_m = (shapely.length(source_m) / np.bincount(edge_indices))[edge_indices]
    return SampledRatio(shapely.get_coordinates(samples), weights_m * is_matched, weights_m)
