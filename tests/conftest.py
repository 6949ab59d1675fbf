import logging.config
import os
import shutil
import sys

# Two test workers run in parallel, and busy-waiting thread pools would contend for the cores.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

import semshift
from semshift.config import ReportSettings, _build_defaults
from tests.support.samples import (
    REPOSITORY_ROOT,
    SMALL_MODEL,
    SMALL_OVERRIDES,
    make_shifted_vectors,
    make_topic_table,
    write_ukwa,
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    os.environ["SEMSHIFT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def reduce_default_verification():
    """The samples are in no real language, so a job would load the sense encoder only to reject it.

    At most a few of their terms change, so a few candidates suffice.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("semshift.config.DEFAULT_TEXT_ENCODER", "compass")
        patch.setattr("semshift.senses.candidates._MAX_CANDIDATES", 20)
        yield


@pytest.fixture(scope="session")
def corpus_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics (é).csv"
    make_topic_table().write_csv(path)
    return path


@pytest.fixture(scope="session")
def small_job_overrides(corpus_file):
    return ["data=corpus", f"data.path={corpus_file}", *SMALL_OVERRIDES, "report.enabled=false"]


@pytest.fixture(scope="session")
def run(corpus_file, tmp_path_factory):
    return semshift.rank(corpus_file, tmp_path_factory.mktemp("run"), model=SMALL_MODEL, embedding={"dim": 16})


@pytest.fixture(scope="session")
def ukwa_directory(tmp_path_factory):
    return write_ukwa(tmp_path_factory.mktemp("ukwa"), make_shifted_vectors())


@pytest.fixture(scope="session")
def ukwa_run(ukwa_directory):
    return semshift.rank(ukwa_directory, data="ukwa", model=SMALL_MODEL)


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Any console error, dialog or external request fails the test."""
    page, errors = browser.new_page(viewport={"width": 1400, "height": 800}), []
    allowed_prefixes = "file:", "http://127.0.0.1:", "data:", "blob:"
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: request.url.startswith(allowed_prefixes) or errors.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: errors.append(dialog.message) or dialog.dismiss())
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def short_report(monkeypatch):
    """Show five terms in detail by default, instead of 200."""
    monkeypatch.setattr(ReportSettings.__dataclass_fields__["top"], "default", 5)
    _build_defaults.cache_clear()
    yield
    _build_defaults.cache_clear()


@pytest.fixture
def run_main(tmp_path, monkeypatch):
    """Call `main` in process, isolating Hydra's changes to the logging configuration and the environment."""
    from semshift.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(REPOSITORY_ROOT / "train.py")])
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setattr(logging.config, "dictConfig", lambda config: None)
    return lambda *arguments: main(list(arguments))
