"""Outside its quotations, report.html has no word that occurs in only a few documents."""

import json
import re
from collections import Counter

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.analysis.evidence import Explainer
from semshift.corpus.disclosure import UNRESTRICTED
from semshift.reporting.web.page import build_report_disclosure, write_report
from tests.support.browser import get_listed_words, wait_for_headline
from tests.support.samples import FAST_OPTIONS, TOPICS, make_topic_table

DATA_SCRIPT_PATTERN = re.compile(r'(<script type="application/json" id="data">)(.*?)(</script>)', re.DOTALL)


def build_table():
    """Every word that starts with `zq` is in fewer than five documents. `fivefold` is in exactly five."""
    rng, table = np.random.default_rng(0), make_topic_table()
    texts = dict(table["id", "text"].rows())

    def add_sentences(ids, phrase, topic, count):
        words = [f"{topic}{letter}" for letter in "abcdefghijkl"]
        for document in ids:
            for _ in range(count):
                texts[document] += f" {' '.join([*rng.choice(words, 4), phrase, *rng.choice(words, 4)]).capitalize()}."

    add_sentences(["d2000-1"], "zqonce zq4711", "war", 1)
    add_sentences(["d2000-2", "d2001-2"], "zqranked", "sea", 40)
    add_sentences(["d2004-2", "d2005-2"], "zqranked", "court", 40)
    add_sentences(["d2005-3", "d2005-4"], "zqnew", "town", 40)
    add_sentences(["d2000-3", "d2000-4"], "zqvanished", "town", 40)
    add_sentences(["d2002-5"], "zqfirst zqlast", "music", 60)
    add_sentences(["d2003-6"], "far-ma-", "farm", 1)
    add_sentences([f"d{year}-7" for year in range(2000, 2005)], "fivefold", "market", 1)
    # A common word with a sense that is confined to one document, always beside the same rare word.
    add_sentences([f"d2000-{document_index}" for document_index in range(8, 28)], "patient", "school", 2)
    for topic in TOPICS[:4]:
        add_sentences(["d2005-8"], "patient zqpartner", topic, 15)
    # A common word with most of its uses in the three documents of one author.
    add_sentences(["d2005-8", "d2004-8", "d2003-9"], "memo", "market", 12)
    add_sentences(["d2000-10", "d2001-10", "d2002-10"], "memo", "market", 1)
    rows = [(name, int(name[1:5]), text) for name, text in texts.items()]
    # Rows that share an id are one document, and copies count once.
    rows += [("zqid", year, f"Warc zqsplit {topic}a.") for year, topic in zip(range(2000, 2006), TOPICS, strict=False)]
    rows += [
        (f"copy{index}", 2001, "The zqcopied seaa of farmb courtc musicd ware schoolf towng.") for index in range(6)
    ]
    table = pl.DataFrame(rows, ["id", "year", "text"], orient="row")
    is_private = pl.col("id") == "d2005-8"
    author = pl.when(is_private | pl.col("id").is_in(["d2004-8", "d2003-9"])).then(pl.lit("zqauthor"))
    ids = pl.when(is_private).then(pl.lit("zqrecord")).otherwise("id")
    return table.with_columns(author=author.otherwise(pl.lit("staff")), id=ids)


@pytest.fixture(scope="module")
def run():
    return semshift.rank(build_table(), id_column="id", **FAST_OPTIONS)


def render_report(run, **options):
    """Return the report's data and its text, both without quotations."""
    run = semshift.load(run.directory)
    vars(run.settings.report).update(options)
    run.metrics["notes"] += [
        "Read 2 older spellings as the later ones, such as zqolde as zqold, zqu.s. as zqus.",
        "The mix of author shifts over time, and accounts for the change of 2 terms, such as zqranked, U.S. Zqname. "
        "To compare like with like, add data.control=author.",
    ]
    write_report(run)
    html = (run.directory / "report.html").read_text()
    data = json.loads(DATA_SCRIPT_PATTERN.search(html)[2])
    del data["ranking"]["curve"]  # letters that encode numbers
    for detail in data["details"]:
        del detail["side_quotes"]
        for sense in detail["senses"]:
            del sense["quotes"]
    return data, DATA_SCRIPT_PATTERN.sub("", html) + json.dumps(data, ensure_ascii=False)


def find_words(text):
    return set(re.findall(r"\w+(?:-\w+)*", text.lower()))


def find_private_words(text):
    return {word for word in find_words(re.sub(r"sha256-\S+", "", text)) if word.startswith("zq") or word == "far-ma"}


@pytest.mark.parametrize("quotes", [True, False])
def test_no_rare_word_is_outside_the_quotations(run, quotes):
    data, text = render_report(run, quotes=quotes, words=["patient"])
    assert find_private_words(text) == set()
    assert "fivefold" in data["unranked"]["word"] and "add data.control=author" in text
    assert all(len(detail["neighbours"]["after"]) == 8 for detail in data["details"][:-1])


def test_fixture_covers_every_section_of_an_unrestricted_report(run):
    data, _ = render_report(run, min_documents=1, words=["patient"])
    senses = [sense for detail in data["details"] for sense in detail["senses"]]
    report_sections = {name: data[name] for name in ("lifespans", "unranked", "spellings")} | {
        "ranking": data["ranking"]["word"]
    }
    report_sections |= {name: [detail[name] for detail in data["details"]] for name in ("neighbours", "gained", "path")}
    report_sections |= {f"sense {name}": [sense[name] for sense in senses] for name in ("label", "neighbours", "notes")}
    assert [name for name, section in report_sections.items() if not find_private_words(json.dumps(section))] == []
    assert {"zqsplit", "zqcopied", "zqonce"} <= set(data["unranked"]["word"])


def test_the_threshold_agrees_with_an_independent_count(run):
    texts = build_table().group_by("id").agg(pl.col("text").str.join(" "))["text"]
    document_counts = Counter(word for text in texts for word in find_words(text))
    for threshold in 2, 5, 6, 100:
        data, _ = render_report(run, min_documents=threshold, top=0)
        listed_words = {word for word in data["ranking"]["word"] + data["unranked"]["word"] if " " not in word}
        assert listed_words == {word for word, count in document_counts.items() if count >= threshold} - {"zqcopied"}


def test_requested_word_is_included(run):
    data, text = render_report(run, words=["ZQranked", "zq*"], top=0)
    assert [detail["word"] for detail in data["details"]] == ["zqranked", "zq*"]
    assert "zqranked" in data["ranking"]["word"] and "zqpartner" not in text and "zqnew" not in text


def test_a_rare_driver_or_source_is_not_named(run):
    run = semshift.load(run.directory)
    run.score_factors = run.score_factors.with_columns(breadth=0.1, driven=0.9, driver=pl.lit("zqpartner"))
    for disclosure, is_named in (UNRESTRICTED, True), (build_report_disclosure(run), False):
        steps = Explainer(run, disclosure).explain_terms(["shifter"])[0].score_steps
        assert any(step.endswith('one neighbour, "zqpartner".' if is_named else "one neighbour.") for step in steps)
        note = Explainer(run, disclosure).explain_terms(["memo"])[0].senses[0].notes[-1]
        assert note.endswith("one source (author: zqauthor)." if is_named else "one source (author).")


def test_page_preserves_ranks_and_reports_omitted_words(page, run):
    render_report(run)
    page.goto((run.directory / "report.html").as_uri() + "#word=zqranked")
    assert "too few documents" in wait_for_headline(page, "zqranked")
    expected = run.ranking.filter(~pl.col("word").str.contains("zq"))
    ranks = page.locator("#ranking td.rank").all_inner_texts()
    assert list(zip(map(int, ranks), get_listed_words(page), strict=True)) == expected["rank", "word"].head(100).rows()
    page.click("nav >> text=This run")
    assert f"leaves out {len(run.ranking) - len(expected)} of the ranked words" in page.inner_text("#notes")


def test_in_a_corpus_of_two_documents_a_word_must_be_in_both():
    period = pl.when(pl.col("year") < 2003).then(2000).otherwise(2003).alias("year")
    table = make_topic_table().group_by(period).agg(pl.col("text").str.join(" ") + " The zqtwice.")
    data, text = render_report(semshift.rank(table, **FAST_OPTIONS), top=3)
    assert "shifter" in data["ranking"]["word"] and not {"newcomer", "hapax", "zqtwice"} & find_words(text)


def test_a_report_without_any_allowed_word_opens(page, run):
    data, _ = render_report(run, min_documents=10**6)
    page.goto((run.directory / "report.html").as_uri())
    page.click("nav >> text=This run")
    assert data["ranking"]["word"] == [] and f"leaves out {len(run.ranking)} of" in page.inner_text("#notes")
