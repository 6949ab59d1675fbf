"""The run directory: its file names, its lock, and `settings.yaml`, the record of its settings and input."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash
import yaml
from filelock import FileLock, Timeout

from semshift.errors import SemshiftError
from semshift.runtime.progress import log_info
from semshift.storage.artifacts import FORMAT, require_supported_format
from semshift.storage.atomic import remove_temporary_files, require_no_unmanaged_file, write_text
from semshift.storage.cache import CHECKSUMS_FILE
from semshift.storage.integrity import describe_damage, find_damaged_files
from semshift.storage.journal import JOURNAL_FILE, JournalEntry
from semshift.storage.migrations import migrate_settings

SETTINGS_FILE = "settings.yaml"
INPUT_METADATA_FILE = "input.json"
CHECKPOINT_FILE = "checkpoints/last.ckpt"
CHANGE_ARRAYS_FILE = "changes.safetensors"
METRICS_FILE = "metrics.json"
TABLE_FILES = {name: f"results/{name}.parquet" for name in ("factors", "unranked", "ranking")}
JOINED_COLUMNS_FILE = "results/columns.parquet"
ENCODER_BASIS_FILE = "results/basis.npy"  # of the compass encoder, stored so that queries need not refit it
# The outputs of verification: the sampled occurrences, their encodings, their senses, and the final ranking.
OCCURRENCES_FILE, ENCODINGS_FILE = "results/occurrences.parquet", "results/encodings.safetensors"
SENSE_TABLE_FILE, CENTROIDS_FILE = "results/senses.parquet", "results/centroids.parquet"
VERIFIED_RANKING_FILE = "results/verified.parquet"
VERIFICATION_FILES = OCCURRENCES_FILE, ENCODINGS_FILE, SENSE_TABLE_FILE, CENTROIDS_FILE, VERIFIED_RANKING_FILE
ENCODING_REQUEST_FILE = "results/encoding_request.npy"  # exists only while several processes encode
CACHED_DIRECTORIES = "corpus", "terms", "embeddings"  # copies of cache entries, with their checksums
USER_TERMS_FILE = "words.csv"
RANKING_EXPORTS = "ranking.csv", "methods.txt", "report.html"  # outdated whenever the final ranking changes
EXPORTED_TABLES = "unranked", "ranking"  # the tables that are also written as CSV
# Every write checks its target. These are also checked at the start, so that a conflict is reported before training.
_PRECHECKED_FILES = (
    INPUT_METADATA_FILE,
    CHECKPOINT_FILE,
    CHANGE_ARRAYS_FILE,
    METRICS_FILE,
    "ranking.csv",
    "unranked.csv",
    "report.html",
    "methods.txt",
)


class DamagedRecordError(SemshiftError):
    """`settings.yaml` is missing or cannot be parsed."""


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create and lock `directory`, and delete the temporary files of killed jobs. Fails if it is already locked."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / ".semshift.lock").acquire(blocking=False)
    except Timeout:
        raise SemshiftError(
            f"Another job is writing to {directory}. Wait for it, or choose another hydra.run.dir."
        ) from None
    with lock:
        for subdirectory in (directory, *(path for path in directory.iterdir() if path.is_dir())):
            remove_temporary_files(subdirectory)
        yield


def read_run_record(directory: Path) -> dict[str, Any]:
    """Return the content of `settings.yaml`, with the settings under their current keys and class paths."""
    path = directory / SETTINGS_FILE
    if not path.is_file():
        raise DamagedRecordError(f"{directory} is not a run directory: it has no {SETTINGS_FILE}.")
    content = path.read_bytes()
    try:
        record = yaml.safe_load(content)
    except yaml.YAMLError:
        record = None
    if isinstance(record, dict) and "data_digest" in record:
        settings = require_supported_format(record, path).get("settings")
        # A truncated file is often valid YAML. Every release has written `cache_dir` as the last line.
        if isinstance(settings, dict) and "cache_dir" in settings and content.endswith(b"\n"):
            return record | {"settings": migrate_settings(record)}
    raise DamagedRecordError(
        f"{path} is damaged or truncated, or is not from semshift. Repeat the run's command, or restore the file."
    )


def warn_if_unverifiable(directory: Path) -> None:
    """Warn about a journal that lacks checksums, and about edited settings. Neither makes the run unreadable."""
    names = SETTINGS_FILE, INPUT_METADATA_FILE, CHANGE_ARRAYS_FILE, METRICS_FILE, *TABLE_FILES.values()
    if unrecorded_names := [
        name for name in names if (directory / name).exists() and not JournalEntry(directory / name).read_digests()
    ]:
        log_info(
            f"{describe_damage([directory / JOURNAL_FILE])}, so these files cannot be verified: "
            f"{', '.join(unrecorded_names)}."
        )
    elif find_damaged_files([directory / SETTINGS_FILE]):
        log_info(f"{directory / SETTINGS_FILE} was edited or is damaged, so it may not hold the settings of this run.")


def read_previous_record(
    directory: Path, settings: dict[str, Any], data_digest: str, has_results: bool
) -> dict[str, Any] | None:
    """Read the record of the last job in a directory, and restore it if it is lost and the job is the same.

    Args:
        directory: The run directory.
        settings: The settings of the job that is starting.
        data_digest: The digest of that job's input.
        has_results: Whether the directory holds results that other settings must not replace.

    Returns:
        The record, or None if there is no work to protect.
    """
    path = directory / SETTINGS_FILE
    try:
        return read_run_record(directory)
    except DamagedRecordError:
        history = JournalEntry(path).read_history() if (directory / JOURNAL_FILE).exists() else []
        if history:
            text = serialize_record(directory, settings, data_digest, None)
            if history[-1] == xxhash.xxh3_128_hexdigest(text.encode()):
                write_text(path, text)
                return read_run_record(directory)
        if history and has_results:
            raise SemshiftError(
                f"{describe_damage([path])}, and these are not exactly the settings and data that it held. Repeat the "
                "run's last command, restore the file, or choose another directory (hydra.run.dir=NEW)."
            ) from None
        if path.exists() and not history:
            raise
        return None


def initialize_journal(directory: Path) -> None:
    """Create the journal of `directory`, and reject unmanaged files under the names of the main outputs."""
    (directory / JOURNAL_FILE).touch()
    for name in _PRECHECKED_FILES:
        require_no_unmanaged_file(directory / name)


def serialize_record(
    directory: Path, settings: dict[str, Any], data_digest: str, previous_record: dict[str, Any] | None
) -> str:
    """Return the content of `settings.yaml` for a job.

    Args:
        directory: The run directory, after outdated files were deleted.
        settings: The job's settings.
        data_digest: The digest of the job's input.
        previous_record: The record to replace. Its format number describes the files, so it is retained with them.
    """
    retains_files = any((directory / name / CHECKSUMS_FILE).exists() for name in CACHED_DIRECTORIES)
    format_version = previous_record["format"] if previous_record and retains_files else FORMAT
    record = {"format": format_version, "data_digest": data_digest, "settings": settings}
    return yaml.safe_dump(record, sort_keys=False, allow_unicode=True)
