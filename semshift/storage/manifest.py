"""The manifest: for each stage, the settings and inputs that its files in the run directory are computed from.

A run opens and resumes without it. A manifest that is missing, damaged or written for another `settings.yaml` is
ignored, and the runner derives its entries from that file.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from semshift.storage.atomic import write_text
from semshift.storage.cache import compute_digest
from semshift.storage.journal import JournalEntry
from semshift.storage.migrations import apply_renames, merge_settings
from semshift.storage.run_directory import SETTINGS_FILE

MANIFEST_FILE = "semshift-manifest.json"


@dataclass(frozen=True)
class ManifestEntry:
    """What a stage's outputs are computed from.

    Attributes:
        fingerprint: The digest of `config` and `inputs` when the entry was created. It identifies the outputs, and is
            not recomputed, so a release that adds or renames a setting invalidates nothing.
        config: The value of each of the stage's settings, by dotted key.
        inputs: The fingerprint of each input, by name.
    """

    fingerprint: str
    config: dict[str, Any]
    inputs: dict[str, str]


# By stage name. None marks outputs that are outdated and have not been replaced yet.
type Manifest = dict[str, ManifestEntry | None]


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest of the run in `directory` as it was written, or an empty one if it is unusable."""
    path, record_path = directory / MANIFEST_FILE, directory / SETTINGS_FILE
    if not (record_path.is_file() and JournalEntry(path).is_managed()):
        return {}
    content = json.loads(path.read_bytes())
    # The user, or a release that has no manifest, may have rewritten the record since.
    if content["record_digest"] != compute_record_digest(record_path.read_text("utf-8", "replace")):
        return {}
    return {name: entry and ManifestEntry(**entry) for name, entry in content["stages"].items()}


def write_manifest(directory: Path, manifest: Manifest, record_digest: str) -> None:
    """Write the manifest of a run.

    Args:
        directory: The run directory.
        manifest: The entries to store.
        record_digest: The result of `compute_record_digest` for the `settings.yaml` that the entries belong to.
    """
    stages = {name: entry and asdict(entry) for name, entry in manifest.items()}
    # Not `write_json`, because a setting can be infinite.
    write_text(directory / MANIFEST_FILE, json.dumps({"record_digest": record_digest, "stages": stages}, indent=1))


def compute_record_digest(record_text: str) -> str:
    """Return the digest that ties a manifest to the `settings.yaml` whose content is `record_text`."""
    return compute_digest(record_text)


def migrate_entry_settings(entry: ManifestEntry) -> dict[str, Any]:
    """Return the `config` of `entry` as nested settings, under their current keys and class paths."""
    settings: dict[str, Any] = {}
    for key, value in entry.config.items():
        for name in reversed(key.split(".")):
            value = {name: value}
        settings = merge_settings(settings, value)
    return apply_renames(settings)
