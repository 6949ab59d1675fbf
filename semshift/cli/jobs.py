"""The job function of each Hydra command: validates the config, calls the library, and prints the result."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from semshift.cli.arguments import extract_option_names
from semshift.cli.config import read_config
from semshift.cli.error_handling import translate_disk_full_errors
from semshift.config import LoggerSettings, Settings
from semshift.errors import require
from semshift.evaluation.settings import EvaluationSettings
from semshift.models.devices import require_devices
from semshift.models.distributed import is_launched_per_device, is_worker_process
from semshift.storage.cache import Cache

if TYPE_CHECKING:
    from semshift.reporting.run import Run

DISPLAYED_WORD_COUNT = 20
RANKING_DISPLAY_COLUMNS = "rank word kind score earlier_share new_share count change_period q_value confounded_by"
USER_TERM_DISPLAY_COLUMNS = (
    "word uses kind own_q_value earlier_share new_share new_share_low new_share_high change_period rank"
)


@contextmanager
def _prepare_job(config: DictConfig, *extra_keys: str) -> Iterator[tuple[Settings, Path]]:
    """Yield the job's settings and run directory. `extra_keys` is as for `read_config`."""
    settings, hydra_config = read_config(Settings, config, *extra_keys), HydraConfig.get()
    _reject_unused_logger_options(settings.logger)
    if hydra_config.mode == RunMode.MULTIRUN and not settings.logger.group:
        group = config.trial.study if "trial" in config else "/".join(Path(hydra_config.sweep.dir).parts[-2:])
        settings.logger = replace(settings.logger, group=group)
    if settings.trainer.num_nodes > 1 or is_launched_per_device(settings.trainer):
        require(
            "hydra.run.dir" in extract_option_names(hydra_config.overrides.hydra) and hydra_config.mode == RunMode.RUN,
            "A job that is launched once per node or device takes no -m, and needs one hydra.run.dir on a shared disk.",
        )
    run_directory = Path(hydra_config.runtime.output_dir)
    with translate_disk_full_errors(run_directory, Cache(settings.cache_dir).root_directory):
        yield settings, run_directory


def _reject_unused_logger_options(logger: LoggerSettings) -> None:
    options = extract_option_names(HydraConfig.get().overrides.task)
    if not logger.uses_wandb and not {"logger", "logger.name"} & set(options):
        for option in options:
            require(not option.startswith("logger."), f"{option} is for Weights & Biases, so add logger=wandb.")


def run_train_job(config: DictConfig) -> float | None:
    """Run one job of `semshift train`. Return the objective's value if the job is a trial of a sweep."""
    from semshift.pipeline import jobs

    with _prepare_job(config, "trial") as (settings, run_directory):
        if "trial" in config:
            from semshift.cli.sweep import run_trial

            return run_trial(settings, run_directory, config.trial)
        if settings.is_finetuning_job:
            _finetune_encoder(settings, run_directory)
            return None
        run = jobs.run_ranking_job(settings, run_directory)
    if not is_worker_process(settings.trainer):
        _print_ranking(run)
    return None


def _finetune_encoder(settings: Settings, run_directory: Path) -> None:
    from semshift.pipeline.finetune_encoder import run_finetuning
    from semshift.reporting.terminal import print_message, print_table

    if history := run_finetuning(settings, run_directory):
        print_table(pl.DataFrame(history), "Tuning")
        print_message(f"To use this encoder: semshift train encoder.model={shlex.quote(str(run_directory))}")
        print_message(f"Run directory: {run_directory}")


def _print_ranking(run: "Run") -> None:
    from semshift.analysis.explanation_text import describe_verification
    from semshift.reporting.terminal import print_message, print_table

    top_rows = _select_columns(run.ranking.head(DISPLAYED_WORD_COUNT), RANKING_DISPLAY_COLUMNS)
    non_empty_columns = [column.name for column in top_rows if column.null_count() < len(top_rows)]
    print_table(top_rows.select(non_empty_columns), "Most changed words")
    if run.settings.words:
        user_terms = _select_columns(run.own_terms(), USER_TERM_DISPLAY_COLUMNS)
        print_table(user_terms, "Your terms (words.csv)")
    if "mean_rank" in run.metrics:
        recalls = "  ".join(f"Rec@{k} {run.metrics[f'recall_at_{k}']:.2f}" for k in (5, 10, 50))
        print_message(f"mu_r {run.metrics['mean_rank']:.2f}  {recalls}")
    for sentence in describe_verification(run)[-1:]:
        print_message(sentence)
    report_hint = " Open report.html for the evidence." if run.settings.report.enabled else ""
    print_message(f"Ranked {len(run.ranking):,} words.{report_hint}")
    print_message(f"Run directory: {run.directory}")


def _select_columns(table: pl.DataFrame, column_names: str) -> pl.DataFrame:
    return table.select(pl.selectors.by_name(column_names.split(), require_all=False))


def run_embed_job(config: DictConfig) -> None:
    """Run one job of `semshift embed`."""
    from semshift.pipeline import jobs
    from semshift.reporting.terminal import print_message

    with _prepare_job(config, "only_period") as (settings, run_directory):
        if config.only_period is not None:
            jobs.embed_period(settings, config.only_period)
            print_message(f"Period {config.only_period} is in the cache.")
            return
        run = jobs.run_embedding_job(settings, run_directory)
    print_message(f"Wrote {len(run.periods)} periods' vectors to {run.directory / 'vectors'}")
    print_message(f"Run directory: {run.directory}")


def run_inspect_job(config: DictConfig) -> None:
    """Run one job of `semshift inspect`."""
    from semshift.cli.inspection import InspectSettings, inspect_corpus

    settings = read_config(InspectSettings, config)
    inspect_corpus(settings.data, Cache(settings.cache_dir))


def run_evaluate_job(config: DictConfig) -> None:
    """Run one job of `semshift evaluate`."""
    from semshift.evaluation.tasks import run_task
    from semshift.reporting.terminal import print_message, print_table

    settings = read_config(EvaluationSettings, config)
    _reject_unused_logger_options(settings.logger)
    require_devices(settings.trainer)
    with translate_disk_full_errors(settings.run, Cache(settings.cache_dir).root_directory):
        result = run_task(settings)
    print_table(result.table.select(result.display_columns or result.table.columns), settings.task.name)
    for message in result.summary.get("notes", []):
        print_message(message)
    print_message(f"Results: {result.path}")
