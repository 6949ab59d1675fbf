"""Finds the rows that are segments of one text, by their ids or else by the similarity of adjacent rows."""

import numpy as np
import polars as pl
from scipy import sparse

from semshift.corpus.index import MASKED_TOKEN_ID
from semshift.corpus.preprocessing.settings import TermSettings
from semshift.corpus.preprocessing.vocabulary_builder import VocabularyBuilder

_SAMPLE_ROWS, _SAMPLE_TOKENS, _MIN_PAIR_COUNT = 40_000, 2_000_000, 50
_MIN_UNITS_PER_PERIOD = 5  # on average
# The median length above which rows are whole texts: if they are only numbered, and if each has a name of its own.
_MAX_PIECE_TOKENS, _MAX_NAMED_PIECE_TOKENS = 500, 100


def infer_document_units(builder: VocabularyBuilder) -> np.ndarray:
    """Return a unit id for each row, equal for rows that share an id. A unit lies within one period."""
    corpus = builder.corpus
    rows = corpus.documents.with_columns(period=corpus.periods.document_periods).with_row_index("row")
    unit_ids = rows.select(pl.col("row").first().over("id", "period")).to_series().to_numpy()
    if (unit_count := len(np.unique(unit_ids))) < len(unit_ids):
        builder.notes.append(f"Rows that share an id are one document: {len(unit_ids):,} rows make {unit_count:,}.")
    return unit_ids


def cluster_pieces(builder: VocabularyBuilder, unit_ids: np.ndarray, settings: TermSettings) -> np.ndarray | None:
    """Return a cluster id for each row, equal within a run of pieces of one text, or None if rows are not pieces."""
    corpus, unit_count = builder.corpus, len(np.unique(unit_ids))
    is_numbered = corpus.documents["id"].str.contains(r"(^|:)\d+$").all()
    max_tokens = _MAX_PIECE_TOKENS if is_numbered else _MAX_NAMED_PIECE_TOKENS
    has_shared_ids, has_long_rows = 2 * unit_count < len(unit_ids), np.median(corpus.document_token_counts) > max_tokens
    if has_shared_ids or has_long_rows or unit_count <= _MIN_PAIR_COUNT:
        return None
    rows = corpus.documents.with_columns(period=corpus.periods.document_periods)
    # The segments of one text are consecutive, and have the same date.
    run_ids = rows.select(pl.struct("date", "period").rle_id()).to_series().to_numpy()
    unit_length = _estimate_unit_length(
        builder, np.where(corpus.periods.document_periods >= 0, run_ids.astype(np.int64), -1), settings
    )
    if unit_length == 1:
        return None
    run_starts = np.searchsorted(run_ids, run_ids)
    block_starts = run_starts + (np.arange(len(run_ids)) - run_starts) // unit_length * unit_length
    return block_starts[unit_ids]


def _estimate_unit_length(builder: VocabularyBuilder, run_ids: np.ndarray, settings: TermSettings) -> int:
    """Return the number of rows over which most of the similarity between rows decays, or 1 if there is none."""
    rows, tfidf_vectors = _sample_tfidf_vectors(builder, run_ids)
    periods = builder.corpus.periods.document_periods[rows]

    def compute_mean_similarity(left_indices: np.ndarray, right_indices: np.ndarray) -> float:
        return (
            float((tfidf_vectors[left_indices] * tfidf_vectors[right_indices]).sum() / len(left_indices))
            if len(left_indices) >= _MIN_PAIR_COUNT
            else 0.0
        )

    def compute_lag_similarity(lag: int) -> float:
        left_indices = np.flatnonzero((rows[lag:] - rows[:-lag] == lag) & (run_ids[rows[lag:]] == run_ids[rows[:-lag]]))
        return compute_mean_similarity(left_indices, left_indices + lag)

    shuffled_indices = np.lexsort((np.random.default_rng(0).random(len(rows)), periods))
    baseline_similarity, adjacent_similarity = (
        compute_mean_similarity(shuffled_indices[:-1], shuffled_indices[1:]),
        compute_lag_similarity(1),
    )
    if adjacent_similarity <= settings.kinship * baseline_similarity:
        return 1
    lag = 2
    while (
        lag < len(rows)
        and compute_lag_similarity(lag) - baseline_similarity > (adjacent_similarity - baseline_similarity) / 10
    ):
        lag *= 2
    return max(min(2 * lag, len(run_ids) // (_MIN_UNITS_PER_PERIOD * len(builder.corpus.periods.labels))), 1)


def _sample_tfidf_vectors(builder: VocabularyBuilder, run_ids: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Sample blocks of rows across the corpus, and return the rows with their L2-normalized tf-idf vectors."""
    corpus = builder.corpus
    row_offsets = corpus.sentence_starts[corpus.document_starts]
    stride = max(len(run_ids) // _SAMPLE_ROWS, len(builder.tokens) // _SAMPLE_TOKENS) + 1
    block_length = max(len(run_ids) // (10 * stride), 1)
    rows = np.flatnonzero((np.arange(len(run_ids)) // block_length % stride == 0) & (run_ids >= 0))
    tokens = np.concatenate(
        [builder.tokens[:0], *(builder.tokens[row_offsets[row] : row_offsets[row + 1]] for row in rows)]
    )
    row_indices, is_unmasked = np.repeat(np.arange(len(rows)), np.diff(row_offsets)[rows]), tokens != MASKED_TOKEN_ID
    tfidf_vectors = sparse.csr_array(
        (np.ones(is_unmasked.sum(), np.float32), (row_indices[is_unmasked], tokens[is_unmasked])),
        (len(rows), len(builder.words)),
    )
    tfidf_vectors.data = np.log(len(rows) / np.bincount(tfidf_vectors.indices)[tfidf_vectors.indices])
    norms = np.sqrt((tfidf_vectors * tfidf_vectors).sum(1))
    return rows, sparse.diags_array(1 / np.maximum(norms, 1e-9)) @ tfidf_vectors
