"""Lexical replacement: pairs in which one term rises, as the other falls, in the contexts that the other had."""

import numpy as np
import polars as pl

from semshift.analysis.new_words import measure_burstiness, select_frequent_terms
from semshift.analysis.results import RunResults
from semshift.embeddings.trajectories import unit
from semshift.errors import require
from semshift.stats.rates import RateSteps
from semshift.uses.sampling import find_uses

_MIN_RATE_RATIO = 1.5  # of a candidate's frequencies on the two sides of its change point
_MIN_LOG_LIKELIHOOD_RATIO = 8.0  # of a candidate's step, after the correction for burstiness
_MAX_CANDIDATES = 5000  # on each side
_SAMPLED_USES, _NEIGHBOUR_COUNT, _DRAW_COUNT, _BATCH_SIZE = 200, 5, 200, 250
# Unrelated words of one part of speech have a cosine of about 0.5, which this exponent makes negligible.
_SIMILARITY_EXPONENT = 8


def build_replacements_table(run: RunResults, top: int | None) -> pl.DataFrame:
    """Build a table of the `top` pairs. `Run.find_replacements` describes it."""
    require(top is None or top > 0, f"top={top} must be at least 1.")
    word_ids, steps = select_frequent_terms(run)
    evidence, dispersions = steps.compute_log_likelihood_ratios(), np.ones(len(word_ids))
    earlier_rates, later_rates = steps.earlier_counts / steps.earlier_tokens, steps.later_counts / steps.later_tokens
    is_large = np.maximum(earlier_rates, later_rates) >= _MIN_RATE_RATIO * np.minimum(earlier_rates, later_rates)
    evidence *= is_large
    rows = np.flatnonzero(np.abs(evidence).max(1) >= _MIN_LOG_LIKELIHOOD_RATIO)
    dispersions[rows] = measure_burstiness(run, word_ids[rows])[1]
    evidence /= dispersions[:, None]

    (old_rows, old_vectors), (new_rows, new_vectors) = (
        _embed_candidates(run, word_ids, sign * evidence, is_rising=sign > 0) for sign in (-1, 1)
    )
    similarities = old_vectors @ new_vectors.T - 2 * (old_rows[:, None] == new_rows)
    neighbours = np.argsort(-similarities, 1)[:, :_NEIGHBOUR_COUNT]
    similarity = np.take_along_axis(similarities, neighbours, 1).ravel()
    old, new = np.repeat(old_rows, neighbours.shape[1]), new_rows[neighbours.ravel()]
    # The pair's change point is the one that both terms support best.
    points = (np.maximum(-evidence[old], 0) * np.maximum(evidence[new], 0)).argmax(1)
    share, low, high = _estimate_transferred_shares(steps, dispersions, old, new, points)
    is_later = np.arange(len(run.periods)) > points[:, None]
    persistence = np.sqrt(
        _measure_coverage(run, word_ids[old], ~is_later) * _measure_coverage(run, word_ids[new], is_later)
    )
    words = pl.Series(run.material.corpus.words)
    table = pl.DataFrame(
        {
            "old_term": words[word_ids[old]],
            "new_term": words[word_ids[new]],
            "score": low * persistence * np.maximum(similarity, 0) ** _SIMILARITY_EXPONENT,
            "change_period": pl.Series(run.periods)[points + 1],
            "similarity": similarity.astype(float),
            "share": share,
            "low": low,
            "high": high,
        }
    )
    table = table.filter(pl.col("score") > 0).sort("score", descending=True, maintain_order=True)
    return table.with_columns(pl.col(pl.Float64).round_sig_figs(4))[:top]


def _embed_candidates(
    run: RunResults, word_ids: np.ndarray, evidence: np.ndarray, is_rising: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows with enough `evidence` of a step, and each one's mean context on its frequent side."""
    corpus, encoder, strengths = run.material.corpus, run.material.encoder, evidence.max(1)
    rows = np.argsort(-strengths, kind="stable")[:_MAX_CANDIDATES]
    rows, samples, vectors = rows[strengths[rows] >= _MIN_LOG_LIKELIHOOD_RATIO], [], []
    for row in rows:
        positions = corpus.get_positions(word_ids[row])
        periods = corpus.get_period_indices(positions)
        positions = positions[(periods >= 0) & ((periods > evidence[row].argmax()) == is_rising)]
        samples.append(positions[:: -(-len(positions) // _SAMPLED_USES)])
    for start in range(0, len(rows), _BATCH_SIZE):
        uses = find_uses(corpus, run.material.design, batch := samples[start : start + _BATCH_SIZE])
        vectors.append(uses.build_pooling_matrix(uses.words, len(batch)) @ encoder.encode(uses))
    # Without candidates, the dimension comes from one arbitrary use.
    empty = encoder.encode(find_uses(corpus, run.material.design, [corpus.get_positions(0)[:1]]))[:0]
    return rows, unit(np.concatenate([empty, *vectors]))


def _measure_coverage(run: RunResults, word_ids: np.ndarray, period_masks: np.ndarray) -> np.ndarray:
    """Return the effective proportion of the masked periods' text over which each term is spread.

    The holders of an annual office share their contexts, but none was ever the established term.
    """
    corpus = run.material.corpus
    counts, tokens = corpus.period_counts[word_ids] * period_masks.astype(float), corpus.period_token_counts
    return counts.sum(1) ** 2 / np.maximum((counts**2 / np.maximum(tokens, 1)).sum(1) * (period_masks @ tokens), 1e-9)


def _estimate_transferred_shares(
    steps: RateSteps, dispersions: np.ndarray, old: np.ndarray, new: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the lesser of the old term's loss and the new one's gain, relative to the greater of their frequencies.

    The bounds of the 90% interval are quantiles of draws from each rate's quasi-Poisson posterior.
    """
    rng = np.random.default_rng(0)

    def draw_rates(rows: np.ndarray, counts: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        draws = rng.gamma(counts[rows, points] / dispersions[rows] + 0.5, dispersions[rows], (_DRAW_COUNT, len(rows)))
        return np.vstack([counts[rows, points], draws]) / tokens[points]

    old_before, new_before = (draw_rates(rows, steps.earlier_counts, steps.earlier_tokens) for rows in (old, new))
    old_after, new_after = (draw_rates(rows, steps.later_counts, steps.later_tokens) for rows in (old, new))
    shares = np.minimum(old_before - old_after, new_after - new_before) / np.maximum(old_before, new_after).clip(1e-12)
    low, high = np.quantile(shares[1:], [0.05, 0.95], axis=0)
    return shares[0], np.minimum(low, shares[0]), np.maximum(high, shares[0])
