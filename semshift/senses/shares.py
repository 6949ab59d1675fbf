"""Each sense's share of a term's uses in each period, with intervals from a bootstrap over units."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from semshift.scoring.material import Material
from semshift.senses.settings import SenseSettings
from semshift.senses.table import SenseTable
from semshift.stats.bootstrap import compute_widening_factor
from semshift.stats.significance import Z_90
from semshift.uses.sampling import Uses


class Shares(NamedTuple):
    """Each array has the shape (sense_count, period_count). A period without rows has NaN for its shares.

    Attributes:
        count: The number of rows in the sense table.
        unit_count: The number of units, usually documents, with such a row.
        share: The sense's proportion of the period's uses.
        low: The lower bound of its 90% interval.
        high: The upper bound.
    """

    count: np.ndarray  # type: ignore[assignment]
    unit_count: np.ndarray
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


def estimate_shares(
    material: Material,
    table: SenseTable,
    settings: SenseSettings,
    sense_groups: np.ndarray | None = None,
    period_groups: np.ndarray | None = None,
) -> Shares:
    """Estimate the shares. The interval allows for the sampling of units, and for misclassified uses.

    Args:
        material: The run's data.
        table: One term's rows.
        settings: The options of `senses`.
        sense_groups: For each sense, the index of the output row into which it is pooled.
        period_groups: For each period, the index of the output column into which it is pooled.
    """
    uses = table.uses
    sense_groups = np.arange(table.sense_count) if sense_groups is None else sense_groups
    period_groups = np.arange(len(material.trajectories.periods)) if period_groups is None else period_groups
    shape, columns = (sense_groups.max() + 1, period_groups.max() + 1), period_groups[uses.periods]
    cells = sense_groups[table.senses] * shape[1] + columns
    count = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    unit_count = (_sum_by_unit(uses.units, cells, np.ones(len(uses)), count.size) > 0).sum(0).reshape(shape)
    weights, clusters = table.weights * compute_row_weights(material, uses), material.design.get_clusters(uses.units)
    sums = _resample(_sum_by_unit(clusters, cells, weights, count.size), settings).reshape(-1, *shape)
    cluster_count = (_sum_by_unit(clusters, columns, weights, int(shape[1])) > 0).sum(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        draws = sums / sums.sum(1, keepdims=True)
        share = draws[0]
        if shape[0] == 1:
            return Shares(count, unit_count, share, share, share)
        low, high = _compute_wilson_interval(draws, cluster_count, count.sum(0))
        margin = settings.doubt * np.bincount(columns, 1 - table.probabilities, shape[1]) / count.sum(0)
    return Shares(count, unit_count, share, np.clip(low - margin, 0, 1), np.clip(high + margin, 0, 1))


def resample_period_sums(
    table: SenseTable,
    weights: np.ndarray,
    period_count: int,
    settings: SenseSettings,
    clusters: np.ndarray | None = None,
) -> np.ndarray:
    """Sum `weights` by sense and period, shape (1 + resamples, sense_count, period_count). Draw 0 is the data.

    `clusters` has an id for each row, and rows with equal ids are resampled together. The default is their units.
    """
    clusters = table.uses.units if clusters is None else clusters
    cells = table.senses * period_count + table.uses.periods
    unit_sums = _sum_by_unit(clusters, cells, weights, table.sense_count * period_count)
    return _resample(unit_sums, settings).reshape(-1, table.sense_count, period_count)


def compute_row_weights(material: Material, uses: Uses) -> np.ndarray:
    """Return weights that give the strata of `data.control` the same mix in every period that has them."""
    if material.design.strata is None:
        return np.ones(len(uses))
    strata = material.design.strata[uses.units]
    cells = np.unique((strata.astype(np.int64) << 32) + uses.periods, return_inverse=True)[1]
    weights = np.bincount(strata)[strata] / np.bincount(cells)[cells]
    return weights * np.bincount(uses.periods)[uses.periods] / np.bincount(uses.periods, weights)[uses.periods]


def find_first_period(shares: Shares, sense: int, settings: SenseSettings, reverse: bool = False) -> int | None:
    """Return the first period in which `sense` is clearly attested, provided that it was nearly absent before.

    With `reverse`, return the last such period, provided that it is nearly absent afterwards.
    """
    order = np.arange(shares.count.shape[1])[:: -1 if reverse else 1]
    counts, totals = shares.count[sense, order], shares.count.sum(0)[order]
    # Where a sample has few rows in each period, the units of the two following periods count too.
    unit_counts = np.convolve(shares.unit_count[sense, order], np.ones(3))[2:]
    is_attested = (shares.share[sense, order] >= settings.absent) & (unit_counts >= settings.clear_documents)
    index = int(is_attested.argmax())
    earlier_total = totals[:index].sum()
    was_absent = earlier_total >= settings.least_uses and counts[:index].sum() < settings.absent * earlier_total
    return int(order[index]) if was_absent else None


def _compute_wilson_interval(
    draws: np.ndarray, cluster_count: np.ndarray, row_count: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's 90% interval at the effective sample size that the bootstrap `draws` of a share imply.

    Resampling cannot show a sense that the sampled clusters happen to lack, so a share of 0 or 1 rests on their number.
    """
    share, variance = draws[0], draws[1:].var(0) * compute_widening_factor(cluster_count) ** 2
    size = np.where(variance > 1e-12, np.clip(share * (1 - share) / variance, 1, row_count), cluster_count)
    ratio = Z_90**2 / size
    radius = np.sqrt(ratio * share * (1 - share) + ratio**2 / 4)
    return (share + ratio / 2 - radius) / (1 + ratio), (share + ratio / 2 + radius) / (1 + ratio)


def _sum_by_unit(units: np.ndarray, cells: np.ndarray, weights: np.ndarray, cell_count: int) -> sparse.csr_array:
    ids, rows = np.unique(units, return_inverse=True)
    return sparse.csr_array((weights, (rows, cells)), (len(ids), cell_count))


def _resample(unit_sums: sparse.csr_array, settings: SenseSettings) -> np.ndarray:
    """The Bayesian bootstrap gives every unit a positive weight, so that no draw leaves a period empty."""
    draws = np.random.default_rng(0).standard_exponential((unit_sums.shape[0], 1 + settings.resamples))
    draws[:, 0] = 1
    return (unit_sums.T @ draws).T
