"""The Python API, for notebooks and scripts."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypedDict, Unpack

import polars as pl

from semshift.config import (
    RANKING_GROUPS,
    Settings,
    build_config_layers,
    expand_group,
    split_callbacks,
    validate_config,
)
from semshift.corpus.input_kinds import InputKind
from semshift.corpus.tokenization import Tokenizer
from semshift.errors import require
from semshift.pipeline import jobs
from semshift.registry import INPUT_KINDS
from semshift.reporting.run import Run
from semshift.scoring.scorer import Scorer
from semshift.storage.cache import Cache
from semshift.uses.encoder import Encoder

if TYPE_CHECKING:
    from pytorch_lightning import Callback


class PandasFrame(Protocol):
    """A pandas data frame. pandas is not a dependency, so the type is structural."""

    def itertuples(self) -> Iterable[Any]: ...


type Source = str | Path | pl.DataFrame | pl.LazyFrame | PandasFrame | None
type Options = Mapping[str, Any] | None
type PresetOrOptions = str | Options
type Callbacks = str | Callback | Sequence[str | Callback | Mapping[str, Any]] | Options


class DataOptions(TypedDict, total=False):
    """The options of `data` that are also keyword arguments. `DataSettings` describes them."""

    reader: str | Callable[..., Iterable[Any]] | None
    text_column: str | None
    date_column: str | None
    id_column: str | None
    split_column: str | None
    dates: str | Path | None
    where: Mapping[str, Any] | None
    sheet: str | None
    encoding: str
    lemmas: bool
    date_order: Literal["day_first", "month_first"] | None
    date_origin: str | None
    period: int | Literal["quarter", "month"]
    start: int | None
    end: int | None
    boundaries: Iterable[int | str] | None
    equal_periods: int | None
    groups: Iterable[int | str] | None
    control: Iterable[str] | str | None
    unit: str | None
    aligned: bool
    allow_pickle: bool
    url: str


def rank(
    source: Source = None,
    run_dir: str | Path | None = None,
    *,
    data: PresetOrOptions | type[InputKind] = None,
    terms: Options = None,
    embedding: PresetOrOptions | Callable[..., Iterable[Any]] = None,
    encoder: PresetOrOptions | type[Encoder] = None,
    model: PresetOrOptions = None,
    score: PresetOrOptions | type[Scorer] = None,
    senses: Options = None,
    trainer: PresetOrOptions = None,
    callbacks: Callbacks = None,
    report: Options = None,
    logger: PresetOrOptions = None,
    words: str | Path | Iterable[str] | None = None,
    tokenizer: Tokenizer | str | None = None,
    seed: int = 0,
    cache_dir: str | Path | None = None,
    **data_options: Unpack[DataOptions],
) -> Run:
    """Rank the terms of a corpus by how much their meaning changed.

    The arguments from `data` to `logger` are the command line's option groups. Each takes a dict of its options.
    One with presets also takes a preset's name, alone or under the key "name".

    Args:
        source: A path or glob pattern, or a pandas or polars table. By default, the State of the Union addresses.
        run_dir: The run directory. An existing run in it is resumed. By default, a temporary directory that lasts as
            long as the returned object. `Run.save` copies it.
        data: The kind of input: "corpus", "usages", "vectors", "sotu", "ukwa", or a subclass of `InputKind`.
        terms: The preprocessing, such as `{"lemmas": "de"}`.
        embedding: The temporal embedding method: "twec" (the default), another name, or a function.
        encoder: "senses" to verify the candidates with a Transformer, "compass" for a job without a model, or a
            subclass of `Encoder`. The default is "senses" for text with the default scorer.
        model: The sequence model: "joint" (the default), "autoencoder", "predictor" or "transformer".
        score: The scorer: "change" (the default), "paper", "cosine", or a subclass of `Scorer`.
        senses: The options of sense induction.
        trainer: The options of Lightning's Trainer, or "cpu", "ddp" or "ddp_cpu".
        callbacks: A preset's name or a Lightning `Callback`, or a list or dict of those and of configs.
        report: The options of the HTML report, such as `{"enabled": False}`.
        logger: "local" (the default) or "wandb".
        words: Your own terms, or the path of a file that lists them. They are always tested and shown in detail.
        tokenizer: "words" (the default), "whitespace", or a function from a sentence to its tokens.
        seed: The random seed.
        cache_dir: The cache directory. By default, `$SEMSHIFT_CACHE` or the user's cache directory.
        **data_options: Options of `data`, such as `period=10` or `text_column="body"`.

    Returns:
        The finished run. Its `ranking` has one row for each term.

    Raises:
        SemshiftError: The input or an option is invalid, or `run_dir` holds a run with other settings.
    """
    data_group, frame, tokenize = _parse_input_arguments(source, data, tokenizer, data_options)
    _reject_groups(data_group, ["tuning"], "is for `semshift.tune`.")
    callback_configs, callback_instances = split_callbacks(callbacks)
    settings = _build_settings(
        data_group,
        words,
        seed,
        cache_dir,
        terms=terms,
        embedding=embedding,
        encoder=encoder,
        model=model,
        score=score,
        senses=senses,
        trainer=trainer,
        callbacks=callback_configs,
        report=report,
        logger=logger,
    )
    return _run_job(partial(jobs.run_ranking_job, callbacks=callback_instances), settings, run_dir, frame, tokenize)


def embed(
    source: Source = None,
    run_dir: str | Path | None = None,
    *,
    data: PresetOrOptions | type[InputKind] = None,
    terms: Options = None,
    embedding: PresetOrOptions | Callable[..., Iterable[Any]] = None,
    tokenizer: Tokenizer | str | None = None,
    seed: int = 0,
    cache_dir: str | Path | None = None,
    **data_options: Unpack[DataOptions],
) -> Run:
    """Train temporal embeddings without ranking, and write one word2vec file per period to `run_dir/vectors`.

    Args:
        source: A path or glob pattern, or a pandas or polars table. By default, the State of the Union addresses.
        run_dir: The run directory. By default, a temporary directory that lasts as long as the returned object.
        data: The kind of input, or a dict of the options of `data`, as for `rank`.
        terms: The preprocessing, such as `{"lemmas": "de"}`.
        embedding: The method's name or function, or a dict of options such as `{"name": "dw2v", "dim": 50}`.
        tokenizer: "words" (the default), "whitespace", or a function from a sentence to its tokens.
        seed: The random seed.
        cache_dir: The cache directory. By default, `$SEMSHIFT_CACHE` or the user's cache directory.
        **data_options: Options of `data`, such as `period=10`.

    Returns:
        A run that has `trajectories`, `neighbours` and `analogy`, and no ranking.
    """
    data_group, frame, tokenize = _parse_input_arguments(source, data, tokenizer, data_options)
    _reject_groups(data_group, [*RANKING_GROUPS, "words"], "is for `semshift.rank`: `semshift.embed` does not rank.")
    settings = _build_settings(data_group, None, seed, cache_dir, terms=terms, embedding=embedding)
    return _run_job(jobs.run_embedding_job, settings, run_dir, frame, tokenize)


def tune(
    source: str | Path | None,
    run_dir: str | Path,
    *,
    pairs: str | Path | None = None,
    unlabelled: str | Path | None = None,
    encoder: PresetOrOptions = None,
    tuning: Options = None,
    trainer: PresetOrOptions = None,
    callbacks: Callbacks = None,
    logger: PresetOrOptions = None,
    seed: int = 0,
    cache_dir: str | Path | None = None,
    **data_options: Unpack[DataOptions],
) -> pl.DataFrame:
    """Fine-tune or distil the sense encoder. To use the result, pass `encoder={"model": run_dir}` to `rank`.

    Args:
        source: The path of sense-tagged text, or None.
        run_dir: The output directory. An interrupted job in it is resumed.
        pairs: The path of labelled pairs of uses, with or instead of `source`.
        unlabelled: The path of text to distil on, with one paragraph on each line.
        encoder: The model to start from, such as `{"model": "FacebookAI/xlm-roberta-large"}`.
        tuning: The options of `tuning`, such as `{"epochs": 3}`. Its `teacher` selects distillation.
        trainer: The options of Lightning's Trainer, or a preset's name.
        callbacks: Lightning callbacks, as for `rank`.
        logger: "local" (the default) or "wandb", or a dict of options.
        seed: The random seed.
        cache_dir: The cache directory. By default, `$SEMSHIFT_CACHE` or the user's cache directory.
        **data_options: Options of `data`, such as `encoding="cp1252"`.

    Returns:
        The training history, with one row for each epoch.
    """
    from semshift.pipeline.finetune_encoder import run_finetuning

    callback_configs, callback_instances = split_callbacks(callbacks)
    data_group = {"name": "tagged", "path": source, "pairs": pairs, "unlabelled": unlabelled, **data_options}
    groups = {"encoder": encoder, "tuning": tuning, "trainer": trainer, "callbacks": callback_configs, "logger": logger}
    settings = _build_settings(data_group, None, seed, cache_dir, **groups)
    return pl.DataFrame(run_finetuning(settings, Path(run_dir).expanduser(), callbacks=callback_instances))


def read(
    source: Source = None,
    *,
    data: PresetOrOptions | type[InputKind] = None,
    tokenizer: Tokenizer | str | None = None,
    cache_dir: str | Path | None = None,
    **data_options: Unpack[DataOptions],
) -> pl.DataFrame:
    """Parse and tokenize a corpus as `rank` does, up to the detection of names and phrases.

    Args:
        source: A path or glob pattern, or a pandas or polars table. By default, the State of the Union addresses.
        data: The kind of input, or a dict of the options of `data`, as for `rank`.
        tokenizer: "words" (the default), "whitespace", or a function from a sentence to its tokens.
        cache_dir: The cache directory. By default, `$SEMSHIFT_CACHE` or the user's cache directory.
        **data_options: Options of `data`, such as `period=10`.

    Returns:
        One row for each sentence, with the columns `document`, `date`, `period`, `text` and `words`.
    """
    from semshift.corpus.loading import load_corpus
    from semshift.corpus.sentence_table import build_dated_sentence_table

    data_group, frame, tokenize = _parse_input_arguments(source, data, tokenizer, data_options)
    settings = validate_config(Settings, *build_config_layers(data=data_group), allow_import=True).data
    require(settings.is_text, f"semshift.read returns sentences, and data={settings.name} has no text.")
    return build_dated_sentence_table(load_corpus(settings, Cache(cache_dir), frame, tokenize))


def load(run_dir: str | Path) -> Run:
    """Open a stored run. Code that its settings name is never imported.

    Args:
        run_dir: The run directory.

    Returns:
        The run, as `rank` or `embed` returned it.
    """
    return Run(run_dir)


def evaluate(
    run: Run | str | Path,
    task: str | Callable[..., Any],
    *,
    path: str | Path | None = None,
    seeds: Iterable[int] | None = None,
    methods: Iterable[str | Callable[..., Any]] | None = None,
    over_i: bool | None = None,
    epochs: int | None = None,
    embeddings: Iterable[str | Callable[..., Any]] | None = None,
    embedding: Options = None,
    split: Literal["auto", "given", "document"] | None = None,
    plants: int | None = None,
    periods: Iterable[int | str] | None = None,
    logger: PresetOrOptions = None,
    trainer: PresetOrOptions = None,
    cache_dir: str | Path | None = None,
) -> dict[str, Any]:
    """Run an evaluation task, and write its result to the run's `evaluation` directory.

    The arguments from `path` to `periods` are the options of `task`. None selects an option's default.

    Args:
        run: A run, or its directory.
        task: "gold", "planted", "stability", "baselines", "synthetic", "analogy", "heldout", or a function.
        path: The file of gold labels or analogies.
        seeds: The seeds with which the task is repeated.
        methods: For "baselines" and "synthetic": the methods to compare. By default, all. For "gold": one
            function from a table of a word's uses to its score, which is evaluated instead of the ranking.
        over_i: For "baselines": repeat for every number of input periods.
        epochs: For "baselines" and "synthetic": the number of epochs of the sequence models.
        embeddings: For "analogy" and "heldout": the embedding methods to compare. By default, the run's.
        embedding: For "analogy" and "heldout": options that override those of each method.
        split: For "heldout": how the held-out text is selected.
        plants: For "planted": the number of planted changes.
        periods: For "stability": other values of `data.period`.
        logger: "local" (the default) or "wandb", or a dict of options.
        trainer: The options of Lightning's Trainer, or a preset's name.
        cache_dir: The cache directory. By default, the run's.

    Returns:
        The content of `evaluation/TASK.json`: the task's metrics, and the rows of its table under "table".
    """
    from semshift.evaluation.settings import EvaluationSettings
    from semshift.evaluation.tasks import run_task

    task_options = {
        "name": task,
        "path": path,
        "seeds": seeds,
        "methods": methods,
        "over_i": over_i,
        "epochs": epochs,
        "embeddings": embeddings,
        "embedding": embedding,
        "split": split,
        "plants": plants,
        "periods": periods,
    }
    task_group = {name: value for name, value in task_options.items() if value is not None}
    layers = build_config_layers(task=task_group, logger=logger, trainer=trainer)
    paths = {"run": str(run.directory if isinstance(run, Run) else run), "cache_dir": cache_dir and str(cache_dir)}
    return run_task(validate_config(EvaluationSettings, *layers, paths, allow_import=True)).summary


def _parse_input_arguments(
    source: Source, data: Any, tokenizer: Tokenizer | str | None, data_options: Mapping[str, Any]
) -> tuple[dict[str, Any], Any, Tokenizer | None]:
    """Return the options of `data`, and the two inputs that settings cannot store: a table and a function."""
    data_group = {"name": "sotu" if source is None else "corpus", **expand_group(data), **data_options}
    if isinstance(source, str | Path):
        data_group["path"], source = source, None
    require(
        source is None or hasattr(source, "collect_schema") or hasattr(source, "itertuples"),
        f"source must be a path, or a pandas or polars table, not {type(source).__name__}.",
    )
    if isinstance(tokenizer, str):
        data_group["tokenizer"], tokenizer = tokenizer, None
    return data_group, source, tokenizer


def _reject_groups(data_group: dict[str, Any], groups: list[str], reason: str) -> None:
    """Remove another function's keywords from `data_group`, and raise `SemshiftError` if one is set."""
    for group in groups:
        require(data_group.pop(group, None) is None, f"{group} {reason}")


def _build_settings(
    data_group: dict[str, Any],
    words: str | Path | Iterable[str] | None,
    seed: int,
    cache_dir: str | Path | None,
    **groups: Any,
) -> Settings:
    # The presets of `data` can select a scorer, in a defaults list that only Hydra reads.
    kind_name, score = data_group["name"], groups.get("score")
    if INPUT_KINDS.is_built_in(kind_name) and (preset := INPUT_KINDS.resolve(kind_name).score_preset):
        groups["score"] = {"name": preset, **expand_group(score)}
    if words is not None:
        words = str(words) if isinstance(words, str | Path) else list(map(str, words))
    top_level_options = {"words": words, "seed": seed, "cache_dir": cache_dir and str(cache_dir)}
    layers = build_config_layers(data=data_group, **groups)
    return validate_config(Settings, *layers, top_level_options, allow_import=True)


def _run_job(
    job: Callable[..., Run], settings: Settings, run_dir: str | Path | None, frame: Any, tokenizer: Tokenizer | None
) -> Run:
    if run_dir:
        return job(settings, Path(run_dir).expanduser(), frame, tokenizer)
    temporary_directory = tempfile.TemporaryDirectory(prefix="semshift-")
    run = job(settings, Path(temporary_directory.name), frame, tokenizer)
    run.temporary_directory = temporary_directory
    return run
