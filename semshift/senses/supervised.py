"""Fits a classifier to the examples and definitions of the user's senses, and selects examples of existing senses."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist, pdist

from semshift.embeddings.trajectories import unit
from semshift.senses.classifier import OTHER_SENSE_NAME, SenseClassifier, SenseLabel, estimate_variance
from semshift.senses.clustering import cluster_senses
from semshift.senses.settings import SenseSettings
from semshift.uses.calibration import Calibration

_MAX_PROBE_CLUSTERS = 8  # the clusters of the sample that are tested for the class `other`


def fit_classifier(
    examples: list[np.ndarray],
    labels: list[SenseLabel],
    embeddings: np.ndarray,
    calibration: Calibration,
    settings: SenseSettings,
) -> SenseClassifier:
    """Fit a cosine nearest-centroid classifier. It has the extra sense `other` if some occurrences fit no sense.

    Args:
        examples: For each sense, the embeddings of its examples and its definition.
        labels: The label of each sense.
        embeddings: The embeddings of a sample of the term's occurrences.
        calibration: Converts a distance to the probability of the same sense.
        settings: The options of `senses`.
    """
    # The examples of a merged sense form several clusters, whose common mean would be typical of none.
    groups: list[np.ndarray] = []
    senses: list[int] = []
    for sense, sense_examples in enumerate(examples):
        group_indices = cluster_senses(sense_examples, calibration, settings).assign(None, sense_examples)[0]
        groups += _split_rows(sense_examples, group_indices)
        senses += [sense] * (len(groups) - len(senses))
    if other_groups := _find_unmatched_clusters(embeddings, groups, calibration, settings):
        names = [(label.name or "").casefold() for label in labels]
        labels = labels if OTHER_SENSE_NAME in names else [*labels, SenseLabel(OTHER_SENSE_NAME)]
        groups += other_groups
        senses += [[*names, OTHER_SENSE_NAME].index(OTHER_SENSE_NAME)] * len(other_groups)
    centroids = unit(np.stack([group.mean(0) for group in groups])).astype(np.float32)
    example_counts = np.array(list(map(len, groups)), float)
    variance = estimate_variance(embeddings, centroids)
    return SenseClassifier(centroids, variance, np.array(senses), example_counts, labels, {})


def _find_unmatched_clusters(
    embeddings: np.ndarray, example_groups: list[np.ndarray], calibration: Calibration, settings: SenseSettings
) -> list[np.ndarray]:
    """Return the clusters of `embeddings` that contain no example, and are a different sense from every group."""
    embeddings = embeddings[:: -(-len(embeddings) // settings.fitted_uses)]
    if (cluster_count := min(_MAX_PROBE_CLUSTERS, len(embeddings) // settings.least_uses)) < 2:
        return []
    clusters = _split_rows(embeddings, fcluster(ward(embeddings), cluster_count, "maxclust"))
    centroids = np.stack([cluster.mean(0) for cluster in clusters])
    variance = sum(cluster.var(0).sum() * len(cluster) for cluster in clusters) / (len(embeddings) - len(clusters))
    distances = cdist(centroids, [group.mean(0) for group in example_groups], "sqeuclidean")
    # Sampling noise adds the variance of both means to their squared distance.
    distances -= variance * np.add.outer(*(1 / np.array(list(map(len, x))) for x in (clusters, example_groups)))
    is_unmatched = calibration.compute_probability(distances.min(1)) < settings.other_probability
    cosines = np.concatenate(example_groups) @ unit(centroids).T
    is_unmatched[cosines.argmax(1)] = False
    # A cluster also fits if it is as similar to an example as the examples of one sense are to each other.
    if len(example_distances := np.concatenate([pdist(group, "cosine") for group in example_groups])):
        is_unmatched &= cosines.max(0) < 1 - example_distances.mean()
    return [clusters[index] for index in np.flatnonzero(is_unmatched) if len(clusters[index]) >= settings.least_uses]


def _split_rows(embeddings: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    return [embeddings[labels == label] for label in np.unique(labels)]


def add_example(classifier: SenseClassifier, position: int, embedding: np.ndarray, sense: int) -> SenseClassifier:
    """Pin `position` to `sense`, and rotate the nearest centroid of that sense toward its `embedding`."""
    centroids, counts = classifier.centroids.copy(), classifier.example_counts.copy()
    indices = np.flatnonzero(classifier.centroid_senses == sense)
    index = indices[(unit(centroids[indices]) @ embedding).argmax()]
    centroids[index] = unit(counts[index] * centroids[index] + embedding) * np.linalg.norm(centroids[index])
    counts[index] += 1
    pinned_senses = classifier.pinned_senses | {position: sense}
    return replace(classifier, centroids=centroids, example_counts=counts, pinned_senses=pinned_senses)


def select_representative_rows(embeddings: np.ndarray, count: int) -> list[int]:
    """Select up to `count` rows whose mean approximates that of all `embeddings`, by kernel herding."""
    rows: list[int] = []
    for selected_count in range(1, min(count, len(embeddings)) + 1):
        scores = embeddings @ (selected_count * embeddings.mean(0) - embeddings[rows].sum(0))
        scores[rows] = -np.inf
        rows.append(int(scores.argmax()))
    return rows
