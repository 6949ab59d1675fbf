"""The file format of a fine-tuned encoder, and the resolution of `encoder.model` to such a file."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from semshift.corpus.readers.discovery import compute_files_cache_key, find_files
from semshift.errors import SemshiftError, require
from semshift.storage.atomic import write_atomically
from semshift.storage.journal import compute_file_digest
from semshift.uses.calibration import Calibration
from semshift.uses.settings import EncoderSettings

ENCODER_FILE = "encoder.safetensors"
CHECKPOINT_FORMAT = 2
WEIGHTS_DIRECTORY = Path(__file__).with_name("weights")
PACKAGED_MODELS = "student", "teacher"  # the first is the default
# Increment when the same weights and text give different embeddings. This invalidates the cached embeddings.
_INFERENCE_VERSION = 2


@dataclass
class EncoderCheckpoint:
    """The parameters that differ from a base model: output heads, and low-rank adapters or whole layers."""

    base: str  # a Hugging Face name or a directory
    layer: int
    fingerprint: str  # of the base model's weights
    revision: str | None = None  # the base model's commit on the hub
    calibration: Calibration | None = None
    tensors: dict[str, np.ndarray] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write the checkpoint atomically, in float16."""
        metadata = {name: value for name, value in vars(self).items() if name != "tensors"}
        tensors = {name: tensor.astype(np.float16) for name, tensor in self.tensors.items()}
        with write_atomically(path) as partial:
            partial.write_bytes(save(tensors, {"semshift": json.dumps({"format": CHECKPOINT_FORMAT, **metadata})}))

    @classmethod
    def load(cls, path: Path) -> "EncoderCheckpoint":
        """Read a checkpoint. Fields that an earlier format lacks keep their defaults."""
        try:
            with safe_open(path, "np") as file:
                metadata = json.loads((file.metadata() or {})["semshift"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, ValueError):
            raise SemshiftError(
                f"{path} is truncated or is not a semshift encoder. For a Hugging Face model, give its directory."
            ) from None
        require(metadata.pop("format") <= CHECKPOINT_FORMAT, f"{path} is from a later release. Upgrade semshift.")
        calibration = metadata.pop("calibration", None)
        return cls(**metadata, calibration=calibration and Calibration(*calibration), tensors=tensors)


def find_checkpoint(model: str | None) -> Path | None:
    """Return the checkpoint file that `encoder.model` names, or None for a plain Hugging Face model.

    The name of a packaged model takes precedence over a directory, which can be given as `./teacher`.
    """
    if model is None or model in PACKAGED_MODELS:
        return WEIGHTS_DIRECTORY / f"{model or PACKAGED_MODELS[0]}.safetensors"
    path = Path(model).expanduser()
    return next((file for file in (path, path / ENCODER_FILE) if file.is_file()), None)


def compute_model_key(settings: EncoderSettings) -> list[Any]:
    """Return everything that a use's embedding depends on, apart from its text."""
    content: Any = settings.model
    if path := find_checkpoint(settings.model):
        content = compute_file_digest(path)
    elif (directory := Path(str(settings.model)).expanduser()).is_dir():
        content = compute_files_cache_key(find_files(str(directory)))
    return [content, settings.layer, settings.marks, settings.reach, _INFERENCE_VERSION]
