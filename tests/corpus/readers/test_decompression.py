"""Every way to read compressed input enforces the decompression limit."""

import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile

import numpy as np
import polars as pl
import pytest

import semshift
from semshift.corpus.readers import files
from semshift.embeddings.io import zenodo
from tests.support.readers import read_documents

COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": files.zstd.compress}
COMPRESSIBLE_CONTENT = b"a " * 1_000_000


@pytest.fixture
def small_allowance(monkeypatch):
    monkeypatch.setattr(files, "DECOMPRESSION_ALLOWANCE", 100_000, raising=False)


def expect_limit_error(name):
    return pytest.raises(semshift.SemshiftError, match=f"{name}.* exceeds the decompression limit of 200 times")


def build_zip(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_corpus(path):
    return read_documents(path)


def read_vector_files(path):
    return semshift.embed(path, data="vectors")


@pytest.mark.parametrize("read_input", [read_corpus, read_vector_files])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_are_limited(tmp_path, small_allowance, suffix, read_input):
    for year in (1990, 2000):
        (tmp_path / f"{year}.txt.{suffix}").write_bytes(COMPRESSORS[suffix](COMPRESSIBLE_CONTENT))
    with expect_limit_error(f"1990.txt.{suffix}"):
        read_input(tmp_path)


@pytest.mark.parametrize("read_input", [read_corpus, read_vector_files])
@pytest.mark.parametrize(
    "members",
    [
        {"1990.txt": COMPRESSIBLE_CONTENT, "2000.txt": COMPRESSIBLE_CONTENT},
        {f"{year}.txt.gz": gzip.compress(COMPRESSIBLE_CONTENT, compresslevel=1) for year in (1990, 2000)},
        {f"{year}.txt.bz2": bz2.compress(COMPRESSIBLE_CONTENT[:90_000]) for year in range(1990, 2010)},
    ],
    ids=["members", "two_layers", "many_members_below_the_allowance"],
)
def test_zip_archives_are_limited(tmp_path, small_allowance, members, read_input):
    (tmp_path / "input.zip").write_bytes(build_zip(members))
    with expect_limit_error("input.zip"):
        read_input(tmp_path / "input.zip")


@pytest.mark.parametrize("writer_name", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_columnar_files_are_limited(tmp_path, small_allowance, writer_name):
    table = pl.DataFrame({"year": [1990, 2000], "text": [COMPRESSIBLE_CONTENT.decode()] * 2})
    getattr(table, writer_name)(
        path := tmp_path / ("table.parquet" if "parquet" in writer_name else "table.arrow"), compression="zstd"
    )
    with expect_limit_error(path.name):
        read_corpus(path)


def test_workbooks_are_limited(tmp_path, small_allowance):
    (tmp_path / "table.xlsx").write_bytes(build_zip({"xl/sharedStrings.xml": COMPRESSIBLE_CONTENT}))
    with expect_limit_error("table.xlsx"):
        read_corpus(tmp_path / "table.xlsx")


def test_downloaded_archives_are_limited(tmp_path, small_allowance):
    (tmp_path / "data.zip").write_bytes(build_zip({"vectors.csv": COMPRESSIBLE_CONTENT}))
    with tarfile.open(tmp_path / "data.tar.xz", "w:xz") as archive:
        member = tarfile.TarInfo("vectors.csv")
        member.size = len(COMPRESSIBLE_CONTENT)
        archive.addfile(member, io.BytesIO(COMPRESSIBLE_CONTENT))
    for name in ("data.zip", "data.tar.xz"):
        with expect_limit_error(name):
            zenodo._unpack(tmp_path / name, tmp_path / "output")
    assert not (tmp_path / "output").exists()


def test_oversized_file_is_rejected_with_bounded_memory(tmp_path):
    (tmp_path / "large.gz").write_bytes(gzip.compress(COMPRESSIBLE_CONTENT) * 500)
    tracemalloc.start()
    try:
        with expect_limit_error("large.gz"), files.open_bytes(tmp_path / "large.gz") as file:
            file.read()
        _, peak_size = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_size < 200_000_000


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_ordinary_text_may_exceed_the_allowance(tmp_path, small_allowance, suffix):
    content = " ".join(np.random.default_rng(0).choice(["one", "two", "three"], 100_000)).encode()
    (path := tmp_path / f"1990.txt.{suffix}").write_bytes(COMPRESSORS[suffix](content))
    with files.open_bytes(path) as file:
        assert file.read() == content
