"""The cells of a tidy table by group and period, and the baseline of control terms for an estimate in each cell."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from semshift.analysis.document_groups import get_document_groups
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import MAX_GROUPS
from semshift.analysis.unit_sums import compute_unit_sums
from semshift.stats.bootstrap import MIN_DOCUMENTS, IntervalEstimate, UnitSums
from semshift.uses.sampling import Uses, sample_occurrences

CONTROL_COUNT = 20
_MAX_CONTROL_USES = 5000


class PeriodCells:
    """One cell for each period of each of the largest groups of the metadata column `by`, or of the whole corpus.

    Attributes:
        unit_cells: The cell of each permutation unit, or `count` for a unit in none.
        count: The number of cells.
        resampled_units: For each unit, the first unit with its cell and its cluster of `data.unit`. In a cell with too
            few clusters for an interval, the unit itself.
    """

    def __init__(self, run: RunResults, by: str | None = None) -> None:
        design, period_count = run.material.design, len(run.periods)
        self.run, self.by, self.group_names = run, by, [""]
        unit_groups = np.zeros(len(design.unit_periods), int)
        if by is not None:
            groups = get_document_groups(run, by)
            self.group_names = groups.names[:MAX_GROUPS]
            unit_groups = groups.document_group_indices[design.first_documents]
        self.shape = len(self.group_names), period_count
        self.count = len(self.group_names) * period_count
        is_included = (design.unit_periods >= 0) & (unit_groups >= 0) & (unit_groups < MAX_GROUPS)
        self.unit_cells = np.where(is_included, unit_groups * period_count + design.unit_periods, self.count)
        self.resampled_units = self._merge_clusters()

    def _merge_clusters(self) -> np.ndarray:
        units = np.arange(len(self.unit_cells))
        keys = self.run.material.design.get_clusters(units).astype(np.int64) * (self.count + 1) + self.unit_cells
        _, first_units, key_indices = np.unique(keys, return_index=True, return_inverse=True)
        has_enough_clusters = np.bincount(self.unit_cells[first_units])[self.unit_cells] >= MIN_DOCUMENTS
        return np.where(has_enough_clusters, first_units[key_indices], units)

    def sum_by_unit(self, uses: Uses, values: np.ndarray) -> UnitSums:
        """Sum `values`, which has one row for each of `uses`, within each of `resampled_units`."""
        sums = compute_unit_sums(uses, values)
        units, first_rows, rows = np.unique(self.resampled_units[sums.units], return_index=True, return_inverse=True)
        pooling = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (len(units), len(rows)))
        return UnitSums(units, sums.periods[first_rows], pooling @ sums.weights, pooling @ sums.weighted_sums)

    def sum_by_cell(self, units: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sum `values`, which has one entry for each of `units`, within each cell."""
        return np.bincount(self.unit_cells[units], values, self.count + 1)[:-1]

    def split_sums(self, sums: UnitSums) -> Iterator[UnitSums]:
        """Yield the rows of `sums` in each cell."""
        cells = self.unit_cells[sums.units]
        return (sums.select_rows(cells == cell) for cell in range(self.count))

    def build_table(self, **columns: Any) -> pl.DataFrame:
        """Return `group` (with `by`), `period` and `columns`, which have one value for each cell."""
        labels = pl.DataFrame({"group": self.group_names}).join(
            pl.DataFrame({"period": self.run.periods}), how="cross", maintain_order="left_right"
        )
        table = labels.hstack(pl.DataFrame(columns)).fill_nan(None)
        return table.drop("group") if self.by is None else table

    def count_uses(self, term: str) -> np.ndarray:
        """Return the number of occurrences of `term` in each cell."""
        return np.bincount(self.unit_cells[self.run.get_population(term).units], minlength=self.count + 1)[:-1]

    def build_estimates_table(
        self, term: str, name: str, estimates: Iterable[IntervalEstimate], control_values: list[np.ndarray]
    ) -> pl.DataFrame:
        """Return a table of `estimates` under `name`, with their intervals, the baseline and `uses`.

        The baseline is the term's mean over time plus the controls' mean deviation from their own means: the value
        that the term would have if it had moved like the controls. Its bounds span 90% of the controls.
        """
        values, low, high = np.array(list(estimates), float).T
        use_counts, controls = self.count_uses(term), np.reshape(control_values, (-1, *self.shape))
        # Each group has its own mean over time, in which a period is weighted by the term's uses.
        weights = np.where(np.isnan(values), 0, use_counts).reshape(self.shape)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            level = _compute_time_mean(values.reshape(self.shape), weights)
            paths = (level + controls - _compute_time_mean(controls, weights)).reshape(-1, self.count)
            baselines = np.full((3, self.count), np.nan)
            if len(paths):
                baselines = np.vstack([np.nanmean(paths, 0), np.nanquantile(paths, [0.05, 0.95], axis=0)]).round(4)
        columns = {name: values, "low": low, "high": high}
        columns |= dict(zip(("baseline", "baseline_low", "baseline_high"), baselines, strict=True))
        return self.build_table(**columns, uses=use_counts)


def _compute_time_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.nansum(values * weights, -1, keepdims=True) / (~np.isnan(values) * weights).sum(-1, keepdims=True)


def select_control_terms(run: RunResults, term: str, excluded_terms: Iterable[str] = ()) -> list[str]:
    """Return the `CONTROL_COUNT` ordinary words whose counts are nearest to that of `term`, on a log scale."""
    corpus = run.material.corpus
    excluded = {word for query in (term, *excluded_terms) for word in run.normalize_term(query).split("|")}
    distances = np.abs(np.log(np.maximum(corpus.word_counts, 1) / len(run.get_population(term))))
    controls: list[str] = []
    for word in (corpus.words[word_id] for word_id in np.argsort(distances, kind="stable")):
        if word not in excluded and word not in corpus.term_kinds and run.has_uses(word):
            controls.append(word)
            if len(controls) == CONTROL_COUNT:
                break
    return controls


def compute_control_sums(cells: PeriodCells, term: str, excluded_terms: Iterable[str] = ()) -> list[UnitSums]:
    """Return the embeddings of a sample of each control term of `term`, summed by unit."""
    run = cells.run
    controls = select_control_terms(run, term, excluded_terms)
    samples = (sample_occurrences(run.get_population(control), _MAX_CONTROL_USES) for control in controls)
    return [cells.sum_by_unit(uses, run.material.encoder.encode(uses)) for uses in samples]
