"""A damaged or missing file of a run is named, and a run that was cloned with git gives the same query results."""

import os
import re
import shutil
import subprocess
import zipfile

import polars as pl
import pytest

import semshift
from semshift.models.fit import load_model
from semshift.storage import integrity, line_endings
from semshift.storage.journal import JOURNAL_FILE
from semshift.storage.manifest import MANIFEST_FILE
from tests.support.encoders import write_tiny_model
from tests.support.samples import FAST_OPTIONS, extract_stored_run, make_topic_table

EXPORTED_FILES = {"ranking.csv", "unranked.csv", "methods.txt", "report.html"}


def zero_middle_bytes(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : 3 * len(content) // 4] = bytes(3 * len(content) // 4 - len(content) // 2)
    if content == path.read_bytes():
        content[-1] ^= 1
    path.unlink()  # An array is a hard link into the cache.
    path.write_bytes(content)


def truncate_file(path):
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[: len(content) // 2])


def delete_file(path):
    path.unlink()


def collect_query_results(directory):
    run = semshift.load(directory)
    tables = [table.rows() for table in (run.ranking, run.unranked, run.score_factors, run.concordance("shifter"))]
    return tables, run.metrics, run.explain("shifter"), run.neighbours("shifter", 2004)


def list_stored_files(directory):
    """Return the relative paths of the files that queries depend on."""
    names = {path.relative_to(directory).as_posix() for path in directory.rglob("[!.]*") if path.is_file()}
    unused_files = EXPORTED_FILES | {JOURNAL_FILE, MANIFEST_FILE, "results/basis.npy", "results/occurrences.parquet"}
    return sorted(name for name in names - unused_files if not name.startswith(("logs/", "checkpoints/")))


@pytest.mark.parametrize("corrupt_file", [zero_middle_bytes, truncate_file, delete_file])
@pytest.mark.parametrize("origin", ["new", 1, 2])
def test_every_damaged_or_missing_file_is_named(new_run_directory, tmp_path, origin, corrupt_file):
    source = new_run_directory if origin == "new" else extract_stored_run(origin, tmp_path / "source")
    names = list_stored_files(source)
    if origin == 1 and corrupt_file is zero_middle_bytes:
        names.remove("changes.safetensors")  # Format 1 stored no checksum for it.
    elif origin == 1:
        names.append("ranking.csv")
    assert len(names) > 20
    for index, name in enumerate(names):
        directory = shutil.copytree(source, tmp_path / str(index))
        corrupt_file(directory / name)
        with pytest.raises(semshift.SemshiftError, match=re.escape(name)):
            collect_query_results(directory)


def test_one_error_names_all_damaged_files_and_the_ranking_stays_readable(run_copy):
    zero_middle_bytes(run_copy / "corpus/text.bin")
    zero_middle_bytes(run_copy / "terms/tokens.npy")
    delete_file(run_copy / "embeddings/counts.npy")
    with pytest.raises(semshift.SemshiftError) as error:
        semshift.load(run_copy).explain("shifter")
    for expected_message in (
        "corpus/text.bin is damaged",
        "terms/tokens.npy is damaged",
        "embeddings/counts.npy is missing",
    ):
        assert expected_message in str(error.value)
    assert "shifter" in semshift.load(run_copy).ranking["word"]


@pytest.mark.parametrize("corrupt_file", [zero_middle_bytes, delete_file])
def test_repeating_the_command_restores_every_file(new_run_directory, run_copy, corpus_file, corrupt_file):
    for name in list_stored_files(run_copy):
        corrupt_file(run_copy / name)
    semshift.rank(corpus_file, run_copy, **FAST_OPTIONS)
    assert collect_query_results(run_copy) == collect_query_results(new_run_directory)


def test_settings_truncated_at_any_byte_are_named(run_copy):
    path = run_copy / "settings.yaml"
    content = path.read_bytes()
    line_ends = [match.end() for match in re.finditer(b"\n", content)][:-1]
    for size in {0, *line_ends[::5], *range(0, len(content), 101), *range(line_ends[-1], len(content))}:
        path.write_bytes(content[:size])
        with pytest.raises(semshift.SemshiftError, match=r"settings\.yaml is damaged"):
            semshift.load(run_copy)


def test_edited_settings_are_named(run_copy, capsys):
    path = run_copy / "settings.yaml"
    path.write_text(path.read_text().replace("seed: 0", "seed: 1"))
    assert semshift.load(run_copy).settings.seed == 1
    assert "settings.yaml was edited" in capsys.readouterr().err
    path.write_text(path.read_text().replace("seed: 1", "seed: x"))
    with pytest.raises(semshift.SemshiftError, match=r"settings\.yaml: seed"):
        semshift.load(run_copy)


@pytest.mark.parametrize("corrupt_file", [truncate_file, delete_file])
def test_lost_settings_record_does_not_accept_different_settings(run_copy, corpus_file, corrupt_file):
    corrupt_file(run_copy / "settings.yaml")
    with pytest.raises(semshift.SemshiftError, match=r"settings\.yaml is .* not exactly the settings"):
        semshift.rank(corpus_file, run_copy, seed=1, **FAST_OPTIONS)


@pytest.mark.parametrize("corrupt_file", [truncate_file, delete_file, lambda path: path.write_bytes(b"\xff" * 100)])
def test_a_damaged_journal_is_named_and_the_run_opens(new_run_directory, run_copy, corrupt_file, capsys):
    corrupt_file(run_copy / JOURNAL_FILE)
    assert collect_query_results(run_copy) == collect_query_results(new_run_directory)
    assert f"{JOURNAL_FILE} is " in capsys.readouterr().err


def test_a_damaged_basis_is_named_and_fitted_again(new_run_directory, run_copy, capsys):
    zero_middle_bytes(run_copy / "results/basis.npy")
    assert collect_query_results(run_copy) == collect_query_results(new_run_directory)
    assert semshift.load(run_copy).curves("shifter").equals(semshift.load(new_run_directory).curves("shifter"))
    assert "basis.npy is damaged" in capsys.readouterr().err


def test_damaged_joined_columns_are_named_and_can_be_joined_again(run_copy, capsys):
    run = semshift.load(run_copy)
    table = run.corpus.documents.select("id", half=pl.row_index() % 2)
    run.join(table)
    zero_middle_bytes(run_copy / "results/columns.parquet")
    with pytest.raises(semshift.SemshiftError, match=r"columns\.parquet is damaged or truncated\. Delete it"):
        semshift.load(run_copy).explain("shifter")
    delete_file(run_copy / "results/columns.parquet")
    assert semshift.load(run_copy).join(table) == ["half"]
    assert "columns.parquet is missing" in capsys.readouterr().err


def test_damaged_results_of_the_sense_encoder_are_named_and_computed_again(corpus_file, tmp_path):
    options = FAST_OPTIONS | {
        "encoder": {"model": str(write_tiny_model(tmp_path / "model")), "top": 3, "uses": 20, "weight": 1}
    }
    directory = semshift.rank(corpus_file, tmp_path / "run", **options).directory
    expected = collect_query_results(directory)
    for name in ("encodings.safetensors", "senses.parquet", "verified.parquet"):
        for corrupt_file in (zero_middle_bytes, delete_file):
            corrupt_file(directory / "results" / name)
            with pytest.raises(semshift.SemshiftError, match=re.escape(name)):
                collect_query_results(directory)
            semshift.rank(corpus_file, directory, **options)
            assert collect_query_results(directory) == expected


def test_a_checkpoint_with_damaged_weights_is_named(tmp_path):
    path = extract_stored_run(2, tmp_path) / "checkpoints/last.ckpt"
    with zipfile.ZipFile(path) as archive:
        tensor = archive.read(
            max(archive.infolist(), key=lambda member: member.file_size * ("/data/" in member.filename))
        )
    path.write_bytes(path.read_bytes().replace(tensor, bytes(len(tensor)), 1))
    with pytest.raises(semshift.SemshiftError, match=r"last\.ckpt is damaged"):
        load_model(path)


def test_a_large_file_is_hashed_again_only_after_it_changes(run_copy, monkeypatch):
    hashed_names, has_digest = [], integrity.has_digest
    monkeypatch.setattr(integrity, "_LARGE_FILE_SIZE", 10_000)
    monkeypatch.setattr(
        integrity, "has_digest", lambda path, digests: hashed_names.append(path.name) or has_digest(path, digests)
    )
    for _ in range(3):
        semshift.load(run_copy).explain("shifter")
    assert (hashed_names.count("text.bin"), hashed_names.count("corpus.json")) == (1, 3)
    path = run_copy / "corpus/text.bin"
    file_stat = path.stat()
    with path.open("r+b") as file:
        file.write(bytes(100))
    os.utime(path, ns=(file_stat.st_atime_ns, file_stat.st_mtime_ns))
    with pytest.raises(semshift.SemshiftError, match=r"text\.bin is damaged"):
        semshift.load(run_copy).explain("shifter")


def clone_through_git(source, target, commit_autocrlf="true"):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for arguments in (
        ("init",),
        ("-c", f"core.autocrlf={commit_autocrlf}", "add", "."),
        (*identity, "commit", "-m", "Add a run"),
        ("-c", "core.autocrlf=true", "clone", ".", target),
    ):
        subprocess.run(["git", *arguments], cwd=source, env=environment, check=True, capture_output=True)
    assert (
        b"\r\n"
        in (target / "terms/words.txt" if (target / "terms").exists() else target / "corpus/words.txt").read_bytes()
    )
    return target


@pytest.mark.parametrize("format_number", [1, 2])
def test_stored_run_cloned_with_autocrlf_gives_the_same_results(tmp_path, format_number, capsys, monkeypatch):
    source = extract_stored_run(format_number, tmp_path / "source")
    monkeypatch.setenv("SEMSHIFT_CACHE", str(tmp_path / "clone_cache"))
    query_results = collect_query_results(clone_through_git(source, tmp_path / "clone"))
    monkeypatch.setenv("SEMSHIFT_CACHE", str(tmp_path / "source_cache"))
    assert query_results == collect_query_results(source) and capsys.readouterr().err == ""


@pytest.mark.parametrize("commit_autocrlf", ["true", "false"])
@pytest.mark.parametrize("has_attributes", [True, False], ids=["new_run", "earlier_release"])
def test_a_cloned_run_with_line_breaks_in_its_text_opens_and_resumes(
    tmp_path, has_attributes, commit_autocrlf, monkeypatch
):
    monkeypatch.setattr(line_endings, "_CHUNK_SIZE", 997)
    table = make_topic_table().with_columns(pl.col("text").str.replace_all(" of ", "\nof "))
    source = semshift.rank(table, tmp_path / "source", **FAST_OPTIONS).directory
    if not has_attributes:
        delete_file(source / "corpus/.gitattributes")
    clone = clone_through_git(source, tmp_path / "clone", commit_autocrlf)
    assert (b"\r\n" in (clone / "corpus/text.bin").read_bytes()) != has_attributes
    assert collect_query_results(clone) == collect_query_results(source)
    ranking_inode = (clone / "results/ranking.parquet").stat().st_ino
    semshift.rank(table, clone, **FAST_OPTIONS)
    assert (clone / "results/ranking.parquet").stat().st_ino == ranking_inode and not list(clone.rglob("*.kept-*"))
    zero_middle_bytes(clone / "terms/words.txt")
    with pytest.raises(semshift.SemshiftError, match=r"words\.txt is damaged"):
        collect_query_results(clone)
