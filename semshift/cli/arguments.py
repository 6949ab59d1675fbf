"""Validates a command's arguments, and quotes their values so that Hydra parses them literally."""

import re

from hydra.conf import HydraConf
from hydra.core.override_parser.types import Quote, QuotedString

from semshift.config import RANKING_GROUPS, get_accepted_types
from semshift.errors import require
from semshift.option_parsing import is_quoted, split_outside_brackets
from semshift.registry import INPUT_KINDS

_OVERRIDE_PATTERN = re.compile(r"(?P<prefix>[+~]*)(?P<option>\w[\w./@-]*)=(?P<value>.*)", re.DOTALL)
_PATH_OPTION_PATTERN = re.compile(r"hydra\.\w+\.dir|hydra\.sweeper\.storage")
_MULTIRUN_OPTION_PATTERN = re.compile(r"hydra[./](sweep|launcher).*")
_HYDRA_FUNCTION_PATTERN = re.compile(
    r"(choice|range|interval|tag|sort|shuffle|glob|extend_list|str|int|float|bool)\(.*\)"
)


def extract_option_names(arguments: list[str]) -> list[str]:
    """Return the name in each argument of the form `OPTION=VALUE`."""
    return [match["option"] for argument in arguments if (match := _OVERRIDE_PATTERN.fullmatch(argument))]


def require_applicable_options(command: str, arguments: list[str], is_multirun: bool) -> None:
    """Raise `SemshiftError` for an option that the command would ignore.

    Args:
        command: `train`, `embed`, `inspect` or `evaluate`.
        arguments: The command's arguments.
        is_multirun: Whether the command starts several jobs.
    """
    options = extract_option_names(arguments)
    for option in options:
        if option == "hydra.run.dir":
            require(command != "evaluate", "semshift evaluate writes into run=RUN, and takes no hydra.run.dir.")
            require(not is_multirun, "hydra.run.dir is for a single job. With -m or sweep=, use hydra.sweep.dir.")
            require("only_period" not in options, "only_period writes only to the cache, and takes no hydra.run.dir.")
            require(command != "inspect", "semshift inspect writes no run: drop hydra.run.dir.")
        require(
            is_multirun or not _MULTIRUN_OPTION_PATTERN.fullmatch(option),
            f"{option} is for several jobs, so add -m. A single job's directory is hydra.run.dir.",
        )
        group, *keys = option.split(".")
        require(group != "hydra" or not keys or keys[0] in HydraConf.__annotations__, f"Unknown option {option}.")
        require(group != "trial" or ("sweep" in options and option == "trial.prune"), f"{option} is set by a sweep.")
        # The scorer determines whether the UK Web Archive's vectors are aligned.
        if command == "embed" and not (option == "score" and _selects_paper_data(arguments)):
            require(
                group not in (*RANKING_GROUPS, "sweep"),
                f"semshift embed does not rank, so it takes no {option}. Remove it, or use semshift train.",
            )


def _selects_paper_data(arguments: list[str]) -> bool:
    return any(
        f"data={name}" in arguments and INPUT_KINDS.resolve(name).has_paper_split for name in INPUT_KINDS.built_ins
    )


def quote_argument(argument: str, schema: type, is_multirun: bool) -> str:
    """Quote the value of an option that accepts a string, a list or a mapping.

    Hydra's grammar accepts apostrophes, accents and brackets only in quotes, and parses `007` and `nan` as numbers.
    These values therefore pass through Hydra as strings, and `validate_config` parses the lists and mappings.

    Args:
        argument: One command-line argument.
        schema: The settings dataclass that declares the options' types.
        is_multirun: Whether a top-level comma separates the values of different jobs.

    Returns:
        The argument to pass to Hydra.
    """
    match = _OVERRIDE_PATTERN.fullmatch(argument)
    if not match or _HYDRA_FUNCTION_PATTERN.fullmatch(match["value"]):
        return argument
    prefix, option, value = match.groups()
    if option == "callbacks" or option.startswith("trainer."):
        # Users write these with and without a plus sign, and Hydra accepts only one of the two forms.
        return f"{'' if option == 'callbacks' else '++'}{option}={value}"
    accepted_types = {str} if _PATH_OPTION_PATTERN.fullmatch(option) else get_accepted_types(schema, option)
    if not accepted_types & {str, list, dict} or int in accepted_types:
        return argument
    values = split_outside_brackets(value, ",") if is_multirun else [value]
    return f"{prefix}{option}={','.join(map(_quote_value, values))}"


def _quote_value(value: str) -> str:
    return value if value == "null" or is_quoted(value) else QuotedString(value, Quote.single).with_quotes()
