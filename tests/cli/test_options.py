"""Command-line options are parsed literally, then applied or rejected. The command runs in process."""

import errno
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import yaml

from semshift import SemshiftError
from semshift.config import Settings, build_config_layers, validate_config
from semshift.pipeline import jobs, sweep_trial


@pytest.fixture
def collect_job_settings(run_main, monkeypatch):
    """The settings of each job that `semshift train` starts."""
    started_jobs = []
    monkeypatch.setattr(jobs, "run_ranking_job", lambda settings, directory: started_jobs.append(settings))
    monkeypatch.setattr("semshift.cli.jobs._print_ranking", lambda run: None)

    def collect_settings(*arguments):
        run_main("train", *arguments)
        return started_jobs

    return collect_settings


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("peace", ["peace"]),
        ("1984", ["1984"]),
        ("[don't]", ["don't"]),
        ("[human rights, l'État,'tis]", ["human rights", "l'État", "'tis"]),
        ('[null,nan,007,1e3,true,"a, b"]', ["null", "nan", "007", "1e3", "true", "a, b"]),
        ("[]", []),
    ],
)
def test_word_lists_are_parsed_literally(collect_job_settings, text, words):
    assert collect_job_settings(f"report.words={text}")[0].report.words == words
    assert validate_config(Settings, *build_config_layers(report={"words": text})).report.words == words


def test_python_api_accepts_any_collection_of_words():
    for words in ({"war", "peace"}, np.array(["peace", "war"]), ("peace", "war")):
        assert validate_config(Settings, *build_config_layers(report={"words": words})).report.words == ["peace", "war"]


def test_mappings_and_strings_accept_any_characters(collect_job_settings):
    where_option = "data.where={id:Côte d'Ivoire, país de origen:[São Tomé,007],at:12:30,year:1990}"
    (settings,) = collect_job_settings(
        where_option, "data.boundaries=[1900,1989-11-09]", "logger=wandb", "logger.project=l'été (2)"
    )
    expected = {"id": "Côte d'Ivoire", "país de origen": ["São Tomé", "007"], "at": "12:30", "year": 1990}
    assert settings.data.where == expected and settings.data.boundaries == [1900, "1989-11-09"]
    assert settings.logger.project == "l'été (2)"


def test_multirun_splits_at_top_level_commas(collect_job_settings):
    started_jobs = collect_job_settings(
        "-m", "data=corpus", "data.path=é.csv,b (1).csv", "report.words=[don't,war],peace"
    )
    assert [(arguments.data.path, arguments.report.words) for arguments in started_jobs] == [
        (path, words) for path in ("é.csv", "b (1).csv") for words in (["don't", "war"], ["peace"])
    ]


@pytest.mark.parametrize("prefix", ["", "+"])
def test_trainer_flags_and_callbacks_accept_an_optional_plus(collect_job_settings, prefix):
    options = "trainer.max_epochs=2", "trainer.gradient_clip_val=0.5", "callbacks=early_stopping"
    (settings,) = collect_job_settings(*(prefix + option for option in options), "callbacks.early_stopping.patience=7")
    assert (settings.model.epochs, settings.trainer.flags) == (2, {"gradient_clip_val": 0.5})
    assert settings.callbacks["early_stopping"]["patience"] == 7


def test_added_option_can_be_interpolated(collect_job_settings):
    assert collect_job_settings("+size=48", "model.e1=${size}")[0].model.e1 == 48


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train -m seed=0,1 hydra.run.dir=a", "use hydra.sweep.dir"),
        ("train sweep=fast hydra.run.dir=a", "use hydra.sweep.dir"),
        ("train hydra.sweep.dir=a", "add -m"),
        ("train hydra/launcher=joblib", "add -m"),
        ("train +anything=1", "Unknown option anything"),
        ("train +hydra.anything=1", "Unknown option hydra.anything"),
        ("train +model.anything=1", "model.anything"),
        ("train +trainer.gradient_clip=1", "trainer.gradient_clip is not a flag"),
        ("train callbacks=early", "early_stopping"),
        ("train model.encoder=nowhere.Mine", "No module named 'nowhere'"),
        ("train +trial.prune=true", "set by a sweep"),
        ("train logger.project=mine", "add logger=wandb"),
        ("embed model.epochs=2", "takes no model.epochs"),
        ("embed score=paper", "takes no score"),
        ("embed report.words=peace", "takes no report.words"),
        ("evaluate run=. task=gold task.plants=5", "does not read task.plants"),
        ("evaluate run=. hydra.run.dir=a", "takes no hydra.run.dir"),
        ("train speeches.csv", "Cannot parse speeches.csv"),
        ("train model.epochs=2é", "Cannot parse model.epochs=2é"),
        ("train report.words=[peace", "has no closing ]"),
        ("train data.where=France", "{NAME:VALUE"),
        ("train data.sheet=${a", "starts an interpolation"),
    ],
)
def test_inapplicable_option_is_rejected_in_one_line(collect_job_settings, run_main, arguments, message):
    with pytest.raises(SystemExit) as exit_info:
        run_main(*arguments.split())
    assert message in exit_info.value.code and "\n" not in exit_info.value.code


def test_invalid_interpolation_from_python_is_explained():
    with pytest.raises(SemshiftError, match="starts an interpolation"):
        validate_config(Settings, *build_config_layers(data={"sheet": "${a"}))


@pytest.mark.parametrize("name", [None, "/full/disk/vectors.npy"])
def test_a_full_disk_is_named(run_main, monkeypatch, tmp_path, name):
    def raise_disk_full(settings, directory):
        raise OSError(errno.ENOSPC, "No space left on device", name)

    monkeypatch.setattr(jobs, "run_embedding_job", raise_disk_full)
    with pytest.raises(SystemExit) as exit_info:
        run_main("embed", "hydra.run.dir=run", "cache_dir=/some/cache")
    assert (
        f"Not enough disk space to write to {name or f'{tmp_path}/run, or to the cache at /some/cache'} "
        in exit_info.value.code
    )


def test_sweep_directory_may_contain_special_characters(run_main, small_job_overrides, tmp_path):
    sweep_options = (
        "sweep=fast",
        "hydra.sweeper.n_trials=1",
        "model.e1=16",
        "model.epochs=4",
        "trainer.precision=32-true",
    )
    run_main("train", *small_job_overrides, *sweep_options, "hydra.sweep.dir=why? 100%3F")
    assert [path.name for path in tmp_path.iterdir()] == ["why? 100%3F"]
    assert {"studies.db", "best.yaml"} <= {path.name for path in (tmp_path / "why? 100%3F").iterdir()}


def test_trainer_flag_choices_determine_the_study(run_main, small_job_overrides, tmp_path, monkeypatch):
    monkeypatch.setattr(
        sweep_trial, "run_sweep_trial", lambda settings, directory, pruner: settings.trainer.flags["max_steps"]
    )
    sweep_options = "sweep=fast", "hydra.sweeper.n_trials=1", "hydra.sweep.dir=."
    for choices in ((1, 2), (3, 4)):
        run_main("train", *small_job_overrides, *sweep_options, f"trainer.max_steps={choices[0]},{choices[1]}")
        assert yaml.safe_load((tmp_path / "best.yaml").read_text())["trainer"]["flags"]["max_steps"] in choices


def test_hydra_multirun_summary_does_not_overwrite_a_user_file(collect_job_settings, tmp_path):
    (tmp_path / "multirun.yaml").write_text("mine")
    collect_job_settings("-m", "seed=0", "hydra.sweep.dir=.")
    assert (tmp_path / "multirun.kept-1.yaml").read_text() == "mine"


def test_hydra_multirun_summary_is_replaced_when_it_is_unchanged(collect_job_settings, tmp_path):
    for seed in (0, 1):
        collect_job_settings("-m", f"seed={seed}", "hydra.sweep.dir=sweep")
    (path,) = tmp_path.glob("sweep/multirun*")
    hydra_config = yaml.safe_load(path.read_text())["hydra"]
    assert (hydra_config["overrides"]["task"], hydra_config["sweep"]["dir"]) == (["seed=1"], "sweep")


def test_optuna_summary_does_not_overwrite_a_user_file(run_main, small_job_overrides, tmp_path, monkeypatch):
    def run_trial(settings, directory, pruner):
        assert directory.is_relative_to(tmp_path)
        (tmp_path / "optimization_results.yaml").write_text("mine")
        return 0.5

    monkeypatch.setattr(sweep_trial, "run_sweep_trial", run_trial)
    run_main("train", *small_job_overrides, "sweep=fast", "hydra.sweeper.n_trials=1", "hydra.sweep.dir=.")
    assert (tmp_path / "optimization_results.kept-1.yaml").read_text() == "mine"
    assert yaml.safe_load((tmp_path / "optimization_results.yaml").read_text())["best_value"] == 0.5


def test_sweep_does_not_modify_an_unrelated_database(run_main, tmp_path):
    with closing(sqlite3.connect(tmp_path / "studies.db")) as database:
        database.execute("create table notes (text)")
    original_bytes = (tmp_path / "studies.db").read_bytes()
    with pytest.raises(SystemExit, match="not a database of studies"):
        run_main("train", "sweep=fast", "hydra.sweep.dir=.")
    assert (tmp_path / "studies.db").read_bytes() == original_bytes
