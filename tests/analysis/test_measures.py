"""The measures of change, against direct computations, and on a corpus in which nothing changes."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2
from sklearn.linear_model import LinearRegression

import semshift
from semshift import SemshiftError
from semshift.stats.embedding_regression import estimate_effects
from semshift.stats.rates import estimate_rate_bounds
from tests.support.samples import TOPICS, make_topic_table


@pytest.fixture(scope="module")
def stable_run():
    """`seaz` replaces `seaa` in 2003. `shifter` is a word of the farm in the north, and of war in the south."""
    table = make_topic_table(1, has_changes=False).with_row_index()
    text, is_north = pl.col("text").str.to_lowercase(), pl.col("index") % 3 == 0
    text = pl.when(pl.col("year") >= 2003).then(text.str.replace_all("seaa", "seaz")).otherwise(text)
    text = (
        pl.when(is_north)
        .then(text.str.replace_all("farma", "shifter"))
        .otherwise(text.str.replace_all("wara", "shifter"))
    )
    table = table.select(
        "id",
        "year",
        text=text.str.replace_all(r"\. ", ".\n\n"),
        region=pl.when(is_north).then(pl.lit("north")).otherwise(pl.lit("south")),
        coin=pl.col("index") % 2,
    )
    return semshift.embed(table, embedding={"dim": 16}, terms={"phrases": False})


def test_frequencies_match_the_text(run, corpus_file):
    words = pl.col("text").str.to_lowercase().str.extract_all(r"\w+")
    counts = pl.read_csv(corpus_file).group_by("year", maintain_order=True)
    counts = counts.agg(count=words.list.count_matches("fader").sum(), tokens=words.list.len().sum())
    table = run.get_frequencies("Fader")
    assert table["count"].to_list() == counts["count"].to_list()
    np.testing.assert_allclose(table["per_million"], 1e6 * counts["count"] / counts["tokens"], atol=0.01)
    senses = run.get_frequencies("shifter", "sense").group_by("period", maintain_order=True).agg(pl.sum("per_million"))
    np.testing.assert_allclose(senses["per_million"], run.get_frequencies("shifter")["per_million"], atol=0.02)


def test_rate_bounds_are_jeffreys_without_overdispersion():
    bounds = estimate_rate_bounds(np.array([12.0]), np.array([5.0]), np.array([1000]))
    np.testing.assert_allclose(np.ravel(bounds), chi2.ppf([0.05, 0.95], 25) / 2)


def test_axis_matches_a_direct_projection_and_leaves_its_baseline(run):
    (uses, embeddings), poles = run.encode_contexts("shifter"), []
    for word in "seab", "farmb":
        pole_uses, pole_embeddings = run.encode_contexts(word)
        poles.append(pole_uses.weights @ pole_embeddings / np.linalg.norm(pole_uses.weights @ pole_embeddings))
    projections = embeddings @ (poles[1] - poles[0]) / np.linalg.norm(poles[1] - poles[0])
    expected = [np.average(projections, weights=uses.weights * (uses.periods == period)) for period in range(6)]
    table = run.project_axis("shifter", "seab", "farmb")
    np.testing.assert_allclose(table["position"], expected, atol=1e-4)
    assert (table["high"] < table["baseline_low"])[:3].all() and (table["low"] > table["baseline_high"])[3:].all()
    by_sentence = run.project_axis("shifter", "seaa seab shifter seac sead", ["farma farmb **x** farmc"])
    assert np.corrcoef(by_sentence["position"], expected)[0, 1] > 0.99
    with pytest.raises(SemshiftError, match="are the same"):
        run.project_axis("shifter", "seab", "seab")


def test_breadth_is_the_mean_distance_between_documents(run):
    uses, embeddings = run.encode_contexts("gappy")
    expected = []
    for period in 0, 1, 3, 4, 5:
        weights = uses.weights * (uses.periods == period)
        pair_weights = np.outer(weights, weights) * (uses.units[:, None] != uses.units)
        expected.append(np.average(1 - embeddings @ embeddings.T, weights=pair_weights))
    table = run.get_breadth("gappy")
    np.testing.assert_allclose(table["breadth"].drop_nulls(), expected, atol=1e-4)
    assert table["breadth"][2] is None


def test_intervals_exclude_the_baseline_at_the_nominal_rate_without_change(stable_run):
    terms = [f"{topic}{letter}" for topic in TOPICS for letter in "cdefg"]
    frequencies = stable_run.get_frequencies(terms).with_columns(baseline=pl.mean("per_million").over("term"))
    for table in (
        frequencies,
        pl.concat(stable_run.project_axis(term, "seab", "farmb") for term in terms),
        pl.concat(map(stable_run.get_breadth, terms)),
    ):
        assert 0.05 <= 1 - table["baseline"].is_between(table["low"], table["high"]).mean() <= 0.15


def test_groups_have_their_own_rows(stable_run):
    table = stable_run.project_axis("shifter", "warb", "farmb", by="region")
    assert table.filter(group="north")["low"].min() > table.filter(group="south")["high"].max()
    totals = (
        stable_run.get_frequencies("shifter", "region").group_by("period", maintain_order=True).agg(pl.sum("count"))
    )
    assert totals["count"].equals(stable_run.get_frequencies("shifter")["count"])


def test_regression_finds_the_covariate_that_matters(stable_run):
    table = stable_run.regress_embeddings("shifter", ["region", "coin", "period"])
    assert table["covariate", "reference"].row(0) == ("region=north", "south")
    assert table["p_value"][0] == 0.001 and table["low"][0] > 50 * table["high"][1:].max()
    uses, embeddings = stable_run.encode_contexts("shifter")
    documents = stable_run.corpus.sentence_documents[uses.sentences]
    model = LinearRegression().fit(np.c_[documents % 3 == 0, documents % 2, uses.periods], embeddings)
    assert table["effect_size"][0] == pytest.approx((model.coef_[:, 0] ** 2).sum(), rel=0.01)
    for covariates, message in (["period", "year"], "collinear"), ("absent", "no column"):
        with pytest.raises(SemshiftError, match=message):
            stable_run.regress_embeddings("shifter", covariates)


@pytest.mark.parametrize("true_effect", [0, 1])
def test_regression_is_unbiased_and_calibrated_with_clustered_noise(true_effect):
    rng, clusters, estimates = np.random.default_rng(0), np.repeat(np.arange(60), 4), []
    for _ in range(300):
        confounder = rng.normal(size=60)
        design = np.c_[confounder + rng.normal(size=60) > 0, confounder][clusters]
        embeddings = rng.normal(size=(60, 16))[clusters] + rng.normal(size=(240, 16))
        embeddings[:, :2] += design * [true_effect, 2]
        estimates.append(estimate_effects(design, embeddings, clusters)[0])
    effect, low, high, p_value = np.transpose(estimates)
    assert (
        abs(effect.mean() - true_effect) < 0.2 and 0.85 <= ((low <= true_effect) & (true_effect <= high)).mean() <= 0.95
    )
    assert true_effect or 0.05 <= (p_value <= 0.1).mean() <= 0.15


def test_replacement_and_new_words(stable_run, run):
    (row,) = stable_run.find_replacements().to_dicts()
    assert (row["old_term"], row["new_term"], row["change_period"]) == ("seaa", "seaz", "2003")
    earlier_rate, later_rate = (stable_run.get_frequencies(term)["per_million"].sum() for term in ("seaa", "seaz"))
    assert row["share"] == pytest.approx(min(earlier_rate, later_rate) / max(earlier_rate, later_rate), abs=1e-3)
    assert stable_run.analogy("seaz", "2003:2005", "2000-2002")[0][0].startswith("sea")
    (row,) = run.find_new_words().to_dicts()
    assert (row["word"], row["change_period"], row["count"]) == ("newcomer", "2005", len(run.concordance("newcomer")))
    assert row["growth"] == pytest.approx(5 * row["count"], rel=1e-3)
    assert run.find_new_words(1e6).is_empty() and (run.find_replacements()["score"] < 0.01).all()


@pytest.mark.parametrize(
    "arguments",
    [
        "frequency shifter seaz --by region",
        "axis shifter --negative warb --positive farmb farmc",
        "breadth shifter --by region",
        "regression shifter region period",
        "replacements --top 5",
        "new-words",
    ],
)
def test_measure_command_writes_the_plotted_table(stable_run, run_main, tmp_path, arguments):
    run_main("measure", str(stable_run.directory), *arguments.split(), "--out", "table.csv", "--figure", "figure.svg")
    table = pl.read_csv(tmp_path / "table.csv")
    assert len(table) and table.equals(pl.read_csv(tmp_path / "figure.data.csv"))


def test_export_and_analogy_commands(run, run_main, tmp_path):
    expected = run.get_occurrences("shifter")
    for name, read_table in ("uses.parquet", pl.read_parquet), ("uses.csv", pl.read_csv):
        run_main("export", str(run.directory), "shifter", "--out", name)
        table = read_table(tmp_path / name)
        np.testing.assert_allclose(table.select("^embedding_.*$"), expected["embedding"].to_numpy(), atol=1e-6)
        assert (
            table["left"]
            .fill_null("")
            .equals(table.join(run.concordance("shifter"), "position", maintain_order="left")["left_right"])
        )
    run_main("analogy", str(run.directory), "shifter", "--from", "2003:2005", "--to", "2000:2002", "--out", "words.csv")
    assert pl.read_csv(tmp_path / "words.csv")["word"].str.starts_with("farm").all()
    with pytest.raises(SystemExit, match="ends before it starts"):
        run_main("analogy", str(run.directory), "shifter", "--from", "2005:2003", "--to", "2000")


def test_the_intervals_treat_an_authors_documents_as_one():
    author = pl.format("a{}", pl.int_range(pl.len()) // 5)
    table = make_topic_table(has_changes=False).select("year", "text", author=author)
    repeats_word = pl.col("author").str.contains("[05]$")
    table = table.with_columns(
        text=pl.when(repeats_word).then(pl.col("text").str.replace_all("sea[b-f]", "seaa")).otherwise("text")
    )
    merged = table.group_by("year", "author", maintain_order=True).agg(pl.col("text").str.join(" ")).drop("author")
    by_author, by_document, expected = (
        semshift.embed(source, embedding={"dim": 16}, terms={"enabled": False})
        for source in (table, table.drop("author"), merged)
    )
    assert by_author.get_frequencies("seaa").equals(expected.get_frequencies("seaa"))
    assert not by_document.get_frequencies("seaa").equals(expected.get_frequencies("seaa"))
    widths = [
        run.project_axis("seag", "seaa", "seab").select((pl.col("high") - pl.col("low")).mean()).item()
        for run in (by_author, by_document)
    ]
    assert widths[0] > widths[1]
