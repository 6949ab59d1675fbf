"""A job's input, text or vectors, read into the cache."""

from pathlib import Path
from typing import Any

from semshift.analysis.results import open_material
from semshift.config import Settings
from semshift.corpus.index import TermCorpus
from semshift.corpus.tokenization import Tokenizer
from semshift.embeddings.trajectories import Trajectories
from semshift.errors import require
from semshift.scoring.material import Material
from semshift.storage.cache import CHECKSUMS_FILE, Cache, compute_digest
from semshift.storage.journal import compute_file_digest


class InputSource:
    """Reads and validates the input, and builds the vocabulary of a text.

    This precedes every stage, because the runner needs the digest and validation needs the word counts. The first
    stages copy the results from the cache into the run directory.

    Args:
        settings: The job's settings.
        frame: A pandas or polars table to read instead of `data.path`.
        tokenizer: A function to use instead of `data.tokenizer`.

    Attributes:
        digest: Identifies the input's content, independently of its location.
        cache_directories: The cache entries of the corpus and the terms, by their names in a run directory.
        changed_words: The words that the input labels as changed.
    """

    def __init__(self, settings: Settings, frame: Any = None, tokenizer: Tokenizer | None = None) -> None:
        self.settings, self.cache, data = settings, Cache(settings.cache_dir), settings.data
        require(data.path or frame is not None or not data.kind.needs_path, f"data={data.name} needs data.path=PATH.")
        require(
            not settings.is_finetuning_job,
            "data=tagged tunes the sense encoder. Use `semshift train` or `semshift.tune`.",
        )
        self.changed_words: list[str] = []
        self.cache_directories: dict[str, Path] = {}
        if data.is_text:
            from semshift.corpus.loading import load_corpus
            from semshift.corpus.preprocessing.vocabulary import build_vocabulary
            from semshift.embeddings.training import TrainingContext

            corpus = load_corpus(data, self.cache, frame, tokenizer)
            self.digest = compute_digest(
                corpus.digest, corpus.content_digest, corpus.periods.document_periods, corpus.periods.labels
            )
            self.cache_directories["corpus"] = corpus.directory
            if settings.terms.enabled:
                self.cache_directories["terms"] = build_vocabulary(corpus, settings.terms, self.cache)
                corpus = TermCorpus(corpus, self.cache_directories["terms"])
            self.training = TrainingContext(corpus, settings.embedding, settings.seed, self.cache)
            self.period_labels, self.notes = corpus.periods.labels, corpus.notes
        else:
            self._read_vectors()

    def _read_vectors(self) -> None:
        from semshift.embeddings.io.vector_files import import_vectors, read_import_notes

        data = self.settings.data
        files, self.changed_words = data.kind.locate_files(data, self.cache)
        self.vector_directory = import_vectors(
            files, data, not (data.aligned or self.settings.uses_paper_protocol), self.cache
        )
        trajectories = Trajectories.from_directory(self.vector_directory)
        self.period_labels, self.notes = trajectories.periods, read_import_notes(self.vector_directory)
        if not data.aligned and trajectories.mask.sum(0).min() < 2 * trajectories.vectors.shape[2]:
            self.notes.append("A period has under twice as many words as dimensions, so alignment hides some change.")
        self.digest = compute_digest(compute_file_digest(self.vector_directory / CHECKSUMS_FILE), self.changed_words)

    def build_embeddings(self) -> Path:
        """Return the cache entry of the trajectories, after training them if it is missing."""
        if not self.settings.data.is_text:
            return self.vector_directory
        from semshift.embeddings.embed import embed_corpus

        return embed_corpus(self.training)

    def load_material(self) -> Material:
        """Open the scorer's input directly from the cache, for a job that stores no run."""
        return open_material(
            self.settings, self.cache_directories | {"embeddings": self.build_embeddings()}, self.changed_words
        )
