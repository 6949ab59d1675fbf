"""Decomposition of a trajectory into a centroid and the displacements from it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from semshift.embeddings.trajectories import Trajectories, unit
from semshift.scoring.eras import sum_by_era
from semshift.scoring.settings import ScoreSettings


@dataclass
class CenteredTrajectories:
    """Trajectories as displacements from each word's centroid.

    Attributes:
        centroid: The weighted mean over time, shape (word_count, dim).
        displacement: The offsets from the centroid, shape (word_count, period_count, dim). Zero where the weight is
            zero.
        weights: The weight of each period, shape (word_count, period_count).
    """

    centroid: np.ndarray
    displacement: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_embeddings(cls, embeddings: np.ndarray, weights: np.ndarray) -> "CenteredTrajectories":
        """Center `embeddings` in place, and use that array as the displacement."""
        return cls(center_embeddings(embeddings, weights), embeddings, weights)

    @classmethod
    def from_trajectories(
        cls, trajectories: Trajectories, rows: np.ndarray, settings: ScoreSettings
    ) -> "CenteredTrajectories":
        """Center the L2-normalized vectors of `rows`, weighted by the square root of their capped counts."""
        weights = trajectories.mask[rows].astype(np.float32)
        if trajectories.counts is not None:
            weights *= np.sqrt(np.minimum(trajectories.counts[rows], settings.uses_per_period))
        return cls.from_embeddings(unit(trajectories.read_vectors(rows)), weights)

    @classmethod
    def from_batches(cls, batches: Iterable["CenteredTrajectories"]) -> "CenteredTrajectories":
        """Concatenate `batches` along the word axis."""
        return cls(*map(np.concatenate, zip(*(vars(batch).values() for batch in batches), strict=True)))

    def aggregate_by_era(self, era_indices: np.ndarray) -> "CenteredTrajectories":
        """Average the displacements within each era. `era_indices` gives the era of each period."""
        if era_indices[-1] + 1 == len(era_indices):
            return self
        weighted_sums, weights = (
            sum_by_era(self.displacement * self.weights[..., None], era_indices),
            sum_by_era(self.weights, era_indices),
        )
        return CenteredTrajectories(self.centroid, weighted_sums / np.maximum(weights, 1e-9)[..., None], weights)


def compute_weighted_mean(embeddings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average (word_count, period_count, dim) embeddings over the periods, with a weight per word and period."""
    weights = weights.astype(np.float32)
    return (weights[:, None] @ embeddings)[:, 0] / np.maximum(weights.sum(1, keepdims=True), 1e-9)


def center_embeddings(embeddings: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Subtract each word's weighted mean in place, zero the periods without weight, and return the means."""
    centroids = compute_weighted_mean(embeddings, weights)
    embeddings -= centroids[:, None]
    embeddings[weights == 0] = 0
    return centroids
