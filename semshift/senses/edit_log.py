"""The log of the user's edits of senses, which is stored in the run directory and replayed on load."""

import json
from pathlib import Path

import numpy as np

from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.senses.edits import Edit, apply_edit
from semshift.senses.reading import TermSenses
from semshift.senses.table import SenseTable
from semshift.storage.atomic import write_json
from semshift.storage.cache import compute_digest

EDIT_LOG_FILE = "sense_edits.json"


class EditLog:
    """The edits by term, and then by the digest of the unedited table, whose sense numbers they refer to.

    Args:
        run_directory: The directory that holds the log.
    """

    def __init__(self, run_directory: Path) -> None:
        self.path = run_directory / EDIT_LOG_FILE
        self.entries: dict[str, dict[str, list[Edit]]] = {}
        if self.path.exists():
            try:
                content = json.loads(self.path.read_bytes())
                self.entries = {
                    term: {digest: list(edits) for digest, edits in logs.items()} for term, logs in content.items()
                }
            except (ValueError, TypeError, AttributeError):
                raise SemshiftError(f"{self.path} is damaged. Restore it, or delete it to discard the edits.") from None

    def read_edits(self, unedited: TermSenses) -> list[Edit]:
        """Return the edits that apply to `unedited`, oldest first."""
        logs = self.entries.get(unedited.term, {})
        if logs and _compute_table_digest(unedited.table) not in logs:
            log_info(f"The edits of {unedited.term!r} in {self.path} were made on other senses, and are not applied.")
        return logs.get(_compute_table_digest(unedited.table), []) if logs else []

    def write_edits(self, unedited: TermSenses, edits: list[Edit]) -> None:
        """Replace the edits of `unedited`."""
        logs = self.entries.pop(unedited.term, {}) | {_compute_table_digest(unedited.table): edits}
        if logs := {digest: log for digest, log in logs.items() if log}:
            self.entries[unedited.term] = logs
        write_json(self.path, self.entries)


def _compute_table_digest(table: SenseTable) -> str:
    order = np.argsort(table.uses.positions)
    return compute_digest(table.uses.positions[order].tolist(), table.senses[order].tolist())


def replay_edits(senses: TermSenses, edits: list[Edit]) -> SenseTable:
    """Return the table of `senses` after `edits`. Raise `SemshiftError` if one is invalid."""

    def embed_position(position: int) -> np.ndarray:
        uses = senses.population[senses.population.positions == position]
        require(len(uses), f"position={position} is not a counted occurrence of {senses.term!r}.")
        return senses.embed(uses)[0]

    table = senses.table
    for edit in edits:
        table = apply_edit(table, edit, embed_position)
    return table
