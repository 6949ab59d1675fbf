"""Decides for each stage whether to reuse its outputs, redo it, or refuse the job, and runs the stages."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from semshift.config import Settings
from semshift.errors import SemshiftError
from semshift.pipeline.stage import DATA, Job, Stage
from semshift.storage.atomic import write_text
from semshift.storage.cache import compute_digest
from semshift.storage.manifest import (
    Manifest,
    ManifestEntry,
    compute_record_digest,
    migrate_entry_settings,
    read_manifest,
    write_manifest,
)
from semshift.storage.migrations import fill_defaults
from semshift.storage.run_directory import SETTINGS_FILE, initialize_journal, read_previous_record, serialize_record

_MAX_REPORTED_DIFFERENCES = 4


class Runner:
    """Runs stages in one directory. The caller must hold the directory's lock.

    Args:
        directory: The run directory.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._manifest: Manifest = {}
        self._deferred_entries: dict[str, ManifestEntry] = {}  # of outdated stages with `defers_discard`
        self._record_digest = ""

    def initialize(
        self, settings: Settings, data_digest: str, stages: Sequence[Stage], other_stages: Sequence[Stage] = ()
    ) -> None:
        """Compare a job with the stored run, delete outdated outputs, and record the job.

        Args:
            settings: The job's settings.
            data_digest: The digest of the job's input.
            stages: The job's stages, each after those that it depends on.
            other_stages: Stages of other jobs, whose protected outputs the directory may hold.

        Raises:
            SemshiftError: If the job would invalidate a protected output. No output has been changed then.
        """
        directory, requested_settings = self.directory, asdict(settings)
        protected_stages = _find_protected_stages(directory, [*stages, *other_stages])
        record = read_previous_record(directory, requested_settings, data_digest, bool(protected_stages))
        initialize_journal(directory)
        stored = _complete_manifest(read_manifest(directory), stages, record) if record else {}
        requested, differences = _plan_entries(stored, stages, settings, data_digest)

        conflicts = ["the data"] if protected_stages and record and record["data_digest"] != data_digest else []
        conflicts += [text for stage in stages if stage in protected_stages for text in differences[stage.name]]
        # A result is never discarded, even if a release has changed the stages before it.
        conflicts = conflicts or [
            f"the inputs of {stage.name}"
            for stage in stages
            if _has_protected_output(directory, stage) and stored.get(stage.name) not in (None, requested[stage.name])
        ]
        if conflicts:
            raise_config_mismatch(directory, conflicts)
        if record and any(stage.config_keys and stage in protected_stages for stage in other_stages):
            return  # The record holds the settings of another job's results, which this job must not overwrite.

        self._manifest = stored | requested
        for stage in stages:
            stage.discard_damaged_outputs(directory)
            if requested[stage.name] == stored.get(stage.name):
                continue
            if not stage.defers_discard:
                stage.discard_outputs(directory)
            elif record:
                self._manifest[stage.name], self._deferred_entries[stage.name] = None, requested[stage.name]
        record_text = serialize_record(directory, requested_settings, data_digest, record)
        self._record_digest = compute_record_digest(record_text)
        # In this order, a kill between the writes cannot attribute the deferred outputs to the new record.
        write_manifest(directory, self._manifest, self._record_digest)
        write_text(directory / SETTINGS_FILE, record_text)

    def run_stages(self, job: Job, stages: Sequence[Stage]) -> None:
        """Run each stage whose outputs are outdated, missing or damaged.

        Args:
            job: The state that is passed to each stage.
            stages: Consecutive stages from those given to `initialize`.
        """
        for stage in stages:
            if entry := self._deferred_entries.pop(stage.name, None):
                stage.discard_outputs(self.directory)
                stage.run(job)
                self._manifest[stage.name] = entry
                write_manifest(self.directory, self._manifest, self._record_digest)
            elif stage.always_runs or not stage.is_complete(self.directory):
                stage.run(job)


def describe_differences(stored_config: dict[str, Any], requested_config: dict[str, Any]) -> list[str]:
    """Describe each key whose value differs between `stored_config` and `requested_config`."""
    keys = stored_config | requested_config
    pairs = {key: (stored_config.get(key, "absent"), requested_config.get(key, "absent")) for key in keys}
    return [f"{key} ({old} stored, {new} requested)" for key, (old, new) in pairs.items() if old != new]


def raise_config_mismatch(directory: Path, differences: list[str]) -> NoReturn:
    """Refuse a job because of its `differences` from the run in `directory`."""
    raise SemshiftError(
        f"{directory} holds a run that differs in {', '.join(differences[:_MAX_REPORTED_DIFFERENCES])}. "
        "Choose another directory (hydra.run.dir=NEW), or delete this one."
    )


def _has_protected_output(directory: Path, stage: Stage) -> bool:
    return any(any(directory.glob(pattern)) for pattern in stage.protected_outputs)


def _find_protected_stages(directory: Path, stages: Sequence[Stage]) -> set[Stage]:
    """Return the stages that have a protected output in `directory`, and all stages that those depend on."""
    protected_stages: set[Stage] = set()
    protected_inputs: set[str] = set()
    for stage in reversed(stages):
        if _has_protected_output(directory, stage) or protected_inputs.intersection(stage.outputs):
            protected_stages.add(stage)
            protected_inputs.update(stage.inputs)
    return protected_stages


def _complete_manifest(manifest: Manifest, stages: Sequence[Stage], record: dict[str, Any]) -> Manifest:
    """Return `manifest` with an entry derived from `record` for each of `stages` that it lacks."""
    manifest, settings = dict(manifest), fill_defaults(record["settings"], Settings)
    fingerprints = {DATA: record["data_digest"]}
    for stage in stages:
        if stage.name not in manifest:
            manifest[stage.name] = _create_entry(_select_config(stage, settings), _select_inputs(stage, fingerprints))
        entry = manifest[stage.name]
        fingerprints |= dict.fromkeys(stage.outputs, entry.fingerprint if entry else "outdated")
    return manifest


def _plan_entries(
    stored: Manifest, stages: Sequence[Stage], job_settings: Settings, data_digest: str
) -> tuple[dict[str, ManifestEntry], dict[str, list[str]]]:
    """Return each stage's entry, which is the stored one if it is still valid, and its changed settings."""
    entries, differences, fingerprints, settings = {}, {}, {DATA: data_digest}, asdict(job_settings)
    for stage in stages:
        entry, config = stored.get(stage.name), _select_config(stage, settings)
        inputs = _select_inputs(stage, fingerprints) | stage.compute_external_inputs(job_settings)
        stored_settings = fill_defaults(migrate_entry_settings(entry), Settings) if entry else settings
        differences[stage.name] = describe_differences(_select_config(stage, stored_settings), config)
        if entry is None or differences[stage.name] or entry.inputs != inputs:
            entry = _create_entry(config, inputs)
        entries[stage.name] = entry
        fingerprints |= dict.fromkeys(stage.outputs, entry.fingerprint)
    return entries, differences


def _select_config(stage: Stage, settings: dict[str, Any]) -> dict[str, Any]:
    """The round trip through JSON converts integer keys and tuples as the manifest does."""
    return json.loads(json.dumps(stage.select_config(settings)))


def _select_inputs(stage: Stage, fingerprints: dict[str, str]) -> dict[str, str]:
    return {name: fingerprints[name] for name in stage.inputs}


def _create_entry(config: dict[str, Any], inputs: dict[str, str]) -> ManifestEntry:
    return ManifestEntry(compute_digest(config, inputs), config, inputs)
