"""Sense induction, sense shares and the concordance."""

import csv

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.cli.main import main
from semshift.uses.sampling import Uses, sample_occurrences
from tests.support.samples import FAST_OPTIONS, make_topic_table


@pytest.fixture(scope="module")
def three_sense_run():
    """`seaa` takes over the uses of `musica` in 2003, and those of `wara` in 2005."""
    text, year = pl.col("text").str.to_lowercase(), pl.col("year")
    text = pl.when(year >= 2003).then(text.str.replace_all("musica", "seaa")).otherwise(text)
    text = pl.when(year >= 2005).then(text.str.replace_all("wara", "seaa")).otherwise(text)
    table = make_topic_table(has_changes=False).with_columns(text=text, author="by " + pl.col("id").str.slice(-1))
    return semshift.rank(table, **FAST_OPTIONS)


def test_two_changes_give_two_new_senses_with_dates_shares_and_quotations(three_sense_run):
    senses = three_sense_run.explain("seaa").senses
    assert [sense.first_seen for sense in senses] == [None, "2003", "2005"]
    for sense, topic in zip(senses, ("sea", "music", "war"), strict=True):
        assert sense.label.startswith(topic) and all(topic in quote.start + quote.end for quote in sense.quotes)
        dates = [quote.date for quote in sense.quotes]
        assert dates == sorted(dates) and len({quote.document for quote in sense.quotes}) == 4
    shares = three_sense_run.senses("seaa").filter(sense=2)
    np.testing.assert_allclose(shares["share"], [0, 0, 0, 1 / 2, 1 / 2, 1 / 3], atol=0.12)
    assert (shares["low"] <= shares["share"]).all() and (shares["share"] < shares["high"]).all()


def test_ranking_has_new_share_and_change_point_interval(run):
    text = pl.when(pl.col("year") >= 2003).then(pl.col("text").str.replace_all("(?i)musica", "seaa")).otherwise("text")
    row = (
        semshift.rank(make_topic_table().with_columns(text=text), **FAST_OPTIONS)
        .ranking.filter(word="seaa")
        .row(0, named=True)
    )
    assert (row["kind"], row["first_seen"], row["change_earliest"]) == ("sense", "2003", "2003")
    assert row["new_share_low"] < 1 / 2 < row["new_share_high"] and row["new_share_high"] - row["new_share_low"] < 0.25
    assert run.ranking.filter(word="shifter")["new_share"].item() > 0.95


def test_the_senses_table_reproduces_every_significant_change(run, three_sense_run):
    checked_count = 0
    for source in run, three_sense_run:
        for row in source.ranking.filter(pl.col("q_value") <= 0.05, kind="sense").to_dicts():
            senses, occurrences = source.senses(row["word"]), source.get_occurrences(row["word"])
            assert senses["sense"].n_unique() > 1 and senses["count"].sum() == len(occurrences)
            gained_uses, is_late = pl.col("uses").filter("gained").sum(), pl.col("period") >= row["change_period"]
            for column, side in ("new_share", is_late), ("earlier_share", ~is_late):
                share = senses.filter(side).select(gained_uses / pl.col("uses").sum()).item()
                assert share == pytest.approx(row[column], abs=0.01)
            assert occurrences["weight"].sum() == pytest.approx(senses["uses"].sum())
            checked_count += 1
    assert checked_count >= 3


def test_all_terms_can_be_verified():
    ranking = semshift.rank(make_topic_table(documents_per_year=6), encoder={"top": "all"}, **FAST_OPTIONS).ranking
    assert ranking["uses_read"].count() == len(ranking) > 50


def test_stable_word_has_one_sense_and_no_change_date(three_sense_run):
    assert [len(three_sense_run.explain(word).senses) for word in ("courta", "farmb", "townc")] == [1, 1, 1]
    least_significant_word = three_sense_run.ranking.sort("q_value")["word"][-1]
    assert (
        "no date" in three_sense_run.explain(least_significant_word).headline
        and "200" not in three_sense_run.explain(least_significant_word).headline.partition("(Benjamini")[2]
    )


def test_two_stable_senses_are_induced_without_a_trend(three_sense_run):
    shares = three_sense_run.senses("courta|farma")
    assert shares["sense"].max() == 2 and (shares["low"] < 0.5).mean() > 0.8 and (shares["high"] > 0.5).mean() > 0.8


def test_concordance_lists_every_use_and_matches_sense_counts(three_sense_run):
    uses = three_sense_run.concordance("seaa")
    assert uses.columns[:7] == ["document", "date", "period", "sense", "left", "match", "right"]
    assert len(uses) == three_sense_run.corpus.text_bytes.tobytes().count(b"seaa") and uses["date"].is_sorted()
    assert (uses["author"] == "by " + uses["document"].str.slice(-1)).all()
    counts = three_sense_run.senses("seaa").join(uses.group_by("sense", "period").len(), ["sense", "period"])
    assert counts["uses"].sum() == uses["sense"].count()
    np.testing.assert_allclose(counts["uses"], counts["len"], rtol=0.3)
    assert three_sense_run.get_occurrences("seaa").join(uses, ["position", "sense"], "anti").is_empty()
    assert three_sense_run.concordance("seaa", period=2005, sense=3).equals(uses.filter(period="2005", sense=3))
    sample, same_seed_sample, other_seed_sample = (
        three_sense_run.concordance("seaa", sample=9, seed=seed) for seed in (1, 1, 2)
    )
    assert len(sample) == 9 and sample.equals(same_seed_sample) and not sample.equals(other_seed_sample)
    with pytest.raises(semshift.SemshiftError, match="has 3 senses"):
        three_sense_run.concordance("seaa", sense=4)


def test_arbitrary_phrase_is_explained_and_exported(three_sense_run, tmp_path, capsys):
    sentences = map(three_sense_run.corpus.get_sentence, range(len(three_sense_run.corpus.sentence_documents)))
    match_count = sum(sentence.count("of courta") for sentence in sentences)
    main(["explain", str(three_sense_run.directory), "Of courta"])
    assert f"It has {match_count} uses, in 2000–2005." in " ".join(capsys.readouterr().out.split())
    main(["concordance", str(three_sense_run.directory), "of courta", "--out", str(tmp_path / "uses.csv")])
    with (tmp_path / "uses.csv").open(encoding="utf-8-sig") as file:
        assert [row["match"] for row in csv.DictReader(file)] == ["of courta"] * match_count


@pytest.mark.parametrize(
    ("sentence", "term", "expected_segments"),
    [
        ("वह कमल और कम पानी लाया।", "कम", ("वह कमल और ", "कम", " पानी लाया।")),
        ("الكتاب في كتاب جديد.", "كتاب", ("الكتاب في ", "كتاب", " جديد.")),
        ("From 18m or m2 to 5 m now.", "m", ("From 18m or m2 to 5 ", "m", " now.")),
        ("Él vio the Co-operation  Pact.", "cooperation pact", ("Él vio the ", "Co-operation Pact", ".")),
    ],
)
def test_highlights_follow_token_spans(sentence, term, expected_segments):
    extra_documents = pl.DataFrame({"id": ["x", "y"], "year": [2001, 2002], "text": [sentence, "Cooperation."]})
    run = semshift.rank(pl.concat([make_topic_table(documents_per_year=6), extra_documents]), **FAST_OPTIONS)
    assert run.concordance(term)["left", "match", "right"].rows() == [expected_segments]
    (quote,) = run.explain(term).senses[0].quotes
    assert (quote.start, quote.word, quote.end) == expected_segments


def test_sense_dominated_by_one_phrase_or_source_gets_a_note():
    is_late, text = pl.col("year") >= 2003, pl.col("text").str.to_lowercase()
    is_wire_source = pl.col("id").str.ends_with("0") | pl.col("id").str.ends_with("1") | pl.col("id").str.ends_with("2")
    text = pl.when(is_late & is_wire_source).then(text.str.replace_all("music[abc]", "seaa shanty")).otherwise(text)
    table = make_topic_table(has_changes=False).with_columns(
        text=text, source=pl.when(is_wire_source).then(pl.lit("wire")).otherwise(pl.lit("own"))
    )
    old_sense, new_sense = (
        semshift.rank(table, **FAST_OPTIONS | {"score": {"drift": "linear", "common": 0.02}}).explain("seaa").senses
    )
    assert (
        old_sense.notes == []
        and 'one phrase, "seaa shanty"' in new_sense.notes[0]
        and "(source: wire)" in new_sense.notes[1]
    )


def test_sampling_retains_all_occurrences_of_sparse_periods():
    periods = np.repeat([0, 1, 2], [10, 5000, 500])
    uses = Uses(0 * periods, np.arange(len(periods)), periods, periods, periods)
    np.testing.assert_allclose(np.bincount(sample_occurrences(uses, 410).periods), [10, 200, 200], rtol=0.02)


@pytest.mark.parametrize(
    ("period_options", "expected_spans"),
    [
        ({"period": 4}, ["2000–2003", "2004–2005"]),
        ({"boundaries": [2000, 2003, 2005]}, ["2000–2002", "2003–2004", "2005"]),
        ({"groups": ["west", "africa"], "date_column": "bloc"}, ["west", "africa"]),
    ],
)
def test_period_spans_and_headline_follow_period_options(period_options, expected_spans):
    table = make_topic_table().with_columns(
        bloc=pl.when(pl.col("year") < 2003).then(pl.lit("west")).otherwise(pl.lit("africa"))
    )
    run = semshift.rank(table, **period_options, **FAST_OPTIONS)
    headline = run.explain("shifter").headline
    assert run.period_spans == expected_spans and ("The change point is in" in headline) == (
        "groups" not in period_options
    )
    assert ("in africa, " in headline.lower()) == ("groups" in period_options)


@pytest.mark.slow
def test_demo_corpus_has_two_crossing_senses_of_welfare():
    run = semshift.rank(score={"drift": "linear"}, encoder={"top": 20}, report={"enabled": False})
    old_sense, new_sense = run.explain("welfare").senses
    assert "general" in old_sense.label and "reform" in new_sense.label and run.period_spans[-1].startswith("2010–202")
    # The unit is the president, and a decade has too few for a narrow interval.
    assert old_sense.by_period[0]["share"] > 0.8 and new_sense.by_period[-2]["share"] > 0.8
    assert "Lowered to 10%: it is of the kind name" in str(run.explain("congress").score_steps)
