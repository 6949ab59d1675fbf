"""The embeddings of `embedding.base_run`, converted to the vocabulary and the periods of a larger corpus."""

from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from semshift.corpus.document_matching import find_unchanged_periods
from semshift.corpus.index import DatedCorpus, TermCorpus
from semshift.corpus.periods import PeriodAssignment
from semshift.embeddings.backends.cbow_trainer import TrainingSentences, initialize_weights, train_cbow
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.trajectories import Trajectories
from semshift.errors import require
from semshift.runtime.progress import log_info
from semshift.storage.artifacts import memory_map_array
from semshift.storage.cache import read_checksums
from semshift.storage.migrations import fill_defaults
from semshift.storage.run_formats import open_run_store

COMPASS_FILES = "compass.npy", "compass_output.npy"  # the context and output matrices, in `embeddings`


class BaseEmbeddings:
    """The compass and the period vectors of the run that `settings.base_run` names.

    Args:
        corpus: The new corpus.
        settings: The new job's settings, which must equal the run's.

    Attributes:
        checksums: Identifies the run's embeddings, independently of their location.
    """

    def __init__(self, corpus: DatedCorpus, settings: EmbeddingSettings) -> None:
        self.corpus, self.settings, option = corpus, settings, f"embedding.base_run={settings.base_run}"
        store = open_run_store(Path(str(settings.base_run)).expanduser())
        self._directory = directory = store.get_verified_path("embeddings")
        require(
            (directory / COMPASS_FILES[1]).exists(),
            f"{option} stores no complete compass, because it comes from vector files or from an earlier release. "
            "Train once without this option; that run can then be extended.",
        )
        stored_options = fill_defaults(store.settings["embedding"], EmbeddingSettings)
        for name, value in asdict(settings).items():
            is_valid = name in ("base_run", "threads") or stored_options[name] == value
            require(is_valid, f"{option} has embedding.{name}={stored_options[name]}, not {value}. Use its options.")
        self.checksums, self._trajectories = read_checksums(directory), Trajectories.from_directory(directory)
        periods = PeriodAssignment(self._trajectories.periods, memory_map_array(directory / "document_periods.npy"), [])
        self._base_corpus = DatedCorpus(store.get_verified_path("corpus"), periods)
        if store.settings["terms"]["enabled"]:
            self._base_corpus = TermCorpus(self._base_corpus, store.get_verified_path("terms"))
        self._periods = find_unchanged_periods(self._base_corpus, corpus)
        require(
            self._periods,
            f"{option} shares no unchanged period with this corpus. data.path must hold the old text and the new, "
            "with the same options of data.",
        )
        log_info(f"Reusing the compass and {len(self._periods)} of {len(corpus.periods.labels)} periods.")

    def extend_compass(self, sentences: TrainingSentences, seed: int) -> tuple[np.ndarray, ...]:
        """Return the padded compass matrices. Only the rows of new terms are trained, on their sentences."""
        base_matrices = [memory_map_array(self._directory / name) for name in COMPASS_FILES]
        word_count, dim = len(sentences.word_counts), self.settings.dim
        base_ids = np.array([self._base_corpus.word_ids.get(word, -1) for word in self.corpus.words[:word_count]])
        is_known = (base_ids >= 0) & (base_ids < len(base_matrices[0]))
        matrices = initialize_weights(word_count, dim, seed)
        new_ids = np.flatnonzero(~is_known & (sentences.word_counts > 0))
        positions = np.concatenate([np.zeros(0, int), *map(self.corpus.get_positions, new_ids.tolist())])
        is_selected = np.isin(
            sentences.starts, self.corpus.sentence_starts[self.corpus.get_sentence_indices(positions)]
        )
        sentences = replace(
            sentences, **{name: getattr(sentences, name)[is_selected] for name in ("starts", "ends", "periods")}
        )
        # Each matrix is trained against the other, and its known rows are then restored.
        for frozen_matrix in None, "output", "context":
            if frozen_matrix and len(new_ids):
                train_cbow(
                    sentences,
                    *matrices,
                    self.settings,
                    self.settings.compass_epochs,
                    (seed, 0),
                    frozen_matrix=frozen_matrix,
                )
            for matrix, base_matrix in zip(matrices, base_matrices, strict=True):
                matrix[is_known, :dim] = base_matrix[base_ids[is_known]]
        return matrices

    def copy_period(self, period: int, matrix: np.ndarray) -> bool:
        """If the run has `period` unchanged, copy its vectors into their terms' rows of `matrix`, and return True."""
        if period not in self._periods:
            return False
        base_period, word_ids = self._periods[period], self._word_ids
        rows = np.flatnonzero(self._trajectories.mask[:, base_period] & (word_ids >= 0) & (word_ids < len(matrix)))
        matrix[word_ids[rows]] = self._trajectories.vectors[rows, base_period]
        return True

    @cached_property
    def _word_ids(self) -> np.ndarray:
        """The id in the new corpus of each row of the run's trajectories, or -1."""
        return np.array([self.corpus.word_ids.get(word, -1) for word in self._trajectories.words])
