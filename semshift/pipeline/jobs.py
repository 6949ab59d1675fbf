"""The entry points of `semshift train` and `semshift embed`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from semshift.analysis.user_terms import parse_term_list
from semshift.config import Settings
from semshift.corpus.tokenization import Tokenizer
from semshift.errors import SemshiftError, require
from semshift.models.devices import require_devices
from semshift.models.distributed import is_worker_process
from semshift.pipeline.earlier_runs import keeps_earlier_ranking, resolve_encoder
from semshift.pipeline.exports import ExportVectors
from semshift.pipeline.frozen_runs import is_frozen_run, reopen_frozen_run
from semshift.pipeline.runner import Runner
from semshift.pipeline.source import InputSource
from semshift.pipeline.stage import Job
from semshift.pipeline.stages import (
    select_embedding_stages,
    select_export_stages,
    select_screening_stage,
    select_verification_stages,
)
from semshift.pipeline.validation import require_sense_encoder, validate_embedding_job, validate_ranking_job
from semshift.pipeline.worker import run_worker
from semshift.reporting.run import Run
from semshift.reporting.tracking import track_job
from semshift.runtime.resources import get_cpu_count, import_in_background
from semshift.senses.inventory import read_inventory
from semshift.storage.cache import Cache
from semshift.storage.eviction import evict_cache_entries, get_cache_limit
from semshift.storage.run_directory import METRICS_FILE, lock_directory


def run_ranking_job(
    settings: Settings,
    run_directory: Path,
    frame: Any = None,
    tokenizer: Tokenizer | None = None,
    callbacks: dict[str, Any] | None = None,
) -> Run:
    """Rank the terms of an input and write the report, reusing what the run directory already holds.

    Args:
        settings: The job's settings.
        run_directory: Receives the results.
        frame: A pandas or polars table to read instead of `data.path`.
        tokenizer: A function to use instead of `data.tokenizer`.
        callbacks: Lightning callback objects by name, which settings cannot hold.

    Returns:
        The finished run. In a worker process of distributed training, it may have no ranking yet.
    """
    # The run stores the terms themselves, so that it opens without their file.
    defined_terms = read_inventory(settings.senses.file) if settings.senses.file else {}
    settings = replace(settings, words=parse_term_list([*parse_term_list(settings.words), *defined_terms]) or None)
    settings = resolve_encoder(settings, run_directory)
    if is_worker_process(settings.trainer):
        return run_worker(settings, run_directory, callbacks or {})
    if _needs_model_training(settings, run_directory):
        require_devices(settings.trainer)
    with lock_directory(run_directory), _limit_cache(settings):
        job = Job(settings, run_directory, InputSource(settings, frame, tokenizer), callbacks or {})
        validate_ranking_job(settings, job.source)
        runner = Runner(run_directory)
        if is_frozen_run(run_directory):
            job.run, tracked_stages = reopen_frozen_run(job), select_export_stages()
        else:
            embedding_stages, tracked_stages = select_embedding_stages(settings), [select_screening_stage(settings)]
            if not keeps_earlier_ranking(settings, run_directory):
                require_sense_encoder(settings, run_directory)
                tracked_stages += select_verification_stages(settings)
            tracked_stages += select_export_stages()
            runner.initialize(settings, job.source.digest, embedding_stages + tracked_stages, [ExportVectors()])
            with _preload_training_modules(settings, run_directory):
                runner.run_stages(job, embedding_stages)
        with track_job(settings, run_directory) as tracker:
            job.tracker = tracker
            runner.run_stages(job, tracked_stages)
            tracker.log_run(job.run)
    return job.run


def run_embedding_job(
    settings: Settings, run_directory: Path, frame: Any = None, tokenizer: Tokenizer | None = None
) -> Run:
    """Train the temporal embeddings, and export them as word2vec files.

    Args:
        settings: The job's settings.
        run_directory: Receives the embeddings.
        frame: A pandas or polars table to read instead of `data.path`.
        tokenizer: A function to use instead of `data.tokenizer`.

    Returns:
        The run, which has no ranking unless the directory already held one.
    """
    with lock_directory(run_directory), _limit_cache(settings):
        validate_embedding_job(settings)
        job = Job(settings, run_directory, InputSource(settings, frame, tokenizer))
        runner = Runner(run_directory)
        if is_frozen_run(run_directory):
            job.run = reopen_frozen_run(job)
            runner.run_stages(job, [ExportVectors()])
        else:
            stages = [*select_embedding_stages(settings), ExportVectors()]
            runner.initialize(settings, job.source.digest, stages, [select_screening_stage(settings)])
            runner.run_stages(job, stages)
    return job.run


def embed_period(settings: Settings, period: int) -> None:
    """Train one period into the cache, where a later job finds it.

    Args:
        settings: The settings of the later job.
        period: The index of the period.
    """
    cache_period = settings.embedding.capabilities.cache_period
    if not settings.data.is_text or cache_period is None:
        raise SemshiftError("only_period needs text and embedding=twec.")
    training = InputSource(settings).training
    require(
        period in training.periods, f"only_period={period}: the periods are numbered 0 to {len(training.periods) - 1}."
    )
    cache_period(training, period)


@contextmanager
def _limit_cache(settings: Settings) -> Iterator[None]:
    """Evict after the job, so that the entries that it reuses count as recently used."""
    max_bytes = get_cache_limit()
    yield
    evict_cache_entries(Cache(settings.cache_dir).root_directory, max_bytes)


def _needs_model_training(settings: Settings, run_directory: Path) -> bool:
    return settings.needs_model and not (run_directory / METRICS_FILE).exists()


def _preload_training_modules(settings: Settings, run_directory: Path) -> AbstractContextManager[None]:
    """Import PyTorch while the embeddings train, if their method declares that the imports cannot race."""
    can_overlap = settings.data.is_text and settings.embedding.capabilities.allows_background_import
    if can_overlap and _needs_model_training(settings, run_directory) and get_cpu_count() > 1:
        return import_in_background("semshift.models.fit")
    return nullcontext()
