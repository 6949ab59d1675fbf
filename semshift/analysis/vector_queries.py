"""Queries on a run's period vectors."""

import re
from typing import TYPE_CHECKING

import numpy as np

from semshift.analysis.results import RunResults
from semshift.corpus.index import MASKED_TOKEN_ID
from semshift.corpus.query import is_pattern
from semshift.corpus.search import find_covering_terms
from semshift.embeddings.trajectories import cosine, unit
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_RANGE_PATTERN = re.compile(r"(.+):(.+)|(\d{3,4})[-–](\d{3,4})")


class VectorQueries(RunResults):
    """The methods of `Run` that read the period vectors."""

    def neighbours(self, word: str, period: str | int, count: int = 10) -> list[tuple[str, float]]:
        """Find the words nearest to a word in one period.

        Args:
            word: The word or phrase to look up.
            period: A period's label, or a year within it.
            count: The maximum number of neighbours.

        Returns:
            Pairs of word and cosine similarity, most similar first, without `word` itself.

        Raises:
            SemshiftError: If the period does not exist, or the word has no vector in it.
        """
        nearest_words = self.analogy(word, period, period, count + 1)
        return [pair for pair in nearest_words if pair[0] != self.normalize_term(word)][:count]

    def analogy(self, word: str, period: str | int, other: str | int, count: int = 10) -> list[tuple[str, float]]:
        """Find the words in one period that are nearest to a word's vector from another period.

        Args:
            word: The word or phrase to look up.
            period: The period from which the vector of `word` is taken, as a label or a year within it. For a range
                such as `"1970:1979"`, the periods' vectors are averaged.
            other: The period or range to search.
            count: The maximum number of words.

        Returns:
            Pairs of word and cosine similarity, most similar first.

        Raises:
            SemshiftError: If a period does not exist, or the word has no vector in `period`.
        """
        trajectories = self.aligned_trajectories
        source_periods, target_periods = self._parse_period_range(period), self._parse_period_range(other)
        source_row = np.array([self._resolve_row_in_periods(word, source_periods)])
        present_rows = np.concatenate([trajectories.get_present_rows(index) for index in target_periods])
        candidate_rows = present_rows[np.sort(np.unique(present_rows, return_index=True)[1])]
        cosines = cosine(
            self._pool_vectors(candidate_rows, target_periods), self._pool_vectors(source_row, source_periods)
        )
        return [
            (trajectories.words[candidate_rows[index]], float(cosines[index]))
            for index in np.argsort(-cosines, kind="stable")[:count]
        ]

    def _parse_period_range(self, periods: str | int) -> list[int]:
        """Return the indices of one period, or of an inclusive range."""
        match = None if str(periods) in self.periods else _RANGE_PATTERN.fullmatch(str(periods))
        first, last = map(self.get_period_index, filter(None, match.groups()) if match else [str(periods)] * 2)
        require(first <= last, f"The range {periods} ends before it starts.")
        return list(range(first, last + 1))

    def _pool_vectors(self, rows: np.ndarray, periods: list[int]) -> np.ndarray:
        """Sum the unit vectors of `rows` over `periods`, weighted by their counts if the run has those."""
        trajectories = self.aligned_trajectories
        weights = trajectories.mask if trajectories.counts is None else trajectories.counts
        return np.sum([unit(trajectories.vectors[rows, index]) * weights[rows, index, None] for index in periods], 0)

    def _resolve_row_in_periods(self, word: str, periods: list[int]) -> int:
        """Return the row of `word` or, if it has no vector in `periods`, of the term that covers most of its uses."""
        trajectories, corpus = self.aligned_trajectories, self.corpus
        period_label = ":".join(dict.fromkeys([self.periods[periods[0]], self.periods[periods[-1]]]))
        row_index = trajectories.index.get(self.normalize_term(word))
        if row_index is not None and trajectories.mask[row_index, periods].any():
            return row_index
        if corpus:
            require(not is_pattern(corpus, word), f"{word!r} is a pattern, which has no vector. Name one term.")
            matches = self.find_matches(word)
            in_period = np.isin(corpus.get_period_indices(matches.positions), periods)
            term_ids = find_covering_terms(corpus, matches.positions[in_period], matches.lengths[in_period])
            for term_id, count in zip(
                *np.unique(term_ids[term_ids != MASKED_TOKEN_ID], return_counts=True), strict=True
            ):
                row_index = trajectories.index.get(corpus.words[term_id])
                if 2 * count > len(term_ids) and row_index is not None and trajectories.mask[row_index, periods].any():
                    log_info(
                        f"In {period_label}, {word!r} is mostly {trajectories.words[row_index]!r}, "
                        "whose vector is used instead."
                    )
                    return row_index
        self.get_row_index(word)  # raises where there is no vector in any period
        raise SemshiftError(f"{word!r} has no vector in {period_label}: it is too rare there.")

    def keyed_vectors(self, period: str | int) -> "KeyedVectors":
        """Convert one period's vectors to gensim's format.

        Args:
            period: A period's label, or a year within it.

        Returns:
            A `KeyedVectors` with every word that has a vector in the period.

        Raises:
            SemshiftError: If gensim is not installed, or the period does not exist.
        """
        try:
            from gensim.models import KeyedVectors
        except ModuleNotFoundError:
            raise SemshiftError(
                "keyed_vectors needs gensim, which installs only on Python 3.13 and earlier. Use run.trajectories, or "
                "`semshift embed`, which exports each period in word2vec format as RUN/vectors/PERIOD.vec."
            ) from None

        trajectories, period_index = self.trajectories, self.get_period_index(period)
        row_indices = trajectories.get_present_rows(period_index)
        keyed_vectors = KeyedVectors(trajectories.vectors.shape[2])
        keyed_vectors.add_vectors(
            [trajectories.words[row_index] for row_index in row_indices],
            trajectories.vectors[row_indices, period_index],
        )
        return keyed_vectors
