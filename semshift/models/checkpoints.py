"""Checkpoint I/O that is atomic, loads no pickled code, and never overwrites a user's file."""

import io
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins import TorchCheckpointIO

from semshift.errors import SemshiftError, require
from semshift.storage.atomic import remove_managed_files, write_atomically
from semshift.storage.integrity import find_damaged_files
from semshift.storage.migrations import migrate_checkpoint, require_supported_checkpoint

_PATH_KEYS = ("dirpath", "best_model_path", "kth_best_model_path", "last_model_path")  # in a ModelCheckpoint's state


class AtomicCheckpointIO(TorchCheckpointIO):
    """An atomic checkpoint plugin that stores relative paths, so a shared file does not reveal its location."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """Write `checkpoint` to `path` atomically, with callback paths relative to its directory."""
        directory = Path(path).parent.resolve()

        def make_relative(value: str) -> str:
            return os.path.relpath(value, directory) if Path(value).anchor == directory.anchor else value

        # Serialize to a buffer first, because torch reports a full disk as an internal error.
        buffer = io.BytesIO()
        torch.save(_convert_paths(checkpoint, make_relative), buffer)
        with write_atomically(Path(path)) as temporary_path:
            temporary_path.write_bytes(buffer.getbuffer())

    def load_checkpoint(self, path: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        """Load the checkpoint at `path`, and make its callback paths absolute."""
        directory = Path(path).parent.resolve()
        checkpoint = super().load_checkpoint(path, *arguments, **options)
        return _convert_paths(checkpoint, lambda value: os.path.normpath(directory / value))

    def remove_checkpoint(self, path: Any) -> None:
        """Delete the checkpoint at `path` if semshift wrote it."""
        remove_managed_files(Path(path))


def _convert_paths(checkpoint: dict[str, Any], convert: Callable[[str], str]) -> dict[str, Any]:
    """Return a copy of `checkpoint` with `convert` applied to each path in the state of a ModelCheckpoint."""

    def convert_state(state: Any) -> Any:
        if not isinstance(state, dict) or "best_k_models" not in state:
            return state
        paths = {key: convert(state[key]) for key in _PATH_KEYS if state.get(key)}
        scores = {convert(path): score for path, score in state["best_k_models"].items()}
        return state | paths | {"best_k_models": scores}

    if "callbacks" not in checkpoint:
        return checkpoint
    return checkpoint | {"callbacks": {name: convert_state(state) for name, state in checkpoint["callbacks"].items()}}


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load the checkpoint at `path` onto the CPU, verify its format and checksum, and migrate it."""
    buffer = io.BytesIO(path.read_bytes())
    invalid_message = f"{path} is truncated or is not a semshift checkpoint. Move or delete it, then rerun to retrain."
    try:
        checkpoint = torch.load(buffer, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, ValueError, LookupError, pickle.UnpicklingError):
        raise SemshiftError(invalid_message) from None
    require(isinstance(checkpoint, dict) and "format" in checkpoint, invalid_message)
    require_supported_checkpoint(checkpoint, path)
    require(
        not find_damaged_files([path]),
        f"{path} is damaged: it does not match its checksum. Move or delete it, then rerun to retrain.",
    )
    return migrate_checkpoint(checkpoint)
