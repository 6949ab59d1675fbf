"""Browser tests of the report page, both as a static file and from the server."""

import csv
import re
import shlex
from itertools import combinations
from xml.etree import ElementTree

import polars as pl
import pytest
from playwright.sync_api import expect

from semshift.cli.main import main
from semshift.config import Settings, validate_config
from semshift.reporting.web.settings_summary import format_effective_settings, strip_input_directories
from tests.support.browser import build_explorer_run, download_file, get_listed_words, serve_run, wait_for_headline


@pytest.fixture(scope="module")
def run():
    return build_explorer_run()


@pytest.fixture(scope="module", params=["file", "server"])
def url(request, run):
    if request.param == "file":
        yield (run.directory / "report.html").as_uri()
    else:
        with serve_run(run) as server_url:
            yield server_url


# For behaviour that makes no request, and so is the same in the served page.
only_offline = pytest.mark.parametrize("url", ["file"], indirect=True)


def get_view_state(page):
    controls = [page.input_value(name) for name in ("#period", "#least", "[name=kind]:checked")]
    return (
        get_listed_words(page),
        controls,
        page.is_checked("#significant"),
        page.inner_text("th[aria-sort=descending]"),
    )


@only_offline
def test_view_state_persists_across_reload_link_and_history(page, url, run):
    page.goto(url)
    assert get_listed_words(page) == run.ranking["word"][:100].to_list()
    page.select_option("#period", "2003")
    page.fill("#least", "30")
    page.check("#significant")
    page.check("[name=kind][value=sense]")
    page.click("[data-sort=count]")
    filtered_ranking = run.ranking.filter(
        pl.col("q_value") <= 0.05, pl.col("count") >= 30, change_period="2003", kind="sense"
    )
    words = filtered_ranking.sort("count", descending=True, maintain_order=True)["word"].to_list()
    expected_state, saved_url = (words, ["2003", "30", "sense"], True, "Uses"), page.url
    assert "shifter" in words and get_view_state(page) == expected_state
    page.reload()
    assert get_view_state(page) == expected_state
    page.click("nav >> text=This run")
    page.go_back()
    assert page.is_visible("#ranking") and get_view_state(page) == expected_state
    page.goto("about:blank")
    page.go_back()
    assert get_view_state(page) == expected_state
    page.goto("about:blank")
    page.goto(saved_url)
    assert get_view_state(page) == expected_state


@only_offline
def test_filters_use_exact_values_and_report_hidden_matches(page, url, run):
    page.goto(url + "#kind=name")
    assert get_listed_words(page) == run.ranking.filter(kind="name")["word"].to_list()
    expect(page.locator("[data-word=fader] td:is(.change_point, .q_value)")).to_have_text(["–", ">0.05"])
    page.goto(url + "#significant=1")
    assert get_listed_words(page) == run.ranking.filter(pl.col("q_value") <= 0.05)["word"].to_list()
    page.fill("#search", "Fader")
    wait_for_headline(page, "fader")
    assert "“fader” ranks" in page.inner_text("#shown") and "the filters hide it" in page.inner_text("#shown")
    assert "200" not in page.inner_text(".headline") and page.locator("#detail .change-point").count() == 0
    page.click("text=Clear the filters")
    assert get_listed_words(page) == ["fader"]


def test_search_reports_why_a_word_is_unranked(page, url, run):
    def search_word(query, word=None):
        page.fill("#search", query)
        return wait_for_headline(page, word or query)

    page.goto(url)
    use_count = run.unranked.filter(word="newcomer")["count"].item()
    assert re.search(rf"(?=.*\b{use_count} )(?=.*2005).*(new|comes into use)", search_word("newcomer"))
    if url.startswith("file:"):
        assert "is not listed in this file. It may occur in too few documents" in search_word("telegraph")
    else:
        assert re.search(r"(?=.*\b2 (uses|times))(?=.*2001)(?=.*2004).*(rare|few)", search_word("telegraph"))
    assert "absent" in search_word("zebra") and page.locator("#detail svg").count() == 0
    search_word("Don’t", "don't")
    page.keyboard.press("Enter")
    assert get_listed_words(page) == ["don't"] and "word=Don" in page.url
    search_word("shiftre")
    page.click(".near >> text=shifter")
    wait_for_headline(page, "shifter")


def test_a_prefix_query_narrows_the_list_and_the_server_lists_its_uses(page, url, run):
    page.goto(url)
    page.fill("#search", "Sea*")
    is_served = url.startswith("http:")
    headline = wait_for_headline(page, "sea*" if is_served else "Sea*")
    assert get_listed_words(page) == [word for word in run.ranking["word"] if word.startswith("sea")]
    if is_served:
        expect(page.locator("#uses-shown")).to_contain_text(f"of {len(run.concordance('sea*')):,} uses")
        assert "It matches 12 words" in page.inner_text("#evidence")
        page.click("#lines a >> nth=0")
        expect(page.locator("#document mark")).to_have_text(re.compile("^[Ss]ea[a-l]$"))
        page.goto(url + "#word=*sea")
        assert "* is supported only" in wait_for_headline(page, "*sea")
    else:
        assert "is a pattern" in headline and page.inner_text("#detail code >> nth=0") == "semshift explain . 'Sea*'"


@only_offline
def test_new_and_vanished_words_match_the_unranked_table(page, url, run):
    page.goto(url + "#view=lifespans")
    for kind, word in (("appears", "newcomer"), ("vanishes", "olden")):
        words = run.unranked.filter(pl.col("reason").str.contains(kind))["word"].to_list()
        assert word in words and page.locator(f"#{kind} a").all_inner_texts() == words
    use_count = run.unranked.filter(word="olden")["count"].item()
    assert page.locator("#vanishes td").all_inner_texts() == ["olden", "2001", str(use_count), "0", str(use_count)]
    page.click("#appears a")
    wait_for_headline(page, "newcomer")
    expect(page.locator("#word")).to_be_focused()


def test_word_panel_starts_with_senses_and_sorted_quotations(page, url, run):
    page.goto(url + "#word=shifter")
    evidence = run.explain("shifter")
    assert "change point is in 2003" in wait_for_headline(page, "shifter")
    charts = page.locator("#detail .chart svg")
    expect(charts).to_have_count(4)
    names = [chart.get_attribute("aria-label") for chart in charts.all()]
    assert names[0] == "shifter: Senses over time" and len(set(names)) == 4
    assert charts.first.locator(".band").count() == len(evidence.senses) == 2
    for card, sense in zip(page.locator(".sense").all(), evidence.senses, strict=True):
        dates = [citation.split(" · ")[0] for citation in card.locator("cite").all_inner_texts()]
        assert f"{sense.share:.0%} of the uses" in card.inner_text() and dates and dates == sorted(dates)


@only_offline
def test_neighbour_labels_do_not_overlap(page, url, run):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url + "#word=shifter")
    labels, neighbours = page.locator("#neighbours svg text"), run.explain("shifter").neighbours
    expect(labels).to_have_count(14)
    assert set(neighbours.before[:6] + neighbours.after[:6]) < set(labels.all_text_contents())
    boxes = labels.evaluate_all("labels => labels.map(label => label.getBoundingClientRect().toJSON())")
    for first_box, second_box in combinations(boxes, 2):
        assert (
            first_box["right"] <= second_box["left"]
            or second_box["right"] <= first_box["left"]
            or first_box["bottom"] <= second_box["top"]
            or second_box["bottom"] <= first_box["top"]
        )


@only_offline
def test_chart_exports_have_titles_and_print_uses_the_light_theme(page, url):
    page.emulate_media(color_scheme="dark")
    page.goto(url + "#word=shifter")
    name, svg = download_file(page, "[aria-label='Save as SVG: shifter: Senses over time']")
    texts = [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert name == "shifter-Senses-over-time.svg" and texts[0] == "shifter: Senses over time"
    assert b"var(" not in svg and b"#1d2127" in svg and set(page.locator(".sense h4").all_inner_texts()) < set(texts)
    assert download_file(page, "[aria-label='Save as PNG: shifter: Frequency']")[1].startswith(b"\x89PNG")
    csv_content = download_file(page, "[aria-label='Save as CSV: shifter: Senses over time']")[1]
    assert len(list(csv.DictReader(csv_content.decode("utf-8-sig").splitlines()))) == 2 * 6
    expect(page.locator("body")).to_have_css("color", "rgb(230, 232, 235)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("color", "rgb(29, 33, 39)")
    list_box, last_row_box = (
        page.locator("#list").bounding_box(),
        page.locator("#ranking tbody tr").nth(99).bounding_box(),
    )
    assert last_row_box["y"] < list_box["y"] + list_box["height"] and page.is_visible(".sense")


def test_mobile_viewport_reaches_every_view(page, url):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(url + "#word=shifter")
    expect(page.locator(".headline")).to_be_in_viewport()
    for link_selector in (
        "text=All words",
        "nav >> text=New and vanished",
        "nav >> text=This run",
        "nav >> text=Words",
    ):
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.click(link_selector)
    for cell in page.locator("#ranking tbody tr").first.locator("td").all():
        expect(cell).to_be_in_viewport(ratio=0.99)
    page.click("#ranking tbody a >> nth=60")
    expect(page.locator("#word")).to_be_in_viewport()


@only_offline
def test_keyboard_navigation_preserves_focus(page, url, run):
    page.goto(url)
    page.focus("#ranking tbody a")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    wait_for_headline(page, run.ranking["word"][1])
    expect(page.locator("tr[aria-current] a")).to_be_focused()
    neighbour = page.locator("#neighbours a").first
    word = neighbour.inner_text()
    neighbour.press("Enter")
    wait_for_headline(page, word)
    expect(page.locator("#word")).to_be_focused()


def test_run_view_lists_periods_and_effective_settings(page, url, run):
    page.goto(url + "#view=run")
    rows = [row.split("\t")[:3] for row in page.locator("#periods tbody tr").all_inner_texts()]
    assert rows == [
        [period_summary["period"], "30", f"{period_summary['tokens']:,}"] for period_summary in run.metrics["periods"]
    ]
    settings = page.inner_text("#settings")
    assert "embedding.dim=16" in settings and "score.drift=linear" in settings
    assert not re.search(r"doi|zenodo|model|embedding\.lam", settings)
    assert str(run.directory.parent) not in page.content()


def test_settings_and_notes_omit_directories():
    options = {"data": {"path": "/home/ann/texts/*.csv", "dates": "C:\\ann\\dates.csv"}, "embedding": {"lam": 3.0}}
    settings = validate_config(Settings, options, {"encoder": {"options": {"model": "/home/ann/bert"}}})
    formatted_settings = str(format_effective_settings(settings))
    assert (
        "data.dates=dates.csv" in formatted_settings
        and "{model:bert}" in formatted_settings
        and "ann" not in formatted_settings
        and "lam" not in formatted_settings
    )
    assert strip_input_directories("/home/ann/texts/a.csv is empty.", settings) == "a.csv is empty."


def test_suggested_command_is_executable(page, run, monkeypatch, capsys):
    page.goto((run.directory / "report.html").as_uri() + "#word=don't")
    wait_for_headline(page, "don't")
    program, *arguments = shlex.split(page.locator("#detail code").first.inner_text())
    monkeypatch.chdir(run.directory)
    main(arguments)
    assert program == "semshift" and capsys.readouterr().out.startswith("don't\n")
