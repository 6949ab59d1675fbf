"""Training of any LightningModule on any number of devices, with resumption from a checkpoint."""

import logging
import re
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from semshift.errors import SemshiftError, require
from semshift.models.checkpoints import AtomicCheckpointIO, read_checkpoint
from semshift.models.devices import describe_devices, resolve_trainer_settings
from semshift.models.distributed import is_launched_per_device
from semshift.models.settings import TrainerSettings
from semshift.registry import instantiate_class
from semshift.runtime.progress import log_info

_DEFAULT_TRAINER_FLAGS = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
# Suppress Lightning's tips, but not the output of a user's profiler or callback.
_LOG_LEVELS = dict.fromkeys(("pytorch_lightning", "lightning_fabric"), logging.ERROR)
_LOG_LEVELS |= dict.fromkeys(("pytorch_lightning.profilers", "pytorch_lightning.callbacks"), logging.INFO)


class SingleNodeEnvironment(LightningEnvironment):
    """A cluster environment that ignores the node rank and main address in the environment variables."""

    main_address = "127.0.0.1"

    def node_rank(self) -> int:
        """Return 0, the rank of the only node."""
        return 0


def build_trainer(
    trainer_settings: TrainerSettings,
    epoch_count: int,
    checkpoint_path: Path,
    callbacks: dict[str, Any],
    loggers: list[Any] | None,
) -> pl.Trainer:
    """Build a Trainer that saves a checkpoint after each epoch.

    Args:
        trainer_settings: The devices, precision and Trainer flags.
        epoch_count: The number of epochs, unless `trainer.max_epochs` is set.
        checkpoint_path: The file to save the checkpoint to.
        callbacks: By name, a callback, a config with a `_target_`, or None. One must be a `HistoryCallback`.
        loggers: Lightning loggers.
    """
    trainer_settings = resolve_trainer_settings(trainer_settings)
    flags: dict[str, Any] = (
        _DEFAULT_TRAINER_FLAGS
        | {"default_root_dir": checkpoint_path.parent, "strategy": "ddp"}
        | trainer_settings.flags
    )
    flags |= {name: getattr(trainer_settings, name) for name in ("accelerator", "devices", "num_nodes", "precision")}
    plugins: list[Any] = [AtomicCheckpointIO()]
    if not is_launched_per_device(trainer_settings):
        # Plain "ddp" would rerun the whole command for each device, so each would start its own sweep.
        spawn_strategy = re.sub("^(ddp|auto)(?=$|_find)", "ddp_spawn", str(flags["strategy"]))
        require(
            spawn_strategy.startswith("ddp_"),
            f"trainer.strategy={spawn_strategy} needs torchrun or srun, and several devices.",
        )
        flags["strategy"] = spawn_strategy if trainer_settings.devices * trainer_settings.num_nodes > 1 else "auto"
        plugins.append(LightningEnvironment() if trainer_settings.num_nodes > 1 else SingleNodeEnvironment())
        # Lightning's loggers are silent unless its rank is 0, and it initializes the rank from the RANK variable.
        plugins[-1].set_global_rank(0)
    # `mode` only makes this callback's state key differ from that of a user's default ModelCheckpoint.
    checkpoint_callback = ModelCheckpoint(
        checkpoint_path.parent,
        checkpoint_path.stem,
        mode="max",
        save_on_train_epoch_end=True,
        enable_version_counter=False,
    )
    all_callbacks = [
        checkpoint_callback,
        *(_instantiate_callback(f"callbacks.{name}", callback) for name, callback in callbacks.items() if callback),
    ]
    epoch_count = trainer_settings.max_epochs or epoch_count
    try:
        trainer = pl.Trainer(
            max_epochs=epoch_count, callbacks=all_callbacks, plugins=plugins, logger=loggers or False, **flags
        )
    except (ValueError, TypeError) as error:
        raise MisconfigurationException(error) from None
    log_info(describe_devices(trainer_settings))
    return trainer


def _instantiate_callback(option_name: str, callback: Any) -> pl.Callback:
    if isinstance(callback, dict) and "_target_" in callback:
        options = {name: value for name, value in callback.items() if name != "_target_"}
        callback = instantiate_class(f"{option_name}._target_", callback["_target_"], pl.Callback, **options)
    require(
        isinstance(callback, pl.Callback), f"{option_name} needs a _target_, or must be a pytorch_lightning.Callback."
    )
    require(
        getattr(callback, "save_last", None) != "link",
        f"{option_name}: save_last=link deletes any existing file at the link's path.",
    )
    return callback


def run_trainer(
    trainer: pl.Trainer, module: pl.LightningModule, data_module: pl.LightningDataModule, checkpoint_path: Path
) -> None:
    """Fit `module`, resuming from `checkpoint_path` if that file exists."""
    if should_resume := checkpoint_path.exists():
        log_info(f"Resuming after epoch {len(read_checkpoint(checkpoint_path)['history'])}.")
    trainer.fit(module, datamodule=data_module, ckpt_path=checkpoint_path if should_resume else None, weights_only=True)


@contextmanager
def isolate_lightning_state() -> Iterator[None]:
    """Translate Lightning's exceptions, and restore the caller's logging, signal handler and random state."""
    previous_levels = {name: logging.getLogger(name).level for name in _LOG_LEVELS}
    thread_count, sigint_handler = torch.get_num_threads(), signal.getsignal(signal.SIGINT)
    try:
        with warnings.catch_warnings(), torch.random.fork_rng([]):
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric|torchmetrics")
            for name, level in _LOG_LEVELS.items():
                logging.getLogger(name).setLevel(level)
            yield
    except SystemExit:
        # Lightning converts Ctrl-C to SystemExit, and SIGTERM to a SystemExit with a success status.
        raise KeyboardInterrupt from None
    except MisconfigurationException as error:
        raise SemshiftError(f"Lightning: {' '.join(str(error).split())}") from None
    except torch.multiprocessing.ProcessRaisedException as error:
        # A spawned process returns only the text of its traceback.
        exception_name, _, message = error.msg.strip().splitlines()[-1].partition(": ")
        if not exception_name.endswith(("SemshiftError", "MisconfigurationException", "OSError")):
            raise
        errno_match = re.match(r"\[Errno (\d+)\] (.*)", message)
        raise OSError(int(errno_match[1]), errno_match[2]) if errno_match else SemshiftError(message) from None
    finally:
        for name, level in previous_levels.items():
            logging.getLogger(name).setLevel(level)
        torch.set_num_threads(thread_count)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, sigint_handler)
