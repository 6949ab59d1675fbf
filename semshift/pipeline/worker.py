"""The ranking job in a worker process of distributed training. Only rank 0 embeds and writes results."""

import time
from pathlib import Path
from typing import Any

from semshift.config import Settings
from semshift.errors import require
from semshift.pipeline.earlier_runs import keeps_earlier_ranking
from semshift.pipeline.encode_occurrences import EncodeOccurrences
from semshift.pipeline.encoding_workers import POLL_INTERVAL_SECONDS, serve_encoding_requests
from semshift.reporting.run import Run
from semshift.runtime.progress import log_info
from semshift.storage.cache import CHECKSUMS_FILE
from semshift.storage.manifest import read_manifest
from semshift.storage.run_directory import CHECKPOINT_FILE, ENCODINGS_FILE, METRICS_FILE


def run_worker(settings: Settings, run_directory: Path, callbacks: dict[str, Any]) -> Run:
    """Wait for the embeddings of rank 0, and take part in training the sequence model and in encoding.

    The wait precedes the creation of the process group, so it cannot time out.

    Args:
        settings: This process's settings, which must match those of rank 0.
        run_directory: The run directory, on a shared file system.
        callbacks: Lightning callback objects by name.

    Returns:
        The run, which may have no ranking yet.
    """
    log_info(f"Waiting for the first node to write {run_directory / 'embeddings'}.")
    while not (run_directory / "embeddings" / CHECKSUMS_FILE).exists():
        time.sleep(POLL_INTERVAL_SECONDS)
    run = Run(run_directory)
    require(
        all(getattr(run.settings, name) == getattr(settings, name) for name in ("model", "score", "seed")),
        f"This node's settings differ from those in {run_directory}. Give every node the same command.",
    )
    if settings.needs_model and not (run_directory / METRICS_FILE).exists():
        from semshift.models.fit import fit_model

        task = settings.scorer_class(run.material, settings.model, settings.seed).task()
        checkpoint_path, callbacks = run_directory / CHECKPOINT_FILE, settings.callbacks | callbacks
        fit_model(task, settings.model, settings.trainer, settings.seed, checkpoint_path, callbacks=callbacks)
    if settings.encoder.has_sense_encoder and not keeps_earlier_ranking(settings, run_directory):
        serve_encoding_requests(run_directory, settings.trainer, lambda: _has_current_encodings(run_directory))
    return run


def _has_current_encodings(run_directory: Path) -> bool:
    # The manifest's entry is None while the stored encodings are outdated.
    is_outdated = read_manifest(run_directory).get(EncodeOccurrences.name, True) is None
    return (run_directory / ENCODINGS_FILE).exists() and not is_outdated
