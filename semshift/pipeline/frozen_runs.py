"""A frozen run has results that this release cannot recompute. Its original command only rewrites its exports."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from semshift.config import Settings
from semshift.corpus.index import Corpus
from semshift.embeddings.trajectories import Trajectories
from semshift.pipeline.runner import describe_differences, raise_config_mismatch
from semshift.pipeline.source import InputSource
from semshift.pipeline.stage import Job, Stage
from semshift.reporting.run import Run
from semshift.storage.migrations import fill_defaults
from semshift.storage.run_directory import METRICS_FILE, DamagedRecordError
from semshift.storage.run_formats import open_run_store

_WHITESPACE = b" \t\r\n\f\v"


class _FrozenResults(Stage):
    config_keys = ("embedding", "seed", "model", "score")


def is_frozen_run(directory: Path) -> bool:
    """Return whether `directory` holds a frozen run."""
    try:
        return not open_run_store(directory).is_reproducible
    except DamagedRecordError:
        return False  # The runner restores the record or refuses the directory.


def reopen_frozen_run(job: Job) -> Run:
    """Open a frozen run for new exports.

    Args:
        job: The job whose directory holds the run.

    Returns:
        The run, with the job's settings for the report, the logger and the user's terms.

    Raises:
        SemshiftError: If the run is unfinished, or the job's settings or input differ from the run's.
    """
    run, settings, select_config = Run(job.directory), job.settings, _FrozenResults().select_config
    stored_settings = fill_defaults(run.store.settings, Settings)
    differences = describe_differences(select_config(stored_settings), select_config(asdict(settings)))
    differences += [f"data.{name}" for name in ("control", "unit") if getattr(settings.data, name)]
    if settings.encoder.has_sense_encoder:
        differences.append("its format, to which the sense encoder cannot be added")
    if not _has_same_input(run, job.source):
        differences.append("the data")
    if not (job.directory / METRICS_FILE).exists():
        differences.append("its format, which this release reads and does not resume")
    if differences:
        raise_config_mismatch(job.directory, differences)
    run.store.enable_writes()
    run.settings = replace(run.settings, report=settings.report, logger=settings.logger, words=settings.words)
    return run


def _has_same_input(run: Run, source: InputSource) -> bool:
    """Compare the content, because the run's digest was computed differently."""
    if not source.settings.data.is_text:
        return np.array_equal(run.trajectories.vectors, Trajectories.from_directory(source.vector_directory).vectors)
    if run.corpus is None or run.periods != source.period_labels:
        return False
    return _has_same_text(run.corpus, source.training.corpus)


def _has_same_text(stored: Corpus, requested: Corpus) -> bool:
    """Return whether two corpora hold the same documents, regardless of sentence splitting and tokenization."""
    if not stored.documents["id", "date"].equals(requested.documents["id", "date"]):
        return False
    stored_text, requested_text = (
        corpus.text_bytes.tobytes().translate(None, _WHITESPACE) for corpus in (stored, requested)
    )
    return stored_text == requested_text
