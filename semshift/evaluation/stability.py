"""`task=stability`: ranks the run's stored corpus again with other seeds and period lengths, and reports what holds."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.config import Settings
from semshift.corpus.index import DatedCorpus, TermCorpus
from semshift.corpus.periods import PeriodAssignment, assign_periods
from semshift.corpus.preprocessing.vocabulary import build_vocabulary
from semshift.embeddings.embed import embed_corpus
from semshift.embeddings.training import TrainingContext
from semshift.errors import SemshiftError, require
from semshift.evaluation.result import EvaluationJob, EvaluationResult
from semshift.evaluation.settings import TaskCapabilities
from semshift.pipeline.screen_terms import compute_scores
from semshift.registry import declare_capabilities
from semshift.runtime.progress import log_info
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL, build_ranking_table
from semshift.storage.atomic import TEMPORARY_PREFIX
from semshift.storage.csv_export import write_csv

TOP_TERM_COUNT, DEFAULT_SEED_COUNT = 100, 3


@dataclass
class Replicate:
    """A variant of the run that differs in one setting.

    Attributes:
        name: The label of the setting, such as `seed=1`.
        settings: The variant's settings.
        periods: The period assignment, if it differs from the run's.
    """

    name: str
    settings: Settings
    periods: PeriodAssignment | None = None


@declare_capabilities(TaskCapabilities(options=("periods",)))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Rank the corpus with other seeds and period lengths, and compare each ranking with the run's."""
    run, original_ranking = job.run, job.run.first_ranking
    require(
        run.store.is_reproducible,
        f"{run.directory} was scored by an earlier release, which cannot be repeated. Train it again.",
    )
    replicates = _create_seed_replicates(job) + _create_period_replicates(job)
    require(
        replicates, "task.seeds and task.periods name nothing but the run's own. Give other seeds or period lengths."
    )
    rankings = {}
    for replicate_number, replicate in enumerate(replicates, 1):
        log_info(f"Repeat {replicate_number} of {len(replicates)}: {replicate.name}")
        rankings[replicate.name] = _rank_replicate(job, replicate)

    table = pl.DataFrame(
        [{"repeat": name, **compute_ranking_agreement(original_ranking, ranking)} for name, ranking in rankings.items()]
    )
    ranks, output_path = (
        build_term_ranks_table(original_ranking, rankings),
        run.directory / "evaluation" / "stability_ranks.csv",
    )
    write_csv(output_path, ranks)
    summary: dict[str, Any] = {"always_in_top_100": int((ranks["worst_rank"] <= TOP_TERM_COUNT).sum())}
    notes = [
        f"{summary['always_in_top_100']} of the top {min(TOP_TERM_COUNT, len(ranks))} terms stay there in every repeat."
    ]
    if significant_count := (original_ranking["q_value"] <= SIGNIFICANCE_LEVEL).sum():
        summary["always_significant"] = ranks["always_significant"].sum()
        notes.append(
            f"{summary['always_significant']:,} of the {significant_count:,} "
            f"with q ≤ {SIGNIFICANCE_LEVEL} always have it."
        )
    if not run.corpus:
        notes.append("The vectors were given, so a seed changes only the sequence model, if the score has one.")
    return EvaluationResult(table, summary | {"notes": [*notes, f"Each term's ranks: {output_path}"]})


def _create_seed_replicates(job: EvaluationJob) -> list[Replicate]:
    settings, seeds = job.run.settings, job.task.seeds
    if seeds is None:
        seeds = [(settings.seed + offset) % 2**32 for offset in range(1, DEFAULT_SEED_COUNT + 1)]
    other_seeds = [seed for seed in dict.fromkeys(seeds) if seed != settings.seed]
    return [Replicate(f"seed={seed}", replace(settings, seed=seed)) for seed in other_seeds]


def _create_period_replicates(job: EvaluationJob) -> list[Replicate]:
    """Create a replicate for each of `task.periods`, validating all of them before any training."""
    run, replicates = job.run, []
    for period_length in dict.fromkeys(map(str, job.task.periods or [])):
        require(run.corpus and run.is_dated, "task.periods needs text with dates, which this run does not have.")
        try:
            period = int(period_length) if period_length.isdecimal() else period_length
            data_settings = replace(run.settings.data, period=period, boundaries=None, equal_periods=None)
            settings = replace(run.settings, data=data_settings)
            periods = _reassign_periods(run, settings)
        except SemshiftError as error:
            raise SemshiftError(f"task.periods has {period_length}. {error}") from None
        if not np.array_equal(periods.document_periods, run.material.corpus.periods.document_periods):
            replicates.append(Replicate(f"period={period_length}", settings, periods))
    return replicates


def _reassign_periods(run: RunResults, settings: Settings) -> PeriodAssignment:
    """Assign new periods to the documents that the run included, and to no others."""
    corpus = run.material.corpus
    document_periods = np.array(corpus.periods.document_periods)
    is_included = document_periods >= 0
    dates = corpus.documents["date"].filter(is_included).to_list()
    periods = assign_periods(dates, corpus.document_token_counts[is_included], settings.data, run.directory)
    if settings.needs_model:
        settings.model.get_input_period_count(len(periods.labels))
    document_periods[is_included] = periods.document_periods
    return replace(periods, document_periods=document_periods)


def _rank_replicate(job: EvaluationJob, replicate: Replicate) -> pl.DataFrame:
    settings, directories = replace(replicate.settings, trainer=job.trainer), dict(job.run.material.directories)
    corpus = job.run.corpus
    if replicate.periods:
        # Phrases and spelling variants are detected by period, so the vocabulary is rebuilt too.
        corpus = DatedCorpus(directories["corpus"], replicate.periods)
        if settings.terms.enabled:
            directories["terms"] = build_vocabulary(corpus, settings.terms, job.cache)
            corpus = TermCorpus(corpus, directories["terms"])
    if corpus:
        directories["embeddings"] = embed_corpus(TrainingContext(corpus, settings.embedding, settings.seed, job.cache))
    material = replace(job.run.material, directories=directories)
    with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX) as temporary_directory:
        scores, _ = compute_scores(material, settings, Path(temporary_directory) / "last.ckpt")
    return build_ranking_table(scores, material.trajectories)


def compute_ranking_agreement(original_ranking: pl.DataFrame, replicate_ranking: pl.DataFrame) -> dict[str, Any]:
    """Compare two rankings over their shared terms. A top term that the replicate omits counts as lost."""
    joined_rankings = original_ranking.join(replicate_ranking, on="word", suffix="_again")
    metrics = {
        "shared_terms": pl.len(),
        "top_100_kept": (pl.max_horizontal("rank", "rank_again") <= TOP_TERM_COUNT).sum(),
        "spearman": pl.corr("score", "score_again", method="spearman").fill_nan(None),
        "spearman_top_100": pl.corr(
            *(pl.col(name).filter(pl.col("rank") <= TOP_TERM_COUNT) for name in ("score", "score_again")),
            method="spearman",
        ).fill_nan(None),
    }
    if original_ranking["q_value"].count():
        was_significant, is_significant = (
            pl.col("q_value") <= SIGNIFICANCE_LEVEL,
            pl.col("q_value_again") <= SIGNIFICANCE_LEVEL,
        )
        metrics |= {
            "significant": is_significant.sum(),
            "q_lost": (was_significant & ~is_significant).sum(),
            "q_gained": (~was_significant & is_significant).sum(),
        }
    return joined_rankings.select(**metrics).row(0, named=True)


def build_term_ranks_table(original_ranking: pl.DataFrame, rankings: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Tabulate each term's rank and q-value in every ranking. `worst_rank` is null if a replicate omits it."""
    table = original_ranking.select("word", "rank", "q_value")
    for name, ranking in rankings.items():
        replicate_columns = ranking.select("word", pl.col("rank", "q_value").name.suffix(f" {name}"))
        table = table.join(replicate_columns, on="word", how="left", maintain_order="left")
    ranks, q_values = pl.selectors.starts_with("rank"), pl.selectors.starts_with("q_value")
    is_significant = pl.all_horizontal((q_values <= SIGNIFICANCE_LEVEL).fill_null(False))
    return table.select(
        "word",
        ranks,
        q_values,
        best_rank=pl.min_horizontal(ranks),
        worst_rank=pl.when(pl.all_horizontal(ranks.is_not_null())).then(pl.max_horizontal(ranks)),
        always_significant=pl.when(pl.col("q_value").is_not_null()).then(is_significant),
    )
