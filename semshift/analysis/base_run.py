"""Carries the encodings and the senses of `embedding.base_run` over to the run that extends it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from semshift.analysis.results import RunResults
from semshift.corpus.document_matching import PositionMap
from semshift.senses.classifier import INDUCED_EXAMPLE_COUNT, SenseClassifier, SenseLabel
from semshift.senses.edit_log import EditLog, replay_edits
from semshift.senses.table import SenseTable
from semshift.storage.run_directory import METRICS_FILE
from semshift.uses.stored import StoredEncodings
from semshift.uses.transformer.encoder import KEY_LENGTH_RADIX


class BaseRun:
    """The run `base`, which the new `run` extends."""

    def __init__(self, run: RunResults, base: RunResults) -> None:
        self.run, self.base = run, base
        self.position_map = PositionMap(base.material.corpus, run.material.corpus)
        self._edit_log = EditLog(base.directory)
        self._terms = {*base.sense_source.stored_terms, *base.sense_source.user_terms, *self._edit_log.entries}

    @classmethod
    def open(cls, run: RunResults) -> "BaseRun | None":
        """Return the base of `run`, or None if it has none with stored encodings."""
        if not (directory := run.settings.embedding.base_run):
            return None
        base = RunResults(directory)
        return cls(run, base) if (base.directory / METRICS_FILE).exists() and base.sense_source.stored else None

    def transfer_senses(self, term: str, induced: SenseTable) -> SenseTable:
        """Classify the rows of `induced` by the base's senses of `term`, with their numbers, names and edits.

        An induced sense that differs from all of those is appended.
        """
        if term not in self._terms or (classifier := self._convert_classifier(term)) is None:
            return induced
        table = induced.reclassify(classifier)
        # The centroids of the user's senses have unit length, so the comparison is with the means of their rows.
        embeddings = induced.encodings.embeddings
        is_old = np.isin(
            induced.uses.positions, self.position_map.convert_positions(self.base.get_population(term).positions)
        )
        means = [embeddings[is_old & (table.senses == sense)].mean(0) for sense in np.unique(table.senses[is_old])]
        if not means:
            return induced
        distances = cdist(induced.clusters.centroids, means, "sqeuclidean").min(1)
        is_new = induced.calibration.compute_probability(distances) < self.run.settings.senses.merge_probability
        is_new &= np.bincount(induced.senses, ~is_old, induced.sense_count) > np.bincount(
            induced.senses, is_old, induced.sense_count
        )
        if not is_new.any():
            return table
        count = int(is_new.sum())
        scale = np.linalg.norm(classifier.centroids, axis=1).mean() / np.linalg.norm(means, axis=1).mean()
        classifier = replace(
            classifier,
            centroids=np.concatenate(
                [classifier.centroids, scale * induced.clusters.centroids[is_new]], dtype=np.float32
            ),
            variance=min(classifier.variance, induced.clusters.variance),
            centroid_senses=np.append(classifier.centroid_senses, len(classifier) + np.arange(count)),
            example_counts=np.append(classifier.example_counts, [INDUCED_EXAMPLE_COUNT] * count),
            labels=[*classifier.labels, *[SenseLabel()] * count],
        )
        return induced.reclassify(classifier)

    def _convert_classifier(self, term: str) -> SenseClassifier | None:
        """Return the base's classifier in the new run's space, or None if the new corpus lacks a sense's rows."""
        unedited = self.base.get_unedited_senses(term)
        table = replay_edits(unedited, self._edit_log.read_edits(unedited))
        classifier, source, base_stored = table.clusters, self.run.sense_source, self.base.sense_source.stored
        positions = self.position_map.convert_positions(np.array(list(classifier.pinned_senses), int)).tolist()
        pinned_senses = {
            key: sense for key, sense in zip(positions, classifier.pinned_senses.values(), strict=True) if key >= 0
        }
        classifier = replace(classifier, pinned_senses=pinned_senses)
        assert source.stored is not None and base_stored is not None
        if source.stored.model_key and source.stored.model_key == base_stored.model_key:
            return classifier
        # The compass encoder is fitted to each corpus, so each centroid is recomputed from the rows nearest to it.
        nearest_centroids = cdist(table.encodings.embeddings, classifier.centroids).argmin(1)
        positions = self.position_map.convert_positions(table.uses.positions).tolist()
        centroids_by_position = dict(zip(positions, nearest_centroids.tolist(), strict=True))
        uses = self.run.get_population(term)
        uses = uses[np.isin(uses.positions, positions)]
        indices, labels = np.unique(
            [centroids_by_position[key] for key in uses.positions.tolist()], return_inverse=True
        )
        if not len(uses) or len(np.unique(classifier.centroid_senses[indices])) < len(classifier):
            return None
        embeddings = source.encoder.encode(uses)
        return replace(
            classifier,
            centroids=np.stack([embeddings[labels == label].mean(0) for label in range(len(indices))]),
            centroid_senses=classifier.centroid_senses[indices],
            example_counts=classifier.example_counts[indices],
        )


def add_base_encodings(run: RunResults, empty: StoredEncodings) -> StoredEncodings:
    """Return the store `empty` with the encodings of the base of `run`, if it has a base with the same model."""
    base_run = BaseRun.open(run)
    stored = base_run.base.sense_source.stored if base_run else None
    if base_run is None or stored is None or stored.model_key != empty.model_key:
        return empty
    positions, lengths = np.divmod(stored.keys, KEY_LENGTH_RADIX)
    positions = base_run.position_map.convert_positions(positions)
    keys, rows = np.unique(positions * KEY_LENGTH_RADIX + lengths, return_index=True)
    return replace(stored, keys=keys[keys >= 0], encodings=stored.encodings.select_rows(rows[keys >= 0]))
