"""The mutable state of vocabulary construction."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from semshift.corpus.index import MASKED_TOKEN_ID, DatedCorpus
from semshift.corpus.kernels import count_tokens_by_period
from semshift.corpus.parallel import map_sentence_chunks


@dataclass
class VocabularyBuilder:
    """The terms and tokens that the preprocessing steps modify in place.

    Attributes:
        corpus: The corpus of surface words.
        tokens: Term ids, aligned with `corpus.tokens`. Duplicates, and the words of a phrase after the first, are
            `MASKED_TOKEN_ID`.
        words: The spelling of each term.
        term_kinds: The kind of each term that is not an ordinary word, by term id.
        capitalized_forms: The spelling inside a phrase of each term that is always capitalized, by term id.
        proper_names: The separated proper names, keyed by the ordinary word.
        notes: Messages for the user.
    """

    corpus: DatedCorpus
    tokens: np.ndarray
    words: list[str]
    term_kinds: dict[int, str] = field(default_factory=dict)
    capitalized_forms: dict[int, str] = field(default_factory=dict)
    proper_names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def count_terms(self, sentence_periods: np.ndarray | None = None) -> np.ndarray:
        """Return counts of shape (term_count, period_count), by `sentence_periods` or else by the corpus's periods."""
        sentence_periods = self.corpus.sentence_periods if sentence_periods is None else sentence_periods
        return count_tokens_by_period(
            self.tokens, self.corpus.sentence_starts, sentence_periods, (len(self.words), sentence_periods.max() + 1)
        )

    def map_chunks[Result](
        self, function: Callable[[slice, slice], Result], *mapped_arrays: np.ndarray
    ) -> list[Result]:
        """Apply `function` to each chunk of the corpus in threads, and return the results in order.

        Args:
            function: Receives a slice of sentence indices and the corresponding slice of token positions.
            *mapped_arrays: Memory-mapped arrays that `function` reads. Their pages are released periodically.
        """
        sentence_starts = self.corpus.sentence_starts
        return list(
            map_sentence_chunks(
                sentence_starts,
                lambda sentence_range: function(
                    sentence_range, slice(sentence_starts[sentence_range.start], sentence_starts[sentence_range.stop])
                ),
                *mapped_arrays,
            )
        )

    def remap_term_ids(self, new_ids: np.ndarray, source_tokens: np.ndarray | None = None) -> None:
        """Set `tokens` to `new_ids[source_tokens]`, keeping masked tokens. The default source is `tokens` itself."""
        lookup_table, old_tokens = (
            np.append(new_ids, MASKED_TOKEN_ID).astype(np.int32),
            self.tokens if source_tokens is None else source_tokens,
        )
        self.map_chunks(
            lambda _, token_range: np.copyto(
                self.tokens[token_range], lookup_table.take(old_tokens[token_range], mode="clip")
            ),
            old_tokens,
        )

    def mask_sentences(self, is_dropped: np.ndarray) -> None:
        """Set the tokens of the sentences marked by `is_dropped` to `MASKED_TOKEN_ID`."""

        def mask_chunk(sentence_range: slice, token_range: slice) -> None:
            if is_dropped[sentence_range].any():
                lengths = np.diff(self.corpus.sentence_starts[sentence_range.start : sentence_range.stop + 1])
                self.tokens[token_range][np.repeat(is_dropped[sentence_range], lengths)] = MASKED_TOKEN_ID

        self.map_chunks(mask_chunk)

    def add_term(self, word: str, kind: str) -> int:
        """Append a term of the specified kind, and return its id."""
        self.words.append(word)
        self.term_kinds[len(self.words) - 1] = kind
        return len(self.words) - 1
