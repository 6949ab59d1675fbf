"""Embeds passages with a network, in batches of similar length."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from semshift.runtime.resources import map_in_threads
from semshift.uses.comparable_passages import Passage
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.network import load_network
from semshift.uses.transformer.precision import reduce_precision
from semshift.uses.transformer.tokenization import SubwordEncoding

# On a CPU, a batch's activations should fit in one core's cache.
_BATCH_TOKENS = {"cpu": 512, "cuda": 65_536}


class Predictions(NamedTuple):
    """One row for each passage."""

    embeddings: np.ndarray  # L2-normalized
    pos_logits: np.ndarray  # one column for each of PARTS_OF_SPEECH; no columns if the model has no such head
    name_logits: np.ndarray  # one column with the log-odds of a proper name; likewise


class InferenceEngine:
    """A network that is prepared for inference on the GPU, if there is one and `on_cpu` is false, or on the CPU."""

    def __init__(self, settings: EncoderSettings, on_cpu: bool = False) -> None:
        self.reach, self.network = settings.reach, load_network(settings)
        self.device = "cpu" if on_cpu or not torch.cuda.is_available() else "cuda"
        # Other threads have their own current GPU, so its index is explicit.
        self._indexed_device = f"cuda:{torch.cuda.current_device()}" if self.device == "cuda" else "cpu"
        self.network.merge_adapters()
        self.network.requires_grad_(False).to(self._indexed_device)
        self.precision = reduce_precision(self.network, self.device)

    def predict(self, passages: Sequence[Passage]) -> Predictions:
        """Embed the target of each passage. Targets that have the same window share one forward pass."""
        windows = [self.network.tokenizer.encode_passage(passage, self.reach) for passage in passages]
        indices_by_window: dict[bytes, list[int]] = defaultdict(list)
        for index, window in enumerate(windows):
            indices_by_window[window.ids.tobytes()].append(index)
        groups = [indices_by_window[key] for key in sorted(indices_by_window, key=len)]
        merged = [
            SubwordEncoding(windows[group[0]].ids, np.concatenate([windows[index].spans for index in group]))
            for group in groups
        ]
        batch_numbers = np.cumsum([len(window.ids) for window in merged]) // _BATCH_TOKENS[self.device]
        starts = np.unique(batch_numbers, return_index=True)[1].tolist()
        batches = (merged[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
        self.network.to(self._indexed_device)  # a Lightning job leaves it on the CPU
        thread_count = torch.get_num_threads()
        try:
            outputs = list(map_in_threads(self._predict_batch, batches, 1 if self.device == "cuda" else None))
        finally:
            torch.set_num_threads(thread_count)
        order = np.argsort(np.concatenate(groups))
        return Predictions(*(np.concatenate(parts)[order] for parts in zip(*outputs, strict=True)))

    @torch.inference_mode()
    def _predict_batch(self, windows: list[SubwordEncoding]) -> list[np.ndarray]:
        torch.set_num_threads(1)  # one batch on each core is faster than all cores on one batch
        batch = self.network.tokenizer.collate(windows).to(self._indexed_device)
        return [part.cpu().numpy() for part in self.network(batch)]
