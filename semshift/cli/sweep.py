"""Adds what Hydra's Optuna sweeper lacks: a study keyed by its data, resumption, pruning, and `best.yaml`."""

import math
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from optuna.trial import TrialState

from semshift.cli.config import read_config
from semshift.cli.error_handling import translate_disk_full_errors
from semshift.config import Settings, validate_config
from semshift.errors import require
from semshift.models.devices import require_devices
from semshift.models.settings import TRAINER_FLAGS
from semshift.pipeline import sweep_trial
from semshift.pipeline.finetune_encoder import compute_input_digest, run_finetuning_trial
from semshift.pipeline.source import InputSource
from semshift.runtime.progress import log_info
from semshift.storage.atomic import write_text
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.run_directory import lock_directory
from semshift.uses.settings import VERIFICATION_OPTIONS

_DATABASE_FILE = "studies.db"
# The prefixes of the options that affect a trial's value, and so identify a study. The devices do not.
_STUDY_OPTION_PREFIXES = (
    *(f"{group}." for group in ("model", "embedding", "encoder", "score", "tuning", "callbacks")),
    *(f"trainer.{flag}" for flag in ("max_epochs", *TRAINER_FLAGS.split())),
)
# The user attribute in which a requeued trial stores the number of the trial whose directory it resumes.
_RESUMED_TRIAL_ATTRIBUTE = "folder"


@contextmanager
def prepare_study(sweeper: Any, arguments: list[str]) -> Iterator[Path]:
    """Lock the study and configure `sweeper` to run its remaining trials. Write `best.yaml` on exit.

    Args:
        sweeper: The Optuna plugin's `OptunaSweeperImpl`.
        arguments: The command's overrides.

    Yields:
        The sweep directory.
    """
    config = sweeper.config
    settings, sweep_directory = read_config(Settings, config, "trial"), Path(config.hydra.sweep.dir).resolve()
    require(
        settings.needs_model or settings.is_finetuning_job, "This score uses no model, so there is nothing to sweep."
    )
    if "slurm" not in config.hydra.launcher._target_.lower():
        # Under Slurm, the trials run on other machines.
        require_devices(settings.trainer)
    sweeper.storage = sweeper.storage or _get_storage_url(sweep_directory)
    with translate_disk_full_errors(sweep_directory, Cache(settings.cache_dir).root_directory):
        data_digest = _prepare_shared_input(settings)
    study_key = _compute_study_key(
        settings, data_digest, OmegaConf.to_container(config.hydra.sweeper.params), arguments
    )
    default_prefix = "encoder" if settings.is_finetuning_job else settings.model.name
    sweeper.study_name = f"{sweeper.study_name or default_prefix}-{study_key}"
    _, sweeper.direction = settings.sweep_objective
    sweeper.custom_search_space_extender = _suggest_trial_identity
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    with lock_directory(sweep_directory / sweeper.study_name):
        study = optuna.create_study(
            storage=sweeper.storage, study_name=sweeper.study_name, direction=sweeper.direction, load_if_exists=True
        )
        if study.trials:
            # With its initial seed, the sampler would repeat the first trials.
            sweeper.sampler.reseed_rng()
        _requeue_interrupted_trials(study)
        completed_count = len(study.get_trials(states=(TrialState.COMPLETE,)))
        log_info(f"Study {study.study_name}: {completed_count} of {sweeper.n_trials} trials are done.")
        sweeper.n_trials -= completed_count
        yield sweep_directory
        _write_best_config(study, settings, sweep_directory)


def _compute_study_key(settings: Settings, data_digest: str, search_space: object, arguments: list[str]) -> str:
    overrides = sorted(argument for argument in arguments if argument.lstrip("+").startswith(_STUDY_OPTION_PREFIXES))
    # Options that cannot affect this kind of job are excluded, so that existing studies keep their keys.
    encoder = {name: value for name, value in asdict(settings.encoder).items() if name not in VERIFICATION_OPTIONS}
    groups = [asdict(settings.embedding), encoder, asdict(settings.model), asdict(settings.score)]
    if settings.is_finetuning_job:
        groups.append(asdict(settings.tuning))
    training_options = settings.trainer.flags, settings.callbacks, settings.seed
    return compute_digest(data_digest, search_space, overrides, groups, *training_options)[:12]


def _prepare_shared_input(settings: Settings) -> str:
    """Compute and cache the input that all trials share, and return its digest."""
    if settings.is_finetuning_job:
        return compute_input_digest(settings)
    source = InputSource(settings)
    source.build_embeddings()
    return source.digest


def _get_storage_url(sweep_directory: Path) -> str:
    """Return the URL of the sweep's database, with any `?` or `%` in the path escaped."""
    path = sweep_directory.resolve() / _DATABASE_FILE
    require(
        not path.exists() or _is_study_database(path),
        f"{path} is not a database of studies. Move it, or choose another hydra.sweep.dir.",
    )
    return sqlalchemy.URL.create("sqlite", database=str(path)).render_as_string()


def _is_study_database(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            tables = database.execute("select name from sqlite_master where type = 'table'").fetchall()
    except sqlite3.DatabaseError:
        return False
    return not tables or ("studies",) in tables


def _requeue_interrupted_trials(study: optuna.Study) -> None:
    """Enqueue again each trial that a killed process left running. It resumes from the checkpoint in its directory."""
    for trial in study.get_trials(states=(TrialState.RUNNING,)):
        study.tell(trial.number, state=TrialState.FAIL)
        if "trial.number" in trial.params:
            study.enqueue_trial(trial.params, {_RESUMED_TRIAL_ATTRIBUTE: trial.params["trial.number"]})


def _suggest_trial_identity(config: DictConfig, trial: optuna.Trial) -> None:
    """Pass the study's name and the trial's number as parameters, which are all that the sweeper gives to a job."""
    number = trial.user_attrs.get(_RESUMED_TRIAL_ATTRIBUTE, trial.number)
    trial.suggest_int("trial.number", number, number)
    trial.suggest_categorical("trial.study", [trial.study.study_name])


def _write_best_config(study: optuna.Study, settings: Settings, sweep_directory: Path) -> None:
    trials = study.get_trials(states=(TrialState.COMPLETE,))
    valid_trials = [trial for trial in trials if math.isfinite(trial.values[0]) and not trial.user_attrs.get("pruned")]
    require(valid_trials, "Every trial diverged. Lower model.rate.")
    select_best = max if study.direction == optuna.study.StudyDirection.MAXIMIZE else min
    best_trial = select_best(valid_trials, key=lambda trial: trial.values[0])
    overrides = OmegaConf.from_dotlist(
        [f"{name.lstrip('+')}={value}" for name, value in best_trial.params.items() if not name.startswith("trial.")]
    )
    config = asdict(validate_config(Settings, asdict(settings), OmegaConf.to_container(overrides)))
    data = config["data"]
    data |= {name: str(Path(data[name]).expanduser().absolute()) for name in ("path", "dates", "pairs") if data[name]}
    heading = f"The best of {len(trials)} trials of the study {study.study_name}: {best_trial.value:.6g}"
    text = yaml.safe_dump({"defaults": ["train", "_self_"], **config}, sort_keys=False, allow_unicode=True)
    write_text(sweep_directory / "best.yaml", f"# {heading}\n{text}")
    if settings.is_finetuning_job:
        trial_directory = sweep_directory / study.study_name / f"trial-{best_trial.params['trial.number']}"
        print(f"{heading}\nTo use this encoder:\n  semshift train encoder.model={shlex.quote(str(trial_directory))}")
    else:
        command = f"semshift train --config-dir {shlex.quote(str(sweep_directory))} --config-name best"
        print(f"{heading}\nTo rank with these settings:\n  {command}")


@dataclass
class MedianPruner:
    """Stops a trial that is worse than the median of the earlier trials after the same quarter of its epochs.

    Attributes:
        storage_url: The URL of the study's database.
        study_name: The study's name in that database.
        trial_number: The value of the trial's parameter `trial.number`.
        metric_name: The metric to compare.
        epoch_count: The number of epochs of this trial.
    """

    storage_url: str
    study_name: str
    trial_number: int
    metric_name: str
    epoch_count: int

    def __call__(self, metrics: dict[str, float]) -> bool:
        """Return whether to stop the trial, given the `metrics` of its latest epoch."""
        quarter = int(4 * metrics["epoch"] // self.epoch_count)
        previous_quarter = 4 * (metrics["epoch"] - 1) // self.epoch_count
        if quarter in (previous_quarter, 4) or self.metric_name not in metrics:
            return False
        pruner = optuna.pruners.MedianPruner(n_startup_trials=3)
        study = optuna.load_study(study_name=self.study_name, storage=self.storage_url, pruner=pruner)
        running_trials = study.get_trials(states=(TrialState.RUNNING,))
        stored_trial = next(trial for trial in running_trials if trial.params.get("trial.number") == self.trial_number)
        trial = optuna.Trial(study, stored_trial._trial_id)
        trial.report(metrics[self.metric_name], quarter)
        if should_prune := trial.should_prune():
            trial.set_user_attr("pruned", True)
        return should_prune


def run_trial(settings: Settings, run_directory: Path, trial: DictConfig) -> float:
    """Run one trial of a sweep.

    Args:
        settings: The job's settings, with the trial's parameters applied.
        run_directory: The trial's output directory.
        trial: The config's `trial` group: `study`, `number` and `prune`.

    Returns:
        The value of the sweep's objective.
    """
    hydra_config, pruner = HydraConfig.get(), None
    if trial.prune:
        metric_name, _ = settings.sweep_objective
        sweep_directory = Path(hydra_config.runtime.cwd, hydra_config.sweep.dir)
        storage_url = hydra_config.sweeper.storage or _get_storage_url(sweep_directory)
        pruner = MedianPruner(storage_url, trial.study, trial.number, metric_name, settings.epoch_count)
    run_job = run_finetuning_trial if settings.is_finetuning_job else sweep_trial.run_sweep_trial
    value = run_job(settings, run_directory, pruner)
    require(value is not None, "A sweep needs validation in the last epoch. Change the trainer's flags.")
    log_info(f"Trial {trial.number}: {value:.6g}")
    return value
