"""Charts of tabular data, for run summaries and evaluation tasks."""

from typing import TYPE_CHECKING, Any

import numpy as np

from semshift.reporting.plots.canvas import COLOUR_PALETTE, create_figure, set_period_ticks
from semshift.runtime.progress import sanitize_terminal_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TableRows = list[dict[str, Any]]
MEAN_RANK_AXIS = "mean_rank", "Mean rank, mu_r (% of the list)"


def plot_lines(
    rows: TableRows,
    x_axis: tuple[str, str],
    y_axis: tuple[str, str],
    series_column: str,
    title: str,
    panel_column: str | None = None,
) -> "Figure":
    """Plot one line for each series.

    Args:
        rows: The data, with one dict for each point.
        x_axis: The column and the label of the x axis.
        y_axis: The column and the label of the y axis. If the rows also have `COLUMN_sd`, it is drawn as a band.
        series_column: The column that identifies the series.
        title: The figure's title.
        panel_column: The column whose values each get a panel, or None for a single panel.
    """
    series_names = list(dict.fromkeys(row[series_column] for row in rows))
    panel_values = list(dict.fromkeys(row[panel_column] for row in rows)) if panel_column else [None]
    with create_figure(max(6.4, 2.4 * len(panel_values)), 3.8) as figure:
        lines_by_label = {}
        for axes, panel_value in zip(
            figure.subplots(1, len(panel_values), sharey=True, squeeze=False)[0], panel_values, strict=True
        ):
            for series_index, series_name in enumerate(series_names):
                series_rows = [
                    row
                    for row in rows
                    if row[series_column] == series_name and (not panel_column or row[panel_column] == panel_value)
                ]
                lines_by_label[sanitize_terminal_text(str(series_name))] = _draw_line(
                    axes, series_rows, x_axis[0], y_axis[0], COLOUR_PALETTE[series_index % len(COLOUR_PALETTE)]
                )
            axes.set(xlabel=x_axis[1], title=f"{panel_column}: {panel_value}" if panel_column else "")
            if all(isinstance(row[x_axis[0]], int) for row in rows):
                axes.locator_params("x", integer=True)
        figure.axes[0].set_ylabel(y_axis[1])
        has_band = any(row.get(f"{y_axis[0]}_sd") for row in rows)
        figure.suptitle(title + " (bands: one standard deviation)" * has_band, fontweight="bold")
        figure.legend(lines_by_label.values(), lines_by_label.keys(), loc="outside lower center", ncols=4)
    return figure


def _draw_line(axes: "Axes", rows: TableRows, x_column: str, y_column: str, colour: str) -> Any:
    rows = sorted(rows, key=lambda row: row[x_column])
    x_values, y_values, standard_deviations = (
        np.array([row.get(column_name) for row in rows], float)
        for column_name in (x_column, y_column, f"{y_column}_sd")
    )
    axes.fill_between(
        x_values, y_values - standard_deviations, y_values + standard_deviations, color=colour, alpha=0.18, linewidth=0
    )
    return axes.plot(x_values, y_values, "o-", color=colour, markersize=3.5)[0]


def plot_heat_map(
    words: list[str], period_labels: list[str], values: np.ndarray, title: str, colour_bar_label: str
) -> "Figure":
    """Plot `values`, shape (word_count, period_count), as a heat map."""
    with create_figure(7.2, 1.8 + 0.16 * len(words)) as figure:
        axes = figure.subplots()
        image = axes.imshow(values, cmap="Oranges", aspect="auto", interpolation="nearest")
        axes.set_yticks(range(len(words)), [sanitize_terminal_text(word) for word in words])
        axes.set_title(title)
        set_period_ticks(axes, period_labels)
        figure.colorbar(image, label=colour_bar_label)
    return figure


def plot_period_sizes(period_summaries: TableRows, period_labels: list[str]) -> "Figure":
    """Plot the size of each period: its tokens or, for vector input, its words that have a vector."""
    size_key, axis_label = (
        ("tokens", "Words of text") if "tokens" in period_summaries[0] else ("words", "Words with a vector")
    )
    with create_figure(6.4, 3.4) as figure:
        axes = figure.subplots()
        axes.bar(range(len(period_summaries)), [row[size_key] for row in period_summaries], color=COLOUR_PALETTE[0])
        axes.set(title="The size of each period", ylabel=axis_label)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        set_period_ticks(axes, period_labels)
    return figure


def plot_score_by_frequency(counts: np.ndarray, scores: np.ndarray) -> "Figure":
    """Plot each term's score against its number of uses, on a logarithmic x axis."""
    with create_figure(6.4, 3.8) as figure:
        axes = figure.subplots()
        axes.scatter(counts, scores, 8, COLOUR_PALETTE[0], alpha=0.5, linewidths=0)
        axes.set(title="Score against frequency", xscale="log", xlabel="Uses (log scale)", ylabel="Score")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
    return figure
