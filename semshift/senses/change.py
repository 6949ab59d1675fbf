"""Tests and dates the change in the shares of a term's senses, from its sense table."""

from typing import NamedTuple

import numpy as np

from semshift.scoring.change_points import build_candidate_segments, compute_segment_priors
from semshift.scoring.material import Material
from semshift.scoring.permutation import compute_p_values
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.scoring.single_term import MIN_USES_PER_SIDE
from semshift.senses.settings import SenseSettings
from semshift.senses.shares import compute_row_weights, estimate_shares, find_first_period, resample_period_sums
from semshift.senses.table import SenseTable
from semshift.stats.bootstrap import compute_widening_factor
from semshift.stats.change_points import compute_allowed_segment_mask, compute_date_interval
from semshift.stats.significance import Z_90
from semshift.uses.sampling import Uses

_INTERVAL_LEVEL = 0.1  # the significance level that corresponds to a 90% interval
# Counts give tied permutation statistics, to which no tail can be fitted. Noise that ignores the dates breaks the ties.
_INDICATOR_NOISE = 0.1


class SenseChange(NamedTuple):
    """The change of one term. Periods are indices.

    Attributes:
        p_value: The p-value of the hypothesis that the shares are constant.
        change_point: The first period of the new shares.
        interval: The earliest and latest period of its 90% interval, or None if the screening supplied the date.
        is_gained: For each sense, whether it is part of the new use.
        earlier_share: The pooled share of the gained senses before `change_point`.
        new_share: Their pooled share from `change_point` on, and the bounds of its 90% interval.
        peak_gain: The rise of their share. Unlike `new_share`, it excludes the periods after a transient change.
        first_seen: The first period in which the gained senses are clearly attested, if they were absent before.
        difference_interval: The 90% interval of `new_share` minus `earlier_share`, corrected for selection.
    """

    p_value: float
    change_point: int
    interval: np.ndarray | None
    is_gained: np.ndarray
    earlier_share: float
    new_share: np.ndarray
    peak_gain: float
    first_seen: int | None
    difference_interval: np.ndarray


def estimate_sense_change(
    material: Material, table: SenseTable, segment: np.ndarray | None, settings: SenseSettings, seed: int
) -> SenseChange | None:
    """Estimate the change of a term's senses. Return None if it has one sense, or no possible change point.

    Args:
        material: The run's data.
        table: The term's sense table.
        segment: The screening's changed segment, if any. It supplies the date unless the shares differ significantly.
        settings: The options of `senses`.
        seed: The seed of the permutations.
    """
    uses, period_count = table.uses, len(material.trajectories.periods)
    segments = build_candidate_segments(period_count, material.score_settings)
    sample_counts = np.bincount(uses.periods, minlength=period_count)
    is_allowed = compute_allowed_segment_mask(sample_counts[None], segments, MIN_USES_PER_SIDE)
    if table.sense_count == 1 or not is_allowed.any():
        return None
    priors = compute_segment_priors(is_allowed, segments, material.score_settings)
    indicators = np.eye(table.sense_count)[table.senses]
    indicators += np.random.default_rng(seed).normal(0, _INDICATOR_NOISE, indicators.shape)
    # Dates may have shaped the senses, which would inflate the test of their shares. They cannot have shaped the
    # embeddings, so the larger of the two p-values is valid.
    p_value = max(
        _test_vectors(material, uses, vectors, segments, priors, seed)
        for vectors in (indicators, table.encodings.embeddings)
    )

    # A transient change is dated without the periods after it.
    end = period_count if segment is None else segment[1]
    starts = segments[is_allowed[0] & (segments[:, 1] == period_count) & (segments[:, 0] < end), 0]
    row_weights, clusters = compute_row_weights(material, uses), material.design.get_clusters(uses.units)
    sums = resample_period_sums(table, row_weights * uses.weights, period_count, settings, clusters)
    if segment is not None and (p_value > SIGNIFICANCE_LEVEL or not len(starts)):
        change_points, interval = np.full(len(sums), segment[0]), None
    else:
        change_points = starts[_compute_contrasts(sums[..., :end], starts).argmax(1)]
        interval = compute_date_interval(change_points)
    change_point = int(change_points[0])
    if not (sample_counts[:change_point].any() and sample_counts[change_point:end].any()):
        return None
    is_later = (np.arange(period_count) >= change_points[:, None])[:, None]
    gained_masks = _select_gained_senses((sums * ~is_later).sum(2), (sums * is_later)[..., :end].sum(2))
    is_gained = gained_masks[0]

    shares = estimate_shares(material, table, settings, is_gained.astype(int))
    period_totals = np.bincount(uses.periods, table.weights, period_count)
    earlier_share, new_share, peak_share = (
        float(np.average(np.nan_to_num(shares.share[1, side]), weights=period_totals[side]))
        for side in (slice(change_point), slice(change_point, None), slice(change_point, end))
    )
    sides = (np.arange(period_count) >= change_point).astype(int)
    pooled = estimate_shares(material, table, settings, is_gained.astype(int), sides)
    estimate = np.array([new_share, min(pooled.low[1, 1], new_share), max(pooled.high[1, 1], new_share)])
    peak_gain, first_seen = peak_share - earlier_share, find_first_period(shares, 1, settings)

    # Each draw repeats the selection of the date and the senses, so its error includes the bias of that selection.
    draws = resample_period_sums(table, row_weights * table.weights, period_count, settings, clusters)
    errors = _compute_differences(draws, gained_masks, is_later) - _compute_differences(
        draws[:1], gained_masks, is_later
    )
    cluster_count = min(len(np.unique(clusters[sides[uses.periods] == side])) for side in (0, 1))
    half_width = Z_90 * errors[1:].std() * compute_widening_factor(cluster_count)
    difference = new_share - earlier_share
    bounds = np.clip(difference - errors[1:].mean() + np.array([-half_width, half_width]), -1, 1)
    # The bootstrap underestimates that bias where nothing changed, but the permutation test does not.
    included = [*bounds, difference, *[0.0] * bool(p_value > _INTERVAL_LEVEL)]
    return SenseChange(
        float(p_value),
        change_point,
        interval,
        is_gained,
        earlier_share,
        estimate,
        peak_gain,
        first_seen,
        np.array([min(included), max(included)]),
    )


def _compute_differences(sums: np.ndarray, gained_masks: np.ndarray, is_later: np.ndarray) -> np.ndarray:
    """Return the later minus the earlier share of the gained senses, for each draw's senses and periods."""
    later, earlier = (
        (side * gained_masks).sum(1) / np.maximum(side.sum(1), 1e-9)
        for side in ((sums * is_later).sum(2), (sums * ~is_later).sum(2))
    )
    return later - earlier


def _test_vectors(
    material: Material, uses: Uses, vectors: np.ndarray, segments: np.ndarray, priors: np.ndarray, seed: int
) -> float:
    """Permute the dates of `vectors`, in as many principal components as the screening's compiled kernel takes."""
    settings, centered = material.score_settings, vectors - vectors.mean(0)
    components = np.linalg.eigh(centered.T @ centered)[1][:, -settings.directions :]
    projections = np.zeros((len(uses), settings.directions), np.float32)
    projections[:, : components.shape[1]] = material.apply_control(uses, centered @ components)
    drift = np.zeros((1, segments.max(), settings.directions), np.float32)
    return float(compute_p_values(uses, projections, drift, segments, priors, settings, (seed,), material.design)[0])


def _compute_contrasts(sums: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the sum of squares that a step at each of `starts` explains, for each draw of `resample_period_sums`."""
    before = np.cumsum(sums, 2)[..., starts - 1]
    after = sums.sum(2, keepdims=True) - before
    return np.add(*((side**2).sum(1) / np.maximum(side.sum(1), 1e-9) for side in (before, after)))


def _select_gained_senses(earlier_counts: np.ndarray, later_counts: np.ndarray) -> np.ndarray:
    """Return, for each draw, the set of senses whose rise has the largest z-score, which excludes a steady sense."""
    totals = earlier_counts + later_counts
    order = np.argsort(-later_counts / np.maximum(totals, 1e-9), kind="stable")
    earlier, later, pooled = (
        np.take_along_axis(counts, order, 1).cumsum(1)[:, :-1] / counts.sum(1, keepdims=True)
        for counts in (earlier_counts, later_counts, totals)
    )
    last_ranks = np.argmax((later - earlier) / np.sqrt(pooled * (1 - pooled) + 1e-9), 1)
    return np.argsort(order) <= last_ranks[:, None]
