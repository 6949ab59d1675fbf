"""Parity of a CUDA device with the CPU."""

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import semshift
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.inference import InferenceEngine
from tests.support.encoders import make_tagged_table, write_tiny_model
from tests.support.processes import run_command
from tests.support.samples import SMALL_MODEL

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]
ACCELERATORS = "cpu", "cuda"


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    return str(write_tiny_model(tmp_path_factory.mktemp("tiny")))


def test_the_embeddings_agree(model_path):
    passages = [("a b c d e f g ", "sea", " h i j"), ("the ", "shifter", " of war."), ("", "of", "")]
    engines = [InferenceEngine(EncoderSettings(model=model_path), on_cpu=name == "cpu") for name in ACCELERATORS]
    expected, actual = (engine.predict(passages).embeddings for engine in engines)
    assert tuple(engine.device for engine in engines) == ACCELERATORS and (expected * actual).sum(1).min() > 0.999


def test_the_sequence_model_trains_to_the_same_loss(ukwa_directory):
    losses = [
        semshift.rank(
            ukwa_directory, data="ukwa", model=SMALL_MODEL, trainer={"accelerator": name, "precision": "32-true"}
        ).metrics["history"][-1]["train_loss"]
        for name in ACCELERATORS
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


def test_tuning_reaches_the_same_accuracy(model_path, tmp_path):
    make_tagged_table().write_csv(tmp_path / "tagged.csv")
    tuning = {"epochs": 3, "rank": 4, "dim": 8, "held_out": 0.2, "rate": 0.01, "batch_pieces": 600}
    for name in ACCELERATORS:
        options = {"encoder": {"model": model_path}, "tuning": tuning, "trainer": {"accelerator": name}}
        semshift.tune(tmp_path / "tagged.csv", tmp_path / name, **options)
    expected, actual = (pl.read_json(tmp_path / name / "metrics.json")["val_auc"].item() for name in ACCELERATORS)
    assert actual == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("options", [["trainer.accelerator=cuda"], ["trainer=ddp"]])
def test_the_job_gives_the_same_senses(small_job_overrides, model_path, tmp_path, options):
    arguments = "train", *small_job_overrides, "encoder=senses", f"encoder.model={model_path}", "encoder.weight=1"
    for name, trainer_options in ("cpu", ["trainer=cpu"]), ("gpu", options):
        # Each job has its own cache, which would otherwise supply the CPU's embeddings.
        run_command(*arguments, *trainer_options, f"cache_dir=cache_{name}", f"hydra.run.dir={name}", cwd=tmp_path)
    expected, actual = (semshift.load(tmp_path / name) for name in ("cpu", "gpu"))
    assert set(actual.ranking["word"][:2]) == set(expected.ranking["word"][:2]) == {"shifter", "visitor"}
    assert adjusted_rand_score(*(run.concordance("shifter")["sense"] for run in (expected, actual))) > 0.9
    shifts = [run.ranking.filter(word="shifter")["sense_change"].item() for run in (expected, actual)]
    np.testing.assert_allclose(*shifts, rtol=0.1)
