"""The cache's size limit, and `semshift cache`."""

import os

import pytest

import semshift
from semshift.cli.main import main
from semshift.storage.cache import Cache
from semshift.storage.eviction import evict_cache_entries, get_cache_limit
from tests.support.samples import FAST_OPTIONS


def create_entry(root, kind, last_used=None):
    entry = Cache(root).get_or_build_entry(kind, 0, lambda directory: (directory / "a").write_bytes(bytes(10**6)))
    if last_used:
        os.utime(entry, (last_used, last_used))
    return entry


def test_the_least_recently_used_entries_are_evicted_first(tmp_path):
    entries = [create_entry(tmp_path, kind, time) for time, kind in enumerate(("a", "read/b", "c", "d"), 1)]
    create_entry(tmp_path, "a")
    evict_cache_entries(tmp_path, 2.5e6)
    assert [entry.exists() for entry in entries] == [True, False, False, True]
    evict_cache_entries(tmp_path, 0)
    assert [entry.exists() for entry in entries] == [True, False, False, False]


def test_a_job_enforces_the_limit_and_its_run_opens_after_the_cache_is_cleared(
    corpus_file, tmp_path, monkeypatch, capsys
):
    old_entry, own_file = create_entry(tmp_path / "cache", "old", 1), tmp_path / "cache/notes.txt"
    own_file.write_text("mine")
    monkeypatch.setenv("SEMSHIFT_CACHE_GB", "0")
    semshift.rank(corpus_file, tmp_path / "run", cache_dir=tmp_path / "cache", **FAST_OPTIONS)
    main(["cache", "--directory", str(tmp_path / "cache")])
    assert not old_entry.exists() and "MB  corpus" in capsys.readouterr().out
    main(["cache", "--clear", "--directory", str(tmp_path / "cache")])
    assert "holds 0.0 MB" in capsys.readouterr().out and own_file.exists()
    assert len(semshift.load(tmp_path / "run").explain("shifter").senses) == 2


@pytest.mark.parametrize("text", ["20GB", "-1", "nan"])
def test_an_invalid_limit_is_named(text, monkeypatch):
    monkeypatch.setenv("SEMSHIFT_CACHE_GB", text)
    with pytest.raises(semshift.SemshiftError, match=f"SEMSHIFT_CACHE_GB={text}"):
        get_cache_limit()
