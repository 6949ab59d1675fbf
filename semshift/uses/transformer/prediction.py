"""Runs inference as a Lightning prediction job."""

from collections.abc import Callable, Iterable
from typing import Any

import pytorch_lightning as pl
from torch import nn

from semshift.models.training import SingleNodeEnvironment, isolate_lightning_state


class PredictionModule(pl.LightningModule):
    """Applies `predict` to each batch, and passes the result to `write` instead of keeping it."""

    def __init__(self, network: nn.Module, predict: Callable[[Any], Any], write: Callable[[int, Any], None]) -> None:
        super().__init__()
        self.network, self.predict, self.write = network, predict, write

    def predict_step(self, batch: Any, index: int) -> None:
        self.write(index, self.predict(batch))


def run_prediction(
    network: nn.Module,
    predict: Callable[[Any], Any],
    batches: Iterable[Any],
    accelerator: str,
    write: Callable[[int, Any], None],
) -> None:
    """Run a prediction job on one device. Lightning leaves `network` on the CPU afterwards.

    Args:
        network: The module that `predict` calls.
        predict: Computes the result of one batch.
        batches: The inputs. Their tensors are moved to the device.
        accelerator: "cpu", "cuda" or "mps".
        write: Receives the index and the result of each batch.
    """
    with isolate_lightning_state():
        trainer = pl.Trainer(accelerator=accelerator, devices=1, barebones=True, plugins=[SingleNodeEnvironment()])
        trainer.predict(PredictionModule(network, predict, write), batches, return_predictions=False)
