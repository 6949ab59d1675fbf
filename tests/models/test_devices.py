"""Device and precision selection, and jobs in cluster environments."""

import gc
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from pytorch_lightning.utilities import rank_zero_only

import semshift
from semshift.errors import SemshiftError
from semshift.models.devices import resolve_trainer_settings
from semshift.models.distributed import is_worker_process
from semshift.models.fit import fit_model, load_model
from semshift.models.layers import LSTM
from semshift.models.settings import ModelSettings, TrainerSettings
from semshift.models.task import Task, cross_folds
from tests.support.samples import SMALL_MODEL, make_shifted_vectors


@pytest.fixture
def mock_accelerators(monkeypatch):
    def patch_accelerators(cuda_device_count=0, mps=False):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda_device_count > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda_device_count)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return patch_accelerators


def train_small_model(checkpoint, pruner=None, **trainer_options):
    vectors = make_shifted_vectors(40)
    task = Task(vectors, vectors, np.ones((40, 6), np.float32), cross_folds(40, 2, 0))
    fit_model(task, ModelSettings(**SMALL_MODEL), TrainerSettings(**trainer_options), 0, checkpoint, pruner=pruner)


def test_cuda_defaults_to_float32_and_mps_is_opt_in(mock_accelerators):
    mock_accelerators(4)
    assert resolve_trainer_settings(TrainerSettings(devices=-1)) == TrainerSettings("cuda", 4, precision="32-true")
    mock_accelerators(mps=True)
    assert resolve_trainer_settings(TrainerSettings()).accelerator == "cpu"
    assert resolve_trainer_settings(TrainerSettings("gpu")) == TrainerSettings("mps", precision="32-true")


@pytest.mark.parametrize(
    ("cuda_device_count", "trainer_options", "message"),
    [
        (0, {"accelerator": "gpu"}, "finds 0"),
        (0, {"devices": -1}, "finds 0"),
        (1, {"accelerator": "mps"}, "finds 0"),
        (2, {"devices": 4}, "needs 4 GPUs"),
        (0, {"precision": "16-mixed"}, "needs a GPU"),
    ],
)
def test_unavailable_device_or_precision_raises_instead_of_falling_back(
    mock_accelerators, cuda_device_count, trainer_options, message
):
    mock_accelerators(cuda_device_count)
    with pytest.raises(SemshiftError, match=message):
        resolve_trainer_settings(TrainerSettings(**trainer_options))


def test_a_missing_gpu_is_reported_before_the_text_is_read(small_job_overrides, mock_accelerators, run_main, tmp_path):
    mock_accelerators(0)
    with pytest.raises(SystemExit, match="needs 2 GPUs"):
        run_main("train", *small_job_overrides, "trainer=ddp", "trainer.devices=2", "cache_dir=cache")
    assert not (tmp_path / "cache").exists()


def test_pytorchs_lstm_gets_a_contiguous_float32_input_under_bfloat16(monkeypatch):
    """Otherwise cuDNN uses float16, oneDNN fails on AVX2, and MPS is reported to give wrong gradients."""
    recorded_inputs, forward = [], torch.nn.LSTM.forward

    def record_forward(lstm, sequence):
        recorded_inputs.append((sequence.dtype, sequence.is_contiguous(), torch.is_autocast_enabled("cpu")))
        return forward(lstm, sequence)

    monkeypatch.setattr(torch.nn.LSTM, "forward", record_forward)
    with torch.autocast("cpu", torch.bfloat16):
        LSTM(4, 5)(torch.randn(1, 3, 4).bfloat16(), 6)
    assert recorded_inputs == [(torch.float32, True, False)]


@pytest.mark.parametrize(
    "rank_environment",
    [{"NODE_RANK": "1"}, {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "3"}, {"TORCHELASTIC_RUN_ID": "a", "RANK": "1"}],
)
def test_rank_variables_apply_only_to_multiprocess_jobs(monkeypatch, rank_environment):
    for name, value in rank_environment.items():
        monkeypatch.setenv(name, value)
    assert not is_worker_process(TrainerSettings()) and is_worker_process(TrainerSettings(num_nodes=2))


def test_single_process_job_ignores_node_rank(corpus_file, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NODE_RANK", "1")
    monkeypatch.setattr(rank_zero_only, "rank", 1)
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("It waits for another node."))
    options = {"embedding": {"dim": 16}, "report": {"enabled": False}, "trainer": {"precision": "32-true"}}
    semshift.rank(corpus_file, tmp_path, model=SMALL_MODEL, **options)
    assert "val_loss" in next(tmp_path.glob("logs/*/metrics.csv")).read_text()
    assert "Device: the CPU. Precision: 32-true." in capsys.readouterr().err


def raise_with_shared_memory_status(row):
    (data,) = (instance for instance in gc.get_objects() if type(instance).__name__ == "TrajectoryData")
    raise SemshiftError(f"shared: {any(tensor.is_shared() for tensor in data.arrays)}")


@pytest.mark.slow
@pytest.mark.extended
def test_spawned_processes_ignore_node_rank_and_avoid_shared_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("NODE_RANK", "1")
    with pytest.raises(SemshiftError, match=r"^shared: False$"):
        train_small_model(tmp_path / "a.ckpt", pruner=raise_with_shared_memory_status, accelerator="cpu", devices=2)


def test_truncated_checkpoint_raises_and_is_preserved(tmp_path):
    path = tmp_path / "a.ckpt"
    train_small_model(path, precision="32-true")
    checkpoint_bytes = path.read_bytes()
    for size in (0, 3, 5000, len(checkpoint_bytes) // 2, len(checkpoint_bytes) - 10):
        path.write_bytes(checkpoint_bytes[:size])
        for open_checkpoint in (load_model, train_small_model):
            with pytest.raises(SemshiftError, match=r"a\.ckpt is truncated.*delete it"):
                open_checkpoint(path)
        assert path.stat().st_size == size


def test_kernels_run_without_a_writable_numba_cache(tmp_path):
    (tmp_path / "file").touch()
    # Restrict numba to the user cache directory, which cannot be created because its parent is a file.
    environment = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator", "XDG_CACHE_HOME": str(tmp_path / "file")}
    code = "from semshift.runtime.simd import generate_random_integer; print(generate_random_integer(1, 10))"
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment).strip().isdigit()
