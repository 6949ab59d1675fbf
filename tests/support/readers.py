"""Write input files and read them as documents, corpora or vectors."""

import re
from pathlib import Path

import polars as pl

from semshift.corpus.loading import load_corpus, stream_documents
from semshift.corpus.settings import DataSettings
from semshift.embeddings.io.vector_files import find_vector_files, import_vectors
from semshift.embeddings.trajectories import Trajectories
from semshift.storage.cache import Cache


def read_documents(path, **options):
    stream, _ = stream_documents(DataSettings(path=str(path), **options))
    return [document._replace(text_chunks=list(document.text_chunks)) for document in stream]


def read_texts(path, **options):
    """Return each document's date and text, with ` | ` for a blank line and other whitespace collapsed."""
    dated_texts = []
    for document in read_documents(path, **options):
        blocks = (" ".join(block.split()) for block in re.split(r"\n\s*\n", "".join(document.text_chunks)))
        dated_texts.append((document.date, " | ".join(filter(None, blocks))))
    return dated_texts


SAMPLE_ROWS = [(1990, 'The café, "open"; all\nnight.'), (1991, "Null and nan stay.")]
SAMPLE_CSV = 'year,text\n1990,"The café, ""open""; all\nnight."\n1991,Null and nan stay.\n'
SAMPLE_FRAME = pl.DataFrame(SAMPLE_ROWS, ["year", "text"], orient="row")


def load_test_corpus(source, **options):
    path, frame = (None, source) if not isinstance(source, Path) else (str(source), None)
    return load_corpus(DataSettings(path=path, **options), Cache(), frame)


def load_document_texts(source, **options):
    corpus = load_test_corpus(source, **options)
    token_offsets = corpus.sentence_starts[corpus.document_starts]
    return [
        (
            corpus.periods.labels[period],
            " ".join(
                corpus.words[token_id]
                for token_id in corpus.tokens[token_offsets[document_index] : token_offsets[document_index + 1]]
            ),
        )
        for document_index, period in enumerate(corpus.periods.document_periods)
        if period >= 0
    ]


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def import_vector_periods(directory, names, **options):
    for name in names:
        write_file(directory / name, "a 1 2\nb 2 1\n")
    settings = DataSettings(name="vectors", path=str(directory), **options)
    return Trajectories.from_directory(import_vectors(find_vector_files(settings), settings, False, Cache())).periods
