"""Macros that generate the reference pages for the options and the commands from the code."""

import inspect
import io
import json
import os
from contextlib import redirect_stdout, suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import griffe
import yaml

from semshift.cli.main import main
from semshift.config import PRESETS_DIRECTORY, Settings
from semshift.evaluation.settings import EvaluationSettings

HELP_WIDTH = 100


class Option(NamedTuple):
    """One row of the options page."""

    key: str
    default: Any
    description: str


def parse_attribute_descriptions(settings_class: type) -> dict[str, str]:
    """Return the entries in the `Attributes:` section of the docstring of `settings_class`, by name."""
    sections = griffe.Docstring(inspect.getdoc(settings_class) or "").parse("google", warnings=False)
    return {
        attribute.name: " ".join(attribute.description.split())
        for section in sections
        if section.kind is griffe.DocstringSectionKind.attributes
        for attribute in section.value
    }


def collect_options(settings: Any, prefix: str = "") -> list[Option]:
    """List the options of a settings dataclass and of its nested groups.

    Args:
        settings: An instance that holds the defaults.
        prefix: The dotted key of `settings`, with a trailing dot.

    Raises:
        ValueError: An option has no description, or a description has no option.
    """
    descriptions = parse_attribute_descriptions(type(settings))
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    undescribed_names = [name for name, value in values.items() if not (is_dataclass(value) or descriptions.get(name))]
    unknown_names = [name for name in descriptions if name not in values]
    if undescribed_names or unknown_names:
        raise ValueError(
            f"The Attributes section of {type(settings).__name__} does not match its fields. "
            f"Not described: {undescribed_names}. Not fields: {unknown_names}."
        )
    options = []
    for name, value in values.items():
        if is_dataclass(value):
            options += collect_options(value, f"{prefix}{name}.")
        else:
            options.append(Option(prefix + name, value, descriptions[name]))
    return options


def format_value(value: Any) -> str:
    """Format `value` as it is typed on the command line."""
    return value if isinstance(value, str) else json.dumps(value)


def format_overrides(config: dict[str, Any], prefix: str = "") -> list[str]:
    """Flatten a nested config into `key=value` code spans."""
    overrides = []
    for name, value in config.items():
        if isinstance(value, dict):
            overrides += format_overrides(value, f"{prefix}{name}.")
        else:
            overrides.append(f"`{prefix}{name}={format_value(value)}`")
    return overrides


def format_preset(path: Path) -> str:
    """Format a preset's name, with the values that it sets other than its group's `name`."""
    group, config = path.parent.name, yaml.safe_load(path.read_text(encoding="utf-8"))
    selected_presets = {
        key.removeprefix("override /"): value for entry in config.pop("defaults", []) for key, value in entry.items()
    }
    config.get(group, {}).pop("name", None)
    overrides = ", ".join(format_overrides(selected_presets) + format_overrides(config))
    return f"`{group}={path.stem}`" + (f" (sets {overrides})" if overrides else "")


def format_option_table(options: list[Option]) -> str:
    """Format `options` as a Markdown table."""
    rows = [f"| `{key}` | `{format_value(default)}` | {description} |" for key, default, description in options]
    return "\n".join(["| Option | Default | Description |", "|---|---|---|", *rows])


def render_options() -> str:
    """Render a section for the top-level options and one for each group, with its presets."""
    # Both schemas have `trainer`, `logger` and `cache_dir`. The descriptions in `Settings` take precedence.
    options = {option.key: option for option in collect_options(Settings())}
    for option in collect_options(EvaluationSettings()):
        options.setdefault(option.key, option)
    options_by_group: dict[str, list[Option]] = {"": []}
    for key, option in options.items():
        options_by_group.setdefault(key.rpartition(".")[0], []).append(option)
    blocks = []
    for group, group_options in options_by_group.items():
        blocks.append(f"## {group or 'Top level'}")
        if preset_paths := sorted((PRESETS_DIRECTORY / "conf").glob(f"{group or 'callbacks'}/*.yaml")):
            blocks.append(f"Presets: {', '.join(map(format_preset, preset_paths))}.")
        blocks.append(format_option_table(group_options))
    return "\n\n".join(blocks)


def render_help(*command: str) -> str:
    """Render the output of `semshift COMMAND --help` as a code block."""
    environment = {"COLUMNS": str(HELP_WIDTH), "PYTHON_COLORS": "0"}
    with patch.dict(os.environ, environment), redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        main([*command, "--help"])
    return f"```text\n{output.getvalue().rstrip()}\n```"


def define_env(env: Any) -> None:
    """Register the macros. Zensical calls this function by its name."""
    env.macro(render_options)
    env.macro(render_help)
