"""Loads a dated corpus from a path or a data frame, through the cache."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from semshift.corpus.index import Corpus, DatedCorpus
from semshift.corpus.periods import assign_periods
from semshift.corpus.readers.discovery import compute_files_cache_key, find_files, open_archive_members
from semshift.corpus.readers.document_reader import Document, DocumentReader
from semshift.corpus.readers.usages import read_usages
from semshift.corpus.settings import DATE_OPTIONS, FORMAT_OPTIONS, VECTOR_OPTIONS, DataSettings
from semshift.corpus.tokenization import Tokenizer
from semshift.corpus.usage_writer import write_usages
from semshift.corpus.writer import CorpusWriter
from semshift.errors import require
from semshift.registry import READERS
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import require_memory
from semshift.storage.artifacts import read_json
from semshift.storage.atomic import write_json
from semshift.storage.cache import Cache, compute_digest

READER_NOTES_FILENAME = "reading.json"


def resolve_data_settings(
    settings: DataSettings, frame: Any = None, tokenizer: Tokenizer | None = None
) -> DataSettings:
    """Reject the options that do not apply to text, and locate the files of a named data set.

    Args:
        settings: The `data` options.
        frame: A data frame to read instead of `data.path`.
        tokenizer: A function that replaces `data.tokenizer`.

    Returns:
        The settings with which the text is read.
    """
    settings.reject_options(VECTOR_OPTIONS, "it is for vector files, and the input is text.")
    if tokenizer:
        settings.reject_options(["tokenizer"], "a function is given as the tokeniser.")
    if settings.groups:
        settings.reject_options(set(DATE_OPTIONS) - {"period"}, "the periods in data.groups have names, and no dates.")
    if settings.kind.needs_path:
        require(settings.path or frame is not None, f"data={settings.name} needs data.path=PATH.")
    else:
        require(frame is None, f"A table is given, so leave out data={settings.name!r}.")
    return settings.kind.resolve_settings(settings)


def stream_documents(settings: DataSettings, frame: Any = None) -> tuple[Iterator[Document], DocumentReader]:
    """Open the input for lazy reading.

    A document's `text_chunks` must be consumed before the iterator is exhausted or discarded.

    Args:
        settings: The `data` options.
        frame: A data frame to read instead of `data.path`.

    Returns:
        The documents, and the reader, whose `notes` and `skipped_counts` cover the documents read so far.
    """
    return _stream_documents(resolve_data_settings(settings, frame), frame)


def _stream_documents(settings: DataSettings, frame: Any) -> tuple[Iterator[Document], DocumentReader]:
    reader = DocumentReader(settings)

    def iterate_documents() -> Iterator[Document]:
        if frame is not None:
            yield from reader.read_frame(frame)
            return
        with open_archive_members(find_files(str(settings.path))) as files:
            yield from reader.read_files(files)

    return iterate_documents(), reader


def load_corpus(
    settings: DataSettings, cache: Cache, frame: Any = None, tokenizer: Tokenizer | None = None
) -> DatedCorpus:
    """Encode the input, or reuse its cache entry, and assign its documents to periods.

    Args:
        settings: The `data` options.
        cache: The cache that stores the encoded corpus.
        frame: A data frame to read instead of `data.path`.
        tokenizer: A function that replaces `data.tokenizer`.
    """
    settings = resolve_data_settings(settings, frame, tokenizer)
    source = settings.path if frame is None else "The table"

    def build_entry(directory: Path) -> None:
        documents, reader = _stream_documents(settings, frame)
        with create_progress_bar("Reading the text") as advance_progress:
            CorpusWriter(directory, tokenizer or settings.tokenizer, source).write_documents(
                documents, reader.skipped_counts, advance_progress
            )
        write_json(directory / READER_NOTES_FILENAME, {"notes": reader.notes})

    if settings.kind.has_provided_uses:
        require(not tokenizer, "data=usages takes no tokeniser: the offsets mark the words.")
        directory = _build_usages_entry(settings, cache, frame, source)
    else:
        has_user_code = tokenizer or (settings.reader and not READERS.is_built_in(settings.reader))
        directory = (
            _build_content_keyed_entry(build_entry, cache)
            if has_user_code
            else cache.get_or_build_entry("corpus", _compute_cache_key(settings, frame), build_entry)
        )
    corpus = Corpus(directory)
    periods = assign_periods(corpus.documents["date"].to_list(), corpus.document_token_counts, settings, source)
    periods.notes[:0] = read_json(directory / READER_NOTES_FILENAME)["notes"]
    require_memory(8 * len(corpus.word_counts) * len(periods.labels), "The counts by period", "Raise data.period.")
    return DatedCorpus(corpus.directory, periods)


def _build_usages_entry(settings: DataSettings, cache: Cache, frame: Any, source: object) -> Path:
    settings.reject_options(
        ("dates", "where", "lemmas", "tokenizer", "split_column", "reader"), "the input is a list of given uses."
    )
    usages, notes = read_usages(settings, frame)

    def build_entry(directory: Path) -> None:
        with create_progress_bar("Reading the uses") as advance_progress:
            write_usages(directory, usages, source, advance_progress)
        write_json(directory / READER_NOTES_FILENAME, {"notes": notes})

    return cache.get_or_build_entry("usages", [usages, notes], build_entry)


def _compute_cache_key(settings: DataSettings, frame: Any) -> list[Any]:
    """Return a key for the content and the options that affect reading. Most period options do not."""
    options = [getattr(settings, option) for option in (*FORMAT_OPTIONS, "tokenizer")]
    options += [settings.reader] if settings.reader else []
    period_flags = (
        bool(settings.groups),
        isinstance(settings.period, str),
        bool(set(settings.get_non_default_options()) & set(DATE_OPTIONS)),
    )
    if frame is None:
        dates_key = compute_files_cache_key(find_files(settings.dates)) if settings.dates else None
        return [compute_files_cache_key(find_files(str(settings.path))), dates_key, options, period_flags]
    documents, reader = _stream_documents(settings, frame)
    return [
        compute_digest([compute_digest(list(document)) for document in documents], reader.skipped_counts, reader.notes),
        options,
        period_flags,
    ]


def _build_content_keyed_entry(build_entry: Callable[[Path], None], cache: Cache) -> Path:
    """Build the entry on every call and key it by its content, because a user's function cannot be fingerprinted."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        build_entry(Path(temporary_directory))
        cache_key = compute_files_cache_key(find_files(temporary_directory))
        return cache.get_or_build_entry(
            "corpus", cache_key, lambda directory: shutil.copytree(temporary_directory, directory, dirs_exist_ok=True)
        )
