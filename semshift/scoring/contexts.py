"""Batched passes over the uses of many words, for their per-period means and their change statistics."""

from collections.abc import Callable, Sequence

import numpy as np

from semshift.corpus.groups import DocumentGroups
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import limit_blas_threads, map_in_threads
from semshift.scoring.centering import CenteredTrajectories
from semshift.scoring.change_features import ChangeFeatures, compute_change_features, compute_held_out_projections
from semshift.scoring.date_intervals import estimate_date_intervals
from semshift.scoring.material import Material
from semshift.scoring.permutation import compute_p_values, run_permutation_test
from semshift.stats.permutation import PermutationTestResult
from semshift.uses.sampling import Uses, split_into_batches


def map_use_batches[Result](
    material: Material, rows: np.ndarray, progress_label: str, process_batch: Callable[..., Result]
) -> list[Result]:
    """Sample and encode the uses of words in batches, and process the batches in threads.

    Args:
        material: The run's data.
        rows: The trajectory rows of the words.
        progress_label: The label of the progress bar.
        process_batch: A function of a batch's slice of `rows`, its uses and their embeddings.

    Returns:
        The result of each batch, in order.
    """
    period_counts = np.asarray(material.trajectories.counts)[rows]
    sample_sizes = np.minimum(period_counts, material.score_settings.uses_per_period).sum(1)

    # Initialize the cached properties here, so that the threads do not each compute them.
    _ = material.encoder, material.design

    def encode_and_process(batch: slice) -> Result:
        uses = material.uses(rows[batch])
        result = process_batch(batch, uses, material.vectors(uses))
        advance_progress(batch.stop - batch.start)
        return result

    with create_progress_bar(progress_label, len(rows)) as advance_progress, limit_blas_threads():
        results = list(map_in_threads(encode_and_process, split_into_batches(sample_sizes, period_counts.shape[1])))
    material.corpus.release_memory()
    return results


def concatenate_fields[Row: tuple](batches: Sequence[Row]) -> Row:
    """Concatenate named tuples of arrays, field by field."""
    return type(batches[0])(*map(np.concatenate, zip(*batches, strict=True)))


def compute_mean_contexts(uses: Uses, vectors: np.ndarray, word_count: int, period_count: int) -> CenteredTrajectories:
    """Compute each word's weighted mean use vector in each period, as centered trajectories."""
    pooling = uses.build_pooling_matrix(uses.words * period_count + uses.periods, word_count * period_count)
    weights = pooling.sum(1).reshape(word_count, period_count)
    means = (pooling @ vectors).reshape(word_count, period_count, -1) / np.maximum(weights, 1e-9)[..., None]
    return CenteredTrajectories.from_embeddings(means, weights)


def measure_batch(
    material: Material,
    uses: Uses,
    embeddings: np.ndarray,
    drift: np.ndarray,
    segments: np.ndarray,
    priors: np.ndarray,
    selected_segments: np.ndarray,
    candidate_confounders: list[DocumentGroups],
    seed: tuple[int, ...],
) -> tuple[PermutationTestResult, ChangeFeatures, np.ndarray]:
    """Return the permutation test's result, the change features and the date intervals for a batch of words.

    Args:
        material: The run's data.
        uses: The sampled uses of the words.
        embeddings: The embedding of each use, shape (use_count, dim).
        drift: The predicted drift, shape (word_count, period_count, dim).
        segments: The (start, end) rows of the candidate segments.
        priors: The weight of each contrast, shape (word_count, segment_count). A zero excludes the segment.
        selected_segments: The segment of each word's new use.
        candidate_confounders: The metadata columns that may explain a change.
        seed: The seed of the permutations.
    """
    design, settings = material.design, material.score_settings
    test_result = run_permutation_test(uses, embeddings, drift, segments, priors, settings, seed, design.strata)
    if design.document_clusters is not None:  # Only the p-value, because the other fields determine the score.
        p_values = compute_p_values(uses, embeddings, drift, segments, priors, settings, seed, design)
        test_result = test_result._replace(p_value=p_values)
    confounder_groups = [
        column.document_group_indices[design.first_documents[uses.units]] for column in candidate_confounders
    ]
    embeddings = embeddings - drift[uses.words, uses.periods]
    projections = compute_held_out_projections(uses, embeddings, selected_segments)
    features = compute_change_features(uses, embeddings, projections, confounder_groups, selected_segments, settings)
    return test_result, features, estimate_date_intervals(uses, projections, selected_segments, drift.shape[1], design)
