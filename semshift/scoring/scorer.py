"""The base class of scorers, and their result type."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semshift.models.settings import ModelSettings
from semshift.models.task import Task
from semshift.scoring.material import Material
from semshift.scoring.settings import ScoreSettings


@dataclass
class Scores:
    """A scorer's results. Each array has one row per scored word.

    Attributes:
        rows: The words' row indices in the trajectories.
        score: The score. A higher value means more change.
        segments: The first period of the new use and the period after its last, shape (word_count, 2).
        curves: The change in each period, shape (word_count, period_count).
        error: The mean prediction error of the sequence model.
        p_value: The p-value of the change.
        interval: The earliest and latest period in which the new use may start, shape (word_count, 2).
        first_seen: The first period in which the new use is attested.
        kind: The kind of change.
        new_share: The proportion of new uses and the bounds of its interval, shape (word_count, 3).
        score_interval: The 90% interval of the score, shape (word_count, 2).
        confounder: The metadata column whose changing composition explains the change, or None.
        counts: The number of uses, if that differs from the word's count in the corpus.
        arrays: Named arrays of any shape to store with the run.
        factors: Named columns that explain each score.
        metrics: Named values that describe the whole run.
        notes: Messages for the user.
    """

    rows: np.ndarray
    score: np.ndarray
    segments: np.ndarray
    curves: np.ndarray
    error: np.ndarray | None = None
    p_value: np.ndarray | None = None
    interval: np.ndarray | None = None
    first_seen: np.ndarray | None = None
    kind: np.ndarray | list[str | None] | None = None
    new_share: np.ndarray | None = None
    score_interval: np.ndarray | None = None
    confounder: list[str | None] | None = None
    counts: np.ndarray | None = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    factors: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float | str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Scorer(ABC):
    """The base class of scorers. A subclass implements `scores`, and `task` if it needs a sequence model.

    Attributes:
        material: The run's data.
        settings: The options of `score`.
        curve_title: The title of the chart of `Scores.curves`.
        objective: The metric that a sweep optimizes, and its direction.
        takes_control: Whether the scorer supports `data.control`.
        uses_paper_protocol: Whether, on the UK Web Archive, the scorer uses unaligned vectors and scores only the test
            words.
        description: What the terms are ranked by, for the methods paragraph. `{model}` is replaced by the sequence
            model, and `{quantity}` by the mean contexts or the vectors. It is not inherited.
        removes_shared_drift: Whether the scorer reads `score.drift`, and fits it on a limited number of words.
        uses_permutation_test: Whether its p-values come from the permutation test that the options of `score` define.
        scores_provided_uses: Whether it scores only the words whose uses the input lists, each independently.
        is_reranked: Whether the score is a screening's squared shift, which verification updates. It is not inherited.
    """

    curve_title = "Change"
    objective = "val_loss", "minimize"
    takes_control = False
    uses_paper_protocol = False
    description: str | None = None
    removes_shared_drift = False
    uses_permutation_test = False
    scores_provided_uses = False
    is_reranked = False

    def __init__(self, material: Material, model: ModelSettings, seed: int) -> None:
        self.material, self.settings, self.model_settings, self.seed = material, material.score_settings, model, seed

    @classmethod
    def needs_model(cls, settings: ScoreSettings) -> bool:
        """Return whether a sequence model must be trained on `task()` before scoring."""
        return False

    def task(self) -> Task:
        """Build the sequence model's training task. It is called only if `needs_model` returns True."""
        raise NotImplementedError

    @abstractmethod
    def scores(self, outputs: np.ndarray | None) -> Scores:
        """Score the words.

        Args:
            outputs: The model's predictions, with the shape of the task's targets, or None if no model is needed.
        """
