"""Converts stored settings and checkpoints to their current keys and class paths, in memory."""

import json
from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import Any

from semshift.errors import require

CHECKPOINT_FORMAT = 2

# A setting's or group's old dotted key, and its new key or None if it was removed. Applied in order to everything that
# is loaded, whatever its format, so an old key must never be given a new meaning.
RENAMED_SETTINGS: dict[str, str | None] = dict.fromkeys(
    f"{group}.{name}"
    for group, names in {
        "senses": "distinct folds shrinkage z apart further_apart prior_uses steady_apart surroundings_apart",
        "tuning": "memory translated",
        "score": "new_quantile clear_z least_breadth breadth_power phrase_breadth",
    }.items()
    for name in names.split()
)
# A class's old dotted path, and its current one. Applied to every string value in stored settings.
MOVED_CLASSES: dict[str, str] = {
    "semshift.scoring.paper.CosineScorer": "semshift.scoring.baselines.CosineScorer",
    "semshift.scoring.paper.PaperScorer": "semshift.scoring.baselines.PaperScorer",
}


def migrate_settings(record: dict[str, Any]) -> dict[str, Any]:
    """Return the settings of `record` under their current keys, with values that describe what its release did."""
    return apply_renames(record["settings"] | ({"terms": {"enabled": False}} if record["format"] == 1 else {}))


def migrate_model_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Apply the renames to the `model` group, which a checkpoint stores among its hyperparameters."""
    return apply_renames({"model": settings}).get(RENAMED_SETTINGS.get("model") or "model", {})


def apply_renames(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `settings` with `MOVED_CLASSES` and `RENAMED_SETTINGS` applied."""
    settings = _replace_class_paths(settings)
    for old_key, new_key in RENAMED_SETTINGS.items():
        *old_groups, old_name = old_key.split(".")
        source = reduce(lambda group, name: group.get(name) or {}, old_groups, settings)
        if old_name not in source:
            continue
        value = source.pop(old_name)
        if new_key is not None:
            for name in reversed(new_key.split(".")):
                value = {name: value}
            settings = merge_settings(settings, value)
    return settings


def merge_settings(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge recursively. Where both have a value that is not a dict, that of `overrides` is taken."""
    merged = dict(base)
    for key, value in overrides.items():
        is_group = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge_settings(base[key], value) if is_group else value
    return merged


def fill_defaults(stored_settings: dict[str, Any], schema: type) -> dict[str, Any]:
    """Give every setting that `stored_settings` lacks its default from the dataclass `schema`."""
    return merge_settings(asdict(schema()), stored_settings)


def _replace_class_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replace_class_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_class_paths(item) for item in value]
    return MOVED_CLASSES.get(value, value) if isinstance(value, str) else value


def predates_clusters(metrics_path: Path) -> bool:
    """Return whether the run with this `metrics.json` was ranked before `data.unit` existed, so it has no clusters."""
    try:
        return "unit_count" not in json.loads(metrics_path.read_bytes())
    except ValueError:
        return False  # The file is damaged, so the run is ranked again.


def migrate_checkpoint(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return `checkpoint` in the current format. Format 1 marked the end of training in the history's rows."""
    if checkpoint["format"] > 1:
        return checkpoint
    rows = [{name: value for name, value in row.items() if name != "last"} for row in checkpoint["history"]]
    return checkpoint | {"format": 2, "history": rows, "stopped": checkpoint["history"][-1]["last"]}


def require_supported_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    """Reject a `checkpoint`, read from `path`, that a later release wrote."""
    require(
        checkpoint["format"] <= CHECKPOINT_FORMAT,
        f"{path} has format {checkpoint['format']}, and this semshift reads up to {CHECKPOINT_FORMAT}. "
        "Upgrade semshift.",
    )
