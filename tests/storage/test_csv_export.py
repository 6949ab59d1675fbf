"""No header or cell of a CSV file starts a spreadsheet formula."""

import csv
import io
import re

import polars as pl
import pytest
from playwright.sync_api import expect

import semshift
from semshift.cli.main import main
from semshift.storage.csv_export import write_csv
from tests.support.browser import download_file, serve_run, wait_for_headline
from tests.support.samples import FAST_OPTIONS, make_topic_table

FORMULAS = ["=3+3", "+3+3", "-3+3", "@SUM(1)", "\t=3+3", "\r=3+3", "'=3+3"]


def read_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def find_formulas(content):
    cells = (cell for row in read_rows(content) for cell in row)
    return [cell for cell in cells if re.match(r"[=+\-@\t\r]", cell) and not re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", cell)]


@pytest.fixture(scope="module")
def run():
    """Formulas as a word, as ids, as column names and as cells."""
    text = (
        pl.col("text").str.to_lowercase().str.replace_all(". ", "\n", literal=True).str.replace_all("shifter", "=1+1")
    )
    table = make_topic_table().with_columns(text, id="@" + pl.col("id"))
    cells = pl.Series(["=left", "+right"] * (len(table) // 2))
    table = table.with_columns(cells.alias(name) for name in FORMULAS[:4])
    return semshift.rank(table, tokenizer="whitespace", words=["=1+1", "-absent"], **FAST_OPTIONS)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS)])
def test_headers_and_cells_are_escaped(tmp_path, dtype):
    headers = [*FORMULAS, "*", "^a.*$"]
    write_csv(tmp_path / "table.csv", pl.DataFrame([pl.Series(name, FORMULAS, dtype) for name in headers]))
    header, *rows = read_rows((tmp_path / "table.csv").read_bytes())
    assert header == [*("'" + name for name in FORMULAS), "*", "^a.*$"]
    assert rows == [["'" + cell] * len(headers) for cell in FORMULAS]


def test_numbers_negative_years_and_nulls_are_unchanged(tmp_path):
    write_csv(tmp_path / "table.csv", pl.DataFrame({"=n": [-1.5, None], "period": ["-44", None], "word": ["-44", "a"]}))
    expected = [["'=n", "period", "word"], ["-1.5", "-44", "'-44"], ["", "", "a"]]
    assert read_rows((tmp_path / "table.csv").read_bytes()) == expected


def test_no_file_of_a_run_or_a_command_has_a_formula(run, tmp_path):
    main(["concordance", str(run.directory), "=1+1", "--out", str(tmp_path / "uses.csv")])
    run.compare("=3+3")
    run.plot_groups("=1+1", "=3+3").save(tmp_path / "groups.svg")
    run.plot_similarity("seaa", "=1+1").save(tmp_path / "similarity.svg")
    paths = [*run.directory.rglob("*.csv"), *tmp_path.glob("*.csv")]
    assert (
        len(paths) >= 7
        and {path.name: formulas for path in paths if (formulas := find_formulas(path.read_bytes()))} == {}
    )
    assert "'=3+3" in read_rows((tmp_path / "uses.csv").read_bytes())[0]


def test_no_download_from_the_page_has_a_formula(page, run):
    with serve_run(run) as url:
        page.goto(url + "#word=%3D1%2B1&by=%3D3%2B3")
        wait_for_headline(page, "=1+1")
        expect(page.locator("#group-charts svg")).to_have_count(2)
        selector = "#save-list, #detail .save button:text-is('CSV')"
        csv_contents = [
            download_file(page, f"{selector} >> nth={index}")[1] for index in range(page.locator(selector).count())
        ]
    assert (
        len(csv_contents) == 7 and [cell for csv_content in csv_contents for cell in find_formulas(csv_content)] == []
    )
    assert "'=1+1" in [row[1] for row in read_rows(csv_contents[0])]
