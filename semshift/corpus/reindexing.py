"""Derives the token spans, the inverted index and the content digest of a corpus from its text and tokens."""

from pathlib import Path

import numpy as np
import polars as pl

from semshift.corpus.index import write_inverted_index
from semshift.corpus.spans import compute_approximate_spans, compute_exact_spans
from semshift.corpus.writer import compute_content_digest
from semshift.storage.writers import write_array

_SENTENCE_BATCH_SIZE = 50_000


def index_corpus(directory: Path, token_pattern: str) -> str:
    """Write the token spans and the inverted index of a corpus.

    Args:
        directory: The corpus directory, which holds the text and the tokens.
        token_pattern: The regular expression that produced the tokens. Where it does not, spans are approximate.

    Returns:
        The digest of the corpus's content.
    """
    write_array(directory / "spans.npy", _compute_spans(directory, token_pattern))
    write_inverted_index(directory)
    return compute_content_digest(directory)


def _compute_spans(directory: Path, token_pattern: str) -> np.ndarray:
    text = (directory / "text.bin").read_bytes()
    words = pl.Series((directory / "words.txt").read_bytes().decode().split("\n"))
    token_ids, token_offsets, byte_offsets = (
        np.load(directory / f"{name}.npy") for name in ("tokens", "sentence_starts", "text_starts")
    )
    sentence_count, spans = len(token_offsets) - 1, []
    for start in range(0, sentence_count, _SENTENCE_BATCH_SIZE):
        indices = range(start, min(start + _SENTENCE_BATCH_SIZE, sentence_count))
        sentences = pl.Series([text[byte_offsets[index] : byte_offsets[index + 1]].decode() for index in indices])
        matches = sentences.str.extract_all(token_pattern)
        if np.array_equal(matches.list.len(), np.diff(token_offsets[start : indices.stop + 1])):
            spans.append(compute_exact_spans(sentences, matches))
        else:  # The tokenizer was a Python function.
            tokens = [words[token_ids[token_offsets[index] : token_offsets[index + 1]]] for index in indices]
            spans.append(compute_approximate_spans(sentences, pl.Series(tokens)))
    return np.concatenate(spans)
