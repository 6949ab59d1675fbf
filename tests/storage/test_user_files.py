"""semshift overwrites and deletes only the files that it wrote, and never returns stale results."""

import ast
import re
import shutil

import polars as pl
import pytest

import semshift
from semshift.storage.atomic import remove_managed_files, write_text
from tests.support.samples import FAST_OPTIONS, REPOSITORY_ROOT, make_topic_table


def read_directory_contents(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["input.json", "metrics.json", "corpus/corpus.json", "results/ranking.parquet"])
def test_input_with_a_reserved_file_name_is_not_overwritten(tmp_path, name):
    input_path = tmp_path / name
    input_path.parent.mkdir(exist_ok=True)
    (make_topic_table().write_ndjson if input_path.suffix == ".json" else make_topic_table().write_parquet)(input_path)
    original_content = input_path.read_bytes()
    with pytest.raises(semshift.SemshiftError, match=re.escape(f"{name} already exists")):
        semshift.rank(input_path, tmp_path, **FAST_OPTIONS)
    assert input_path.read_bytes() == original_content


def test_user_files_in_a_run_directory_are_preserved(corpus_file, tmp_path):
    semshift.embed(corpus_file, tmp_path, embedding={"dim": 16})
    user_paths = [
        shutil.copy(corpus_file, tmp_path / name / "mine.csv") for name in ("corpus", "embeddings", "vectors")
    ]
    (tmp_path / "corpus/words.txt").write_text("edited")
    semshift.embed(user_paths[0], tmp_path, embedding={"dim": 16})
    assert "shifter" in semshift.rank(user_paths[0], tmp_path, **FAST_OPTIONS).ranking["word"]
    assert all(path.read_bytes() == corpus_file.read_bytes() for path in user_paths)
    assert (tmp_path / "corpus/words.kept-1.txt").read_text() == "edited"


def test_outside_a_run_user_files_are_backed_up_and_managed_files_replaced(tmp_path):
    (tmp_path / "a.svg").write_text("theirs")
    for text in "first", "second":
        write_text(tmp_path / "a.svg", text)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.svg": "second", "a.kept-1.svg": "theirs"}
    remove_managed_files(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["a.kept-1.svg"]


def test_editing_a_saved_copy_does_not_modify_the_original(run, tmp_path):
    original_content = read_directory_contents(run.directory)
    run.save(tmp_path / "copy")
    for name in original_content:
        (tmp_path / "copy" / name).write_text("edited")
    assert read_directory_contents(run.directory) == original_content


@pytest.mark.parametrize(
    "edit_expression", [pl.col("text").str.replace(" 555 0100", ""), "x" + pl.col("id"), pl.col("by") + "x"]
)
def test_data_fingerprint_covers_text_ids_and_columns(tmp_path, edit_expression):
    table = make_topic_table().with_columns(pl.col("text") + " Call 555 0100.", by=pl.lit("me"))
    semshift.rank(table, tmp_path, **FAST_OPTIONS)
    with pytest.raises(semshift.SemshiftError, match="differs in the data"):
        semshift.rank(
            table.with_columns(edit_expression.alias(edit_expression.meta.root_names()[0])), tmp_path, **FAST_OPTIONS
        )


def test_results_do_not_depend_on_exported_files(corpus_file, tmp_path):
    first_run = semshift.rank(corpus_file, tmp_path, **FAST_OPTIONS)
    evidence, exported_bytes = first_run.explain("shifter"), (tmp_path / "unranked.csv").read_bytes()
    (tmp_path / "ranking.csv").write_text("Rang;Wort\n1;shifter\n")
    (tmp_path / "unranked.csv").unlink()
    assert semshift.load(tmp_path).explain("shifter") == evidence
    assert (
        semshift.rank(corpus_file, tmp_path, **FAST_OPTIONS).ranking.to_pandas()["word"][0]
        == first_run.ranking["word"][0]
    )
    assert (tmp_path / "unranked.csv").read_bytes() == exported_bytes and "Rang" in (
        tmp_path / "ranking.csv"
    ).read_text()


@pytest.mark.parametrize(
    "name",
    ["embeddings/vectors.npy", "corpus/text.bin", "changes.safetensors", "results/ranking.parquet", "metrics.json"],
)
def test_truncated_file_is_named_and_restored_by_rerunning(corpus_file, tmp_path, name):
    evidence = semshift.rank(corpus_file, tmp_path, **FAST_OPTIONS).explain("shifter")
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).unlink()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(semshift.SemshiftError, match=f"{name} is damaged or truncated. Repeat"):
        semshift.load(tmp_path).explain("shifter")
    assert semshift.rank(corpus_file, tmp_path, **FAST_OPTIONS).explain("shifter") == evidence


DELETE_OR_RENAME_PATTERN = re.compile(r"\b(unlink|rmtree|rmdir|move|move_into|os\.(remove|replace|rename)\w*)$")


def find_deletes_and_renames(source):
    """Yield the callee of each call that deletes or renames a file, such as `path.unlink`."""
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call):
            callee = ast.unparse(call.func)
            # Path.rename and Path.replace take one argument, whereas str.replace takes two.
            has_one_argument = len(call.args) == 1 and not call.keywords
            has_target = has_one_argument or any(keyword.arg == "target" for keyword in call.keywords)
            if DELETE_OR_RENAME_PATTERN.search(callee) or (has_target and callee.endswith((".rename", ".replace"))):
                yield callee


def test_only_the_storage_package_deletes_or_renames_files():
    violations = ["a.unlink()", "a.rename(b)", "a.replace(b)", "a.replace(target=b)", "os.replace(a, b)", "rmtree(a)"]
    assert len(list(find_deletes_and_renames("\n".join([*violations, "text.replace(a, b)"])))) == len(violations)
    paths = [path for path in (REPOSITORY_ROOT / "semshift").rglob("*.py") if path.parent.name != "storage"]
    calls = {
        (path.stem, callee.split(".")[-1]) for path in paths for callee in find_deletes_and_renames(path.read_text())
    }
    temporary_file_deletes = {("writer", "unlink"), ("zenodo", "unlink"), ("wordnet", "unlink")}
    column_renames = {("term_tables", "rename"), ("metadata_join", "rename"), ("occurrence_export", "rename")}
    assert paths and calls <= temporary_file_deletes | column_renames
