"""Encodes provided uses as a corpus: one document for each use, with the target span as one token of the word."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from semshift.corpus.index import PROVIDED_USES_FILENAME
from semshift.corpus.readers.document import Document
from semshift.corpus.readers.usages import Usage
from semshift.corpus.tokenization import split_words
from semshift.corpus.writer import CorpusWriter
from semshift.storage.artifacts import memory_map_array
from semshift.storage.writers import write_parquet

_MAX_CONTEXT_LENGTH = 700  # in characters on each side, so that a use remains one sentence
_FIELD_SEPARATOR = "\0"


class _UsageWriter(CorpusWriter):
    """A writer whose input sentences hold four fields: the word, the left context, the match and the right context."""

    def _split_tokens(self, sentences: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
        table = sentences.str.split_exact(_FIELD_SEPARATOR, 3).struct.rename_fields(["word", "left", "match", "right"])
        fields = table.struct.unnest()
        left_tokens, right_tokens = (pl.lit(split_words(fields[side], "words")) for side in ("left", "right"))
        left_words, right_words = (
            side.list.eval(pl.element().str.to_lowercase()) for side in (left_tokens, right_tokens)
        )
        text, tokens, words = fields.select(
            text=pl.concat_str("left", "match", "right"),
            tokens=pl.concat_list(left_tokens, "match", right_tokens),
            words=pl.concat_list(left_words, "word", right_words),
        )
        return text, tokens, words


def write_usages(
    directory: Path, usages: list[Usage], source: object, advance_progress: Callable[[float], None]
) -> None:
    """Write `usages` as an encoded corpus, with a table of their words, positions and senses.

    Args:
        directory: The output directory.
        usages: The provided uses.
        source: The name of the input, for error messages.
        advance_progress: Called with the number of tokens in each batch.
    """
    usage_fields = [_split_usage(usage) for usage in usages]
    documents = (
        Document(usage.id, usage.date, "", [_FIELD_SEPARATOR.join([usage.word, *fields])], usage.metadata)
        for usage, fields in zip(usages, usage_fields, strict=True)
    )
    _UsageWriter(directory, "whitespace", source).write_documents(documents, {}, advance_progress)
    left_token_counts = (
        split_words(pl.Series([left_context for left_context, _, _ in usage_fields]), "words").list.len().to_numpy()
    )
    columns = {
        "word": [usage.word for usage in usages],
        "position": memory_map_array(directory / "sentence_starts.npy")[:-1] + left_token_counts.astype(np.int64),
        "sense": pl.Series([usage.sense for usage in usages], dtype=pl.String),
    }
    write_parquet(directory / PROVIDED_USES_FILENAME, pl.DataFrame(columns))


def _split_usage(usage: Usage) -> tuple[str, str, str]:
    left_context, match, right_context = (re.sub(r"[\s\0]+", " ", field) for field in usage.target_span.split_context())
    return left_context[-_MAX_CONTEXT_LENGTH:].lstrip(), match, right_context[:_MAX_CONTEXT_LENGTH].rstrip()
