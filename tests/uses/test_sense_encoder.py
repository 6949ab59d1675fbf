"""encoder=senses in a whole job."""

import os
import socket

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score, homogeneity_score

import semshift
from semshift.evaluation.gold import compute_verified_scores
from semshift.uses.transformer import encoder
from tests.support.encoders import write_tiny_model
from tests.support.processes import make_kill_prelude, run_command, start_command, wait_for_exit
from tests.support.samples import FAST_OPTIONS

WITHOUT_RETRY_DELAYS = "import time; time.sleep = lambda seconds: None"
WITHOUT_TRANSFORMERS = "import sys; sys.modules['transformers'] = None"
SMALL_CACHE_ENTRIES = "from semshift.uses.transformer import encoder; encoder.USES_PER_CACHE_ENTRY = 32"
BANK_SENTENCES = {
    "money": [
        "She deposited her salary at the bank on Friday.",
        "The bank refused to give us a loan.",
        "Interest rates at the bank have doubled.",
        "He works as a cashier in a bank downtown.",
        "My bank charges a fee for every transfer.",
    ],
    "river": [
        "We sat on the grassy bank and watched the boats.",
        "The river overflowed its left bank in spring.",
        "Willows grow along the bank of the stream.",
        "He swam to the opposite bank and climbed out.",
        "A heron stood on the muddy bank of the canal.",
    ],
}


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    return str(write_tiny_model(tmp_path_factory.mktemp("tiny")))


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads the base model; set CI=true to run it")
def test_the_default_model_separates_two_senses_from_an_empty_hub_cache(tmp_path):
    rows = [
        {"word": "bank", "period": period, "text": text, "start": text.index("bank"), "end": text.index("bank") + 4}
        for period, texts in enumerate(BANK_SENTENCES.values(), 1)
        for text in texts
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "uses.csv")
    arguments = "train", "data=usages", "data.path=uses.csv", "encoder=senses", "report.enabled=false"
    env = {"HF_HOME": str(tmp_path / "hf"), "HF_HUB_CACHE": str(tmp_path / "hf/hub")}
    # The second job finds a snapshot with the weights but without the tokenizer.
    for name in "empty", "incomplete":
        assert "Downloading" in run_command(
            *arguments, f"hydra.run.dir={name}", f"cache_dir=c/{name}", cwd=tmp_path, env=env
        )
        senses = semshift.load(tmp_path / name).concordance("bank")
        assert len(senses) == 10 and adjusted_rand_score(senses["period"], senses["sense"]) == 1
        for path in (tmp_path / "hf/hub").glob("*/snapshots/*/*token*"):
            path.unlink()


def test_without_a_network_the_job_fails_before_training(small_job_overrides, tmp_path):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{closed_socket.getsockname()[1]}", "HF_HOME": str(tmp_path / "hub")}
        env |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        arguments = *small_job_overrides, "encoder=senses", "hydra.run.dir=run"
        output = run_command("train", *arguments, cwd=tmp_path, env=env, status=1, prelude=WITHOUT_RETRY_DELAYS)
    assert "cannot be loaded" in output and "encoder=compass" in output
    assert "Traceback" not in output and not (tmp_path / "run/embeddings").exists()


@pytest.fixture(scope="module")
def verified_runs(corpus_file, model_path, tmp_path_factory):
    """First ranked without the sense encoder."""
    directory = tmp_path_factory.mktemp("read")
    screening_ranking = semshift.rank(corpus_file, directory, **FAST_OPTIONS).ranking
    options = FAST_OPTIONS | {"report": {"top": 3}, "words": ["fader", "newcomer", "seaa seab", "nonesuch"]}
    return screening_ranking, semshift.rank(
        corpus_file, directory, encoder={"model": model_path, "top": 5, "uses": 20, "weight": 1}, **options
    )


def test_verifying_a_finished_run_reranks_and_reports_it(verified_runs):
    screening_ranking, run = verified_runs
    ranking, expected_words = run.ranking, {*screening_ranking["word"].head(5), "fader"}
    assert ranking["screening_score"].sort().equals(screening_ranking["score"].sort(), check_names=False)
    verified_rows = ranking.drop_nulls("sense_change")
    assert set(verified_rows["word"]) == expected_words and ranking["score"].is_sorted(descending=True)
    assert set(ranking["word"].head(2)) == {"shifter", "visitor"} and ranking["kind"].count() == len(verified_rows)
    assert verified_rows.filter(word="shifter")["uses_read"].item() == 80
    assert verified_rows.filter(word="fader")["uses_read"].item() == 500
    assert pl.read_csv(run.directory / "ranking.csv")["word", "first_rank"].equals(ranking["word", "first_rank"])
    user_terms = pl.read_csv(run.directory / "words.csv")
    assert user_terms["sense_change"].is_not_null().to_list() == [True, False, True, False]
    for name in "report.html", "methods.txt":
        text = (run.directory / name).read_text()
        assert "uses of 6 ranked terms" in text and run.settings.encoder.model not in text


def test_the_users_terms_change_no_rank_and_reuse_the_stored_encodings(
    verified_runs, corpus_file, tmp_path, monkeypatch
):
    run, encoded_counts, analyze = verified_runs[1], [], encoder.TransformerEncoder.analyze
    monkeypatch.setattr(
        encoder.TransformerEncoder,
        "analyze",
        lambda self, uses: encoded_counts.append(len(uses)) or analyze(self, uses),
    )
    run.save(tmp_path / "copy")
    options = FAST_OPTIONS | {"encoder": vars(run.settings.encoder), "words": ["shifter"]}
    other_run = semshift.rank(corpus_file, tmp_path / "copy", **options)
    assert other_run.ranking["word", "rank", "score"].equals(run.ranking["word", "rank", "score"])
    population_size = len(run.get_population("shifter"))
    assert encoded_counts == [population_size - 80] and len(other_run.get_occurrences("shifter")) == population_size
    row = other_run.ranking.filter(word="shifter")["p_value", "new_share", "change_period", "kind"]
    assert_frame_equal(other_run.own_terms().select(row.columns), row, rel_tol=1e-3)


def test_gold_words_outside_the_candidates_are_verified(verified_runs):
    run = verified_runs[1]
    unverified_row = run.ranking.filter(pl.col("kind").is_null()).row(0, named=True)
    scores = compute_verified_scores(run, ["shifter", unverified_row["word"]])
    assert scores[0] == pytest.approx(run.ranking.filter(word="shifter")["score"].item(), rel=0.3)
    assert 0 < scores[1] < scores[0] and scores[1] != pytest.approx(unverified_row["score"], rel=0.01)


def test_an_unfit_encoder_gives_the_result_of_the_compass(verified_runs, corpus_file, model_path, monkeypatch):
    monkeypatch.setattr("semshift.pipeline.encode_occurrences.measure_fitness", lambda *encoders: 0.2)
    run = semshift.rank(corpus_file, encoder={"model": model_path}, **FAST_OPTIONS)
    assert_frame_equal(run.ranking, verified_runs[0])
    assert "fitness of 0.20 for this corpus, so it does not know this language" in run.methods()


def test_a_baseline_scorer_keeps_its_order(corpus_file, model_path):
    options = FAST_OPTIONS | {"score": "cosine", "encoder": {"model": model_path, "top": 3, "uses": 20}}
    run = semshift.rank(corpus_file, **options)
    assert run.ranking["word", "score"].equals(run.first_ranking["word", "score"]) and run.ranking["kind"].count() == 3


def test_senses_have_shares_and_cover_every_use(verified_runs):
    _, run = verified_runs
    uses = run.concordance("shifter").with_columns(text=pl.concat_str("left", "right").str.to_lowercase())
    assert uses["sense"].null_count() == 0 and len(uses) > 300
    assert homogeneity_score(uses["text"].str.contains("farm"), uses["sense"]) > 0.7
    senses = run.explain("shifter").senses
    assert [sense.label[:3] for sense in senses] == ["sea", "far"] and senses[1].quotes
    shares = [row["share"] for row in senses[1].by_period]
    assert max(shares[:3]) < 0.25 and min(shares[3:]) > 0.75
    assert run.senses("shifter")["uses"].sum() == pytest.approx(len(uses), abs=6)


def test_verified_terms_open_without_the_model_or_the_cache(verified_runs, tmp_path):
    verified_runs[1].save(tmp_path / "copy")
    options = {"cwd": tmp_path, "prelude": WITHOUT_TRANSFORMERS, "env": {"SEMSHIFT_CACHE": str(tmp_path / "empty")}}
    assert "Sense 2" in run_command("explain", "copy", "shifter", **options)


def test_redoing_the_screening_keeps_the_verified_order_in_the_export(corpus_file, model_path, tmp_path):
    options = FAST_OPTIONS | {"encoder": {"model": model_path, "top": 3, "uses": 20, "weight": 1}}
    expected = (semshift.rank(corpus_file, tmp_path, **options).directory / "ranking.csv").read_text()
    (tmp_path / "results/ranking.parquet").unlink()
    semshift.rank(corpus_file, tmp_path, **options)
    assert "sense_change" in expected and (tmp_path / "ranking.csv").read_text() == expected


def test_removing_the_encoder_restores_the_first_ranking(verified_runs, corpus_file, tmp_path):
    screening_ranking, run = verified_runs
    run.save(tmp_path / "copy")
    repeated_run = semshift.rank(corpus_file, tmp_path / "copy", **FAST_OPTIONS)
    assert repeated_run.ranking.equals(screening_ranking) and repeated_run.sense_source.stored.model_key is None


@pytest.mark.slow
def test_an_interrupted_verification_resumes_from_the_cache(verified_runs, corpus_file, model_path, tmp_path):
    arguments = ["train", "data=corpus", f"data.path={corpus_file}", "embedding.dim=16", "score.drift=linear"]
    arguments += [f"encoder.model={model_path}", "encoder.top=5", "encoder.uses=20", "report.enabled=false"]
    arguments += ["encoder.weight=1", "hydra.run.dir=run", "cache_dir=cache"]
    run_command(
        *arguments,
        cwd=tmp_path,
        prelude=SMALL_CACHE_ENTRIES + make_kill_prelude(r"read/encodings-\w+$", skip=3),
        status=-9,
    )
    modification_times = {
        path: path.stat().st_mtime_ns for path in (tmp_path / "cache/read").glob("encodings-*/embeddings.npy")
    }
    assert "read" in run_command(*arguments, cwd=tmp_path, prelude=SMALL_CACHE_ENTRIES) and len(modification_times) == 3
    assert all(path.stat().st_mtime_ns == time for path, time in modification_times.items())
    rankings = (run.ranking["word", "score"].head(5) for run in (semshift.load(tmp_path / "run"), verified_runs[1]))
    assert_frame_equal(*rankings, abs_tol=0.01)


def test_vector_files_cannot_be_verified(ukwa_directory):
    with pytest.raises(semshift.SemshiftError, match="reads text"):
        semshift.rank(ukwa_directory, data="ukwa", encoder="senses")


def test_a_run_keeps_its_embeddings_and_senses_when_the_packaged_model_changes(corpus_file, tmp_path, monkeypatch):
    from semshift.uses.transformer.network import load_network

    monkeypatch.setattr("semshift.uses.transformer.checkpoint.WEIGHTS_DIRECTORY", tmp_path)

    def write_packaged_model(dim):
        network = load_network(encoder.EncoderSettings(model=str(write_tiny_model(tmp_path / "base"))))
        network.add_heads(dim, has_pos_head=False)
        network.checkpoint.tensors = {
            f"head.{name}": value.numpy() for name, value in network.head.state_dict().items()
        }
        network.checkpoint.save(tmp_path / "student.safetensors")

    options = FAST_OPTIONS | {
        "encoder": {"name": "senses", "top": 2, "uses": 20, "weight": 1},
        "senses": {"merge_probability": 0.5},
    }
    write_packaged_model(32)
    old_run = semshift.rank(corpus_file, tmp_path / "run", **options)
    old_senses, old_lines = old_run.senses("shifter"), old_run.concordance("shifter")
    old_bytes = (tmp_path / "run/results/encodings.safetensors").read_bytes()
    write_packaged_model(24)
    run = semshift.rank(corpus_file, tmp_path / "run", **options)
    assert (tmp_path / "run/results/encodings.safetensors").read_bytes() == old_bytes
    assert run.senses("shifter").equals(old_senses) and old_senses["sense"].n_unique() > 1
    assert np.mean(run.concordance("shifter")["sense"].to_numpy() == old_lines["sense"].to_numpy()) > 0.7
    assert run.senses("fader")["uses"].sum() > 0


RECORD_ENCODING_PROCESSES = f"""{SMALL_CACHE_ENTRIES}
import os, pathlib, time
original = encoder.TransformerEncoder.cache_partition
def cache_partition(self, keys, index, partition_count):
    # The first process waits, since it would otherwise encode everything before the second has started.
    while index == 0 and not pathlib.Path("encoded_1_of_2").exists():
        time.sleep(0.1)
    original(self, keys, index, partition_count)
    pathlib.Path(f"encoded_{{index}}_of_{{partition_count}}").touch()
encoder.TransformerEncoder.cache_partition = cache_partition
"""


@pytest.mark.slow
@pytest.mark.extended
@pytest.mark.parametrize(
    ("options", "node_ranks"), [(["trainer=ddp_cpu"], "0"), (["trainer=cpu", "trainer.num_nodes=2"], "10")]
)
def test_two_processes_give_the_sense_table_of_one(
    small_job_overrides, model_path, run_main, monkeypatch, tmp_path, options, node_ranks
):
    arguments = ["train", *small_job_overrides, f"encoder.model={model_path}", "score.drift=linear"]
    arguments += ["encoder.top=5", "encoder.uses=20", "encoder.weight=1"]
    monkeypatch.setattr(encoder, "USES_PER_CACHE_ENTRY", 32)
    run_main(*arguments, "cache_dir=cache_one", "hydra.run.dir=one")
    arguments += [*options, "cache_dir=cache_two", "hydra.run.dir=two"]
    nodes = [
        start_command(*arguments, prelude=RECORD_ENCODING_PROCESSES, cwd=tmp_path, env={"NODE_RANK": rank})
        for rank in node_ranks
    ]
    assert not any("Traceback" in output for output in map(wait_for_exit, nodes))
    assert sorted(path.name for path in tmp_path.glob("encoded_*")) == ["encoded_0_of_2", "encoded_1_of_2"]
    for name in "results/senses.parquet", "results/verified.parquet":
        assert_frame_equal(*(pl.read_parquet(tmp_path / run / name) for run in ("one", "two")), check_exact=True)
    entries = ({path.name for path in tmp_path.glob(f"cache_{run}/read/*/")} for run in ("one", "two"))
    assert next(entries) == next(entries) != set() and not (tmp_path / "two/results/encoding_request.npy").exists()
