"""A sample run, a local server and page queries for the browser tests."""

import csv
import socket
import threading
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlencode

import numpy as np
import polars as pl
import uvicorn

import semshift
from semshift.reporting.web.page import write_report
from semshift.reporting.web.server import create_application
from tests.support.samples import FAST_OPTIONS, make_topic_table

TOKEN = "0123456789abcdef"


def _build_extra_sentences(document_id):
    year, index = map(int, document_id[1:].split("-"))
    rng = np.random.default_rng([year, index])

    def build_sentence(topic, phrase):
        words = rng.choice([f"{topic}{letter}" for letter in "bcdefghijkl"], 8).tolist()
        return f" {' '.join(words[:4]).capitalize()} {phrase} {' '.join(words[4:])}."

    duplicate = " Farmb farmc farmd farme shifter farmf farmg farmh farmi farmj." * (year == 2004 and index < 4)
    phrase_sentences = "".join(build_sentence("farm", "shifter gear") for _ in range(3 * (year == 2005)))
    return phrase_sentences + build_sentence("town", "Shifter") + duplicate


@cache
def build_explorer_run():
    """Beside the usual words, `don't` is ranked, `olden` vanishes, `treaty` vanishes late enough to be ranked, and
    `telegraph` has a use in 2001 and in 2004. `fader` is a name, with a q that rounds to 0.05 and lies above it.
    `shifter` also occurs in a fixed phrase, as a name and in duplicates, and `visitor` is confounded by `bloc`."""
    text, year = pl.col("text"), pl.col("year")
    table = make_topic_table().with_columns(text.str.replace_all("markete", "don’t"))
    for word, (replaced_word, end_year) in {"olden": ("wara", 2001), "treaty": ("warb", 2002)}.items():
        table = table.with_columns(
            pl.when(year < end_year).then(text.str.replace_all(replaced_word, word)).otherwise(text)
        )
    has_telegraph = pl.col("id").is_in(["d2001-3", "d2004-3"])
    table = table.with_columns(
        pl.when(has_telegraph).then(text + " The telegraph of " + pl.col("id") + ".").otherwise(text),
        bloc=pl.Series(["north", "south"] * (len(table) // 2)),
    )
    table = table.with_columns(text + pl.Series(list(map(_build_extra_sentences, table["id"]))))
    run = semshift.rank(table, **FAST_OPTIONS | {"report": {"enabled": False, "top": 5}})
    is_fader = pl.col("word") == "fader"
    run.ranking = run.ranking.with_columns(
        q_value=pl.when(is_fader).then(0.0502).otherwise("q_value"),
        kind=pl.when(is_fader).then(pl.lit("name")).otherwise("kind"),
        confounded_by=pl.when(pl.col("word") == "visitor").then(pl.lit("bloc")),
    )
    write_report(run)
    return run


@contextmanager
def serve_run(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(
            uvicorn.Config(create_application(run, TOKEN), log_level="warning", lifespan="off", ws="none")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={TOKEN}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def get_listed_words(page):
    return page.locator("#ranking tbody a").all_inner_texts()


def wait_for_headline(page, word):
    """Wait for the panel of `word`, and return its headline."""
    page.wait_for_function(
        "word => document.querySelector('#detail:not([aria-busy]) #word')?.textContent === word", arg=word
    )
    return page.inner_text(".headline")


def download_file(page, selector):
    with page.expect_download() as download_info:
        page.click(selector)
    return download_info.value.suggested_filename, download_info.value.path().read_bytes()


def download_rows(page, selector):
    return list(csv.DictReader(download_file(page, selector)[1].decode("utf-8-sig").splitlines()))


def wait_until_idle(page):
    page.wait_for_function("() => !document.querySelector('[aria-busy]')")


def open_word(page, url, word, **state):
    """Open the page of `word`, wait for its requests, and return its headline."""
    page.goto(f"{url}#{urlencode({'word': word} | state)}")
    headline = wait_for_headline(page, word)
    wait_until_idle(page)
    return headline
