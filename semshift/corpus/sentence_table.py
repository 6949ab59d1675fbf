"""Converts an encoded corpus to a table of sentences, for inspection."""

from itertools import pairwise

import numpy as np
import polars as pl

from semshift.corpus.index import Corpus, DatedCorpus


def build_sentence_table(corpus: Corpus) -> pl.DataFrame:
    """Return each sentence's `document`, original `date`, `text` and `words`."""
    documents = corpus.documents[corpus.sentence_documents]
    text_bytes = corpus.text_bytes.tobytes()
    texts = [text_bytes[start:end].decode() for start, end in pairwise(corpus.text_starts.tolist())]
    vocabulary = pl.Series(corpus.words, dtype=pl.String)
    sentence_indices = np.repeat(np.arange(len(texts), dtype=np.uint32), np.diff(corpus.sentence_starts))
    tokens = pl.DataFrame({"sentence": sentence_indices, "words": vocabulary.gather(corpus.tokens)})
    words = tokens.group_by("sentence", maintain_order=True).agg("words")["words"]
    return pl.DataFrame({"document": documents["id"], "date": documents["date"], "text": texts, "words": words})


def build_dated_sentence_table(corpus: DatedCorpus) -> pl.DataFrame:
    """Return the sentences that are in a period, with the period's label in the column `period`."""
    is_dated = corpus.sentence_periods >= 0
    labels = pl.Series("period", corpus.periods.labels).gather(corpus.sentence_periods[is_dated])
    return build_sentence_table(corpus).filter(is_dated).insert_column(2, labels)
