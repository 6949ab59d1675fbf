"""A run's settings for display: only the options that applied, and no local directory paths."""

import re
from dataclasses import asdict
from pathlib import PureWindowsPath
from typing import Any

from semshift.config import Settings
from semshift.embeddings.capabilities import METHOD_SPECIFIC_OPTIONS

_MAIN_OPTIONS = {
    "data": ("period",),
    "embedding": ("dim", "window", "min_count"),
    "model": ("epochs",),
    "score": ("min_uses", "drift"),
}
_PATH_OPTIONS = "path", "dates"
_PATH_PREFIX_PATTERN = re.compile(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]")


def get_run_title(settings: Settings) -> str:
    """Return the report's title: the name of a built-in dataset, or the input's file name."""
    return settings.data.kind.title or _get_file_name(settings.data.path or "") or "A corpus"


def format_effective_settings(settings: Settings) -> dict[str, list[str]]:
    """Format the main options, and any that differ from their defaults, as command-line overrides.

    Returns:
        Overrides such as `data.period=10`, by config group. The seed is under `run`.
    """
    run_settings, defaults, overrides_by_group = asdict(settings), asdict(Settings()), {}
    for group in _list_used_groups(settings):
        options, unused_options = run_settings[group], _find_unused_options(settings, group)
        overrides_by_group[group] = [f"{group}={options.pop('name')}"] if "name" in options else []
        for name, value in options.items():
            if name not in unused_options and (name in _MAIN_OPTIONS.get(group, ()) or value != defaults[group][name]):
                overrides_by_group[group].append(
                    f"{group}.{name}={_format_option_value(_get_file_name(value) if name in _PATH_OPTIONS else value)}"
                )
    return {group: options for group, options in overrides_by_group.items() if options} | {
        "run": [f"seed={settings.seed}"]
    }


def _list_used_groups(settings: Settings) -> list[str]:
    has_text = settings.data.is_text
    is_used_by_group = {
        "data": True,
        "terms": has_text,
        "embedding": has_text,
        "encoder": has_text,
        "model": settings.needs_model,
        "score": True,
        "senses": has_text,
    }
    return [group for group, is_used in is_used_by_group.items() if is_used]


def _find_unused_options(settings: Settings, group: str) -> set[str]:
    data_settings = settings.data
    if group == "data" and (
        not data_settings.is_text or data_settings.boundaries or data_settings.equal_periods or data_settings.groups
    ):
        return {"period"}
    if group == "embedding":
        return {"threads", *METHOD_SPECIFIC_OPTIONS} - set(settings.embedding.capabilities.options)
    if group == "score":
        unused_options = set() if settings.scorer_capabilities.removes_shared_drift else {"drift"}
        return unused_options if data_settings.is_text else unused_options | {"min_uses"}
    return set()


def _format_option_value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_format_option_value, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{_format_option_value(item)}" for name, item in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return _get_file_name(value) if isinstance(value, str) and _PATH_PREFIX_PATTERN.match(value) else str(value)


def _get_file_name(path: str) -> str:
    # PureWindowsPath accepts both forward slashes and backslashes.
    return PureWindowsPath(path).name


def strip_input_directories(text: str, settings: Settings) -> str:
    """Remove the directories of `data.path` and `data.dates` from `text`, which can contain full paths."""
    for path in filter(None, (settings.data.path, settings.data.dates)):
        literal_prefix = re.split(r"[*?]", path.rstrip("/\\"))[0]
        directory = re.sub(r"[^/\\]*$", "", literal_prefix)
        text = text.replace(directory, "") if len(directory) > 1 else text
    return text
