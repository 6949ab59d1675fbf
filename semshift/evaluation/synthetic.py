"""`task=synthetic`: interpolate test words toward other words, and measure whether the models detect it."""

from typing import Any

import numpy as np
from scipy.special import expit

from semshift.embeddings.trajectories import unit
from semshift.errors import require, require_choice
from semshift.evaluation.gold import load_gold_labels
from semshift.evaluation.protocol import EvaluationProtocol
from semshift.evaluation.result import EvaluationJob, EvaluationResult, aggregate_over_seeds
from semshift.evaluation.settings import TaskCapabilities
from semshift.models.settings import TASK_SPECS
from semshift.registry import declare_capabilities
from semshift.reporting.plots import charts
from semshift.stats.ranking_metrics import compute_rank_metrics

TARGET_SIMILARITIES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
DURATION_HALF_WIDTHS = {"Full": 6, "Half": 2, "OT": 1, "Quarter": 0}


def compute_source_weights(period_count: int, half_width: int) -> np.ndarray:
    """Compute the weight of a word's original vector in each period: the paper's 14-period sigmoid, rescaled.

    Args:
        period_count: The number of periods.
        half_width: Half the duration of the transition, in the paper's periods.
    """
    offsets = np.linspace(0, 13, period_count) - 7
    return np.where(np.abs(offsets) <= half_width + 1e-9, expit(-offsets), offsets < 0).astype(np.float32)


def sample_target_words(
    first_vectors: np.ndarray, source_indices: np.ndarray, similarity: float, rng: np.random.Generator
) -> np.ndarray:
    """Sample for each source a word whose first vector has a cosine in `(similarity - 0.1, similarity]` to it.

    Returns:
        The index of each target word, or -1 if no word is in that range.
    """
    first_vectors = unit(first_vectors)
    candidate_sets = (
        np.flatnonzero((similarity - 0.1 < cosines) & (cosines <= similarity))
        for cosines in first_vectors[source_indices] @ first_vectors.T
    )
    return np.array([rng.choice(candidates) if len(candidates) else -1 for candidates in candidate_sets])


@declare_capabilities(TaskCapabilities(options=("path", "methods", "epochs")))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Evaluate each sequence model on synthetic changes of every target similarity and duration."""
    has_gold = job.task.path or job.run.input_metadata["changed_words"]
    changed_words = {word for word, label in load_gold_labels(job).items() if label} if has_gold else set()
    model_names = job.task.methods or list(TASK_SPECS)
    for model_name in model_names:
        require_choice("task.methods", model_name, TASK_SPECS)
    rows, curve_rows = [], []
    for seed in job.seeds:
        protocol, rng = EvaluationProtocol.from_job(job, changed_words, seed), np.random.default_rng(seed)
        test_rows = protocol.fold.test[~protocol.changed_mask[protocol.fold.test]]
        vectors = protocol.vectors[test_rows]
        source_indices = rng.choice(len(test_rows), max(1, len(test_rows) // 20), replace=False)
        targets_by_similarity = {
            similarity: sample_target_words(vectors[:, 0], source_indices, similarity, rng)
            for similarity in TARGET_SIMILARITIES
        }
        for model_name in model_names:
            compute_errors = protocol.train_model(model_name)
            baseline_scores = np.nanmean(compute_errors(vectors), 1)
            for similarity, sampled_targets in targets_by_similarity.items():
                altered_indices, target_indices = (
                    source_indices[sampled_targets >= 0],
                    sampled_targets[sampled_targets >= 0],
                )
                for duration, half_width in DURATION_HALF_WIDTHS.items():
                    row: dict[str, Any] = {
                        "model": model_name,
                        "c": similarity,
                        "duration": duration,
                        "words": len(altered_indices),
                    }
                    if len(altered_indices):
                        source_weights = compute_source_weights(vectors.shape[1], half_width)
                        period_errors = compute_errors(
                            source_weights[:, None] * vectors[altered_indices]
                            + (1 - source_weights[:, None]) * vectors[target_indices]
                        )
                        scores = baseline_scores.copy()
                        scores[altered_indices] = np.nanmean(period_errors, 1)
                        row |= compute_rank_metrics(scores, np.isin(np.arange(len(test_rows)), altered_indices))
                        mean_cosines = 1 - period_errors.mean(0)
                        decoded_periods = np.flatnonzero(np.isfinite(mean_cosines))
                        row["curve_correlation"] = _compute_correlation(
                            mean_cosines[decoded_periods], source_weights[decoded_periods]
                        )
                        curve_rows += [
                            {
                                "model": model_name,
                                "c": similarity,
                                "duration": duration,
                                "period": int(period),
                                "cosine": float(mean_cosines[period]),
                            }
                            for period in decoded_periods
                        ]
                    rows.append(row)
    require(curve_rows, "No test word has another within a cosine of -0.1 to 0.5, so none can be altered.")
    table = aggregate_over_seeds(rows, "model", "c", "duration")
    curve_table = aggregate_over_seeds(curve_rows, "model", "c", "duration", "period")
    curve_table = curve_table.filter(c=curve_table["c"].max())
    plots = {
        "mean_rank_by_c": charts.plot_lines(
            table.to_dicts(),
            ("c", "Cosine to the target, c"),
            charts.MEAN_RANK_AXIS,
            "model",
            "mu_r by c and duration",
            "duration",
        ),
        "cosine_over_time": charts.plot_lines(
            curve_table.to_dicts(),
            ("period", "Period, from 0"),
            ("cosine", "Mean cosine"),
            "model",
            "Cosine of the altered words",
            "duration",
        ),
    }
    return EvaluationResult(table, {"test_words": len(test_rows)}, plots)


def _compute_correlation(left: np.ndarray, right: np.ndarray) -> float | None:
    return float(np.corrcoef(left, right)[0, 1]) if np.ptp(left) and np.ptp(right) else None
