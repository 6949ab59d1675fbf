"""The contract between the runner and a stage."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from semshift.config import Settings
from semshift.pipeline.source import InputSource
from semshift.reporting.run import Run
from semshift.reporting.tracking import Tracker
from semshift.storage.atomic import remove_managed_files
from semshift.storage.cache import verify_checksums
from semshift.storage.journal import JournalEntry

# The name under which a stage lists the user's corpus or vector files among its inputs.
DATA = "data"
# These select hardware, so a run may resume with other values.
HARDWARE_KEYS = (
    "embedding.threads",
    "trainer.accelerator",
    "trainer.devices",
    "trainer.num_nodes",
    "trainer.precision",
)


@dataclass
class Job:
    """The state that the stages of one job share.

    Attributes:
        settings: The settings, as they are stored.
        directory: The run directory.
        source: The input.
        callbacks: Lightning callback objects by name, which settings cannot hold.
        tracker: The experiment tracker, once it is started.
    """

    settings: Settings
    directory: Path
    source: InputSource
    callbacks: dict[str, Any] = field(default_factory=dict)
    tracker: Tracker | None = None

    @cached_property
    def run(self) -> Run:
        """The opened run. It caches what it reads, so a stage that replaces stored results deletes this attribute."""
        return Run(self.directory)


class Stage:
    """One step of a job. A subclass sets the attributes and implements `run`.

    Attributes:
        name: The stage's key in the manifest.
        config_keys: The dotted keys of the settings and groups that determine the outputs.
        inputs: `DATA`, or outputs of earlier stages.
        outputs: The files and directories that the stage writes, relative to the run directory.
        protected_outputs: Glob patterns of results that must not be lost. While one exists, a job that changes the
            settings of this stage or of one that it depends on is refused.
        defers_discard: Whether outdated outputs remain until the stage runs, so that they survive the failure of an
            earlier stage. Otherwise they are deleted when the job starts.
        always_runs: Whether the stage is never reused, because `run` itself skips what is up to date.
    """

    name: str
    config_keys: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    protected_outputs: tuple[str, ...] = ()
    defers_discard = False
    always_runs = False

    def run(self, job: Job) -> None:
        """Write the outputs into `job.directory`. Each write must be atomic, because the job can be killed."""
        raise NotImplementedError

    def select_config(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Select the settings that determine the outputs.

        Args:
            settings: All settings, as nested dicts.

        Returns:
            The values under `config_keys` by dotted key, without `HARDWARE_KEYS`.

        Raises:
            KeyError: If a key does not exist, so that renaming a setting cannot silently disable its comparison.
        """
        config: dict[str, Any] = {}
        for key in self.config_keys:
            value = reduce(getitem, key.split("."), settings)
            is_group = isinstance(value, dict) and key != "callbacks"
            config |= {f"{key}.{name}": item for name, item in value.items()} if is_group else {key: value}
        return {key: value for key, value in config.items() if key not in HARDWARE_KEYS}

    def compute_external_inputs(self, settings: Settings) -> dict[str, str]:
        """Return a digest, by name, of each file that `settings` name and whose content determines the outputs."""
        return {}

    def is_complete(self, directory: Path) -> bool:
        """Return whether every output is in the run `directory` and matches its checksums."""
        paths = [directory / name for name in self.outputs]
        return all(verify_checksums(path) if path.is_dir() else JournalEntry(path).is_managed() for path in paths)

    def discard_outputs(self, directory: Path) -> None:
        """Delete the outdated outputs in the run `directory`. Files that the user edited remain."""
        for name in self.outputs:
            remove_managed_files(directory / name)

    def discard_damaged_outputs(self, directory: Path) -> None:
        """Delete damaged outputs in the run `directory` that would prevent earlier stages from opening the run."""
