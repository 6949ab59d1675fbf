"""Sense shares in bins of consecutive periods, each with enough sampled uses to plot."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from semshift.analysis.results import RunResults
from semshift.senses.reading import TermSenses
from semshift.senses.shares import estimate_shares
from semshift.senses.table import SenseTable
from semshift.uses.sampling import Uses

_MIN_BIN_USES, _MIN_BIN_FRACTION, _MAX_REQUIRED_USES = 8, 0.05, 20
_MIN_BIN_UNITS = 3


@dataclass
class PooledShares:
    """Each list has one entry for each bin.

    Attributes:
        bins: The half-open range of each bin's period indices.
        uses: The number of the term's uses in the bin.
        sampled: The number of them from which the shares are estimated.
        series: For each sense, the lists `values` (its share), `low` and `high` (the 90% interval).
    """

    bins: list[tuple[int, int]]
    uses: list[int]
    sampled: list[int]
    series: list[dict[str, list[float | None]]]


def pool_periods(run: RunResults, sample: Uses, population: Uses, change_point: int | None) -> np.ndarray:
    """Return the edges of bins of periods that have enough uses and units in `sample`, a subset of `population`.

    No bin spans `change_point`, and named groups are never pooled.
    """
    period_count = len(run.periods)
    if not run.is_dated:
        return np.arange(period_count + 1)
    min_uses = np.clip(_MIN_BIN_FRACTION * len(sample), _MIN_BIN_USES, _MAX_REQUIRED_USES)
    unit_periods = sample.periods[sample.document_offsets[:-1]]
    use_counts, unit_counts = (np.bincount(x, minlength=period_count) for x in (sample.periods, unit_periods))
    # In a corpus of a few long documents, the units would pool all periods.
    min_units = min(_MIN_BIN_UNITS, np.bincount(run.material.design.unit_periods + 1)[1:].mean() // 2)

    def is_sufficient(start: int, end: int) -> bool:
        return bool(use_counts[start:end].sum() >= min_uses and unit_counts[start:end].sum() >= min_units)

    edges = [0]
    for side_end in filter(None, (change_point, period_count)):
        for edge in range(edges[-1] + 1, side_end):
            if is_sufficient(edges[-1], edge) and is_sufficient(edge, side_end):
                edges.append(edge)
        edges.append(side_end)
    # A bin's point is drawn at its centre, so the periods before the first use and after the last are empty bins.
    return np.unique([*edges, population.periods.min(), population.periods.max() + 1])


def get_bin_indices(edges: np.ndarray) -> np.ndarray:
    """Return the index of each period's bin."""
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


def estimate_binned_shares(run: RunResults, table: SenseTable, population: Uses, edges: np.ndarray) -> PooledShares:
    """Estimate the shares of the senses in `table`, a sample of `population`, in the bins between `edges`."""
    bin_indices = get_bin_indices(edges)
    shares = estimate_shares(run.material, table, run.settings.senses, period_groups=bin_indices)
    series = [
        {
            name: [None if np.isnan(value) else value for value in values[sense].round(4).tolist()]
            for name, values in (("values", shares.share), ("low", shares.low), ("high", shares.high))
        }
        for sense in range(table.sense_count)
    ]
    use_counts = np.bincount(bin_indices[population.periods], minlength=len(edges) - 1)
    return PooledShares(list(pairwise(edges.tolist())), use_counts.tolist(), shares.count.sum(0).tolist(), series)


def estimate_pooled_shares(run: RunResults, term_senses: TermSenses, change_point: int | None) -> PooledShares:
    """Estimate the shares of a term's senses, with thin periods pooled on each side of `change_point`."""
    edges = pool_periods(run, term_senses.table.uses, term_senses.population, change_point)
    return estimate_binned_shares(run, term_senses.table, term_senses.population, edges)
