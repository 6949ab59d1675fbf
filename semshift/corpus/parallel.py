"""Multithreaded passes over all tokens, in bounded memory."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from semshift.runtime.resources import get_cpu_count, map_in_threads
from semshift.storage.artifacts import release_mapped_pages

CHUNK_TOKEN_COUNT = 1 << 20


def split_sentence_chunks(sentence_starts: np.ndarray) -> list[slice]:
    """Split the sentences into ranges of about equal token count. `sentence_starts` ends with the total count."""
    boundaries = np.searchsorted(sentence_starts, np.arange(0, sentence_starts[-1], CHUNK_TOKEN_COUNT))
    return [slice(*bounds) for bounds in pairwise(np.unique([*boundaries, len(sentence_starts) - 1]).tolist())]


def map_sentence_chunks[Result](
    sentence_starts: np.ndarray, function: Callable[[slice], Result], *mapped_arrays: np.ndarray
) -> Iterator[Result]:
    """Apply `function` to each range of sentences in threads, and yield the results in order.

    Args:
        sentence_starts: The token offset of each sentence, followed by the total.
        function: Receives a slice of sentence indices.
        *mapped_arrays: Memory-mapped arrays that `function` reads. Their pages are released periodically.
    """
    for chunk_number, result in enumerate(map_in_threads(function, split_sentence_chunks(sentence_starts)), 1):
        if chunk_number % 32 == 0:
            release_mapped_pages(*mapped_arrays)
        yield result
    release_mapped_pages(*mapped_arrays)


def run_period_partitions(function: Callable[[int, int], object], period_count: int) -> None:
    """Call `function(partition, partition_count)` in threads.

    Each call must handle only the periods with `period % partition_count == partition`, so no two write to one row.
    """
    partition_count = min(get_cpu_count(), period_count)
    list(map_in_threads(lambda partition: function(partition, partition_count), range(partition_count)))
