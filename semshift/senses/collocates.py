"""The context words that distinguish one group of a term's uses from another."""

from itertools import islice

import numpy as np

from semshift.corpus.disclosure import Disclosure
from semshift.corpus.index import NUMBER_TERM, DatedCorpus
from semshift.uses.neighbours import gather_neighbours
from semshift.uses.sampling import Uses

_MIN_RATIO, _MAX_RATIO = 2.0, 12.0  # of a collocate's rate to its expected rate; a higher one adds no score
_FUNCTION_WORD_WEIGHT = 0.3
_PRIOR_USES = 20  # shrinks the rate in the reference group toward that in the corpus
_MIN_WEIGHTED_COUNT = 1.9


class ContextWords:
    """The words within `window` of each of `uses`. One above the relative frequency `common` is a function word."""

    def __init__(self, corpus: DatedCorpus, uses: Uses, window: int, common: float) -> None:
        self.corpus, self.uses = corpus, uses
        neighbour_ids = gather_neighbours(corpus, uses, window)
        neighbour_ids[neighbour_ids == corpus.word_ids.get(NUMBER_TERM, -1)] = -1
        self.adjacent_ids = neighbour_ids[..., 0]
        self.word_ids, indices = np.unique(neighbour_ids, return_inverse=True)
        # A word counts once for each use.
        indices = np.sort(indices.reshape(len(uses), -1), 1)
        self.use_indices, columns = np.nonzero((np.diff(indices, prepend=-1) != 0) & (self.word_ids[indices] >= 0))
        self.word_indices = indices[self.use_indices, columns]
        counts = np.append(corpus.word_counts, corpus.surface_corpus.word_counts)[self.word_ids]
        frequencies = counts / corpus.word_counts.sum()
        self.is_function_word, self.corpus_rates = frequencies > common, np.minimum(frequencies * 2 * window, 1)

    def rank_collocates(
        self, is_member: np.ndarray, is_reference: np.ndarray, count: int, disclosure: Disclosure
    ) -> list[tuple[str, int]]:
        """Return up to `count` words that distinguish a group of uses, each with its number of uses in the group.

        If `is_reference` selects nothing, the group is compared with the whole corpus.
        """
        weights, reference_weights = is_member * self.uses.weights, is_reference * self.uses.weights
        observed = self._count_words(weights)
        rates = self._count_words(reference_weights) + _PRIOR_USES * self.corpus_rates
        ratios = observed / np.maximum(weights.sum() * rates / (reference_weights.sum() + _PRIOR_USES), 0.5)
        scores = np.sqrt(observed) * np.log(np.clip(ratios, 1, _MAX_RATIO))
        scores *= np.where(self.is_function_word, _FUNCTION_WORD_WEIGHT, 1)
        indices, counts = np.argsort(-scores, kind="stable"), self._count_words(is_member)
        indices = indices[((ratios >= _MIN_RATIO) & (observed >= _MIN_WEIGHTED_COUNT))[indices]]
        pairs = ((self._get_spelling(self.word_ids[index]), int(counts[index])) for index in indices)
        return list(islice((pair for pair in pairs if disclosure.allows_word(pair[0])), count))

    def find_dominant_phrase(self, is_member: np.ndarray, term: str, disclosure: Disclosure) -> tuple[str, float]:
        """Return `term` with the adjacent content word that a group has most often, and that phrase's share."""
        best_phrase, best_share = "", 0.0
        for side, template in enumerate(("{1} {0}", "{0} {1}")):
            word_ids, counts = np.unique(self.adjacent_ids[is_member, side], return_counts=True)
            counts[(word_ids < 0) | self.is_function_word[np.searchsorted(self.word_ids, word_ids)]] = 0
            counts[[not disclosure.allows_word(self._get_spelling(word_id)) for word_id in word_ids]] = 0
            if (share := counts.max() / is_member.sum()) > best_share:
                best_phrase, best_share = template.format(term, self._get_spelling(word_ids[counts.argmax()])), share
        return best_phrase, best_share

    def _get_spelling(self, word_id: int) -> str:
        terms = self.corpus.words
        return terms[word_id] if word_id < len(terms) else self.corpus.surface_corpus.words[word_id - len(terms)]

    def _count_words(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.word_indices, weights[self.use_indices], len(self.word_ids))
