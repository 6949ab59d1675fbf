"""Selects the candidates and their samples, in rounds that spend more occurrences on fewer terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from semshift.senses.score import ScoreModel, fit_score_model
from semshift.senses.shift import Shift
from semshift.uses.sampling import Uses, sample_across_segment
from semshift.uses.settings import ALL_CANDIDATES, EncoderSettings

_MIN_CANDIDATES, _MAX_CANDIDATES, _TOKENS_PER_SQUARED_CANDIDATE = 200, 2000, 9
_ROUND_RATIO = 4  # each round has this many times the occurrences of a term, and this many times fewer terms
_MIN_ROUND_TERMS = 0, 200, 50


class Candidate(NamedTuple):
    """A term with its screening's result. `load_population` returns all of its counted occurrences."""

    term: str
    screening_score: float
    segment: np.ndarray
    load_population: Callable[[], Uses]


class CandidateSample(NamedTuple):
    """A candidate's last sample. `has_senses` is false if that is the first round's, which is too small to cluster."""

    uses: Uses
    has_senses: bool


def count_candidates(settings: EncoderSettings, token_count: int) -> int:
    """Return `encoder.top`. The default grows like a vocabulary, with the root of `token_count`."""
    if settings.top == ALL_CANDIDATES:
        return token_count  # No vocabulary is larger.
    default = np.clip(np.sqrt(token_count / _TOKENS_PER_SQUARED_CANDIDATE), _MIN_CANDIDATES, _MAX_CANDIDATES)
    return int(default if settings.top is None else settings.top)


def sample_candidates(
    candidates: list[Candidate],
    measure: Callable[[list[Uses], list[np.ndarray]], list[Shift]],
    use_count: int,
    weight: float,
    seed: int,
) -> tuple[list[CandidateSample], ScoreModel]:
    """Run three rounds. The terms with the highest scores so far enter the next one.

    Args:
        candidates: The terms to verify.
        measure: Encodes samples, and returns the shift of each across its segment.
        use_count: The size of a sample in the second round.
        weight: The weight of the shifts in the score.
        seed: Selects the samples.

    Returns:
        Each candidate's sample, and the score model, which is fitted on the first round because it has no selection.
    """
    samples: dict[int, CandidateSample] = {}
    indices, model = np.arange(len(candidates)), ScoreModel(1.0, weight)
    for round_index, min_term_count in enumerate(_MIN_ROUND_TERMS):
        indices = np.sort(indices[: max(len(candidates) // _ROUND_RATIO**round_index, min_term_count)])
        terms, size = [candidates[index] for index in indices], int(use_count * _ROUND_RATIO ** (round_index - 1))
        uses = [sample_across_segment(term.load_population(), term.segment, size, seed) for term in terms]
        samples |= {
            index: CandidateSample(sample, round_index > 0)
            for index, sample in zip(indices.tolist(), uses, strict=True)
        }
        distances = np.array([shift.squared_distance for shift in measure(uses, [term.segment for term in terms])])
        screening_scores = np.array([term.screening_score for term in terms])
        if round_index == 0:
            model = fit_score_model(screening_scores, distances, weight)
        scores = model.compute_scores(screening_scores, distances, np.array(list(map(len, uses))))
        indices = indices[np.argsort(-scores, kind="stable")]
    return list(samples.values()), model
