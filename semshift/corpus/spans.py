"""Computes the start and end byte offsets of each token within its sentence."""

import re

import numpy as np
import polars as pl

from semshift.corpus.kernels import find_spans

_MAX_SKIPPED_CHARACTERS = 80  # between consecutive tokens of a custom tokenizer


def compute_exact_spans(sentences: pl.Series, token_lists: pl.Series) -> np.ndarray:
    """Return the byte spans, shape (token_count, 2), of tokens that are substrings of their sentences."""
    flat_tokens = token_lists.explode().drop_nulls()
    return find_spans(
        *_concatenate_bytes(sentences), *_concatenate_bytes(flat_tokens), token_lists.list.len().to_numpy()
    )


def _concatenate_bytes(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    return np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8), texts.str.len_bytes().to_numpy()


def compute_approximate_spans(sentences: pl.Series, token_lists: pl.Series) -> np.ndarray:
    """Return the byte spans, shape (token_count, 2), for a custom tokenizer, which may rewrite tokens.

    A token that is not found in its sentence gets an empty span.
    """
    spans = []
    for text, words in zip(sentences, token_lists.to_list(), strict=True):
        lowercase_text = text.lower() if len(text.lower()) == len(text) else text
        cursor = byte_offset = 0
        for word in words:
            start, end = _find_next_match(lowercase_text, word.lower(), cursor)
            byte_offset += len(text[cursor:start].encode())
            byte_length = len(text[start:end].encode())
            spans.append((byte_offset, byte_offset + byte_length))
            cursor, byte_offset = end, byte_offset + byte_length
    return np.array(spans, np.uint16).reshape(-1, 2)


def _find_next_match(text: str, word: str, cursor: int) -> tuple[int, int]:
    """Find `word` as a whole word shortly after `cursor`, or as the very next letters, for scripts without spaces."""
    for form in word, word.replace("_", " "):
        start = text.find(form, cursor, cursor + _MAX_SKIPPED_CHARACTERS + len(form))
        while start >= 0:
            end = start + len(form)
            is_whole_word = not text[start - 1 : start].isalpha() and not text[end : end + 1].isalpha()
            if is_whole_word or not re.search(r"\w", text[cursor:start]):
                return start, end
            start = text.find(form, start + 1, cursor + _MAX_SKIPPED_CHARACTERS + len(form))
    return cursor, cursor
