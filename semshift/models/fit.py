"""Training a sequence model on a task, loading it, and predicting with it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning.callbacks import LambdaCallback

from semshift.errors import DivergenceError
from semshift.models import kernels
from semshift.models.checkpoints import read_checkpoint
from semshift.models.data import TrajectoryData
from semshift.models.history import HistoryCallback, Pruner, has_diverged
from semshift.models.layers import enable_kernels
from semshift.models.modules import SequenceModel
from semshift.models.settings import ModelSettings, TrainerSettings
from semshift.models.task import Task
from semshift.models.training import build_trainer, isolate_lightning_state, run_trainer
from semshift.registry import find_class
from semshift.runtime.resources import get_cpu_count
from semshift.storage.migrations import migrate_model_settings


def fit_model(
    task: Task,
    settings: ModelSettings,
    trainer_settings: TrainerSettings,
    seed: int,
    checkpoint_path: Path,
    loggers: list[Any] | None = None,
    pruner: Pruner | None = None,
    callbacks: dict[str, Any] | None = None,
) -> None:
    """Train a sequence model, resuming from its checkpoint if that exists.

    Args:
        task: The inputs, targets, weights and folds.
        settings: The architecture and hyperparameters.
        trainer_settings: The devices, precision and Trainer flags.
        seed: The seed for initialization, shuffling and dropout.
        checkpoint_path: The file that holds the trained model afterwards.
        loggers: Lightning loggers.
        pruner: A function that can stop training after an epoch.
        callbacks: Additional callbacks by name, as `build_trainer` accepts them.
    """
    builtin_callbacks = {
        "_history": HistoryCallback(f"Training the {settings.name}", pruner),
        "_cores": LambdaCallback(setup=_configure_threads),
    }
    _, period_count, dim = task.targets.shape
    with isolate_lightning_state():
        trainer = build_trainer(
            trainer_settings, settings.epochs, checkpoint_path, builtin_callbacks | (callbacks or {}), loggers
        )
        torch.manual_seed(seed)
        model_arguments = period_count, dim, len(task.folds), task.residual
        model = resolve_module_class(settings)(asdict(settings), *model_arguments, seed, input_dim=task.inputs.shape[2])
        run_trainer(trainer, model, TrajectoryData(task, settings.batch_size, seed), checkpoint_path)


def resolve_module_class(settings: ModelSettings) -> type[SequenceModel]:
    """Resolve the LightningModule class. `model.module` must subclass the task's, to decode the same periods."""
    task_class = find_class("model.task", settings.task_spec.class_path, SequenceModel)
    return find_class("model.module", settings.module, task_class) if settings.module else task_class


def _configure_threads(trainer: Any, module: SequenceModel, stage: str) -> None:
    thread_count = max(1, get_cpu_count() // trainer.num_devices)
    if trainer.strategy.root_device.type == "cpu" and kernels.is_supported(
        mixed_precision=trainer.precision == "bf16-mixed"
    ):
        enable_kernels(module)
        kernels.set_thread_count(thread_count)
    else:
        torch.set_num_threads(thread_count)


def load_model(checkpoint_path: Path) -> SequenceModel:
    """Load a trained model with its history. Raise `DivergenceError` if its last loss is not finite."""
    checkpoint = read_checkpoint(checkpoint_path)
    hyperparameters, last_epoch_metrics = checkpoint["hyper_parameters"], checkpoint["history"][-1]
    if has_diverged(last_epoch_metrics):
        raise DivergenceError(
            f"The loss is NaN or infinite at epoch {last_epoch_metrics['epoch']}, so nothing was ranked. "
            "Lower model.rate."
        )
    with torch.random.fork_rng([]):
        model = resolve_module_class(ModelSettings(**migrate_model_settings(hyperparameters["settings"])))(
            **hyperparameters
        )
    model.load_state_dict(checkpoint["state_dict"])
    # The validation metrics are None for an epoch without validation.
    model.history = [
        row | {name: row.get(name) for name in ("val_loss", "val_cosine")} for row in checkpoint["history"]
    ]
    return model


def predict_folds(model: SequenceModel, task: Task) -> np.ndarray:
    """Predict each test word with the network of its fold.

    Returns:
        An array with the shape of `task.targets`, which is zero for other words and for periods that are not decoded.
    """
    outputs = np.zeros(task.targets.shape, np.float32)
    for fold_index, fold in enumerate(task.folds):
        for rows in np.array_split(fold.test, len(fold.test) // 4096 + 1):
            outputs[rows, model.decoded_periods] = model.predict_trajectories(task.inputs[rows], fold_index)
    return outputs
