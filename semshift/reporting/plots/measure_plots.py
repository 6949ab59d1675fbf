"""Figures of the measures of how a meaning changed. Each function takes the table that it plots."""

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.reporting.plots.canvas import COLOUR_PALETTE, GREY, create_figure
from semshift.reporting.plots.interval_bands import add_legend, draw_baselines, draw_interval_bands, wrap_text
from semshift.reporting.plots.term_plots import FIGURE_WIDTH_INCHES, MAX_SERIES, Plot

MAX_PLOTTED_ROWS = 25


def create_period_plot(run: RunResults, table: pl.DataFrame, value_column: str, title: str, axis_label: str) -> Plot:
    """Plot `value_column` by period, with a line for each term, group or sense, and any baseline."""
    if "group" in table:
        table = table.filter(pl.col("group").is_in(table["group"].unique(maintain_order=True)[:MAX_SERIES].implode()))
    require(table[value_column].count(), f"No period has enough documents to estimate the {value_column}.")
    key_columns = [name for name in ("term", "group", "sense", "label") if name in table]
    series = table.with_columns(series=pl.concat_str(key_columns or [pl.lit("estimate")], separator=", "))
    with create_figure(FIGURE_WIDTH_INCHES, 3.4) as figure:
        axes = figure.subplots()
        lines = draw_interval_bands(axes, run, series, "series", value_column)
        add_legend(figure, lines | (draw_baselines(axes, series, "series") if "baseline" in table else {}))
        axes.set_title(wrap_text(f"{title}, with 90% intervals", 68))
        axes.set_ylabel(wrap_text(axis_label, 40))
    return Plot(figure, table)


def create_interval_plot(table: pl.DataFrame, label: pl.Expr, value_column: str, title: str, axis_label: str) -> Plot:
    """Plot the first rows of `table` from top to bottom, each as a point with its interval and its `label`."""
    table = table.head(MAX_PLOTTED_ROWS)
    require(table[value_column].count(), f"{title}: there is nothing to plot.")
    with create_figure(FIGURE_WIDTH_INCHES, 1.3 + 0.22 * len(table)) as figure:
        axes, rows = figure.subplots(), np.arange(len(table))
        axes.hlines(rows, table["low"].to_numpy(), table["high"].to_numpy(), color=COLOUR_PALETTE[0], alpha=0.5)
        axes.plot(table[value_column].to_numpy(), rows, "o", color=COLOUR_PALETTE[0], markersize=4)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set_yticks(rows, [wrap_text(text, 50) for text in table.select(label).to_series()])
        axes.set(ylim=(len(table) - 0.5, -0.5), xlabel=axis_label)
        figure.suptitle(wrap_text(f"{title}, with 90% intervals"), fontweight="bold", fontsize=10)
    return Plot(figure, table)
