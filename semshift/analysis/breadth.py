"""The breadth of a term's meaning: the mean cosine distance between its occurrences in different documents."""

import polars as pl

from semshift.analysis.period_cells import PeriodCells, compute_control_sums
from semshift.analysis.results import RunResults
from semshift.stats.inner_products import compute_cell_inner_products, estimate_mean_distance


def build_breadth_table(run: RunResults, term: str, by: str | None = None) -> pl.DataFrame:
    """Build a table with one row for each period and group. `Run.get_breadth` describes it."""
    cells = PeriodCells(run, by)
    estimates = map(estimate_mean_distance, cells.split_sums(cells.sum_by_unit(*run.encode_contexts(term))))
    control_values = [
        1 - compute_cell_inner_products(control, control, cells.unit_cells, cells.count)
        for control in compute_control_sums(cells, term)
    ]
    return cells.build_estimates_table(term, "breadth", estimates, control_values)
