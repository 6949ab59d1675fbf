"""An encoded corpus on disk, and the same corpus divided into periods."""

from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from semshift.corpus.periods import PeriodAssignment
from semshift.runtime.resources import get_cpu_count, map_in_threads
from semshift.storage.array_writer import open_array_writer
from semshift.storage.artifacts import (
    memory_map_array,
    read_json,
    read_parquet,
    release_mapped_pages,
    require_supported_format,
    translate_artifact_errors,
)
from semshift.storage.integrity import read_original_bytes

MASKED_TOKEN_ID = np.iinfo(np.int32).max  # replaces a token that is not counted
NUMBER_TERM = "0"  # the term for every number
_MAX_INDEX_THREADS, _MAX_PARTITION_TOKENS = 4, 1 << 27
PROVIDED_USES_FILENAME = "given.parquet"


class TokenIndex:
    """Text as word ids, in descending order of frequency, with an inverted index from each word to its positions."""

    def __init__(self, directory: Path) -> None:
        self.tokens = memory_map_array(directory / "tokens.npy")
        self.word_counts = memory_map_array(directory / "counts.npy")
        self._inverted_index, self._words_path = memory_map_array(directory / "index.npy"), directory / "words.txt"

    @cached_property
    def words(self) -> list[str]:
        """Return the vocabulary, indexed by word id."""
        with translate_artifact_errors(self._words_path) as path:
            return read_original_bytes(path).decode().split("\n")

    @cached_property
    def word_ids(self) -> dict[str, int]:
        """Return the mapping from each word to its id."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @property
    def token_count(self) -> int:
        """Return the number of indexed tokens."""
        return int(self._index_starts[-1])

    @cached_property
    def _index_starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.word_counts)])

    def get_positions(self, word_id: int, step: int = 1) -> np.ndarray:
        """Return every `step`-th token position of a word, in ascending order."""
        return self._inverted_index[self._index_starts[word_id] : self._index_starts[word_id + 1] : step].astype(
            np.int64
        )

    def release_memory(self) -> None:
        """Release the memory-mapped pages, which otherwise accumulate after random reads."""
        release_mapped_pages(
            *(attribute for attribute in list(vars(self).values()) if isinstance(attribute, np.ndarray))
        )

    def release_index(self) -> None:
        """Release the memory-mapped pages of the inverted index."""
        release_mapped_pages(self._inverted_index)

    def sample_positions_evenly(self, word_id: int, sample_size: int) -> np.ndarray:
        """Return `sample_size` evenly spaced token positions of a word."""
        start, end = self._index_starts[word_id : word_id + 2]
        return self._inverted_index[start + np.arange(sample_size) * (end - start) // sample_size].astype(np.int64)


def write_inverted_index(directory: Path) -> None:
    """Write `index.npy` from the `tokens.npy` and `counts.npy` in `directory`."""
    from semshift.corpus.kernels import fill_inverted_index

    tokens, word_counts = memory_map_array(directory / "tokens.npy"), memory_map_array(directory / "counts.npy")
    dtype, end_offsets = "<u4" if len(tokens) < 2**32 else "<i8", np.cumsum(word_counts)
    # Each partition scans all tokens, so there are only as many as the thread count or the memory bound requires.
    partition_size = (
        min(-(-int(word_counts.sum()) // min(get_cpu_count(), _MAX_INDEX_THREADS)), _MAX_PARTITION_TOKENS) or 1
    )
    partition_boundaries = [
        *np.unique((end_offsets - word_counts) // partition_size, return_index=True)[1].tolist(),
        len(word_counts),
    ]

    def build_partition(word_range: tuple[int, int]) -> np.ndarray:
        partition_counts = word_counts[slice(*word_range)]
        partition_index = np.empty(partition_counts.sum(), dtype)
        fill_inverted_index(
            tokens, word_range[0], np.cumsum(partition_counts, dtype=np.int64) - partition_counts, partition_index
        )
        return partition_index

    with open_array_writer(directory / "index.npy", dtype) as file:
        for partition_index in map_in_threads(
            build_partition, pairwise(partition_boundaries), min(get_cpu_count(), _MAX_INDEX_THREADS)
        ):
            file.write(partition_index.data)


class Corpus(TokenIndex):
    """An encoded corpus with its original text. Each `*_starts` array ends with one extra entry, the total length."""

    def __init__(self, directory: Path) -> None:
        summary = require_supported_format(read_json(directory / "corpus.json"), directory)
        super().__init__(directory)
        self.directory = directory
        self.digest: str = summary["digest"]  # of the training input
        self.content_digest: str = summary["content"]  # of all quotable content
        self.skipped_counts: dict[str, int] = summary["skipped"]
        self.is_case_folded: bool = summary.get("folds_case", False)
        self.sentence_starts = memory_map_array(directory / "sentence_starts.npy")  # in tokens
        self.document_starts = memory_map_array(directory / "document_starts.npy")  # in sentences
        self.text_starts = memory_map_array(directory / "text_starts.npy")  # in bytes
        self.token_spans = memory_map_array(
            directory / "spans.npy"
        )  # [token, 2], in bytes from the start of the sentence

    @cached_property
    def token_cases(self) -> np.ndarray:
        """Return each token's case: 0 for lower case, 1 for an initial capital, 2 for several, and 3 if uncased."""
        return memory_map_array(self.directory / "cases.npy")

    @cached_property
    def documents(self) -> pl.DataFrame:
        """Return the `id`, `date` and `split` of each document."""
        return read_parquet(self.directory / "documents.parquet")

    @cached_property
    def document_metadata(self) -> pl.DataFrame:
        """Return each document's other cells, as strings, under the column names of the input."""
        return read_parquet(self.directory / "columns.parquet")

    @cached_property
    def provided_uses(self) -> pl.DataFrame | None:
        """Return the `word`, `position` and labelled `sense` of each use with `data=usages`, and otherwise None."""
        return (
            read_parquet(self.directory / PROVIDED_USES_FILENAME)
            if (self.directory / PROVIDED_USES_FILENAME).exists()
            else None
        )

    @property
    def provided_words(self) -> list[str]:
        """Return the distinct words of `provided_uses`, in input order."""
        return [] if self.provided_uses is None else self.provided_uses["word"].unique(maintain_order=True).to_list()

    @cached_property
    def sentence_documents(self) -> np.ndarray:
        """Return the document index of each sentence."""
        return np.repeat(np.arange(len(self.document_starts) - 1, dtype=np.int32), np.diff(self.document_starts))

    @property
    def document_token_counts(self) -> np.ndarray:
        """Return the number of tokens in each document."""
        return np.diff(self.sentence_starts[self.document_starts])

    @cached_property
    def text_bytes(self) -> np.ndarray:
        """Return the concatenated sentences as UTF-8 bytes."""
        byte_count = int(self.text_starts[-1])
        with translate_artifact_errors(self.directory / "text.bin") as path:
            if path.stat().st_size != byte_count:  # git has converted its line endings
                return np.frombuffer(read_original_bytes(path), np.uint8).reshape(byte_count)
            return np.asarray(np.memmap(path, np.uint8, "r"))

    def get_sentence(self, sentence_index: int) -> str:
        """Return the original text of a sentence."""
        return (
            self.text_bytes[self.text_starts[sentence_index] : self.text_starts[sentence_index + 1]].tobytes().decode()
        )

    def get_sentence_indices(self, positions: np.ndarray) -> np.ndarray:
        """Return the index of the sentence that contains each token position."""
        return np.searchsorted(self.sentence_starts, positions, "right") - 1

    def around(self, position: int, length: int = 1) -> tuple[str, str, str]:
        """Split the original sentence around a span of tokens.

        Args:
            position: The position of the span's first token in the corpus.
            length: The number of tokens in the span.

        Returns:
            The text before the span, the span, and the text after it.
        """
        sentence_bytes = self.get_sentence(int(self.get_sentence_indices(np.array(position)))).encode()
        start, end = self.token_spans[position, 0], self.token_spans[position + length - 1, 1]
        return sentence_bytes[:start].decode(), sentence_bytes[start:end].decode(), sentence_bytes[end:].decode()


class DatedCorpus(Corpus):
    """A corpus whose documents are assigned to periods."""

    period_counts_path: Path | None = None  # a file that may already hold `period_counts`

    def __init__(self, directory: Path, periods: PeriodAssignment) -> None:
        super().__init__(directory)
        self.periods = periods

    @cached_property
    def sentence_periods(self) -> np.ndarray:
        """Return the period index of each sentence, or -1 where it is in no period."""
        return self.periods.document_periods[self.sentence_documents]

    def get_period_indices(self, positions: np.ndarray) -> np.ndarray:
        """Return the period index of each token position, or -1 where it is in no period."""
        return self.sentence_periods[self.get_sentence_indices(positions)]

    @cached_property
    def period_counts(self) -> np.ndarray:
        """Return the occurrence counts, shape (word_count, period_count)."""
        if self.period_counts_path and self.period_counts_path.exists():
            return memory_map_array(self.period_counts_path)
        from semshift.corpus.kernels import count_tokens_by_period

        shape = len(self.word_counts), len(self.periods.labels)
        return count_tokens_by_period(self.tokens, self.sentence_starts, self.sentence_periods, shape)

    @cached_property
    def period_token_counts(self) -> np.ndarray:
        """Return the number of tokens in each period."""
        return np.array([period_summary["tokens"] for period_summary in self.summarize_periods()])

    @property
    def surface_corpus(self) -> "DatedCorpus":
        """Return the corpus of surface words, before they were converted to terms."""
        return self

    @property
    def unigram_term_ids(self) -> np.ndarray:
        """Return the term id of each surface word outside phrases, or -1 if it never occurs outside one."""
        return np.arange(len(self.word_counts))

    def get_variant_ids(self, word: str) -> np.ndarray:
        """Return the ids of the surface words that count as the same word as `word`."""
        return np.array([self.word_ids[word]] if word in self.word_ids else [], int)

    @property
    def proper_names(self) -> dict[str, str]:
        """Return the mapping from an ordinary word to the proper name that was separated from it."""
        return {}

    @cached_property
    def phrase_spellings(self) -> dict[str, str]:
        """Return the most frequent spelling of each phrase, keyed by its lower-case form."""
        return {term.lower(): term for term in reversed(self.words) if " " in term}

    @property
    def document_units(self) -> np.ndarray:
        """Return a unit id for each document, equal for the segments of one text."""
        return np.arange(len(self.periods.document_periods))

    @property
    def term_kinds(self) -> dict[str, str]:
        """Return the kind of each term that is not an ordinary word: name, phrase, form or number."""
        return {}

    def summarize_periods(self) -> list[dict[str, int | str]]:
        """Return the `period` label and the numbers of `documents` and `tokens` for each period."""
        bin_indices, bin_count = self.periods.document_periods + 1, len(self.periods.labels) + 1
        document_counts = np.bincount(bin_indices, minlength=bin_count)[1:]
        token_counts = np.bincount(bin_indices, self.document_token_counts, bin_count)[1:]
        rows = zip(self.periods.labels, document_counts, token_counts, strict=True)
        return [
            {"period": label, "documents": int(document_count), "tokens": int(token_count)}
            for label, document_count, token_count in rows
        ]

    @property
    def notes(self) -> list[str]:
        """Return the messages for the user about how the input was processed."""
        return [
            f"Left out {skipped_count:,} rows or files {reason}."
            for reason, skipped_count in self.skipped_counts.items()
        ] + self.periods.notes


class TermCorpus(DatedCorpus):
    """The same text with term ids instead of word ids. Token positions are those of `surface_corpus`."""

    def __init__(self, surface_corpus: DatedCorpus, directory: Path) -> None:
        super().__init__(surface_corpus.directory, surface_corpus.periods)
        TokenIndex.__init__(self, directory)
        self._surface_corpus, self.terms_directory = surface_corpus, directory
        self.summary = require_supported_format(read_json(directory / "terms.json"), directory)
        self.digest = self.summary["digest"]
        self.sentence_starts = surface_corpus.sentence_starts

    @property
    def surface_corpus(self) -> DatedCorpus:
        """Return the corpus of surface words, before they were converted to terms."""
        return self._surface_corpus

    @cached_property
    def sentence_documents(self) -> np.ndarray:
        """Return the document index of each sentence."""
        return self.surface_corpus.sentence_documents

    @cached_property
    def sentence_periods(self) -> np.ndarray:
        """Return the period index of each sentence, shared with the surface corpus."""
        return self.surface_corpus.sentence_periods

    @cached_property
    def unigram_term_ids(self) -> np.ndarray:
        """Return the term id of each surface word outside phrases, or -1 if it never occurs outside one."""
        return memory_map_array(self.terms_directory / "alone.npy")

    def get_variant_ids(self, word: str) -> np.ndarray:
        """Return the ids of the surface words that count as the same word as `word`."""
        surface_ids = self.surface_corpus.get_variant_ids(word)
        if len(surface_ids) and self.unigram_term_ids[surface_ids[0]] == self.word_ids.get(NUMBER_TERM):
            return surface_ids
        if word in self.word_ids:
            return np.flatnonzero(self.unigram_term_ids == self.word_ids[word])
        canonical_ids = memory_map_array(self.terms_directory / "of_word.npy")
        return np.flatnonzero(canonical_ids == canonical_ids[surface_ids[0]]) if len(surface_ids) else surface_ids

    @property
    def proper_names(self) -> dict[str, str]:
        """Return the mapping from an ordinary word to the proper name that was separated from it."""
        return self.summary["names"]

    @property
    def document_units(self) -> np.ndarray:
        """Return a unit id for each document, equal for the segments of one text."""
        return memory_map_array(self.terms_directory / "units.npy")

    @property
    def term_kinds(self) -> dict[str, str]:
        """Return the kind of each term that is not an ordinary word: name, phrase, form or number."""
        return self.summary["kinds"]

    @property
    def notes(self) -> list[str]:
        """Return the messages for the user about how the input was processed."""
        return super().notes + self.summary["notes"]
