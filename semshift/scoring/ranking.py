"""Construction of the ranking table."""

import numpy as np
import polars as pl

from semshift.embeddings.trajectories import Trajectories
from semshift.errors import DivergenceError
from semshift.scoring.scorer import Scores
from semshift.stats.significance import compute_q_values

SIGNIFICANCE_LEVEL = 0.05  # The maximum q-value of a significant change.
_TEXT_COLUMNS = "word", "change_period", "kind", "first_seen", "change_earliest", "change_latest", "confounded_by"
_SHARE_COLUMNS = "new_share", "new_share_low", "new_share_high"


def compute_rank_intervals(scores: np.ndarray, bounds: np.ndarray | None) -> dict[str, np.ndarray | None]:
    """Compute the ranks that each score's lower and upper `bounds` would have among the other terms' scores."""
    if bounds is None:
        return dict.fromkeys(("rank_best", "rank_worst"))
    sorted_negated_scores = np.sort(-scores)
    return {
        "rank_best": np.searchsorted(sorted_negated_scores, -np.maximum(bounds[:, 1], scores)) + 1,
        "rank_worst": np.searchsorted(sorted_negated_scores, -np.minimum(bounds[:, 0], scores), "right"),
    }


def build_ranking_table(scores: Scores, trajectories: Trajectories) -> pl.DataFrame:
    """Build the ranking in descending order of score. Columns that the scorer does not provide are null."""
    if not np.isfinite(scores.score).all():
        raise DivergenceError("Some scores are NaN or infinite, so nothing was ranked. Lower model.rate.")

    def get_period_labels(period_indices: np.ndarray | None) -> list[str] | None:
        return (
            None if period_indices is None else [trajectories.periods[period_index] for period_index in period_indices]
        )

    p_values, counts = scores.p_value, scores.counts
    if counts is None and trajectories.counts is not None:
        counts = trajectories.counts[scores.rows].sum(1)
    earliest, latest = (None, None) if scores.interval is None else scores.interval.T
    share_columns = [None] * 3 if scores.new_share is None else scores.new_share.T.round(3)
    table = pl.DataFrame(
        {
            "word": [trajectories.words[row] for row in scores.rows],
            "score": scores.score,
            "error": scores.error,
            "count": counts,
            "change_period": get_period_labels(scores.segments[:, 0]),
            "p_value": p_values,
            "q_value": None if p_values is None else compute_q_values(p_values),
            "kind": scores.kind,
            **dict(zip(_SHARE_COLUMNS, share_columns, strict=True)),
            "first_seen": get_period_labels(scores.first_seen),
            "change_earliest": get_period_labels(earliest),
            "change_latest": get_period_labels(latest),
            **compute_rank_intervals(scores.score, scores.score_interval),
            "confounded_by": scores.confounder,
        }
    )
    rounded_columns = pl.col("score", "error", "p_value", "q_value", *_SHARE_COLUMNS).cast(pl.Float64).round_sig_figs(6)
    table = table[np.argsort(-scores.score, kind="stable")].with_columns(
        rounded_columns, pl.col(_TEXT_COLUMNS).cast(pl.String)
    )
    return table.with_row_index("rank", 1).cast(dict.fromkeys(("rank", "count", "rank_best", "rank_worst"), pl.Int64))


def build_factors_table(scores: Scores, trajectories: Trajectories) -> pl.DataFrame:
    """Build a table with each word and the factors of its score."""
    return pl.DataFrame({"word": [trajectories.words[row] for row in scores.rows], **scores.factors})
