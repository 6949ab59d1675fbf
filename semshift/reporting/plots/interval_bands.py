"""Line plots of estimates by period with their intervals, one line for each series of a tidy table."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.reporting.plots.canvas import COLOUR_PALETTE, GREY, set_period_ticks
from semshift.runtime.progress import sanitize_terminal_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Markers keep the lines distinguishable in greyscale.
_MARKERS = "os^DvPX"
_MAX_BANDS = 4  # more bands would overlap, so the intervals are then drawn as adjacent bars
_MAX_LINE_LENGTH = 78


def wrap_text(text: str, max_line_length: int = _MAX_LINE_LENGTH) -> str:
    """Sanitise `text`, and wrap it to at most three lines of `max_line_length` characters."""
    return textwrap.fill(sanitize_terminal_text(text), max_line_length, max_lines=3, placeholder="…")


def draw_interval_bands(
    axes: "Axes", run: RunResults, table: pl.DataFrame, series_column: str, value_column: str
) -> dict[str, Any]:
    """Draw one line for each series, with its interval as a band or as bars.

    Args:
        axes: The axes to draw on.
        run: The run that provides the periods.
        table: One row for each series and period, with the interval in the columns `low` and `high`.
        series_column: The column that identifies the series.
        value_column: The column of the estimates.

    Returns:
        The matplotlib lines, by series name.
    """
    series_tables, lines = table.partition_by(series_column), {}
    uses_bars = len(series_tables) > _MAX_BANDS or not run.is_dated
    # Offset the bars only enough to separate them. A larger offset would look like a lag between the lines.
    dodge_width = min(0.6, 0.04 * len(run.periods)) * uses_bars
    for series_index, series_table in enumerate(series_tables):
        estimates, low, high = (series_table[column_name].to_numpy() for column_name in (value_column, "low", "high"))
        x_positions = np.arange(len(estimates)) + dodge_width * ((series_index + 0.5) / len(series_tables) - 0.5)
        colour, has_estimate = COLOUR_PALETTE[series_index % len(COLOUR_PALETTE)], np.pad(~np.isnan(estimates), 1)
        # A band has no width at a point whose neighbours are missing, so that point gets a bar.
        bar_mask = uses_bars | ~(has_estimate[:-2] | has_estimate[2:])
        axes.vlines(x_positions[bar_mask], low[bar_mask], high[bar_mask], color=colour, alpha=0.5, linewidth=1.2)
        if not uses_bars:
            axes.fill_between(x_positions, low, high, color=colour, alpha=0.18, linewidth=0)
        line_style = _MARKERS[series_index % len(_MARKERS)] + "-" * run.is_dated
        lines[str(series_table[series_column][0])] = axes.plot(
            x_positions, estimates, line_style, color=colour, markersize=3.5, linewidth=1.2
        )[0]
    axes.grid(axis="y", linewidth=0.3, alpha=0.6)
    label_period_axis(axes, run)
    return lines


def draw_baselines(axes: "Axes", table: pl.DataFrame, series_column: str) -> dict[str, Any]:
    """Draw each series' `baseline` as a dashed line, and the controls' range if there is one series.

    Returns:
        The legend's entries.
    """
    series_tables = table.partition_by(series_column)
    handles: dict[str, Any] = {}
    for index, series_table in enumerate(series_tables):
        baseline, low, high = (series_table[name].to_numpy() for name in ("baseline", "baseline_low", "baseline_high"))
        colour = COLOUR_PALETTE[index % len(COLOUR_PALETTE)] if len(series_tables) > 1 else GREY
        handles.setdefault("baseline of control terms", axes.plot(baseline, "--", color=colour, linewidth=0.9)[0])
        if len(series_tables) == 1:
            band = axes.fill_between(np.arange(len(baseline)), low, high, color=GREY, alpha=0.12, linewidth=0)
            handles["90% of the control terms"] = band
    return handles


def label_period_axis(axes: "Axes", run: RunResults) -> None:
    """Label the x axis with the run's periods or named groups."""
    set_period_ticks(axes, run.period_spans)
    axes.set_xlabel("Period" if run.is_dated else "Group")


def add_legend(figure: "Figure", lines: dict[str, Any], title: str | None = None) -> None:
    """Add a legend for `lines`, keyed by label, below the panels, and increase the figure's height to fit it."""
    labels = [wrap_text(name) for name in lines]
    column_count = max(1, min(len(labels), _MAX_LINE_LENGTH // (max(map(len, labels)) + 7)))
    figure.legend(
        lines.values(), labels, loc="outside lower center", ncols=column_count, title=title and wrap_text(title)
    )
    row_count = -(-len(labels) // column_count) + bool(title)
    figure.set_figheight(figure.get_figheight() + 0.2 * row_count)
