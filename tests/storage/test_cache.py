"""The cache is private and is not needed for reading a run, and a failed write names its file and cause."""

import errno
import os
import re
import resource
import shutil
import stat
import zipfile
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.storage.atomic import write_atomically, write_text
from semshift.storage.cache import Cache
from tests.support.processes import run_command
from tests.support.samples import FAST_OPTIONS, REPOSITORY_ROOT


@contextmanager
def limit_file_size(byte_count):
    """Make longer writes fail with EFBIG, as they fail with ENOSPC on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("first_writer", ["entry", "journal"])
def test_cache_is_created_with_owner_only_permissions(tmp_path, monkeypatch, first_writer):
    monkeypatch.setenv("SEMSHIFT_CACHE", str(tmp_path / "cache"))
    if first_writer == "entry":
        Cache().get_or_build_entry("read/uses", 0, lambda directory: None)
    else:
        write_text(tmp_path / "figure.svg", "")
    assert get_mode(tmp_path / "cache") == 0o700


def test_entries_are_private_and_existing_directory_mode_is_preserved(corpus_file, tmp_path):
    (cache_directory := tmp_path / "cache").mkdir()
    cache_directory.chmod(0o755)
    run = semshift.rank(corpus_file, tmp_path / "run", cache_dir=cache_directory, **FAST_OPTIONS)
    assert {get_mode(path) for path in cache_directory.iterdir() if path.is_dir()} == {0o700}
    assert get_mode(cache_directory) == 0o755 and get_mode(run.directory / "corpus") == get_mode(run.directory)


@pytest.mark.parametrize("error_number", [errno.EACCES, errno.EROFS])
def test_a_format_1_run_opens_with_a_read_only_cache(tmp_path, error_number):
    with zipfile.ZipFile(REPOSITORY_ROOT / "tests/stored/format1.zip") as archive:
        archive.extractall(tmp_path / "run")
    cache_directory, temporary_directory = tmp_path / "cache", tmp_path / "temporary"
    cache_directory.mkdir()
    temporary_directory.mkdir()
    # An audit hook, because permissions do not restrict root.
    prelude = f"""
import os, sys
def refuse_writes(event, arguments):
    is_write = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if is_write and str(arguments[0]).startswith({f"{cache_directory}{os.sep}"!r}):
        raise OSError({error_number}, os.strerror({error_number}), str(arguments[0]))
sys.addaudithook(refuse_writes)
"""
    environment = {"SEMSHIFT_CACHE": str(cache_directory), "TMPDIR": str(temporary_directory)}
    output = run_command("concordance", "run", "shifter", prelude=prelude, cwd=tmp_path, env=environment)
    assert "farm" in output and not list(cache_directory.iterdir()) and not list(temporary_directory.iterdir())


@pytest.mark.parametrize("missing_byte_count", [1, 3000, 100_000])
@pytest.mark.parametrize("write_mode", ["contiguous", "strided", "parquet", "copy"])
def test_a_failed_write_names_the_final_path_and_the_cause(tmp_path, write_mode, missing_byte_count):
    from semshift.storage.writers import write_array, write_parquet

    array = np.random.default_rng(0).random((1000, 50))
    (source := tmp_path / "source").write_bytes(array.tobytes())
    write_output = {
        "contiguous": lambda path: write_array(path, array),
        "strided": lambda path: write_array(path, array[:, :40]),
        "parquet": lambda path: write_parquet(path, pl.DataFrame(array)),
        "copy": lambda path: shutil.copyfile(source, path),
    }[write_mode]
    write_output(tmp_path / "complete")
    size_limit = (tmp_path / "complete").stat().st_size - missing_byte_count
    with (
        pytest.raises(OSError) as error,
        limit_file_size(size_limit),
        write_atomically(tmp_path / "target") as partial_path,
    ):
        write_output(partial_path)
    assert (error.value.errno, error.value.filename) == (errno.EFBIG, str(tmp_path / "target"))
    assert not (tmp_path / "target").exists()


def test_a_full_disk_is_named_at_each_stage_of_a_job(corpus_file, tmp_path):
    options = FAST_OPTIONS | {"embedding": {"dim": 1024}}
    expected = semshift.rank(corpus_file, tmp_path / "expected", **options)
    sizes = {path.stat().st_size for path in expected.directory.rglob("*") if path.is_file()}
    failed_paths = set()
    for size in sorted(size for size in sizes if size > 100_000):
        with pytest.raises(OSError) as error, limit_file_size(size - 1):
            semshift.rank(corpus_file, tmp_path / "run", cache_dir=tmp_path / "cache", **options)
        assert error.value.errno == errno.EFBIG
        failed_paths.add(error.value.filename)
    assert len(failed_paths) > 2
    assert all(path.startswith(str(tmp_path)) and ".partial" not in path for path in failed_paths)
    resumed_run = semshift.rank(corpus_file, tmp_path / "run", cache_dir=tmp_path / "cache", **options)
    assert resumed_run.ranking.equals(expected.ranking)


def test_arrays_and_tables_are_written_only_by_storage_writers():
    """The libraries' own writers lose the errno, and `np.save` can truncate a file without an error."""
    pattern = re.compile(r"np\.savez?\(|\.tofile\(|\.write_parquet\(")
    paths = [path for path in (REPOSITORY_ROOT / "semshift").rglob("*.py") if pattern.search(path.read_text())]
    assert paths == [REPOSITORY_ROOT / "semshift/storage/writers.py"]
