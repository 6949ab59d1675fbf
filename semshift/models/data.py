"""The DataModule, which slices batches of trajectories from tensors that stay on the device."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor

from semshift.models.task import Task

EVALUATION_BATCH_SIZE = 512


class Batch(NamedTuple):
    """One process's shard of a batch of words.

    Attributes:
        inputs: The input trajectories, shape (word_count, period_count, dim).
        targets: The target trajectories, shape (word_count, period_count, dim).
        weights: The loss weights, shape (word_count, period_count).
        weight_totals: The batch's weight over all processes divided by their number, shape (period_count,).
        word_count: The number of words in the batch over all processes.
    """

    inputs: Tensor
    targets: Tensor
    weights: Tensor
    weight_totals: Tensor
    word_count: int

    def compute_weighted_mean(self, values: Tensor, periods: slice) -> Tensor:
        """Compute a weighted mean whose average over the processes is the mean of the whole batch.

        Args:
            values: The values for `periods`, shape (word_count, selected_period_count).
            periods: The periods that the columns of `values` cover.
        """
        return (values * self.weights[:, periods]).sum() / self.weight_totals[periods].sum().clamp_min(1e-9)


class TrajectoryData(pl.LightningDataModule):
    """A DataModule that yields one batch per fold at each step.

    Each batch is sharded across the processes, so an epoch visits each word once.
    """

    def __init__(self, task: Task, batch_size: int = 128, seed: int = 0) -> None:
        super().__init__()
        self.folds, self.batch_size, self.seed = task.folds, batch_size, seed
        arrays = task.inputs, task.targets, task.weights
        # Keep NumPy arrays for now: tensors reach spawned processes through /dev/shm, which has 64 MB in Docker.
        self.arrays: list[np.ndarray | Tensor] = [np.require(array, np.float32, ["C", "W"]) for array in arrays]

    def train_dataloader(self) -> "FoldBatchLoader":
        """Create a shuffling loader over each fold's training rows."""
        return FoldBatchLoader(self, [fold.train for fold in self.folds], self.batch_size, shuffle=True)

    def val_dataloader(self) -> "FoldBatchLoader":
        """Create a loader over each fold's validation rows."""
        return FoldBatchLoader(self, [fold.validation for fold in self.folds], EVALUATION_BATCH_SIZE, shuffle=False)

    def transfer_batch_to_device(self, batch: list[Batch], device: torch.device, dataloader_idx: int) -> list[Batch]:
        """Return `batch` unchanged, because the loader creates it on the device."""
        return batch


class FoldBatchLoader:
    """An iterable that yields, at each step, a list with one `Batch` per fold."""

    def __init__(
        self, data_module: TrajectoryData, fold_rows: list[np.ndarray], batch_size: int, shuffle: bool
    ) -> None:
        self.data_module, self.fold_rows, self.batch_size, self.shuffle = data_module, fold_rows, batch_size, shuffle

    def __len__(self) -> int:
        return -(-max(map(len, self.fold_rows)) // self.batch_size)

    def __iter__(self) -> Iterator[list[Batch]]:
        trainer = self.data_module.trainer
        assert trainer is not None
        device, rank, process_count = trainer.strategy.root_device, trainer.global_rank, trainer.world_size
        inputs, targets, weights = (torch.as_tensor(array, device=device) for array in self.data_module.arrays)
        self.data_module.arrays = [inputs, targets, weights]
        rng = np.random.default_rng((self.data_module.seed, trainer.current_epoch))
        fold_orders = [
            torch.tensor(rng.permutation(rows) if self.shuffle else rows, device=device) for rows in self.fold_rows
        ]

        def build_batch(rows: Tensor) -> Batch:
            local_rows, weight_totals = rows[rank::process_count], weights[rows].sum(0) / process_count
            local_weights = weights[local_rows]
            if not len(local_rows):
                # Every process must run every step, so an empty shard is replaced with a zero-weight row.
                local_rows, local_weights = rows.new_zeros(1), torch.zeros_like(weights[:1])
            return Batch(
                inputs.index_select(0, local_rows),
                targets.index_select(0, local_rows),
                local_weights,
                weight_totals,
                len(rows),
            )

        for start in range(0, len(self) * self.batch_size, self.batch_size):
            yield [build_batch(order[start : start + self.batch_size]) for order in fold_orders]
