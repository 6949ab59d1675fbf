"""The job of `data=tagged`: trains a sense encoder, and writes it to the run directory."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semshift.config import Settings
from semshift.corpus.readers.discovery import compute_files_cache_key, find_files
from semshift.corpus.readers.sense_annotations import read_lines, read_training_examples
from semshift.errors import DivergenceError, require
from semshift.models.devices import require_devices
from semshift.models.distributed import is_worker_process
from semshift.pipeline.stages import initialize_finetuning_run
from semshift.reporting.tracking import track_job
from semshift.runtime.progress import log_info
from semshift.storage.artifacts import FORMAT, read_json
from semshift.storage.atomic import remove_managed_files, write_json
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.run_directory import CHECKPOINT_FILE, METRICS_FILE, lock_directory
from semshift.uses.finetuning.dataset import SenseDataset
from semshift.uses.finetuning.settings import OBJECTIVE
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.checkpoint import ENCODER_FILE, compute_model_key

if TYPE_CHECKING:
    from semshift.models.history import Pruner
    from semshift.uses.finetuning.fit import Training

_PATH_OPTIONS = "path", "pairs", "unlabelled"
_FORMAT_OPTIONS = "text_column", "split_column", "sheet", "encoding"


def compute_input_digest(settings: Settings) -> str:
    """Validate the input options, and return a digest of the input files and the initial and teacher models."""
    data, tuning = settings.data, settings.tuning
    data.reject_options(
        set(data.get_non_default_options()) - {"name", *_PATH_OPTIONS, *_FORMAT_OPTIONS},
        "data=tagged trains an encoder.",
    )
    require(not settings.words, "words does not apply: data=tagged ranks nothing.")
    require(tuning.teacher or not data.unlabelled, "data.unlabelled is for distillation. Add tuning.teacher=RUN.")
    paths = [getattr(data, name) for name in _PATH_OPTIONS]
    require(any(paths), "data=tagged needs data.path=FILE, data.pairs=FILE or both.")
    files = [key for path in (*paths, tuning.exclude) if path for _, key in compute_files_cache_key(find_files(path))]
    models = [settings.encoder, *([EncoderSettings(model=tuning.teacher)] if tuning.teacher else [])]
    return compute_digest(files, [getattr(data, name) for name in _FORMAT_OPTIONS], *map(compute_model_key, models))


def run_finetuning(
    settings: Settings, run_directory: Path, job: str = "tune", pruner: "Pruner | None" = None, callbacks: Any = None
) -> list[dict[str, float]]:
    """Train an encoder, or resume an interrupted job.

    Args:
        settings: The job's settings.
        run_directory: Receives the encoder, the checkpoint and the metrics.
        job: The job type that the logger records.
        pruner: Decides after each epoch whether a sweep's trial stops.
        callbacks: Lightning callback objects by name, which settings cannot hold.

    Returns:
        The metrics of each epoch. Empty in every process but the first.
    """
    input_digest, checkpoint_path = compute_input_digest(settings), run_directory / CHECKPOINT_FILE
    callbacks = settings.callbacks | (callbacks or {})
    require_devices(settings.trainer)
    from semshift.uses.finetuning.fit import fit_encoder, load_trained_encoder

    if is_worker_process(settings.trainer):
        fit_encoder(_prepare_training(settings), settings.trainer, checkpoint_path, [], None, callbacks)
        return []
    with lock_directory(run_directory):
        is_finished = (run_directory / METRICS_FILE).exists() and (run_directory / ENCODER_FILE).exists()
        if checkpoint_path.exists():  # Other settings are refused before the teacher runs.
            initialize_finetuning_run(run_directory, settings, input_digest)
        # Invalid input must fail before the directory is tied to its digest.
        training = None if is_finished else _prepare_training(settings)
        initialize_finetuning_run(run_directory, settings, input_digest)
        if training is None:
            return read_json(run_directory / METRICS_FILE)["history"]
        with track_job(settings, run_directory, job) as tracker:
            fit_encoder(training, settings.trainer, checkpoint_path, tracker.create_loggers(), pruner, callbacks)
            try:
                encoder, history = load_trained_encoder(training[0].network.checkpoint, checkpoint_path)
            except DivergenceError:
                remove_managed_files(checkpoint_path)
                raise
        encoder.save(run_directory / ENCODER_FILE)
        write_json(run_directory / METRICS_FILE, {"format": FORMAT, **history[-1], "history": history})
    return history


def run_finetuning_trial(settings: Settings, run_directory: Path, pruner: "Pruner | None") -> float:
    """Run one trial of a sweep, and return its objective."""
    try:
        metrics = run_finetuning(settings, run_directory, "trial", pruner)[-1]
    except DivergenceError:
        log_info("This trial diverged, and counts as the worst.")
        return -math.inf
    require(
        OBJECTIVE[0] in metrics, "A sweep needs held-out pairs with equal and different senses. Raise tuning.held_out."
    )
    return metrics[OBJECTIVE[0]]


def _prepare_training(settings: Settings) -> "Training":
    from semshift.uses.finetuning.fit import prepare_distillation, prepare_finetuning

    data, tuning = settings.data, settings.tuning
    examples = read_training_examples(data)
    dataset = SenseDataset(
        examples, tuning.held_out, read_lines(tuning.exclude, data.encoding) if tuning.exclude else ()
    )
    senses = [sense for senses in dataset.words for sense in senses]
    summary = (
        f"Training data: {sum(len(sense.uses) for sense in senses):,} uses of {len(senses):,} senses, and "
        f"{len(dataset.pairs):,} pairs. Validation: {len(dataset.validation.pairs):,} pairs."
    )
    for message in (*examples.notes, summary):
        log_info(message)
    if not tuning.teacher:
        return prepare_finetuning(dataset, settings.encoder, tuning, settings.seed)
    texts = read_lines(data.unlabelled, data.encoding) if data.unlabelled else []
    cache = Cache(settings.cache_dir)
    return prepare_distillation(dataset, texts, settings.encoder, tuning, settings.seed, settings.trainer, cache)
