"""The sense table: a weighted sample of a term's occurrences, each with its sense. Every figure derives from it."""

from dataclasses import dataclass, replace

import numpy as np

from semshift.registry import CLUSTERERS
from semshift.senses.classifier import SenseClassifier
from semshift.senses.settings import SenseSettings
from semshift.senses.temporal_split import split_moved_cluster
from semshift.uses.calibration import Calibration
from semshift.uses.encoder import Encodings
from semshift.uses.sampling import Uses


@dataclass
class SenseTable:
    """The rows of one term. Each array has one entry for each of `uses`.

    Attributes:
        uses: The sampled occurrences.
        encodings: The encoder's outputs.
        weights: The number of occurrences in its period that each row represents.
        senses: The index of each row's sense. Induced senses are ordered by their mean period.
        probabilities: The posterior probability of that sense.
        clusters: The centroids, which classify the occurrences outside the sample.
        calibration: The calibration of the embeddings.
    """

    uses: Uses
    encodings: Encodings
    weights: np.ndarray
    senses: np.ndarray
    probabilities: np.ndarray
    clusters: SenseClassifier
    calibration: Calibration

    @property
    def sense_count(self) -> int:
        return len(self.clusters)

    def select_rows(self, is_selected: np.ndarray) -> "SenseTable":
        """Return the rows for which `is_selected` is true, with the same senses."""
        arrays = self.weights[is_selected], self.senses[is_selected], self.probabilities[is_selected]
        encodings = self.encodings.select_rows(is_selected)
        return SenseTable(self.uses[is_selected], encodings, *arrays, self.clusters, self.calibration)

    def find_rows(self, uses: Uses) -> tuple[np.ndarray, np.ndarray]:
        """Return the row of each of `uses`, and a mask of those that the table lacks, whose rows are arbitrary."""
        order = np.argsort(self.uses.positions)
        rows = order[np.searchsorted(self.uses.positions, uses.positions, sorter=order) % len(order)]
        return rows, self.uses.positions[rows] != uses.positions

    def reclassify(self, classifier: SenseClassifier) -> "SenseTable":
        """Return the same rows with the senses that `classifier` assigns."""
        senses, probabilities = classifier.assign(self.uses, self.encodings.embeddings)
        return replace(self, senses=senses, probabilities=probabilities, clusters=classifier)


def compute_sample_weights(sample: Uses, population: Uses) -> np.ndarray:
    """Return the number of uses in `population` that each use of `sample` represents, within its period."""
    return np.bincount(population.periods)[sample.periods] / np.bincount(sample.periods)[sample.periods]


def induce_sense_table(
    uses: Uses, encodings: Encodings, weights: np.ndarray, calibration: Calibration, settings: SenseSettings
) -> SenseTable:
    """Cluster one term's sample. The clusters of a built-in clusterer are refined with the dates."""
    embeddings = encodings.embeddings
    fitted_embeddings = embeddings[:: -(-len(uses) // settings.fitted_uses)]
    clusters = CLUSTERERS.resolve(settings.clusterer)(fitted_embeddings, calibration, settings)
    if CLUSTERERS.is_built_in(settings.clusterer):
        clusters = split_moved_cluster(uses, embeddings, clusters, calibration, settings)
    labels, senses = np.unique(clusters.assign(uses, embeddings)[0], return_inverse=True)
    order = np.argsort(np.bincount(senses, uses.periods) / np.bincount(senses), kind="stable")
    centroids = np.asarray(clusters.centroids, np.float32)[labels[order]]
    classifier = SenseClassifier.from_centroids(centroids, float(clusters.variance))
    return SenseTable(uses, encodings, weights, *classifier.assign(uses, embeddings), classifier, calibration)
