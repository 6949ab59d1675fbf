"""Reads the beginning of a corpus of any size in the same way as training does."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from semshift.corpus.index import Corpus
from semshift.corpus.loading import resolve_data_settings, stream_documents
from semshift.corpus.readers.document import Document
from semshift.corpus.sentence_table import build_sentence_table
from semshift.corpus.settings import DataSettings
from semshift.corpus.writer import BATCH_CHARACTER_COUNT, CorpusWriter

_MAX_DOCUMENT_COUNT = 5_000


class CorpusPreview(NamedTuple):
    """The encoded beginning of a corpus.

    Attributes:
        notes: Messages about the formats and columns that were selected.
        column_names: The metadata columns.
        skipped_counts: The number of skipped rows or files, by reason.
        sentences: The table from `build_sentence_table`.
        is_complete: Whether the preview covers the whole input.
    """

    notes: list[str]
    column_names: list[str]
    skipped_counts: dict[str, int]
    sentences: pl.DataFrame
    is_complete: bool


def preview_corpus(settings: DataSettings) -> CorpusPreview:
    """Encode the first batch of the input in a temporary directory, and return its sentences."""
    documents, reader = stream_documents(settings)
    truncator = _StreamTruncator()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        writer = CorpusWriter(Path(directory), settings.tokenizer, resolve_data_settings(settings).path)
        writer.write_documents(truncator.truncate_documents(documents), reader.skipped_counts, lambda token_count: None)
        corpus = Corpus(Path(directory))
        return CorpusPreview(
            reader.notes,
            corpus.document_metadata.columns,
            corpus.skipped_counts,
            build_sentence_table(corpus),
            not truncator.is_truncated,
        )


class _StreamTruncator:
    """A filter that ends a stream of documents after one batch of text, possibly inside a document."""

    def __init__(self) -> None:
        self.is_truncated = False
        self._character_count = 0

    def truncate_documents(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document_count, document in enumerate(documents, 1):
            yield document._replace(text_chunks=self._truncate_chunks(document.text_chunks))
            self.is_truncated |= document_count == _MAX_DOCUMENT_COUNT
            if self.is_truncated:
                return

    def _truncate_chunks(self, chunks: Iterable[str]) -> Iterator[str]:
        for chunk in chunks:
            yield chunk
            self._character_count += len(chunk)
            if self._character_count >= BATCH_CHARACTER_COUNT:
                self.is_truncated = True
                return
