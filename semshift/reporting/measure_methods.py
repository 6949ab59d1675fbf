"""The methods of `Run` that measure how a meaning changed."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from semshift.analysis.breadth import build_breadth_table
from semshift.analysis.frequencies import build_frequencies_table
from semshift.analysis.new_words import DEFAULT_MIN_GROWTH, build_new_words_table
from semshift.analysis.occurrence_export import export_occurrences
from semshift.analysis.regression import build_regression_table
from semshift.analysis.replacements import build_replacements_table
from semshift.analysis.results import RunResults
from semshift.analysis.run_differences import build_differences_table
from semshift.analysis.semantic_axes import Pole, build_axis_table, list_pole_items
from semshift.reporting.plots.measure_plots import MAX_PLOTTED_ROWS, create_interval_plot, create_period_plot
from semshift.reporting.plots.term_plots import Plot


class MeasureMethods(RunResults):
    """A base class of `Run`."""

    def get_frequencies(self, terms: str | Iterable[str], by: str | None = None) -> pl.DataFrame:
        """Count terms in each period, outside duplicates and names.

        Args:
            terms: One or more words or phrases of the corpus.
            by: A metadata column, whose 12 largest groups are counted separately, or `"sense"`.

        Returns:
            A table with the columns `term`, `period`, `count`, `per_million` (tokens), and `low` and `high` (its 90%
            interval). `by` adds `group`, or `sense` and `label`.
        """
        return build_frequencies_table(self, terms, by)

    def project_axis(self, term: str, negative: Pole, positive: Pole, by: str | None = None) -> pl.DataFrame:
        """Project a term's uses in each period onto the axis between two poles.

        Args:
            term: A word or phrase of the corpus.
            negative: One or more words of the corpus, or sentences that contain `term` or enclose a word in `**`.
            positive: The other pole, in the same form.
            by: A metadata column. Each of its 12 largest groups then has its own rows, under `group`.

        Returns:
            A table with the columns `period`, `position` (the mean cosine with the axis), `low` and `high` (its 90%
            interval), `baseline` (the position if the term had moved like 20 terms of similar frequency),
            `baseline_low` and `baseline_high` (the range of 90% of those terms) and `uses`.
        """
        return build_axis_table(self, term, negative, positive, by)

    def get_breadth(self, term: str, by: str | None = None) -> pl.DataFrame:
        """Estimate how varied a term's uses are in each period, independently of their number.

        Args:
            term: A word or phrase of the corpus.
            by: A metadata column. Each of its 12 largest groups then has its own rows, under `group`.

        Returns:
            A table with the columns `period`, `breadth` (the mean cosine distance between uses in different documents,
            or null with fewer than five documents), and `low` to `uses` as for `project_axis`.
        """
        return build_breadth_table(self, term, by)

    def regress_embeddings(self, term: str, covariates: str | Iterable[str], unit: str | None = None) -> pl.DataFrame:
        """Estimate the effect of each covariate on a term's occurrence embeddings, with the others held fixed.

        Args:
            term: A word or phrase of the corpus.
            covariates: Metadata columns, and `"period"`. A numeric one is standardized. Any other has a coefficient
                for each value, relative to the most frequent.
            unit: The metadata column by which the inference is clustered, such as the author. The default is the
                run's unit.

        Returns:
            A table with the columns `covariate`, `reference` (the value that it is compared with), `effect_size` (the
            coefficient's debiased squared norm), `low` and `high` (its 90% interval) and `p_value`.
        """
        return build_regression_table(self, term, covariates, unit)

    def find_replacements(self, top: int | None = 200) -> pl.DataFrame:
        """Find pairs of terms in which the new one takes over the contexts of the old one.

        Args:
            top: The maximum number of pairs, or None for all.

        Returns:
            A table in the order of `score`, with the columns `old_term`, `new_term`, `score`, `change_period`,
            `similarity` (of the old term's earlier contexts and the new term's later ones), `share` (the proportion of
            the uses that moved), and `low` and `high` (its 90% interval).
        """
        return build_replacements_table(self, top)

    def find_new_words(self, min_growth: float = DEFAULT_MIN_GROWTH) -> pl.DataFrame:
        """List the terms, ranked or not, that are nearly absent and then common.

        Args:
            min_growth: The minimum ratio of the later to the earlier frequency.

        Returns:
            A table in the order of `growth`, with the columns `word`, `growth`, `low` and `high` (its 90% interval),
            `change_period`, `earlier_count`, and `count` and `per_million` from that period on.
        """
        return build_new_words_table(self, min_growth)

    def export_occurrences(self, term: str, path: str | Path) -> int:
        """Write the rows of `get_occurrences` with `label`, `left`, `match`, `right`, and `embedding_1` onwards.

        Args:
            term: A word or phrase of the corpus.
            path: The output file, which must end in `.parquet` or `.csv`.

        Returns:
            The number of rows.
        """
        return export_occurrences(self, term, Path(path).expanduser())

    def compare_rankings(self, new_run: RunResults, top: int = 50) -> pl.DataFrame:
        """List the terms that entered, left or stayed in the top of the ranking between this run and another.

        Args:
            new_run: The later run.
            top: The number of ranks that are compared.

        Returns:
            A table with the columns `word`, `status`, and `rank`, `score` and `kind` with the prefixes `old_` and
            `new_`. They are null where a run does not rank the term.
        """
        return build_differences_table(self, new_run, top)

    def plot_frequencies(self, terms: str | Iterable[str], by: str | None = None) -> Plot:
        """Plot the table of `get_frequencies`, which describes the arguments."""
        return create_period_plot(self, self.get_frequencies(terms, by), "per_million", "Frequency", "Uses per million")

    def plot_axis(self, term: str, negative: Pole, positive: Pole, by: str | None = None) -> Plot:
        """Plot the table of `project_axis`, which describes the arguments."""
        poles = [list_pole_items(pole) for pole in (negative, positive)]
        table = self.project_axis(term, poles[0], poles[1], by)
        axis_label = " to ".join(items[0] + ", …" * (len(items) > 1) for items in poles)
        return create_period_plot(self, table, "position", f"Position of “{term}”", f"From {axis_label}")

    def plot_breadth(self, term: str, by: str | None = None) -> Plot:
        """Plot the table of `get_breadth`, which describes the arguments."""
        table = self.get_breadth(term, by)
        return create_period_plot(self, table, "breadth", f"Breadth of “{term}”", "Mean distance between uses")

    def plot_regression(self, term: str, covariates: str | Iterable[str], unit: str | None = None) -> Plot:
        """Plot the table of `regress_embeddings`, which describes the arguments."""
        table, label = self.regress_embeddings(term, covariates, unit), pl.col("covariate", "reference")
        label = pl.concat_str(label, separator=" vs ", ignore_nulls=True)
        return create_interval_plot(table, label, "effect_size", f"Effects on “{term}”", "Debiased squared norm")

    def plot_replacements(self, top: int = MAX_PLOTTED_ROWS) -> Plot:
        """Plot the shares of the first `top` pairs of `find_replacements`, at most 25."""
        label = pl.format("{} → {} ({})", "old_term", "new_term", "change_period")
        return create_interval_plot(self.find_replacements(top), label, "share", "Replacements", "Share that moved")

    def plot_new_words(self, min_growth: float = DEFAULT_MIN_GROWTH) -> Plot:
        """Plot the first 25 rows of `find_new_words`, which describes the argument."""
        label = pl.format("{} ({})", "word", "change_period")
        plot = create_interval_plot(self.find_new_words(min_growth), label, "growth", "New words", "Growth factor")
        plot.figure.axes[0].set_xscale("log")
        plot.figure.axes[0].set_xlim(1, plot.table["high"].to_numpy().max())
        return plot
