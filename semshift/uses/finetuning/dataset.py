"""Splits the labelled examples by word into a training set and a validation set."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from semshift.corpus.readers.sense_annotations import Sense, TrainingExamples, UsePair
from semshift.corpus.readers.target_spans import TargetSpan

_MAX_HELD_OUT_USES = 400  # a more frequent word would take too many examples out of training
_MAX_VALIDATION_USES = 12  # of one word
_MAX_VALIDATION_WORDS = _MAX_VALIDATION_PAIRS = 1000
_VALIDATION_SPLITS = "dev", "val", "valid", "validation"


@dataclass
class ValidationPairs:
    """Uses of held-out words, and labelled pairs of their indices."""

    uses: list[TargetSpan]
    pos: np.ndarray  # of each use whose word occurs with several parts of speech; else -1
    pairs: np.ndarray  # shape (pair_count, 2)
    is_same: np.ndarray
    is_tagged: np.ndarray  # False for the pairs that were given as such


class SenseDataset:
    """The labelled examples.

    Attributes:
        words: For each training word in each inventory, its senses.
        pairs: The training pairs.
        held_out_words: As `words`, for the words that are never trained on.
        validation: A sample of the held-out words' uses, and of the held-out pairs.
        excluded_words: The case-folded words and written forms that must not be targets.
    """

    def __init__(self, examples: TrainingExamples, held_out: float, excluded_words: Collection[str] = ()) -> None:
        self.excluded_words = {word.casefold() for word in excluded_words}
        use_counts: Counter[str] = Counter()
        senses_by_word: dict[tuple[str, str], list[Sense]] = defaultdict(list)
        for sense in examples.senses.values():
            if sense.word.casefold() not in self.excluded_words:
                uses = [use for use in dict.fromkeys(sense.uses) if not self._is_excluded(use)]
                senses_by_word[sense.inventory, sense.word].append(replace(sense, uses=uses))
                use_counts[sense.word.casefold()] += len(uses)

        def is_held_out(word: str) -> bool:
            word = word.casefold()
            return zlib.crc32(word.encode()) < held_out * 2**32 and use_counts[word] <= _MAX_HELD_OUT_USES

        self.words = [senses for (_, word), senses in senses_by_word.items() if not is_held_out(word)]
        self.held_out_words = [senses for (_, word), senses in senses_by_word.items() if is_held_out(word)]
        has_split = any(pair.split in _VALIDATION_SPLITS for pair in examples.pairs)
        self.pairs: list[UsePair] = []
        held_out_pairs = []
        for pair in examples.pairs:
            if pair.word.casefold() in self.excluded_words or any(map(self._is_excluded, pair[:2])):
                continue
            if pair.split in _VALIDATION_SPLITS if has_split else is_held_out(pair.word):
                held_out_pairs.append(pair)
            else:
                self.pairs.append(pair)
        self.validation = _create_validation_pairs(self.held_out_words, held_out_pairs)

    def _is_excluded(self, use: TargetSpan) -> bool:
        return use.text[use.start : use.end].casefold() in self.excluded_words


def format_definition(sense: Sense) -> TargetSpan:
    """Return a definition as a use of its word, so that both are embedded in one space."""
    return TargetSpan(f"{sense.word}: {sense.definition}", 0, len(sense.word))


def _create_validation_pairs(words: list[list[Sense]], provided_pairs: list[UsePair]) -> ValidationPairs:
    uses: list[TargetSpan] = []
    pos: list[int] = []
    rows: list[tuple[int, int, bool, bool]] = []
    ambiguous_words = [senses for senses in words if sum(bool(sense.uses) for sense in senses) > 1]
    for senses in _sample_evenly(ambiguous_words, _MAX_VALIDATION_WORDS):
        sample = _sample_evenly([(sense, use) for sense in senses for use in sense.uses], _MAX_VALIDATION_USES)
        for (first_index, (first, _)), (second_index, (second, _)) in combinations(enumerate(sample, len(uses)), 2):
            if first.pos == second.pos:
                rows.append((first_index, second_index, first is second, True))
        is_pos_ambiguous = len({sense.pos for sense, _ in sample}) > 1
        pos += [sense.pos if is_pos_ambiguous else -1 for sense, _ in sample]
        uses += [use for _, use in sample]
    for pair in _sample_evenly(provided_pairs, _MAX_VALIDATION_PAIRS):
        rows.append((len(uses), len(uses) + 1, pair.is_same, False))
        uses += pair[:2]
        pos += [-1, -1]
    table = np.array(rows, int).reshape(-1, 4)
    return ValidationPairs(uses, np.array(pos, int), table[:, :2], table[:, 2] > 0, table[:, 3] > 0)


def _sample_evenly[Item](items: list[Item], max_count: int) -> list[Item]:
    count = min(len(items), max_count)
    return [items[index * len(items) // count] for index in range(count)]
