"""The interface through which scoring and analysis encode uses."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from semshift.corpus.index import DatedCorpus
from semshift.embeddings.trajectories import unit
from semshift.uses.calibration import Calibration, calibrate_from_words
from semshift.uses.sampling import Uses, sample_reference_words
from semshift.uses.settings import EncoderSettings


class Encodings(NamedTuple):
    """An encoder's outputs. Each array has one row for each use.

    Attributes:
        embeddings: The embedding of each use.
        pos: The index of its part of speech, or -1 if the encoder does not predict it.
        is_name: Whether its context shows it to be a proper name.
    """

    embeddings: np.ndarray
    pos: np.ndarray
    is_name: np.ndarray

    @classmethod
    def from_embeddings(cls, embeddings: np.ndarray) -> "Encodings":
        """Return encodings without parts of speech and names."""
        return cls(embeddings, np.full(len(embeddings), -1, np.int8), np.zeros(len(embeddings), bool))

    @classmethod
    def concatenate(cls, parts: list["Encodings"]) -> "Encodings":
        """Join the rows of `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select_rows(self, selection: np.ndarray | slice) -> "Encodings":
        """Return the rows that `selection`, a mask, indices or a slice, selects."""
        return Encodings(*(array[selection] for array in self))


class Encoder(ABC):
    """The base class of encoders, which map each use of a word to an embedding.

    Attributes:
        adds_sense_encoder: Whether a Transformer verifies the candidates that this encoder selects. It is for the
            built-in `senses`. With any other encoder, `encoder.model` has that effect.
    """

    adds_sense_encoder = False

    def __init__(self, corpus: DatedCorpus, compass: np.ndarray, settings: EncoderSettings) -> None:
        """Store the encoder's inputs.

        Args:
            corpus: The corpus that contains the uses.
            compass: The compass vectors. Row k belongs to `corpus.words[k]`, and rare words have no row.
            settings: The options of `encoder`.
        """
        self.corpus, self.compass, self.settings = corpus, compass, settings

    @abstractmethod
    def encode(self, uses: Uses) -> np.ndarray:
        """Encode `uses`. Several threads may call this method concurrently.

        Returns:
            Float32 embeddings of approximately unit length, shape (use_count, dim).
        """

    def encode_samples(self, samples: list[Uses]) -> list[np.ndarray]:
        """Encode several samples of uses, and return one array of embeddings for each."""
        return [self.encode(uses) for uses in samples]

    def analyze(self, uses: Uses) -> Encodings:
        """Encode `uses`, with their parts of speech and names if the encoder predicts those."""
        return Encodings.from_embeddings(self.encode(uses))

    @cached_property
    def calibration(self) -> Calibration:
        """Return the distance that separates senses. The default treats different words as different senses."""
        uses = sample_reference_words(self.corpus)
        return calibrate_from_words(self.encode(uses), uses.words)

    @cached_property
    def normalized_compass(self) -> np.ndarray:
        """Return the compass vectors, centered on their weighted mean and L2-normalized."""
        vectors, weighted_counts = (
            unit(self.compass),
            self.corpus.word_counts[: len(self.compass)] * self.frequency_weights[:, 0],
        )
        vectors -= (weighted_counts / weighted_counts.sum()).astype(np.float32) @ vectors
        return unit(vectors)

    @cached_property
    def weighted_compass(self) -> np.ndarray:
        """Return the normalized compass vectors multiplied by their frequency weights."""
        return self.normalized_compass * self.frequency_weights

    @cached_property
    def frequency_weights(self) -> np.ndarray:
        """Return weights that decrease with a word's frequency, shape (word_count, 1)."""
        relative_frequencies = self.corpus.word_counts[: len(self.compass), None] / self.corpus.word_counts.sum()
        return (self.settings.frequent / (self.settings.frequent + relative_frequencies)).astype(np.float32)
