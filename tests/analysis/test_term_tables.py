"""Collocates, similarity and curves, their figures, and the command that shows them."""

import csv
import itertools
import math
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.analysis.curves import project_onto_change_direction
from semshift.analysis.similarity import estimate_centroid_cosine
from semshift.cli.explain import run_explain_command
from semshift.cli.main import main
from semshift.stats.bootstrap import UnitSums, estimate_mean
from semshift.uses.sampling import Uses
from tests.support.samples import FAST_OPTIONS, make_topic_table

SOUTH_LABEL = "$south$ [b]"
EXTRA_SENTENCES = {
    "d2000-1": " Zorb quux quux blick. Blick seaa seab seac zorb. Quux wara.",
    "d2000-2": " Farma zorb quux. Quux courta courtb.",
    "d2001-1": " Musica quux zorb. Zorb schoola.",
}


@pytest.fixture(scope="module")
def grouped_run():
    """`seaa` takes over the uses of `musica` from 2003, but only in the north."""
    document_index, text = pl.col("id").str.extract(r"-(\d+)").cast(int), pl.col("text")
    bloc = (
        pl.when(document_index == 0)
        .then(pl.lit(" "))
        .when(document_index % 2 == 0)
        .then(pl.lit("north"))
        .otherwise(pl.lit(SOUTH_LABEL))
    )
    bloc = pl.when(pl.col("id") == "d2001-1").then(pl.lit("alone")).otherwise(bloc)
    is_changed = (pl.col("year") >= 2003) & (pl.col("bloc") == "north")
    table = make_topic_table().with_columns(bloc=bloc, same=pl.lit("x"), serial="s" + pl.col("id"))
    table = table.with_columns(
        text=pl.when(is_changed).then(text.str.replace_all("(?i)musica", "seaa")).otherwise(text)
    )
    table = table.with_columns(text + pl.col("id").replace_strict(EXTRA_SENTENCES, default=""))
    # A duplicate document, which every count must exclude.
    duplicate = table.filter(id="d2000-2").with_columns(id=pl.lit("reprint"), serial=pl.lit("reprint"))
    return semshift.rank(pl.concat([table, duplicate]), **FAST_OPTIONS)


def test_collocates_match_manual_counts(grouped_run):
    table = grouped_run.collocates("zorb", window=2, min_count=1)
    counts = table.filter(collocate="quux")["count", "documents", "term_uses", "collocate_uses"].rows()
    assert counts == [(2, 2, 3, 5), (1, 1, 2, 1)] + [(0, 0, 0, 0)] * 4
    expected = [14 + math.log2(2 * 2 / (3 + 5)), 14 + math.log2(2 * 1 / (2 + 1))] + [None] * 4
    assert table.filter(collocate="quux")["log_dice"].to_list() == pytest.approx(expected, abs=1e-4)
    assert "blick" not in table["collocate"] and "blick" in grouped_run.collocates("zorb", 3, min_count=1)["collocate"]
    assert set(grouped_run.collocates("zorb", window=2, top=1, min_count=1)["collocate"]) == {"quux"}
    assert grouped_run.collocates("zorb quux", 1, min_count=1).filter(pl.col("count") > 0)["collocate"].to_list() == [
        "quux",
        "farma",
    ]
    assert grouped_run.collocates("hapax").is_empty()


def test_similarity_follows_a_word_from_one_topic_to_another(grouped_run):
    table = grouped_run.similarity("shifter", ["seab", "farmb", "hapax"])
    sea_rows, farm_rows = table.filter(other="seab"), table.filter(other="farmb")
    assert (sea_rows["low"] > farm_rows["high"]).to_list() == [True] * 3 + [False] * 3
    assert (farm_rows["low"] > sea_rows["high"]).to_list() == [False] * 3 + [True] * 3
    assert table.filter(other="hapax")["similarity"].count() == 0
    assert sea_rows["uses"].sum() == len(grouped_run.concordance("shifter").drop_nulls("sense"))


def make_unit_sums(values):
    return UnitSums(np.arange(len(values)), np.zeros(len(values), int), np.ones(len(values)), values)


def test_similarity_is_unbiased_on_small_samples_and_its_interval_covers():
    rng, means, estimates, naive_cosines = np.random.default_rng(0), np.zeros((2, 1, 40)), [], []
    means[0, 0, 0], means[1, 0, :2] = 1, (0.6, 0.8)
    for _ in range(200):
        # The two words share a per-document noise component.
        first_embeddings, second_embeddings = means + rng.normal(0, 0.3, (2, 12, 40)) + rng.normal(0, 0.1, (12, 40))
        estimates.append(estimate_centroid_cosine(make_unit_sums(first_embeddings), make_unit_sums(second_embeddings)))
        naive_cosines.append(
            first_embeddings.sum(0)
            @ second_embeddings.sum(0)
            / np.linalg.norm(first_embeddings.sum(0))
            / np.linalg.norm(second_embeddings.sum(0))
        )
    values, lower_bounds, upper_bounds = np.array(estimates).T
    assert np.mean(naive_cosines) < 0.5 and values.mean() == pytest.approx(0.6, abs=0.025)
    assert 0.86 <= np.mean((lower_bounds < 0.6) & (upper_bounds > 0.6)) < 1


@pytest.mark.parametrize("document_count", [2, 6, 30])
def test_mean_interval_has_90_percent_coverage(document_count):
    samples = (make_unit_sums(values) for values in np.random.default_rng(0).normal(size=(500, 30)))
    intervals = [
        estimate_mean(unit_sums.select_rows(unit_sums.units < document_count), unit_sums) for unit_sums in samples
    ]
    assert np.mean([interval.low < 0 < interval.high for interval in intervals]) == pytest.approx(0.9, abs=0.04)


def test_change_direction_projection_is_unbiased_on_noise():
    rng, indices = np.random.default_rng(0), np.arange(60)
    uses, is_late = Uses(0 * indices, indices, indices, indices, indices // 30), indices >= 30
    steps = [
        project_onto_change_direction(uses, rng.normal(size=(60, 64)), ~is_late, is_late)[is_late].mean()
        for _ in range(40)
    ]
    assert abs(np.mean(steps)) < 0.2


def test_only_the_curve_of_the_group_that_changed_rises(grouped_run):
    curves = grouped_run.curves("seaa", by="Bloc")
    north_rows, south_rows = curves.filter(group="north"), curves.filter(group=SOUTH_LABEL)
    assert (north_rows["low"] > south_rows["high"]).to_list() == [False] * 3 + [True] * 3
    assert south_rows["position"].abs().max() < 0.6
    assert north_rows["uses"].sum() == len(grouped_run.concordance("seaa").drop_nulls("sense").filter(bloc="north"))
    assert grouped_run.curves("shifter|visitor")["position"].count() == 6
    with pytest.raises(semshift.SemshiftError, match="two documents on each side"):
        grouped_run.curves("hapax")


def test_plot_matches_its_table_and_saves_it(grouped_run, tmp_path):
    plot = grouped_run.plot_groups("seaa", "bloc")
    curve_axes, _, sense_axes = plot.figure.axes
    names = [text.get_text() for text in plot.figure.legends[0].texts]
    assert sorted(names) == [SOUTH_LABEL, "alone", "north"]
    north_index = names.index("north")
    assert list(curve_axes.lines[north_index].get_ydata()) == list(
        grouped_run.curves("seaa", "bloc").filter(group="north")["position"]
    )
    shares = grouped_run.senses("seaa", "bloc").filter(group="north", sense=2)["share"]
    np.testing.assert_allclose(sense_axes.lines[north_index].get_ydata(), shares * 100)
    curve_axes.set_title("My own title")
    with plot.save(tmp_path / "seaa.svg").open(encoding="utf-8-sig") as file_name:
        rows = [row for row in csv.DictReader(file_name) if row["group"] == "north" and row["sense"] == "2"]
    assert [float(row["share"]) for row in rows] == shares.to_list()
    assert all(text in (tmp_path / "seaa.svg").read_text() for text in ("My own title", SOUTH_LABEL))

    plot.figure.draw_without_rendering()
    boxes = [artist.get_tightbbox() for artist in (*plot.figure.axes, *plot.figure.legends)]
    assert not any(first_box.overlaps(second_box) for first_box, second_box in itertools.combinations(boxes, 2))


def test_collocate_figure_annotations_match_the_table(grouped_run):
    plot = grouped_run.plot_collocates("shifter", words=8)
    axes = plot.figure.axes[0]
    words = [label.get_text() for label in axes.get_yticklabels()]
    assert len(words) == 8 and words[0].startswith("sea") and words[-1].startswith("farm")
    annotations = {
        (words[text.get_position()[1]], str(2000 + text.get_position()[0]), text.get_text()) for text in axes.texts
    }
    assert annotations == {
        (word, period, str(count)) for word, period, count in plot.table["collocate", "period", "count"].rows()
    }


@pytest.mark.parametrize(
    ("options", "expected_texts", "file_name", "magic_bytes"),
    [
        (
            ["--by", "bloc"],
            [f"bloc is {SOUTH_LABEL}", "sense 2", "'alone' is of one document", "6 documents have an empty bloc"],
            "a.pdf",
            b"%PDF",
        ),
        (["--senses"], ["Sense 2: music"], "a.svg", b"<?xml"),
        (["--similar-to", "seab", "musicb"], ["to seab", "to musicb"], "a.png", b"\x89PNG"),
        (["--collocates"], ["logDice", "seab"], "a.svg", b"<?xml"),
    ],
)
def test_the_command_prints_a_table_and_saves_its_figure(
    grouped_run, tmp_path, capsys, options, expected_texts, file_name, magic_bytes
):
    main(["explain", str(grouped_run.directory), "seaa", *options, "--figure", str(tmp_path / file_name)])
    output = "".join(capsys.readouterr())
    assert all(text in output for text in expected_texts)
    assert (tmp_path / file_name).read_bytes().startswith(magic_bytes) and "2005" in (
        tmp_path / "a.data.csv"
    ).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--by", "party"], "no column 'party'. They have .*bloc"),
        (["--by", "same"], "one value, 'x'"),
        (["--by", "serial"], "coincides with time"),
        (["--similar-to", "seaq"], "'seaq' is absent"),
        (["seab", "--senses", "--figure", "a.png"], "exactly one term"),
        (["--senses", "--figure", "a.gif"], "must end in"),
    ],
)
def test_explain_command_reports_invalid_arguments(grouped_run, arguments, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        run_explain_command([str(grouped_run.directory), "seaa", *arguments])


def test_a_table_needs_neither_torch_nor_matplotlib(grouped_run):
    script = f"""
import sys
from semshift.cli.explain import run_explain_command
run_explain_command([{str(grouped_run.directory)!r}, "seaa", "--by", "bloc"])
assert not {{"torch", "matplotlib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
