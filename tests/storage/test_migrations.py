"""Stored settings and checkpoints follow renamed keys and moved classes, and the resume check stays complete."""

import zipfile
from dataclasses import asdict
from functools import reduce
from operator import getitem

import pytest
import torch
import yaml

import semshift
from semshift.config import Settings, get_accepted_types
from semshift.models.fit import load_model
from semshift.models.modules import Joint
from semshift.pipeline import screen_terms
from semshift.pipeline.stage import HARDWARE_KEYS
from semshift.registry import find_class
from semshift.storage import migrations
from semshift.storage.atomic import write_text
from semshift.uses.settings import VERIFICATION_OPTIONS
from tests.support.samples import FAST_OPTIONS, REPOSITORY_ROOT

LSTM_ENCODER = Settings().model.encoder


def read_raw_record(directory):
    return yaml.safe_load((directory / "settings.yaml").read_bytes())


def write_raw_record(directory, record):
    write_text(directory / "settings.yaml", yaml.safe_dump(record, sort_keys=False))


def extend_tables(monkeypatch, renamed_settings, moved_classes):
    monkeypatch.setattr(migrations, "RENAMED_SETTINGS", migrations.RENAMED_SETTINGS | renamed_settings)
    monkeypatch.setattr(migrations, "MOVED_CLASSES", migrations.MOVED_CLASSES | moved_classes)


def test_migration_tables_map_unused_names_to_existing_names():
    current_settings = asdict(Settings())
    assert migrations.apply_renames(current_settings) == current_settings
    for old_key, new_key in migrations.RENAMED_SETTINGS.items():
        assert not get_accepted_types(Settings, old_key)
        assert new_key is None or new_key in migrations.RENAMED_SETTINGS or get_accepted_types(Settings, new_key)
    for new_path in migrations.MOVED_CLASSES.values():
        assert find_class("MOVED_CLASSES", new_path, object)


def test_the_keys_that_may_change_on_resume_exist():
    keys = [*HARDWARE_KEYS, *(f"encoder.{name}" for name in VERIFICATION_OPTIONS)]
    assert [key for key in keys if not get_accepted_types(Settings, key)] == []


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"a.x": "a.z"}, {"a": {"y": 2, "z": 1}, "b": {"w": 3}}),
        ({"a.x": "b.x"}, {"a": {"y": 2}, "b": {"w": 3, "x": 1}}),
        ({"a.x": "c.x"}, {"a": {"y": 2}, "b": {"w": 3}, "c": {"x": 1}}),
        ({"a.x": None, "b": None}, {"a": {"y": 2}}),
        ({"a": "b"}, {"b": {"w": 3, "x": 1, "y": 2}}),
        ({"a": "c", "c.x": "x"}, {"b": {"w": 3}, "c": {"y": 2}, "x": 1}),
        ({"a.q": "a.r", "d.x": "a.x"}, {"a": {"x": 1, "y": 2}, "b": {"w": 3}}),
    ],
)
def test_renames_apply_in_order_and_are_idempotent(monkeypatch, table, expected):
    monkeypatch.setattr(migrations, "RENAMED_SETTINGS", table)
    settings = {"a": {"x": 1, "y": 2}, "b": {"w": 3}}
    assert migrations.apply_renames(settings) == expected == migrations.apply_renames(expected)
    assert settings == {"a": {"x": 1, "y": 2}, "b": {"w": 3}}


def test_a_run_with_old_names_opens_and_keeps_its_resume_check(new_run_directory, run_copy, corpus_file, monkeypatch):
    record = read_raw_record(run_copy)
    settings = record["settings"]
    settings["embedding"]["old_dim"] = settings["embedding"].pop("dim")
    settings["model"]["encoder"], settings["score"]["obsolete"] = "semshift.old.Encoder", 1
    write_raw_record(run_copy, record)
    with pytest.raises(semshift.SemshiftError, match=r"settings\.yaml: .*old_dim"):
        semshift.load(run_copy)
    with pytest.raises(semshift.SemshiftError, match=r"embedding\.old_dim \(16 stored, absent requested\)"):
        semshift.rank(corpus_file, run_copy, **FAST_OPTIONS)

    renamed_settings = {"embedding.old_dim": "embedding.dim", "score.obsolete": None}
    extend_tables(monkeypatch, renamed_settings, {"semshift.old.Encoder": LSTM_ENCODER})
    assert semshift.load(run_copy).settings == semshift.load(new_run_directory).settings
    with pytest.raises(semshift.SemshiftError, match=r"embedding\.dim \(16 stored, 32 requested\)"):
        semshift.rank(corpus_file, run_copy, **FAST_OPTIONS | {"embedding": {"dim": 32}})
    assert semshift.rank(corpus_file, run_copy, **FAST_OPTIONS).ranking.equals(semshift.load(new_run_directory).ranking)


@pytest.mark.parametrize(
    ("absent_key", "changed_options"),
    [
        ("embedding.window", {"embedding": {"dim": 16, "window": 3}}),
        ("terms", {"terms": {"phrases": False}}),
        ("encoder", {"encoder": {"window": 3}}),
        ("score.min_uses", {"score": {"drift": "linear", "min_uses": 30}}),
        ("seed", {"seed": 1}),
    ],
)
def test_an_absent_setting_compares_as_its_default(run_copy, corpus_file, absent_key, changed_options):
    record = read_raw_record(run_copy)
    *groups, name = absent_key.split(".")
    del reduce(getitem, groups, record["settings"])[name]
    write_raw_record(run_copy, record)
    with pytest.raises(semshift.SemshiftError, match=f"differs in {absent_key}"):
        semshift.rank(corpus_file, run_copy, **FAST_OPTIONS | changed_options)
    assert "shifter" in semshift.rank(corpus_file, run_copy, **FAST_OPTIONS).ranking["word"]


def test_a_later_release_resumes_a_run_and_keeps_its_format_number(run_copy, corpus_file, monkeypatch):
    stored_format = read_raw_record(run_copy)["format"]
    for module in ("semshift.storage.run_directory", "semshift.storage.artifacts", screen_terms.__name__):
        monkeypatch.setattr(f"{module}.FORMAT", stored_format + 1)
    (run_copy / "results/ranking.parquet").unlink()
    assert "shifter" in semshift.rank(corpus_file, run_copy, **FAST_OPTIONS).ranking["word"]
    assert read_raw_record(run_copy)["format"] == stored_format


def test_a_checkpoint_with_old_names_loads(tmp_path, monkeypatch):
    with zipfile.ZipFile(REPOSITORY_ROOT / "tests/stored/format2.zip") as archive:
        current_path = tmp_path / archive.extract("checkpoints/last.ckpt", tmp_path)
    expected = load_model(current_path).settings
    checkpoint = torch.load(current_path, weights_only=True)
    settings = checkpoint["hyper_parameters"]["settings"] = asdict(expected)
    settings |= {"old_e1": settings.pop("e1"), "obsolete": 1, "encoder": "semshift.old.Encoder"}
    torch.save(checkpoint, old_path := tmp_path / "old.ckpt")
    renamed_settings = {"model.old_e1": "model.e1", "model.obsolete": None}
    extend_tables(monkeypatch, renamed_settings, {"semshift.old.Encoder": LSTM_ENCODER})
    assert load_model(old_path).settings == Joint.load_from_checkpoint(old_path).settings == expected
