"""Lightning integration: Trainer flags, callbacks, checkpoints and custom modules."""

import inspect
import re
import shlex
import sys
import zipfile

import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger

import semshift
from semshift.config import Settings, build_config_layers, validate_config
from semshift.errors import SemshiftError
from semshift.models.fit import fit_model, load_model, predict_folds
from semshift.models.modules import Joint
from semshift.models.settings import TRAINER_FLAGS, ModelSettings, TrainerSettings
from semshift.models.task import Task, cross_folds
from semshift.storage.journal import JOURNAL_FILE
from tests.support.processes import run_command
from tests.support.samples import REPOSITORY_ROOT, SMALL_MODEL, make_shifted_vectors

MODELS_PAGE = (REPOSITORY_ROOT / "docs/models.md").read_text()
VECTORS = make_shifted_vectors(120)
TASK = Task(VECTORS, VECTORS, np.ones((120, 6), np.float32), cross_folds(120, 2, 0))
SMALL_RUN_OPTIONS = {"model": SMALL_MODEL, "embedding": {"dim": 16}, "report": {"enabled": False}}


def train_model(path, callbacks=None, loggers=None, model=None, task=TASK, **flags):
    settings = validate_config(
        Settings, *build_config_layers(model=SMALL_MODEL | (model or {}), trainer={"precision": "32-true"} | flags)
    )
    fit_model(task, settings.model, settings.trainer, 0, path, loggers, callbacks=callbacks)
    return load_model(path)


def test_the_transformer_ranks_under_flags_and_a_callback(small_job_overrides, run_main, tmp_path, capsys):
    options = re.search(r"semshift train (model=transformer.*)", MODELS_PAGE)[1].split()
    run_main("train", *small_job_overrides, *options, "hydra.run.dir=run")
    assert "Training the transformer" in "".join(capsys.readouterr())
    run = semshift.load(tmp_path / "run")
    assert [row["epoch"] for row in run.metrics["history"]] == [1, 2]
    assert set(run.ranking["word"][:2]) == {"shifter", "visitor"}
    checkpoint = torch.load(run.directory / "checkpoints/last.ckpt", weights_only=True)
    assert any("self_attn" in name for name in checkpoint["state_dict"])
    assert any("EarlyStopping" in name for name in checkpoint["callbacks"])


def test_the_transformer_learns_from_wider_inputs(tmp_path):
    wide_task = Task(np.concatenate([VECTORS, VECTORS], 2), VECTORS, TASK.weights, TASK.folds)
    model = {"name": "transformer", "task": "predictor", "e1": 32, "epochs": 25, "rate": 0.02}
    assert train_model(tmp_path / "a.ckpt", model=model, task=wide_task).history[-1]["val_cosine"] > 0.4


def test_every_flag_of_the_trainer_is_known():
    managed_arguments = {"logger", "callbacks", "plugins", "model_registry", *vars(TrainerSettings())}
    assert set(TRAINER_FLAGS.split()) == set(inspect.signature(pl.Trainer).parameters) - managed_arguments


@pytest.mark.parametrize(
    ("flags", "expected_validation_flags"),
    [
        ({"check_val_every_n_epoch": 2}, [False, True, False]),
        ({"limit_val_batches": 0}, [False] * 3),
        ({"val_check_interval": 0.5, "num_sanity_val_steps": 1, "enable_progress_bar": True}, [True] * 3),
        ({"max_steps": 4}, [True] * 2),
        ({"fast_dev_run": True}, [True]),
    ],
)
def test_history_reflects_loop_control_flags(tmp_path, flags, expected_validation_flags):
    history = train_model(tmp_path / "a.ckpt", **flags).history
    assert [row["val_loss"] is not None for row in history] == expected_validation_flags


def test_gradients_are_clipped_under_mixed_precision(tmp_path):
    norms = []

    def record_gradient_norm(trainer, module, *batch):
        norms.append(
            torch.nn.utils.get_total_norm(
                [parameter.grad for parameter in module.parameters() if parameter.requires_grad]
            ).item()
        )

    callbacks = {"watch": LambdaCallback(on_train_batch_end=record_gradient_norm)}
    train_model(tmp_path / "a.ckpt", callbacks, gradient_clip_val=0.001, precision="bf16-mixed")
    assert norms == pytest.approx([0.001] * 6, rel=0.01)


def test_early_stopping_state_persists_across_resumes(tmp_path):
    def create_stopping_callbacks(**extra_callbacks):
        return {"stop": EarlyStopping("val_loss", min_delta=9, patience=3), **extra_callbacks}

    def raise_interrupt(trainer, module):
        if trainer.current_epoch == 2:
            raise KeyboardInterrupt

    uninterrupted_model = train_model(tmp_path / "a.ckpt", create_stopping_callbacks(), max_epochs=20)
    with pytest.raises(KeyboardInterrupt):
        train_model(
            tmp_path / "b.ckpt",
            create_stopping_callbacks(interrupt=LambdaCallback(on_train_epoch_start=raise_interrupt)),
            max_epochs=20,
        )
    for _ in range(2):
        resumed_model = train_model(tmp_path / "b.ckpt", create_stopping_callbacks(), max_epochs=20)
        assert resumed_model.history == uninterrupted_model.history and len(resumed_model.history) == 4
        assert np.array_equal(predict_folds(resumed_model, TASK), predict_folds(uninterrupted_model, TASK))


def test_checkpoints_and_logs_do_not_overwrite_user_files(tmp_path):
    user_paths = [tmp_path / name for name in ("epoch=0.ckpt", "logs/version_0/metrics.csv")]
    for path in user_paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    (tmp_path / JOURNAL_FILE).touch()
    callbacks = {"each": ModelCheckpoint(tmp_path, "{epoch}", enable_version_counter=False)}
    with pytest.raises(SemshiftError, match="already exists"):
        train_model(tmp_path / "a.ckpt", callbacks, [CSVLogger(tmp_path, "logs")])
    assert [path.read_text() for path in user_paths] == ["mine"] * 2
    train_model(tmp_path / "b.ckpt", {"each": ModelCheckpoint(tmp_path, "{epoch}")})
    assert sorted(path.name for path in tmp_path.glob("epoch*")) == ["epoch=0.ckpt", "epoch=2.ckpt"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gradient_clip_val": "high"}, "gradient_clip_val"),
        ({"strategy": "fsdp"}, "needs torchrun"),
        ({"enable_checkpointing": False}, "enable_checkpointing"),
        ({"callbacks": {"a": {"patience": 2}}}, "callbacks.a needs a _target_"),
        ({"callbacks": {"a": {"_target_": "pathlib.Path"}}}, "not a subclass of Callback"),
        ({"callbacks": {"a": {"_target_": "pytorch_lightning.callbacks.Timer", "hours": 1}}}, "'hours'"),
        ({"callbacks": {"a": EarlyStopping("loss")}}, "monitor=loss is not one of: train_loss"),
        ({"callbacks": {"a": ModelCheckpoint(save_last="link")}}, "save_last=link"),
        ({"model": {"module": "semshift.models.modules.Predictor"}}, "not a subclass of Joint"),
        ({"model": {"name": "transformer", "e1": 18}}, "multiple of model.options.heads"),
    ],
)
def test_invalid_training_options_are_named(tmp_path, options, message):
    with pytest.raises(SemshiftError, match=message):
        train_model(tmp_path / "a.ckpt", **options)


def test_python_api_accepts_callback_presets_configs_and_objects(corpus_file):
    stopping_callbacks = []
    recording_callback = LambdaCallback(
        on_fit_end=lambda trainer, module: stopping_callbacks.extend(trainer.early_stopping_callbacks)
    )
    rate_monitor_config = {"_target_": "pytorch_lightning.callbacks.LearningRateMonitor"}
    trainer = {"max_epochs": 2, "log_every_n_steps": 1}
    run = semshift.rank(
        corpus_file,
        trainer=trainer,
        callbacks=["early_stopping", rate_monitor_config, recording_callback],
        **SMALL_RUN_OPTIONS,
    )
    assert [callback.patience for callback in stopping_callbacks] == [3]
    assert ["lr-Adam" in row for row in run.metrics["history"]] == [True, True]


@pytest.mark.slow
@pytest.mark.extended
def test_the_documented_examples_run_and_a_stored_run_imports_nothing(corpus_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    callback_example, custom_module_code, trainer_example = re.findall(r"```python\n(.*?)```", MODELS_PAGE, re.DOTALL)
    (tmp_path / "speeches.csv").write_bytes(corpus_file.read_bytes())
    namespace = {}
    exec(callback_example + trainer_example, namespace)
    assert (
        namespace["future"].shape == (namespace["words"], 4, 100)
        and "val_loss" in namespace["trainer"].callback_metrics
    )

    (tmp_path / "my_models.py").write_text(custom_module_code)
    options = shlex.split(re.search(r"PYTHONPATH=\. semshift (.*)", MODELS_PAGE)[1])
    data = "data=corpus", "data.path=speeches.csv", "model.epochs=1", "report.enabled=false", "hydra.run.dir=run"
    run_command(*options, *data, cwd=tmp_path)
    run, checkpoint = semshift.load("run"), tmp_path / "run/checkpoints/last.ckpt"
    assert run.explain("shifter").passages.after
    for load_checkpoint in (lambda: load_model(checkpoint), lambda: Joint.load_from_checkpoint(checkpoint)):
        with pytest.raises(SemshiftError, match="not imported"):
            load_checkpoint()
    assert "my_models" not in sys.modules
    model_class = __import__("my_models").DecayingJoint
    model = load_model(checkpoint)
    assert type(model) is model_class and model.networks[0].encoder.gru.num_layers == 2
    del sys.modules["my_models"]


def test_a_checkpoint_of_format_1_loads_and_counts_as_finished(tmp_path):
    zipfile.ZipFile(REPOSITORY_ROOT / "tests/stored/format1.zip").extractall(tmp_path)
    path = tmp_path / "checkpoints/last.ckpt"
    original_bytes, stored_model = path.read_bytes(), Joint.load_from_checkpoint(path)
    assert np.array_equal(
        stored_model.predict_trajectories(VECTORS, 1), load_model(path).predict_trajectories(VECTORS, 1)
    )
    fit_model(TASK, ModelSettings(**vars(stored_model.settings) | {"epochs": 5}), TrainerSettings(), 0, path)
    assert path.read_bytes() == original_bytes
