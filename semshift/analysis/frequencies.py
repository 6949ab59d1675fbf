"""The frequency of terms per million tokens, by period and by group or sense."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from semshift.analysis.period_cells import PeriodCells
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import build_senses_table
from semshift.errors import require
from semshift.stats.rates import estimate_rate_bounds

BY_SENSE = "sense"


def build_frequencies_table(run: RunResults, terms: str | Iterable[str], by: str | None = None) -> pl.DataFrame:
    """Build a table with one row for each term, period and group or sense. `Run.get_frequencies` describes it."""
    queries = [terms] if isinstance(terms, str) else list(dict.fromkeys(terms))
    require(queries, "Name at least one term.")
    design, cells = run.material.design, PeriodCells(run, None if by == BY_SENSE else by)
    units = np.arange(len(design.unit_periods))
    sentence_lengths = np.diff(run.material.corpus.sentence_starts)
    unit_tokens = np.bincount(cells.resampled_units[design.sentence_units], sentence_lengths, len(units))
    tokens, unit_counts = cells.sum_by_cell(units, unit_tokens), cells.sum_by_cell(units, unit_tokens > 0)
    tokens[tokens == 0], tables = np.nan, []
    for query in queries:
        unit_uses = np.bincount(cells.resampled_units[run.get_uses(query).units], minlength=len(units))
        counts = cells.sum_by_cell(units, unit_uses)
        residuals = unit_uses - np.append(counts / tokens, 0)[cells.unit_cells] * unit_tokens
        low, high = estimate_rate_bounds(counts, cells.sum_by_cell(units, residuals**2), unit_counts)
        rates = {name: 1e6 * x / tokens for name, x in {"per_million": counts, "low": low, "high": high}.items()}
        table = cells.build_table(count=counts.astype(int), **rates)
        table = _split_by_sense(table, build_senses_table(run, query)) if by == BY_SENSE else table
        tables.append(table.select(pl.lit(run.find_matches(query).term).alias("term"), pl.all()))
    return pl.concat(tables).with_columns(pl.col(pl.Float64).round(2))


def _split_by_sense(frequencies: pl.DataFrame, senses: pl.DataFrame) -> pl.DataFrame:
    """Multiply each frequency by each sense's share. The distances to their bounds are added in quadrature."""
    table = senses.drop("count").join(frequencies, "period", suffix="_rate", maintain_order="left")
    rate, share = pl.col("per_million"), pl.col("share")
    low, high = (
        ((share * (pl.col(f"{name}_rate") - rate)) ** 2 + (rate * (pl.col(name) - share)) ** 2).sqrt()
        for name in ("low", "high")
    )
    estimate = pl.when(pl.col("count") == 0).then(0.0).otherwise(rate * share)
    bounds = {"low": (estimate - low).clip(0), "high": estimate + high}
    return table.select("sense", "label", "period", count="uses", per_million=estimate, **bounds)
