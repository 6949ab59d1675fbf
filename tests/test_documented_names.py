"""A snapshot of the released interface. Names may be added to it, but never removed or changed."""

import inspect
import pkgutil
import re
from contextlib import suppress

import polars as pl
import pytest
import yaml

import semshift
from semshift.cli.main import main
from tests.support.encoders import write_tiny_model
from tests.support.processes import run_command
from tests.support.samples import REPOSITORY_ROOT

# The leading parameters of each callable, in order.
SIGNATURES = {
    "semshift:rank": "source run_dir",
    "semshift:embed": "source run_dir",
    "semshift:tune": "source run_dir pairs",
    "semshift:read": "source",
    "semshift:load": "run_dir",
    "semshift:evaluate": "run task",
    "semshift:Run.analogy": "word period other",
    "semshift:Run.collocates": "term window top min_count",
    "semshift:Run.compare": "column unit",
    "semshift:Run.concordance": "term period sense sample seed",
    "semshift:Run.curves": "term by",
    "semshift:Run.explain": "word",
    "semshift:Run.figure": "words",
    "semshift:Run.join": "table",
    "semshift:Run.keyed_vectors": "period",
    "semshift:Run.methods": "",
    "semshift:Run.neighbours": "word period",
    "semshift:Run.own_terms": "terms",
    "semshift:Run.plot_collocates": "term window words min_count",
    "semshift:Run.plot_curves": "term by",
    "semshift:Run.plot_groups": "term by",
    "semshift:Run.plot_senses": "term by",
    "semshift:Run.plot_similarity": "term others",
    "semshift:Run.save": "folder",
    "semshift:Run.save_figure": "words path",
    "semshift:Run.senses": "term by",
    "semshift:Run.similarity": "term others",
    "semshift.embeddings.methods.sw2v:train": "",
    "semshift.embeddings.trajectories:cosine": "",
    "semshift.embeddings.trajectories:unit": "",
    "semshift.models.data:TrajectoryData": "task batch_size",
    "semshift.models.modules:Joint.forward": "trajectories fold",
    "semshift.models.modules:Joint.loss": "",
    "semshift.models.modules:Joint.network": "",
    "semshift.models.modules:Predictor": "settings periods dim",
    "semshift.models.task:Task": "inputs targets weights folds",
    "semshift.models.task:cross_folds": "words folds seed",
    "semshift.scoring.scorer:Scorer.needs_model": "settings",
    "semshift.scoring.scorer:Scorer.scores": "outputs",
    "semshift.scoring.scorer:Scorer.task": "",
    "semshift.scoring.scorer:Scores": "rows score segments curves",
    "semshift.scoring.shapes:vector_dates": "material rows",
    "semshift.uses.encoder:Encoder.encode": "uses",
}
RANK_KEYWORDS = """data terms embedding encoder model score senses trainer callbacks report logger words tokenizer seed
cache_dir"""
PRESETS = {
    "conf/callbacks": "early_stopping",
    "conf/data": "corpus sotu tagged ukwa usages vectors",
    "conf/embedding": "dbe dw2v gw2v ow2v sbe separate skipgram sw2v tw2v twec",
    "conf/encoder": "compass senses",
    "conf/logger": "local wandb",
    "conf/model": "autoencoder joint predictor transformer",
    "conf/score": "change cosine paper",
    "conf/task": "analogy baselines gold heldout planted stability synthetic",
    "conf/trainer": "cpu ddp ddp_cpu",
    "sweeps": "autoencoder encoder fast joint predictor",
}
SUBCOMMAND_FLAGS = {
    "compare": "--join --unit",
    "concordance": "--out --period --sample --seed --sense",
    "dashboard": "",
    "embed": "",
    "evaluate": "",
    "explain": "--by --collocates --figure --senses --similar-to",
    "inspect": "",
    "serve": "--no-quotes --port",
    "train": "",
}
# The empty group holds the top-level options.
OPTIONS = {
    "train": {
        "": "cache_dir callbacks seed words",
        "data": """aligned allow_pickle boundaries control date_column date_order dates encoding end equal_periods
            groups id_column lemmas pairs path period sheet start text_column tokenizer where""",
        "terms": "copies enabled lemmas names phrases pieces spellings",
        "embedding": """bernoulli_rate compass_epochs dim drift epochs final_rate gam lam min_count minibatches mirror
            negatives rate sample start tau window""",
        "encoder": "layer marks model name options own_uses reach top uses",
        "model": "batch_size d1 d2 e1 e2 encoder epochs folds future_d1 future_d2 i module name options rate task",
        "score": "block_tokens drift min_uses name options",
        "senses": "merge_probability",
        "tuning": """batch_pieces classes dim epochs frequent frozen_layers held_out misread other_words
            pair_share rank rate swapped temperature""",
        "trainer": "accelerator devices max_epochs num_nodes precision",
        "report": "enabled quotes top words",
        "logger": "entity offline project upload_text",
    },
    "embed": {"": "only_period"},
    "evaluate": {"": "run", "task": "embedding embeddings epochs methods over_i path periods plants seeds split"},
}
FILE_COLUMNS = {
    "ranking.csv": """rank word score error count change_period p_value q_value kind new_share new_share_low
        new_share_high first_seen change_earliest change_latest rank_best rank_worst confounded_by""",
    "unranked.csv": "word reason count appears vanishes",
    "words.csv": "word own_q_value rank score q_value new_share change_period",
    "comparisons/bloc.csv": "word score p_value q_value changes_most always_p_value always_q_value",
    "results/factors.parquet": "move freedom novelty support sureness kind",
}
QUERY_COLUMNS = {
    "collocates": "period collocate rank log_dice count documents term_uses collocate_uses",
    "concordance": "document date period sense left match right term position bloc",
    "curves": "period position low high uses documents",
    "senses": "sense label period uses share low high",
    "similarity": "period other similarity low high uses other_uses",
}
SMALL_OPTIONS = {"embedding": {"dim": 16}, "score": {"drift": "linear"}, "report": {"enabled": False}}


def find_missing_names(expected, actual):
    return sorted(set(expected.split()) - set(actual))


def find_missing_attributes(instance, names):
    return [name for name in names.split() if not hasattr(instance, name)]


@pytest.fixture(scope="module")
def study_run(corpus_file, tmp_path_factory):
    table = pl.read_csv(corpus_file).with_columns(bloc=pl.format("bloc{}", pl.row_index() % 2))
    return semshift.rank(table, tmp_path_factory.mktemp("study"), words=["shifter"], **SMALL_OPTIONS)


@pytest.mark.parametrize(("path", "expected"), SIGNATURES.items(), ids=SIGNATURES)
def test_callable_keeps_its_import_path_and_parameters(path, expected):
    parameters = [name for name in inspect.signature(pkgutil.resolve_name(path)).parameters if name != "self"]
    assert parameters[: len(expected.split())] == expected.split()


def test_rank_accepts_documented_keywords(corpus_file, tmp_path):
    options = {"data": "corpus", "tokenizer": "words", "seed": 1, "cache_dir": tmp_path / "cache", **SMALL_OPTIONS}
    options = dict.fromkeys(RANK_KEYWORDS.split()) | options
    run = semshift.rank(source=corpus_file, run_dir=tmp_path / "run", period=2, text_column="text", **options)
    assert run.trajectories.vectors.shape[1:] == (3, 16)


def test_invalid_input_raises_semshift_error(tmp_path):
    with pytest.raises(semshift.SemshiftError):
        semshift.load(tmp_path)


def test_results_keep_their_attributes(study_run):
    evidence = study_run.explain("shifter")
    assert find_missing_attributes(study_run, "ranking first_ranking unranked trajectories") == []
    assert find_missing_attributes(study_run.trajectories, "vectors mask") == []
    assert find_missing_attributes(evidence, "headline passages senses") == []
    assert find_missing_attributes(evidence.passages, "gained lost before after") == []
    assert find_missing_attributes(evidence.passages.after[0], "text") == []
    assert find_missing_attributes(evidence.senses[0], "label neighbours notes quotes") == []
    assert find_missing_attributes(study_run.plot_senses("shifter"), "figure table save") == []


def test_extension_classes_keep_their_attributes(study_run):
    material = study_run.material
    scorer_class = pkgutil.resolve_name("semshift.scoring.scorer:Scorer")
    assert find_missing_attributes(scorer_class, "curve_title objective takes_control") == []
    assert find_missing_attributes(material, "trajectories aligned corpus design encoder uses vectors") == []
    assert find_missing_attributes(material.design, "strata") == []
    assert find_missing_attributes(material.corpus, "tokens sentence_starts around") == []
    assert find_missing_attributes(material.encoder, "corpus compass settings") == []
    assert find_missing_attributes(material.uses([0]), "positions sentences") == []
    assert material.encoder.settings.options == {}


def test_baseline_modules_define_methods():
    package = pkgutil.resolve_name("semshift.evaluation.detectors")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    assert names and all(pkgutil.resolve_name(f"{package.__name__}.{name}:METHODS") for name in names)


@pytest.mark.parametrize("directory", PRESETS)
def test_presets_exist(directory):
    assert (
        find_missing_names(PRESETS[directory], (path.stem for path in (REPOSITORY_ROOT / directory).glob("*.yaml")))
        == []
    )


@pytest.mark.parametrize("subcommand", SUBCOMMAND_FLAGS)
def test_subcommand_keeps_its_flags(subcommand, capsys):
    with suppress(SystemExit):
        main([subcommand, "--help"])
    help_text = capsys.readouterr().out
    assert f"semshift {subcommand}" in help_text
    assert find_missing_names(SUBCOMMAND_FLAGS[subcommand], re.findall(r"--[\w-]+", help_text)) == []


@pytest.mark.parametrize("subcommand", OPTIONS)
def test_subcommand_keeps_its_options(subcommand, tmp_path):
    config = yaml.safe_load(run_command(subcommand, "--cfg", "job", cwd=tmp_path))
    for group, expected in OPTIONS[subcommand].items():
        assert find_missing_names(expected, config[group] if group else config) == [], group


def test_output_files_keep_their_columns(study_run, tmp_path):
    study_run.compare("bloc")
    study_run.save(tmp_path / "run")
    for name, expected in FILE_COLUMNS.items():
        read_table = pl.read_csv if name.endswith(".csv") else pl.read_parquet
        assert find_missing_names(expected, read_table(tmp_path / "run" / name).columns) == [], name


@pytest.mark.parametrize("method", QUERY_COLUMNS)
def test_query_keeps_its_columns(study_run, method):
    arguments = ["shifter", ["visitor"]] if method == "similarity" else ["shifter"]
    assert find_missing_names(QUERY_COLUMNS[method], getattr(study_run, method)(*arguments).columns) == []


@pytest.mark.parametrize("method", ["curves", "senses"])
def test_grouped_query_has_group_column(study_run, method):
    assert set(getattr(study_run, method)("shifter", by="bloc")["group"]) == {"bloc0", "bloc1"}


def test_read_keeps_its_columns(corpus_file):
    assert find_missing_names("document date period text words", semshift.read(corpus_file, period=2).columns) == []


def test_stability_task_keeps_its_columns(corpus_file, tmp_path):
    semshift.evaluate(semshift.rank(corpus_file, tmp_path, **SMALL_OPTIONS), "stability", seeds=[1])
    summary, ranks = (pl.read_csv(tmp_path / f"evaluation/{name}.csv") for name in ("stability", "stability_ranks"))
    expected = "shared_terms top_100_kept spearman spearman_top_100 significant q_lost q_gained"
    assert find_missing_names(expected, summary.columns) == []
    assert find_missing_names("best_rank worst_rank always_significant", ranks.columns) == []


def test_sense_encoder_keeps_its_columns(corpus_file, tmp_path):
    pytest.importorskip("transformers")
    encoder = {
        "name": "senses",
        "model": str(write_tiny_model(tmp_path / "model")),
        "top": 2,
        "uses": 20,
        "own_uses": 20,
    }
    semshift.rank(corpus_file, tmp_path / "run", encoder=encoder, words=["shifter"], **SMALL_OPTIONS)
    ranking, words = (pl.read_csv(tmp_path / "run" / name) for name in ("ranking.csv", "words.csv"))
    assert find_missing_names("sense_change uses_read first_rank", ranking.columns) == []
    assert find_missing_names("sense_change uses_read", words.columns) == []
