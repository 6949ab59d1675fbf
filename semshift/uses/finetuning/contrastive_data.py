"""Batches for contrastive fine-tuning: several senses of each word, with uses and definitions, and labelled pairs."""

import math
from collections import defaultdict
from itertools import accumulate
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from semshift.corpus.readers.sense_annotations import Sense
from semshift.corpus.readers.target_spans import TargetSpan
from semshift.errors import require
from semshift.uses.finetuning.augmentation import augment_text, join_segments
from semshift.uses.finetuning.base import EncoderDataModule
from semshift.uses.finetuning.dataset import SenseDataset, format_definition
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.transformer.tokenization import Batch, SubwordEncoding, TargetTokenizer

_SENSE_SAMPLE_SIZE, _MAX_SENSE_USES, _MAX_NEGATIVE_DEFINITIONS = 5, 3, 2  # for each word in a batch
_SINGLE_SENSE_WEIGHT = 0.2  # a word with one sense has no hard negatives
_SYNONYM_PROBABILITY = 0.3  # that a sense's definition is taken from another word of its synset
_MAX_CONTEXT_CHARACTERS = 300  # on each side


class ContrastiveLabels(NamedTuple):
    """One value for each target. Ids are comparable within a batch, and -1 means unknown."""

    word_ids: Tensor  # a given pair counts as one word
    sense_ids: Tensor
    pos: Tensor
    categories: Tensor
    is_use: Tensor  # False for a definition


class ContrastiveDataModule(EncoderDataModule):
    """Samples words in proportion to the sum of their senses' weights, which grow slower than their counts."""

    def __init__(
        self, dataset: SenseDataset, tokenizer: TargetTokenizer, settings: TuningSettings, reach: int, seed: int
    ) -> None:
        super().__init__(dataset.validation, tokenizer, reach, seed)
        self.settings, self.words, self.pairs = settings, dataset.words, dataset.pairs
        senses = [sense for senses in self.words for sense in senses]
        require(
            self.pairs or (len(senses) > 1 and any(len(sense.uses) + bool(sense.definition) > 1 for sense in senses)),
            "There is nothing to learn from. Give pairs, or several senses with at least two uses, or lower "
            "tuning.held_out.",
        )
        categories = sorted({sense.category for sense in senses} - {""})
        self.category_indices = {category: index for index, category in enumerate(categories)}
        self.has_pos = any(sense.pos >= 0 for sense in senses)
        self.synonyms: dict[str, list[Sense]] = defaultdict(list)
        self.substitutes: dict[tuple[str, int], list[str]] = defaultdict(list)  # written forms
        for sense in senses:
            if sense.synset and sense.definition:
                self.synonyms[sense.synset].append(sense)
            self.substitutes[sense.inventory, sense.pos] += [
                use.split_context()[1] for use in sense.uses[:_MAX_SENSE_USES]
            ]
        word_weights = (
            sum(map(self._compute_weight, senses)) * (1 if len(senses) > 1 else _SINGLE_SENSE_WEIGHT)
            for senses in self.words
        )
        self.cumulative_weights = list(accumulate(word_weights)) or [0.0]
        pair_use_count = 2 * settings.pair_share * len(self.pairs)
        use_count = self.cumulative_weights[-1] + pair_use_count
        self.pair_token_share = pair_use_count / use_count
        _, labels = self.sample_batch(Random(seed))
        self.step_count = math.ceil(use_count / int(labels.is_use.sum()))

    def sample_batch(self, rng: Random) -> tuple[Batch, ContrastiveLabels]:
        windows: list[SubwordEncoding] = []
        labels: list[tuple[int, int, int, int, bool]] = []
        word_ids: dict[int, int] = {}
        sense_ids: dict[str | int, int] = {}
        token_count, pair_token_count = 0, self.pair_token_share * self.settings.batch_pieces
        while token_count < self.settings.batch_pieces:
            first_window = len(windows)
            if token_count < pair_token_count:
                pair = rng.choice(self.pairs)
                windows += [self._encode_use(use, None, rng) for use in (pair.first, pair.second)]
                # Negative ids below -1 cannot collide with those of tagged words.
                pair_id = -2 - first_window
                labels += [(pair_id, pair_id - offset, -1, -1, True) for offset in (0, not pair.is_same)]
            else:
                senses = rng.choices(self.words, cum_weights=self.cumulative_weights)[0]
                word_id = word_ids.setdefault(id(senses), len(word_ids))
                for sense, use, is_use in self._sample_word(senses, rng):
                    windows.append(self._encode_use(use, sense if is_use else None, rng))
                    sense_id = sense_ids.setdefault(sense.synset or id(sense), len(sense_ids))
                    category = self.category_indices.get(sense.category, -1)
                    labels.append((word_id, sense_id, sense.pos, category, is_use))
            token_count += sum(len(window.ids) for window in windows[first_window:])
        return self.tokenizer.collate(windows), ContrastiveLabels(*map(torch.tensor, zip(*labels, strict=True)))

    def _compute_weight(self, sense: Sense) -> float:
        return min(len(sense.uses), math.sqrt(self.settings.frequent * len(sense.uses)))

    def _sample_word(self, senses: list[Sense], rng: Random) -> list[tuple[Sense, TargetSpan, bool]]:
        """Return uses and definitions of one word, each with its sense and whether it is a use."""
        indices = sorted(
            set(rng.choices(range(len(senses)), list(map(self._compute_weight, senses)), k=_SENSE_SAMPLE_SIZE))
        )
        items = []
        for sense in map(senses.__getitem__, indices):
            items += [(sense, use, True) for use in rng.sample(sense.uses, min(len(sense.uses), _MAX_SENSE_USES))]
            synonyms = self.synonyms.get(sense.synset)
            source = rng.choice(synonyms) if synonyms and rng.random() < _SYNONYM_PROBABILITY else sense
            items += [(sense, format_definition(source), False)] * bool(source.definition)
        others = [sense for index, sense in enumerate(senses) if index not in indices and sense.definition]
        negatives = rng.sample(others, min(len(others), _MAX_NEGATIVE_DEFINITIONS))
        return items + [(sense, format_definition(sense), False) for sense in negatives]

    def _encode_use(self, use: TargetSpan, sense: Sense | None, rng: Random) -> SubwordEncoding:
        """Augment and tokenize a use. With `sense`, the target may be replaced with another word."""
        left, target, right = use.split_context()
        if sense and rng.random() < self.settings.swapped:
            target = rng.choice(self.substitutes[sense.inventory, sense.pos])
        segments = [left[-_MAX_CONTEXT_CHARACTERS:], target, right[:_MAX_CONTEXT_CHARACTERS]]
        segments, _ = augment_text(segments, self.settings, rng)
        encoding = self.tokenizer.encode(*join_segments(segments))
        start, reach = int(encoding.spans[0, 0]), rng.randint(-(-self.reach // 2), self.reach)
        return encoding.crop(max(start - reach, 0), start + 1 + self.reach)
