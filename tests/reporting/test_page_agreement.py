"""A word's page agrees with itself, with the list and with the run's files."""

import re
import shlex
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import semshift
from semshift.analysis.evidence import Explainer
from semshift.analysis.explanation_text import format_percent
from semshift.analysis.pooled_shares import pool_periods
from semshift.cli.main import main
from semshift.corpus.index import MASKED_TOKEN_ID
from semshift.corpus.search import get_term_ids
from semshift.reporting.web.concordance_pages import ConcordancePager, Selection
from semshift.senses.quotes import select_quotes
from tests.support.browser import build_explorer_run, download_rows, open_word, wait_for_headline

SENSES_CSV_BUTTON = "#senses .save button:text-is('CSV')"


@pytest.fixture(scope="module")
def run():
    return build_explorer_run()


def parse_count(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


def parse_percentages(text):
    return [0 if less_than else int(number) for less_than, number in re.findall(r"(<?)(\d+)%", text)]


def check_counts(page, run, row):
    """Check the page's counts against the corpus and `row`, and return the size of the population."""
    matches = run.find_matches(row["word"])
    match_count, population = len(matches.positions), len(run.get_population(row["word"]))
    duplicate_count = int((get_term_ids(run.corpus, matches.positions) == MASKED_TOKEN_ID).sum())
    expected = {
        "all": match_count,
        "counted": population,
        "names": match_count - population - duplicate_count,
        "duplicates": duplicate_count,
        "standalone": row["count"],
        "in_phrases": population - row["count"],
    }
    options = page.eval_on_selector_all("#uses [name=scope] option", "all => all.map(x => [x.value, x.text])")
    assert {scope: parse_count(text) for scope, text in options if scope in expected} == expected
    summary = page.eval_on_selector_all("[data-scope]", "all => all.map(x => [x.dataset.scope, x.textContent])")
    assert all(parse_count(text) == expected[scope] for scope, text in summary)
    assert {scope for scope in ("names", "duplicates", "in_phrases") if expected[scope]} <= set(dict(summary))
    assert f"{population:,}\xa0uses" in page.inner_text(".facts")
    assert page.inner_text("#uses-shown").endswith(f" of {population:,} uses")
    return population


def check_shares(page, run, row, population, change_span):
    """Check the headline's shares against `row`, the list, the chart and the concordance."""
    names = "new_share", "new_share_low", "new_share_high", "earlier_share"
    percentages = parse_percentages(page.inner_text(".headline"))[:4]
    assert percentages == pytest.approx([100 * row[name] for name in names], abs=0.5001)
    assert parse_percentages(page.inner_text("tr[aria-current] .new_share")) == percentages[:1]
    chart = pl.DataFrame(download_rows(page, SENSES_CSV_BUTTON)).with_columns(
        pl.col("value").cast(float, strict=False).fill_null(0), pl.col("uses").cast(int)
    )
    gained_names = [card.inner_text() for card in page.locator(".sense:has-text('part of the new use') h4").all()]
    bins = chart.group_by("period", maintain_order=True).agg(
        pl.col("uses").first(), pl.col("value").filter(pl.col("series").is_in(gained_names)).sum()
    )
    first_late_bin = [period.split("–")[0] for period in bins["period"]].index(change_span.split("–")[0])
    assert bins["uses"].sum() == population
    for side, name in (bins[:first_late_bin], "earlier_share"), (bins[first_late_bin:], "new_share"):
        assert np.average(side["value"], weights=side["uses"]) == pytest.approx(row[name], abs=0.015)

    sense_number, last_bin = int(gained_names[0].split(".")[0]), bins["uses"].to_numpy().nonzero()[0][-1]
    point = chart.filter(series=gained_names[0]).row(last_bin, named=True)
    page.dispatch_event(f"#senses .point[data-series='{sense_number - 1}'][data-point='{last_bin}']", "click")
    expect(page.locator("#uses-estimate")).to_contain_text(f"of the {point['uses']:,} uses in {point['period']}")
    assert parse_percentages(page.inner_text("#uses-estimate"))[0] == pytest.approx(100 * point["value"], abs=0.51)


def test_headline_chart_concordance_and_ranking_agree_for_the_top_terms(page, url, run):
    ranking = pl.read_csv(run.directory / "ranking.csv", schema_overrides={"change_period": pl.String})
    significant_words, checked_count = run.ranking.filter(pl.col("q_value") <= 0.05)["word"], 0
    for row in ranking.head(20).iter_rows(named=True):
        headline, population = open_word(page, url, row["word"]), check_counts(page, run, row)
        change_span = run.period_spans[run.periods.index(row["change_period"])]
        if row["word"] not in significant_words:
            assert "no date" in headline and not re.search("first seen|fades|change point", page.inner_text("#senses"))
            continue
        assert f"The change point is in {change_span}" in headline
        assert page.inner_text("tr[aria-current] .change_point") == change_span
        expect(page.locator("#senses svg")).to_contain_text(f"change point: {change_span}")
        if row["new_share"] is None:
            assert "new use has" not in headline
        else:
            check_shares(page, run, row, population, change_span)
            checked_count += 1
    assert checked_count >= 2


def test_uncounted_matches_are_named_and_can_be_listed(page, url, run):
    open_word(page, url, "shifter")
    assert re.fullmatch(
        r"(.+) matches = (.+) uses \+ 180 in names \+ 3 in duplicates. \2 uses = .+ \+ 90 inside them. ?",
        page.inner_text(".counts"),
    )
    assert 'apart "shifter gear" (90), names (180), duplicates (3).' in page.inner_text("#evidence")
    page.click(".counts [data-scope=names] a")
    expect(page.locator("#uses-shown")).to_have_text("1–25 of 180 names")
    assert set(page.locator("#lines mark").all_inner_texts()) == {"Shifter"}
    page.select_option("#uses [name=scope]", "duplicates")
    expect(page.locator("#lines .tag")).to_have_text(["duplicate"] * 3)


def test_related_terms_link_a_name_a_word_and_its_phrases(page, url, run):
    open_word(page, url, "Shifter")
    assert f"shifter (rank\xa0{run.ranking.filter(word='shifter')['rank'].item()})" in page.inner_text(".related")
    assert set(page.locator("#senses mark").all_inner_texts()) == {"Shifter"}
    page.click(".related a:text-is('shifter gear')")
    headline = wait_for_headline(page, "shifter gear")
    page.click("nav >> text=New and vanished")
    cells = page.locator("#appears tr:has-text('shifter gear') td").all_inner_texts()
    assert cells[1:] == ["2005", "0", "90", "90"] and "it has 0 before 2005, and 90 since" in headline


def test_a_term_with_one_sense_has_a_curve_quotations_from_each_side_and_groups(page, url, run):
    assert "new use has" not in open_word(page, url, "seab", by="bloc")
    assert page.inner_text("#senses h3") == "One sense" and "100%" not in page.inner_text("#senses")
    expect(page.locator("#senses svg")).to_have_count(1)
    earlier_dates, later_dates = (
        [citation[:4] for citation in side.locator("cite").all_inner_texts()]
        for side in page.locator("#side-quotes .side").all()
    )
    assert max(earlier_dates) < min(later_dates)
    expect(page.locator("#group-charts svg")).to_have_count(2)
    rows = download_rows(page, "#group-charts [aria-label='Save as CSV: seab: bloc: north']")
    expected = run.curves("seab", "bloc").filter(group="north")["position"].to_list()
    assert [float(row["value"]) for row in rows] == pytest.approx(expected)


def test_a_page_follows_its_sense_table_where_the_ranking_has_other_figures(run):
    other_run = semshift.load(run.directory)
    other_run.ranking = run.ranking.drop("earlier_share").with_columns(new_share=0.2, change_period=pl.lit("2001"))
    shifter, seab = Explainer(other_run).explain_terms(["shifter", "seab"])
    assert shifter.change == run.explain("shifter").change and shifter.after[0] == "2003"
    assert seab.ranking["new_share"] is None
    other_run.ranking = run.ranking.with_columns(q_value=0.06)
    assert run.explain("shifter").senses[1].first_seen and not other_run.explain("shifter").senses[1].first_seen


def test_the_confounder_is_in_the_list_the_page_and_the_saved_list(page, url):
    open_word(page, url, "visitor")
    assert "data.control=bloc" in page.inner_text("#detail .warning")
    assert "mix of bloc" in page.inner_text("tr[aria-current]")
    assert [row["word"] for row in download_rows(page, "#save-list") if row["confounded_by"]] == ["visitor"]


def test_groups_are_offered_by_use_count_and_can_be_chosen(page, url, run):
    open_word(page, url, "shifter", by="bloc")
    counts = run.concordance("shifter").drop_nulls("sense")["bloc"].value_counts(sort=True).rows()
    expect(page.locator("#group-charts figcaption > :first-child")).to_have_text([f"bloc: {row[0]}" for row in counts])
    page.click(f"[aria-label='Remove {counts[0][0]}']")
    expect(page.locator("#add-group option").last).to_have_text(f"{counts[0][0]} ({counts[0][1]} uses)")
    page.select_option("#add-group", counts[0][0])
    expect(page.locator("#group-charts figcaption").last).to_contain_text(counts[0][0])


def test_thin_periods_are_pooled_on_each_side_of_the_change_point(run):
    population = run.get_population("shifter")
    unit_starts = population[population.document_offsets[:-1]]
    # Five uses in each period, which are too few for a bin.
    sample = unit_starts[np.concatenate([np.flatnonzero(unit_starts.periods == period)[:5] for period in range(6)])]
    assert pool_periods(run, sample, population, None).tolist() == [0, 2, 4, 6]
    assert pool_periods(run, sample, population, 3).tolist() == [0, 3, 6]
    assert pool_periods(run, population, population, 3).tolist() == list(range(7))


def test_a_sense_and_a_period_narrow_the_concordance_and_the_command(page, url, run, tmp_path, monkeypatch):
    open_word(page, url, "shifter", scope="names")
    page.click("#senses .point[data-series='1'][data-point='4']")
    expected = run.concordance("shifter", "2004", 2)
    expect(page.locator("#uses-estimate")).to_contain_text(re.compile("Sense 2 .* in 2004"))
    assert page.locator("#lines .source").all_inner_texts() == [
        f"2004 · {document} · bloc: {bloc}sense 2" for document, bloc in expected["document", "bloc"].head(25).rows()
    ]
    _, *arguments = shlex.split(page.inner_text("#uses code"))
    monkeypatch.chdir(tmp_path)
    main([str(run.directory) if argument == "." else argument for argument in arguments])
    assert pl.read_csv("uses.csv")["position"].equals(expected["position"])

    page.click("#senses .legend button >> nth=0")
    expect(page.locator("#uses-estimate")).to_contain_text(re.compile("Sense 1 .* in 2004"))
    page.select_option("#uses [name=to]", "2005")
    page.click(".sense h4 a >> nth=1")
    expect(page.locator("#uses-estimate")).to_contain_text(re.compile("Sense 2 .* in 2004–2005"))
    command = page.inner_text("#uses code").replace("semshift", "echo")
    assert subprocess.check_output(["sh", "-c", command], text=True).splitlines() == [
        f"concordance --out uses-{year}.csv --period={year} --sense=2 . shifter" for year in (2004, 2005)
    ]


def test_lazily_classified_pages_equal_the_concordance(run, monkeypatch):
    monkeypatch.setattr("semshift.reporting.web.concordance_pages._CLASSIFIED_USES_PER_REQUEST", 5)
    pager, positions, page_number, partial_count = ConcordancePager(run), [], 1, 0
    while True:
        response = pager.build_page(Selection("shifter", range(6), 2, "counted"), page_number, None)
        if response["progress"]:
            partial_count += 1
            continue
        positions, page_number = positions + [use["position"] for use in response["uses"]], page_number + 1
        if not response["has_more"]:
            break
    assert partial_count and positions == run.concordance("shifter", sense=2)["position"].to_list()
    assert response["total"] == len(positions)


def test_a_quotation_opens_its_document_and_is_copied_with_its_source(page, url, run):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_word(page, url, "shifter")
    quote = run.explain("shifter").senses[0].quotes[0]
    page.click("cite button >> nth=0")
    expect(page.locator("cite button").first).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == f"“{quote.text}” ({quote.document}, {quote.date})"
    page.click("cite a >> nth=0")
    expect(page.locator("#document .sentence")).to_have_text(quote.text)


def test_quotations_are_confident_and_have_the_dominant_wording(run):
    table = run.get_term_senses("shifter").table
    table = table.select_rows(table.senses == 0)
    row_indices = np.arange(len(table.uses))
    adjacent_ids = np.column_stack([row_indices, np.where(row_indices % 4 > 0, 7, row_indices + 100)])
    probabilities = np.where(row_indices % 3 == 0, 0.99, 0.6)
    quotes = select_quotes(run.corpus, table.uses, table.encodings.embeddings, adjacent_ids, probabilities)
    eligible_positions = table.uses.positions[(row_indices % 4 > 0) & (row_indices % 3 == 0)]
    assert len(quotes) == 4 and {quote.position for quote in quotes} <= set(eligible_positions)


def test_halves_are_rounded_up_as_in_the_list():
    assert list(map(format_percent, (0.805, 0.125, 0.004, 0))) == ["81%", "13%", "<1%", "0%"]


def test_the_page_bounds_small_q_values_as_explain_does(page, url, run):
    word = run.ranking.sort("q_value", nulls_last=True)["word"][0]
    open_word(page, url, word)
    assert "q < 0.003" in str(run.explain(word)) and "q < 0.003" in " ".join(page.inner_text(".facts").split())
