"""Clusters one term's embeddings into senses, with a threshold that comes from the encoder's calibration."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import pdist
from scipy.special import softmax

from semshift.embeddings.trajectories import unit
from semshift.senses.settings import SenseSettings
from semshift.uses.calibration import Calibration
from semshift.uses.sampling import Uses

_MAX_ITERATIONS = 30
_SMALL_SAMPLE_SHARE = 0.06  # in a small sample, this share is enough for a sense, even below `senses.least_uses`


@dataclass
class SenseClusters:
    """Spherical Gaussians with equal variance."""

    centroids: np.ndarray  # shape (sense_count, dim)
    variance: float  # of the embeddings, along the direction to their second nearest centroid

    def __len__(self) -> int:
        return len(self.centroids)

    def assign(self, uses: Uses | None, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sense of each embedding, and the posterior probability of that sense."""
        probabilities = softmax(-_compute_squared_distances(embeddings, self.centroids) / (2 * self.variance), 1)
        return probabilities.argmax(1), probabilities.max(1)


def cluster_senses(embeddings: np.ndarray, calibration: Calibration, settings: SenseSettings) -> SenseClusters:
    """Return the k-means clustering with the best silhouette, among those whose centroids are different senses.

    The centroids are compared instead of the uses, so that noisy or varied contexts alone do not split a word.

    Args:
        embeddings: L2-normalized embeddings of one term's uses, shape (use_count, dim).
        calibration: Converts the squared distance between two centroids to the probability of the same sense.
        settings: The limits on the number and size of senses, and `merge_probability`.
    """
    use_count = len(embeddings)
    min_size = compute_min_sense_size(use_count, settings)
    best_clusters, best_silhouette = SenseClusters(embeddings.mean(0, keepdims=True), 1.0), -np.inf
    if use_count < 2 * min_size:
        return best_clusters
    tree = ward(embeddings)
    for cluster_count in range(2, min(settings.most, int(use_count / min_size)) + 1):
        labels, centroids = _run_kmeans(embeddings, fcluster(tree, cluster_count, "maxclust"), min_size)
        probabilities = calibration.compute_probability(_estimate_centroid_distances(embeddings, labels, centroids))
        if len(centroids) < 2 or probabilities.max() >= settings.merge_probability:
            continue
        if (silhouette := compute_silhouette(embeddings, labels, centroids)) > best_silhouette:
            best_clusters, best_silhouette = fit_clusters(embeddings, labels), silhouette
    return best_clusters


def compute_min_sense_size(use_count: int, settings: SenseSettings) -> float:
    """Return the minimum number of uses of a sense, in a sample of `use_count`."""
    return max(settings.least_share * use_count, min(settings.least_uses, _SMALL_SAMPLE_SHARE * use_count), 2)


def fit_clusters(embeddings: np.ndarray, labels: np.ndarray) -> SenseClusters:
    """Return the centroids and the variance of two or more clusters, given the cluster of each embedding."""
    labels = np.unique(labels, return_inverse=True)[1]
    centroids = np.stack([embeddings[labels == label].mean(0) for label in range(labels.max() + 1)])
    return SenseClusters(centroids, _estimate_variance(embeddings, labels, centroids))


def compute_silhouette(embeddings: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> float:
    """Return the mean cosine silhouette in linear time: the mean distance to a cluster follows from its centroid."""
    distances, rows, sizes = 1 - embeddings @ centroids.T, np.arange(len(labels)), np.bincount(labels)[labels]
    within = distances[rows, labels] * sizes / np.maximum(sizes - 1, 1)
    distances[rows, labels] = np.inf
    between = distances.min(1)
    return float(np.mean((between - within) / np.maximum(np.maximum(between, within), 1e-9)))


def _run_kmeans(embeddings: np.ndarray, labels: np.ndarray, min_size: float) -> tuple[np.ndarray, np.ndarray]:
    """Refine `labels` with Lloyd's algorithm. A cluster below `min_size` is dissolved into the others."""
    for _ in range(_MAX_ITERATIONS):
        sizes = np.bincount(labels)
        retained_labels = np.flatnonzero(sizes >= min(min_size, float(sizes.max())))
        centroids = np.stack([embeddings[labels == label].mean(0) for label in retained_labels])
        previous_labels, labels = labels, _compute_squared_distances(embeddings, centroids).argmin(1)
        if np.array_equal(previous_labels, labels):
            break
    retained_labels, labels = np.unique(labels, return_inverse=True)
    return labels, centroids[retained_labels]


def _estimate_centroid_distances(embeddings: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return the squared distance of each pair of centroids, without the part that sampling noise adds."""
    sizes = np.bincount(labels)
    noise = np.bincount(labels, ((embeddings - centroids[labels]) ** 2).sum(1)) / np.maximum(sizes * (sizes - 1), 1)
    first, second = np.triu_indices(len(centroids), 1)
    return pdist(centroids, "sqeuclidean") - noise[first] - noise[second]


def _estimate_variance(embeddings: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> float:
    distances = _compute_squared_distances(embeddings, centroids)
    distances[np.arange(len(labels)), labels] = np.inf
    directions = unit(centroids[distances.argmin(1)] - centroids[labels])
    return float(np.mean(((embeddings - centroids[labels]) * directions).sum(1) ** 2)) + 1e-9


def _compute_squared_distances(embeddings: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    return (embeddings**2).sum(1, keepdims=True) - 2 * embeddings @ centroids.T + (centroids**2).sum(1)
