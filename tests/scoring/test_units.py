"""The unit of the permutation test, the limits of its p-values, and several controls."""

from math import comb

import numpy as np
import polars as pl
import pytest
from scipy import stats

import semshift
from semshift.analysis.methods_paragraph import build_methods_paragraph
from semshift.config import Settings, validate_config
from semshift.corpus.permutation_design import PermutationDesign
from semshift.corpus.unit_column import cluster_documents, find_unit_column
from semshift.pipeline.source import InputSource
from semshift.scoring.permutation import compute_p_values
from semshift.scoring.settings import ScoreSettings
from semshift.stats.significance import compute_q_values, format_significance
from semshift.uses.sampling import Uses
from tests.support.samples import FAST_OPTIONS, make_topic_table

DOCUMENT_INDEX = pl.col("id").str.extract(r"-(\d+)").cast(int)


def compute_p_value(vectors, periods, clusters=None, strata=None, seed=0):
    indices, period_count = np.arange(len(periods)), periods.max() + 1
    uses, design = (
        Uses(0 * indices, indices, indices, indices, periods),
        PermutationDesign("document", indices, periods, indices, strata, clusters),
    )
    segments = np.array([[start, period_count] for start in range(1, period_count)])
    drift, priors = np.zeros((1, period_count, 4), np.float32), np.ones((1, len(segments)), np.float32)
    return compute_p_values(
        uses, vectors.astype(np.float32), drift, segments, priors, ScoreSettings(), (seed,), design
    )[0]


@pytest.mark.parametrize(
    ("late_count", "strata", "split_count"),
    [(6, None, comb(12, 6) / 2), (4, None, comb(12, 4)), (6, np.arange(12) % 2, comb(6, 3) ** 2 / 2)],
)
def test_a_p_value_is_at_least_the_exact_minimum(late_count, strata, split_count):
    periods = (np.arange(12) >= 12 - late_count) * 1
    vectors = periods[:, None] + np.random.default_rng(0).normal(0, 0.1, (12, 4))
    p_values = [compute_p_value(vectors, periods, strata=strata, seed=seed) for seed in range(20)]
    assert min(p_values) == pytest.approx(1 / split_count)


def test_p_values_are_uniform_for_authors_who_span_periods():
    rng, authors, periods = np.random.default_rng(0), np.arange(200) // 10, np.arange(200) // 25
    samples = [rng.normal(size=(20, 4))[authors] + rng.normal(size=(200, 4)) for _ in range(100)]
    assert (
        stats.kstest([compute_p_value(x, periods, authors, seed=i) for i, x in enumerate(samples)], "uniform").pvalue
        > 0.01
    )
    assert np.median([compute_p_value(x, periods) for x in samples[:10]]) < 0.01


@pytest.fixture(scope="module")
def authored_table():
    """Each year has two authors. The last author alone uses `seaa` for music, and `courta` changes in 2003."""
    table = make_topic_table(documents_per_year=20, has_changes=False).with_columns(
        author=pl.format("{}-{}", "year", DOCUMENT_INDEX // 10)
    )
    late_text = pl.col("text").str.replace_all("war[abc]", "courta")
    table = table.with_columns(text=pl.when(pl.col("year") >= 2003).then(late_text).otherwise("text"))
    text = pl.col("text").str.replace_all("music[abc]", "seaa")
    return table.with_columns(text=pl.when(pl.col("author") == "2005-1").then(text).otherwise("text"))


def test_the_unit_changes_p_values_and_not_scores(authored_table):
    by_author, by_document = (semshift.rank(authored_table, unit=unit, **FAST_OPTIONS) for unit in (None, "document"))
    assert (by_author.metrics["permutation_unit"], by_author.metrics["unit_count"]) == ("author", 12)
    assert "12 clusters of documents (unit: author)" in build_methods_paragraph(by_author)
    assert by_author.ranking["word", "score"].equals(by_document.ranking["word", "score"])
    author_p_values, document_p_values = (
        dict(run.ranking["word", "p_value"].rows()) for run in (by_author, by_document)
    )
    assert document_p_values["seaa"] < 0.01 and author_p_values["seaa"] > 0.01 and author_p_values["courta"] < 0.01


def test_too_few_units_leave_the_p_values_empty(authored_table):
    run = semshift.rank(authored_table.with_columns(author=pl.col("year") // 2), words=["courta"], **FAST_OPTIONS)
    assert run.ranking["p_value"].count() == run.ranking["q_value"].count() == 0
    assert "the unit 'author' gives 3" in str(run.metrics["notes"]) and "too few" in build_methods_paragraph(run)
    assert pl.read_csv(run.directory / "words.csv")["p_value", "own_q_value"].row(0) == (None, None)
    with pytest.raises(semshift.SemshiftError, match="no column 'writer'"):
        semshift.rank(authored_table, unit="writer", **FAST_OPTIONS)


def test_only_a_nested_column_that_is_not_a_date_is_the_default_unit():
    rows = np.arange(240)
    table = pl.DataFrame({"year": 1900 + rows // 6, "text": "a b", "session": rows // 6, "author": rows % 6})
    poets = pl.Series("poet", [f"{chr(97 + row // 120)}{chr(97 + row // 10 % 12)}" for row in rows])
    plain, with_poets = (
        InputSource(validate_config(Settings, {"terms": {"enabled": False}}), frame).training.corpus
        for frame in (table, table.with_columns(poets))
    )
    assert (find_unit_column(plain), find_unit_column(with_poets)) == (None, "poet")
    assert [len(set(cluster_documents(with_poets, name))) for name in ("poet", "author")] == [24, 240]


def test_several_controls_form_one_stratum_for_each_combination():
    table = make_topic_table(documents_per_year=12).with_columns(region=DOCUMENT_INDEX % 2, genre=DOCUMENT_INDEX % 3)
    run = semshift.rank(table, control=["region", "genre"], **FAST_OPTIONS)
    assert np.bincount(run.material.design.strata)[1:].tolist() == [12] * 6
    assert "combination of the columns 'region' and 'genre'" in build_methods_paragraph(run)
    assert validate_config(Settings, {"data": {"control": "[region]"}}).data.control == "region"


def test_q_values_skip_untested_terms_and_extrapolated_values_are_bounds():
    np.testing.assert_allclose(compute_q_values(np.array([0.01, np.nan, 0.04])), [0.02, np.nan, 0.04])
    assert [format_significance("p", value, 384) for value in (4e-8, 0.004)] == ["p < 0.003", "p = 0.004"]
