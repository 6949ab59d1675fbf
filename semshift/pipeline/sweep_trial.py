"""One trial of a hyperparameter sweep of the sequence model."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from semshift.config import Settings
from semshift.errors import DivergenceError
from semshift.models.devices import require_devices
from semshift.pipeline.exports import ExportVectors
from semshift.pipeline.runner import Runner
from semshift.pipeline.source import InputSource
from semshift.pipeline.stages import select_embedding_stages, select_screening_stage
from semshift.pipeline.validation import validate_ranking_job
from semshift.reporting.tracking import track_job
from semshift.runtime.progress import log_info
from semshift.storage.run_directory import CHECKPOINT_FILE, lock_directory

if TYPE_CHECKING:
    from semshift.models.history import Pruner


def run_sweep_trial(settings: Settings, run_directory: Path, pruner: "Pruner | None" = None) -> float:
    """Fit the model on one fold. The embeddings are read from the cache, and no ranking is written.

    Args:
        settings: The trial's settings.
        run_directory: Receives the checkpoint.
        pruner: Decides after each epoch whether the trial stops.

    Returns:
        The scorer's objective after the last epoch, or the worst possible value if training diverged.
    """
    from semshift.models.fit import fit_model, load_model

    metric, direction = settings.scorer_class.objective
    require_devices(settings.trainer)
    with lock_directory(run_directory):
        source = InputSource(settings)
        validate_ranking_job(settings, source)
        stages = [*select_embedding_stages(settings), select_screening_stage(settings)]
        Runner(run_directory).initialize(settings, source.digest, stages, [ExportVectors()])
        task = settings.scorer_class(source.load_material(), settings.model, settings.seed).task()
        task.folds = task.folds[:1]
        try:
            with track_job(settings, run_directory, "trial") as tracker:
                loggers, path = tracker.create_loggers(), run_directory / CHECKPOINT_FILE
                fit_model(
                    task, settings.model, settings.trainer, settings.seed, path, loggers, pruner, settings.callbacks
                )
                return load_model(path).history[-1][metric]
        except DivergenceError:
            log_info("This trial diverged, and counts as the worst.")
            return -math.inf if direction == "maximize" else math.inf
