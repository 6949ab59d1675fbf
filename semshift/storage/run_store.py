"""Read access to the files of a run in the current format, with verification of their checksums."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from semshift.errors import SemshiftError, require
from semshift.storage.artifacts import read_parquet
from semshift.storage.cache import CHECKSUMS_FILE
from semshift.storage.integrity import describe_damage, find_damaged_files
from semshift.storage.journal import JournalEntry
from semshift.storage.run_directory import (
    CACHED_DIRECTORIES,
    CHANGE_ARRAYS_FILE,
    INPUT_METADATA_FILE,
    METRICS_FILE,
    TABLE_FILES,
    warn_if_unverifiable,
)

# Receives a corpus directory and the regular expression of its tokens, writes the token spans and the inverted index,
# and returns the content digest. It is passed in because `corpus` is a later layer.
type CorpusIndexer = Callable[[Path, str], str]


class RunStore:
    """The stored files of one run. A subclass for each earlier format presents that format as the current one.

    Args:
        directory: The run directory.
        settings: The run's settings, under their current keys.

    Attributes:
        is_reproducible: Whether this release can recompute the run's results. If not, they can only be exported.
        has_fitted_p_value_tail: Whether small p-values were extrapolated from a fitted tail.
        repair_advice: What to do about a damaged file.
    """

    is_reproducible = True
    has_fitted_p_value_tail = True
    repair_advice = "Repeat the run's `semshift train` command with its directory as hydra.run.dir to rebuild it."

    def __init__(self, directory: Path, settings: dict[str, Any]) -> None:
        self.directory, self.settings = directory, settings

    def describe_release(self) -> str:
        """Return the name of the release to cite for the run's results."""
        return f"semshift {version('semshift')}"

    def warn_if_unverifiable(self) -> None:
        """Warn about missing checksums and edited settings."""
        warn_if_unverifiable(self.directory)

    def enable_writes(self) -> None:
        """Prepare the directory for new exports. The caller must hold its lock."""

    def was_written(self, name: str) -> bool:
        """Return whether the file `name` exists or was deleted, as opposed to not being written yet."""
        return (self.directory / name).exists() or bool(JournalEntry(self.directory / name).read_digests())

    def get_verified_path(self, name: str) -> Path:
        """Return the path of the stored file or directory `name`, after verifying its checksums."""
        path = self.directory / name
        if damaged_paths := find_damaged_files([path]):
            raise self._create_damage_error(damaged_paths)
        require(path.exists(), f"{self.directory} has no {name}. Run `semshift train` in this directory to finish it.")
        return path

    def read_table(self, name: str) -> pl.DataFrame:
        """Read the table `name`, which is a key of `TABLE_FILES`."""
        return read_parquet(self.get_verified_path(TABLE_FILES[name]))

    def get_corpus_directory(self, index_corpus: CorpusIndexer) -> Path:
        """Return the directory of the run's corpus. `index_corpus` is called only if the corpus has no index."""
        return self.get_verified_path("corpus")

    def _create_damage_error(self, damaged_paths: list[Path]) -> SemshiftError:
        """Name the run's other damaged files too, so that all can be restored at once."""
        directories = [name for name in CACHED_DIRECTORIES if (self.directory / name / CHECKSUMS_FILE).exists()]
        names = *directories, INPUT_METADATA_FILE, CHANGE_ARRAYS_FILE, METRICS_FILE, *TABLE_FILES.values()
        paths = dict.fromkeys(damaged_paths + find_damaged_files(self.directory / name for name in names))
        return SemshiftError(f"{describe_damage(paths)}. {self.repair_advice}")
