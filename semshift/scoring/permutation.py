"""The permutation test, applied to the uses of several words."""

import numpy as np
from scipy import sparse

from semshift.corpus.permutation_design import PermutationDesign
from semshift.scoring.centering import compute_weighted_mean
from semshift.scoring.settings import ScoreSettings
from semshift.stats.change_points import build_step_shapes
from semshift.stats.permutation import PermutationTestResult, run_segment_permutation_test
from semshift.uses.sampling import Uses


def run_permutation_test(
    uses: Uses,
    embeddings: np.ndarray,
    drift: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    settings: ScoreSettings,
    seed: tuple[int, ...],
    strata: np.ndarray | None = None,
) -> PermutationTestResult:
    """Test each word's largest contrast between a segment and the other periods.

    Args:
        uses: The sampled uses of the words.
        embeddings: The embedding of each use, shape (use_count, dim).
        drift: The predicted drift, shape (word_count, period_count, dim), with a weighted mean of zero.
        segments: The (start, end) rows of the candidate segments.
        priors: The weight of each contrast, shape (word_count, segment_count). A zero excludes the segment.
        settings: The options of `score`, for the stopping rule.
        seed: The seed of the permutations.
        strata: The stratum of each unit. Labels are permuted only within a stratum.
    """
    starts = uses.document_offsets[:-1]
    keys = _compute_stratum_keys(uses, strata)
    return _test_pooled_uses(
        uses.document_pooling_matrix, keys, uses.periods[starts], embeddings, drift, segments, priors, settings, seed
    )


def compute_p_values(
    uses: Uses,
    embeddings: np.ndarray,
    drift: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    settings: ScoreSettings,
    seed: tuple[int, ...],
    design: PermutationDesign,
) -> np.ndarray:
    """Return each word's p-value from permuting the clusters of `design`. See `run_permutation_test`.

    A cluster that spans periods is permuted whole, and is dated at the mean period of its uses of the word.
    """
    if design.document_clusters is None:
        return run_permutation_test(uses, embeddings, drift, segments, priors, settings, seed, design.strata).p_value
    starts = uses.document_offsets[:-1]
    keys, stratum_indices = np.unique(_compute_stratum_keys(uses, design.strata), return_inverse=True)
    cells, cell_indices = np.unique(
        (stratum_indices << 32) + design.get_clusters(uses.units[starts]), return_inverse=True
    )
    keys, pooling = keys[cells >> 32], uses.build_pooling_matrix(cell_indices[uses.document_group_indices], len(cells))
    periods = np.rint(pooling @ uses.periods / pooling.sum(1)).astype(int)
    # As within a unit, a cluster's weight is the root of its total, so that no prolific author dominates.
    pooling = sparse.diags_array(pooling.sum(1) ** -0.5) @ pooling

    period_weights = np.zeros(drift.shape[:2], np.float32)
    np.add.at(period_weights, (keys >> 32, periods), pooling.sum(1))
    drift = drift - compute_weighted_mean(drift, period_weights)[:, None]
    is_attested = (period_weights > 0).astype(np.float32)
    inside_counts = is_attested @ build_step_shapes(segments, drift.shape[1]).T
    priors = priors * ((inside_counts > 0) & (inside_counts < is_attested.sum(1, keepdims=True)))
    return _test_pooled_uses(pooling, keys, periods, embeddings, drift, segments, priors, settings, seed).p_value


def _compute_stratum_keys(uses: Uses, strata: np.ndarray | None) -> np.ndarray:
    """Return a key for each (word, unit) group, with the word in the high 32 bits and the stratum in the low."""
    starts = uses.document_offsets[:-1]
    return (uses.words[starts] << 32) + (0 if strata is None else strata[uses.units[starts]])


def _test_pooled_uses(
    pooling: sparse.csr_array,
    keys: np.ndarray,
    periods: np.ndarray,
    embeddings: np.ndarray,
    drift: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    settings: ScoreSettings,
    seed: tuple[int, ...],
) -> PermutationTestResult:
    """Permute the `periods` of the rows of `pooling`, among the rows with equal `keys`."""
    if (np.diff(keys) < 0).any():
        order = np.argsort(keys, kind="stable")
        pooling, keys, periods = pooling[order], keys[order], periods[order]
    word_offsets = np.searchsorted(keys >> 32, np.arange(len(drift) + 1))
    # A row is swapped only with rows at or after its `stratum_starts` entry.
    stratum_starts = (
        np.maximum.accumulate(np.arange(len(keys)) * (np.diff(keys, prepend=-1) != 0)) - word_offsets[keys >> 32]
    )
    stopping_rule = settings.first_permutations, settings.most_permutations, settings.enough_exceeding, settings.sure
    arrays = pooling @ embeddings, pooling.sum(1), periods.astype(np.int32), word_offsets, stratum_starts
    return run_segment_permutation_test(*arrays, drift, segments, priors, stopping_rule, seed)
