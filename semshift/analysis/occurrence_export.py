"""Writes a term's occurrences, with their senses, metadata and embeddings, for other programs."""

from pathlib import Path

import polars as pl

from semshift.analysis.concordance import build_lines_table
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import build_occurrences_table
from semshift.analysis.user_senses import list_sense_names
from semshift.errors import require
from semshift.storage.atomic import write_table
from semshift.storage.csv_export import write_csv


def export_occurrences(run: RunResults, term: str, path: Path) -> int:
    """Write the sense table of `term` to `path`, and return its row count. `Run.export_occurrences` describes it."""
    require(path.suffix.lower() in (".parquet", ".csv"), f"{path} must end in .parquet or .csv.")
    term_senses, table = run.get_term_senses(term), build_occurrences_table(run, term)
    senses = term_senses.table
    lines = build_lines_table(run, senses.uses, senses.senses, senses.probabilities).sort("position")
    embeddings = table["embedding"].to_numpy()
    added_columns = [
        pl.Series("label", list_sense_names(term_senses))[table["sense"] - 1],
        *lines["left", "match", "right"],
        # One numeric column for each dimension is what R, Stata and spreadsheets read without conversion.
        *(pl.Series(f"embedding_{index}", values) for index, values in enumerate(embeddings.T, 1)),
    ]
    table = table.drop("embedding").rename({x.name: f"{x.name}_column" for x in added_columns if x.name in table})
    (write_csv if path.suffix.lower() == ".csv" else write_table)(path, table.hstack(added_columns))
    return len(table)
