"""The terms that are nearly absent and then common."""

import numpy as np
import polars as pl
from scipy.special import fdtri

from semshift.analysis.results import RunResults
from semshift.corpus.index import NUMBER_TERM
from semshift.errors import require
from semshift.stats.bootstrap import MIN_DOCUMENTS
from semshift.stats.rates import RateSteps

DEFAULT_MIN_GROWTH = 20.0


def select_frequent_terms(run: RunResults) -> tuple[np.ndarray, RateSteps]:
    """Return the ids of the terms with at least `score.min_uses` uses, and their totals around each change point."""
    corpus = run.material.corpus
    word_ids = np.flatnonzero(corpus.period_counts.sum(1) >= run.settings.score.min_uses)
    word_ids = word_ids[word_ids != corpus.word_ids.get(NUMBER_TERM, -1)]
    return word_ids, RateSteps.from_counts(corpus.period_counts[word_ids], corpus.period_token_counts)


def measure_burstiness(run: RunResults, word_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's number of units, and the factor by which clustering in them inflates a count's variance."""
    corpus, design, results = run.material.corpus, run.material.design, np.zeros((2, len(word_ids)))
    for index, word_id in enumerate(word_ids):
        units = design.sentence_units[corpus.get_sentence_indices(corpus.get_positions(word_id))]
        counts = np.unique_counts(units).counts
        results[:, index] = len(counts), max((counts**2).sum() / len(units) - len(units) / len(design.unit_periods), 1)
    return results[0].astype(int), results[1]


def build_new_words_table(run: RunResults, min_growth: float = DEFAULT_MIN_GROWTH) -> pl.DataFrame:
    """Build a table of the terms whose frequency grew `min_growth`-fold. `Run.find_new_words` describes it."""
    require(min_growth > 1, f"min_growth={min_growth} must be greater than 1.")
    word_ids, steps = select_frequent_terms(run)
    # Adding one earlier use bounds the growth of a term that was absent.
    growths = steps.later_counts / steps.later_tokens * steps.earlier_tokens / (steps.earlier_counts + 1)
    is_candidate = (growths >= min_growth) & (steps.later_counts >= run.settings.score.min_uses)
    rows = np.flatnonzero(is_candidate.any(1))
    points = np.where(is_candidate, steps.compute_log_likelihood_ratios(), -np.inf)[rows].argmax(1)
    earlier, later, growth = (x[rows, points] for x in (steps.earlier_counts, steps.later_counts, growths))
    unit_counts, dispersions = measure_burstiness(run, word_ids[rows])
    low, high = (growth * fdtri(2 * later / dispersions, 2 * (earlier / dispersions + 1), p) for p in (0.05, 0.95))
    table = pl.DataFrame(
        {
            "word": pl.Series([run.material.corpus.words[word_id] for word_id in word_ids[rows]], dtype=pl.String),
            "growth": growth,
            "low": low,
            "high": high,
            "change_period": pl.Series(run.periods)[points + 1],
            "earlier_count": earlier.astype(int),
            "count": later.astype(int),
            "per_million": 1e6 * later / steps.later_tokens[points],
        }
    )
    table = table.filter(unit_counts >= MIN_DOCUMENTS).sort("growth", "word", descending=[True, False])
    return table.with_columns(pl.col(pl.Float64).round(1))
