"""Checkpoints do not reveal where they were written."""

import pickletools
import shutil
import zipfile

import pytorch_lightning as pl

import semshift
from semshift.models.checkpoints import AtomicCheckpointIO
from tests.support.samples import SMALL_MODEL


def test_checkpoints_contain_no_absolute_path(corpus_file, tmp_path):
    directory = tmp_path / "run"
    callback = {
        "_target_": "pytorch_lightning.callbacks.ModelCheckpoint",
        "dirpath": str(directory / "best"),
        "monitor": "train_loss",
        "save_top_k": 2,
        "save_last": True,
    }
    options = {"model": SMALL_MODEL, "embedding": {"dim": 16}, "report": {"enabled": False}}
    semshift.rank(corpus_file, directory, callbacks={"best": callback}, **options)
    checkpoints = list(directory.rglob("*.ckpt"))
    assert len(checkpoints) == 4
    for path in checkpoints:
        with zipfile.ZipFile(path) as archive:
            values = [value for _, value, _ in pickletools.genops(archive.read("archive/data.pkl"))]
        assert "dirpath" in values
        assert not [value for value in values if isinstance(value, str) and value.startswith("/")]

    # Lightning restores the best checkpoints only if dirpath matches, which holds after a move too.
    moved_directory = shutil.move(directory, tmp_path / "moved")
    restored_callback = pl.callbacks.ModelCheckpoint(moved_directory / "best", monitor="train_loss")
    states = AtomicCheckpointIO().load_checkpoint(moved_directory / "best/last.ckpt", weights_only=True)["callbacks"]
    restored_callback.load_state_dict(states[restored_callback.state_key])
    assert set(restored_callback.best_k_models) == {str(path) for path in moved_directory.glob("best/epoch*")}
