"""Flattening of nested records into rows. A column is a path of keys through objects and lists, such as `user.name`."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

from semshift.corpus.readers.columns import ColumnMapper, ColumnMapping, is_date_name
from semshift.corpus.readers.dates import is_full_date
from semshift.corpus.readers.document import FilePath
from semshift.corpus.readers.field_selection import select_text_column
from semshift.corpus.readers.records import LocatedRecords, LocatedRows, to_cell_text
from semshift.errors import require

KeyPath = tuple[str, ...]
RECORD_SAMPLE_SIZE = 200
MAX_PATH_LENGTH = 6


def flatten_records(
    records: LocatedRecords, map_columns: ColumnMapper, path: FilePath
) -> tuple[ColumnMapping, LocatedRows]:
    """Flatten nested records into rows, with the columns inferred from the first `RECORD_SAMPLE_SIZE` records.

    If the items of a nested list have both the text and a date, each item becomes a row.

    Args:
        records: The (location, record) pairs.
        map_columns: Builds the column mapping from the column names.
        path: The file's name in error messages.

    Returns:
        The column mapping and an iterator of (location, row) pairs.
    """
    sample, sample_length = [], 0
    for location, record in records:
        sample.append((location, record))
        sample_length += sum(len(value) for value in record.values() if isinstance(value, str))
        if len(sample) == RECORD_SAMPLE_SIZE or sample_length > 20_000_000:
            break
    require(sample, f"{path} is empty.")
    if len(sample) == 1:
        content = _transpose_table(sample[0][1]) or _convert_id_objects(sample[0][1])
        if isinstance(content, list):
            items = ((f"{path}, record {number}", item) for number, item in enumerate(content, 1))
            return flatten_records(items, map_columns, path)
        sample = [(sample[0][0], content)]
    data_settings = map_columns([]).data_settings
    counts = Counter(key_path for _, record in sample for key_path in dict.fromkeys(_iterate_key_paths(record)))
    requested_paths = f"{data_settings.text_column or ''}|{data_settings.date_column or ''}".split("|")
    # Skip rare keys: objects keyed by ids or words would create an unbounded number of columns.
    nested_columns = {".".join(keys): keys for keys, count in counts.items() if keys[1:] and count >= len(sample) / 5}
    for name in requested_paths:
        if (keys := tuple(re.findall(r"[^./\[\]]+", name)))[1:] and any(_find_values(item, keys) for _, item in sample):
            nested_columns[name] = keys
    nested_keys = {keys[0] for keys in nested_columns.values()} - {keys[0] for keys in counts if not keys[1:]}

    def flatten_record(record: dict[str, Any]) -> dict[str, str]:
        row = {key.strip(): to_cell_text(value) for key, value in record.items() if key not in nested_keys}
        for name, keys in nested_columns.items():
            cells = [cell for value in _find_values(record, keys) if (cell := to_cell_text(value))]
            is_date_list = cells[1:] and len(cells[0]) < 40 and is_full_date(cells[0])
            row[name] = cells[0] if is_date_list else "\n\n".join(cells)
        return row

    top_level_keys = dict.fromkeys(key for _, record in sample for key in record if key not in nested_keys)
    columns = map_columns([*top_level_keys, *nested_columns])
    if nested_columns and (keys := _find_record_path(columns, [flatten_record(record) for _, record in sample])):
        if any(_has_list(record, keys) for _, record in sample):
            return flatten_records(_expand_lists(chain(sample, records), keys), map_columns, path)
        columns.select_record_columns(".".join(keys) + ".")
    return columns, ((location, flatten_record(record)) for location, record in chain(sample, records))


def _transpose_table(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of an object that holds a whole table by column, as pandas writes it, or else []."""
    if record.keys() - {"index"} == {"columns", "data"} and isinstance(record["columns"], list):
        rows = record["data"] if isinstance(record["data"], list) else []
        return [dict(zip(map(str, record["columns"]), row, strict=False)) for row in rows if isinstance(row, list)]
    columns = [dict(enumerate(value)) if isinstance(value, list) else value for value in record.values()]
    if not all(isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns):
        return []
    if len(columns) < 2 or len(columns[0]) < 2 or not all(re.search(r"\d", str(key)) for key in columns[0]):
        return []
    return [dict(zip(record, (column[key] for column in columns), strict=True)) for key in columns[0]]


def _convert_id_objects(value: Any, depth: int = 0) -> Any:
    """Replace each object that maps ids to records by the list of those records."""
    if not isinstance(value, dict) or depth == MAX_PATH_LENGTH:
        return value
    is_collection = len(value) > 1 and all(isinstance(item, dict) for item in value.values())
    if is_collection and (all(re.search(r"\d", key) for key in value) or len(value) > 20):
        return [{"id": key} | item for key, item in value.items()]
    return {key: _convert_id_objects(item, depth + 1) for key, item in value.items()}


def _iterate_key_paths(value: Any, keys: KeyPath = ()) -> Iterator[KeyPath]:
    if isinstance(value, dict) and len(keys) < MAX_PATH_LENGTH and not (keys and keys[-1].endswith("inverted_index")):
        for key, item in value.items():
            yield from _iterate_key_paths(item, (*keys, key))
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value[:RECORD_SAMPLE_SIZE]):
        for item in value[:RECORD_SAMPLE_SIZE]:
            yield from _iterate_key_paths(item, keys)
    else:
        yield keys


def _find_values(value: Any, keys: KeyPath) -> list[Any]:
    """Return the values at `keys`. In a list, a number selects one item, and any other key applies to all items."""
    for index, key in enumerate(keys):
        if isinstance(value, list):
            items, is_index = value, key.removeprefix("-").isdecimal()
            items = items[int(key) :][:1] if is_index else items
            return [leaf for item in items for leaf in _find_values(item, keys[index + is_index :])]
        value = value.get(key) if isinstance(value, dict) else None
    return [] if value is None else [value]


def _find_record_path(columns: ColumnMapping, rows: list[dict[str, str]]) -> KeyPath:
    """Return the longest path that the text shares with a date."""
    data_settings = columns.data_settings
    text_column = columns.content_column if data_settings.text_column else select_text_column(columns.names, rows)[0]
    keys = tuple((text_column or "").split(".")[:-1])
    while keys and not any(
        name == columns.date_column if data_settings.date_column else is_date_name(name[len(prefix) :], dates_text=True)
        for name in columns.names
        if name.startswith(prefix := ".".join(keys) + ".")
    ):
        keys = keys[:-1]
    return keys


def _has_list(record: dict[str, Any], keys: KeyPath) -> bool:
    return any(isinstance(value, list) for n in range(len(keys)) for value in _find_values(record, keys[: n + 1]))


def _expand_lists(records: LocatedRecords, keys: KeyPath) -> LocatedRecords:
    """Yield a copy of each record for each item of the lists along `keys`, without the other lists."""

    def expand_value(value: Any, keys: KeyPath) -> Iterator[Any]:
        if isinstance(value, list):
            yield from chain.from_iterable(expand_value(item, keys) for item in value)
        elif keys and isinstance(value, dict):
            siblings = {key: item for key, item in value.items() if not isinstance(item, list)}
            yield from (siblings | {keys[0]: item} for item in expand_value(value.get(keys[0]), keys[1:]))
        else:
            yield value

    for location, record in records:
        yield from ((f"{location}, item {n}", item) for n, item in enumerate(expand_value(record, keys), 1))
