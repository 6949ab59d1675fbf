"""Provides the sense table of any term: the stored one, or else one that is induced on demand."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from threading import Thread

import numpy as np
import polars as pl

from semshift.config import Settings
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.scoring.material import Material
from semshift.senses.definitions import label_senses
from semshift.senses.dictionaries import WORDNET, Dictionary, open_dictionary
from semshift.senses.stored import deserialize_classifier, deserialize_sense_table
from semshift.senses.table import SenseTable, compute_sample_weights, induce_sense_table
from semshift.storage.artifacts import read_parquet
from semshift.storage.run_directory import CENTROIDS_FILE, SENSE_TABLE_FILE, VERIFIED_RANKING_FILE
from semshift.storage.run_store import RunStore
from semshift.uses.encoder import Encoder, Encodings
from semshift.uses.sampling import Uses, sample_across_segment, sample_occurrences
from semshift.uses.stored import StoredEncodings
from semshift.uses.transformer.encoder import TransformerEncoder

type Embedder = Callable[[Uses], np.ndarray]


class SenseSource:
    """The sense tables of one run."""

    def __init__(self, store: RunStore, material: Material, settings: Settings) -> None:
        self.store, self.material, self.settings = store, material, settings

    @cached_property
    def stored(self) -> StoredEncodings | None:
        """The run's stored encodings, if any."""
        return StoredEncodings.load(self.store, self.material.corpus)

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder of senses: the screening's, if verification found the Transformer unfit for the corpus."""
        return self.material.encoder if self.stored and not self.stored.model_key else self.material.sense_encoder

    def preload_encoder(self) -> None:
        """Start loading the Transformer in a thread, if there is one. A later query reports any failure."""

        def load_engine(encoder: TransformerEncoder) -> None:
            with suppress(SemshiftError):
                _ = encoder.engine

        if self.material.has_text and isinstance(self.encoder, TransformerEncoder):
            Thread(target=load_engine, args=(self.encoder,), daemon=True).start()

    @property
    def tests_senses(self) -> bool:
        """Whether a term's p-value is that of its senses' shares, as opposed to the screening's."""
        return self.stored is not None and self.stored.weight > 0

    @cached_property
    def _stored_tables(self) -> list[dict[tuple[str, ...], pl.DataFrame]]:
        names = SENSE_TABLE_FILE, CENTROIDS_FILE
        has_senses = any((self.store.directory / name).exists() for name in (SENSE_TABLE_FILE, VERIFIED_RANKING_FILE))
        if not (self.stored and has_senses):
            return [{}, {}]
        return [read_parquet(self.store.get_verified_path(name)).partition_by("term", as_dict=True) for name in names]

    @property
    def stored_terms(self) -> list[str]:
        """The terms whose sense tables are stored."""
        return [term for (term,) in self._stored_tables[0]]

    @property
    def user_terms(self) -> list[str]:
        """The terms whose stored senses have names, from `senses.file` or from `embedding.base_run`."""
        classifiers = {term: deserialize_classifier(rows) for (term,), rows in self._stored_tables[1].items()}
        return [term for term, classifier in classifiers.items() if any(label.name for label in classifier.labels)]

    def get_stored_table(self, term: str) -> SenseTable | None:
        """Return the table of `term`, in the run's spelling, if it is stored."""
        rows, centroids = (tables.get((term,)) for tables in self._stored_tables)
        if self.stored is None or rows is None or centroids is None:
            return None
        return deserialize_sense_table(self.material, rows, centroids, self.stored)

    def sample_population(self, population: Uses, segment: np.ndarray | None) -> Uses:
        """Sample `encoder.own_uses` of a term's occurrences, across the screening's `segment` if it has one."""
        size = self.settings.encoder.own_uses
        if segment is None or self.settings.scorer_capabilities.scores_provided_uses:
            return sample_occurrences(population, size)
        return sample_across_segment(population, segment, size, self.settings.seed)

    def load_table(self, term: str, population: Uses, segment: np.ndarray | None) -> tuple[SenseTable, Embedder]:
        """Return the table of `term`, and a function that embeds its other uses in the space of the centroids."""
        table, stored = self.get_stored_table(term), self.stored
        if table is None and stored and not self._stored_tables[0]:
            # The run has stored encodings, but no senses.
            uses = population[stored.contains(population)]
            if 2 * len(uses) >= min(len(population), self.settings.encoder.uses):
                table = self._induce_table(uses, population, stored.get_encodings(uses), stored)
        if table is not None:
            return table, self._create_embedder(table, partial(self._encode_like_stored, table))
        table = self.induce_table(population, segment)
        if (centroids := self._stored_tables[1].get((term,))) is not None and self.has_original_model:
            table = table.reclassify(deserialize_classifier(centroids))
        elif self.settings.senses.dictionary:
            try:
                table = label_senses(table, term, self.dictionary, self.encoder, self.settings.senses)
            except SemshiftError as error:
                log_info(f"The senses of {term!r} have no definitions. {error}")
        return table, self._create_embedder(table, self.encoder.encode)

    def induce_table(self, population: Uses, segment: np.ndarray | None) -> SenseTable:
        """Sample, encode and cluster a term's occurrences, without reading the stored tables."""
        uses = self.sample_population(population, segment)
        return self._induce_table(uses, population, self.encoder.analyze(uses), self.encoder)

    @cached_property
    def dictionary(self) -> Dictionary:
        """The dictionary that `senses.dictionary` names."""
        return open_dictionary(self.settings.senses.dictionary or WORDNET, self.material.cache)

    @property
    def has_original_model(self) -> bool:
        """Whether `encoder` embeds in the space of the stored encodings."""
        encoder, stored = self.encoder, self.stored
        return stored is None or not isinstance(encoder, TransformerEncoder) or encoder.model_key == stored.model_key

    def require_original_model(self) -> None:
        """Raise `SemshiftError` if new text cannot be compared with the stored encodings."""
        require(
            self.has_original_model,
            f"{self.store.directory} was encoded with another version of the sense encoder, so new text cannot be "
            "compared with its occurrences. Train into a new run directory.",
        )

    def _induce_table(
        self, uses: Uses, population: Uses, encodings: Encodings, calibrated: Encoder | StoredEncodings
    ) -> SenseTable:
        weights = compute_sample_weights(uses, population)
        return induce_sense_table(uses, encodings, weights, calibrated.calibration, self.settings.senses)

    def _encode_like_stored(self, table: SenseTable, uses: Uses) -> np.ndarray:
        """If the model has been replaced, each use gets the stored embedding of its nearest neighbour in the table."""
        embeddings = self.encoder.encode(uses)
        if self.has_original_model:
            return embeddings
        return table.encodings.embeddings[(embeddings @ self.encoder.encode(table.uses).T).argmax(1)]

    @staticmethod
    def _create_embedder(table: SenseTable, encode: Embedder) -> Embedder:
        """Return a function that calls `encode` only for the uses outside `table`."""

        def embed(uses: Uses) -> np.ndarray:
            rows, is_missing = table.find_rows(uses)
            embeddings = table.encodings.embeddings[rows]
            if is_missing.any():
                embeddings[is_missing] = encode(uses[is_missing])
            return embeddings

        return embed
