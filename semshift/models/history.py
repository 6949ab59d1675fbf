"""A callback that records the logged metrics of each epoch and shows a progress bar."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import pytorch_lightning as pl

from semshift.errors import require
from semshift.runtime.progress import create_progress_bar
from semshift.storage.migrations import CHECKPOINT_FORMAT, migrate_checkpoint

# Receives each epoch's metrics on rank 0, and returns True to stop training. It must be picklable.
Pruner = Callable[[dict[str, float]], bool]


def has_diverged(epoch_metrics: dict[str, float]) -> bool:
    """Return whether an epoch's training or validation loss is NaN or infinite."""
    return not math.isfinite(epoch_metrics.get("train_loss", 0) + epoch_metrics.get("val_loss", 0))


class HistoryCallback(pl.Callback):
    """A callback that stores per-epoch metrics in each checkpoint, and stops on divergence or pruning."""

    def __init__(self, title: str, pruner: Pruner | None = None, update_per_step: bool = False) -> None:
        """Initialize an empty history.

        Args:
            title: The label of the progress bar.
            pruner: A function that can stop training after an epoch.
            update_per_step: Whether the progress bar also advances within an epoch.
        """
        self.title, self.pruner, self.update_per_step, self.exit_stack = title, pruner, update_per_step, ExitStack()
        self.rows: list[dict[str, float]] = []
        self.advance_progress: Callable[[float], None] | None = None

    def on_train_start(self, trainer: Any, module: Any) -> None:
        """Open the progress bar on rank 0, unless Lightning shows one."""
        if trainer.is_global_zero and not trainer.progress_bar_callback:
            self.advance_progress = self.exit_stack.enter_context(create_progress_bar(self.title, trainer.max_epochs))
            self.advance_progress(trainer.current_epoch)

    def on_train_epoch_start(self, trainer: pl.Trainer, module: Any) -> None:
        """Clear the metrics, so that an epoch without validation does not repeat earlier values."""
        trainer.callback_metrics.clear()

    def on_train_batch_end(self, trainer: pl.Trainer, *arguments: Any) -> None:
        """Advance the progress bar if `update_per_step` is set."""
        if self.advance_progress and self.update_per_step:
            self.advance_progress(1 / trainer.num_training_batches)

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        """Record the epoch's metrics, and stop training if it diverged or was pruned."""
        epoch_metrics = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        self.rows.append({"epoch": trainer.current_epoch + 1, **epoch_metrics})
        for early_stopping in (
            trainer.early_stopping_callbacks if any(name.startswith("val_") for name in epoch_metrics) else []
        ):
            require(
                early_stopping.monitor in epoch_metrics,
                f"callbacks: monitor={early_stopping.monitor} is not one of: {', '.join(epoch_metrics)}.",
            )
        if self.advance_progress and not self.update_per_step:
            self.advance_progress(1)
        should_prune = trainer.is_global_zero and self.pruner and self.pruner(self.rows[-1])
        if trainer.strategy.broadcast(should_prune) or has_diverged(epoch_metrics):
            trainer.should_stop = True

    def on_train_end(self, trainer: Any, module: Any) -> None:
        """Close the progress bar, and save a checkpoint after `fast_dev_run`."""
        self.exit_stack.close()
        if trainer.fast_dev_run:
            # Lightning skips checkpointing under fast_dev_run, but the ranking needs a checkpoint.
            trainer.save_checkpoint(trainer.checkpoint_callback.format_checkpoint_name({}), weights_only=False)

    def on_exception(self, trainer: pl.Trainer, module: Any, exception: BaseException) -> None:
        """Close the progress bar with the exception."""
        self.exit_stack.__exit__(type(exception), exception, None)

    def on_save_checkpoint(self, trainer: pl.Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        """Add the format version, the history and the early-stop flag to `checkpoint`."""
        checkpoint.update(format=CHECKPOINT_FORMAT, history=self.rows, stopped=trainer.should_stop)

    def on_load_checkpoint(self, trainer: pl.Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        """Restore the history and the early-stop flag."""
        # Lightning does not restore `should_stop`, and would continue training after an early stop.
        migrated_checkpoint = migrate_checkpoint(checkpoint)
        self.rows, trainer.should_stop = migrated_checkpoint["history"], migrated_checkpoint["stopped"]
