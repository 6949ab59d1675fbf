"""The measures in the served page give the tables of the Python API."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import build_explorer_run, download_rows, open_word, wait_until_idle

CSV_BUTTON = "#measure-result .save button:text-is('CSV') >> nth=0"


@pytest.fixture(scope="module")
def run():
    return build_explorer_run()


def compute_measure(page, measure, **fields):
    page.select_option("#measure", measure)
    for name, value in fields.items():
        page.eval_on_selector(f"#measure-form [name={name}]", "(field, value) => (field.value = value)", value)
    page.click("#measure-form button")
    wait_until_idle(page)
    return download_rows(page, CSV_BUTTON)


def get_values(rows, column="value"):
    return pytest.approx([float(row[column]) for row in rows])


def test_each_measure_has_the_values_of_its_python_method(page, url, run):
    open_word(page, url, "shifter")
    rows = compute_measure(page, "frequency", measure_by="sense")
    assert run.get_frequencies("shifter", "sense")["per_million"].to_list() == get_values(rows)

    rows, table = compute_measure(page, "breadth", measure_by="bloc"), run.get_breadth("shifter", "bloc")
    assert table["breadth"][:6].to_list() + table["baseline"][:6].to_list() == get_values(rows)
    expect(page.locator("#measure-result svg")).to_have_count(2)

    rows = compute_measure(page, "axis", negative="seab, seac", positive="farmb")
    assert run.project_axis("shifter", ["seab", "seac"], "farmb")["position"].to_list() == get_values(rows[:6])
    page.reload()
    expect(page.locator("#measure-result svg")).to_contain_text("From seab, seac to farmb")
    page.fill("#measure-form [name=positive]", "zebra")
    page.keyboard.press("Enter")
    expect(page.locator("#measure-result .warning")).to_contain_text("zebra")

    rows = compute_measure(page, "regression", covariates="period, bloc")
    expected = run.regress_embeddings("shifter", ["period", "bloc"])["effect_size"].to_list()
    assert expected == get_values(rows, "effect_size")

    page.select_option("#measure", "attestations")
    expect(page.locator("#measure-result cite a")).to_have_text(run.find_attestations("shifter")["document"].to_list())


def test_replacements_and_growth_are_listed(page, url, run):
    page.goto(url + "#view=replacements")
    pairs = run.find_replacements()["old_term", "new_term"].rows()
    assert ("treaty", "warb") in pairs
    expect(page.locator("#replacement-table a")).to_have_text([term for pair in pairs for term in pair])
    expect(page.locator("#replacement-chart svg")).to_contain_text("treaty → warb")
    page.click("nav >> text=New and vanished")
    words = run.find_new_words()["word"].to_list()
    assert {"newcomer", "shifter gear"} <= set(words)
    assert page.locator("#growth a").all_inner_texts() == words
