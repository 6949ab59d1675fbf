"""Converts text with target words to subwords, context windows and batches."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from semshift.uses.comparable_passages import Passage

_WHITESPACE = re.compile(r"\s")
# Spaces before punctuation, after another space, or at the start of the text.
_REDUNDANT_WHITESPACE = re.compile(r" (?: *(?=[,.;:!?](?!\w))|(?<=  ) *|(?<=^ ) *)")
_MAX_SUBWORD_LENGTH = 16  # in characters; hardly any subword is longer
MAX_TARGET_SUBWORDS = 32


class SubwordEncoding(NamedTuple):
    """A tokenized text, without special tokens."""

    ids: np.ndarray
    spans: np.ndarray  # shape (target_count, 2): the subword range of each target

    def crop(self, start: int, end: int) -> "SubwordEncoding":
        """Return the subwords in `[start, end)`. Every target must begin inside that range."""
        return SubwordEncoding(self.ids[start:end], np.minimum(self.spans, end) - start)


class Batch(NamedTuple):
    """Padded token ids, and indices into the packed sequence, which is the batch without its padding."""

    ids: Tensor  # shape (text_count, max_length)
    mask: Tensor  # False for padding
    token_positions: Tensor  # for each packed row, its index in the flattened `ids`
    target_rows: Tensor  # the packed rows of all targets' subwords
    target_indices: Tensor  # for each of `target_rows`, its target
    target_lengths: Tensor  # the subword count of each target

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Batch":
        return Batch(*(tensor.to(device, non_blocking=non_blocking) for tensor in self))


class TargetTokenizer:
    """Wraps a Hugging Face fast tokenizer, and tracks the subwords of target words.

    With `marks`, the target is enclosed in those two tokens and is represented by the mean of its whole window.
    """

    def __init__(self, tokenizer: Any, marks: list[str]) -> None:
        self.backend = tokenizer.backend_tokenizer
        self.padding_id, self.unknown_id = tokenizer.pad_token_id or 0, tokenizer.unk_token_id or 0
        self.backend.no_truncation()
        self.backend.no_padding()
        template = self.backend.encode("a")
        content = np.flatnonzero(np.array(template.special_tokens_mask) == 0)
        self.prefix_ids = np.array(template.ids[: content[0]], np.int64)
        self.suffix_ids = np.array(template.ids[content[-1] + 1 :], np.int64)
        self.mark_ids = [self.backend.encode(mark, add_special_tokens=False).ids for mark in marks]

    def encode(self, text: str, character_spans: Any) -> SubwordEncoding:
        """Tokenize `text`, in which `character_spans` of shape (target_count, 2) delimit the targets."""
        text, spans = _normalize_whitespace(text, np.array(character_spans, np.int64).reshape(-1, 2))
        encoding = self.backend.encode(text, add_special_tokens=False)
        ids = np.array(encoding.ids, np.int64)
        offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int64, 2 * len(ids))
        starts, ends = offsets[1::2].searchsorted(spans[:, 0], "right"), offsets[::2].searchsorted(spans[:, 1])
        # A tokenizer drops invisible characters. A target that consists of them becomes the unknown token.
        for target in (ends <= starts).nonzero()[0]:
            position = starts[target]
            ids = np.insert(ids, position, self.unknown_id)
            starts, ends = starts + (starts >= position), ends + (ends > position)
            starts[target], ends[target] = position, position + 1
        return SubwordEncoding(ids, np.array([starts, ends]).T)

    def encode_passage(self, passage: Passage, reach: int) -> SubwordEncoding:
        """Return the window of a passage that has at least `reach` subwords on each side of the target.

        Windows have a fixed length and start on a grid, so nearby targets of one sentence get the same window,
        and a target's window does not depend on the other targets.
        """
        max_characters = 3 * reach * _MAX_SUBWORD_LENGTH
        left, target, right = passage[0][-max_characters:], passage[1], passage[2][:max_characters]
        encoding = self.encode(left + target + right, (len(left), len(left) + len(target)))
        target_start, target_end = encoding.spans[0].tolist()
        target_end, stride = min(target_end, target_start + MAX_TARGET_SUBWORDS), max(1, reach // 2)
        length = 2 * reach + stride
        start = max(min((target_start - reach) // stride * stride, len(encoding.ids) - length), 0)
        window = encoding.crop(start, max(start + length, target_end + reach))
        return self._insert_marks(window) if self.mark_ids else window

    def _insert_marks(self, window: SubwordEncoding) -> SubwordEncoding:
        left, target, right = np.split(window.ids, window.spans[0])
        ids = np.concatenate([left, self.mark_ids[0], target, self.mark_ids[1], right]).astype(np.int64)
        return SubwordEncoding(ids, np.array([[-len(self.prefix_ids), len(ids) + len(self.suffix_ids)]]))

    def collate(self, encodings: Sequence[SubwordEncoding]) -> Batch:
        """Add the special tokens and pad. The targets keep their order."""
        lengths = np.array([len(encoding.ids) for encoding in encodings]) + len(self.prefix_ids) + len(self.suffix_ids)
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self.padding_id, np.int64)
        ids[mask] = np.concatenate([part for row in encodings for part in (self.prefix_ids, row.ids, self.suffix_ids)])
        first_rows = np.cumsum(lengths) - lengths + len(self.prefix_ids)
        spans = np.concatenate([encoding.spans for encoding in encodings])
        spans += np.repeat(first_rows, [len(encoding.spans) for encoding in encodings])[:, None]
        target_lengths = spans[:, 1] - spans[:, 0]
        target_indices = np.repeat(np.arange(len(spans)), target_lengths)
        target_rows = np.arange(len(target_indices)) + (spans[:, 1] - np.cumsum(target_lengths))[target_indices]
        arrays = ids, mask, np.flatnonzero(mask), target_rows, target_indices, target_lengths
        return Batch(*map(torch.from_numpy, arrays))


def _normalize_whitespace(text: str, spans: np.ndarray) -> tuple[str, np.ndarray]:
    """Make pre-tokenized or line-wrapped text equal to running prose, and shift the character spans to match."""
    text = text if text.isprintable() else _WHITESPACE.sub(" ", text)
    removed_spans = [match.span() for match in _REDUNDANT_WHITESPACE.finditer(text)]
    if not removed_spans:
        return text, spans
    starts, ends = np.array(removed_spans).T
    return _REDUNDANT_WHITESPACE.sub("", text), spans - (spans[..., None] - starts).clip(0, ends - starts).sum(-1)
