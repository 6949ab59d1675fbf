"""Saved figures."""

import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import semshift
from semshift.reporting.plots import charts
from semshift.reporting.plots.canvas import save_chart
from semshift.reporting.plots.figures import create_word_figure
from tests.support.processes import run_command


def read_svg_texts(path):
    return {node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.slow
@pytest.mark.extended
def test_report_and_wandb_plots_fit_an_address_space_limit(corpus_file, tmp_path):
    limit_prelude = "import resource; resource.setrlimit(resource.RLIMIT_AS, (6_000_000 * 1024,) * 2)"
    arguments = "data=corpus", f"data.path={corpus_file}", "embedding.dim=16", "score.drift=linear", "hydra.run.dir=run"
    options = "encoder=compass", "logger=wandb", "logger.offline=true", "logger.upload_text=true"
    run_command("train", *arguments, *options, prelude=limit_prelude, cwd=tmp_path)
    assert (tmp_path / "run/report.html").exists() and (tmp_path / "run/plots/heat_map.png").exists()


def test_figure_is_saved_in_each_file_format(run, tmp_path):
    run.save_figure(["shifter", "visitor"], tmp_path / "paths.svg")
    assert any(text.startswith("visitor 2005") for text in read_svg_texts(tmp_path / "paths.svg"))
    for name, magic_bytes in {"one.png": b"\x89PNG", "one.PDF": b"%PDF"}.items():
        run.save_figure("shifter", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(magic_bytes)
    with pytest.raises(semshift.SemshiftError, match=r"one.gif must end in .svg, .png or .pdf"):
        run.save_figure("shifter", tmp_path / "one.gif")


def test_word_figure_has_axis_labels_and_no_overlapping_neighbours(run):
    figure, neighbours = create_word_figure(run, "shifter"), run.explain("shifter").neighbours
    assert figure.get_suptitle() == "shifter" and all(axes.get_xlabel() and axes.get_ylabel() for axes in figure.axes)
    figure.draw_without_rendering()
    labels = {text.get_text(): text.get_window_extent() for text in figure.axes[-1].texts if text.get_text()}
    assert set(neighbours.before[:6] + neighbours.after[:6]) <= set(labels)
    assert not any(first_box.overlaps(second_box) for first_box, second_box in combinations(labels.values(), 2))


def test_figure_plots_sense_shares_with_intervals_and_supports_phrases(run):
    senses, axes = run.explain("shifter").senses, create_word_figure(run, "shifter").axes[0]
    assert [text.get_text() for text in axes.get_legend().texts] == [
        f"{sense.number}. {sense.label}" for sense in senses
    ]
    for line, band, sense in zip(axes.lines, axes.collections, senses, strict=True):
        assert line.get_ydata().tolist() == [100 * row["share"] for row in sense.by_period]
        assert band.get_paths()[0].vertices[:, 1].min() == 100 * min(row["low"] for row in sense.by_period)
    assert create_word_figure(run, "of the").axes[-1].get_ylabel() == "Uses per million words"


def test_words_are_not_parsed_as_mathtext_or_markup(tmp_path):
    words = [r"$\frac{$", "$5-$10", "<b>&amp;", "_hidden"]
    rows = [{"x": 1, "y": 2.0, "word": word} for word in words]
    heat_map = charts.plot_heat_map([*words, "a\x1bb"], ["$a$", "b"], np.ones((5, 2)), "Title", "Unit")
    assert {*words, "$a$", "a\ufffdb"} <= read_svg_texts(save_chart(heat_map, tmp_path / "heat.svg"))
    line_chart = charts.plot_lines(rows, ("x", "X"), ("y", "Y"), "word", "Title")
    assert set(words) <= read_svg_texts(save_chart(line_chart, tmp_path / "lines.svg"))


def test_missing_glyphs_log_one_note(tmp_path, capsys):
    # No font has glyphs for this private-use plane. A title is not sanitized, so they reach the renderer.
    figure = charts.plot_heat_map(["word"], ["a", "b"], np.ones((1, 2)), "\U0010fff0\U0010fff1", "Unit")
    save_chart(figure, tmp_path / "heat.png")
    assert capsys.readouterr().err.count("No installed font has all the letters in heat.png") == 1
