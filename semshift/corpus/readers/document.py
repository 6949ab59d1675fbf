"""The input and output types shared by all readers."""

import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from semshift.corpus.settings import DataSettings
from semshift.errors import SemshiftError

TEXT_CHUNK_LENGTH = 1_000_000
FilePath = Path | zipfile.Path


class Document(NamedTuple):
    """A document, or one part of a document, as a reader produces it."""

    id: str  # documents with the same id are parts of one document
    date: str  # unparsed: a date or a group name
    split: str
    text_chunks: Iterable[str]  # a long file is streamed in chunks, so it need not fit in memory
    metadata: Mapping[str, str] = {}  # the row's other cells, keyed by the original column names
    # True if the file marks sentences, in which case blank lines are the only sentence boundaries.
    has_sentence_boundaries: bool = False


class MissingTextError(SemshiftError):
    """A file has no text. It is skipped if other files have some."""


@dataclass
class InputFile:
    """An input file, with the settings for reading it."""

    name: str  # the path relative to the corpus directory
    path: FilePath
    data_settings: DataSettings
    head: str = ""  # the start of the file, with undecodable bytes replaced
    # The detected format, and the sources of the text, dates and ids.
    detected_schema: dict[str, str] = field(default_factory=dict)
    # The sampled words of prose in each field that is not read, and under "" those that are read.
    word_counts: Counter[str] = field(default_factory=Counter)
