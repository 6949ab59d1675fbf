"""Measures how far a term's senses moved between two sets of periods, and what else accounts for it."""

from typing import NamedTuple

import numpy as np

from semshift.scoring.material import Material
from semshift.senses.settings import SenseSettings
from semshift.uses.encoder import Encodings
from semshift.uses.neighbours import gather_content_neighbours
from semshift.uses.sampling import Uses, is_in_segment

_MIN_Z_SCORE = 2.5  # of the change in the share of a part of speech, a neighbour or names
_MAX_REMAINING_RATIO = 0.25  # of the squared shift, if something other than senses accounts for it


class Shift(NamedTuple):
    """The squared distance between the mean embeddings inside and outside a segment, without sampling bias.

    For senses with centroids `c` and changes of share `d`, it is `|sum(d * c)| ** 2`, so steady senses add nothing.

    Attributes:
        squared_distance: The part that remains without names, one phrase, or a changed mix of parts of speech.
        standard_error: The standard error of `squared_distance`.
        kind: `name`, `phrase` or `grammar` if that accounts for most of the shift, and otherwise None.
    """

    squared_distance: float
    standard_error: float
    kind: str | None = None


def measure_shift(
    material: Material, uses: Uses, encodings: Encodings, segment: np.ndarray, settings: SenseSettings
) -> Shift:
    """Measure the shift of one term's sampled `uses` between the periods of `segment` and the others."""
    is_inside, embeddings = is_in_segment(uses, segment), material.apply_control(uses, encodings.embeddings)
    total = estimate_squared_distance(uses, embeddings, is_inside, uses.weights)
    if is_inside.all() or not is_inside.any():
        return total

    def has_moved(is_member: np.ndarray) -> bool:
        change, pooled = abs(is_member[is_inside].mean() - is_member[~is_inside].mean()), is_member.mean()
        variance = pooled * (1 - pooled) * (1 / is_inside.sum() + 1 / (~is_inside).sum())
        return change >= max(settings.shift, _MIN_Z_SCORE * np.sqrt(variance))

    # For each kind whose share moved, the weights that remove its effect.
    adjusted_weights = {}
    is_mostly_name = encodings.is_name.mean() > 0.5
    if is_mostly_name or has_moved(encodings.is_name):
        adjusted_weights["name"] = uses.weights * ~encodings.is_name
    if has_moved(is_in_phrase := _mark_dominant_phrase(material, uses, is_inside)):
        adjusted_weights["phrase"] = uses.weights * ~is_in_phrase
    if any(has_moved(encodings.pos == pos) for pos in np.unique(encodings.pos)):
        adjusted_weights["grammar"] = _balance_groups(uses.weights, encodings.pos + 1, is_inside)
    remaining = {
        kind: estimate_squared_distance(uses, embeddings, is_inside, weights)
        for kind, weights in adjusted_weights.items()
    }
    limit = _MAX_REMAINING_RATIO * max(total.squared_distance, 0)
    kind = next((kind for kind, shift in remaining.items() if shift.squared_distance <= limit), None)
    return min([total, *remaining.values()])._replace(kind="name" if is_mostly_name else kind)


def estimate_squared_distance(uses: Uses, embeddings: np.ndarray, is_inside: np.ndarray, weights: np.ndarray) -> Shift:
    """Estimate the squared distance between the weighted mean embeddings of two sides.

    Pairs from one unit are excluded, so the estimate is unbiased under correlation within units. It is zero if a side
    has fewer than two units.
    """
    means, deviations, bias = [], [], 0.0
    for is_side in is_inside, ~is_inside:
        rows = np.flatnonzero(is_side & (weights > 0))
        starts = np.flatnonzero(np.diff(uses.units[rows], prepend=-1))
        if len(starts) < 2:
            return Shift(0.0, 0.0)
        row_weights = weights[rows] / weights[rows].sum()
        means.append(row_weights @ embeddings[rows])
        deviations.append(np.add.reduceat(row_weights[:, None] * (embeddings[rows] - means[-1]), starts))
        bias += (deviations[-1] ** 2).sum() / (1 - (np.add.reduceat(row_weights, starts) ** 2).sum())
    difference = means[0] - means[1]
    standard_error = 2 * np.linalg.norm(np.concatenate(deviations) @ difference)
    return Shift(float(difference @ difference - bias), float(standard_error))


def _mark_dominant_phrase(material: Material, uses: Uses, is_inside: np.ndarray) -> np.ndarray:
    """Mark the uses beside the content word whose share of the uses differs most between the sides."""
    signed_weights = np.where(is_inside, 1 / is_inside.sum(), -1 / (~is_inside).sum())
    neighbour_ids = gather_content_neighbours(material.corpus, uses, material.score_settings.common)
    keys, indices = np.unique(2 * neighbour_ids + [0, 1], return_inverse=True)
    changes = np.abs(np.bincount(indices.ravel(), signed_weights.repeat(2))) * (keys >= 0)
    return (indices == changes.argmax()).any(1) & changes.any()


def _balance_groups(weights: np.ndarray, groups: np.ndarray, is_inside: np.ndarray) -> np.ndarray:
    """Rescale `weights` so that each group has, on both sides, the smaller of its two total weights."""
    totals = np.bincount(2 * groups + is_inside, weights, 2 * groups.max() + 2).reshape(-1, 2)
    return weights * totals.min(1)[groups] / totals[groups, is_inside.astype(int)]
