"""The classifier of a term's occurrences. Induced senses, the user's senses and edited senses all have this form."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from semshift.senses.clustering import SenseClusters
from semshift.uses.sampling import Uses

OTHER_SENSE_NAME = "other"
INDUCED_EXAMPLE_COUNT = 10.0  # the weight of an induced centroid against one reassigned occurrence


class SenseLabel(NamedTuple):
    """The text that identifies a sense.

    Attributes:
        name: The name that the user gave it.
        definition: The user's definition, or the matching one of `senses.dictionary`.
    """

    name: str | None = None
    definition: str | None = None


@dataclass
class SenseClassifier(SenseClusters):
    """A nearest-centroid classifier in which a sense can have several centroids.

    Attributes:
        centroid_senses: The sense index of each centroid.
        example_counts: The number of examples that each centroid represents when it is updated.
        labels: The label of each sense.
        pinned_senses: The sense index of each corpus position that the user assigned.
    """

    centroid_senses: np.ndarray
    example_counts: np.ndarray
    labels: list[SenseLabel]
    pinned_senses: dict[int, int]

    @classmethod
    def from_centroids(cls, centroids: np.ndarray, variance: float) -> "SenseClassifier":
        """Return a classifier with one unlabelled sense for each of `centroids`."""
        count = len(centroids)
        example_counts = np.full(count, INDUCED_EXAMPLE_COUNT)
        return cls(centroids, variance, np.arange(count), example_counts, [SenseLabel()] * count, {})

    def __len__(self) -> int:
        return len(self.labels)

    def compute_probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the posterior of each sense, from its nearest centroid. The shape is (use_count, sense_count)."""
        distances = cdist(embeddings, self.centroids, "sqeuclidean")
        sense_distances = [distances[:, self.centroid_senses == sense].min(1) for sense in range(len(self))]
        return softmax(-np.stack(sense_distances, 1) / (2 * self.variance), 1)

    def assign(self, uses: Uses | None, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sense of each embedding and its probability, which is 1 for a pinned position of `uses`."""
        posteriors = self.compute_probabilities(embeddings)
        senses, probabilities = posteriors.argmax(1), posteriors.max(1)
        if uses is not None:
            rows = np.flatnonzero(np.isin(uses.positions, list(self.pinned_senses)))
            senses[rows], probabilities[rows] = [self.pinned_senses[position] for position in uses.positions[rows]], 1
        return senses, probabilities


def estimate_variance(embeddings: np.ndarray, centroids: np.ndarray) -> float:
    """Return the variance of `embeddings` around their nearest centroids, within the span of those centroids."""
    if len(centroids) == 1:
        return 1.0
    residuals = embeddings - centroids[cdist(embeddings, centroids).argmin(1)]
    basis = np.linalg.qr((centroids[1:] - centroids[0]).T)[0]
    return float(np.mean((residuals @ basis) ** 2)) + 1e-9
