"""The encodings that a run stores, so that its senses need no model and do not change with a later one."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from semshift.corpus.index import DatedCorpus
from semshift.embeddings.trajectories import unit
from semshift.storage.artifacts import read_arrays
from semshift.storage.atomic import write_atomically
from semshift.storage.earlier_verification import has_earlier_verification, read_earlier_embeddings
from semshift.storage.run_directory import ENCODINGS_FILE, VERIFIED_RANKING_FILE
from semshift.storage.run_store import RunStore
from semshift.uses.calibration import Calibration, estimate_calibration
from semshift.uses.encoder import Encodings
from semshift.uses.sampling import Uses
from semshift.uses.transformer.encoder import KEY_LENGTH_RADIX, compute_use_keys, get_passages

_MAX_CALIBRATION_USES = 30  # of each term


@dataclass
class StoredEncodings:
    """The encodings of the sampled uses of all verified terms.

    Attributes:
        keys: The sorted results of `compute_use_keys`.
        encodings: One row for each key, with float16 embeddings.
        calibration: The encoder's calibration.
        model_key: Identifies the Transformer. None if the screening's encoder was used.
        weight: The weight of these encodings in the score, from 0 to 1.
        fitness: The Transformer's measured fitness for the corpus, if it was measured.
        slope: The candidates' mean squared shift for each unit of screening score.
    """

    keys: np.ndarray
    encodings: Encodings
    calibration: Calibration
    model_key: list[Any] | None
    weight: float = 0.0
    fitness: float | None = None
    slope: float = 1.0

    def save(self, run_directory: Path) -> None:
        """Write the encodings to the run, atomically."""
        fields = {name: getattr(self, name) for name in ("calibration", "model_key", "weight", "fitness", "slope")}
        metadata = np.frombuffer(json.dumps(fields).encode(), np.uint8)
        with write_atomically(run_directory / ENCODINGS_FILE) as temporary_path:
            temporary_path.write_bytes(save({"keys": self.keys, "metadata": metadata, **self.encodings._asdict()}))

    @classmethod
    def load(cls, store: RunStore, corpus: DatedCorpus) -> "StoredEncodings | None":
        """Read a run's encodings, or return None if it has none."""
        if any((store.directory / name).exists() for name in (ENCODINGS_FILE, VERIFIED_RANKING_FILE)):
            arrays = read_arrays(store.get_verified_path(ENCODINGS_FILE))
            keys, fields = arrays.pop("keys"), json.loads(arrays.pop("metadata").tobytes())
            return cls(keys, Encodings(**arrays), Calibration(*fields.pop("calibration")), **fields)
        if not has_earlier_verification(store):
            return None
        arrays, model_key = read_earlier_embeddings(store, partial(get_passages, corpus))
        keys, vectors = arrays["keys"], arrays["vectors"]
        word_ids = corpus.tokens[keys // KEY_LENGTH_RADIX]
        samples = (vectors[word_ids == word_id][:_MAX_CALIBRATION_USES] for word_id in np.unique(word_ids))
        calibration = Calibration(*arrays["calibration"]) if "calibration" in arrays else estimate_calibration(samples)
        return cls(keys, Encodings.from_embeddings(vectors), calibration, model_key)

    def contains(self, uses: Uses) -> np.ndarray:
        """Return whether each use is stored."""
        keys = compute_use_keys(uses)
        return self._padded_keys[np.searchsorted(self.keys, keys)] == keys

    def get_encodings(self, uses: Uses) -> Encodings:
        """Return the encodings of uses that are stored, with float32 embeddings."""
        encodings = self.encodings.select_rows(np.searchsorted(self.keys, compute_use_keys(uses)))
        return encodings._replace(embeddings=unit(encodings.embeddings.astype(np.float32)))

    def add(self, uses: Uses, encodings: Encodings) -> "StoredEncodings":
        """Return a copy that also has `encodings`, the outputs for `uses`."""
        encodings = encodings._replace(embeddings=encodings.embeddings.astype(np.float16))
        keys, rows = np.unique(np.concatenate([self.keys, compute_use_keys(uses)]), return_index=True)
        encodings = Encodings.concatenate([self.encodings, encodings]) if len(self.keys) else encodings
        return replace(self, keys=keys, encodings=encodings.select_rows(rows))

    def select(self, samples: list[Uses]) -> "StoredEncodings":
        """Return a copy that has only the uses in `samples`."""
        is_selected = np.isin(self.keys, np.concatenate([[-1], *map(compute_use_keys, samples)]))
        return replace(self, keys=self.keys[is_selected], encodings=self.encodings.select_rows(is_selected))

    @classmethod
    def create_empty(cls, calibration: Calibration, model_key: list[Any] | None, **fields: Any) -> "StoredEncodings":
        """Return a store without rows. `fields` are the other attributes."""
        encodings = Encodings.from_embeddings(np.zeros((0, 0), np.float16))
        return cls(np.zeros(0, np.int64), encodings, calibration, model_key, **fields)

    @cached_property
    def _padded_keys(self) -> np.ndarray:
        return np.append(self.keys, -1)
