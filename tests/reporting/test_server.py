"""The `serve` command and the server-only features of the page."""

import re
import signal
import socket
import zipfile
from urllib.parse import urljoin

import pytest
import requests
from playwright.sync_api import expect

import semshift
from semshift.cli.main import main
from semshift.reporting.web.server import create_application
from tests.support.browser import TOKEN, build_explorer_run, serve_run, wait_for_headline
from tests.support.processes import start_command, wait_for_exit
from tests.support.samples import REPOSITORY_ROOT


@pytest.fixture(scope="module")
def run():
    return build_explorer_run()


def send_get_request(url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, timeout=60, **options)


def get_route(url, route, token=TOKEN, **options):
    return send_get_request(urljoin(url, "/" + route), params={"token": token}, **options)


def test_every_route_requires_the_token(url, run):
    paths = [route.path[1:] for route in create_application(run, TOKEN).routes if "GET" in route.methods]
    position = run.concordance("shifter")["position"][0]
    assert {"", "api/document"} < set(paths)
    for path in paths:
        route = f"{path}?term=shifter&page=1&by=bloc&reach=1&position={position}&measure=frequency"
        authorized_response = get_route(url, route)
        assert (
            authorized_response.ok
            and not authorized_response.text.startswith('{"error"')
            and TOKEN not in authorized_response.text
        )
        assert authorized_response.headers["Referrer-Policy"] == "no-referrer" and not authorized_response.cookies
        for token in (None, "", TOKEN[:-1], TOKEN + "0", TOKEN.upper(), "é"):
            unauthorized_response = get_route(url, route, token)
            assert unauthorized_response.status_code == 403 and unauthorized_response.text.startswith(
                "The token is missing or wrong."
            )
    assert get_route(url, "settings.yaml", None).status_code == 403


def test_each_start_prints_a_new_token_that_the_server_requires(run, tmp_path):
    urls = []
    for _ in range(2):
        server = start_command("serve", run.directory, "--port", 0, cwd=tmp_path)
        try:
            urls.append(server.stdout.readline().split()[1])
            assert send_get_request(urljoin(urls[-1], "/")).status_code == 403 and send_get_request(urls[-1]).ok
        finally:
            server.send_signal(signal.SIGINT)
            wait_for_exit(server)
    assert len({re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=([0-9a-f]{48})", url)[1] for url in urls}) == 2


def test_a_sense_or_a_period_lists_its_uses_and_a_use_opens_in_its_document(page, url, run):
    page.goto(url + "#word=shifter")
    sense = run.explain("shifter").senses[1].number
    uses = run.concordance("shifter", sense=sense)
    page.click(".sense h4 a >> nth=1")
    expect(page.locator("#uses-shown")).to_have_text(re.compile(r"1–25 of (about )?\d+ uses"))
    page.click("#next")
    expect(page.locator("#uses-shown")).to_contain_text("26–50 of")
    page.click("#lines a >> nth=0")
    use = uses.row(25, named=True)
    page.reload()
    expect(page.locator("#document h2")).to_have_text(use["document"])
    expect(page.locator("#document .sentence")).to_have_text(use["left"] + use["match"] + use["right"])
    assert use["bloc"] in page.inner_text("#document dl") and page.inner_text("#document .text").count(".") >= 25
    page.keyboard.press("Escape")
    expect(page.locator("#document")).to_be_hidden()
    page.select_option("#uses [name=sense]", "")
    page.click("#detail .chart >> nth=0 >> .period >> nth=4")
    use_count = run.concordance("shifter", "2004")["sense"].count()
    expect(page.locator("#uses-shown")).to_have_text(f"1–25 of {use_count} uses")
    assert all(source.startswith("2004") for source in page.locator("#lines .source").all_inner_texts())


def test_server_supports_arbitrary_phrases_and_group_charts(page, url, run):
    page.goto(url)
    page.fill("#search", "of the")
    wait_for_headline(page, "of the")
    expect(page.locator("#uses-shown")).to_contain_text(f"of {len(run.concordance('of the')):,} uses")
    page.click("#lines a >> nth=0")
    expect(page.locator("#document mark")).to_have_text("of the", ignore_case=True)
    page.goto(url + "#word=shifter&by=bloc")
    expect(page.locator("#group-charts svg")).to_have_count(2)
    assert "bloc: north" in page.inner_text("#group-charts")


def test_server_rejects_foreign_hosts_and_unknown_paths(url):
    assert send_get_request(url, headers={"Host": "localhost:9"}).ok
    for path in ("", "api/term?term=shifter"):
        assert get_route(url, path, headers={"Host": "elsewhere.example"}).status_code == 400
    assert get_route(url, "settings.yaml").status_code == 404


@pytest.mark.parametrize(
    ("route", "message"),
    [
        ("term", "gives no term"),
        ("uses?term=shifter&page=0", "page=0 in the address must be an integer of at least 1"),
        ("uses?term=shifter&page=1&period=1066", "no period 1066"),
        ("uses?term=shifter&page=1&period=2003&to=2001", "to=2001 in the address is before period=2003"),
        ("uses?term=shifter&page=1&sense=9", "sense=9 is out of range"),
        ("uses?term=shifter&page=1&scope=some", "scope=some must be one of"),
        ("measure?term=shifter&measure=depth", "measure=depth in the address is not a measure"),
        ("measure?term=shifter&measure=dictionary", "The run has no dictionary"),
        ("document?term=shifter&reach=1&position=99999999", "no use at position"),
        ("groups?term=shifter&by=colour", "colour"),
    ],
)
def test_invalid_request_reports_the_cause(url, route, message):
    assert message in get_route(url, f"api/{route}").json()["error"]


def test_without_quotes_the_server_gives_no_sentence(page, run):
    run_without_quotes = semshift.load(run.directory)
    run_without_quotes.settings.report.quotes = False
    with serve_run(run_without_quotes) as url:
        page.goto(url + "#word=shifter")
        wait_for_headline(page, "shifter")
        assert page.locator(".sense").count() == 2 and page.locator("blockquote, #lines").count() == 0
        assert "Sentences are left out" in page.inner_text("#uses")
        for route in (
            "uses?term=shifter&page=1",
            "document?term=a&reach=1&position=1",
            "senses-file?term=shifter",
            "measure?term=shifter&measure=attestations",
        ):
            response_body = get_route(url, f"api/{route}").json()
            assert response_body == {"error": "Sentences are left out (report.quotes=false)."}


def test_serve_rejects_an_occupied_port_and_a_non_run_directory(run, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as occupied_socket,
        pytest.raises(SystemExit, match=r"Port \d+ is in use"),
    ):
        main(["serve", str(run.directory), "--port", str(occupied_socket.getsockname()[1])])
    with pytest.raises(SystemExit, match="is not a run directory"):
        main(["serve", str(tmp_path), "--port", "0"])


def test_the_command_serves_a_format_1_run_and_stops_quietly(page, tmp_path):
    zipfile.ZipFile(REPOSITORY_ROOT / "tests/stored/format1.zip").extractall(tmp_path / "old")
    server = start_command("serve", "old", "--port", 0, cwd=tmp_path)
    try:
        url = server.stdout.readline().split()[1]
        assert url.startswith("http://127.0.0.1:")
        page.goto(url + "#word=shifter")
        wait_for_headline(page, "shifter")
        expect(page.locator("#lines li")).to_have_count(25)
        assert page.locator(".sense").count() == 2 and not page.is_visible("#kinds")
    finally:
        server.send_signal(signal.SIGINT)
        remaining_output = wait_for_exit(server)
    assert remaining_output == ""
