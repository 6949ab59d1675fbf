"""The generated methods paragraph."""

import re
import tomllib
import zipfile

import polars as pl

import semshift
from semshift.analysis.methods_paragraph import write_methods_paragraph
from tests.support.samples import (
    FAST_OPTIONS,
    REPOSITORY_ROOT,
    format_vector_lines,
    make_shifted_vectors,
    make_topic_table,
)


def test_paragraph_reports_counts_settings_and_version():
    table = make_topic_table().with_columns(desk=pl.col("id").str.slice(-1))
    run = semshift.rank(table, period=2, seed=7, control="desk", terms={"phrases": False}, **FAST_OPTIONS)
    write_methods_paragraph(run)
    text = (run.directory / "methods.txt").read_text()
    version = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]["version"]
    token_count = len(re.findall(r"\w+", " ".join(table["text"])))
    assert f"semshift {version}, with seed 7" in text and "terms.phrases=False, embedding.dim=16" in text
    assert f"180 documents and {token_count:,} tokens, in 3 periods of 2 years (2000–2005)" in text
    assert (
        f"{sum(q_value <= 0.05 for q_value in run.ranking['q_value'])} of the terms had q" in text and "ridge" in text
    )
    assert "across 180 documents within each value of the column 'desk'" in text
    assert "sequence model" not in text and "phrases were joined" not in text


def test_paragraph_for_vectors_omits_corpus_and_significance_test(tmp_path):
    for period, matrix in enumerate(make_shifted_vectors().swapaxes(0, 1)):
        (tmp_path / f"{2000 + period}.txt").write_text(
            format_vector_lines([f"w{index}" for index in range(300)], matrix)
        )
    text = semshift.rank(tmp_path, data="vectors", score="cosine", report={"enabled": False}).methods()
    assert "16 dimensions for 300 words in 6 periods" in text and "cosine distance" in text
    assert "No significance test" in text and not re.search("TWEC|documents|ridge", text)


def test_paragraph_for_embedding_job_omits_ranking():
    text = semshift.embed(make_topic_table(), embedding={"name": "sw2v", "dim": 16}).methods()
    assert "one CBOW model" in text and not re.search("ranked|TWEC", text)


def test_paragraph_for_format_1_run_omits_later_features(tmp_path):
    zipfile.ZipFile(REPOSITORY_ROOT / "tests/stored/format1.zip").extractall(tmp_path)
    text = semshift.load(tmp_path).methods()
    assert "run format 1" in text and "sequence model (joint)" in text and "respellings" not in text
