"""The figures of a word and of a run, as matplotlib objects and as files."""

from pathlib import Path
from typing import TYPE_CHECKING

from semshift.analysis.evidence import Evidence, Explainer
from semshift.analysis.neighbours import project_trajectories
from semshift.analysis.results import RunResults
from semshift.errors import require
from semshift.reporting.plots import charts
from semshift.reporting.plots.canvas import create_figure, require_figure_suffix, save_chart
from semshift.reporting.plots.label_layout import position_labels
from semshift.reporting.plots.word_panels import draw_history, draw_senses, draw_trajectories
from semshift.runtime.progress import sanitize_terminal_text
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEAT_MAP_WORD_COUNT, MAX_SCATTER_POINTS = 30, 2500
CURVE_AXIS_LABEL = "The score's own scale"


def get_significant_change_point(run: RunResults, evidence: Evidence) -> int | None:
    """Return the index of the term's `change_period`, or None if it is unranked, undated or not significant."""
    if not run.is_dated or evidence.ranking is None or (evidence.ranking["q_value"] or 0) > SIGNIFICANCE_LEVEL:
        return None
    return run.periods.index(evidence.ranking["change_period"])


def compute_trajectory_points(run: RunResults, evidence: list[Evidence]) -> charts.TableRows:
    """Project the terms' trajectories and their neighbours onto a plane.

    Terms without vectors, such as rare words and phrases outside the vocabulary, are skipped.

    Returns:
        The points, as `project_trajectories` describes them.
    """
    evidence_with_vectors = [
        term_evidence for term_evidence in evidence if term_evidence.word in run.aligned_trajectories.index
    ]
    return project_trajectories(
        run.aligned_trajectories, evidence_with_vectors, neighbour_count=6 if len(evidence) == 1 else 2
    )


def create_word_figure(run: RunResults, words: str | list[str]) -> "Figure":
    """Create a figure of one word's charts, or of several words' trajectories in one plot."""
    evidence = Explainer(run).explain_terms([words] if isinstance(words, str) else words, include_quotes=False)
    require(evidence, "A figure needs at least one word.")
    return (
        _create_single_word_figure(run, evidence[0]) if len(evidence) == 1 else _create_multiword_figure(run, evidence)
    )


def _create_single_word_figure(run: RunResults, evidence: Evidence) -> "Figure":
    points, change_point = compute_trajectory_points(run, [evidence]), get_significant_change_point(run, evidence)
    history_panels = {}
    if run.corpus:
        history_panels["per_million"] = {"title": "Frequency", "ylabel": "Uses per million words"}
    if evidence.ranking:
        history_panels["change"] = {"title": run.settings.scorer_class.curve_title, "ylabel": CURVE_AXIS_LABEL}
    panel_heights = {"senses": 2.8 + 0.2 * len(evidence.senses)} if len(evidence.senses) > 1 else {}
    panel_heights |= dict.fromkeys(history_panels, 2.4) | ({"path": 4.2} if points else {})
    require(panel_heights, f"{evidence.word!r} is in too few periods to draw.")
    with create_figure(6.8, 0.4 + sum(panel_heights.values())) as figure:
        figure.suptitle(sanitize_terminal_text(evidence.word), fontsize=14, fontweight="bold")
        panels = figure.subplot_mosaic(
            [[panel_name] for panel_name in panel_heights], height_ratios=list(panel_heights.values())
        )
        if "senses" in panels:
            draw_senses(panels["senses"], evidence, run)
        for field, panel_labels in history_panels.items():
            draw_history(panels[field], evidence, field, run, change_point)
            panels[field].set(**panel_labels)
        if points:
            position_labels(panels["path"], draw_trajectories(panels["path"], points, run))
    return figure


def _create_multiword_figure(run: RunResults, evidence: list[Evidence]) -> "Figure":
    words_without_vectors = [
        term_evidence.word for term_evidence in evidence if term_evidence.word not in run.aligned_trajectories.index
    ]
    require(
        not words_without_vectors,
        f"{', '.join(words_without_vectors)}: only a term with vectors has a path. "
        "Draw any other term in a separate figure.",
    )
    points = compute_trajectory_points(run, evidence)
    require(points, "These words are in too few periods to draw.")
    with create_figure(7.5, 5.6) as figure:
        axes = figure.subplots()
        position_labels(axes, draw_trajectories(axes, points, run))
    return figure


def create_run_figures(run: RunResults) -> dict[str, "Figure"]:
    """Create the figures that summarise a run.

    Returns:
        Figures by name: `period_sizes`, `heat_map`, `training` if a model was trained, and `score_by_frequency` for
        text input.
    """
    ranking, figures = run.ranking, {"period_sizes": charts.plot_period_sizes(run.metrics["periods"], run.period_spans)}
    if history := run.metrics["history"]:
        split_labels = {"train_loss": "training words", "val_loss": "validation words"}
        rows = [
            {"epoch": row["epoch"], "loss": row[metric_name], "words": split_label}
            for row in history
            for metric_name, split_label in split_labels.items()
        ]
        title = "Training the sequence model"
        figures["training"] = charts.plot_lines(
            rows, ("epoch", "Epoch"), ("loss", "Loss (squared error)"), "words", title
        )
    top_words = ranking["word"].head(HEAT_MAP_WORD_COUNT).to_list()
    curves = run.change_arrays["curves"][[run.trajectories.index[word] for word in top_words]]
    figures["heat_map"] = charts.plot_heat_map(
        top_words, run.period_spans, curves, run.settings.scorer_class.curve_title, CURVE_AXIS_LABEL
    )
    if run.corpus:
        sample = ranking.gather_every(len(ranking) // MAX_SCATTER_POINTS + 1)
        figures["score_by_frequency"] = charts.plot_score_by_frequency(
            sample["count"].to_numpy(), sample["score"].to_numpy()
        )
    return figures


def save_word_figure(run: RunResults, words: list[str], output_path: Path) -> None:
    """Create the figure of `words`, and save it as PDF, SVG or PNG."""
    require_figure_suffix(output_path)
    save_chart(create_word_figure(run, words), output_path)


def save_run_figures(run: RunResults, output_directory: Path) -> list[Path]:
    """Save the figures that summarise a run as PNG files, and return their paths."""
    return [save_chart(figure, output_directory / f"{name}.png") for name, figure in create_run_figures(run).items()]
