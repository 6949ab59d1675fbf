"""The inputs of a scorer, loaded lazily from stored directories."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from semshift.corpus.groups import DocumentGroups, find_valid_groupings, get_combined_column, group_documents
from semshift.corpus.index import DatedCorpus, TermCorpus
from semshift.corpus.periods import PeriodAssignment
from semshift.corpus.permutation_design import (
    PermutationDesign,
    build_permutation_design,
    cluster_design,
    stratify_design,
)
from semshift.embeddings.procrustes import align_sequentially
from semshift.embeddings.trajectories import Trajectories
from semshift.errors import SemshiftError
from semshift.registry import ENCODERS
from semshift.runtime.progress import log_info
from semshift.scoring.settings import ScoreSettings
from semshift.scoring.stratification import remove_stratum_effects
from semshift.storage.artifacts import memory_map_array, read_parquet
from semshift.storage.cache import Cache
from semshift.storage.integrity import find_damaged_files
from semshift.storage.migrations import predates_clusters
from semshift.storage.run_directory import ENCODER_BASIS_FILE, JOINED_COLUMNS_FILE, METRICS_FILE
from semshift.uses.compass import CompassEncoder
from semshift.uses.encoder import Encoder
from semshift.uses.sampling import Uses, find_uses
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.encoder import TransformerEncoder


@dataclass
class Material:
    """The data that a scorer may use.

    Attributes:
        directories: The directory of `embeddings` and, with text, those of `corpus` and (unless disabled) `terms`.
        score_settings: The options of `score`.
        encoder_settings: The options of `encoder`.
        is_stored_aligned: Whether the stored vectors of all periods share one space.
        changed_words: The known changes that were provided with the data.
        control_column: The metadata column or columns of `data.control`.
        run_directory: The run directory, which may hold joined columns and the encoders' stored results.
        cache: The cache for the sense encoder.
        force_cpu: Whether the sense encoder runs on the CPU even if a GPU is available.
        unit: The option `data.unit`.
    """

    directories: dict[str, Path]
    score_settings: ScoreSettings
    encoder_settings: EncoderSettings
    is_stored_aligned: bool
    changed_words: list[str]
    control_column: list[str] | str | None = None
    run_directory: Path | None = None
    cache: Cache = field(default_factory=Cache)
    force_cpu: bool = False
    unit: str | None = None

    @cached_property
    def trajectories(self) -> Trajectories:
        """Return the period vectors as they are stored."""
        return Trajectories.from_directory(self.directories["embeddings"])

    @cached_property
    def aligned(self) -> Trajectories:
        """Return the trajectories, aligned to one space."""
        trajectories = self.trajectories
        if self.is_stored_aligned:
            return trajectories
        aligned_matrices = align_sequentially(
            trajectories.vectors.swapaxes(0, 1), trajectories.mask, trajectories.periods
        )
        return replace(trajectories, vectors=np.stack(list(aligned_matrices), 1))

    @property
    def has_text(self) -> bool:
        """Return whether the run has a corpus, and not only vectors."""
        return "corpus" in self.directories

    @cached_property
    def corpus(self) -> DatedCorpus:
        """Return the corpus with its periods and terms. Raise `SemshiftError` if the run has only vectors."""
        if not self.has_text:
            raise SemshiftError("This operation needs text, but the run has only vectors.")
        document_periods = memory_map_array(self.directories["embeddings"] / "document_periods.npy")
        surface_corpus = DatedCorpus(
            self.directories["corpus"], PeriodAssignment(self.trajectories.periods, document_periods, [])
        )
        corpus = (
            TermCorpus(surface_corpus, self.directories["terms"]) if "terms" in self.directories else surface_corpus
        )
        corpus.period_counts_path = (
            self._find_run_file("embeddings/period_counts.npy") if self._has_original_inputs else None
        )
        return corpus

    @cached_property
    def columns(self) -> pl.DataFrame:
        """Return the documents' metadata, with any joined columns."""
        joined_columns = (
            read_parquet(joined_path) if (joined_path := self._find_run_file(JOINED_COLUMNS_FILE)) else pl.DataFrame()
        )
        return pl.DataFrame([*self.corpus.document_metadata, *joined_columns])

    @cached_property
    def groupings(self) -> dict[str, DocumentGroups]:
        """Return the document groups of each metadata column that is valid for grouping."""
        return find_valid_groupings(self.corpus, self.columns)

    @cached_property
    def design(self) -> PermutationDesign:
        """Return the units and their clusters, stratified by `control_column` if that is set."""
        design = build_permutation_design(
            self.corpus, self.score_settings.fewest_documents, self.score_settings.block_tokens
        )
        metrics_path = self._find_run_file(METRICS_FILE)
        if not (metrics_path and predates_clusters(metrics_path)):
            design = cluster_design(design, self.corpus, self.unit, self.score_settings.fewest_documents)
        if self.control_column is None:
            return design
        return stratify_design(
            design,
            self.corpus,
            group_documents(self.corpus, get_combined_column(self.columns, self.control_column)).document_group_indices,
        )

    @cached_property
    def encoder(self) -> Encoder:
        """Return the encoder for the whole vocabulary."""
        if (
            self._has_original_inputs
            and self._find_run_file(METRICS_FILE)
            and (basis_path := self._find_run_file(ENCODER_BASIS_FILE))
        ):
            if not find_damaged_files([basis_path]):
                return CompassEncoder(self.corpus, self._compass, self.encoder_settings, memory_map_array(basis_path))
            log_info(f"{basis_path} is damaged or truncated, so the basis is refitted. The file can be deleted.")
        return ENCODERS.resolve(self.encoder_settings.name)(self.corpus, self._compass, self.encoder_settings)

    @cached_property
    def sense_encoder(self) -> Encoder:
        """Return the encoder for individual terms: the Transformer if one is configured, otherwise `encoder`."""
        if not self.encoder_settings.has_sense_encoder:
            return self.encoder
        return TransformerEncoder(self.corpus, self._compass, self.encoder_settings, self.cache, self.force_cpu)

    @property
    def _has_original_inputs(self) -> bool:
        """Return False if an experiment has replaced the run's text or embeddings."""
        return all(directory.parent == self.run_directory for directory in self.directories.values())

    def _find_run_file(self, relative_path: str) -> Path | None:
        return (
            self.run_directory / relative_path
            if self.run_directory and (self.run_directory / relative_path).exists()
            else None
        )

    @property
    def _compass(self) -> np.ndarray:
        return memory_map_array(self.directories["embeddings"] / "compass.npy")

    @cached_property
    def corpus_rows(self) -> np.ndarray:
        """Return the corpus term id of each trajectory row."""
        return memory_map_array(self.directories["embeddings"] / "corpus_rows.npy")

    def uses(self, rows: np.ndarray) -> Uses:
        """Sample the uses on which the score is based, for the words at the trajectory indices `rows`."""
        max_uses, word_ids = self.score_settings.uses_per_period, self.corpus_rows[rows]
        # If a word is frequent in every period, a stride skips most of its positions.
        strides = np.maximum(self.corpus.period_counts[word_ids].min(1) // (2 * max_uses), 1)
        positions = list(map(self.corpus.get_positions, word_ids, strides))
        self.corpus.release_index()
        return find_uses(self.corpus, self.design, positions, max_uses)

    def vectors(self, uses: Uses) -> np.ndarray:
        """Encode `uses` as the score compares them, with `data.control` applied. The shape is (use_count, dim)."""
        return self.apply_control(uses, self.encoder.encode(uses))

    def apply_control(self, uses: Uses, vectors: np.ndarray) -> np.ndarray:
        """Remove the effects of the strata of `control_column` from `vectors`, if that column is set."""
        strata = self.design.strata
        return vectors if strata is None else remove_stratum_effects(uses, vectors, strata)
