"""The compass encoder: a discriminant projection of the compass vectors of an occurrence's neighbours."""

import numpy as np
from scipy.linalg import eigh

from semshift.corpus.index import DatedCorpus
from semshift.embeddings.trajectories import unit
from semshift.uses.encoder import Encoder
from semshift.uses.neighbours import gather_neighbours, sum_neighbour_rows
from semshift.uses.sampling import Uses
from semshift.uses.settings import EncoderSettings


class CompassEncoder(Encoder):
    """An encoder that takes topic from the whole window, and local usage from two neighbours on each side."""

    def __init__(
        self, corpus: DatedCorpus, compass: np.ndarray, settings: EncoderSettings, basis: np.ndarray | None = None
    ) -> None:
        """Fit the basis, unless `basis` provides the one from an earlier encoder of the same run."""
        super().__init__(corpus, compass, settings)
        self.distance_weights = np.linspace(1, 0, settings.window + 1, dtype=np.float32)[:-1]
        self.basis = self._fit_basis() if basis is None else basis
        # The basis block and the weight of each position in the window.
        self.basis_block_indices, self.position_weights = (
            np.zeros((2, settings.window), np.int32),
            np.tile(self.distance_weights, (2, 1)),
        )
        self.basis_block_indices[:, :2], self.position_weights[:, :2] = [[1, 2], [3, 4]], 1

    def _fit_basis(self) -> np.ndarray:
        settings, period_counts = self.settings, self.corpus.period_counts[: len(self.compass)]
        word_counts, vectors = period_counts.sum(1), self.normalized_compass
        eigenvectors = np.linalg.eigh((vectors.T * (word_counts**0.75).astype(np.float32)) @ vectors)[1][:, ::-1]
        dispersion = _compute_temporal_dispersion(period_counts, settings.steady_uses)[:, None].astype(np.float32)
        adjacent_features, second_features = (
            dispersion * unit(vectors @ eigenvectors[:, :dim]) for dim in (settings.slot_dim, settings.second_dim)
        )
        # One feature table per position: any, first left, second left, first right and second right.
        feature_tables = [
            dispersion * self.weighted_compass,
            adjacent_features,
            second_features,
            adjacent_features,
            second_features,
        ]
        projection_blocks = np.split(
            self._fit_projection(feature_tables, word_counts),
            np.cumsum([table.shape[1] for table in feature_tables])[:-1],
        )
        basis = np.empty((len(feature_tables), len(vectors), projection_blocks[0].shape[1]), np.float32)
        for table_index, (table, projection_block) in enumerate(zip(feature_tables, projection_blocks, strict=True)):
            basis[table_index] = table @ projection_block + (
                self.distance_weights[(table_index - 1) % 2] * basis[0] if table_index else 0
            )
        return basis

    def encode(self, uses: Uses) -> np.ndarray:
        """Encode each use as the L2-normalized weighted sum of its neighbours' basis rows."""
        neighbour_ids = gather_neighbours(self.corpus, uses, self.settings.window)
        return unit(sum_neighbour_rows(self.basis, neighbour_ids, self.position_weights, self.basis_block_indices))

    def _fit_projection(self, feature_tables: list[np.ndarray], word_counts: np.ndarray) -> np.ndarray:
        """Fit a discriminant analysis with words as classes. Directions that separate words separate senses too."""
        settings, corpus = self.settings, self.corpus
        word_ids = np.flatnonzero(word_counts >= min(settings.sample_uses, word_counts.max()))[: settings.sample_words]
        positions = np.concatenate(
            [corpus.sample_positions_evenly(word_id, settings.sample_uses) for word_id in word_ids]
        )
        corpus.release_index()
        sample = Uses(positions, positions, corpus.get_sentence_indices(positions), positions, positions)
        neighbour_ids = gather_neighbours(corpus, sample, settings.window)
        feature_blocks = [sum_neighbour_rows(feature_tables[0], neighbour_ids, self.distance_weights)]
        feature_blocks += [
            sum_neighbour_rows(table, neighbour_ids[:, table_index // 2, table_index % 2])
            for table_index, table in enumerate(feature_tables[1:])
        ]
        features = np.hstack(feature_blocks)
        features -= features.mean(0)
        word_means = features.reshape(len(word_ids), settings.sample_uses, -1).mean(1)
        between_covariance = (word_means.T @ word_means).astype(float) / len(word_means)
        within_covariance = (features.T @ features).astype(float) / len(features) - between_covariance
        # The same small ridge on both matrices preserves the directions where too few words determine them.
        ridge = (np.trace(within_covariance) / len(within_covariance) + 1e-9) * np.eye(len(within_covariance))
        eigenvalues, eigenvectors = eigh(
            between_covariance - within_covariance / settings.sample_uses + ridge / len(word_ids),
            within_covariance + settings.ridge * ridge,
        )
        return (eigenvectors * np.maximum(eigenvalues, 0) ** 0.25)[:, -settings.dim :].astype(np.float32)


def _compute_temporal_dispersion(period_counts: np.ndarray, prior_count: float) -> np.ndarray:
    """Compute the effective proportion of the corpus over which each word is distributed.

    A word that is concentrated in one period co-occurs with all words then, so it indicates the period and not their
    meaning.
    """
    corpus_proportions = (period_counts.sum(0) + 1) / (period_counts.sum() + period_counts.shape[1])
    word_proportions = (period_counts + prior_count * corpus_proportions) / (
        period_counts.sum(1, keepdims=True) + prior_count
    )
    return 1 / (word_proportions**2 / corpus_proportions).sum(1)


class VerifiedCompassEncoder(CompassEncoder):
    """`encoder=senses`: the compass encodes the whole vocabulary, and the sense encoder verifies the candidates."""

    adds_sense_encoder = True


class AutomaticEncoder(CompassEncoder):
    """`encoder=auto` in a job that only screens, such as a sweep's trial. A ranking job replaces that name."""
