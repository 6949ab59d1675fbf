"""`task=planted`: insert synthetic changes and decoys into the run's text, rank it again, and report detection."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from semshift.corpus.index import MASKED_TOKEN_ID, DatedCorpus, write_inverted_index
from semshift.embeddings.embed import embed_corpus
from semshift.embeddings.training import TrainingContext
from semshift.errors import SemshiftError, require
from semshift.evaluation.result import EvaluationJob, EvaluationResult, aggregate_over_seeds
from semshift.evaluation.settings import TaskCapabilities
from semshift.pipeline.screen_terms import compute_scores
from semshift.registry import declare_capabilities
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL, build_ranking_table
from semshift.storage.atomic import TEMPORARY_PREFIX
from semshift.storage.cache import Cache
from semshift.storage.writers import write_array

CHANGE_STRENGTHS = (0.1, 0.25, 0.5, 0.9)
FREQUENCY_BAND_COUNT = 3
# Rewriting the most frequent words would change every other word's contexts.
_MAX_RELATIVE_FREQUENCY = 1e-3


def plan_planted_changes(
    period_counts: np.ndarray, change_count: int, min_uses: int, rng: np.random.Generator
) -> pl.DataFrame:
    """Select pairs of words of similar frequency, and assign each a kind, a strength and a period.

    In a `change`, the two words swap the proportion `strength` of their uses from the period on, and only the first
    word is evaluated. A `frequency` decoy loses that proportion of its uses, and a `mixed` decoy swaps it in all
    periods.

    Args:
        period_counts: The counts of each word, shape (word_count, period_count).
        change_count: The maximum number of changes, divided among the frequency bands.
        min_uses: The value of `score.min_uses`.
        rng: The random generator.
    """
    total_counts, period_count = period_counts.sum(1), period_counts.shape[1]
    smaller_half_counts = np.minimum(
        period_counts[:, : period_count // 2].sum(1), period_counts[:, period_count // 2 :].sum(1)
    )
    eligible_ids = np.flatnonzero(
        (smaller_half_counts >= 2 * min_uses)
        & (total_counts <= max(_MAX_RELATIVE_FREQUENCY * total_counts.sum(), 20 * min_uses))
    )
    change_count = min(change_count, len(eligible_ids) // 15)
    require(
        change_count >= FREQUENCY_BAND_COUNT,
        f"Only {len(eligible_ids)} words are frequent enough to plant changes in. The corpus is too small.",
    )
    eligible_ids = eligible_ids[np.argsort(total_counts[eligible_ids], kind="stable")]
    pairs = eligible_ids[: len(eligible_ids) // 2 * 2].reshape(-1, 2)
    rows = []
    for band in np.split(pairs, [len(pairs) * 2 // 5, len(pairs) * 4 // 5]):
        label = f"{total_counts[band[0, 0]]}-{total_counts[band[-1, 1]]}"
        changes_per_band = change_count // FREQUENCY_BAND_COUNT
        for index, (word, partner) in enumerate(
            rng.permutation(band)[: changes_per_band + (changes_per_band + 1) // 2].tolist()
        ):
            kind = "change" if index < changes_per_band else ("frequency", "mixed")[index % 2]
            period = int(rng.integers(max(1, period_count // 4), period_count - max(1, period_count // 4) + 1))
            strength = CHANGE_STRENGTHS[-1 - index % len(CHANGE_STRENGTHS)] if kind == "change" else 0.5
            rows.append((word, partner, label, kind, strength, 0 if kind == "mixed" else period))
    return pl.DataFrame(rows, ["word", "partner", "uses", "kind", "strength", "period"], orient="row")


def apply_planted_changes(corpus: DatedCorpus, plan: pl.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Return a copy of the corpus's tokens with the swaps and deletions of `plan` applied."""
    tokens = np.array(corpus.tokens)
    for word, partner, _, kind, strength, period in plan.rows():
        for old_id, new_id in [(word, MASKED_TOKEN_ID)] if kind == "frequency" else [(word, partner), (partner, word)]:
            positions = corpus.get_positions(old_id)
            is_late = corpus.get_period_indices(positions) >= period
            tokens[positions[is_late & (rng.random(len(positions)) < strength)]] = new_id
    return tokens


def _rank_planted(job: EvaluationJob, tokens: np.ndarray, seed: int, temporary_directory: Path) -> pl.DataFrame:
    """Rank a copy of the run's corpus that has `tokens`, with the run's settings."""
    material = job.run.material
    directory_name = "terms" if "terms" in material.directories else "corpus"
    copied_directory = Path(shutil.copytree(material.directories[directory_name], temporary_directory / directory_name))
    write_array(copied_directory / "tokens.npy", tokens)
    write_array(
        copied_directory / "counts.npy",
        np.bincount(tokens[tokens != MASKED_TOKEN_ID], minlength=len(material.corpus.word_counts)),
    )
    write_inverted_index(copied_directory)
    directories = material.directories | {directory_name: copied_directory}
    settings = replace(job.run.settings, seed=seed, trainer=job.trainer)
    training_context = TrainingContext(
        replace(material, directories=directories).corpus,
        settings.embedding,
        seed,
        Cache(temporary_directory / "cache"),
    )
    planted_material = replace(material, directories=directories | {"embeddings": embed_corpus(training_context)})
    return build_ranking_table(
        compute_scores(planted_material, settings, temporary_directory / "last.ckpt")[0], planted_material.trajectories
    )


@declare_capabilities(TaskCapabilities(options=("plants",)))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Measure the detection rate of planted changes and decoys, by kind, frequency band and strength."""
    corpus = job.run.corpus
    if corpus is None:
        raise SemshiftError("task=planted needs text, but this run has only vectors. Try task=synthetic.")
    rows, average_precisions = [], []
    is_word = np.array([word not in corpus.term_kinds for word in corpus.words])
    for seed in job.seeds:
        rng = np.random.default_rng(seed)
        plan = plan_planted_changes(
            corpus.period_counts * is_word[:, None], job.task.plants, job.run.settings.score.min_uses, rng
        )
        with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX) as temporary_directory:
            ranking = _rank_planted(job, apply_planted_changes(corpus, plan, rng), seed, Path(temporary_directory))
        ranking = ranking.filter(~pl.col("word").is_in([corpus.words[index] for index in plan["partner"]]))
        period_indices = {label: index for index, label in enumerate(corpus.periods.labels)}
        planted_ranks = plan.with_columns(word=pl.Series([corpus.words[index] for index in plan["word"]])).join(
            ranking.with_row_index("rank_index"), on="word", how="left", maintain_order="left"
        )
        is_dated_correctly = (
            pl.col("change_period").replace_strict(period_indices, return_dtype=pl.Int64) - pl.col("period")
        ).abs() <= 1
        rows += (
            planted_ranks.group_by("kind", "uses", "strength", maintain_order=True)
            .agg(
                words=pl.len(),
                in_top_5=(pl.col("rank_index") < 0.05 * len(ranking)).fill_null(False).mean(),
                significant=(pl.col("q_value") <= SIGNIFICANCE_LEVEL).fill_null(False).mean()
                if ranking["q_value"].count()
                else None,
                dated_within_1=is_dated_correctly.fill_null(False).filter(pl.col("kind") == "change").mean(),
            )
            .to_dicts()
        )
        changed_mask = ranking["word"].is_in(planted_ranks.filter(kind="change")["word"].implode()).to_numpy()
        average_precisions.append(
            average_precision_score(changed_mask, ranking["score"]) if changed_mask.any() else 0.0
        )

    table = aggregate_over_seeds(rows, "kind", "uses", "strength").sort(
        "kind", pl.col("uses").str.extract(r"\d+", 0).cast(int), "strength"
    )
    required_strengths: dict[str, Any] = {}
    for (count_range,), band in table.filter(kind="change").group_by("uses", maintain_order=True):
        required_strengths[str(count_range)] = band.filter(pl.col("in_top_5") >= 0.5)["strength"].min()
    notes = [
        f"Words with {count_range} uses: "
        + (
            f"a change in {strength:.0%} of the uses reaches the top 5% at least half the time."
            if strength
            else "no strength tried reaches the top 5% half the time."
        )
        for count_range, strength in required_strengths.items()
    ]
    notes.append("Decoys keep their real history, so in real text some of them are rightly significant.")
    return EvaluationResult(
        table,
        {
            "average_precision": float(np.mean(average_precisions)),
            "strength_needed": required_strengths,
            "notes": notes,
        },
    )
