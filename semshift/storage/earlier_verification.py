"""Reads runs that predate the sense table. Those with `encoder=senses` stored embeddings, and reordered their top."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from semshift.errors import SemshiftError
from semshift.storage.artifacts import read_arrays, read_json, read_parquet
from semshift.storage.journal import JournalEntry
from semshift.storage.manifest import read_manifest
from semshift.storage.run_directory import METRICS_FILE, OCCURRENCES_FILE
from semshift.storage.run_store import RunStore

EARLIER_FILES = _REQUEST_FILE, _TERMS_FILE, _EMBEDDINGS_FILE = (
    "results/read.json",
    "results/read.parquet",
    "results/read.safetensors",
)
_MAX_CHECKED_USES = 1000
# Uses of different words in different contexts are never this similar, unless their words became unknown tokens.
_IDENTICAL_COSINE, _MAX_IDENTICAL_SHARE = 0.9995, 0.25

type PassageReader = Callable[[np.ndarray], list[tuple[str, str, str]]]


class FaultyEmbeddingsError(SemshiftError):
    """The stored embeddings were computed with a tokenizer that had no vocabulary."""


def predates_sense_table(directory: Path) -> bool:
    """Return whether `directory` holds a finished ranking by a release that stored no sense table."""
    has_current_stages = "encode_occurrences" in read_manifest(directory) or has_started_verification(directory)
    return (directory / METRICS_FILE).exists() and not has_current_stages


def has_started_verification(directory: Path) -> bool:
    """Return whether any job in `directory` has planned or written a sense table."""
    path = directory / OCCURRENCES_FILE
    return path.exists() or "rank_terms" in read_manifest(directory) or bool(JournalEntry(path).read_digests())


def has_earlier_verification(store: RunStore) -> bool:
    """Return whether the run has the files of an earlier release's sense encoder."""
    return (store.directory / _REQUEST_FILE).exists()


def read_earlier_embeddings(store: RunStore, get_passages: PassageReader) -> tuple[dict[str, np.ndarray], list[Any]]:
    """Return the stored `keys`, `vectors` and any `calibration`, and the key of their model.

    Raises:
        FaultyEmbeddingsError: If the embeddings do not depend on the words.
    """
    path = store.get_verified_path(_EMBEDDINGS_FILE)
    arrays = read_arrays(path)
    # The release that began to store a calibration also began to check the tokenizer.
    if "calibration" not in arrays and _compute_identical_share(arrays, get_passages) > _MAX_IDENTICAL_SHARE:
        raise FaultyEmbeddingsError(
            f"{path} was computed with an incomplete tokenizer, which made every word unknown, so this run's "
            "ranking and senses are invalid. Repeat its `semshift train` command to recompute them."
        )
    return arrays, read_json(store.get_verified_path(_REQUEST_FILE))["model"]


def apply_earlier_reranking(store: RunStore, ranking: pl.DataFrame) -> pl.DataFrame:
    """Reorder the verified terms by `sense_change`, among the ranks that they hold. Each rank retains its score."""
    terms = read_parquet(store.get_verified_path(_TERMS_FILE))
    table = ranking.join(terms, on="word", how="left", maintain_order="left").with_columns(first_rank="rank")
    sense_change, order = table["sense_change"].to_numpy(), np.arange(len(table))
    verified_indices = np.flatnonzero(np.isfinite(sense_change))
    order[verified_indices] = verified_indices[np.argsort(-sense_change[verified_indices], kind="stable")]
    rank_intervals = pl.when(pl.col("sense_change").is_null()).then(pl.col("rank_best", "rank_worst"))
    return table[order].with_columns(table["rank"], table["score"], rank_intervals)


def _compute_identical_share(arrays: dict[str, np.ndarray], get_passages: PassageReader) -> float:
    """Return the share of uses whose embedding equals that of a use with other words directly around it."""
    step = -(-len(arrays["keys"]) // _MAX_CHECKED_USES)
    passages = get_passages(arrays["keys"][::step])
    texts = [" ".join([*left.split()[-2:], target, *right.split()[:2]]) for left, target, right in passages]
    text_ids, embeddings = np.unique(texts, return_inverse=True)[1], arrays["vectors"][::step].astype(np.float32)
    is_identical = (embeddings @ embeddings.T > _IDENTICAL_COSINE) & (text_ids[:, None] != text_ids)
    return float(is_identical.any(1).mean())
