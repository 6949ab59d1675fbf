"""Time the startup of `semshift serve` on a finished run, and the rendering of each word's panel in Chromium."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import Browser, sync_playwright

import semshift

STARTUP_LABEL = "Until the server answers with its page"
# The panel has its evidence, its charts and the first page of its uses.
IS_RENDERED_SCRIPT = """term =>
    document.querySelector("#detail:not([aria-busy]):has(.chart svg):has(#lines li) #word")?.textContent === term"""


def select_terms(run: semshift.Run, phrase: str) -> dict[str, str]:
    words_by_count = run.ranking.sort("count", descending=True)["word"]
    return {
        "The top word, asked first": run.ranking["word"][0],
        "The commonest word": words_by_count[0],
        "A word of median frequency": words_by_count[len(words_by_count) // 2],
        "The commonest unranked word": run.unranked.drop_nulls("count").sort("count")["word"][-1],
        "A free phrase": phrase,
    }


def measure_session(browser: Browser, directory: Path, terms: dict[str, str], use_new_tabs: bool) -> dict[str, float]:
    """With `new_tabs` every word's time includes loading the whole page. Without, only the first word's does."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "semshift", "serve", str(directory), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[1]
            build_opener(ProxyHandler({})).open(url).read()
            times = {STARTUP_LABEL: time.perf_counter() - start}
            context = browser.new_context()
            for name, term in terms.items():
                if use_new_tabs or not context.pages:
                    page = context.new_page()
                start = time.perf_counter()
                page.goto(f"{url}#{urlencode({'word': term})}")
                page.wait_for_function(IS_RENDERED_SCRIPT, arg=term)
                times[f"{name}: *{term}*"] = time.perf_counter() - start
            context.close()
        finally:
            server.terminate()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--phrase", default="of the")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    terms = select_terms(semshift.load(args.run), args.phrase)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        columns = [
            [measure_session(browser, args.run, terms, use_new_tabs) for _ in range(args.repeats)]
            for use_new_tabs in (False, True)
        ]
    print("| Median time | Each word in the open page | Each in a new tab |\n|---|---|---|")
    for name in columns[0][0]:
        same_page_time, new_tab_time = (
            statistics.median(session[name] for session in sessions) for sessions in columns
        )
        print(f"| {name} | {same_page_time:.2f} s | {new_tab_time:.2f} s |")
    print(f"\nreport.html has {(args.run / 'report.html').stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
