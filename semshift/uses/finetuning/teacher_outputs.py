"""Computes the teacher's output for every word of the distillation corpus, once, into the cache."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from semshift.models.devices import resolve_trainer_settings
from semshift.models.settings import TrainerSettings
from semshift.runtime.progress import create_progress_bar
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.writers import write_array
from semshift.uses.finetuning.augmentation import join_segments
from semshift.uses.finetuning.base import create_loader
from semshift.uses.finetuning.text_corpus import TextCorpus
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.checkpoint import compute_model_key
from semshift.uses.transformer.network import SenseNetwork, load_network
from semshift.uses.transformer.precision import reduce_precision
from semshift.uses.transformer.prediction import run_prediction
from semshift.uses.transformer.tokenization import Batch, SubwordEncoding

_WINDOW_WORDS, _MARGIN_WORDS = 28, 8  # a window's targets, and the further context on each side
_BATCH_WINDOWS = {"cuda": 1024}
_DEFAULT_BATCH_WINDOWS = 16
_FILE_NAME = "outputs.npy"


class _WindowBatches:
    """Covers the corpus with overlapping windows, sorted by length, so that each word is a target once."""

    def __init__(self, corpus: TextCorpus, teacher: SenseNetwork, batch_size: int) -> None:
        self.corpus, self.tokenizer, self.max_length = corpus, teacher.tokenizer, teacher.max_length
        windows = np.array(
            [
                (max(start - _MARGIN_WORDS, first), start, end, min(end + _MARGIN_WORDS, last))
                for first, last in pairwise(corpus.text_offsets.tolist())
                for start in range(first, last, _WINDOW_WORDS)
                for end in [min(start + _WINDOW_WORDS, last)]
            ]
        )
        lengths = corpus.boundaries[2 * windows[:, 3]] - corpus.boundaries[2 * windows[:, 0]]
        self.batches = np.split(
            windows[np.argsort(-lengths, kind="stable")], range(batch_size, len(windows), batch_size)
        )

    def create_batch(self, index: int) -> Batch:
        encodings = []
        for context_start, start, end, context_end in self.batches[index].tolist():
            text, offsets = join_segments(self.corpus.get_segments(context_start, context_end))
            ids, spans = self.tokenizer.encode(text, offsets[2 * (start - context_start) : 2 * (end - context_start)])
            # Only garbage is longer than the model's maximum. Its last words then share the last subword.
            spans = np.minimum(spans, [self.max_length - 1, self.max_length])
            encodings.append(SubwordEncoding(ids[: self.max_length], spans))
        return self.tokenizer.collate(encodings)

    def get_word_indices(self, index: int) -> np.ndarray:
        return np.concatenate([np.arange(start, end) for _, start, end, _ in self.batches[index].tolist()])


def cache_teacher_outputs(
    corpus: TextCorpus, teacher_settings: EncoderSettings, trainer_settings: TrainerSettings, cache: Cache
) -> Path:
    """Return a NumPy file with a float16 row for each word: its embedding, followed by the part-of-speech logits."""

    def build_entry(directory: Path) -> None:
        with create_progress_bar("Running the teacher", len(corpus)) as advance:
            _write_outputs(corpus, load_network(teacher_settings), trainer_settings, directory / _FILE_NAME, advance)

    key = [compute_model_key(teacher_settings), compute_digest(corpus.text)]
    return cache.get_or_build_entry("teacher", key, build_entry) / _FILE_NAME


def _write_outputs(
    corpus: TextCorpus, teacher: SenseNetwork, settings: TrainerSettings, path: Path, advance: Callable[[float], None]
) -> None:
    settings = resolve_trainer_settings(settings)
    teacher.merge_adapters()
    if settings.accelerator == "cpu":
        reduce_precision(teacher.requires_grad_(False), "cpu")
    elif settings.precision == "bf16-mixed":
        teacher.base.bfloat16()
    windows = _WindowBatches(corpus, teacher, _BATCH_WINDOWS.get(settings.accelerator, _DEFAULT_BATCH_WINDOWS))
    width = sum(head.out_features for head in (teacher.head, teacher.pos_head) if head)
    outputs = np.empty((len(corpus), width), np.float16)

    def store_batch(index: int, batch_outputs: torch.Tensor) -> None:
        outputs[windows.get_word_indices(index)] = batch_outputs.half().cpu().numpy()
        advance(len(batch_outputs))

    loader = create_loader(windows.create_batch, range(len(windows.batches)), torch.device(settings.accelerator))
    run_prediction(teacher, lambda batch: torch.cat(teacher(batch)[:2], 1), loader, settings.accelerator, store_batch)
    write_array(path, outputs)
