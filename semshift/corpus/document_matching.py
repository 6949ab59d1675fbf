"""Finds the documents of one corpus in another, by their text."""

import numpy as np
import xxhash

from semshift.corpus.index import Corpus, DatedCorpus


def hash_documents(corpus: Corpus) -> np.ndarray:
    """Return a hash of each document's text and token count."""
    offsets, token_counts = corpus.text_starts[corpus.document_starts].tolist(), corpus.document_token_counts.tolist()
    texts = map(corpus.text_bytes.data.__getitem__, map(slice, offsets, offsets[1:]))
    return np.fromiter(map(xxhash.xxh3_64_intdigest, texts, token_counts), np.uint64)


def find_unchanged_periods(old_corpus: DatedCorpus, new_corpus: DatedCorpus) -> dict[int, int]:
    """Map the index of each period of `new_corpus` to that of the old period with the same documents, if any."""
    old_keys, new_keys = map(_list_period_keys, (old_corpus, new_corpus))
    return {index: old_keys.index(key) for index, key in enumerate(new_keys) if key and key in old_keys}


def _list_period_keys(corpus: DatedCorpus) -> list[bytes]:
    hashes, periods = hash_documents(corpus), corpus.periods.document_periods
    return [np.sort(hashes[periods == index]).tobytes() for index in range(len(corpus.periods.labels))]


class PositionMap:
    """Converts token positions of `old_corpus` to those of the same text in `new_corpus`."""

    def __init__(self, old_corpus: Corpus, new_corpus: Corpus) -> None:
        new_starts = new_corpus.sentence_starts[new_corpus.document_starts[:-1]].tolist()
        # Of several copies of a document, the first is the one that is counted.
        starts_by_hash = dict(zip(hash_documents(new_corpus).tolist()[::-1], new_starts[::-1], strict=True))
        self._old_starts = old_corpus.sentence_starts[old_corpus.document_starts[:-1]].astype(np.int64)
        self._new_starts = np.array([starts_by_hash.get(key, -1) for key in hash_documents(old_corpus).tolist()])

    def convert_positions(self, positions: np.ndarray) -> np.ndarray:
        """Return the new position of each of `positions`, or -1 if its document is absent or was changed."""
        documents = np.searchsorted(self._old_starts, positions, "right") - 1
        new_starts = self._new_starts[documents]
        return np.where(new_starts < 0, -1, new_starts + positions - self._old_starts[documents])
