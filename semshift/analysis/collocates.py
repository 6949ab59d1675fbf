"""Collocates of a term in each period, scored by logDice."""

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.corpus.index import MASKED_TOKEN_ID, NUMBER_TERM, DatedCorpus
from semshift.errors import require
from semshift.uses.neighbours import gather_neighbours
from semshift.uses.sampling import Uses

DEFAULT_WINDOW, DEFAULT_TOP_COUNT, DEFAULT_MIN_COUNT = 5, 10, 3
_MAX_WINDOW = 50


def build_collocates_table(
    run: RunResults,
    term: str,
    window: int = DEFAULT_WINDOW,
    top: int | None = DEFAULT_TOP_COUNT,
    min_count: int = DEFAULT_MIN_COUNT,
) -> pl.DataFrame:
    """Build a table with one row for each period and collocate of `term`.

    A word that is among the `top` in any period has a row in every period, so that its time series is complete.
    `Run.collocates` describes the arguments and the columns.
    """
    require(1 <= window <= _MAX_WINDOW, f"window={window} must be from 1 to {_MAX_WINDOW} words.")
    require(min_count >= 1 and (top is None or top >= 1), f"top={top} and min_count={min_count} must be at least 1.")
    corpus, uses = run.material.corpus, run.get_population(term)
    cooccurrences = _count_cooccurrences(corpus, uses, window)
    word_ids = cooccurrences.filter(pl.col("count") >= min_count)["word"].unique().sort().to_numpy()
    vocabulary, period_count = corpus.words + corpus.surface_corpus.words, len(run.periods)
    period_indices = np.tile(np.arange(period_count), len(word_ids))
    grid = pl.DataFrame(
        {
            "word": np.repeat(word_ids, period_count),
            "period_index": period_indices,
            "collocate": pl.Series(
                [vocabulary[word_id] for word_id in word_ids for _ in range(period_count)], dtype=pl.String
            ),
            "period": pl.Series(run.periods)[period_indices],
            "term_uses": np.bincount(uses.periods, minlength=period_count)[period_indices],
            "collocate_uses": _count_surface_words(corpus)[word_ids].ravel(),
        }
    )
    table = grid.join(cooccurrences, on=["word", "period_index"], how="left", maintain_order="left").fill_null(0)
    dice = 2 * pl.col("count") / (pl.col("term_uses") + pl.col("collocate_uses"))
    table = table.with_columns(log_dice=pl.when(pl.col("count") > 0).then(14 + dice.log(2)).round(4))
    eligible_scores = pl.when(pl.col("count") >= min_count).then("log_dice")
    table = table.with_columns(
        rank=eligible_scores.rank("ordinal", descending=True).over("period_index").cast(pl.Int64)
    )
    if top is not None:
        table = table.filter(pl.col("rank").min().over("word") <= top)
    columns = "period", "collocate", "rank", "log_dice", "count", "documents", "term_uses", "collocate_uses"
    return table.sort("period_index", "rank", "word", nulls_last=True).select(columns)


def _count_cooccurrences(corpus: DatedCorpus, uses: Uses, window: int) -> pl.DataFrame:
    """Count, for each word and period, the uses that have the word within `window`, and their documents."""
    neighbour_ids = gather_neighbours(corpus, uses, window).reshape(len(uses), -1).astype(np.int64)
    use_indices, window_indices = np.nonzero(
        (neighbour_ids >= 0) & (neighbour_ids != corpus.word_ids.get(NUMBER_TERM, -1))
    )
    table = pl.DataFrame(
        {
            "word": neighbour_ids[use_indices, window_indices],
            "period_index": uses.periods[use_indices].astype(np.int64),
            "use": use_indices,
            "document": corpus.sentence_documents[uses.sentences][use_indices],
        }
    )
    counts = table.group_by("word", "period_index").agg(count=pl.n_unique("use"), documents=pl.n_unique("document"))
    return counts.cast(pl.Int64)


def _count_surface_words(corpus: DatedCorpus) -> np.ndarray:
    """Count each word in each period, including occurrences inside phrases, which the ranking's counts exclude.

    Returns:
        Counts of shape (word_count, period_count), indexed by the word IDs that `gather_neighbours` returns.
    """
    from semshift.corpus.kernels import count_tokens_by_period

    surface_corpus, period_count = corpus.surface_corpus, len(corpus.periods.labels)
    is_duplicate = corpus.tokens[corpus.sentence_starts[:-1]] == MASKED_TOKEN_ID
    sentence_periods = np.where(is_duplicate, -1, corpus.sentence_periods)
    counts = count_tokens_by_period(
        surface_corpus.tokens, corpus.sentence_starts, sentence_periods, (len(surface_corpus.word_counts), period_count)
    )
    word_ids = np.where(
        corpus.unigram_term_ids < 0, len(corpus.word_counts) + np.arange(len(counts)), corpus.unigram_term_ids
    )
    totals = np.zeros((len(corpus.word_counts) + len(counts), period_count), np.int64)
    np.add.at(totals, word_ids, counts)
    return totals
