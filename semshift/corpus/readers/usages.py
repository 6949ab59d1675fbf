"""Readers for user-provided word uses, from tables or from a directory in the DWUG dataset layout."""

import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

from semshift.corpus.readers.columns import ColumnMapping, normalize_cell
from semshift.corpus.readers.dates import MISSING_VALUES
from semshift.corpus.readers.decoding import read_text_lines
from semshift.corpus.readers.discovery import find_files, open_archive_members
from semshift.corpus.readers.document import FilePath
from semshift.corpus.readers.records import LocatedRows
from semshift.corpus.readers.tables import Table, read_frame_table
from semshift.corpus.readers.target_spans import (
    MAX_WORD_LENGTH,
    OffsetValidator,
    TargetSpan,
    find_first_column,
    read_table_rows,
    resolve_required_columns,
    skip_empty_rows,
)
from semshift.corpus.settings import MAX_LINE_LENGTH, DataSettings
from semshift.errors import require

_DWUG_FILE_NAMES = "uses.csv", "uses.tsv"
_DWUG_OFFSETS_COLUMN = "indexes_target_token"
_DWUG_NOISE_CLUSTER = "-1"  # the cluster of uses that annotators could not judge


class Usage(NamedTuple):
    """One user-provided use of a word in context."""

    id: str
    word: str
    date: str  # a date or a period name
    target_span: TargetSpan
    sense: str | None  # the gold sense, used only for evaluation
    metadata: dict[str, str]


def read_usages(data_settings: DataSettings, frame: Any = None) -> tuple[list[Usage], list[str]]:
    """Read and validate user-provided word uses.

    Args:
        data_settings: The settings with the input path and the column options.
        frame: A polars or pandas data frame to read instead of `data.path`.

    Returns:
        The uses, and warnings about their offsets.
    """
    offset_validator, source = OffsetValidator(), data_settings.path or "the table"
    if frame is not None:
        table = read_frame_table(frame, lambda column_names: ColumnMapping(column_names, data_settings, "text"))
        usages = list(_read_table_usages(table, source, "", offset_validator))
    else:
        with open_archive_members(find_files(str(data_settings.path))) as files:
            usages = list(_read_file_usages(files, data_settings, offset_validator))
    require(usages, f"{source} contains no uses.")
    return usages, offset_validator.validate_alignment(source)


def _read_file_usages(
    files: dict[str, FilePath], data_settings: DataSettings, offset_validator: OffsetValidator
) -> Iterator[Usage]:
    # A DWUG release can repeat its uses under misc/, with other annotations.
    main_files = {name: path for name, path in files.items() if "/misc/" not in f"/{name}"}
    paths = [path for path in main_files.values() if path.name in _DWUG_FILE_NAMES and _is_dwug(path, data_settings)]
    if paths:
        return _read_dwug_usages(paths, _read_dwug_clusters(main_files, data_settings), data_settings, offset_validator)
    tables = (
        (read_table_rows(name, path, data_settings), path, f"{name}:" * (len(files) > 1))
        for name, path in files.items()
    )
    return (usage for table in tables for usage in _read_table_usages(*table, offset_validator))


def _read_table_usages(
    table: Table, source: object, id_prefix: str, offset_validator: OffsetValidator
) -> Iterator[Usage]:
    columns, rows = table
    # If a table has both periods and dates, its periods apply unless an option defines periods from the dates.
    if not {"date_column", "period", "boundaries", "equal_periods"} & set(
        columns.data_settings.get_non_default_options()
    ):
        columns.date_column = find_first_column(columns, "period grouping") or columns.date_column
    columns.content_column = columns.content_column or find_first_column(columns, "context")
    columns.validate_columns(source, has_path_date=False)
    column_names = resolve_required_columns(columns, source, word="word lemma target term", start="start", end="end")
    sense_column = find_first_column(columns, "sense cluster")
    non_metadata_columns = {*column_names.values(), columns.content_column, sense_column}
    for row_number, (location, row) in enumerate(skip_empty_rows(rows), 1):
        word, start, end = (row.get(name, "") for name in column_names.values())
        target_span = offset_validator.parse_span(location, row.get(str(columns.content_column), ""), start, end)
        metadata = {name: cell for name, cell in row.items() if name not in non_metadata_columns}
        name = row.get(str(columns.id_column), "").strip() or f"{id_prefix}{row_number}"
        date, sense = row.get(str(columns.date_column), ""), row.get(str(sense_column), "")
        yield _create_usage(location, name, word, date, target_span, sense, metadata)


def _create_usage(
    location: str, usage_id: str, word: str, date: str, target_span: TargetSpan, sense: str, metadata: dict[str, str]
) -> Usage:
    word, sense = unicodedata.normalize("NFC", " ".join(word.replace("\0", " ").split())), normalize_cell(sense)
    require(0 < len(word) <= MAX_WORD_LENGTH, f"{location}: the word is missing, or is a whole text.")
    require(date.strip().casefold() not in MISSING_VALUES, f"{location}: the period is missing.")
    gold_sense = None if sense in (*MISSING_VALUES, _DWUG_NOISE_CLUSTER) else sense
    return Usage(usage_id, word, date.strip().removesuffix(".0"), target_span, gold_sense, metadata)


def _is_dwug(path: FilePath, data_settings: DataSettings) -> bool:
    return _DWUG_OFFSETS_COLUMN in next(read_text_lines(path, data_settings.encoding, MAX_LINE_LENGTH), "").rstrip(
        "\n"
    ).split("\t")


def _read_dwug_rows(path: FilePath, data_settings: DataSettings, *required_columns: str) -> LocatedRows:
    """Stream the rows of a DWUG file. Quotes are literal, since parsing them as CSV would shift the offsets."""
    lines = (line.rstrip("\n").split("\t") for line in read_text_lines(path, data_settings.encoding, MAX_LINE_LENGTH))
    header = next(lines, [])
    require(
        set(required_columns) <= set(header),
        f"{path} needs the columns {', '.join(required_columns)}, separated by tabs.",
    )
    for line_number, cells in enumerate(lines, 2):
        if any(cells):
            location = f"{path}, line {line_number}"
            require(len(cells) == len(header), f"{location}: {len(cells)} cells, but the header has {len(header)}.")
            yield location, dict(zip(header, cells, strict=True))


def _read_dwug_clusters(files: dict[str, FilePath], data_settings: DataSettings) -> dict[tuple[str, str], str]:
    """Return the cluster of each (word, use id). If a release has several clusterings, use its default, `opt`."""
    cluster_files = {name: path for name, path in files.items() if "/clusters/" in f"/{name}" and name.endswith("sv")}
    selected_paths = [path for name, path in cluster_files.items() if "/opt/" in name] or cluster_files.values()
    return {
        (unicodedata.normalize("NFC", path.stem), row["identifier"]): row["cluster"]
        for path in selected_paths
        for _, row in _read_dwug_rows(path, data_settings, "identifier", "cluster")
    }


def _read_dwug_usages(
    paths: list[FilePath],
    clusters: dict[tuple[str, str], str],
    data_settings: DataSettings,
    offset_validator: OffsetValidator,
) -> Iterator[Usage]:
    date_column = data_settings.date_column or "grouping"
    for path in paths:
        for location, row in _read_dwug_rows(path, data_settings, "lemma", "identifier", "context", date_column):
            start, _, end = row[_DWUG_OFFSETS_COLUMN].partition(":")
            target_span = offset_validator.parse_span(location, row["context"], start, end)
            sense = clusters.get((unicodedata.normalize("NFC", row["lemma"]), row["identifier"]), "")
            metadata = {"year": row["date"]} if "date" in row else {}
            yield _create_usage(
                location, row["identifier"], row["lemma"], row[date_column], target_span, sense, metadata
            )
