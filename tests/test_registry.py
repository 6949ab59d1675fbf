"""Components are resolved by name or dotted path, and can be defined outside the package."""

import ast
import gzip
import shutil
import subprocess
import sys
from importlib import import_module

import numpy as np
import polars as pl
import pytest

import semshift
from semshift import SemshiftError, registry
from semshift.config import load_preset
from semshift.scoring.baselines import CosineScorer
from semshift.uses.compass import CompassEncoder
from tests.support.encoders import write_tiny_model
from tests.support.processes import run_command
from tests.support.samples import FAST_OPTIONS, REPOSITORY_ROOT

# Names can be added. Stored runs contain them, so they cannot be removed or changed.
REGISTERED_NAMES = {
    "data.name": "corpus sotu tagged ukwa usages vectors",
    "data.reader": "arrow coha conllu csv headed html json lines mail parquet tei text vertical workbook xml",
    "embedding.name": "dbe dw2v gw2v ow2v sbe separate skipgram sw2v tw2v twec",
    "encoder.name": "auto compass senses",
    "score.name": "change cosine paper usages",
    "senses.clusterer": "kmeans",
    "task.name": "analogy baselines gold heldout planted stability synthetic",
    "task.methods": "GT_beta GT_c LSTM_f LSTM_r PROCR PROCR* PROCR_k PROCR_kt RF",
}
PLUGINS_DIRECTORY = REPOSITORY_ROOT / "tests/support/plugins"
PLUGIN_MODULES = [path.stem for path in PLUGINS_DIRECTORY.glob("*.py")]
CHANGED_WORDS = {"shifter", "visitor"}


def unload_plugins():
    for module_name in PLUGIN_MODULES:
        sys.modules.pop(module_name, None)


@pytest.fixture
def plugins_directory(tmp_path, monkeypatch):
    """A copy of the example modules, importable but not imported."""
    directory = shutil.copytree(PLUGINS_DIRECTORY, tmp_path / "plugins")
    monkeypatch.syspath_prepend(directory)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    unload_plugins()  # The documentation's examples have the same module names.
    yield directory
    unload_plugins()


@pytest.fixture(scope="module")
def diary_file(corpus_file, tmp_path_factory):
    # Without `data.reader`, this extension is rejected.
    path = tmp_path_factory.mktemp("diary") / "diary.pdf"
    rows = pl.read_csv(corpus_file).select("year", "text").rows()
    path.write_text("".join(f"{year} >> {text}\n" for year, text in rows), encoding="utf-8")
    return path


def test_registered_names_match_the_snapshot():
    assert {entry.option: " ".join(sorted(entry.built_ins)) for entry in registry.REGISTRIES} == REGISTERED_NAMES


@pytest.mark.parametrize("entry", registry.REGISTRIES, ids=lambda entry: entry.option)
def test_every_name_resolves_to_a_distinct_component(entry):
    assert len({id(entry.resolve(name)) for name in entry.built_ins}) == len(entry.built_ins)
    with pytest.raises(SemshiftError, match=f"{entry.option}=unknown is not one of: .*MODULE"):
        entry.resolve("unknown")


def test_input_kinds_declare_the_score_preset_that_hydra_selects():
    for name in registry.INPUT_KINDS.built_ins:
        preset_text = (REPOSITORY_ROOT / f"conf/data/{name}.yaml").read_text()
        score_preset = registry.INPUT_KINDS.resolve(name).score_preset
        assert f"override /score: {score_preset}" in preset_text if score_preset else "/score" not in preset_text
        assert load_preset("data", name).data.name == name


def find_name_switches(source):
    """Return the lines that compare a `name` attribute or key with a registered name, or look it up in a literal."""
    registered_names = set(" ".join(REGISTERED_NAMES.values()).split())

    def is_name_access(node):
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            return str(node.slice.value).rpartition(".")[2] == "name"
        return isinstance(node, ast.Attribute) and node.attr in ("name", "reader", "clusterer")

    def has_registered_name(node):
        items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", [node])
        return any(isinstance(item, ast.Constant) and item.value in registered_names for item in items)

    line_numbers = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
        elif isinstance(node, ast.Subscript):
            operands = [node.value, node.slice] if isinstance(node.value, ast.Dict) else []
        elif isinstance(node, ast.Match):
            operands = [node.subject, *(child for case in node.cases for child in ast.walk(case.pattern))]
        else:
            continue
        if any(map(is_name_access, operands)) and any(map(has_registered_name, operands)):
            line_numbers.append(node.lineno)
    return line_numbers


@pytest.mark.parametrize(
    "source",
    [
        "settings.data.name == 'ukwa'",
        "score.name not in ('change', 'usages')",
        "config['encoder.name'] != 'senses'",
        "{'twec': 1}[embedding.name]",
        "match score.name:\n case 'paper': pass",
    ],
)
def test_name_switches_are_detected(source):
    assert find_name_switches(source) == [1]


def test_no_module_switches_on_a_component_name():
    paths = list((REPOSITORY_ROOT / "semshift").rglob("*.py"))
    assert len(paths) > 100
    assert [f"{path}:{line}" for path in paths for line in find_name_switches(path.read_bytes())] == []


def test_command_line_adds_a_reader_an_encoder_and_a_scorer(diary_file, plugins_directory, tmp_path):
    run_command(
        "train",
        "data=corpus",
        f"data.path={diary_file}",
        "data.reader=my_reader.read_diary",
        "encoder.name=my_encoder.NextWord",
        "score.name=my_score.LargestStep",
        "embedding.dim=16",
        "report.top=2",
        "hydra.run.dir=run",
        prelude=f"import sys; sys.path.append({str(plugins_directory)!r})",
        cwd=tmp_path,
    )
    run = semshift.load(tmp_path / "run")
    assert set(run.ranking["word"][:2]) == CHANGED_WORDS
    assert "by the scorer my_score.LargestStep." in run.methods()
    with pytest.raises(SemshiftError, match="not imported"):
        run.explain("shifter")
    assert not set(PLUGIN_MODULES) & set(sys.modules)

    encoder_class = import_module("my_encoder").NextWord
    assert run.explain("shifter").passages.after and type(run.material.encoder) is encoder_class


def test_rank_accepts_classes_defined_in_a_function(corpus_file, tmp_path):
    class NegatedCosine(CosineScorer):
        def scores(self, outputs):
            scores = super().scores(outputs)
            scores.score *= -1
            return scores

    class LocalEncoder(CompassEncoder):
        pass

    semshift.rank(corpus_file, tmp_path, **FAST_OPTIONS | {"score": NegatedCosine, "encoder": LocalEncoder})
    run = semshift.load(tmp_path)
    assert run.ranking["word"][-1] == "shifter" and type(run.material.encoder) is LocalEncoder
    assert "by the scorer" in run.methods()


def test_run_ranked_with_classes_in_main_opens_in_another_process(corpus_file, plugins_directory, tmp_path):
    script = "\n".join((plugins_directory / name).read_text() for name in ("my_score.py", "my_encoder.py"))
    script += f"""
import semshift
options = {FAST_OPTIONS!r} | dict(score=LargestStep, encoder=NextWord)
assert semshift.rank({str(corpus_file)!r}, {str(tmp_path / "run")!r}, **options).explain("shifter").passages.after
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=400)
    run = semshift.load(tmp_path / "run")
    assert run.settings.score.name == "__main__.LargestStep" and set(run.ranking["word"][:2]) == CHANGED_WORDS
    with pytest.raises(SemshiftError, match="not imported"):
        run.explain("shifter")


def test_stored_run_imports_neither_its_input_kind_nor_its_embedding_method(
    corpus_file, plugins_directory, tmp_path, monkeypatch
):
    monkeypatch.setenv("ARCHIVE_PATH", str(corpus_file))
    embedding = {"name": "my_embedding.train_normalized", "dim": 16}
    run = semshift.rank(None, tmp_path / "run", data="my_data.Archive", embedding=embedding, score={"drift": "linear"})
    assert np.allclose(np.linalg.norm(run.trajectories.vectors[run.trajectories.mask], axis=1), 1)
    assert "Our archive" in (tmp_path / "run/report.html").read_text(encoding="utf-8")

    unload_plugins()
    assert set(semshift.load(tmp_path / "run").ranking["word"][:2]) == CHANGED_WORDS
    assert not set(PLUGIN_MODULES) & set(sys.modules)


def test_stored_path_does_not_trigger_a_lazy_import(plugins_directory):
    (plugins_directory / "my_data.py").write_text(
        "def __getattr__(name):\n    import my_score\n    return my_score.LargestStep\n"
    )
    import_module("my_data")
    sys.modules.pop("my_score", None)
    with pytest.raises(SemshiftError, match="not imported"):
        registry.SCORERS.resolve("my_data.LargestStep")
    assert "my_score" not in sys.modules


def test_editing_an_embedding_method_invalidates_its_cache_entry(corpus_file, plugins_directory):
    def compute_first_norm():
        unload_plugins()
        run = semshift.embed(corpus_file, embedding={"name": "my_embedding.train_normalized", "dim": 16})
        return np.linalg.norm(run.trajectories.vectors[0, 0])

    assert compute_first_norm() == pytest.approx(1)
    path = plugins_directory / "my_embedding.py"
    path.write_text(path.read_text().replace("vectors=unit", "vectors=2 * unit"))
    assert compute_first_norm() == pytest.approx(2)


def test_reader_function_is_not_served_from_the_cache(diary_file, plugins_directory):
    def make_reader(document_count):
        return lambda file: list(import_module("my_reader").read_diary(file))[:document_count]

    for document_count in (60, 90):
        assert semshift.read(diary_file, reader=make_reader(document_count))["document"].n_unique() == document_count


def test_built_in_reader_overrides_detection(corpus_file, tmp_path):
    path = tmp_path / "table.html.gz"
    path.write_bytes(gzip.compress(corpus_file.read_bytes(), 1))
    assert semshift.read(path, reader="csv").equals(semshift.read(corpus_file))


def test_clusterer_from_outside_the_package(corpus_file, plugins_directory, tmp_path):
    encoder = {"model": str(write_tiny_model(tmp_path / "model")), "top": 2, "uses": 20}
    senses = {"clusterer": "my_clusterer.split_in_two", "most": 1}
    run = semshift.rank(corpus_file, encoder=encoder, senses=senses, **FAST_OPTIONS)
    assert run.senses("shifter")["sense"].n_unique() == 2


def test_task_and_baseline_from_outside_the_package(ukwa_directory, plugins_directory):
    run = semshift.rank(ukwa_directory, data="ukwa", score="cosine", report={"enabled": False})
    assert semshift.evaluate(run, "my_task.count_kinds")["term_count"] == len(run.ranking)
    assert (run.directory / "evaluation/my_task.count_kinds.csv").exists()
    (row,) = semshift.evaluate(run, "baselines", methods=["my_baseline.compute_endpoint_distance"])["table"]
    assert row["recall_at_50"] == 100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": CompassEncoder}, "not a subclass of Scorer"),
        ({"encoder": object()}, "not an instance of object"),
        ({"reader": "os.sep"}, "not a function"),
        ({"reader": "nowhere.read"}, "on PYTHONPATH"),
        ({"reader": "docx"}, "data.reader=docx is not one of"),
        ({"reader": "my_reader.read_diary", "text_column": "text"}, "data.text_column=text does not apply"),
    ],
)
def test_invalid_component_is_rejected(corpus_file, plugins_directory, options, message):
    with pytest.raises(SemshiftError, match=message):
        semshift.rank(corpus_file, **options)
