"""The runner reuses, redoes or refuses each stage, with or without a manifest."""

import json
import shutil
import zipfile
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest
import yaml

import semshift
from semshift.config import Settings, validate_config
from semshift.pipeline.runner import Runner
from semshift.pipeline.stage import DATA, Stage
from semshift.pipeline.stages import (
    initialize_finetuning_run,
    select_embedding_stages,
    select_export_stages,
    select_screening_stage,
    select_verification_stages,
)
from semshift.storage import migrations
from semshift.storage.atomic import write_text
from semshift.storage.manifest import MANIFEST_FILE, read_manifest
from tests.support.samples import FAST_OPTIONS, REPOSITORY_ROOT


def list_ranking_stages(settings):
    return [select_screening_stage(settings), *select_verification_stages(settings)]


class TextStage(Stage):
    """Writes the file `name`, and appends `name` to the job's list of executed stages."""

    def __init__(self, name, config_keys, inputs, **attributes):
        vars(self).update(name=name, config_keys=config_keys, inputs=inputs, outputs=(name,), **attributes)

    def run(self, job):
        if job.failing_stage == self.name:
            raise RuntimeError(self.name)
        job.executed_stages.append(self.name)
        write_text(job.directory / self.name, json.dumps(self.select_config(asdict(job.settings))))


EMBED = TextStage("embed", ("embedding",), (DATA,))
SCORE = TextStage("score", ("score", "callbacks"), ("embed",), protected_outputs=("score",))
CLUSTER = TextStage("cluster", ("report.top",), ("score",), defers_discard=True)
EXPORT = TextStage("export", (), ("cluster",), defers_discard=True)
STAGES = [EMBED, SCORE, CLUSTER, EXPORT]


def run_job(directory, stages=STAGES, other_stages=(), data_digest="a", failing_stage=None, **options):
    """Return the names of the stages that ran."""
    settings = validate_config(Settings, options)
    job = SimpleNamespace(settings=settings, directory=directory, executed_stages=[], failing_stage=failing_stage)
    runner = Runner(directory)
    runner.initialize(settings, data_digest, stages, other_stages)
    runner.run_stages(job, stages)
    return job.executed_stages


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture(params=["intact", "missing", "truncated"])
def finished_directory(request, tmp_path):
    """A directory in which all stages ran, with its manifest in each state."""
    assert run_job(tmp_path) == ["embed", "score", "cluster", "export"]
    if request.param == "missing":
        (tmp_path / MANIFEST_FILE).unlink()
    elif request.param == "truncated":
        (tmp_path / MANIFEST_FILE).write_text('{"record_digest"')
    return tmp_path


def test_unchanged_stages_are_reused(finished_directory):
    assert run_job(finished_directory, embedding={"threads": 3}, logger={"project": "other"}) == []
    assert list(read_manifest(finished_directory)) == ["embed", "score", "cluster", "export"]


def test_changed_setting_redoes_its_stage_and_the_dependent_ones(finished_directory):
    assert run_job(finished_directory, report={"top": 7}) == ["cluster", "export"]
    assert run_job(finished_directory, report={"top": 7}) == []


def test_damaged_output_redoes_only_its_stage(finished_directory):
    (finished_directory / "embed").write_text("damaged")
    assert run_job(finished_directory) == ["embed"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": {"min_uses": 77}}, r"score\.min_uses \(\d+ stored, 77 requested\)"),
        ({"embedding": {"dim": 8}}, r"embedding\.dim \(100 stored, 8 requested\)"),
        ({"data_digest": "b"}, "differs in the data"),
        ({"stages": [EMBED], "other_stages": [SCORE], "embedding": {"dim": 8}}, r"embedding\.dim"),
    ],
)
def test_change_that_invalidates_a_protected_output_is_refused(finished_directory, change, message):
    expected_files = read_files(finished_directory)
    with pytest.raises(semshift.SemshiftError, match=message):
        run_job(finished_directory, **change)
    assert read_files(finished_directory) == expected_files


def test_protected_output_survives_a_new_stage_before_it(tmp_path):
    run_job(tmp_path)
    stages = [EMBED, TextStage("new", (), ("embed",)), TextStage("score", (), ("new",), protected_outputs=("score",))]
    with pytest.raises(semshift.SemshiftError, match="the inputs of score"):
        run_job(tmp_path, stages)
    assert (tmp_path / "score").exists()


@pytest.mark.parametrize("change", [{"embedding": {"dim": 8}}, {"data_digest": "b"}])
def test_change_before_any_protected_output_redoes_the_stage(tmp_path, change):
    run_job(tmp_path, [EMBED])
    assert run_job(tmp_path, [EMBED, SCORE], **change) == ["embed", "score"]


def test_added_stage_runs_alone(finished_directory):
    assert run_job(finished_directory, [*STAGES, TextStage("label", ("senses",), ("cluster",))]) == ["label"]


def test_job_without_the_protected_stage_leaves_the_record(finished_directory):
    expected_files = read_files(finished_directory)
    assert run_job(finished_directory, [EMBED], [SCORE], score={"min_uses": 77}) == []
    assert read_files(finished_directory) == expected_files


def test_deferred_outputs_survive_a_failure_and_are_redone(finished_directory):
    with pytest.raises(RuntimeError, match="cluster"):
        run_job(finished_directory, failing_stage="cluster", report={"top": 7})
    assert (finished_directory / "export").exists()
    assert run_job(finished_directory, report={"top": 7}) == ["cluster", "export"]


def test_manifest_of_another_record_is_ignored(tmp_path):
    run_job(tmp_path, report={"top": 7})
    outdated_manifest = (tmp_path / MANIFEST_FILE).read_text()
    run_job(tmp_path)
    write_text(tmp_path / MANIFEST_FILE, outdated_manifest)
    assert run_job(tmp_path) == []


def test_values_that_json_converts_compare_equal(tmp_path):
    callbacks = {"accumulate": {"scheduling": {0: 4}, "limit": float("inf")}}
    run_job(tmp_path, callbacks=callbacks)
    assert run_job(tmp_path, callbacks=callbacks) == []


def test_manifest_follows_renamed_and_added_settings(tmp_path, monkeypatch):
    run_job(tmp_path, embedding={"dim": 8})
    manifest = json.loads((tmp_path / MANIFEST_FILE).read_text())
    config = manifest["stages"]["embed"]["config"]
    config["embedding.old_dim"] = config.pop("embedding.dim")
    del config["embedding.window"]
    write_text(tmp_path / MANIFEST_FILE, json.dumps(manifest))
    with pytest.raises(semshift.SemshiftError, match="old_dim"):
        run_job(tmp_path, embedding={"dim": 8})
    monkeypatch.setattr(migrations, "RENAMED_SETTINGS", {"embedding.old_dim": "embedding.dim"})
    assert run_job(tmp_path, embedding={"dim": 8}) == []


@pytest.mark.parametrize(
    ("data_name", "expected_names"),
    [
        ("corpus", ["load_corpus", "build_vocabulary", "train_embeddings"]),
        ("usages", ["load_corpus", "build_vocabulary", "train_embeddings"]),
        ("vectors", ["import_vectors"]),
    ],
)
def test_input_kind_selects_stages_whose_inputs_and_keys_exist(data_name, expected_names):
    settings = validate_config(Settings, {"data": {"name": data_name}})
    embedding_stages = select_embedding_stages(settings)
    assert [stage.name for stage in embedding_stages] == ["record_input", *expected_names]
    available_inputs = {DATA}
    for stage in embedding_stages + list_ranking_stages(settings) + select_export_stages():
        assert set(stage.inputs) <= available_inputs
        assert all(key.startswith(stage.config_keys) for key in stage.select_config(asdict(settings)))
        available_inputs.update(stage.outputs)


def test_run_without_a_manifest_resumes_and_rewrites_no_result(corpus_file, tmp_path):
    directory = semshift.rank(corpus_file, tmp_path / "first", **FAST_OPTIONS).directory
    copy = shutil.copytree(directory, tmp_path / "copy", ignore=shutil.ignore_patterns(MANIFEST_FILE))
    paths = [copy / name for name in ("terms/tokens.npy", "results/ranking.parquet", "ranking.csv", "methods.txt")]
    expected_times = [path.stat().st_mtime_ns for path in paths]
    semshift.rank(corpus_file, copy, **FAST_OPTIONS)
    assert [path.stat().st_mtime_ns for path in paths] == expected_times
    assert read_manifest(copy) == read_manifest(directory) != {}


def test_stored_run_of_format_2_resumes_and_refuses_other_settings(tmp_path):
    with zipfile.ZipFile(REPOSITORY_ROOT / "tests/stored/format2.zip") as archive:
        archive.extractall(tmp_path)
    settings = semshift.load(tmp_path).settings
    data_digest = yaml.safe_load((tmp_path / "settings.yaml").read_bytes())["data_digest"]
    stages = select_embedding_stages(settings) + list_ranking_stages(settings) + select_export_stages()
    with pytest.raises(semshift.SemshiftError, match="differs in seed"):
        Runner(tmp_path).initialize(replace(settings, seed=settings.seed + 1), data_digest, stages)
    Runner(tmp_path).initialize(settings, data_digest, stages)
    assert all(read_manifest(tmp_path)[stage.name] for stage in stages)
    assert all(stage.is_complete(tmp_path) for stage in stages if stage.name in ("train_embeddings", "screen_terms"))


def test_finished_finetuning_run_refuses_other_tuning_settings(tmp_path):
    settings = validate_config(Settings, {"data": {"name": "tagged"}})
    initialize_finetuning_run(tmp_path, settings, "a")
    write_text(tmp_path / "metrics.json", "{}")
    initialize_finetuning_run(tmp_path, settings, "a")
    with pytest.raises(semshift.SemshiftError, match=r"differs in tuning\.rate"):
        initialize_finetuning_run(tmp_path, replace(settings, tuning=replace(settings.tuning, rate=0.5)), "a")
