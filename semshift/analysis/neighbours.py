"""A word's nearest neighbours in each period, and a 2D projection of its trajectory among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semshift.corpus.disclosure import Disclosure
from semshift.embeddings.trajectories import Trajectories, unit
from semshift.storage.artifacts import release_mapped_pages

NEIGHBOUR_COUNT = 8
# Rare words have noisy vectors that can be close to any word, so only frequent words are candidates.
_MAX_CANDIDATES, _MIN_STABLE_COUNT, _MIN_CANDIDATES = 20_000, 15, 300


@dataclass
class Neighbourhood:
    """The nearest neighbours of one word, nearest first.

    Attributes:
        by_period: The neighbours in each period in which the word has a vector, by period label.
        before: The neighbours averaged over the periods before the change point.
        after: The neighbours averaged over the periods of the new use.
    """

    by_period: dict[str, list[str]]
    before: list[str]
    after: list[str]


def find_neighbourhoods(
    trajectories: Trajectories, row_indices: np.ndarray, side_masks: np.ndarray, disclosure: Disclosure
) -> list[Neighbourhood]:
    """Find the nearest neighbours of words in each period and on each side of their change points.

    The neighbours of a side have the highest weighted mean cosine over the side's periods.

    Args:
        trajectories: Word vectors that are aligned across periods.
        row_indices: The row of each word in `trajectories`.
        side_masks: The periods before and after each word's change point, shape (word_count, 2, period_count).
        disclosure: The filter on the words that may be listed.

    Returns:
        One neighbourhood for each of `row_indices`.
    """
    neighbours_by_period: list[dict[str, list[str]]] = [{} for _ in row_indices]
    candidates_by_period = [
        _select_candidate_rows(trajectories, period_index) for period_index in range(len(trajectories.periods))
    ]
    if disclosure.is_restricted:
        is_allowed = np.array(list(map(disclosure.allows_word, trajectories.words)))
        candidates_by_period = [candidate_rows[is_allowed[candidate_rows]] for candidate_rows in candidates_by_period]
    all_candidate_rows = np.unique(np.concatenate(candidates_by_period))
    cosine_sums = np.zeros((2, len(row_indices), len(all_candidate_rows)), np.float32)
    weights = trajectories.mask[row_indices] * (
        1 if trajectories.counts is None else np.sqrt(trajectories.counts[row_indices])
    )
    for period_index, (period_label, candidate_rows) in enumerate(
        zip(trajectories.periods, candidates_by_period, strict=True)
    ):
        present_indices, candidate_indices = (
            np.flatnonzero(trajectories.mask[row_indices, period_index]),
            np.searchsorted(all_candidate_rows, candidate_rows),
        )
        cosines = (
            unit(trajectories.vectors[row_indices[present_indices], period_index])
            @ unit(trajectories.vectors[candidate_rows, period_index]).T
        )
        release_mapped_pages(trajectories.vectors)
        for word_index, word_cosines in zip(present_indices, cosines, strict=True):
            neighbours_by_period[word_index][period_label] = _find_nearest_words(
                trajectories, word_cosines, candidate_rows, row_indices[word_index]
            )
            for side_index in np.flatnonzero(side_masks[word_index, :, period_index]):
                cosine_sums[side_index, word_index, candidate_indices] += (
                    weights[word_index, period_index] * word_cosines
                )
    pooled_neighbours = [
        [
            _find_nearest_words(
                trajectories, cosine_sum[cosine_sum != 0], all_candidate_rows[cosine_sum != 0], row_index
            )
            for cosine_sum, row_index in zip(side_sums, row_indices, strict=True)
        ]
        for side_sums in cosine_sums
    ]
    return [Neighbourhood(*fields) for fields in zip(neighbours_by_period, *pooled_neighbours, strict=True)]


def _select_candidate_rows(trajectories: Trajectories, period_index: int) -> np.ndarray:
    present_rows = trajectories.get_present_rows(period_index)
    if trajectories.counts is None:
        return present_rows
    stable_word_count = np.count_nonzero(trajectories.counts[present_rows, period_index] >= _MIN_STABLE_COUNT)
    return present_rows[: min(max(stable_word_count, _MIN_CANDIDATES), _MAX_CANDIDATES)]


def _find_nearest_words(
    trajectories: Trajectories, cosines: np.ndarray, candidate_rows: np.ndarray, excluded_row: int
) -> list[str]:
    top_indices = (
        np.argpartition(-cosines, NEIGHBOUR_COUNT + 1)[: NEIGHBOUR_COUNT + 1]
        if len(cosines) > NEIGHBOUR_COUNT + 1
        else np.arange(len(cosines))
    )
    return [
        trajectories.words[row_index]
        for row_index in candidate_rows[top_indices[np.argsort(-cosines[top_indices])]]
        if row_index != excluded_row
    ][:NEIGHBOUR_COUNT]


def project_trajectories(
    trajectories: Trajectories, evidence: list[Any], neighbour_count: int = 6
) -> list[dict[str, Any]]:
    """Project the terms' period vectors and their neighbours onto the first two principal components.

    Args:
        trajectories: Word vectors that are aligned across periods.
        evidence: The `Evidence` of each term. Each term must be in `trajectories`.
        neighbour_count: The maximum number of neighbours for each term and side of its change point.

    Returns:
        Points with `word`, `kind` (`path`, `before` or `after`), `x` and `y`. A `path` point also has `period` and
        `order`. The list is empty if there are fewer than three vectors.
    """
    points: list[dict[str, Any]] = []
    vectors = []
    for term_evidence in evidence:
        row_index = trajectories.index[term_evidence.word]
        present_periods = np.flatnonzero(trajectories.mask[row_index])
        for period_index in present_periods:
            points.append(
                {
                    "word": term_evidence.word,
                    "kind": "path",
                    "period": trajectories.periods[period_index],
                    "order": int(period_index),
                }
            )
            vectors.append(unit(trajectories.vectors[row_index, period_index]))
        for side_name, side_periods, neighbours in (
            ("before", term_evidence.before, term_evidence.neighbours.before),
            ("after", term_evidence.after, term_evidence.neighbours.after),
        ):
            period_mask = np.isin(trajectories.periods, side_periods)
            for word in neighbours[:neighbour_count]:
                if all(point["word"] != word for point in points):
                    points.append({"word": word, "kind": side_name})
                    neighbour_vectors = trajectories.vectors[
                        trajectories.index[word], period_mask & trajectories.mask[trajectories.index[word]]
                    ]
                    vectors.append(unit(unit(neighbour_vectors).sum(0)))
    release_mapped_pages(trajectories.vectors)
    if len(vectors) < 3:
        return []
    centered_vectors = np.array(vectors) - np.mean(vectors, 0)
    # Fit the axes to the neighbours if possible: a word's period vectors differ by noise as much as by meaning.
    fit_vectors = (
        centered_vectors[[point["kind"] != "path" for point in points]] if len(evidence) == 1 else centered_vectors
    )
    fit_vectors = fit_vectors if len(fit_vectors) > 3 else centered_vectors
    principal_axes = np.linalg.svd(fit_vectors - fit_vectors.mean(0), full_matrices=False)[2]
    coordinates = np.pad(centered_vectors @ principal_axes[:2].T, ((0, 0), (0, 1)))[:, :2].round(3).astype(float)
    coordinates[:, 0] *= 1 if coordinates[0, 0] <= 0 else -1
    return [
        point | {"x": round(x, 3), "y": round(y, 3)} for point, (x, y) in zip(points, coordinates.tolist(), strict=True)
    ]
