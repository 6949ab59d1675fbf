"""Resolves `data.unit`: the metadata column, such as an author, whose documents are not independent."""

import re

import numpy as np
import polars as pl

from semshift.corpus.groups import get_metadata_column
from semshift.corpus.index import DatedCorpus
from semshift.errors import require

DOCUMENT_UNIT, BLOCK_UNIT = "document", "block"  # the values of `data.unit` that are not columns
_PERSON_COLUMN_PATTERN = re.compile(r"(author|speaker|president|writer|user)[\W_]?(id|name)?", re.IGNORECASE)
_MIN_VALUE_COUNT = 20  # for a column whose name does not match that pattern
_MAX_RELATIVE_SPREAD = 0.5  # the standard deviation of a nested value's periods, relative to that of all documents


def find_unit_column(corpus: DatedCorpus) -> str | None:
    """Return the coarsest column that is nested in time and does not restate the date, preferring one of persons."""
    is_dated, candidates = corpus.periods.document_periods >= 0, []
    for name in corpus.document_metadata.columns:
        table = _tabulate_values(corpus, name).filter(is_dated)
        is_person, value_count = bool(_PERSON_COLUMN_PATTERN.fullmatch(name.strip())), table["value"].n_unique()
        is_plausible = is_person or (value_count >= _MIN_VALUE_COUNT and not _restates_date(table))
        if is_plausible and 2 * table["is_nested"].sum() > len(table):
            candidates.append((not is_person, value_count, name))
    return min(candidates)[2] if candidates else None


def cluster_documents(corpus: DatedCorpus, column_name: str) -> np.ndarray:
    """Return each document's cluster, as the index of the cluster's first document.

    A value that is nested in time is one cluster. Any other value is one cluster in each period, so that a change
    within it can be detected. A document with an empty cell is its own cluster.
    """
    table = _tabulate_values(corpus, column_name).with_row_index("row")
    require(table["value"].count(), f"data.unit={column_name}: the column is empty.")
    first_rows = pl.col("row").first().over("value", pl.when(~pl.col("is_nested")).then("period"))
    return table.select(pl.when(pl.col("value").is_null()).then("row").otherwise(first_rows)).to_series().to_numpy()


def _tabulate_values(corpus: DatedCorpus, column_name: str) -> pl.DataFrame:
    """Return each document's `value`, `date` and `period`, and whether the value recurs, only close in time."""
    periods = pl.Series(corpus.periods.document_periods).replace(-1, None)
    values = get_metadata_column(corpus.document_metadata, column_name)
    spread = pl.col("period").std()
    is_nested = (spread.over("value") <= _MAX_RELATIVE_SPREAD * spread) & pl.col("value").is_not_null()
    table = pl.DataFrame({"value": values, "date": corpus.documents["date"], "period": periods})
    return table.with_columns(is_nested=is_nested.fill_null(False))


def _restates_date(table: pl.DataFrame) -> bool:
    """Return whether the values are numbered labels that the date determines, such as sessions or volumes."""
    table = table.drop_nulls("value")
    return table["value"].str.contains(r"\d").all() and table.n_unique(["date", "value"]) < 2 * table["date"].n_unique()
