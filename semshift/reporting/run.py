"""The `Run` class of the Python API: a run's results, with methods to query and plot them."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from semshift.analysis.collocates import DEFAULT_MIN_COUNT, DEFAULT_TOP_COUNT, DEFAULT_WINDOW, build_collocates_table
from semshift.analysis.concordance import build_concordance
from semshift.analysis.curves import build_curves_table
from semshift.analysis.document_groups import get_document_groups
from semshift.analysis.evidence import Evidence, Explainer
from semshift.analysis.group_comparison import compare_groups
from semshift.analysis.metadata_join import join_columns
from semshift.analysis.methods_paragraph import build_methods_paragraph
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import build_occurrences_table, build_senses_table
from semshift.analysis.similarity import build_similarity_table
from semshift.analysis.user_terms import build_user_terms_table, parse_term_list
from semshift.analysis.vector_queries import VectorQueries
from semshift.reporting.measure_methods import MeasureMethods
from semshift.reporting.plots import term_plots
from semshift.reporting.plots.figures import create_word_figure, save_word_figure
from semshift.reporting.sense_methods import SenseMethods
from semshift.reporting.terminal import format_evidence
from semshift.storage.csv_export import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def get_comparison_path(run: RunResults, column: str) -> Path:
    """Return the path of the CSV file that stores the comparison by `column`."""
    return run.directory / "comparisons" / (re.sub(r"[^\w -]", "_", column) + ".csv")


class PrintableEvidence(Evidence):
    """Evidence whose `repr` is the text that `semshift explain` prints."""

    def __repr__(self) -> str:
        return format_evidence(self)


class Run(VectorQueries, SenseMethods, MeasureMethods):
    """A run, as `semshift.rank`, `semshift.embed` and `semshift.load` return it.

    Tables are polars data frames. Methods that analyse occurrences need a run whose input was text, and raise
    `SemshiftError` for a term that is not in the corpus.
    """

    temporary_directory: "tempfile.TemporaryDirectory[str] | None" = None  # owns an unnamed run's directory
    _user_terms_cache: tuple[object, pl.DataFrame] = None, pl.DataFrame()

    def __repr__(self) -> str:
        return f"Run({str(self.directory)!r})"

    def explain(self, word: str) -> Evidence:
        """Explain what a word meant before and after its change, and when it changed.

        Args:
            word: The term. For text input, any word or phrase of the corpus is accepted.

        Returns:
            The term's headline, senses, time series, neighbours and quotations. Printing it gives a readable summary.
        """
        return PrintableEvidence(**vars(Explainer(self).explain_terms([word])[0]))

    def senses(self, term: str, by: str | None = None) -> pl.DataFrame:
        """Estimate the share of each of a term's senses in each period.

        Args:
            term: A word or phrase of the corpus.
            by: A metadata column. The shares are then computed within each of its 12 largest groups, for the senses
                induced from the whole corpus.

        Returns:
            A table with one row for each sense and period, and the columns `sense` (numbered from 1), `label`,
            `period`, `uses` (the estimated number of occurrences), `share`, `low` and `high` (its 90% interval),
            `count` (the sampled occurrences behind it) and `gained` (whether the sense is part of the new use). With
            `by`, the first column is `group`.
        """
        return build_senses_table(self, term, by)

    def get_occurrences(self, term: str) -> pl.DataFrame:
        """Return the rows of the sense table: the sample of a term's occurrences from which its shares are estimated.

        Args:
            term: A word or phrase of the corpus.

        Returns:
            A table with the columns `term`, `position`, `document`, `date`, `period`, `sense`, `probability` (of that
            sense), `weight` (the number of occurrences in its period that the row represents) and `embedding`, followed
            by the documents' metadata columns.
        """
        return build_occurrences_table(self, term)

    def concordance(
        self,
        term: str,
        period: str | int | None = None,
        sense: int | None = None,
        sample: int | None = None,
        seed: int = 0,
        offset: int = 0,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """List a term's occurrences in their sentences, in date order.

        Args:
            term: A word, a phrase or a search pattern.
            period: Select only this period, by its label or a year within it.
            sense: Select only this sense, numbered from 1.
            sample: The size of a random sample of the selected occurrences, or None for all of them.
            seed: The random seed of the sample.
            offset: The number of rows to skip, after sampling.
            limit: The maximum number of rows, or None for no limit.

        Returns:
            A table with one row for each occurrence, and the columns `document`, `date`, `period`, `sense` (null if the
            occurrence is not counted), `left`, `match`, `right`, `term` (the term that it is counted as) and `position`
            (its token offset in the corpus), followed by the documents' metadata columns. A metadata column whose name
            is already in use has the suffix `_column`.
        """
        return build_concordance(self, term, period, sense, sample, seed, offset, limit)

    def own_terms(self, terms: list[str] | str | None = None) -> pl.DataFrame:
        """Test selected terms for change, with q-values corrected among those terms only.

        Args:
            terms: A list of words or phrases, a comma-separated string, or the path of a file with one term on each
                line. The default is the run's `words` option.

        Returns:
            A table with one row for each term, and the columns `word`, `uses`, `p_value`, `own_q_value` (corrected
            among `terms`), `new_share`, `new_share_low`, `new_share_high`, `earlier_share`, `change_period`,
            `first_seen`, `change_earliest`, `change_latest`, `kind`, `sense_change`, `uses_read`, the ranking's `rank`,
            `score` and `q_value`, and `note` (why a term could not be tested).
        """
        requested_terms = parse_term_list(self.settings.words if terms is None else terms)
        if (key := (requested_terms, self.edit_count)) != self._user_terms_cache[0]:
            self._user_terms_cache = key, build_user_terms_table(self, requested_terms)
        return self._user_terms_cache[1]

    def join(self, table: Any) -> list[str]:
        """Add metadata columns to the documents from a lookup table, and store them in the run directory.

        Args:
            table: A data frame, or the path of a CSV file or workbook. The join key is its first column that the
                documents also have. Keys are matched without regard to case.

        Returns:
            The names of the added columns.

        Raises:
            SemshiftError: If the table has no key column, no new column, no matching key, or conflicting rows for one
                key.
        """
        names = join_columns(self, table)
        self.get_unedited_senses.cache_clear()
        return names

    def compare(self, column: str, unit: str | None = None) -> pl.DataFrame:
        """Rank the terms that change differently between groups of documents.

        The result is also written to `comparisons/COLUMN.csv` in the run directory.

        Args:
            column: The metadata column that defines the groups. Its 12 largest groups are compared.
            unit: The metadata column whose values are permuted as wholes, or `"document"`. The default is the coarsest
                column that is nested in `column` with at least five values in each group, or else the document.

        Returns:
            A table with one row for each term, and the columns `rank`, `word`, `score`, `p_value`, `q_value`,
            `changes_most` (the group with the largest change), the ranking's `change_period`, `kind` and `count`, and
            `always_p_value` and `always_q_value` (the test of whether the groups use the term differently throughout).

        Raises:
            SemshiftError: If a group has only one unit, or a unit belongs to several groups.
        """
        table = compare_groups(self, column, unit)
        write_csv(get_comparison_path(self, column), table)
        return table

    @property
    def group_columns(self) -> list[str]:
        """List the metadata columns that can group the documents.

        Returns:
            Column names for `by` and `compare`. The list is empty for vector input.
        """
        return list(self.material.groupings) if self.corpus else []

    def figure(self, words: str | list[str]) -> "Figure":
        """Create a figure of one word's charts, or of several words' trajectories in one plot.

        Args:
            words: A term or a list of terms. If there are several, each must have vectors.

        Returns:
            An editable matplotlib figure.
        """
        return create_word_figure(self, words)

    def save_figure(self, words: str | list[str], path: str | Path) -> None:
        """Save the figure that `figure` creates.

        Args:
            words: A term or a list of terms.
            path: The output file, which must end in `.pdf`, `.svg` or `.png`.
        """
        save_word_figure(self, [words] if isinstance(words, str) else words, Path(path))

    def collocates(
        self,
        term: str,
        window: int = DEFAULT_WINDOW,
        top: int | None = DEFAULT_TOP_COUNT,
        min_count: int = DEFAULT_MIN_COUNT,
    ) -> pl.DataFrame:
        """Score the words that occur near a term in each period.

        Args:
            term: A word or phrase of the corpus.
            window: The number of words on each side of the term, from 1 to 50.
            top: Include the words that rank this high in at least one period, or all words if None.
            min_count: The minimum number of co-occurrences for a word to be ranked in a period.

        Returns:
            A table with one row for each period and collocate, and the columns `period`, `collocate`, `rank` (within
            the period), `log_dice`, `count` (the term's uses that have the collocate in their window), `documents` (the
            documents of those uses), `term_uses` and `collocate_uses`.
        """
        return build_collocates_table(self, term, window, top, min_count)

    def similarity(self, term: str, others: str | Iterable[str], by: str | None = None) -> pl.DataFrame:
        """Estimate the cosine between the mean occurrence embeddings of a term and of other words, in each period.

        Args:
            term: A word or phrase of the corpus.
            others: One or more words or phrases to compare it with.
            by: A metadata column. Each of its 12 largest groups then has its own rows, under `group`.

        Returns:
            A table with one row for each other word and period, and the columns `other`, `period`, `similarity`, `low`
            and `high` (its 90% interval), `uses`, `other_uses`, and the baseline's columns as for `project_axis`. The
            estimate is null if either word is in fewer than five documents of the period, or its mean cannot be
            distinguished from noise.
        """
        return build_similarity_table(self, term, others, by)

    def curves(self, term: str, by: str | None = None) -> pl.DataFrame:
        """Project a term's mean use in each period onto its direction of change.

        Args:
            term: A word or phrase of the corpus.
            by: A metadata column. Each of its 12 largest groups then has a curve, on one shared scale.

        Returns:
            A table with one row for each period, and the columns `period`, `position` (the offset from the mean of the
            earlier uses, in their standard deviations), `low` and `high` (its 90% interval), `uses` and `documents`.
            With `by`, the first column is `group`.

        Raises:
            SemshiftError: If the term is in fewer than two documents on either side of its change point.
        """
        return build_curves_table(self, term, None if by is None else get_document_groups(self, by))

    def plot_senses(self, term: str, by: str | None = None) -> term_plots.Plot:
        """Plot the share of each of a term's senses by period, with 90% intervals.

        Args:
            term: A word or phrase of the corpus.
            by: A metadata column. Each sense then has a panel, with a line for each of the six largest groups.

        Returns:
            A plot whose `table` has the columns of `senses`. Its `save` method writes the figure and the table.
        """
        return term_plots.create_senses_plot(self, term, by)

    def plot_curves(self, term: str, by: str | None = None) -> term_plots.Plot:
        """Plot a term's position along its direction of change by period, with 90% intervals.

        Args:
            term: A word or phrase of the corpus.
            by: A metadata column. Each of its six largest groups then has a line.

        Returns:
            A plot whose `table` has the columns of `curves`.
        """
        return term_plots.create_curves_plot(self, term, by)

    def plot_groups(self, term: str, by: str) -> term_plots.Plot:
        """Plot the curves of groups of documents above their shares of each sense.

        Args:
            term: A word or phrase of the corpus.
            by: The metadata column that defines the groups. The six largest are shown.

        Returns:
            A plot whose `table` concatenates the rows of `curves` and, if the term has several senses, of `senses`.
        """
        return term_plots.create_groups_plot(self, term, get_document_groups(self, by))

    def plot_collocates(
        self,
        term: str,
        window: int = DEFAULT_WINDOW,
        words: int = term_plots.DEFAULT_COLLOCATE_COUNT,
        min_count: int = DEFAULT_MIN_COUNT,
    ) -> term_plots.Plot:
        """Plot a heat map of the logDice of a term's collocates by period.

        Args:
            term: A word or phrase of the corpus.
            window: The number of words on each side of the term, from 1 to 50.
            words: The maximum number of collocates, taken equally from the top of each period.
            min_count: The minimum number of co-occurrences for a word to be ranked in a period.

        Returns:
            A plot whose `table` has the columns of `collocates`.
        """
        return term_plots.create_collocates_plot(self, term, window, words, min_count)

    def plot_similarity(self, term: str, others: str | Iterable[str]) -> term_plots.Plot:
        """Plot a term's similarity to other words by period, with 90% intervals.

        Args:
            term: A word or phrase of the corpus.
            others: One or more words or phrases to compare it with.

        Returns:
            A plot whose `table` has the columns of `similarity`.
        """
        return term_plots.create_similarity_plot(self, term, others)

    def methods(self) -> str:
        """Describe the run for the methods section of a paper.

        Returns:
            One paragraph with the run's counts, methods, settings and version, as in `methods.txt`.
        """
        return build_methods_paragraph(self)
