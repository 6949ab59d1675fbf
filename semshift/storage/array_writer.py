"""Writes an array that is larger than memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from semshift.storage.writers import open_for_writing


@contextmanager
def open_array_writer(path: Path, dtype: str, *row_shape: int) -> Iterator[BinaryIO]:
    """Open a .npy file for appending rows.

    NumPy pads the header, so the row count can be set after the rows are written.

    Args:
        path: The file to create.
        dtype: The array's type, such as `"<u4"`.
        *row_shape: The shape of one row. Empty for a one-dimensional array.

    Yields:
        The file, to which the caller writes the bytes of complete rows.
    """

    def write_header(row_count: int) -> None:
        header = {"descr": dtype, "fortran_order": False, "shape": (row_count, *row_shape)}
        np.lib.format.write_array_header_1_0(file, header)

    with open_for_writing(path) as file:
        write_header(0)
        data_offset = file.tell()
        yield file
        byte_count = file.tell() - data_offset
        file.seek(0)
        write_header(byte_count // np.empty(row_shape, dtype).nbytes)
