"""Batches for distillation: random windows of text, in which every word has the teacher's output as its label."""

import math
from functools import cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semshift.uses.finetuning.augmentation import augment_text, join_segments
from semshift.uses.finetuning.base import EncoderDataModule
from semshift.uses.finetuning.dataset import ValidationPairs
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.finetuning.text_corpus import TextCorpus
from semshift.uses.transformer.tokenization import Batch, SubwordEncoding, TargetTokenizer

_MIN_WINDOW_WORDS, _MAX_WINDOW_WORDS = 12, 32
_MAX_WINDOW_SUBWORDS = 64


class DistillationLabels(NamedTuple):
    """One row for each target."""

    teacher_outputs: Tensor  # the embedding, followed by the part-of-speech logits
    weights: Tensor
    names: Tensor  # 1 for a proper name, 0 for another word, and -1 if unknown


class DistillationDataModule(EncoderDataModule):
    """The student gets augmented windows, and must reproduce the teacher's outputs for the original text.

    `teacher_outputs_path` is a NumPy file with a row for each word of `corpus`.
    """

    def __init__(
        self,
        corpus: TextCorpus,
        teacher_outputs_path: Path,
        validation: ValidationPairs,
        tokenizer: TargetTokenizer,
        settings: TuningSettings,
        reach: int,
        seed: int,
    ) -> None:
        super().__init__(validation, tokenizer, reach, seed)
        self.corpus, self.teacher_outputs_path, self.settings = corpus, teacher_outputs_path, settings
        _, word_indices = self._sample_windows(Random(seed))
        self.step_count = math.ceil(len(corpus) / len(word_indices))

    @cached_property
    def teacher_outputs(self) -> np.ndarray:
        """Mapped on first use, so that the array is not copied to spawned processes."""
        return np.asarray(np.load(self.teacher_outputs_path, mmap_mode="r"))

    def sample_batch(self, rng: Random) -> tuple[Batch, DistillationLabels]:
        windows, word_indices = self._sample_windows(rng)
        arrays = self.teacher_outputs, self.corpus.weights, self.corpus.names
        labels = (array.take(word_indices, 0) for array in arrays)
        return self.tokenizer.collate(windows), DistillationLabels(*map(torch.from_numpy, labels))

    def _sample_windows(self, rng: Random) -> tuple[list[SubwordEncoding], np.ndarray]:
        """Return windows of `batch_pieces` subwords in total, and the corpus index of each of their targets."""
        corpus, token_count = self.corpus, 0
        windows: list[SubwordEncoding] = []
        word_indices: list[int] = []
        while token_count < self.settings.batch_pieces:
            center, length = rng.randrange(len(corpus)), rng.randint(_MIN_WINDOW_WORDS, _MAX_WINDOW_WORDS)
            text_start, text_end = corpus.get_text_range(center)
            start = max(min(center - length // 2, text_end - length), text_start)
            end = min(start + length, text_end)
            segments = corpus.get_segments(start, end)
            for _ in range(rng.binomialvariate(end - start, self.settings.swapped)):
                # A nearby word is in the same language.
                substitute = min(max(center + rng.randint(-200, 200), 0), len(corpus) - 1)
                segments[2 * rng.randrange(end - start) + 1] = corpus.get_segments(substitute, substitute + 1)[1]
            segments, targets = augment_text(segments, self.settings, rng)
            window = self.tokenizer.encode(*join_segments(segments))
            if len(window.ids) > _MAX_WINDOW_SUBWORDS:
                spans = window.spans[window.spans[:, 1] <= _MAX_WINDOW_SUBWORDS]
                window = SubwordEncoding(window.ids[:_MAX_WINDOW_SUBWORDS], spans)
            windows.append(window)
            word_indices += [start + target for target in targets[: len(window.spans)]]
            token_count += len(window.ids)
        return windows, np.array(word_indices, np.int64)
