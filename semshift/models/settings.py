"""Settings for the sequence models and their training."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from semshift.errors import require, require_at_least, require_choice


class TaskSpec(NamedTuple):
    """The properties of a LightningModule that scorers need, available without importing torch."""

    class_path: str
    reconstructs_past: bool
    predicts_future: bool


TASK_SPECS = {
    "autoencoder": TaskSpec("semshift.models.modules.Autoencoder", reconstructs_past=True, predicts_future=False),
    "predictor": TaskSpec("semshift.models.modules.Predictor", reconstructs_past=False, predicts_future=True),
    "joint": TaskSpec("semshift.models.modules.Joint", reconstructs_past=True, predicts_future=True),
}
# The other Trainer arguments that take plain values. They are listed so that typos are caught without importing torch.
TRAINER_FLAGS = """accumulate_grad_batches barebones benchmark check_val_every_n_epoch default_root_dir detect_anomaly
deterministic enable_autolog_hparams enable_checkpointing enable_model_summary enable_progress_bar fast_dev_run
gradient_clip_algorithm gradient_clip_val inference_mode limit_predict_batches limit_test_batches limit_train_batches
limit_val_batches log_every_n_steps max_steps max_time min_epochs min_steps num_sanity_val_steps overfit_batches
profiler reload_dataloaders_every_n_epochs strategy sync_batchnorm use_distributed_sampler val_check_interval"""


@dataclass
class ModelSettings:
    """The options of `model`, the sequence model.

    Attributes:
        name: The name of the model: `joint`, `autoencoder` or `predictor`. Any name is valid if `task` is set.
        i: The number of input periods. As in the paper, the default is all for the autoencoder, one for the predictor
            and half for the joint model.
        e1: The size of the encoder's first layer.
        e2: The size of the encoder's second layer, and of the latent vector.
        d1: The size of the decoder's first layer.
        d2: The size of the decoder's second layer.
        dropout_e1: The dropout probability after the encoder's first layer.
        dropout_e2: The dropout probability after the encoder's second layer.
        dropout_d1: The dropout probability after the decoder's first layer.
        dropout_d2: The dropout probability after the decoder's second layer.
        future_d1: Overrides `d1` in the joint model's prediction decoder.
        future_d2: Overrides `d2` in the joint model's prediction decoder.
        future_dropout_d1: Overrides `dropout_d1` in the joint model's prediction decoder.
        future_dropout_d2: Overrides `dropout_d2` in the joint model's prediction decoder.
        batch_size: The number of words in a step, over all devices.
        epochs: The number of passes over the training words.
        rate: The peak learning rate of Adam.
        schedule: The learning rate schedule: `constant`, or `one_cycle` for linear warm-up and decay.
        folds: The number of cross-validation folds. Each word is scored by a network that did not train on it.
        task: The training objective: `joint`, `autoencoder` or `predictor`. Defaults to `name`.
        module: The dotted path of a subclass of the task's LightningModule.
        encoder: The dotted path of the encoder's `nn.Module` class.
        options: Keyword arguments for the encoder's constructor.
    """

    name: str = "joint"
    i: int | None = None
    e1: int = 128
    e2: int = 64
    d1: int = 64
    d2: int = 128
    dropout_e1: float = 0.1
    dropout_e2: float = 0.1
    dropout_d1: float = 0.1
    dropout_d2: float = 0.1
    future_d1: int | None = None
    future_d2: int | None = None
    future_dropout_d1: float | None = None
    future_dropout_d2: float | None = None
    batch_size: int = 128
    epochs: int = 6
    rate: float = 4e-3
    schedule: str = "one_cycle"
    folds: int = 3
    task: str | None = None
    module: str | None = None
    encoder: str = "semshift.models.network.LSTMEncoder"
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_choice("model.task", self.task or self.name, TASK_SPECS)
        require_choice("model.schedule", self.schedule, ("constant", "one_cycle"))
        require_at_least(
            1, "model", self, "i", "e1", "e2", "d1", "d2", "future_d1", "future_d2", "batch_size", "epochs"
        )
        require_at_least(2, "model", self, "folds")
        require(self.rate > 0, f"model.rate={self.rate} must be above 0.")
        for name in (name for name in vars(self) if "dropout" in name):
            require(0 <= (getattr(self, name) or 0) < 1, f"model.{name} must be at least 0 and below 1.")

    @property
    def task_spec(self) -> TaskSpec:
        """Return the specification of `task`, or of `name` if `task` is not set."""
        return TASK_SPECS[self.task or self.name]

    def get_input_period_count(self, period_count: int) -> int:
        """Return `i` or its default, after checking that it is valid for `period_count` periods."""
        min_count, max_count, default_count = 2, period_count, period_count
        if self.task_spec.predicts_future:
            min_count, max_count, default_count = (
                1,
                period_count - 1,
                period_count // 2 if self.task_spec.reconstructs_past else 1,
            )
        input_count = self.i or default_count
        require(
            min_count <= input_count <= max_count,
            f"model.i={input_count}: with {period_count} periods, "
            f"the {self.name} model takes {min_count} to {max_count}.",
        )
        return input_count

    def get_decoded_periods(self, period_count: int) -> list[slice]:
        """Return the slice of periods that each decoder outputs."""
        input_count = self.get_input_period_count(period_count)
        return [slice(0, input_count)] * self.task_spec.reconstructs_past + [
            slice(input_count, period_count)
        ] * self.task_spec.predicts_future

    def get_future_decoder_settings(self) -> "ModelSettings":
        """Return a copy in which each `future_` option that is set overrides the option without the prefix."""
        future_options = {
            name: value for name, value in vars(self).items() if name.startswith("future_") and value is not None
        }
        return replace(self, **{name.removeprefix("future_"): value for name, value in future_options.items()})


@dataclass
class TrainerSettings:
    """The options of `trainer`, which configure Lightning's Trainer.

    Attributes:
        accelerator: The device type: `auto`, `cpu`, `gpu`, `cuda` or `mps`. `auto` selects CUDA if it is available, and
            never MPS.
        devices: The number of devices on each node. -1 selects every GPU.
        num_nodes: The number of nodes.
        precision: `auto`, `32`, `32-true`, `bf16-mixed` or, on a GPU, `16-mixed`. `auto` selects `bf16-mixed` on a CPU
            that supports it, and `32-true` otherwise.
        max_epochs: Overrides `model.epochs`.
        flags: Other arguments of the Trainer. Any other `trainer.NAME` option is collected here.
    """

    accelerator: str = "auto"
    devices: int = 1
    num_nodes: int = 1
    precision: str = "auto"
    max_epochs: int | None = None
    flags: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu", "cuda", "mps"))
        require_choice("trainer.precision", self.precision, ("auto", "32", "32-true", "bf16-mixed", "16-mixed"))
        require(self.devices >= 1 or self.devices == -1, f"trainer.devices={self.devices} must be -1, or 1 or more.")
        require_at_least(1, "trainer", self, "num_nodes", "max_epochs")
        for name in self.flags:
            require(
                name in TRAINER_FLAGS.split(),
                f"trainer.{name} is not a flag of Lightning's Trainer that semshift supports.",
            )
