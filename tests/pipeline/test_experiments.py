"""Sweeps, launchers, several nodes and W&B, with real processes."""

import json
import signal
import socket
import struct
import sys

import numpy as np
import optuna
import polars as pl
import pytest
import yaml
from wandb.proto.wandb_internal_pb2 import Record

import semshift
from semshift.cli.dashboard import build_workspace
from semshift.cli.sweep import MedianPruner
from tests.support.processes import make_kill_prelude, run_command, start_command, wait_for_exit
from tests.support.samples import SMALL_OVERRIDES, make_topic_table

RECORD_RANKS_PRELUDE = """
import json
from semshift.models.modules import SequenceModel
def record_rank(model):
    with open("ranks.jsonl", "a") as file:
        print(json.dumps([model.global_rank, model.trainer.world_size, model.hparams.settings]), file=file)
SequenceModel.on_train_start = record_rank
"""


def load_trials(directory):
    storage = f"sqlite:///{directory / 'outputs/sweeps/studies.db'}"
    (name,) = optuna.get_all_study_names(storage)
    return optuna.load_study(study_name=name, storage=storage).trials


def remove_size_overrides(arguments):
    return [option for option in arguments if not option.startswith(("model.e1", "model.d2"))]


@pytest.mark.slow
@pytest.mark.extended
def test_a_sweep_under_ddp_runs_each_trial_with_equal_settings_on_both_ranks(small_job_overrides, tmp_path):
    options = "sweep=predictor", "trainer=ddp_cpu", "hydra.sweeper.n_trials=2", "model.epochs=1", "score=paper"
    run_command(
        "train", "-m", *remove_size_overrides(small_job_overrides), *options, prelude=RECORD_RANKS_PRELUDE, cwd=tmp_path
    )
    trials, rank_records = (
        load_trials(tmp_path),
        [json.loads(line) for line in (tmp_path / "ranks.jsonl").read_text().splitlines()],
    )
    assert [trial.state.name for trial in trials] == ["COMPLETE"] * 2 and len(rank_records) == 4
    for trial, first_record, second_record in zip(trials, rank_records[::2], rank_records[1::2], strict=True):
        assert {first_record[0], second_record[0]} == {0, 1} and first_record[1:] == second_record[1:]
        assert (first_record[2]["e1"], first_record[2]["d2"]) == (trial.params["model.e1"], trial.params["model.d2"])
    best_settings = yaml.safe_load((tmp_path / "outputs/sweeps/best.yaml").read_text())["model"]
    assert best_settings == rank_records[2 * np.argmax([trial.value for trial in trials])][2]


@pytest.mark.slow
@pytest.mark.extended
def test_killed_sweep_resumes_and_its_best_config_runs(small_job_overrides, tmp_path):
    arguments = ["train", "-m", "sweep=joint", *small_job_overrides, "hydra.sweeper.n_trials=3"]
    run_command(
        *arguments, prelude=make_kill_prelude("trial-1/.*last.ckpt", skip=2), status=-signal.SIGKILL, cwd=tmp_path
    )
    output = run_command(*arguments, cwd=tmp_path)
    assert "1 of 3 trials are done" in output and "Resuming after epoch 2" in output
    trials = [trial for trial in load_trials(tmp_path) if trial.state.name == "COMPLETE"]
    assert len(trials) == 3 and not list(tmp_path.rglob("ranking.csv"))
    assert "3 of 3 trials are done" in run_command(*arguments, cwd=tmp_path) and len(load_trials(tmp_path)) == 4
    run_command("train", "--config-dir", "outputs/sweeps", "--config-name", "best", "hydra.run.dir=best", cwd=tmp_path)
    model, best_trial = semshift.load(tmp_path / "best").settings.model, min(trials, key=lambda trial: trial.value)
    assert (model.future_d2, model.dropout_e1) == (
        best_trial.params["model.future_d2"],
        best_trial.params["model.dropout_e1"],
    )


@pytest.mark.slow
@pytest.mark.extended
def test_a_diverging_trial_does_not_end_a_parallel_sweep(small_job_overrides, tmp_path):
    sweep_options = (
        "hydra.sweeper.n_trials=4",
        "hydra.sweeper.n_jobs=2",
        "hydra/launcher=joblib",
        "hydra.launcher.n_jobs=2",
    )
    run_command("train", "sweep=fast", *small_job_overrides, "model.rate=0.004,1e30", *sweep_options, cwd=tmp_path)
    trials = load_trials(tmp_path)
    assert len(trials) == 4 and {trial.params["model.rate"] for trial in trials} == {0.004, 1e30}
    assert all(np.isinf(trial.value) == (trial.params["model.rate"] > 1) for trial in trials)


def test_underperforming_trial_is_pruned(tmp_path):
    storage = f"sqlite:///{tmp_path / 'a.db'}"
    study, pruning_decisions = optuna.create_study(storage=storage, study_name="a"), []
    for trial_number, loss in enumerate([1.0, 2.0, 3.0, 2.5, 1.5]):
        trial = study.ask()
        trial.suggest_int("trial.number", trial_number, trial_number)
        pruning_decisions.append(
            MedianPruner(storage, "a", trial_number, "val_loss", 8)({"epoch": 2, "val_loss": loss})
        )
        study.tell(trial, loss)
    assert pruning_decisions == [False, False, False, True, False]


@pytest.mark.slow
def test_periods_trained_by_submitit_jobs_are_reused(small_job_overrides, run, tmp_path):
    arguments = ["embed", *small_job_overrides[:3], "cache_dir=cache"]
    run_command(*arguments, "-m", "only_period=0,3", "hydra/launcher=submitit_local", cwd=tmp_path)
    inodes = {
        path: path.stat().st_ino
        for path in tmp_path.glob("cache/*/*.npy")
        if not path.parent.name.startswith(("corpus", "terms"))
    }
    assert sorted(path.name for path in inodes) == ["context.npy", "output.npy", "rows.npy", "rows.npy"]
    run_command(*arguments, "hydra.run.dir=run", cwd=tmp_path)
    assert len(list(tmp_path.glob("cache/period-*/rows.npy"))) == 6 and inodes == {
        path: path.stat().st_ino for path in inodes
    }
    assert np.array_equal(semshift.load(tmp_path / "run").trajectories.vectors, run.trajectories.vectors)


@pytest.mark.slow
@pytest.mark.extended
def test_two_nodes_train_one_model(small_job_overrides, tmp_path):
    with socket.socket() as probe_socket:
        probe_socket.bind(("127.0.0.1", 0))
        rendezvous_environment = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe_socket.getsockname()[1])}
    arguments = ["train", *small_job_overrides, "trainer=cpu", "trainer.num_nodes=2", "hydra.run.dir=run"]
    nodes = [
        start_command(
            *arguments, prelude=RECORD_RANKS_PRELUDE, env=rendezvous_environment | {"NODE_RANK": rank}, cwd=tmp_path
        )
        for rank in "10"
    ]
    worker_output, main_output = map(wait_for_exit, nodes)
    assert "Run directory" in main_output and "Run directory" not in worker_output and "compass" not in worker_output
    assert sorted(json.loads(line)[:2] for line in (tmp_path / "ranks.jsonl").read_text().splitlines()) == [
        [0, 2],
        [1, 2],
    ]
    assert set(semshift.load(tmp_path / "run").ranking["word"][:2]) == {"shifter", "visitor"}


def read_wandb_records(path):
    """An offline run is a LevelDB log of protocol buffers, in blocks of 32 KiB after a header of seven bytes."""
    content, position, buffer, records = path.read_bytes(), 7, b"", []
    while position + 7 <= len(content):
        if (padding_size := -position % 32768) in range(1, 7):
            position += padding_size
            continue
        _, size, record_type = struct.unpack_from("<IHB", content, position)
        buffer, position = buffer + content[position + 7 : position + 7 + size], position + 7 + size
        if record_type in (1, 4):
            records.append(Record.FromString(buffer))
            buffer = b""
    return records


def read_wandb_run(path):
    records = read_wandb_records(path)
    (run, *_), (exit_record,) = (
        [getattr(record, record_type) for record in records if record.HasField(record_type)]
        for record_type in ("run", "exit")
    )
    rows = [
        {item.key or item.nested_key[0]: item.value_json for item in record.history.item}
        for record in records
        if record.HasField("history")
    ]
    return run, {item.key: json.loads(item.value_json) for item in run.config.update}, rows, exit_record.exit_code


@pytest.mark.slow
@pytest.mark.extended
def test_a_multirun_leaves_two_offline_wandb_runs(small_job_overrides, tmp_path):
    options = "logger=wandb", "logger.offline=true", "logger.upload_text=true", "hydra.sweep.dir=jobs"
    run_command("train", "-m", *small_job_overrides, "model=autoencoder,predictor", *options, cwd=tmp_path)
    run_ids = set()
    for job_index, name in enumerate(["autoencoder", "predictor"]):
        finished_run = semshift.load(tmp_path / f"jobs/{job_index}")
        (path,) = finished_run.directory.glob("wandb/offline-run-*/*.wandb")
        wandb_run, config, rows, exit_code = read_wandb_run(path)
        run_ids.add(wandb_run.run_id)
        assert (config["model"]["name"], wandb_run.run_group, exit_code) == (name, "jobs", 0)
        curve = [float(row["val_loss"]) for row in rows if "val_loss" in row and "epoch" in row]
        assert curve == pytest.approx([row["val_loss"] for row in finished_run.metrics["history"]])
        (table,) = path.parent.glob("files/media/table/ranking*")
        assert [row[1] for row in json.loads(table.read_text())["data"]] == finished_run.ranking["word"][:100].to_list()
        assert len(list(path.parent.glob("files/media/images/plots/*.png"))) == 4
        quote = finished_run.explain("shifter").passages.after[0]
        quoted_text = max(quote.start, quote.end, key=len).encode()
        assert not any(quoted_text in file.read_bytes() for file in path.parent.rglob("*") if file.is_file())
    assert len(run_ids) == 2


@pytest.mark.slow
def test_wandb_receives_only_settings_and_metrics(tmp_path):
    directory = tmp_path / "private_directory"
    directory.mkdir()
    make_topic_table().rename({"text": "private_text"}).with_columns(private_column=pl.lit("private_value")).write_csv(
        directory / "private_file.csv"
    )
    (directory / "private_words.txt").write_text("shifter\n")
    options = [
        "data=corpus", "data.path=private_file.csv", "data.text_column=private_text", "words=private_words.txt",
        "data.where={private_column:private_value}", "report.words=[visitor]", "cache_dir=private_cache",
        "+trainer.default_root_dir=private_root", "logger=wandb", "logger.offline=true", "hydra.run.dir=run",
    ]  # fmt: skip
    prelude = "import socket; socket.gethostname = lambda: 'private_host'"
    output = run_command("train", *options, *SMALL_OVERRIDES, prelude=prelude, cwd=directory)
    output += run_command("evaluate", "run=run", "task=heldout", *options[-3:-1], prelude=prelude, cwd=directory)
    assert "warning" not in output.lower()
    logs = sorted(directory.glob("run/wandb/offline-run-*/*.wandb"))
    assert len(logs) == 2
    for path in logs:
        records = read_wandb_records(path)
        content = "".join(map(str, records))
        assert not [text for text in ("private_", str(tmp_path), sys.prefix, "shifter", "visitor") if text in content]
        assert not {record.WhichOneof("record_type") for record in records} & {"environment", "stats", "artifact"}
        assert not [file for file in path.parent.glob("files/**/*") if file.is_file()]
    run, config, rows, _ = read_wandb_run(logs[0])
    assert not run.host and any("val_loss" in row for row in rows)
    assert (config["model"]["name"], config["model"]["e1"], config["data"]["name"]) == ("joint", 16, "corpus")


@pytest.mark.slow
@pytest.mark.extended
def test_a_failed_job_is_closed_as_failed_and_resumes_under_its_id(small_job_overrides, tmp_path):
    arguments = ["train", *small_job_overrides, "logger=wandb", "logger.offline=true", "hydra.run.dir=run"]
    run_command(*arguments, prelude=make_kill_prelude("last.ckpt", skip=1, signal="SIGINT"), status=130, cwd=tmp_path)
    run_command(*arguments, cwd=tmp_path)
    failed_run, resumed_run = map(read_wandb_run, sorted(tmp_path.glob("run/wandb/offline-run-*/*.wandb")))
    assert failed_run[0].run_id == resumed_run[0].run_id and (failed_run[3], resumed_run[3]) == (1, 0)


def test_the_dashboard_is_a_valid_workspace():
    spec = build_workspace("someone", "semshift")._to_model().model_dump_json(by_alias=True)
    assert all(name in spec for name in ("val_cosine", "Parallel Coordinates Plot", "ranking"))
