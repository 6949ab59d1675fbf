"""Editing senses in the served page."""

import json
from dataclasses import replace
from urllib.parse import urljoin

import pytest
import requests
import yaml
from playwright.sync_api import expect

import semshift
from semshift.reporting.web.page import write_report
from semshift.senses.classifier import SenseLabel
from tests.support.browser import TOKEN, build_explorer_run, download_file, open_word, serve_run, wait_until_idle


@pytest.fixture
def run(tmp_path):
    build_explorer_run().save(tmp_path / "run")
    return semshift.load(tmp_path / "run")


def submit_edit(page, label, value):
    control = page.get_by_label(label)
    control.select_option(value) if label.startswith("Merge") else control.fill(value)
    with page.expect_response("**/api/edit*"):
        page.click(f"form:has([aria-label='{label}']) button")


def test_edits_can_be_undone_and_survive_a_restart(page, run):
    headings = page.locator(".sense h4")
    with serve_run(run) as url:
        open_word(page, url, "shifter")
        original_headings = headings.all_inner_texts()
        page.click("#edit")
        submit_edit(page, "Name of sense 1", "<b>sea</b>")
        expect(page.locator("#senses .legend li").first).to_have_text("1. <b>sea</b>")
        submit_edit(page, "Name of sense 2", "<B>sea</B>")
        expect(page.locator("#edit-error")).to_contain_text("Another sense has the name")
        submit_edit(page, "Number of parts of sense 2", "3")
        expect(headings).to_have_count(4)
        submit_edit(page, "Merge sense 3 with", "4")
        expect(page.locator("#senses .band")).to_have_count(3)
        wait_until_idle(page)

        line = run.edit_senses("shifter").find_uncertain_occurrences(1).row(0, named=True)
        assert line["document"] in page.inner_text("#lines li >> nth=0") and line["sense"] != 1
        page.click("#lines li >> nth=0 >> button >> nth=0")
        expect(page.locator("#undo")).to_have_text("Undo: assign a use to sense 1")
        expect(page.locator("#uses h3")).to_be_focused()
        expect(page.locator("#lines")).to_be_in_viewport()
        edited_headings = headings.all_inner_texts()
        assert yaml.safe_load(download_file(page, "#save-senses")[1])["shifter"][0]["name"] == "<b>sea</b>"

    restarted_run = semshift.load(run.directory)
    assert restarted_run.concordance("shifter").filter(position=line["position"])["sense"].item() == 1
    write_report(restarted_run)
    open_word(page, (run.directory / "report.html").as_uri(), "shifter", edit=1)
    assert headings.all_inner_texts() == edited_headings and page.locator(".editor, b").count() == 0
    with serve_run(restarted_run) as url:
        open_word(page, url, "shifter", edit=1)
        assert headings.all_inner_texts() == edited_headings
        for next_text in "Undo: merge senses 3 and 4", "Undo: split sense 2 into 3", "Undo: rename sense 1", "Undo":
            page.click("#undo")
            expect(page.locator("#undo")).to_have_text(next_text)
        wait_until_idle(page)
        assert headings.all_inner_texts() == original_headings and page.is_disabled("#undo")


def test_an_edit_needs_the_token_and_a_post_request(run):
    edit = {"action": "rename", "sense": 1, "name": "sea"}
    with serve_run(run) as url, requests.Session() as session:
        session.trust_env = False

        def send_request(method, endpoint, token=TOKEN, edit_text=None):
            parameters = {"term": "shifter", "edit": edit_text or json.dumps(edit), "token": token}
            return session.request(method, urljoin(url, f"/api/{endpoint}"), params=parameters, timeout=60)

        assert send_request("POST", "edit").json()["edits"] == [edit]
        for endpoint in "edit", "undo":
            assert send_request("POST", endpoint, None).status_code == 403
            assert send_request("GET", endpoint).status_code == 405
        assert "is not JSON" in send_request("POST", "edit", edit_text="{").json()["error"]
        assert "is not a valid edit" in send_request("POST", "edit", edit_text="[]").json()["error"]
    assert run.edit_senses("shifter").list_edits() == [edit]


def test_senses_that_the_user_defined_are_dated_by_their_own_test(run):
    run.ranking = run.ranking.with_columns(q_value=0.5)
    editor = run.edit_senses("shifter")
    editor.rename_sense(1, "sea")
    assert "no date" in run.explain("shifter").headline
    editor.split_sense(2)
    assert "The change point is in 2003" in run.explain("shifter").headline


def test_a_definition_is_the_label_and_is_shown_in_full(page, run):
    definitions = "a kind of boat", "a farm implement " * 9 + "with wheels"
    table = run.get_unedited_senses("shifter").table
    table.clusters = replace(table.clusters, labels=[SenseLabel(None, text) for text in definitions])
    with serve_run(run) as url:
        open_word(page, url, "shifter")
        assert page.inner_text(".sense h4 >> nth=0").startswith("1. a kind of boat (sea")
        assert page.locator(".definition").all_inner_texts() == [definitions[1]]
