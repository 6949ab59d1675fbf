"""Lookup, sampling and weighting of the uses of words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from semshift.corpus.index import DatedCorpus
from semshift.corpus.permutation_design import PermutationDesign
from semshift.corpus.search import SearchMatches

_USES_PER_BATCH = 40_000
_REFERENCE_VOCABULARY, _REFERENCE_WORDS, _REFERENCE_USES = 3000, 60, 16


@dataclass
class Uses:
    """The uses of some words, sorted by word and then by permutation unit. Each array has one entry per use.

    Attributes:
        words: The zero-based index of the word among the requested words.
        positions: The position in the corpus's token array.
        sentences: The index of the sentence.
        units: The index of the permutation unit: a document or a block.
        periods: The index of the period.
        lengths: The length in tokens, for uses that were matched in the surface text. Their neighbours are single
            words.
    """

    words: np.ndarray
    positions: np.ndarray
    sentences: np.ndarray
    units: np.ndarray
    periods: np.ndarray
    lengths: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, selection: np.ndarray | slice) -> "Uses":
        columns = self.words, self.positions, self.sentences, self.units, self.periods
        words, positions, sentences, units, periods = (column[selection] for column in columns)
        return Uses(
            words, positions, sentences, units, periods, None if self.lengths is None else self.lengths[selection]
        )

    @property
    def token_counts(self) -> np.ndarray:
        """Return each use's length in tokens, which is 1 without `lengths`."""
        return np.ones(len(self), int) if self.lengths is None else self.lengths

    @cached_property
    def document_offsets(self) -> np.ndarray:
        """Return the start of each group of one word's uses in one unit, followed by the end of the last."""
        is_group_start = (np.diff(self.words, prepend=-1) != 0) | (np.diff(self.units, prepend=-1) != 0)
        return np.append(np.flatnonzero(is_group_start), len(self))

    @cached_property
    def document_group_indices(self) -> np.ndarray:
        """Return the index of each use's (word, unit) group."""
        return np.repeat(np.arange(len(self.document_offsets) - 1), np.diff(self.document_offsets))

    @cached_property
    def document_pooling_matrix(self) -> sparse.csr_array:
        """Return the matrix that computes the weighted sum of each (word, unit) group."""
        return self.build_pooling_matrix(self.document_group_indices, len(self.document_offsets) - 1)

    @cached_property
    def weights(self) -> np.ndarray:
        """Return each use's weight. Word occurrences are bursty, so a unit's total is the root of its count."""
        return (np.diff(self.document_offsets) ** -0.5).astype(np.float32)[self.document_group_indices]

    def build_pooling_matrix(self, row_indices: np.ndarray, row_count: int) -> sparse.csr_array:
        """Build a (row_count, use_count) matrix that adds each weighted use to its row in `row_indices`."""
        return sparse.csc_array((self.weights, row_indices, np.arange(len(self) + 1)), (row_count, len(self))).tocsr()


def find_uses(
    corpus: DatedCorpus, design: PermutationDesign, positions: list[np.ndarray], max_count: int | None = None
) -> Uses:
    """Collect the dated uses of several words.

    Args:
        corpus: The corpus that the positions refer to.
        design: The permutation units and their periods.
        positions: The token positions of each word.
        max_count: The approximate limit on a word's uses in a period, or None for no limit.
    """
    word_indices, flat_positions = (
        np.repeat(np.arange(len(positions)), list(map(len, positions))),
        np.concatenate(positions),
    )
    sentences = corpus.get_sentence_indices(flat_positions)
    units = design.sentence_units[sentences]
    uses = Uses(word_indices, flat_positions, sentences, units, design.unit_periods[units])
    cell_indices = word_indices * (len(corpus.periods.labels) + 1) + uses.periods + 1
    uses = uses[
        (uses.periods >= 0)
        & (_hash_positions(flat_positions) * np.bincount(cell_indices)[cell_indices] < (max_count or np.inf))
    ]
    return uses[np.argsort(uses.words * len(design.unit_periods) + uses.units, kind="stable")]


def build_uses_from_matches(design: PermutationDesign, matches: SearchMatches, selection: np.ndarray) -> Uses:
    """Build one term's uses from the search matches that `selection`, a mask or indices, selects."""
    sentences = matches.sentence_indices[selection]
    return build_uses(design, matches.positions[selection], sentences, matches.lengths[selection])


def build_uses(design: PermutationDesign, positions: np.ndarray, sentences: np.ndarray, lengths: np.ndarray) -> Uses:
    """Build one term's uses from their positions, sentence indices and lengths, and sort them by unit."""
    units = design.sentence_units[sentences]
    uses = Uses(np.zeros_like(positions), positions, sentences, units, design.unit_periods[units], lengths)
    return uses[np.argsort(units, kind="stable")]


def sample_occurrences(uses: Uses, max_count: int) -> Uses:
    """Sample about `max_count` of one word's uses. Periods with few uses retain all of them."""
    period_counts = np.bincount(uses.periods)
    sorted_counts = np.sort(period_counts)
    period_limits = (max_count - np.cumsum(sorted_counts) + sorted_counts) / np.arange(len(sorted_counts), 0, -1)
    return (
        uses[_hash_positions(uses.positions) * period_counts[uses.periods] < period_limits.max()]
        if len(uses) > max_count
        else uses
    )


def sample_across_segment(uses: Uses, segment: np.ndarray, max_count: int, seed: int) -> Uses:
    """Sample `max_count` of one word's uses, half of them in the periods of `segment`.

    A side's unused quota goes to the other. Each side is sampled systematically in time, so that its periods are
    represented in proportion to their counts. A sample contains every smaller one with the same `seed`.
    """
    order, is_sampled = np.argsort(uses.periods, kind="stable"), np.zeros(len(uses), bool)
    is_inside = is_in_segment(uses, segment)[order]
    for side in order[is_inside], order[~is_inside]:
        quota = max(max_count // 2, max_count - len(uses) + len(side))
        priorities = (_hash_positions(np.arange(len(side))) + seed * np.sqrt(2)) % 1
        is_sampled[side if len(side) <= quota else side[np.argpartition(priorities, quota)[:quota]]] = True
    return uses[is_sampled]


def is_in_segment(uses: Uses, segment: np.ndarray) -> np.ndarray:
    """Return a mask of the uses whose period is in the half-open range `segment`."""
    return (segment[0] <= uses.periods) & (uses.periods < segment[1])


def sample_reference_words(corpus: DatedCorpus) -> Uses:
    """Sample equally many uses of some single words, which are spread evenly over the frequent vocabulary."""
    word_ids = np.flatnonzero(corpus.word_counts >= min(_REFERENCE_USES, corpus.word_counts.max()))
    word_ids = word_ids[:_REFERENCE_VOCABULARY]
    word_ids = word_ids[[corpus.words[word_id] not in corpus.term_kinds for word_id in word_ids]]
    word_ids = word_ids[:: len(word_ids) // _REFERENCE_WORDS or 1][-_REFERENCE_WORDS:]
    positions = np.concatenate(
        [corpus.sample_positions_evenly(word_id, _REFERENCE_USES) for word_id in word_ids.tolist()]
    )
    sentences = corpus.get_sentence_indices(positions)
    word_indices = np.repeat(np.arange(len(word_ids)), _REFERENCE_USES)
    return Uses(word_indices, positions, sentences, sentences, corpus.sentence_periods[sentences])


def concatenate_uses(samples: list[Uses]) -> Uses:
    """Join samples of one word each. `words` becomes the index of the sample."""
    word_indices = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    columns = ((uses.positions, uses.sentences, uses.units, uses.periods, uses.token_counts) for uses in samples)
    return Uses(word_indices, *map(np.concatenate, zip(*columns, strict=True)))


def _hash_positions(positions: np.ndarray) -> np.ndarray:
    """Map positions evenly to [0, 1), so that a word's sample does not depend on the other words in its batch."""
    return (positions * (np.sqrt(5) - 1) / 2) % 1


def split_into_batches(use_counts: np.ndarray, period_count: int) -> Iterator[slice]:
    """Split the words into slices whose use and period vectors fit in the CPU cache."""
    batch_starts = np.unique(np.cumsum(np.maximum(use_counts, 4 * period_count)) // _USES_PER_BATCH, return_index=True)[
        1
    ].tolist()
    return map(slice, batch_starts, [*batch_starts[1:], len(use_counts)])
