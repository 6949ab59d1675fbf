"""Stored runs of every released format remain loadable."""

import csv

import polars as pl
import pytest

import semshift
from semshift.models.fit import load_model
from semshift.storage.artifacts import FORMAT
from tests.support.samples import extract_stored_run, rebuild_documents


@pytest.mark.parametrize("format_number", range(1, FORMAT + 1))
def test_stored_run_loads_completely_without_modification(tmp_path, format_number):
    original_contents = {
        path: path.read_bytes() for path in extract_stored_run(format_number, tmp_path).rglob("*") if path.is_file()
    }
    run = semshift.load(tmp_path)
    with (tmp_path / "ranking.csv").open(encoding="utf-8-sig") as file:
        exported_rows = [(row["word"], float(row["score"])) for row in csv.DictReader(file)]
    assert run.ranking["word", "score"].rows() == exported_rows and "newcomer" in run.unranked["word"]
    assert "farm" in run.explain("shifter").passages.after[0].text and run.trajectories.vectors.shape[2] == 16
    assert load_model(tmp_path / "checkpoints/last.ckpt").history == run.metrics["history"]
    corpus = run.corpus
    matched_words = [
        corpus.around(position)[1].lower() for position in corpus.get_positions(corpus.word_ids["shifter"])
    ]
    assert matched_words == ["shifter"] * run.ranking.filter(word="shifter")["count"].item()
    assert original_contents == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_newer_format_is_rejected(tmp_path):
    settings_path = extract_stored_run(1, tmp_path) / "settings.yaml"
    settings_path.write_text(settings_path.read_text().replace("format: 1", "format: 99"))
    with pytest.raises(semshift.SemshiftError, match="Upgrade semshift"):
        semshift.load(tmp_path)


def test_repeating_a_format_1_job_regenerates_its_report(tmp_path):
    stored_run = semshift.load(extract_stored_run(1, tmp_path))
    table, ranking = rebuild_documents(stored_run.corpus), stored_run.ranking
    options = {group: vars(getattr(stored_run.settings, group)) for group in ("embedding", "model")}
    (tmp_path / "report.html").write_text("the old report")
    assert semshift.rank(table, tmp_path, **options).ranking.equals(ranking)
    assert "shifter" in (tmp_path / "report.html").read_text() and (tmp_path / "report.kept-1.html").exists()
    with pytest.raises(semshift.SemshiftError, match="differs in the data"):
        semshift.rank(table.with_columns(pl.col("text") + " More."), tmp_path, **options)


def test_format_1_run_supports_senses_and_metadata_joins(tmp_path):
    run = semshift.load(extract_stored_run(1, tmp_path))
    run.join(run.corpus.documents.select("id", half=pl.row_index() % 2))
    assert run.senses("shifter", by="half")["group", "sense"].n_unique() == 4
