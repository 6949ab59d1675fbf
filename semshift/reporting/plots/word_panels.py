"""The panels of a word's figure, each drawn on matplotlib axes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from semshift.analysis.evidence import Evidence
from semshift.analysis.results import RunResults
from semshift.reporting.plots.canvas import COLOUR_PALETTE, GREY, set_period_ticks
from semshift.reporting.plots.charts import TableRows
from semshift.runtime.progress import sanitize_terminal_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

_SIDE_STYLES = {"before": ("Earlier neighbours", COLOUR_PALETTE[0]), "after": ("Later neighbours", COLOUR_PALETTE[1])}


def draw_senses(axes: "Axes", evidence: Evidence, run: RunResults) -> None:
    """Draw each sense's share by period, with its interval as a band, or as a bar for named groups."""
    period_indices, lines = np.arange(len(run.periods)), []
    for sense_index, sense in enumerate(evidence.senses):
        colour, rows_by_period = (
            COLOUR_PALETTE[sense_index % len(COLOUR_PALETTE)],
            {row["period"]: row for row in sense.by_period},
        )
        share, low, high = (
            100 * np.array([rows_by_period.get(period, {}).get(field) for period in run.periods], float)
            for field in ("share", "low", "high")
        )
        if run.is_dated:
            axes.fill_between(period_indices, low, high, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(period_indices, low, high, color=colour, alpha=0.3, linewidth=5)
        lines += axes.plot(share, _get_line_style(run), color=colour, markersize=3.5, clip_on=False)
    legend_labels = [sanitize_terminal_text(f"{sense.number}. {sense.label}") for sense in evidence.senses]
    axes.legend(lines, legend_labels, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.6, borderpad=0)
    axes.set_title("Senses, with a 90% interval for each share", pad=11 + 13.5 * len(legend_labels))
    axes.set(ylabel="Share of the uses (%)", ylim=(0, 100))
    _label_period_axis(axes, run)


def _get_line_style(run: RunResults) -> str:
    return "o-" if run.is_dated else "o"


def _label_period_axis(axes: "Axes", run: RunResults) -> None:
    set_period_ticks(axes, run.period_spans)
    if not run.is_dated:
        axes.set_xlabel("Group")


def draw_history(axes: "Axes", evidence: Evidence, field: str, run: RunResults, change_point: int | None) -> None:
    """Draw one of a word's time series.

    Args:
        axes: The axes to draw on.
        evidence: The word's evidence.
        field: The key of `evidence.history` to plot.
        run: The run that provides the periods.
        change_point: The index of the first period of the new use, or None to mark no period.
    """
    values = np.array([row[field] for row in evidence.history], float)
    axes.plot(values, _get_line_style(run), color=GREY, markersize=3.5)
    axes.axhline(0, color=GREY, linewidth=0.4)
    if change_point is not None:
        change_point_line = axes.axvline(change_point, color=COLOUR_PALETTE[1], linestyle="--", linewidth=1)
        axes.legend([change_point_line], [f"The turn: {run.period_spans[change_point]}"])
    _label_period_axis(axes, run)


def draw_trajectories(axes: "Axes", points: TableRows, run: RunResults) -> list["Annotation"]:
    """Draw each word's trajectory among its neighbours.

    Args:
        axes: The axes to draw on.
        points: The result of `compute_trajectory_points`.
        run: The run that provides the periods.

    Returns:
        The labels, still centred on their points, for `position_labels`.
    """
    words = list(dict.fromkeys(point["word"] for point in points if point["kind"] == "path"))
    period_spans = dict(zip(run.periods, run.period_spans, strict=True))
    is_single_word, labels = len(words) == 1, []
    for word_index, word in enumerate(words):
        path_points = [point for point in points if point["kind"] == "path" and point["word"] == word]
        colour = "black" if is_single_word else COLOUR_PALETTE[word_index % len(COLOUR_PALETTE)]
        axes.plot(
            *_get_coordinates(path_points), _get_line_style(run), color=colour, markersize=3, linewidth=0.8, alpha=0.6
        )
        for path_point in path_points[:1] + path_points[1:][-1:] if run.is_dated else path_points:
            label_text = (
                period_spans[path_point["period"]] if is_single_word else f"{word} {period_spans[path_point['period']]}"
            )
            labels.append(_add_label(axes, path_point, label_text, color=colour, fontweight="bold"))
    for side_name, (title, side_colour) in _SIDE_STYLES.items():
        if neighbour_points := [point for point in points if point["kind"] == side_name]:
            colour = side_colour if is_single_word else GREY
            axes.scatter(*_get_coordinates(neighbour_points), 14, colour, label=title)
            labels += [_add_label(axes, point, point["word"], color=colour) for point in neighbour_points]
    if is_single_word and run.is_dated and len(axes.collections) > 1:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0, borderpad=0.2)
    axes.margins(0.15)
    axes.set(title="Path among its neighbours" if is_single_word else "Paths among neighbours", xticks=[], yticks=[])
    axes.set(xlabel="First principal component of the word vectors", ylabel="Second component")
    return labels


def _get_coordinates(points: TableRows) -> tuple[list[float], list[float]]:
    return [point["x"] for point in points], [point["y"] for point in points]


def _add_label(axes: "Axes", point: dict[str, Any], text: str, **style: Any) -> "Annotation":
    coordinates = point["x"], point["y"]
    return axes.annotate(
        sanitize_terminal_text(text), coordinates, (0, 0), textcoords="offset points", ha="center", va="center", **style
    )
