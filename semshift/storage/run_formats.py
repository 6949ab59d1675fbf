"""Opens a run of any released format. Old files are only read; what is derived from them goes to the cache."""

from pathlib import Path
from typing import override

import polars as pl

from semshift.errors import SemshiftError, require
from semshift.storage.artifacts import FORMAT, read_json
from semshift.storage.atomic import write_json
from semshift.storage.cache import OptionalCache, read_checksums
from semshift.storage.csv_export import unescape_formulas
from semshift.storage.integrity import read_original_bytes
from semshift.storage.journal import JOURNAL_FILE, JournalEntry
from semshift.storage.run_directory import METRICS_FILE, read_run_record
from semshift.storage.run_store import CorpusIndexer, RunStore
from semshift.storage.writers import write_parquet

_FORMAT_1_WORD_PATTERN = (
    r"(?:[cdjlmnstCDJLMNST]|[qQ]u)['’ʼ]|\p{L}[\p{L}\p{M}\p{N}]*(?:['’ʼ_\x{AD}\x{200C}\x{200D}]\p{L}[\p{L}\p{M}\p{N}]*)*"
)
_FORMAT_1_DTYPES = {"rank": pl.Int64, "count": pl.Int64} | dict.fromkeys(
    ("score", "error", "p_value", "q_value"), pl.Float64
)


def open_run_store(directory: Path) -> RunStore:
    """Open the files of a run.

    Args:
        directory: The run directory.

    Returns:
        A store that presents the run in the current format.

    Raises:
        DamagedRecordError: If `settings.yaml` is missing or cannot be parsed.
    """
    record = read_run_record(directory)
    return (_Format1Store if record["format"] == 1 else RunStore)(directory, record["settings"])


class _Format1Store(RunStore):
    """Format 1 has no journal, stores its tables only as CSV, and has no spans, index or content digest."""

    is_reproducible = False
    has_fitted_p_value_tail = False
    repair_advice = "Restore it, or train again in a new directory."

    @override
    def describe_release(self) -> str:
        return "an early release of semshift (run format 1)"

    @override
    def warn_if_unverifiable(self) -> None:
        """Do nothing: the journal's absence is expected."""

    @override
    def enable_writes(self) -> None:
        """Start a journal. Edits to the existing exports cannot be detected, so a new write backs them up."""
        directory = self.directory
        if not (directory / JOURNAL_FILE).exists():
            (directory / JOURNAL_FILE).touch()
            for path in (directory / "report.html", *directory.glob("evaluation/*"), *directory.glob("plots/*")):
                JournalEntry(path).record_digest("unknown")

    @override
    def read_table(self, name: str) -> pl.DataFrame:
        """The tables have no checksum, so only their columns and row count are verified."""
        if name == "factors":
            return pl.DataFrame()
        path = self.directory / f"{name}.csv"
        metrics = read_json(self.get_verified_path(METRICS_FILE)) if self.was_written(METRICS_FILE) else {}
        expected_row_count = metrics.get("ranked" if name == "ranking" else name)
        try:
            table = pl.read_csv(path, infer_schema=False, glob=False)
            table.select("word", "count")
            require(
                expected_row_count in (None, len(table)),
                f"{path} has {len(table)} rows, and the run wrote {expected_row_count}. {self.repair_advice}",
            )
            dtypes = {column: dtype for column, dtype in _FORMAT_1_DTYPES.items() if column in table.columns}
            return unescape_formulas(table.cast(dtypes))  # type: ignore[arg-type]
        except (OSError, pl.exceptions.PolarsError):
            raise SemshiftError(
                f"{path} is missing or was overwritten, and a run of format 1 has no other copy. {self.repair_advice}"
            ) from None

    @override
    def get_corpus_directory(self, index_corpus: CorpusIndexer) -> Path:
        stored_directory = self.get_verified_path("corpus")
        checksums = read_checksums(stored_directory)
        has_word_tokenizer = self.settings["data"].get("tokenizer", "words") == "words"

        def build_entry(directory: Path) -> None:
            for name in checksums:
                (directory / name).write_bytes(read_original_bytes(stored_directory / name))
            write_parquet(directory / "columns.parquet", pl.DataFrame())
            content_digest = index_corpus(directory, _FORMAT_1_WORD_PATTERN if has_word_tokenizer else r"\S+")
            new_fields = {"format": FORMAT, "content": content_digest, "folds_case": has_word_tokenizer}
            write_json(directory / "corpus.json", read_json(stored_directory / "corpus.json") | new_fields)

        return OptionalCache().get_or_build_entry("migrated", checksums, build_entry)
