"""Navigation by history, keyboard and touch, printing, exports, and accessibility."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.browser import build_explorer_run, download_file, download_rows, open_word, wait_for_headline


@pytest.fixture(scope="module")
def run():
    return build_explorer_run()


@pytest.fixture(scope="module")
def report_url(run):
    return (run.directory / "report.html").as_uri()


def test_back_returns_to_the_last_word_looked_up(page, report_url):
    page.goto(report_url)
    for word, is_submitted in ("shifter", True), ("visitor", False), ("fader", True):
        page.locator("#search").select_text()
        page.keyboard.type(word)
        if is_submitted:
            page.keyboard.press("Enter")
        wait_for_headline(page, word)
    for word in "visitor", "shifter":
        page.go_back()
        wait_for_headline(page, word)


def test_a_link_scrolls_to_its_row_or_list_and_sorting_returns_to_the_top(page, url, run):
    for word in run.ranking["word"][60], run.ranking["word"][-1]:
        open_word(page, url, word, shown=70)
        expect(page.locator("tr[aria-current] a")).to_have_text(word)
        expect(page.locator("tr[aria-current]")).to_be_in_viewport(ratio=0.9)
    page.click("[data-sort=count]")
    assert page.eval_on_selector("#list .scroll", "list => list.scrollTop") == 0
    open_word(page, url, "shifter", sense=2)
    expect(page.locator("#uses h3")).to_be_in_viewport()


def test_a_word_is_shown_with_its_rank_while_the_server_reads_its_uses(page, url):
    pending_routes = []
    page.route("**/api/term*", lambda route: pending_routes.append(route))
    page.goto(url + "#word=shifter")
    expect(page.locator("#detail")).to_contain_text(re.compile(r"shifter.*Rank.*Reading its uses", re.DOTALL))
    pending_routes[0].continue_()
    assert "change point" in wait_for_headline(page, "shifter")


def test_more_text_keeps_the_readers_position(page, url):
    page.set_viewport_size({"width": 400, "height": 400})
    page.route("**/api/document*", lambda route: route.continue_(url=route.request.url.replace("reach=40", "reach=9")))
    open_word(page, url, "shifter")
    page.click("#lines a >> nth=0")
    later_button = page.locator("text=Show later text")
    later_button.scroll_into_view_if_needed()
    offset = page.locator("#document mark").bounding_box()["y"]
    later_button.click()
    expect(later_button).to_have_count(0)
    assert offset < 100 and page.locator("#document mark").bounding_box()["y"] == pytest.approx(offset, abs=2)


def test_skip_links_reach_the_page_and_its_uses_and_the_list_is_one_tab_stop(page, url, run):
    page.goto(url)
    wait_for_headline(page, run.ranking["word"][0])
    for keys, selector in (("Tab", "Enter"), "#word"), (("Tab", "Enter"), "#uses h3"):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(selector)).to_be_focused()
    page.focus("#ranking tbody a >> nth=0")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Tab")
    assert page.evaluate("!document.activeElement.closest('tbody')")
    page.keyboard.press("Shift+Tab")
    expect(page.locator("#ranking tbody a").nth(1)).to_be_focused()


def test_chart_values_are_reachable_by_keyboard(page, url, run):
    open_word(page, url, "shifter")
    page.focus("#senses .chart")
    for key in "End", "ArrowLeft", "ArrowUp":
        page.keyboard.press(key)
    share = run.senses("shifter").filter(sense=2, period="2004")["share"].item()
    assert page.inner_text("#senses .readout").startswith(f"2004 · sense 2: {share:.0%} (")
    page.keyboard.press("Enter")
    expect(page.locator("#uses-estimate")).to_contain_text(f"Sense 2 has {share:.0%}")


def test_the_first_tap_shows_values_and_ranks_clear_words_at_360_pixels(browser, url):
    with browser.new_context(viewport={"width": 360, "height": 700}, has_touch=True) as context:
        page = context.new_page()
        open_word(page, url, "shifter")
        page.tap("#senses .period >> nth=1")
        expect(page.locator("#senses .readout")).to_contain_text("2001 · sense 1")
        assert "in=" not in page.url and page.evaluate("document.documentElement.scrollWidth") <= 360
        page.tap("#senses .period >> nth=1")
        assert "in=2001" in page.url
        page.click("text=All words")
        overflow = page.eval_on_selector(
            "td.rank", "cell => (cell.textContent = '10,000\\u00a0', cell.scrollWidth - cell.clientWidth)"
        )
        assert overflow == 0


def test_senses_and_uses_come_first_and_the_neighbour_table_is_folded(page, url):
    open_word(page, url, "shifter")
    assert page.eval_on_selector_all("#evidence > section", "all => all.map(x => x.id)")[:2] == ["senses", "uses"]
    assert not page.is_visible("#neighbours table")
    page.click("#neighbours summary")
    expect(page.locator("#neighbours tr:visible")).to_have_count(6)


def test_new_words_can_be_searched_sorted_and_saved(page, report_url):
    page.goto(report_url + "#view=lifespans")
    page.click("#appears th >> text=Word")
    assert page.locator("#appears a").all_inner_texts() == ["newcomer", "shifter gear"]
    page.keyboard.press("Enter")
    assert page.locator("#appears a").all_inner_texts() == ["shifter gear", "newcomer"]
    page.fill("#find", "GEAR")
    assert download_rows(page, "#appears .status button") == [
        {"word": "shifter gear", "period": "2005", "count_before": "0", "count_since": "90", "count": "90"}
    ]


def test_saved_charts_have_every_word_their_counts_and_the_corpus(page, report_url, run):
    page.goto(report_url + "#view=run")
    rows = download_rows(page, "[aria-label='Save as CSV: All ranked words: Score against frequency']")
    assert [row["word"] for row in rows] == run.ranking["word"].to_list()
    page.fill("#corpus", "Topics")
    page.click("nav >> text=Words")
    page.click("#ranking a:text-is('shifter')")
    wait_for_headline(page, "shifter")
    svg = download_file(page, "#senses .save button:text-is('SVG')")[1]
    assert ElementTree.fromstring(svg).findall(".//{*}text")[-1].text == "Topics, 180 documents, 2000–2005 · semshift"
    rows = download_rows(page, "#senses .save button:text-is('CSV')")[:6]
    assert {row["interval_level"] for row in rows} == {"0.9"}
    assert sum(int(row["uses"]) for row in rows) == len(run.get_population("shifter"))
    assert sum(int(row["sampled_uses"]) for row in rows) == len(run.get_occurrences("shifter"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_each_printed_page_of_the_list_has_its_headings(page, report_url):
    open_word(page, report_url, "shifter")
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=page.pdf(format="A4")).decode()
    list_pages = [page_text for page_text in text.split("\f") if page_text.count("–   ") > 3]
    assert len(list_pages) > 1 and all("Curve" in page_text for page_text in list_pages)


@pytest.mark.skipif(not os.environ.get("AXE_CORE"), reason="AXE_CORE does not name axe.min.js")
@pytest.mark.parametrize("colour_scheme", ["light", "dark"])
def test_axe_finds_no_serious_violation(page, url, run, colour_scheme):
    def find_violations():
        violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(result => result.violations)")
        return [
            (violation["id"], node["target"], node["failureSummary"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:3]
        ]

    page.emulate_media(color_scheme=colour_scheme)
    open_word(page, url, "shifter", by="bloc", shown=10)
    page.evaluate(Path(os.environ["AXE_CORE"]).read_text())
    violations = find_violations()
    page.click("#lines a >> nth=0")
    expect(page.locator("#document")).to_be_visible()
    violations += find_violations()
    page.keyboard.press("Escape")
    for tab in page.locator("nav a").all()[1:]:
        tab.click()
        expect(page.locator("[aria-busy]")).to_have_count(0)
        violations += find_violations()
    assert violations == []
