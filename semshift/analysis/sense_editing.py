"""Interactive correction of a term's senses.

Each edit is validated, appended to `sense_edits.json` in the run directory, and applied by every later
`run.get_term_senses`. The ranking and `senses.file` are never changed. Senses are numbered from 1, and an invalid
argument raises `SemshiftError` and changes nothing.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl

from semshift.analysis.concordance import build_lines_table
from semshift.analysis.methods_paragraph import write_methods_paragraph
from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.senses.edit_log import EditLog, replay_edits
from semshift.senses.edits import Edit
from semshift.storage.journal import JournalEntry
from semshift.storage.run_directory import lock_directory


class SenseEditor:
    """Edits the senses of one term. It holds no state, so it can be created for each request.

    Args:
        run: The run, whose directory must be writable.
        term: A word or phrase of the corpus.
    """

    def __init__(self, run: RunResults, term: str) -> None:
        self.run, self.term = run, term

    def rename_sense(self, sense: int, name: str) -> None:
        """Set the name of `sense`, which becomes its label. No occurrence changes its sense."""
        self.apply_edit({"action": "rename", "sense": sense, "name": name})

    def merge_senses(self, senses: Iterable[int]) -> None:
        """Merge `senses` into the one with the lowest number. The later senses are renumbered."""
        self.apply_edit({"action": "merge", "senses": list(senses)})

    def split_sense(self, sense: int, count: int = 2) -> None:
        """Split `sense` into `count` parts by k-means. The largest keeps its number, and the others are appended."""
        self.apply_edit({"action": "split", "sense": sense, "count": count})

    def reassign_occurrence(self, position: int, sense: int) -> None:
        """Assign the occurrence at the concordance's `position` to `sense`, and reclassify all others."""
        self.apply_edit({"action": "reassign", "position": position, "sense": sense})

    def apply_edit(self, edit: Edit) -> None:
        """Apply an edit in the form that `list_edits` returns."""
        with self._update_edits() as edits:
            edits.append(edit)

    def undo_edit(self) -> Edit:
        """Remove the term's last edit, and return it."""
        with self._update_edits() as edits:
            require(edits, f"{self.term!r} has no edit to undo.")
            return edits.pop()

    def list_edits(self) -> list[Edit]:
        """Return the term's edits, oldest first.

        Each is a dict of `action` (`rename`, `merge`, `split` or `reassign`) and the arguments of its method.
        """
        return EditLog(self.run.directory).read_edits(self.run.get_unedited_senses(self.term))

    def find_uncertain_occurrences(self, count: int = 20) -> pl.DataFrame:
        """Return the `count` sampled occurrences with the least certain senses, except those that were reassigned.

        The columns are `document`, `date`, `period`, `sense`, `probability`, `left`, `match`, `right` and `position`.
        The table is empty if the term has one sense.
        """
        require(count >= 0, f"count={count} cannot be negative.")
        table = self.run.get_term_senses(self.term).table
        rows = np.argsort(table.probabilities, kind="stable")
        rows = rows[~np.isin(table.uses.positions[rows], list(table.clusters.pinned_senses))]
        rows = rows[: count if table.sense_count > 1 else 0]
        return build_lines_table(self.run, table.uses[rows], table.senses[rows], table.probabilities[rows])

    @contextmanager
    def _update_edits(self) -> Iterator[list[Edit]]:
        """Yield the list of edits, and store it afterwards if it is valid."""
        run, unedited = self.run, self.run.get_unedited_senses(self.term)
        with lock_directory(run.directory):
            log = EditLog(run.directory)
            edits = list(log.read_edits(unedited))
            yield edits
            replay_edits(unedited, edits)
            log.write_edits(unedited, edits)
            run.clear_sense_caches()
            if JournalEntry(run.directory / "methods.txt").is_managed():
                write_methods_paragraph(run)
