"""The Transformer as an `Encoder`, with a disk cache of its embeddings."""

import threading
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from semshift.corpus.index import DatedCorpus
from semshift.embeddings.trajectories import unit
from semshift.runtime.progress import create_progress_bar
from semshift.storage.cache import Cache, compute_digest
from semshift.storage.writers import write_array
from semshift.uses.calibration import Calibration, estimate_calibration
from semshift.uses.comparable_passages import Passage, get_comparable_passage
from semshift.uses.encoder import Encoder, Encodings
from semshift.uses.sampling import Uses, concatenate_uses
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.checkpoint import EncoderCheckpoint, compute_model_key, find_checkpoint

if TYPE_CHECKING:
    from semshift.uses.transformer.inference import InferenceEngine

USES_PER_CACHE_ENTRY = 2048  # the most that an interrupted job loses
KEY_LENGTH_RADIX = 256  # exceeds the token count of any phrase
_REFERENCE_WORDS, _REFERENCE_USES = 50, 10  # the sample that standardizes and calibrates a plain model
_engine_lock = threading.Lock()
_engines: dict[str, "InferenceEngine"] = {}  # only the most recent one


def get_inference_engine(settings: EncoderSettings, on_cpu: bool) -> "InferenceEngine":
    """Return the engine for `settings`, which is loaded once for each process."""
    key = compute_digest(compute_model_key(settings), on_cpu)
    with _engine_lock:
        if key not in _engines:
            from semshift.uses.transformer.inference import InferenceEngine

            _engines.clear()
            _engines[key] = InferenceEngine(settings, on_cpu)
        return _engines[key]


def compute_use_keys(uses: Uses) -> np.ndarray:
    """Return an integer for each use that encodes its position and its length in tokens."""
    return uses.positions * KEY_LENGTH_RADIX + uses.token_counts


def _split_keys(keys: np.ndarray) -> list[np.ndarray]:
    return np.split(keys, range(USES_PER_CACHE_ENTRY, len(keys), USES_PER_CACHE_ENTRY))


def get_passages(corpus: DatedCorpus, keys: np.ndarray) -> list[Passage]:
    """Return the sentence of each result of `compute_use_keys`, split around its target."""
    return [get_comparable_passage(corpus, *divmod(key, KEY_LENGTH_RADIX)) for key in keys.tolist()]


class TransformerEncoder(Encoder):
    """Embeds each use in its sentence. `on_cpu` keeps the model off the GPU."""

    def __init__(
        self, corpus: DatedCorpus, compass: np.ndarray, settings: EncoderSettings, cache: Cache, on_cpu: bool = False
    ) -> None:
        super().__init__(corpus, compass, settings)
        self.cache, self.on_cpu = cache, on_cpu

    @cached_property
    def model_key(self) -> list[Any]:
        return compute_model_key(self.settings)

    @cached_property
    def engine(self) -> "InferenceEngine":
        return get_inference_engine(self.settings, self.on_cpu)

    @cached_property
    def calibration(self) -> Calibration:
        """The checkpoint's, or else an estimate from the corpus."""
        path = find_checkpoint(self.settings.model)
        if path and (calibration := EncoderCheckpoint.load(path).calibration):
            return calibration
        return estimate_calibration(map(self._standardize, self._reference_embeddings))

    def encode(self, uses: Uses) -> np.ndarray:
        return self.analyze(uses).embeddings

    def encode_samples(self, samples: list[Uses]) -> list[np.ndarray]:
        return np.split(self.encode(concatenate_uses(samples)), np.cumsum(list(map(len, samples)))[:-1])

    def analyze(self, uses: Uses) -> Encodings:
        """Encode the uses in corpus order, so that sentences share a pass. Several chunks run as a Lightning job."""
        keys, rows = np.unique(compute_use_keys(uses), return_inverse=True)
        key_chunks = _split_keys(keys)
        if len(key_chunks) == 1:
            return self._analyze_keys(keys).select_rows(rows)
        from semshift.uses.transformer.prediction import run_prediction

        engine, chunks = self.engine, []
        with create_progress_bar(f"Encoding {len(keys):,} uses", len(keys)) as advance:

            def collect_chunk(index: int, encodings: Encodings) -> None:
                chunks.append(encodings)
                advance(len(encodings.embeddings))

            run_prediction(engine.network, self._analyze_keys, iter(key_chunks), engine.device, collect_chunk)
        return Encodings.concatenate(chunks).select_rows(rows)

    def cache_partition(self, keys: np.ndarray, index: int, partition_count: int) -> None:
        """Write one partition of the chunks of the sorted, distinct `keys` to the cache, where `analyze` finds them."""
        chunks = _split_keys(keys)[index::partition_count]
        with create_progress_bar(f"Encoding in {partition_count} processes", len(chunks)) as advance:
            for chunk in chunks:
                self._load_embeddings(chunk)
                advance(1)

    def analyze_passages(self, passages: list[Passage]) -> Encodings:
        """Encode texts that need not be in the corpus. Each is the left context, the target and the right context."""
        encodings = self._load_encodings(passages)
        return encodings._replace(embeddings=self._standardize(encodings.embeddings))

    def _analyze_keys(self, keys: np.ndarray) -> Encodings:
        return self.analyze_passages(get_passages(self.corpus, keys))

    @cached_property
    def _reference_embeddings(self) -> list[np.ndarray]:
        """Several uses of each of some words, which are drawn in proportion to their frequencies."""
        tokens = self.corpus.tokens[np.linspace(0, len(self.corpus.tokens) - 1, 4 * _REFERENCE_WORDS).astype(np.int64)]
        word_ids = np.unique(tokens[(tokens >= 0) & (tokens < len(self.corpus.word_counts))])
        samples = [self.corpus.get_positions(word_id) for word_id in word_ids[-_REFERENCE_WORDS:]]
        samples = [sample[:: -(-len(sample) // _REFERENCE_USES)].astype(np.int64) for sample in samples if len(sample)]
        embeddings = self._load_embeddings(np.concatenate(samples) * KEY_LENGTH_RADIX + 1)
        return np.split(embeddings, np.cumsum(list(map(len, samples)))[:-1])

    @cached_property
    def _mean_and_deviation(self) -> tuple[Any, Any]:
        """A plain model's embeddings are anisotropic, so each dimension is standardized over the corpus's words."""
        if find_checkpoint(self.settings.model) or self.engine.network.tokenizer.mark_ids:
            return 0, 1
        positions = np.linspace(0, len(self.corpus.tokens) - 1, _REFERENCE_WORDS * _REFERENCE_USES).astype(np.int64)
        embeddings = self._load_embeddings(positions * KEY_LENGTH_RADIX + 1)
        return embeddings.mean(0), embeddings.std(0) + 1e-6

    def _standardize(self, embeddings: np.ndarray) -> np.ndarray:
        mean, deviation = self._mean_and_deviation
        return unit((embeddings - mean) / deviation)

    def _load_embeddings(self, keys: np.ndarray) -> np.ndarray:
        return self._load_encodings(get_passages(self.corpus, keys)).embeddings

    def _load_encodings(self, passages: list[Passage]) -> Encodings:
        def build_entry(directory: Path) -> None:
            embeddings, pos_logits, name_logits = self.engine.predict(passages)
            pos = pos_logits.argmax(1) if pos_logits.size else np.full(len(passages), -1)
            encodings = Encodings(embeddings.astype(np.float16), pos.astype(np.int8), (name_logits > 0).sum(1) > 0)
            for name, array in encodings._asdict().items():
                write_array(directory / f"{name}.npy", array)

        entry = self.cache.get_or_build_entry("read/encodings", [self.model_key, passages], build_entry)
        embeddings, pos, is_name = (np.load(entry / f"{name}.npy") for name in Encodings._fields)
        return Encodings(embeddings.astype(np.float32), pos, is_name)
