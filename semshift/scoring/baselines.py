"""Baseline scorers: the paper's prediction error, and the cosine distance between the first and last vector."""

import numpy as np

from semshift.embeddings.trajectories import cosine
from semshift.errors import require
from semshift.models.settings import ModelSettings
from semshift.models.task import Fold, Task, create_paper_fold, cross_folds
from semshift.scoring.material import Material
from semshift.scoring.scorer import Scorer, Scores
from semshift.scoring.settings import ScoreSettings
from semshift.scoring.shapes import vector_dates


class PaperScorer(Scorer):
    """The paper's scorer, on unmodified vectors. If the data has known changes, it scores only the test words."""

    curve_title = "Prediction error"
    objective = "val_cosine", "maximize"
    uses_paper_protocol = True
    description = "the error of {model} on their vectors (Tsakalidis and Liakata, 2020)"

    @classmethod
    def needs_model(cls, settings: ScoreSettings) -> bool:
        """Return True, because the score is the model's error."""
        return True

    def __init__(self, material: Material, model: ModelSettings, seed: int) -> None:
        super().__init__(material, model, seed)
        self.trajectories = material.trajectories
        mask, period_count = self.trajectories.mask, len(self.trajectories.periods)
        decoder_periods = model.get_decoded_periods(period_count)
        self.decoded_periods = slice(decoder_periods[0].start, decoder_periods[-1].stop)
        is_scorable = (
            mask[:, : model.get_input_period_count(period_count)].any(1)
            & mask[:, self.decoded_periods].any(1)
            & (mask.sum(1) >= 2)
        )
        self.rows = np.flatnonzero(is_scorable)
        if material.changed_words:
            split = create_paper_fold(np.isin(self.trajectories.words, material.changed_words))
            self.folds = [
                Fold(*(np.flatnonzero(np.isin(self.rows, split_rows)) for split_rows in vars(split).values()))
            ]
        else:
            self.folds = cross_folds(len(self.rows), model.folds, seed)

    def task(self) -> Task:
        """Build a task whose inputs and targets are both the period vectors."""
        vectors = np.ascontiguousarray(self.trajectories.vectors[self.rows])
        return Task(vectors, vectors, self.trajectories.mask[self.rows].astype(np.float32), self.folds)

    def scores(self, outputs: np.ndarray | None) -> Scores:
        """Score each test word by the mean cosine distance between `outputs` and its vectors."""
        assert outputs is not None
        test_indices = np.sort(np.concatenate([fold.test for fold in self.folds]))
        rows = self.rows[test_indices]
        curves = compute_period_errors(
            outputs[test_indices], self.trajectories.vectors[rows], self.trajectories.mask[rows], self.decoded_periods
        )
        mean_errors = np.nanmean(curves, 1)
        return Scores(rows, mean_errors, vector_dates(self.material, rows), curves, error=mean_errors)


def compute_period_errors(
    outputs: np.ndarray, vectors: np.ndarray, mask: np.ndarray, decoded_periods: slice
) -> np.ndarray:
    """Compute cosine distances, shape (word_count, period_count), with NaN in masked or undecoded periods."""
    errors = np.full(mask.shape, np.nan, np.float32)
    errors[:, decoded_periods] = np.where(mask, 1 - cosine(outputs, vectors), np.nan)[:, decoded_periods]
    return errors


class CosineScorer(Scorer):
    """A scorer that needs only the aligned period vectors."""

    curve_title = "Cosine distance from the first vector"
    description = "the cosine distance between their first and last vector"

    def scores(self, outputs: np.ndarray | None) -> Scores:
        """Score each word by the cosine distance between its first and last vector."""
        trajectories = self.material.aligned
        rows = np.flatnonzero(trajectories.mask.sum(1) >= 2)
        require(len(rows), "No word has a vector in two periods.")
        mask = trajectories.mask[rows]
        first_vectors = trajectories.vectors[rows, mask.argmax(1)]
        distances = np.stack(
            [1 - cosine(first_vectors, trajectories.vectors[rows, period]) for period in range(mask.shape[1])], 1
        )
        score = distances[np.arange(len(rows)), -1 - mask[:, ::-1].argmax(1)]
        return Scores(rows, score, vector_dates(self.material, rows), np.where(mask, distances, np.nan))
