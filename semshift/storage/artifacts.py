"""Reads stored files, and raises SemshiftError for one that is missing, damaged or from a later release."""

import json
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors import SafetensorError
from safetensors.numpy import load_file

from semshift.errors import SemshiftError, require

FORMAT = 2
_MIN_RELEASE_SIZE = 1 << 27  # bytes


@contextmanager
def translate_artifact_errors(path: Path) -> Iterator[Path]:
    """Convert a failure to read `path` inside the block into a SemshiftError that names the file."""
    try:
        yield path
    except (FileNotFoundError, ValueError, EOFError, SafetensorError, pl.exceptions.PolarsError):
        raise SemshiftError(
            f"{path} is {'damaged or truncated' if path.exists() else 'missing'}. Repeat the run's `semshift train` "
            "command with its directory as hydra.run.dir to rebuild it."
        ) from None


def read_json(path: Path) -> Any:
    with translate_artifact_errors(path):
        return json.loads(path.read_bytes())


def memory_map_array(path: Path) -> np.ndarray:
    with translate_artifact_errors(path):
        return np.asarray(np.load(path, mmap_mode="r"))


def release_mapped_pages(*arrays: np.ndarray) -> None:
    """Evict the pages of large memory-mapped `arrays` from the process. A later read reloads them."""
    for array in arrays:
        buffer: Any = array
        while isinstance(buffer, np.ndarray):
            buffer = buffer.base
        if isinstance(buffer, mmap.mmap) and len(buffer) >= _MIN_RELEASE_SIZE and hasattr(mmap, "MADV_DONTNEED"):
            buffer.madvise(mmap.MADV_DONTNEED)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with translate_artifact_errors(path):
        return load_file(path)


def read_parquet(path: Path) -> pl.DataFrame:
    with translate_artifact_errors(path):
        return pl.read_parquet(path, glob=False)


def require_supported_format(content: dict[str, Any], path: Path) -> dict[str, Any]:
    """Reject a file that a later release wrote.

    Args:
        content: The parsed file, with its format number under `"format"`.
        path: The file, for the error message.

    Returns:
        `content`, unchanged.
    """
    format_version = content.get("format")
    require(
        format_version in range(1, FORMAT + 1),
        f"{path} has format {format_version}, and this semshift reads up to format {FORMAT}. Upgrade semshift.",
    )
    return content
