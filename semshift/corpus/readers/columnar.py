"""Batched readers for Parquet and Arrow files."""

from collections.abc import Callable, Iterator

import polars as pl

from semshift.corpus.readers.document import FilePath
from semshift.corpus.readers.files import check_decompressed_size, get_path_or_buffer, get_stored_size, open_bytes
from semshift.corpus.readers.records import LocatedRecords
from semshift.errors import SemshiftError


def read_parquet_records(path: FilePath) -> LocatedRecords:
    """Stream the rows of a Parquet file as (location, record) pairs."""
    return _iterate_records(
        path, "Parquet", lambda: _collect_batches(pl.scan_parquet(get_path_or_buffer(path), glob=False))
    )


def read_arrow_records(path: FilePath) -> LocatedRecords:
    """Stream the rows of an Arrow IPC file or stream as (location, record) pairs."""
    with open_bytes(path) as file:
        is_stream = file.read(6) != b"ARROW1"
    if is_stream:
        return _iterate_records(path, "Arrow", lambda: _read_stream_batches(path))
    return _iterate_records(path, "Arrow", lambda: _collect_batches(pl.scan_ipc(get_path_or_buffer(path), glob=False)))


def _collect_batches(table: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return iter(table.collect_batches(chunk_size=1000))


def _limit_decoded_size(batches: Iterator[pl.DataFrame], path: FilePath) -> Iterator[pl.DataFrame]:
    """Enforce the decompression limit on decoded batches, because both formats compress columns internally."""
    decoded_size, stored_size = 0, get_stored_size(path)
    for batch in batches:
        decoded_size += int(batch.estimated_size())
        check_decompressed_size(path, decoded_size, stored_size)
        yield batch


def _iterate_records(
    path: FilePath, format_name: str, read_batches: Callable[[], Iterator[pl.DataFrame]]
) -> LocatedRecords:
    source = str(path)
    try:
        rows = (row for batch in _limit_decoded_size(read_batches(), path) for row in batch.iter_rows(named=True))
        for row_number, row in enumerate(rows, 1):
            yield f"{source}, row {row_number}", row
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise SemshiftError(f"{path} is not a complete {format_name} file: {str(error).splitlines()[0]}") from None


def _read_stream_batches(path: FilePath) -> Iterator[pl.DataFrame]:
    """Read an Arrow IPC stream, the format of Hugging Face datasets, in batches. Polars reads only whole streams."""
    import pyarrow as pa

    with open_bytes(path) as file:
        try:
            yield from map(pl.DataFrame, pa.ipc.open_stream(file))
        except pa.ArrowException as error:
            raise OSError(error) from None
