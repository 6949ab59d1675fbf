"""Imports and exports a directory of vector files, one for each period."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from semshift.corpus.periods import parse_date_candidates, raise_ambiguous_date_order
from semshift.corpus.readers.columns import normalize_cell
from semshift.corpus.readers.dates import parse_date_interpretations
from semshift.corpus.readers.discovery import compute_files_cache_key, extract_archives, find_files
from semshift.corpus.readers.path_dates import extract_path_periods, strip_extension
from semshift.corpus.readers.period_names import require_unambiguous_century, sort_period_names
from semshift.corpus.settings import DATE_OPTIONS, MAX_PERIODS, DataSettings
from semshift.embeddings.io.vector_formats import read_vectors
from semshift.embeddings.procrustes import align_sequentially
from semshift.embeddings.trajectories import Trajectories, require_trajectory_memory, write_trajectories
from semshift.errors import require
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import map_in_threads
from semshift.storage.artifacts import read_json
from semshift.storage.atomic import write_atomically, write_json
from semshift.storage.cache import Cache

NOTES_FILE = "notes.json"
_SUPPORTED_OPTIONS = {
    "name",
    "path",
    "groups",
    "start",
    "end",
    "date_order",
    "encoding",
    "aligned",
    "allow_pickle",
    "url",
}
_AUXILIARY_FILE_PATTERN = re.compile(
    r"(?i)(-vocab\.pkl|word_labels\.csv|\.(vectors\w*|syn[01]\w*)\.np[yz]|\.(json|ya?ml|md|log|html|lock))$"
)


def validate_vector_options(settings: DataSettings) -> None:
    """Raise `SemshiftError` if a `data` option is set that does not apply to vector files."""
    settings.reject_options(
        set(settings.get_non_default_options()) - _SUPPORTED_OPTIONS,
        "the input is a directory of vector files, each of which is one period.",
    )
    if settings.path:
        settings.reject_options(["url"], "the files in data.path are read, and nothing is downloaded.")


def import_vectors(files: dict[str, Path], settings: DataSettings, should_align: bool, cache: Cache) -> Path:
    """Convert vector files to trajectories, or reuse them, and return their cache directory.

    Args:
        files: The paths by name, from `find_vector_files`.
        settings: The `data` options.
        should_align: Whether to align the periods by orthogonal Procrustes.
        cache: The cache that stores the trajectories.
    """
    validate_vector_options(settings)

    def build_entry(directory: Path) -> None:
        with extract_archives(files) as extracted_files:
            _write_imported_vectors(_map_files_to_periods(extracted_files, settings), settings, should_align, directory)

    options = (
        settings.groups,
        settings.start,
        settings.end,
        settings.date_order,
        settings.encoding,
        settings.allow_pickle,
        should_align,
    )
    directory = cache.get_or_build_entry("vectors", [compute_files_cache_key(files), options], build_entry)
    return directory


def read_import_notes(directory: Path) -> list[str]:
    """Return the messages about words that the import into `directory` skipped."""
    return read_json(directory / NOTES_FILE) if (directory / NOTES_FILE).exists() else []


def find_vector_files(settings: DataSettings) -> dict[str, Path]:
    """Return the files in `data.path` by name, together with their HistWords vocabulary files."""
    files = find_files(str(settings.path))
    # A pattern such as *-w.npy excludes the vocabulary files, which are still part of the input.
    vocabulary_paths = (
        path.with_name(path.name[:-6] + "-vocab.pkl") for path in files.values() if path.name.endswith("-w.npy")
    )
    return files | {str(path.name): path for path in vocabulary_paths if path.exists()}


def _map_files_to_periods(files: dict[str, Path], settings: DataSettings) -> dict[str, Path]:
    named_paths = [(name, path) for name, path in files.items() if not _AUXILIARY_FILE_PATTERN.search(name)]
    require(named_paths, f"{settings.path} holds no vector files.")
    names = [re.sub(r"-w(?=\.npy$)", "", name) for name, _ in named_paths]
    periods = extract_path_periods(names, settings)
    labels = [periods[name] for name in names]
    if settings.groups:
        stems = [strip_extension(name).rpartition("/")[2] for name in names]
        labels = (
            stems
            if len(set(stems)) > 1 and normalize_cell(settings.groups[0]) in map(normalize_cell, stems)
            else labels
        )
    if settings.groups or not all(any(parse_date_interpretations(label)) for label in labels):
        settings.reject_options(
            DATE_OPTIONS, f"the periods of {settings.path} have names, such as {labels[0]!r}, and no dates."
        )
        ordered_labels = sort_period_names(labels, settings.groups, settings.path)
    else:
        labels, ordered_labels = _parse_dated_labels(labels, settings)
    period_paths = {}
    for label in ordered_labels:
        matches = [
            path
            for file_label, (_, path) in zip(labels, named_paths, strict=True)
            if normalize_cell(file_label) == normalize_cell(label)
        ]
        require(matches, f"{settings.path} has no file named {label}.")
        require(
            len(matches) == 1,
            f"{' and '.join(map(str, matches))} are both for {label}. Choose with a pattern such as '*.vec'.",
        )
        period_paths[label] = matches[0]
    require(
        len(period_paths) >= 2,
        f"{settings.path}: change needs two vector files or more, one a period; found {len(period_paths)}.",
    )
    require(
        len(period_paths) <= MAX_PERIODS,
        f"{settings.path}: {len(period_paths):,} periods are over the limit of {MAX_PERIODS:,}.",
    )
    return period_paths


def _parse_dated_labels(date_strings: list[str], settings: DataSettings) -> tuple[list[str], list[str]]:
    """Return each file's label, and the sorted labels between `data.start` and `data.end`."""
    require_unambiguous_century(date_strings, settings.path)
    dates, *alternative_dates = parse_date_candidates(date_strings, settings, settings.path)
    if alternative_dates:
        raise_ambiguous_date_order(date_strings, settings.path)
    labels = [
        date_string if re.fullmatch(r"\d+-Q\d", date_string) else str(date)
        for date_string, date in zip(date_strings, dates, strict=True)
    ]
    first_year = min(dates).year if settings.start is None else settings.start
    last_year = max(dates).year if settings.end is None else settings.end
    return labels, [
        label for date, label in sorted(zip(dates, labels, strict=True)) if first_year <= date.year <= last_year
    ]


def _write_imported_vectors(
    files: dict[str, Path], settings: DataSettings, should_align: bool, directory: Path
) -> None:
    word_ids: dict[str, int] = {}
    period_vectors: list[tuple[np.ndarray, np.ndarray]] = []
    paths = list(files.values())
    notes: list[str] = []
    with create_progress_bar("Reading the vectors", len(paths)) as advance_progress:
        file_vectors = map_in_threads(lambda path: read_vectors(path, settings, notes.append), paths)
        for path, (words, matrix) in zip(paths, file_vectors, strict=True):
            period_vectors.append((np.array([word_ids.setdefault(word, len(word_ids)) for word in words], int), matrix))
            dim = period_vectors[0][1].shape[1]
            require(
                matrix.shape[1] == dim, f"{path}, row 1: {matrix.shape[1]} dimensions, where {paths[0].name} has {dim}."
            )
            require_trajectory_memory(
                len(word_ids), len(paths), dim, "Use fewer periods (data.start, data.end), or files with fewer words."
            )
            advance_progress(1)
    if notes:
        write_json(directory / NOTES_FILE, sorted(notes))
    file_ranks = np.zeros((len(word_ids), len(paths)), np.int32)
    for period, (rows, _) in enumerate(period_vectors):
        file_ranks[rows, period] = np.arange(1, len(rows) + 1)

    def scatter_rows(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        full_matrix = np.zeros((len(word_ids), dim), np.float32)
        full_matrix[rows] = matrix
        return full_matrix

    matrices, labels = (scatter_rows(*period) for period in period_vectors), list(files)
    aligned_matrices = align_sequentially(matrices, file_ranks > 0, labels) if should_align else matrices
    write_trajectories(directory, list(word_ids), labels, aligned_matrices, file_ranks > 0, file_ranks=file_ranks)


def export_vectors(trajectories: Trajectories, output_directory: Path) -> None:
    """Write one word2vec text file for each period, with the words that have a vector there, most frequent first."""
    words = pl.Series("word", trajectories.words).str.replace_all(" ", "_")

    def write_period(period: int) -> None:
        label, rows = trajectories.periods[period], trajectories.get_present_rows(period)
        stem = label if any(parse_date_interpretations(label)) else f"{period + 1}_" + re.sub(r"[^\w-]", "_", label)
        matrix = trajectories.vectors[rows, period]
        with (
            write_atomically(output_directory / f"{stem.replace('/', '-')}.vec") as temporary_path,
            temporary_path.open("wb") as file,
        ):
            file.write("{} {}\n".format(*matrix.shape).encode())
            file.flush()
            table = pl.DataFrame(matrix, orient="row").insert_column(0, words[rows])
            table.write_csv(file, include_header=False, separator=" ", quote_style="never")

    list(map_in_threads(write_period, np.flatnonzero(trajectories.mask.any(0)).tolist()))
