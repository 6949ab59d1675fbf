"""Phrases, prefixes and punctuation in queries. A query never matches only partially."""

import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semshift
from semshift.cli.main import main
from tests.support.samples import FAST_OPTIONS, make_topic_table

SENTENCES = [
    "They develop the seaa.",
    "A Development of developing countries.",
    "Undeveloped country and a developed country.",
    "To co-operate with l’État and the U.S. in C++ for $5.",
]
QUERY_METHODS = {
    "concordance": lambda run, query: run.concordance(query),
    "explain": lambda run, query: run.explain(query),
    "senses": lambda run, query: run.senses(query),
    "collocates": lambda run, query: run.collocates(query),
    "curves": lambda run, query: run.curves(query),
    "similarity": lambda run, query: run.similarity("seab", query),
    "figure": lambda run, query: run.figure(query),
    "neighbours": lambda run, query: run.neighbours(query, 2000),
    "analogy": lambda run, query: run.analogy(query, 2000, 2005),
}


@pytest.fixture(scope="module")
def run():
    """`united nations` is a term. `seaa seab` is a free phrase, whose first word has a vector."""
    table = make_topic_table().with_columns(pl.col("text").str.replace_all("towna", "united nations"))
    extra_documents = pl.DataFrame(
        {"id": [f"extra{index}" for index in range(4)], "year": [2000, 2001, 2002, 2003], "text": SENTENCES}
    )
    return semshift.rank(pl.concat([table, extra_documents]), **FAST_OPTIONS)


@pytest.mark.parametrize("phrase", ["seaa seab", "nations townb", "townb united"])
@pytest.mark.parametrize("method", ["analogy", "neighbours"])
def test_a_phrase_without_a_vector_is_refused(run, method, phrase):
    with pytest.raises(semshift.SemshiftError, match=f"'{phrase}' has no vectors"):
        QUERY_METHODS[method](run, phrase)


def test_phrase_term_uses_the_phrase_vector(run):
    assert run.analogy("United Nations", 2000, 2000, 1) == [("united nations", pytest.approx(1, abs=1e-5))]
    assert run.analogy("nations", 2000, 2005) == run.analogy("united nations", 2000, 2005)


@pytest.mark.parametrize("pattern", ["shift*", "shifter|develop", "united|nations"])
def test_a_pattern_has_no_vector(run, pattern):
    with pytest.raises(semshift.SemshiftError, match="is a pattern, which has no vector"):
        run.analogy(pattern, 2000, 2005)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("develop*", ["develop", "Development", "developing", "developed"]),
        ("DEVELOPI*", ["developing"]),
        ("develop* countr*", ["developing countries", "developed country"]),
        ("a develop*", ["A Development", "a developed"]),
        ("undevelop*|developm*", ["Development", "Undeveloped"]),
        ("co-*", ["co-operate"]),
        ("u.s*", ["U.S."]),
        ("l'ét*", ["l’État"]),
    ],
)
def test_a_prefix_matches_the_words_that_start_with_it(run, query, expected):
    assert run.concordance(query)["match"].to_list() == expected


def test_a_prefix_equals_the_alternatives_that_it_matches(run):
    alternatives = "|".join(f"sea{letter}" for letter in "abcdefghijkl")
    assert run.concordance("sea*").equals(run.concordance(alternatives))
    assert run.collocates("sea*").equals(run.collocates(alternatives))
    assert run.own_terms(["Sea*"])["word", "uses"].row(0) == ("sea*", len(run.get_uses(alternatives)))


def test_the_command_line_takes_a_prefix(run, tmp_path):
    main(["concordance", str(run.directory), "develop*", "--out", str(tmp_path / "uses.csv")])
    assert pl.read_csv(tmp_path / "uses.csv")["match"].to_list() == run.concordance("develop*")["match"].to_list()
    assert len(pl.read_csv(tmp_path / "uses.csv")) == 4
    with pytest.raises(SystemExit, match=r"'zebr\*' is absent"):
        main(["concordance", str(run.directory), "zebr*"])


@pytest.mark.parametrize("method", QUERY_METHODS)
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("*seaa", "* is supported only"),
        ("seaa*seab", "* is supported only"),
        ("seaa * seab", "* is supported only"),
        ("seaa**", "* is supported only"),
        ("seaa?", "Remove '?'"),
        ("#seaa", "Remove '#'"),
        ("seaa, seab", "Remove ','"),
        ("C++", "Remove '+'"),
        ("$5", "Remove '$'"),
    ],
)
def test_every_method_refuses_characters_that_it_cannot_match(run, method, query, message):
    with pytest.raises(semshift.SemshiftError, match=re.escape(message)):
        QUERY_METHODS[method](run, query)


@given(st.lists(st.sampled_from(["seaa", "seab", " ", *"*|?+#.,-'\"/(_"]), min_size=1, max_size=5).map("".join))
def test_query_normalization_preserves_all_characters(run, query):
    assert run.normalize_term(query).replace(" ", "") == query.replace(" ", "")


def test_one_invalid_alternative_rejects_the_query(run):
    with pytest.raises(semshift.SemshiftError, match="cannot be searched"):
        run.concordance("seaa|seab?")
    assert "Remove '+'" in run.own_terms(["C++"])["note"].item()


def test_a_token_with_punctuation_is_matched_literally():
    text = pl.col("text").str.to_lowercase().str.replace_all(". ", "\n", literal=True)
    table = make_topic_table().with_columns(text.str.replace_many({"seaa": "sea*", "farma": "C++", "wara": "a|b"}))
    run = semshift.rank(table, tokenizer="whitespace", **FAST_OPTIONS)
    for token in "sea*", "C++", "a|b":
        assert run.concordance(token)["match"].unique().to_list() == [token]
        assert run.analogy(token, 2000, 2000, 1)[0][0] == token
    assert set(run.concordance("C+*")["match"]) <= {"C++", "C++."}
