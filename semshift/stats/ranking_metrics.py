"""Ranking metrics. A higher score means more change, and ties are resolved without bias."""

import numpy as np
from scipy.stats import rankdata

RECALL_CUTOFFS = (5, 10, 50)


def compute_word_metrics(scores: np.ndarray) -> dict[str, np.ndarray]:
    """Compute each word's percentile rank, and its percent probability of the top k% under random tie-breaking."""
    tie_starts, tie_ends = rankdata(-scores, "min") - 1, rankdata(-scores, "max")
    recalls = {
        f"recall_at_{cutoff}": 100 * np.clip((cutoff * len(scores) // 100 - tie_starts) / (tie_ends - tie_starts), 0, 1)
        for cutoff in RECALL_CUTOFFS
    }
    return {"mean_rank": 100 * (tie_starts + tie_ends - 1) / 2 / len(scores), **recalls}


def compute_rank_metrics(scores: np.ndarray, changed_mask: np.ndarray) -> dict[str, float]:
    """Compute mu_r and Rec@k over the words in `changed_mask`. The result is empty if there are none."""
    return {
        name: float(values[changed_mask].mean())
        for name, values in compute_word_metrics(scores).items()
        if changed_mask.any()
    }


def compute_analogy_metrics(ranks: np.ndarray) -> dict[str, float | None]:
    """Compute MRR, truncated after rank 10, and MP@K from one-based ranks. A miss has an infinite rank."""
    query_metrics = {
        "mrr": np.where(ranks <= 10, 1 / ranks, 0),
        **{f"mp_at_{cutoff}": ranks <= cutoff for cutoff in (1, 3, 5, 10)},
    }
    return {name: float(values.mean()) if len(ranks) else None for name, values in query_metrics.items()}
