"""What fine-tuning and distillation share: seeded steps, validation, calibration, the optimizer and checkpoints."""

import os
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from semshift.runtime.resources import get_cpu_count
from semshift.uses.calibration import Calibration, fit_calibration
from semshift.uses.finetuning.dataset import ValidationPairs
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.transformer.network import NetworkOutput, SenseNetwork
from semshift.uses.transformer.tokenization import Batch, TargetTokenizer

_WARMUP_SHARE = 0.05
_VALIDATION_BATCH_SIZE = 256


class _FunctionDataset(Dataset):
    def __init__(self, create_batch: Callable[[int], Any]) -> None:
        self.create_batch = create_batch

    def __getitem__(self, index: int) -> Any:
        return self.create_batch(index)


def create_loader(create_batch: Callable[[int], Any], indices: Any, device: torch.device) -> DataLoader:
    """Return a loader of `create_batch(index)` for `indices`. On a GPU, worker processes create the batches."""
    worker_count = max(get_cpu_count() // torch.cuda.device_count() - 2, 0) if device.type == "cuda" else 0
    # Forked workers would otherwise deadlock on the tokenizer's thread pool.
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    return DataLoader(
        _FunctionDataset(create_batch),
        batch_size=None,
        sampler=indices,
        num_workers=worker_count,
        persistent_workers=worker_count > 0,
        pin_memory=worker_count > 0,
    )


class _EpochBatches:
    """Yields this process's share of the current epoch's batches. Steps are numbered from the start of training."""

    def __init__(self, trainer: pl.Trainer, step_count: int, create_batch: Callable[[int], Any]) -> None:
        self.trainer, self.batch_count = trainer, -(-step_count // trainer.world_size)
        self.steps: list[int] = []  # refilled for each epoch, so that the loader keeps its workers
        self.loader = create_loader(create_batch, self.steps, trainer.strategy.root_device)

    def __len__(self) -> int:
        return self.batch_count

    def __iter__(self) -> Iterator[Any]:
        # This must be a generator: when resuming, Lightning calls `iter` before it restores `current_epoch`.
        trainer, epoch_length = self.trainer, self.batch_count * self.trainer.world_size
        start = trainer.current_epoch * epoch_length
        self.steps[:] = range(start + trainer.global_rank, start + epoch_length, trainer.world_size)
        yield from self.loader


class EncoderDataModule(pl.LightningDataModule):
    """Creates each training batch from the seed and the step number alone, so that resuming is exact.

    Subclasses set `step_count`, the number of batches in an epoch, and implement `sample_batch`.
    """

    step_count: int

    def __init__(self, validation: ValidationPairs, tokenizer: TargetTokenizer, reach: int, seed: int) -> None:
        super().__init__()
        self.tokenizer, self.reach, self.seed = tokenizer, reach, seed
        self.validation_windows = [tokenizer.encode_passage(use.split_context(), reach) for use in validation.uses]

    def sample_batch(self, rng: Random) -> Any:
        """Return one training batch."""
        raise NotImplementedError

    def train_dataloader(self) -> _EpochBatches:
        assert self.trainer is not None
        return _EpochBatches(self.trainer, self.step_count, self._create_batch)

    def val_dataloader(self) -> DataLoader:
        """Every process validates on all uses, and so has the whole result."""
        windows: Any = self.validation_windows
        return DataLoader(windows, _VALIDATION_BATCH_SIZE, collate_fn=self.tokenizer.collate)

    def _create_batch(self, step: int) -> Any:
        return self.sample_batch(Random(self.seed << 64 | step))


class EncoderModule(pl.LightningModule):
    """Validates, calibrates and optimizes a `SenseNetwork`. Subclasses implement `compute_loss`."""

    def __init__(self, network: SenseNetwork, validation: ValidationPairs, settings: TuningSettings) -> None:
        super().__init__()
        self.network, self.validation, self.settings = network, validation, settings
        self.calibration = network.checkpoint.calibration
        self.validation_outputs: list[NetworkOutput] = []
        self.strict_loading = False

    def compute_loss(self, output: NetworkOutput, labels: Any) -> Tensor:
        """Return the loss of one batch. Every trainable parameter must take part in it, as DDP requires."""
        raise NotImplementedError

    def training_step(self, batch: Sequence[Any], index: int) -> Tensor:
        inputs, labels = batch
        output = self.network(inputs)
        with torch.autocast(self.device.type, enabled=False):
            loss = self.compute_loss(output, labels)
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch, index: int) -> None:
        self.validation_outputs.append(self.network(batch))

    def on_validation_epoch_end(self) -> None:
        """Log the AUC of the distance and the part-of-speech accuracy, and fit the calibration."""
        outputs, self.validation_outputs, validation = self.validation_outputs, [], self.validation
        embeddings, pos_logits, _ = (torch.cat(tensors).cpu().numpy() for tensors in zip(*outputs, strict=True))
        is_encoded = validation.pairs[:, 1] < len(embeddings)  # all, unless trainer.limit_val_batches is set
        distances = np.nan_to_num(1 - embeddings[validation.pairs * is_encoded[:, None]].prod(1).sum(1))
        metrics = {}
        # The tagged pairs come last, so that their calibration is preferred.
        for name, is_selected in ("val_pair_auc", ~validation.is_tagged), ("val_tagged_auc", validation.is_tagged):
            is_same, selected = validation.is_same[is_selected & is_encoded], distances[is_selected & is_encoded]
            if is_same.any() and not is_same.all():
                metrics[name] = float(roc_auc_score(is_same, -selected))
                self.calibration = fit_calibration(selected, is_same) or self.calibration
        if metrics:
            metrics["val_auc"] = sum(metrics.values()) / len(metrics)
        pos = validation.pos[: len(embeddings)]
        if pos_logits.size and (pos >= 0).any():
            metrics["val_pos_accuracy"] = float((pos_logits.argmax(1) == pos)[pos >= 0].mean())
        self.log_dict(metrics)

    def configure_optimizers(self) -> Any:
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(parameters, self.settings.rate, betas=(0.9, 0.98), foreach=True)
        step_count = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (_WARMUP_SHARE * step_count), 1 - step / step_count)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Omit the frozen weights, which are large."""
        names = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
        checkpoint["state_dict"] = {name: value for name, value in checkpoint["state_dict"].items() if name in names}
        checkpoint["calibration"] = self.calibration and list(self.calibration)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.calibration = checkpoint["calibration"] and Calibration(*checkpoint["calibration"])
