"""Joining of extra metadata columns to a finished run's documents, from a lookup table such as country to bloc."""

from pathlib import Path
from typing import Any

import polars as pl

from semshift.analysis.results import RunResults
from semshift.corpus.readers.columns import ColumnMapping
from semshift.corpus.readers.discovery import get_format_suffix
from semshift.corpus.readers.document import InputFile
from semshift.corpus.readers.tables import read_delimited_table, read_frame_table, read_workbook_table
from semshift.corpus.settings import DataSettings
from semshift.errors import require
from semshift.runtime.progress import log_info
from semshift.storage.atomic import write_atomically
from semshift.storage.run_directory import JOINED_COLUMNS_FILE
from semshift.storage.writers import write_parquet


def join_columns(run: RunResults, source: Any) -> list[str]:
    """Join a lookup table to the documents, and store the new columns in the run directory.

    Args:
        run: The run to extend.
        source: A data frame, or the path of a CSV file or workbook. The join key is its first column that the documents
            also have.

    Returns:
        The names of the added columns.
    """
    corpus = run.material.corpus
    metadata = (
        corpus.document_metadata
        if "id" in corpus.document_metadata
        else pl.DataFrame([*corpus.document_metadata, corpus.documents["id"]])
    )
    column_names = {name.strip().casefold(): name for name in metadata.columns}
    table, source_name = (
        _read_lookup_table(source, column_names),
        source if isinstance(source, str | Path) else "The table",
    )
    key_columns = [name for name in table.columns if name.casefold() in column_names]
    require(
        key_columns, f"{source_name} shares no column with the documents, which have {', '.join(metadata.columns)}."
    )
    new_columns = [name for name in table.columns if name not in key_columns]
    require(new_columns, f"{source_name} has no column that the documents lack.")

    table = table.select(_normalize_key_column(key_columns[0]), *new_columns).drop_nulls("").unique(maintain_order=True)
    duplicate_keys = table[""].filter(table[""].is_duplicated())
    require(
        duplicate_keys.is_empty(),
        f"{source_name} gives the {key_columns[0]} {duplicate_keys.first()!r} twice, with different values.",
    )
    document_keys = metadata.select(_normalize_key_column(column_names[key_columns[0].casefold()]))
    missing_keys = document_keys.join(table, on="", how="anti")[""]
    require(
        len(missing_keys) < len(document_keys),
        f"{source_name} has none of the documents' values of {key_columns[0]}, such as {document_keys.item(0, 0)!r}.",
    )
    if len(missing_keys):
        examples = ", ".join(missing_keys.drop_nulls().unique(maintain_order=True).head(5))
        log_info(
            f"{source_name} lacks the {key_columns[0]} of {len(missing_keys):,} documents ({examples}), "
            "so their cells are empty."
        )
    joined_columns = document_keys.join(table, on="", how="left", maintain_order="left").select(new_columns)
    previous_columns = run.material.columns.drop(*corpus.document_metadata.columns, *new_columns, strict=False)
    with write_atomically(run.directory / JOINED_COLUMNS_FILE) as temporary_path:
        write_parquet(temporary_path, pl.DataFrame([*previous_columns, *joined_columns]))
    del run.material
    vars(run).pop("sense_source", None)
    run.get_term_senses.cache_clear()
    return new_columns


def _normalize_key_column(column_name: str) -> pl.Expr:
    return pl.col(column_name).str.strip_chars().str.to_lowercase().str.strip_suffix(".0").replace("", None).alias("")


def _read_lookup_table(source: Any, column_names: dict[str, str]) -> pl.DataFrame:
    """Read a data frame, workbook or CSV file. Its header is the row that names one of `column_names`."""

    def map_header(header: list[str]) -> ColumnMapping:
        key_column = next((name for name in header if name.strip().casefold() in column_names), "\0")
        return ColumnMapping(header, DataSettings(text_column=key_column, date_column="\0"), "text")

    if isinstance(source, str | Path):
        input_file = InputFile(str(source), Path(source).expanduser(), DataSettings())
        rows = (
            read_workbook_table
            if get_format_suffix(input_file.path) in (".xlsx", ".xls", ".ods")
            else read_delimited_table
        )(input_file, map_header)[1]
    else:
        rows = read_frame_table(source, map_header)[1]
    table = pl.DataFrame([cells for _, cells in rows], infer_schema_length=None)
    return table.rename(str.strip).drop("", strict=False)
