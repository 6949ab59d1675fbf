"""Killed processes, full disks, corrupt caches, resource limits and mismatched settings."""

import gzip
import signal

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.config import Settings, validate_config
from semshift.models.fit import load_model
from semshift.pipeline import sweep_trial
from tests.support.processes import make_kill_prelude, run_command, start_command, wait_for_exit
from tests.support.samples import FAST_OPTIONS, SMALL_MODEL, make_topic_table


@pytest.mark.slow
@pytest.mark.extended
def test_run_killed_during_each_write_matches_an_uninterrupted_run(run, small_job_overrides, tmp_path):
    arguments = ["train", *small_job_overrides, "report.enabled=true", "cache_dir=cache", "hydra.run.dir=run"]
    write_patterns = [
        "cache/corpus-[0-9a-f]+$",
        "settings.yaml",
        "run/corpus/tokens.npy",
        "cache/compass-[0-9a-f]+$",
        "cache/period-[0-9a-f]+$",
    ]
    write_patterns += [
        "cache/embeddings-[0-9a-f]+$",
        "run/embeddings/vectors.npy",
        "last.ckpt",
        "safetensors",
        "metrics.json",
        "/ranking.csv",
        "report.html",
    ]
    outputs = {}
    for pattern in write_patterns:
        prelude = make_kill_prelude(pattern, skip=pattern == "last.ckpt")
        outputs[pattern] = run_command(*arguments, prelude=prelude, status=-signal.SIGKILL, cwd=tmp_path)
    assert "Resuming after epoch 1" in outputs["safetensors"] and "Training the" not in outputs["/ranking.csv"]
    run_command(*arguments, cwd=tmp_path)
    assert semshift.load(tmp_path / "run").ranking.equals(run.ranking)
    assert (tmp_path / "run/report.html").read_text().endswith("</html>") and not list(tmp_path.rglob(".partial*"))


@pytest.mark.slow
def test_sigint_exits_cleanly_with_a_resumable_checkpoint(small_job_overrides, tmp_path):
    prelude = make_kill_prelude("last.ckpt", skip=1, signal="SIGINT")
    output = run_command("train", *small_job_overrides, "hydra.run.dir=run", prelude=prelude, status=130, cwd=tmp_path)
    assert "Traceback" not in output and len(load_model(tmp_path / "run/checkpoints/last.ckpt").history) == 1


def test_full_disk_leaves_no_partial_artifact(small_job_overrides, run, tmp_path):
    arguments = ["embed", *small_job_overrides[:3], "cache_dir=cache", "hydra.run.dir=run"]
    limit_prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    assert "Traceback" not in run_command(*arguments, prelude=limit_prelude, status=1, cwd=tmp_path)
    run_command(*arguments, cwd=tmp_path)
    assert (semshift.load(tmp_path / "run").trajectories.vectors == run.trajectories.vectors).all()


@pytest.mark.slow
def test_concurrent_jobs_embed_once(small_job_overrides, tmp_path):
    processes = [
        start_command("embed", *small_job_overrides[:3], "cache_dir=cache", f"hydra.run.dir={index}", cwd=tmp_path)
        for index in range(3)
    ]
    output = "".join(map(wait_for_exit, processes))
    assert [output.count(stage) for stage in ("Reading the text", "Training the compass", "Training the periods")] == [
        1,
        1,
        1,
    ]


def test_cache_is_keyed_by_content_and_rebuilds_corrupt_entries(tmp_path, capsys):
    def get_ranked_words():
        return set(semshift.rank(path, cache_dir=tmp_path / "cache", **FAST_OPTIONS).ranking["word"])

    path, text = tmp_path / "a.csv", make_topic_table().write_csv()
    path.write_text(text)
    original_words = get_ranked_words()
    capsys.readouterr()
    assert get_ranked_words() == original_words and "Training" not in capsys.readouterr().err
    for array_path in (tmp_path / "cache").rglob("*.npy"):
        array_path.write_bytes(array_path.read_bytes()[:-8] + b"damaged!")
    assert get_ranked_words() == original_words and "is damaged" in capsys.readouterr().err
    path.write_text(text.replace("fader", "fadex"))
    assert get_ranked_words() - original_words == {"fadex"}


def test_nan_loss_writes_no_ranking(corpus_file, tmp_path):
    options = {"embedding": {"dim": 16}, "report": {"enabled": False}}
    with pytest.raises(semshift.SemshiftError, match=r"model\.rate"):
        semshift.rank(corpus_file, tmp_path, model=SMALL_MODEL | {"rate": 1e30}, **options)
    assert not (tmp_path / "ranking.csv").exists()
    assert len(semshift.rank(corpus_file, tmp_path, model=SMALL_MODEL, **options).ranking) > 50


def test_different_settings_or_data_do_not_modify_a_finished_run(corpus_file, tmp_path):
    original_ranking = semshift.rank(corpus_file, tmp_path, **FAST_OPTIONS).ranking
    for source, changed_options, message in [
        (corpus_file, {"seed": 1}, r"seed \(0 stored, 1 requested\)"),
        (corpus_file, {"score": "cosine"}, r"score\.name"),
        (make_topic_table(1), {}, "the data"),
    ]:
        with pytest.raises(semshift.SemshiftError, match=message):
            semshift.rank(source, tmp_path, **FAST_OPTIONS | changed_options)
    assert semshift.load(tmp_path).ranking.equals(original_ranking) and semshift.load(tmp_path).settings.seed == 0


def write_long_line(path):
    with gzip.open(path, "wt", 1) as file:
        file.write("year,text\n1990,")
        for _ in range(300):
            file.write("word " * 200_000)


def write_many_periods(path):
    path.write_bytes(gzip.compress(pl.DataFrame({"year": range(2001), "text": "word"}).write_csv().encode()))


def write_many_words(path):
    with gzip.open(path, "wt", 1) as file:
        file.write("year,text\n")
        for row in range(2_100):
            file.write(
                f"{row % 2}," + (f"w{row}x" + pl.int_range(10_000, eager=True).cast(str)).str.join(" ").item() + "\n"
            )


def write_large_trajectories(path):
    rng, words = np.random.default_rng(0), [f"w{index}" for index in range(800)]
    texts = [" ".join(rng.permutation(words)) + " the" * 5 for _ in range(1000)]
    path.write_bytes(gzip.compress(pl.DataFrame({"year": range(1000), "text": texts}).write_csv().encode()))


@pytest.mark.parametrize(
    ("write_input", "message"),
    [
        (write_long_line, "line 2: the line exceeds the limit of 100,000,000 characters"),
        (write_many_periods, "2,001 periods are over the limit of 2,000. Raise data.period"),
        pytest.param(write_many_words, "over 20,000,000 different words", marks=pytest.mark.extended),
        (write_large_trajectories, "GB of memory, and there is 8.0. Raise data.period"),
    ],
)
@pytest.mark.slow
def test_input_limits_are_enforced_within_memory_and_cpu_limits(tmp_path, write_input, message):
    write_input(tmp_path / "a.csv.gz")
    limit_prelude = (
        "import resource as r; r.setrlimit(r.RLIMIT_AS, (8 * 10**9,) * 2); r.setrlimit(r.RLIMIT_CPU, (200, 200))"
    )
    output = run_command(
        "train",
        "data=corpus",
        "data.path=a.csv.gz",
        "embedding.dim=2048",
        prelude=limit_prelude,
        status=1,
        cwd=tmp_path,
    )
    assert message in output and "Training" not in output


@pytest.mark.parametrize("changed_options", [{"trainer": {"gradient_clip_val": 1.0}}, {"callbacks": "early_stopping"}])
def test_finished_run_rejects_different_training_options(run, corpus_file, changed_options):
    with pytest.raises(semshift.SemshiftError, match=f"differs in {next(iter(changed_options))}"):
        semshift.rank(corpus_file, run.directory, model=SMALL_MODEL, embedding={"dim": 16}, **changed_options)


@pytest.mark.slow
def test_memory_check_includes_scoring(tmp_path):
    """The vectors take 0.7 GB, and four copies of them would fit."""
    rng, words = np.random.default_rng(0), np.array([f"w{index}" for index in range(3000)])
    texts = [" ".join(rng.choice(words, 400)) + " the" * 5 for _ in range(600)]
    pl.DataFrame({"year": range(1400, 2000), "text": texts}).write_csv(tmp_path / "a.csv")
    limit_prelude = "import resource as r; r.setrlimit(r.RLIMIT_AS, (8 * 10**9,) * 2)"
    output = run_command(
        "train", "data=corpus", "data.path=a.csv", "score=paper", prelude=limit_prelude, status=1, cwd=tmp_path
    )
    assert "words in 600 periods need about" in output and "Training" not in output


def test_sweep_trial_writes_no_memory_mapped_arrays(corpus_file, tmp_path):
    """Windows refuses to delete a file that is mapped."""
    settings = validate_config(
        Settings, {"data": {"path": str(corpus_file)}, "embedding": {"dim": 16}, "model": SMALL_MODEL}
    )
    array_paths_by_epoch = []
    sweep_trial.run_sweep_trial(
        settings, tmp_path, lambda row: array_paths_by_epoch.append(list(tmp_path.rglob("*.npy")))
    )
    assert array_paths_by_epoch == [[]] * SMALL_MODEL["epochs"]
