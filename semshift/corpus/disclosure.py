"""Which words a shared file may contain. A word that occurs in few documents can identify a person or a record."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from semshift.corpus.index import MASKED_TOKEN_ID, DatedCorpus, TokenIndex
from semshift.runtime.simd import compile_inline_kernel


@dataclass(frozen=True)
class Disclosure:
    """The words and metadata values that a shared file may contain. The default allows everything.

    Attributes:
        min_documents: The number of documents in which a word or metadata value must occur.
        words: The allowed words, or None if there is no restriction.
        document_keys: A key for each row of the corpus, equal for the rows of one document.
    """

    min_documents: int = 1
    words: frozenset[str] | None = None
    document_keys: np.ndarray | None = None

    @property
    def is_restricted(self) -> bool:
        """Return whether only the listed words are allowed."""
        return self.words is not None

    def allows_word(self, word: str) -> bool:
        """Return whether `word` may be disclosed."""
        return self.words is None or word in self.words

    def allows_group(self, is_member: np.ndarray) -> bool:
        """Return whether a metadata value may be disclosed. `is_member` marks the rows that have the value."""
        return self.document_keys is None or len(np.unique(self.document_keys[is_member])) >= self.min_documents

    def filter_table(self, table: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of `table` whose `word` is allowed."""
        return table if self.words is None else table.filter(pl.col("word").is_in(list(self.words)))


UNRESTRICTED = Disclosure()


def build_disclosure(
    corpus: DatedCorpus, min_documents: int, has_lemmas: bool, requested_words: list[str]
) -> Disclosure:
    """Allow `requested_words`, and the words and terms that occur in at least `min_documents` documents.

    In a corpus with fewer documents, a word must occur in all of them, and at least `min_documents` times.

    Args:
        corpus: The corpus of the run.
        min_documents: The threshold. 1 allows everything.
        has_lemmas: Whether the terms are lemmas.
        requested_words: Words that the user asked for, which are always allowed.
    """
    if min_documents == 1:
        return UNRESTRICTED
    first_rows = corpus.documents.with_row_index("row").select(pl.col("row").first().over("id")).to_series()
    document_keys = first_rows.to_numpy().astype(np.int64)[corpus.document_units]
    dated_rows = np.flatnonzero(corpus.periods.document_periods >= 0)
    sorted_rows = dated_rows[np.argsort(document_keys[dated_rows], kind="stable")]
    threshold = min(min_documents, len(np.unique(document_keys[sorted_rows])))

    def find_common_words(token_index: TokenIndex) -> set[str]:
        document_counts, last_keys = (
            np.zeros(len(token_index.word_counts), np.int32),
            np.full(len(token_index.word_counts), -1, np.int64),
        )
        start_offsets = corpus.document_starts, corpus.sentence_starts
        _count_documents(
            token_index.tokens, corpus.tokens, *start_offsets, sorted_rows, document_keys, last_keys, document_counts
        )
        token_index.release_memory()
        corpus.release_memory()
        is_common = (document_counts >= threshold) & (token_index.word_counts >= min_documents)
        return {token_index.words[word_id] for word_id in np.flatnonzero(is_common)}

    words = find_common_words(corpus.surface_corpus)
    if corpus.surface_corpus is not corpus:
        # A term that merges several spellings must not disclose a rare one. A lemma is not a spelling from the text.
        words |= {
            term for term in find_common_words(corpus) if has_lemmas or term not in corpus.surface_corpus.word_ids
        }
    return Disclosure(threshold, frozenset([*words, *requested_words]), document_keys)


@compile_inline_kernel
def _count_documents(
    tokens: np.ndarray,
    term_ids: np.ndarray,
    document_starts: np.ndarray,
    sentence_starts: np.ndarray,
    sorted_rows: np.ndarray,
    document_keys: np.ndarray,
    last_keys: np.ndarray,
    document_counts: np.ndarray,
) -> None:
    """Count each word's distinct `document_keys`, by which `sorted_rows` is ordered.

    Duplicate sentences, which are `MASKED_TOKEN_ID` in `term_ids`, are skipped.
    """
    for row in sorted_rows:
        for sentence_index in range(document_starts[row], document_starts[row + 1]):
            start = sentence_starts[sentence_index]
            for position in range(start, sentence_starts[sentence_index + 1]):
                word_id = tokens[position]
                if (
                    term_ids[start] != MASKED_TOKEN_ID
                    and word_id != MASKED_TOKEN_ID
                    and last_keys[word_id] != document_keys[row]
                ):
                    last_keys[word_id] = document_keys[row]
                    document_counts[word_id] += 1
