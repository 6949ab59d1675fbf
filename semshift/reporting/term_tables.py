"""Terminal output of one term's senses, curves, similarities and collocates."""

import polars as pl

from semshift.analysis.collocates import DEFAULT_TOP_COUNT, DEFAULT_WINDOW, build_collocates_table
from semshift.analysis.curves import build_curves_table
from semshift.analysis.document_groups import build_group_warnings
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import build_senses_table
from semshift.analysis.similarity import build_similarity_table
from semshift.corpus.groups import DocumentGroups
from semshift.reporting.terminal import print_message, print_table
from semshift.runtime.progress import sanitize_terminal_text
from semshift.stats.bootstrap import MIN_DOCUMENTS


def print_senses(run: RunResults, term: str) -> None:
    """Print the share of each sense of `term` by period, with 90% intervals."""
    senses = build_senses_table(run, term)
    _print_period_table(run, _format_share_columns(senses), f"Senses of {term}, with 90% intervals")
    _print_sense_labels(senses)


def print_groups(run: RunResults, term: str, groups: DocumentGroups) -> None:
    """Print one table for each of `groups`, with the curve and sense shares of `term`."""
    curves, senses = build_curves_table(run, term, groups), build_senses_table(run, term, groups.column)
    has_multiple_senses = senses["sense"].n_unique() > 1
    for (group_name,), curve in curves.group_by("group", maintain_order=True):
        columns = [curve["uses"], curve["documents"], _format_intervals(curve, "position")]
        columns += _format_share_columns(senses.filter(group=group_name)) if has_multiple_senses else []
        _print_period_table(run, columns, f"{term}, where {groups.column} is {group_name}")
    _print_sense_labels(senses)
    print_message(
        "The position is along the term's change, in standard deviations of its earlier uses. Intervals are 90%."
    )
    if curves["position"].has_nulls():
        print_message(f"A position needs a use in the group, and {MIN_DOCUMENTS} documents with one in the period.")
    for message in build_group_warnings(run, groups):
        print_message(message)


def print_similarity(run: RunResults, term: str, others: list[str]) -> None:
    """Print the similarity of `term` to each of `others` by period, with 90% intervals."""
    table = build_similarity_table(run, term, others)
    columns = []
    for (other,), rows in table.partition_by("other", as_dict=True).items():
        columns.append(_format_intervals(rows, "similarity").alias(f"to {other}"))
        columns.append(rows["baseline"].round(2).alias(f"baseline for {other}"))
    _print_period_table(run, columns, f"Similarity of {term}, with 90% intervals")
    if table["similarity"].has_nulls():
        print_message(
            f"A cell is empty where a word is in under {MIN_DOCUMENTS} documents, or its mean is lost in noise."
        )


def print_collocates(run: RunResults, term: str) -> None:
    """Print the top collocates of `term` in each period."""
    top_collocates = build_collocates_table(run, term).filter(pl.col("rank") <= DEFAULT_TOP_COUNT)
    cells = top_collocates.select(
        "period", cell=pl.format("{} {} ({})", "collocate", pl.col("log_dice").round(1), "count")
    )
    lines = [", ".join(cells.filter(period=period)["cell"]) for period in run.periods]
    _print_period_table(
        run, [pl.Series("collocate logDice (count)", lines)], f"Collocates of {term}, within {DEFAULT_WINDOW} words"
    )


def _print_period_table(run: RunResults, columns: list[pl.Series], title: str) -> None:
    print_message(title)
    print_table(pl.DataFrame([pl.Series("period", run.period_spans), *columns]).rename(sanitize_terminal_text), "")


def _print_sense_labels(senses: pl.DataFrame) -> None:
    for sense_number, label in senses["sense", "label"].unique(maintain_order=True).rows():
        print_message(f"Sense {sense_number}: {label}")


def _format_share_columns(senses: pl.DataFrame) -> list[pl.Series]:
    sense_tables = senses.partition_by("sense")
    return [
        _format_intervals(sense_rows, "share", ".0%").alias(f"sense {sense_rows['sense'][0]}")
        for sense_rows in sense_tables
    ]


def _format_intervals(table: pl.DataFrame, column_name: str, format_spec: str = ".2f") -> pl.Series:
    rows = table[column_name, "low", "high"].rows()
    cells = [
        None if value is None else f"{value:{format_spec}} ({low:{format_spec}} to {high:{format_spec}})"
        for value, low, high in rows
    ]
    return pl.Series(column_name, cells, pl.String)
