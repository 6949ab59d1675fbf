import csv
from xml.etree import ElementTree

import polars as pl
import pytest
from playwright.sync_api import expect

import semshift
from tests.support.browser import download_file, get_listed_words, serve_run, wait_for_headline
from tests.support.processes import run_command
from tests.support.samples import format_vector_lines, make_shifted_vectors, make_topic_table

MARKUP = "</script><img/src=x/onerror=alert(1)>[bold]\x1b[31m"
FAST_REPORT_OPTIONS = {"embedding": {"dim": 16}, "score": {"drift": "linear"}}


@pytest.fixture(scope="module")
def markup_run():
    text = pl.col("text").str.to_lowercase().str.replace_all(". ", "\n", literal=True)
    replacements = {"shifter": MARKUP, "visitor": "=1+1", "fader": "'@x", "gappy": "__proto__", "seaa": "-ish"}
    table = make_topic_table().with_columns(text.str.replace_many(replacements), id="<b>id</b>" + pl.col("id"))
    side_column = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("<b>left</b>")).otherwise(pl.lit("=right"))
    return semshift.rank(
        table.with_columns(side_column.alias("<b>side</b>")), tokenizer="whitespace", **FAST_REPORT_OPTIONS
    )


@pytest.mark.parametrize("is_served", [False, True])
def test_markup_is_escaped_in_the_page_and_downloads(page, markup_run, is_served):
    with serve_run(markup_run) as url:
        page.goto(url if is_served else (markup_run.directory / "report.html").as_uri())
        _, csv_content = download_file(page, "#save-list")
        assert {"'=1+1", "''@x", MARKUP} <= {row["word"] for row in csv.DictReader(csv_content.decode().splitlines())}
        for query, word in (("proto", "__proto__"), ("script", MARKUP)):
            page.fill("#search", query)
            page.click("#ranking tbody a")
            wait_for_headline(page, word)
            assert page.locator("#senses mark").first.text_content() == word
        name, svg = download_file(page, ".save button:text-is('SVG') >> nth=0")
        texts = [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]
        assert texts[0].startswith(MARKUP.replace("\x1b", "\ufffd")) and not set(name) & set("<>/\x1b")
        if is_served:
            page.select_option("#by", "<b>side</b>")
            expect(page.locator("#group-charts")).to_contain_text("<b>side</b>: <b>left</b>")
            page.click("#lines a >> nth=0")
            expect(page.locator("#document")).to_contain_text("<b>side</b>")
        assert page.locator("img, b").count() == 0


@pytest.mark.slow
def test_large_vector_report_is_compact_and_interactive(page, tmp_path):
    vectors, words = make_shifted_vectors(50_000, 4, 8), [f"word{index}" for index in range(50_000)]
    for period_index in range(4):
        (tmp_path / f"{period_index}.txt").write_text(format_vector_lines(words, vectors[:, period_index]))
    run = semshift.rank(tmp_path, data="vectors", score={"drift": "linear"})
    assert (run.directory / "report.html").stat().st_size < 10e6
    page.goto((run.directory / "report.html").as_uri())
    assert len(get_listed_words(page)) == 100 and not page.is_visible("#significant") and not page.is_visible("#least")
    expect(page.locator("#neighbours svg")).to_be_visible()
    page.fill("#search", run.ranking["word"][-1])
    expect(page.locator("#detail code").first).to_have_text(f"semshift explain . {run.ranking['word'][-1]}")
    page.click("nav >> text=This run")
    assert page.locator("#settings dt").all_inner_texts() == ["data", "score", "run"]


def test_named_groups_get_no_dates(page):
    table = make_topic_table().with_columns(
        year=pl.when(pl.col("year") < 2003).then(pl.lit("east")).otherwise(pl.lit("west"))
    )
    run = semshift.rank(table, groups=["east", "west"], report={"top": 3}, **FAST_REPORT_OPTIONS)
    page.goto((run.directory / "report.html").as_uri() + "#word=shifter")
    wait_for_headline(page, "shifter")
    expect(page.locator("#detail svg").first).to_have_attribute("aria-label", "shifter: Senses in each group")
    text = page.inner_text("body").lower()
    assert "differs in" in text and not [word for word in ("change point", "first seen", "over time") if word in text]


def test_markup_is_escaped_in_the_terminal(markup_run, tmp_path):
    output = run_command("explain", markup_run.directory, MARKUP, cwd=tmp_path)
    assert MARKUP.replace("\x1b", "\ufffd") in output and "<b>id</b>" in output and "\x1b" not in output


def test_ascii_terminal_gets_unicode_escapes(tmp_path):
    run = semshift.rank(
        make_topic_table().with_columns(pl.col("text").str.replace_all("farm", "ферма")), **FAST_REPORT_OPTIONS
    )
    assert "\\u0444" in run_command(
        "explain", run.directory, "shifter", env={"PYTHONIOENCODING": "ascii"}, cwd=tmp_path
    )


def test_formulas_are_escaped_in_csv_and_unchanged_in_python(markup_run):
    with (markup_run.directory / "ranking.csv").open(encoding="utf-8-sig") as file:
        assert {"'=1+1", "''@x", "'-ish"} <= {row["word"] for row in csv.DictReader(file)}
    assert {"=1+1", "'@x", "-ish"} <= set(markup_run.ranking["word"])


def test_the_evidence_shows_the_change(run):
    evidence, texts = run.explain("Shifter"), dict(make_topic_table()["id", "text"].rows())
    evidence_by_topic = {
        "sea": (evidence.neighbours.before, evidence.passages.lost),
        "farm": (evidence.neighbours.after, evidence.passages.gained),
    }
    for topic, (neighbours, context) in evidence_by_topic.items():
        assert (
            len(neighbours) == 8 and len(context) == 10 and all(word.startswith(topic) for word in neighbours + context)
        )
    for quote in evidence.passages.before + evidence.passages.after:
        assert quote.text in texts[quote.document] and quote.word.lower() == "shifter" and quote.date in quote.document
    assert "Not ranked: it comes into use in 2005" in run.explain("newcomer").headline


@pytest.mark.parametrize(
    ("word", "message"), [("hapax", "with 1 use, it is too rare"), ("shiftr", "absent.*spellings: shifter")]
)
def test_unknown_word_error_states_the_reason(run, word, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        run.neighbours(word, 2000)


def test_report_options_rewrite_the_report_of_a_finished_run(corpus_file, tmp_path):
    quote = semshift.rank(corpus_file, tmp_path, **FAST_REPORT_OPTIONS).explain("shifter").passages.after[0]
    longest_context = max(quote.start, quote.end, key=len)
    assert longest_context in (tmp_path / "report.html").read_text()
    semshift.rank(corpus_file, tmp_path, report={"quotes": False, "top": 2, "words": ["fader"]}, **FAST_REPORT_OPTIONS)
    text = (tmp_path / "report.html").read_text()
    assert longest_context not in text and '"word":"fader","headline"' in text and "Sentences are left out" in text
    assert "periods are thin" in text and "hapax" not in text
