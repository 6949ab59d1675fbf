"""Converts the cosine distance between two uses of a word to the probability that they have the same sense."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import expit

_MIN_SCALE = 1e-6


class Calibration(NamedTuple):
    """A logistic function of the cosine distance, for equal prior odds of the same and a different sense."""

    midpoint: float  # the distance at which the probability is 0.5
    scale: float  # the increase in distance that lowers the log-odds by 1
    separation: float = 0.0  # the mean squared distance between the centroids of two senses, or 0 if it is unknown

    def compute_probability(self, distances: np.ndarray) -> np.ndarray:
        """Return the probability of the same sense for each cosine distance."""
        return expit((self.midpoint - distances) / self.scale)

    def convert_shift_to_share(self, squared_distance: Any) -> Any:
        """Express a shift of the mean embedding as a proportion of the uses that move between two typical senses."""
        return np.sqrt(np.maximum(squared_distance, 0) / (self.separation or 2 * self.midpoint))


def fit_calibration(distances: np.ndarray, is_same: np.ndarray) -> Calibration | None:
    """Fit a class-balanced logistic regression to labelled pairs.

    Args:
        distances: The cosine distance of each pair.
        is_same: True for the pairs that have the same sense.

    Returns:
        None if one class is missing, or if the probability would not fall with the distance.
    """
    from sklearn.linear_model import LogisticRegression

    deviation = float(distances.std()) if len(set(is_same.tolist())) == 2 else 0.0
    if not deviation > 0:
        return None
    regression = LogisticRegression(class_weight="balanced").fit(distances[:, None] / deviation, is_same)
    slope, intercept = float(regression.coef_[0, 0]) / deviation, float(regression.intercept_[0])
    separation = 2 * float(distances[~is_same].mean() - distances[is_same].mean())
    return Calibration(-intercept / slope, -1 / slope, separation) if slope < 0 else None


def estimate_calibration(word_embeddings: Iterable[np.ndarray]) -> Calibration:
    """Estimate a calibration without labels, from the distribution of the distances within words.

    Args:
        word_embeddings: For each of several words, the embeddings of some of its uses.
    """
    distances = np.nan_to_num(np.concatenate([pdist(embeddings, "cosine") for embeddings in word_embeddings]))
    distances = distances if len(distances) else np.ones(1)
    return Calibration(float(distances.mean()), max(float(distances.std()) / 2, _MIN_SCALE))


def calibrate_from_words(embeddings: np.ndarray, word_indices: np.ndarray) -> Calibration:
    """Calibrate an encoder of contexts, for which two senses differ about as much as two words.

    Args:
        embeddings: The embeddings of some uses of each of several words.
        word_indices: The word of each use.

    Returns:
        A calibration whose midpoint is half the median squared distance between the words' centroids.
    """
    centroids = np.stack([embeddings[word_indices == index].mean(0) for index in np.unique(word_indices)])
    midpoint = float(np.median(pdist(centroids, "sqeuclidean"))) / 2 if len(centroids) > 1 else 1.0
    return Calibration(midpoint, max(midpoint / 4, _MIN_SCALE))
