"""Passes a command's arguments to Hydra, which composes the config and starts the jobs."""

import os
import sys
from dataclasses import asdict
from functools import partial

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, OverrideParseException
from omegaconf import OmegaConf
from omegaconf.errors import GrammarParseError, OmegaConfBaseException

from semshift.cli import jobs
from semshift.cli.arguments import extract_option_names, quote_argument, require_applicable_options
from semshift.cli.error_handling import exit_on_user_error
from semshift.config import PRESETS_DIRECTORY, Settings, format_config_error
from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError
from semshift.evaluation.settings import EvaluationSettings

_TRUSTED_TARGETS = ["semshift.cli.*", "hydra_plugins.*", "optuna.samplers.*", "logging.*"]
_JOB_FUNCTIONS = {
    "train": jobs.run_train_job,
    "embed": jobs.run_embed_job,
    "inspect": jobs.run_inspect_job,
    "evaluate": jobs.run_evaluate_job,
}


def launch_hydra_command(command: str, arguments: list[str]) -> None:
    """Run the job or jobs of one command.

    Args:
        command: `train`, `embed`, `inspect` or `evaluate`. Its primary config is `conf/COMMAND.yaml`.
        arguments: Hydra's overrides and flags.
    """
    _register_configs(command)
    is_multirun = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    if not is_multirun and "sweep" in extract_option_names(arguments) and "sweep=null" not in arguments:
        is_dry_run = any(argument.startswith(("--cfg", "--info")) for argument in arguments)
        arguments, is_multirun = arguments if is_dry_run else ["-m", *arguments], True
    require_applicable_options(command, arguments, is_multirun)
    schema = EvaluationSettings if command == "evaluate" else Settings
    sys.argv[1:] = [quote_argument(argument, schema, is_multirun) for argument in arguments]
    # Exceptions then propagate to the caller, which distinguishes invalid input from a bug.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    # A single job exits on a user error before Hydra can extend the message. In a multirun, it raises.
    run_job = _JOB_FUNCTIONS[command] if is_multirun else exit_on_user_error()(_JOB_FUNCTIONS[command])
    try:
        hydra.main(str(PRESETS_DIRECTORY / "conf"), command, execution_whitelist=_TRUSTED_TARGETS)(run_job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise SemshiftError(_format_hydra_error(error) + " (See --help.)") from None


def _register_configs(command: str) -> None:
    store_config = partial(ConfigStore.instance().store, replace=True)
    # Defaults are stored as plain dicts, so that a command can add keys. `validate_config` checks the types.
    if command == "evaluate":
        store_config("evaluation_schema", asdict(EvaluationSettings()))
    store_config("run_schema", asdict(Settings()))
    store_config("embed_schema", asdict(Settings()) | {"only_period": None})
    store_config("inspect_schema", {"data": asdict(DataSettings()), "cache_dir": None})
    for path in (PRESETS_DIRECTORY / "sweeps").glob("*.yaml"):
        store_config(path.stem, OmegaConf.load(path), group="sweep", package="_global_")


def _format_hydra_error(error: BaseException) -> str:
    if isinstance(error, OverrideParseException):
        return f"Cannot parse {error.override}. Write OPTION=VALUE, and quote a value that has special characters."
    for exception in (error, error.__cause__):
        if isinstance(exception, GrammarParseError):
            return format_config_error(exception)
    message = str(error)
    for section_start in ("Config search path", "To append to your config", "See https://", "    full_key"):
        message = message.partition(section_start)[0]
    cause_lines = str(error.__cause__ or "").splitlines()[:1]
    return " ".join(" ".join([message, *(line for line in cause_lines if line not in message)]).split())
