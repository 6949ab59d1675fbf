"""Combines a term's screening score with the shift of its senses, on one scale for verified and unverified terms."""

from typing import NamedTuple

import numpy as np

_SHIFT_EXPONENT = 0.5  # the screening has the remainder: it has read every occurrence, and removed shared drift
_PRIOR_USES = 25  # the screening's prediction counts as a sample of this size


class ScoreModel(NamedTuple):
    """The conversion of both measurements to a score.

    Attributes:
        slope: The mean squared shift for each unit of screening score.
        weight: The weight of the shifts, from 0 to 1. With 0, the score is the screening's.
    """

    slope: float
    weight: float

    def compute_scores(self, screening_scores: np.ndarray, shifts: np.ndarray, use_counts: np.ndarray) -> np.ndarray:
        """Return the root of a weighted geometric mean of the predicted and the measured squared shift.

        Args:
            screening_scores: The screening's score of each term.
            shifts: Its squared shift, in any finite value if it was not measured.
            use_counts: The number of uses behind each shift, or 0.
        """
        if not self.weight:
            return screening_scores
        predicted = self.slope * np.maximum(screening_scores, 0)
        measured = (use_counts * np.maximum(shifts, 0) + _PRIOR_USES * predicted) / (use_counts + _PRIOR_USES)
        exponent = _SHIFT_EXPONENT * self.weight
        scores = np.sqrt(measured**exponent * predicted ** (1 - exponent))
        return np.where(screening_scores > 0, scores, -np.sqrt(self.slope * np.abs(screening_scores)))


def fit_score_model(screening_scores: np.ndarray, shifts: np.ndarray, weight: float) -> ScoreModel:
    """Fit the slope to the candidates' squared `shifts`, as a ratio of sums."""
    total_shift, total_score = np.maximum(shifts, 0).sum(), np.maximum(screening_scores, 0).sum()
    return ScoreModel(float(total_shift / total_score) if total_shift and total_score else 1.0, weight)
