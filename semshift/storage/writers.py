"""Writes arrays and tables through Python's file objects, so that a failed write raises OSError with errno and path.

On a full disk, `np.save` raises an error without errno or silently truncates the file, and polars' `write_parquet`
raises ComputeError.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import numpy as np
import polars as pl


@contextmanager
def open_for_writing(path: Path) -> Iterator[BinaryIO]:
    """Open `path` in binary mode, and add its name to any OSError that has none."""
    try:
        with path.open("wb") as file:
            yield file
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def write_array(path: Path, array: np.ndarray) -> None:
    with open_for_writing(path) as file:
        # Given a real file, NumPy would bypass its `write` method.
        np.lib.format.write_array(SimpleNamespace(write=file.write), np.asarray(array), allow_pickle=False)


def write_parquet(path: Path, table: pl.DataFrame) -> None:
    buffer = io.BytesIO()
    table.write_parquet(buffer)
    with open_for_writing(path) as file:
        file.write(buffer.getbuffer())
