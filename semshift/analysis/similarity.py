"""Similarity between the mean occurrence embeddings of a term and of other words, in each period."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from semshift.analysis.period_cells import PeriodCells, compute_control_sums
from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.stats.bootstrap import (
    MIN_DOCUMENTS,
    IntervalEstimate,
    UnitSums,
    draw_bootstrap_weights,
    estimate_interval,
)
from semshift.stats.inner_products import compute_cell_inner_products, resample_inner_product


def build_similarity_table(
    run: RunResults, term: str, others: str | Iterable[str], by: str | None = None
) -> pl.DataFrame:
    """Build a table with one row for each of `others` and each period.

    `Run.similarity` describes the arguments and the columns.
    """
    other_terms = [others] if isinstance(others, str) else list(dict.fromkeys(others))
    require(other_terms, f"Name at least one word to compare {term!r} with.")
    cells = PeriodCells(run, by)
    term_sums, tables = cells.sum_by_unit(*run.encode_contexts(term)), []
    controls = compute_control_sums(cells, term, other_terms)

    def compute_products(left: UnitSums, right: UnitSums) -> np.ndarray:
        return compute_cell_inner_products(left, right, cells.unit_cells, cells.count)

    def compute_norms(sums: UnitSums) -> np.ndarray:
        squared_norms = compute_products(sums, sums)
        return np.sqrt(np.where(squared_norms > 0, squared_norms, np.nan))

    control_norms = list(map(compute_norms, controls))
    for other_term in other_terms:
        other_sums = cells.sum_by_unit(*run.encode_contexts(other_term))
        estimates = map(estimate_centroid_cosine, cells.split_sums(term_sums), cells.split_sums(other_sums))
        other_norms = compute_norms(other_sums)
        control_values = [
            (compute_products(control, other_sums) / (norms * other_norms)).clip(-1, 1)
            for control, norms in zip(controls, control_norms, strict=True)
        ]
        table = cells.build_estimates_table(term, "similarity", estimates, control_values)
        baseline_columns = pl.col("^baseline.*$").clip(-1, 1)
        other_uses = pl.Series("other_uses", cells.count_uses(other_term))
        tables.append(
            table.select(pl.lit(other_term).alias("other"), pl.exclude("^baseline.*$"), other_uses, baseline_columns)
        )
    return pl.concat(tables)


def estimate_centroid_cosine(first_sums: UnitSums, second_sums: UnitSums) -> IntervalEstimate:
    """Estimate the cosine between two words' mean embeddings, corrected for sampling noise.

    Noise inflates the norm of a mean, so the naive cosine is biased downwards in small samples. The noise of
    different documents is independent, so all inner products are taken between different documents.

    Args:
        first_sums: The first word's embeddings, summed by unit.
        second_sums: The second word's embeddings, summed by unit.

    Returns:
        The estimate. Its fields are None if a word has fewer than `MIN_DOCUMENTS` units, or if the estimate of a
        squared norm is not reliably positive.
    """
    document_count = min(len(first_sums.units), len(second_sums.units))
    if document_count < MIN_DOCUMENTS:
        return IntervalEstimate()
    units = np.union1d(first_sums.units, second_sums.units)
    weights = draw_bootstrap_weights(len(units))
    pairs = (first_sums, second_sums), (first_sums, first_sums), (second_sums, second_sums)
    cross_product, first_squared_norm, second_squared_norm = (
        resample_inner_product(left, right, units, weights) for left, right in pairs
    )
    has_positive_norms = (first_squared_norm > 0) & (second_squared_norm > 0)
    return estimate_interval(
        cross_product / np.sqrt(np.where(has_positive_norms, first_squared_norm * second_squared_norm, np.nan)),
        document_count,
        max_magnitude=1,
    )
