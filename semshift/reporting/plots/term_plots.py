"""Publication figures of one term, each with the table that it plots."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from semshift.analysis.agreement import Agreement
from semshift.analysis.collocates import DEFAULT_MIN_COUNT, DEFAULT_WINDOW, build_collocates_table
from semshift.analysis.curves import build_curves_table, get_change_period_masks
from semshift.analysis.document_groups import get_document_groups
from semshift.analysis.results import RunResults
from semshift.analysis.sense_table import build_senses_table
from semshift.analysis.similarity import build_similarity_table
from semshift.corpus.groups import DocumentGroups
from semshift.errors import require
from semshift.reporting.plots.canvas import GREY, create_figure, save_chart
from semshift.reporting.plots.charts import plot_heat_map
from semshift.reporting.plots.interval_bands import (
    add_legend,
    draw_baselines,
    draw_interval_bands,
    label_period_axis,
    wrap_text,
)
from semshift.stats.bootstrap import MIN_DOCUMENTS
from semshift.storage.csv_export import write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURE_WIDTH_INCHES = 6.5  # the text width of a page
MAX_SERIES, DEFAULT_COLLOCATE_COUNT = 6, 30
_MAX_ANNOTATED_PERIODS = 16  # with more periods, a count does not fit in its heat map cell
_SHARE_AXIS_LABEL = "Share of the uses (%)"


@dataclass(repr=False)
class Plot:
    """A figure and the data that it shows.

    Attributes:
        figure: The editable matplotlib figure.
        table: The plotted data.
    """

    figure: "Figure"
    table: pl.DataFrame

    def save(self, path: str | Path) -> Path:
        """Save the figure, and write its table beside it as `NAME.data.csv`.

        The suffix is not plain `.csv`, because `NAME.csv` could be the user's corpus.

        Args:
            path: The figure's file, which must end in `.pdf`, `.svg` or `.png`.

        Returns:
            The path of the CSV file.
        """
        csv_path = save_chart(self.figure, Path(path).expanduser()).with_suffix(".data.csv")
        write_csv(csv_path, self.table)
        return csv_path

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format="png", dpi=120)
        return buffer.getvalue()


def create_senses_plot(run: RunResults, term: str, by: str | None = None) -> Plot:
    """Plot the sense shares of `term` by period, for each group of the column `by` if any."""
    if by is not None:
        return create_groups_plot(run, term, get_document_groups(run, by), include_curves=False)
    table = build_senses_table(run, term)
    with create_figure(FIGURE_WIDTH_INCHES, 3.4) as figure:
        axes = figure.subplots()
        lines = _draw_shares(axes, run, table.with_columns(name=pl.format("{}. {}", "sense", "label")), "name")
        axes.set_title(wrap_text(f"Senses of “{term}”, with 90% intervals"))
        add_legend(figure, lines, "Sense")
    return Plot(figure, table)


def create_agreement_plot(run: RunResults, agreement: Agreement) -> Plot:
    """Plot the corrected shares of `agreement`, with one panel for each term."""
    with create_figure(FIGURE_WIDTH_INCHES, 3.4 * len(agreement.summary)) as figure:
        panels = figure.subplots(len(agreement.summary), squeeze=False)[:, 0]
        for axes, row in zip(panels, agreement.summary.to_dicts(), strict=True):
            lines = _draw_shares(axes, run, agreement.shares.filter(term=row["term"]), "label")
            alpha = "" if row["alpha"] is None else f", annotators' α = {row['alpha']:.2f}"
            title = wrap_text(f"Senses of “{row['term']}”, corrected by annotators, with 90% intervals")
            axes.set_title(f"{title}\n{row['items']} annotated uses, accuracy {row['accuracy']:.0%}{alpha}")
            axes.legend(lines.values(), map(wrap_text, lines))
    return Plot(figure, agreement.shares)


def create_curves_plot(run: RunResults, term: str, by: str | None = None) -> Plot:
    """Plot the position of `term` along its direction of change, for each group of the column `by` if any."""
    if by is not None:
        return create_groups_plot(run, term, get_document_groups(run, by), include_senses=False)
    table = build_curves_table(run, term)
    with create_figure(FIGURE_WIDTH_INCHES, 3.6) as figure:
        _draw_curves(figure.subplots(), run, term, table.with_columns(group=pl.lit("")))
    return Plot(figure, table)


def create_groups_plot(
    run: RunResults, term: str, groups: DocumentGroups, include_curves: bool = True, include_senses: bool = True
) -> Plot:
    """Plot one line for each of the `MAX_SERIES` largest groups, in vertically stacked panels.

    Args:
        run: The run that contains the term.
        term: A word or phrase of the corpus.
        groups: The groups of documents.
        include_curves: Whether to draw a panel of the groups' curves.
        include_senses: Whether to draw a panel for each sense, with the groups' shares of it.
    """
    is_shown = pl.col("group").is_in(groups.names[:MAX_SERIES])
    panel_tables = []
    if include_curves:
        panel_tables.append(build_curves_table(run, term, groups).filter(is_shown))
    # A single sense always has a share of 100%, so it is drawn only if there is no other panel.
    if include_senses and (run.get_term_senses(term).table.sense_count > 1 or not include_curves):
        panel_tables += build_senses_table(run, term, groups.column).filter(is_shown).partition_by("sense")
    with create_figure(FIGURE_WIDTH_INCHES, 1.2 + 2.1 * len(panel_tables)) as figure:
        for axes, panel_table in zip(
            figure.subplots(len(panel_tables), squeeze=False)[:, 0], panel_tables, strict=True
        ):
            if "sense" in panel_table:
                lines = _draw_shares(axes, run, panel_table, "group")
                axes.set_title(wrap_text(f"Sense {panel_table['sense'][0]} of “{term}”: {panel_table['label'][0]}"))
            else:
                lines = _draw_curves(axes, run, term, panel_table)
            axes.label_outer()
        truncation_note = (
            f": the {MAX_SERIES} largest of {len(groups.names):,}" if len(groups.names) > MAX_SERIES else ""
        )
        add_legend(figure, lines, f"By {groups.column}{truncation_note}, with 90% intervals")
    return Plot(figure, pl.concat(panel_tables, how="diagonal"))


def _draw_shares(axes: "Axes", run: RunResults, table: pl.DataFrame, series_column: str) -> dict[str, Any]:
    lines = draw_interval_bands(
        axes, run, table.with_columns(pl.col("share", "low", "high") * 100), series_column, "share"
    )
    axes.set(ylabel=_SHARE_AXIS_LABEL, ylim=(-3, 103))
    return lines


def _draw_curves(axes: "Axes", run: RunResults, term: str, table: pl.DataFrame) -> dict[str, Any]:
    require(table["position"].count(), f"No period has {MIN_DOCUMENTS} documents with {term!r}, so it has no curve.")
    lines = draw_interval_bands(axes, run, table, "group", "position")
    axes.axhline(0, color=GREY, linewidth=0.6)
    earlier_range, later_range = (
        run.format_period_range(*np.array(run.periods)[period_mask][[0, -1]])
        for period_mask in get_change_period_masks(run, term)
    )
    interval_note = ", with 90% intervals" * (len(lines) == 1)
    axes.set_title(wrap_text(f"“{term}” along its change from {earlier_range} to {later_range}{interval_note}", 68))
    axes.set_ylabel("Position of the mean use\n(SD of the earlier uses)")
    return lines


def create_similarity_plot(run: RunResults, term: str, others: str | Iterable[str]) -> Plot:
    """Plot the similarity of `term` to each of `others` by period."""
    table = build_similarity_table(run, term, others)
    require(table["similarity"].count(), f"No period has {MIN_DOCUMENTS} documents with {term!r} and the others.")
    with create_figure(FIGURE_WIDTH_INCHES, 3.4) as figure:
        axes = figure.subplots()
        lines = draw_interval_bands(axes, run, table, "other", "similarity")
        add_legend(figure, lines | draw_baselines(axes, table, "other"))
        axes.set_title(wrap_text(f"Similarity to “{term}”, with 90% intervals"))
        axes.set_ylabel("Cosine of the mean uses")
    return Plot(figure, table)


def create_collocates_plot(
    run: RunResults,
    term: str,
    window: int = DEFAULT_WINDOW,
    collocate_count: int = DEFAULT_COLLOCATE_COUNT,
    min_count: int = DEFAULT_MIN_COUNT,
) -> Plot:
    """Plot a heat map of the collocates of `term`, with those of early periods at the top.

    The `collocate_count` rows are taken equally from the top of each period. `Run.plot_collocates` describes the
    other arguments.
    """
    table = build_collocates_table(run, term, window, collocate_count, min_count)
    require(len(table), f"No word occurs near {term!r} {min_count} times in one period.")
    ranked_collocates = table.sort("rank", "log_dice", descending=[False, True], nulls_last=True)["collocate"]
    collocates = ranked_collocates.unique(maintain_order=True).head(collocate_count).to_list()
    table = table.filter(pl.col("collocate").is_in(collocates))
    sorted_table = table.sort("collocate", maintain_order=True)
    scores, counts = (
        sorted_table[column_name].to_numpy().reshape(len(collocates), -1) for column_name in ("log_dice", "count")
    )
    dice = np.nan_to_num(2**scores)
    row_order = np.argsort(dice @ np.arange(len(run.periods)) / dice.sum(1))
    collocates = [sorted_table["collocate"][int(row_index) * len(run.periods)] for row_index in row_order]

    shows_counts = len(run.periods) <= _MAX_ANNOTATED_PERIODS
    title = f"Collocates of “{term}” within {window} word{'s' * (window > 1)}" + ", with counts" * shows_counts
    figure = plot_heat_map(
        collocates, run.period_spans, scores[row_order], wrap_text(title, 60), "Association (logDice)"
    )
    axes = figure.axes[0]
    label_period_axis(axes, run)
    # Clip the colour scale, half of which would otherwise be used by a few chance co-occurrences.
    axes.images[0].set_clim(np.nanquantile(scores, 0.05), np.nanmax(scores))
    if shows_counts:
        _annotate_counts(axes, counts[row_order], np.nan_to_num(axes.images[0].norm(scores[row_order])) > 0.65)
    return Plot(figure, table)


def _annotate_counts(axes: "Axes", counts: np.ndarray, is_dark: np.ndarray) -> None:
    for (row_index, period_index), count in np.ndenumerate(counts):
        colour = "white" if is_dark[row_index, period_index] else "black"
        axes.text(
            period_index, row_index, str(count), ha="center", va="center", fontsize=6.5, color=colour, in_layout=False
        )
