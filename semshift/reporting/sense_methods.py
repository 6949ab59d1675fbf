"""The methods of `Run` that define, correct and validate senses."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from semshift.analysis.agreement import Agreement, measure_agreement
from semshift.analysis.annotation_sheets import DEFAULT_SAMPLE_SIZE, build_annotation_sheet
from semshift.analysis.dictionary_matches import build_attestations_table, build_dictionary_table
from semshift.analysis.results import RunResults
from semshift.analysis.sense_editing import SenseEditor
from semshift.analysis.user_senses import DEFAULT_EXAMPLE_COUNT, write_senses_file
from semshift.reporting.plots.term_plots import Plot, create_agreement_plot


class SenseMethods(RunResults):
    """A base class of `Run`."""

    def save_senses(
        self, terms: str | Iterable[str], path: str | Path, example_count: int = DEFAULT_EXAMPLE_COUNT
    ) -> None:
        """Write the current senses of some terms, with any edits, as a file for `senses.file`.

        Args:
            terms: One or more words or phrases of the corpus.
            path: The YAML file to create. An existing file is never overwritten.
            example_count: The number of representative sentences for each sense.
        """
        write_senses_file(self, [terms] if isinstance(terms, str) else terms, Path(path).expanduser(), example_count)

    def edit_senses(self, term: str) -> SenseEditor:
        """Open the editor of a term's senses.

        Args:
            term: A word or phrase of the corpus.

        Returns:
            An editor whose changes are stored in the run directory, and apply to every later query.
        """
        return SenseEditor(self, term)

    def match_dictionary(
        self, dictionary: str | Path | None = None, terms: str | Iterable[str] | None = None
    ) -> pl.DataFrame:
        """Match senses to the definitions of a dictionary. This needs the sense encoder.

        Args:
            dictionary: As `senses.dictionary`. The default is the run's dictionary, or else `wordnet`.
            terms: The terms to match. The default is the significant terms of the kind `sense`.

        Returns:
            A table with one row for each sense, and the columns `term`, `sense`, `label`, `share`, `gained`,
            `first_seen`, `definition` (the nearest, or null if the dictionary lacks the term), `probability` (that it
            is the same sense) and `is_missing` (whether that is below `senses.match_probability`).
        """
        return build_dictionary_table(self, dictionary, terms)

    def find_attestations(self, term: str, count: int = 5, sense: int | None = None) -> pl.DataFrame:
        """Find the earliest confident occurrences of each gained sense, among all occurrences of a term.

        Args:
            term: A word or phrase of the corpus.
            count: The maximum number of occurrences of each sense. Each is from another document.
            sense: Select this sense, numbered from 1, instead of the gained ones.

        Returns:
            A table with the columns `document`, `date`, `period`, `sense`, `probability`, `left`, `match`, `right` and
            `position`.
        """
        return build_attestations_table(self, term, count, sense)

    def create_annotation_sheet(
        self, terms: str | Iterable[str], sample: int = DEFAULT_SAMPLE_SIZE, seed: int = 0
    ) -> pl.DataFrame:
        """Draw a blind sample for annotators: shuffled, stratified by period, and without dates or predictions.

        Args:
            terms: One or more words or phrases of the corpus.
            sample: The number of occurrences of each term.
            seed: The random seed of the sample.

        Returns:
            A table with the columns `id`, `term`, `text`, `options` and `sense`, which is empty.
        """
        return build_annotation_sheet(self, [terms] if isinstance(terms, str) else terms, sample, seed)

    def measure_agreement(self, *sheets: str | Path) -> Agreement:
        """Compare filled sheets with each other and with the model, and correct the shares for the model's errors.

        Args:
            *sheets: One CSV file or workbook for each annotator.

        Returns:
            The agreement and accuracy by term, and the corrected shares by period.
        """
        return measure_agreement(self, sheets)

    def plot_agreement(self, *sheets: str | Path) -> Plot:
        """Plot the corrected shares of each annotated term's senses, with 90% intervals.

        Args:
            *sheets: One CSV file or workbook for each annotator.

        Returns:
            A plot whose `table` is `Agreement.shares`.
        """
        return create_agreement_plot(self, measure_agreement(self, sheets))
