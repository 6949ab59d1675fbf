"""Runs from before the sense table keep their rankings, and get senses from the current clusterer."""

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import save_file

import semshift
from semshift.embeddings.trajectories import unit
from semshift.pipeline.earlier_runs import keeps_earlier_ranking, resolve_encoder
from semshift.storage.atomic import write_atomically, write_json
from semshift.storage.run_directory import read_run_record
from semshift.uses.sampling import concatenate_uses
from semshift.uses.transformer.encoder import compute_use_keys
from tests.support.samples import extract_stored_run, make_topic_table


def write_earlier_verification(directory, is_faulty=False):
    """Add the files that release 0.3.0 wrote, for the top three terms. `shifter` has a sense in each half of time."""
    run, rng = semshift.load(extract_stored_run(2, directory)), np.random.default_rng(0)
    words = run.ranking["word"].head(3)
    uses = concatenate_uses([run.get_population(word) for word in words])
    vectors = np.eye(8)[(uses.periods >= 3).astype(int)] + rng.normal(0, 0.1 * (not is_faulty), (len(uses), 8))
    keys, rows = np.unique(compute_use_keys(uses), return_index=True)
    with write_atomically(directory / "results/read.safetensors") as path:
        save_file({"keys": keys, "vectors": unit(vectors[rows]).astype(np.float16)}, path)
    with write_atomically(directory / "results/read.parquet") as path:
        pl.DataFrame({"word": words, "sense_change": [0.1, 0.3, 0.2], "uses_read": 100}).write_parquet(path)
    write_json(directory / "results/read.json", {"model": ["earlier"]})
    return run.ranking


def test_an_earlier_reranking_and_its_embeddings_are_kept(tmp_path):
    first_ranking = write_earlier_verification(tmp_path)
    run = semshift.load(tmp_path)
    assert run.ranking["first_rank"].head(4).to_list() == [2, 3, 1, 4]
    assert run.ranking["score"].equals(first_ranking["score"])
    assert run.senses("shifter").filter("gained")["share"].to_list() == [0, 0, 0, 1, 1, 1]
    assert keeps_earlier_ranking(run.settings, tmp_path)


def test_embeddings_from_an_empty_tokenizer_are_refused_and_not_kept(tmp_path):
    write_earlier_verification(tmp_path, is_faulty=True)
    run = semshift.load(tmp_path)
    with pytest.raises(semshift.SemshiftError, match=r"read\.safetensors was computed with an incomplete tokenizer"):
        run.ranking.head()
    assert not keeps_earlier_ranking(run.settings, tmp_path)


def test_repeating_an_earlier_job_keeps_its_ranking_until_the_encoder_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("semshift.config.DEFAULT_TEXT_ENCODER", "senses")
    stored_run = semshift.load(extract_stored_run(2, tmp_path))
    data_digest = read_run_record(tmp_path)["data_digest"]
    monkeypatch.setattr("semshift.pipeline.source.compute_digest", lambda *parts: data_digest)
    options = {group: vars(getattr(stored_run.settings, group)) for group in ("embedding", "model")}
    options |= {"report": {"enabled": False}}
    for _ in range(2):
        run = semshift.rank(make_topic_table(), tmp_path, **options)
        assert run.ranking.equals(stored_run.ranking) and resolve_encoder(run.settings, tmp_path) == run.settings
    verified_run = semshift.rank(make_topic_table(), tmp_path, encoder={"top": 5}, **options)
    assert verified_run.ranking["kind"].count() == 5 and verified_run.first_ranking.equals(stored_run.ranking)
