"""Selects the sentences that represent a group of uses."""

import re
from dataclasses import dataclass

import numpy as np

from semshift.corpus.index import DatedCorpus
from semshift.uses.sampling import Uses

QUOTE_COUNT = 4
_READABLE_TOKENS = range(8, 46)
_MAX_CONTEXT_LENGTH = 220  # characters on each side
_MIN_PROBABILITY, _CENTRAL_FRACTION, _DOMINANT_SHARE = 0.9, 0.25, 0.6


@dataclass
class Quote:
    """A sentence in its original spelling, split around the term. `position` is the term's token offset."""

    start: str
    word: str
    end: str
    date: str
    document: str
    position: int

    @property
    def text(self) -> str:
        return self.start + self.word + self.end


def select_quotes(
    corpus: DatedCorpus, uses: Uses, embeddings: np.ndarray, adjacent_ids: np.ndarray, probabilities: np.ndarray
) -> list[Quote]:
    """Select typical sentences of a group of uses, in date order.

    Only confident and central uses qualify. Each chronological part of them contributes one sentence, preferably of
    readable length, and with another document and other `adjacent_ids` than the earlier ones.

    Args:
        corpus: The corpus that contains the uses.
        uses: The members of the group.
        embeddings: Their L2-normalized embeddings.
        adjacent_ids: The words on both sides of each use, shape (use_count, 2), or -1 where there is none.
        probabilities: The posterior probability of each use's sense.
    """
    if not len(uses):
        return []
    centrality = embeddings @ (uses.weights @ embeddings)
    is_uncertain = probabilities < _MIN_PROBABILITY
    order = np.lexsort((-centrality, ~_has_dominant_wording(adjacent_ids), is_uncertain))
    central_rows = np.sort(order[: max(int(_CENTRAL_FRACTION * (~is_uncertain).sum()), QUOTE_COUNT)])
    central_rows = central_rows[np.argsort(uses.periods[central_rows], kind="stable")]
    token_counts = corpus.sentence_starts[uses.sentences + 1] - corpus.sentence_starts[uses.sentences]
    is_unreadable = (token_counts < _READABLE_TOKENS.start) | (token_counts >= _READABLE_TOKENS.stop)
    repetitions, quotes = np.zeros(len(uses), int), []
    for rows in np.array_split(central_rows, min(QUOTE_COUNT, len(central_rows))):
        row = rows[np.lexsort((-centrality[rows], repetitions[rows], is_unreadable[rows]))[0]]
        repetitions += (adjacent_ids == adjacent_ids[row]).sum(1) + 3 * (uses.units == uses.units[row])
        quotes.append(_build_quote(corpus, uses.positions[row], uses.sentences[row], uses.token_counts[row]))
    return list({quote.text: quote for quote in quotes}.values())


def _has_dominant_wording(adjacent_ids: np.ndarray) -> np.ndarray:
    """Return whether each use has every adjacent word that `_DOMINANT_SHARE` of the uses have."""
    has_wording = np.ones(len(adjacent_ids), bool)
    for side_ids in adjacent_ids.T:
        word_ids, counts = np.unique(side_ids, return_counts=True)
        if counts.max() >= _DOMINANT_SHARE * len(side_ids):
            has_wording &= side_ids == word_ids[counts.argmax()]
    return has_wording


def _build_quote(corpus: DatedCorpus, position: int, sentence: int, length: int) -> Quote:
    document, date, _ = corpus.documents.row(int(corpus.sentence_documents[sentence]))
    return Quote(*extract_context(corpus, position, length, _MAX_CONTEXT_LENGTH), date, document, int(position))


def extract_context(corpus: DatedCorpus, position: int, length: int, max_length: int) -> tuple[str, str, str]:
    """Split a sentence around `length` tokens at `position`, and truncate each side to `max_length` characters."""
    start, word, end = (re.sub(r"\s+", " ", part) for part in corpus.around(position, length))
    if len(start) > max_length:
        start = "… " + start[-max_length:].split(" ", 1)[-1]
    if len(end) > max_length:
        end = end[:max_length].rsplit(" ", 1)[0] + " …"
    return start, word, end
