"""The data type that connects the embeddings to the sequence models."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from semshift.runtime.resources import require_memory
from semshift.storage.artifacts import (
    FORMAT,
    memory_map_array,
    read_json,
    release_mapped_pages,
    require_supported_format,
)
from semshift.storage.atomic import write_json
from semshift.storage.writers import open_for_writing, write_array

_PERIOD_BATCH_SIZE = 16


@dataclass
class Trajectories:
    """The vector of each word in each period.

    Attributes:
        words: The word of each row.
        periods: The period labels.
        vectors: The vectors, shape (word_count, period_count, dim). They are zero where `mask` is false.
        mask: True where a word has a vector, shape (word_count, period_count).
        counts: The occurrence counts, shape (word_count, period_count), if the input is text.
        file_ranks: The row number in each period's file, shape (word_count, period_count), if the input is vectors.
    """

    words: list[str]
    periods: list[str]
    vectors: np.ndarray
    mask: np.ndarray
    counts: np.ndarray | None = None
    file_ranks: np.ndarray | None = None

    @cached_property
    def index(self) -> dict[str, int]:
        """Return the mapping from each word to its row."""
        return {word: row for row, word in enumerate(self.words)}

    def get_present_rows(self, period: int) -> np.ndarray:
        """Return the rows that have a vector in `period`, most frequent first or in the order of the vector file."""
        rows = np.flatnonzero(self.mask[:, period])
        sort_keys = self.file_ranks if self.counts is None else -self.counts
        return rows if sort_keys is None else rows[np.argsort(sort_keys[rows, period], kind="stable")]

    def read_vectors(self, rows: np.ndarray) -> np.ndarray:
        """Return `vectors[rows]`, read in batches so that memory-mapped pages do not accumulate."""
        vectors = np.zeros((len(rows), *self.vectors.shape[1:]), np.float32)
        for batch_start in range(0, len(self.periods), _PERIOD_BATCH_SIZE):
            row_indices, period_offsets = self.mask[rows, batch_start : batch_start + _PERIOD_BATCH_SIZE].nonzero()
            vectors[row_indices, batch_start + period_offsets] = self.vectors[
                rows[row_indices], batch_start + period_offsets
            ]
            release_mapped_pages(self.vectors)
        return vectors

    @classmethod
    def from_directory(cls, directory: Path) -> "Trajectories":
        """Memory-map the trajectories that `write_trajectories` stored in `directory`."""
        metadata = require_supported_format(read_json(directory / "trajectories.json"), directory)
        paths = [directory / f"{stem}.npy" for stem in ("vectors", "mask", "counts", "file_ranks")]
        vectors, mask = memory_map_array(paths[0]).swapaxes(0, 1), memory_map_array(paths[1])
        optional_arrays = [memory_map_array(path) if path.exists() else None for path in paths[2:]]
        return cls(metadata["words"], metadata["periods"], vectors, mask, *optional_arrays)


def write_trajectories(
    directory: Path,
    words: list[str],
    periods: list[str],
    matrices: Iterable[np.ndarray],
    mask: np.ndarray,
    **extra_arrays: np.ndarray,
) -> None:
    """Store trajectories period by period, so that only one matrix is in memory at a time.

    Args:
        directory: The output directory.
        words: The word of each row.
        periods: The period labels.
        matrices: One matrix of shape (word_count, dim) for each period.
        mask: True where a word has a vector, shape (word_count, period_count).
        **extra_arrays: Further arrays, each stored as `NAME.npy`.
    """
    with open_for_writing(directory / "vectors.npy") as file:
        for period, matrix in enumerate(matrices):
            if period == 0:
                header = {"descr": "<f4", "fortran_order": False, "shape": (len(periods), *matrix.shape)}
                np.lib.format.write_array_header_1_0(file, header)
            # The zeros after a period's last vector are not written, which leaves the file sparse.
            end_row = np.flatnonzero(mask[:, period]).max(initial=-1) + 1
            file.write(
                np.ascontiguousarray(np.where(mask[:end_row, period, None], matrix[:end_row], 0), np.float32).data
            )
            file.seek(4 * matrix[end_row:].size, os.SEEK_CUR)
        file.truncate()
    for stem, array in {"mask": mask, **extra_arrays}.items():
        write_array(directory / f"{stem}.npy", array)
    write_json(directory / "trajectories.json", {"format": FORMAT, "periods": periods, "words": words})


def require_trajectory_memory(word_count: int, period_count: int, dim: int, advice: str) -> None:
    """Raise `SemshiftError` with `advice` unless four copies of the vectors fit, as aligning and scoring need."""
    require_memory(
        16 * word_count * period_count * dim,
        f"{word_count:,} words in {period_count:,} periods of {dim} dimensions",
        advice,
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the vectors along the last axis to unit length. Zero vectors remain zero."""
    norms = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
    return vectors / np.maximum(norms, 1e-20)[..., None]


def cosine(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the cosine similarity along the last axis, with broadcasting. It is zero for a zero vector."""
    return np.einsum("...d,...d->...", unit(left), unit(right))
