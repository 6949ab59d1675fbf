"""`task=analogy`: find the word that corresponds, in one period, to a given word in another."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.corpus.readers.gold_files import AnalogyQuestion, read_analogies
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.trajectories import Trajectories, cosine, unit
from semshift.errors import SemshiftError, require
from semshift.evaluation.result import EvaluationJob, EvaluationResult, aggregate_over_seeds
from semshift.evaluation.settings import TaskCapabilities
from semshift.evaluation.variants import iterate_embedding_variants
from semshift.registry import declare_capabilities
from semshift.reporting.plots import charts
from semshift.runtime.simd import compile_kernel
from semshift.stats.ranking_metrics import compute_analogy_metrics

CANDIDATE_BLOCK_SIZE = 2048
TIE_TOLERANCE = np.float32(2e-6)  # Cosines this close differ only by rounding.


def compute_analogy_ranks(trajectories: Trajectories, questions: np.ndarray, pairwise: bool = False) -> np.ndarray:
    """Rank each question's answer among the words of its target period.

    Args:
        trajectories: The period vectors.
        questions: Rows of (word, period, answer, period) indices, with -1 for an unknown word or period.
        pairwise: Whether the periods have separate spaces, so that each query is mapped by least squares.

    Returns:
        One-based ranks, with infinity for a question that cannot be answered.
    """
    ranks = np.full(len(questions), np.inf)
    words, source_periods, answers, target_periods = questions.T
    is_answerable = (
        (questions >= 0).all(1) & trajectories.mask[words, source_periods] & trajectories.mask[answers, target_periods]
    )
    for target_period in np.unique(target_periods[is_answerable]):
        question_indices = np.flatnonzero(is_answerable & (target_periods == target_period))
        queries = trajectories.vectors[words[question_indices], source_periods[question_indices]]
        if pairwise:
            _map_to_target_period(trajectories, queries, source_periods[question_indices], target_period)
        _, unique_indices, inverse_indices = np.unique(
            questions[question_indices, :3], axis=0, return_index=True, return_inverse=True
        )
        ranks[question_indices] = _rank_answers(
            trajectories, unit(queries[unique_indices]), answers[question_indices[unique_indices]], target_period
        )[inverse_indices.ravel()]
    return ranks


def _rank_answers(
    trajectories: Trajectories, queries: np.ndarray, answers: np.ndarray, target_period: int
) -> np.ndarray:
    """Rank the answers, with the average rank for ties. Candidates are split into blocks that fit the CPU cache."""
    answer_cosines, ranks = cosine(queries, trajectories.vectors[answers, target_period]), np.full(len(queries), 0.5)
    candidate_rows = np.flatnonzero(trajectories.mask[:, target_period])
    for candidate_block in np.array_split(candidate_rows, len(candidate_rows) // CANDIDATE_BLOCK_SIZE + 1):
        _count_higher_candidates(
            queries @ unit(trajectories.vectors[candidate_block, target_period]).T, answer_cosines, ranks
        )
    return ranks


@compile_kernel
def _count_higher_candidates(cosines: np.ndarray, answer_cosines: np.ndarray, ranks: np.ndarray) -> None:
    for question_index in range(len(answer_cosines)):
        row, lower_bound, upper_bound, half_rank_count = (
            cosines[question_index],
            answer_cosines[question_index] - TIE_TOLERANCE,
            answer_cosines[question_index] + TIE_TOLERANCE,
            0,
        )
        for candidate_index in range(len(row)):
            half_rank_count += (row[candidate_index] >= lower_bound) + (row[candidate_index] > upper_bound)
        ranks[question_index] += half_rank_count / 2


def _map_to_target_period(
    trajectories: Trajectories, queries: np.ndarray, source_periods: np.ndarray, target_period: int
) -> None:
    from semshift.embeddings.methods.tw2v import align_by_least_squares

    for source_period in set(source_periods.tolist()) - {target_period}:
        shared_mask = trajectories.mask[:, source_period] & trajectories.mask[:, target_period]
        queries[source_periods == source_period] = align_by_least_squares(
            queries[source_periods == source_period],
            trajectories.vectors[shared_mask, source_period],
            trajectories.vectors[shared_mask, target_period],
        )


def encode_questions(run: RunResults, trajectories: Trajectories, questions: list[AnalogyQuestion]) -> np.ndarray:
    """Convert `questions` to rows of (word, period, answer, period) indices, with -1 for unknown values."""
    period_indices: dict[str, int] = defaultdict(lambda: -1)
    for label in {label for question in questions for label in (question.period, question.answer_period)}:
        with suppress(SemshiftError):
            period_indices[label] = run.get_period_index(label)
    words = {word for question in questions for word in (question.word, question.answer)}
    word_rows = {word: trajectories.index.get(run.normalize_term(word), -1) for word in words}
    return np.array(
        [
            (
                word_rows[analogy.word],
                period_indices[analogy.period],
                word_rows[analogy.answer],
                period_indices[analogy.answer_period],
            )
            for analogy in questions
        ]
    )


def _load_trajectories(job: EvaluationJob, settings: EmbeddingSettings, seed: int) -> Trajectories:
    run, unaligned_method = job.run, settings.capabilities.unaligned_method
    if not unaligned_method and (settings, seed) == (run.settings.embedding, run.settings.seed):
        return run.aligned_trajectories
    from semshift.embeddings.embed import embed_corpus
    from semshift.embeddings.training import TrainingContext

    if run.corpus is None:
        raise SemshiftError("Other embeddings or seeds need text, but this run has only vectors.")
    settings = replace(settings, name=unaligned_method) if unaligned_method else settings
    return Trajectories.from_directory(embed_corpus(TrainingContext(run.corpus, settings, seed, job.cache)))


@declare_capabilities(TaskCapabilities(options=("path", "embeddings", "embedding")))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Evaluate each embedding variant on the analogies in `task.path`, by group and by distance in periods."""
    questions = read_analogies(job.input_path)
    is_static = np.array([question.word == question.answer for question in questions])
    categories = np.array([question.category for question in questions])
    group_masks = {"all": np.ones(len(questions), bool), "static": is_static, "dynamic": ~is_static}
    group_masks |= {f"category: {name}": categories == name for name in dict.fromkeys(categories.tolist()) if name}
    rows, depth_rows = [], []
    for settings, seed in iterate_embedding_variants(job):
        trajectories = _load_trajectories(job, settings, seed)
        encoded_questions = encode_questions(job.run, trajectories, questions)
        is_pairwise = settings.capabilities.unaligned_method is not None
        ranks = compute_analogy_ranks(trajectories, encoded_questions, pairwise=is_pairwise)
        is_answered = np.isfinite(ranks)
        require(
            is_answered.any(),
            f"{job.input_path}: no question has both its words in its periods "
            f"({trajectories.periods[0]} to {trajectories.periods[-1]}).",
        )
        for group, group_mask in group_masks.items():
            metrics_with_misses = {
                f"{name}_with_misses": value for name, value in compute_analogy_metrics(ranks[group_mask]).items()
            }
            counts = {
                "questions": int(group_mask.sum()),
                "coverage": is_answered[group_mask].mean() if group_mask.any() else None,
            }
            rows.append(
                {
                    "embedding": settings.name,
                    "group": group,
                    **counts,
                    **compute_analogy_metrics(ranks[group_mask & is_answered]),
                    **metrics_with_misses,
                }
            )
        depths = np.abs(encoded_questions[:, 1] - encoded_questions[:, 3])
        for depth in np.unique(depths[is_answered]).tolist():
            depth_rows.append(
                {
                    "embedding": settings.name,
                    "depth": depth,
                    **compute_analogy_metrics(ranks[is_answered & (depths == depth)]),
                }
            )

    table = (
        aggregate_over_seeds(rows, "embedding", "group")
        .cast({"questions": pl.Int64})
        .drop("questions_sd", "coverage_sd", strict=False)
    )
    summary: dict[str, Any] = {row["group"]: row for row in table.head(3).to_dicts()}
    summary |= {"coverage": summary["all"]["coverage"], "mrr": summary["all"]["mrr"]}
    summary["by_depth"] = aggregate_over_seeds(depth_rows, "embedding", "depth").to_dicts()
    plot = charts.plot_lines(
        summary["by_depth"],
        ("depth", "Periods apart"),
        ("mp_at_1", "MP@1 (share of questions)"),
        "embedding",
        "MP@1 by the number of periods between the words",
    )
    display_columns = [
        name for name in table.columns if not name.startswith("mp_") or not ("misses" in name or name.endswith("_sd"))
    ]
    return EvaluationResult(table, summary, {"accuracy_by_depth": plot}, display_columns)
