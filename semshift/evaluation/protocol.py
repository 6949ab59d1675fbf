"""The paper's protocol on a run's vectors: the split, and the sequence models trained on it."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from semshift.config import Settings, load_preset, validate_config
from semshift.errors import require
from semshift.evaluation.result import EvaluationJob
from semshift.models.settings import ModelSettings
from semshift.models.task import Fold, Task, create_paper_fold
from semshift.scoring.baselines import compute_period_errors

# Maps vectors of shape (word_count, period_count, dim) to each period's cosine distance, which is NaN where a period is
# not decoded.
ErrorFunction = Callable[[np.ndarray], np.ndarray]


@dataclass
class EvaluationProtocol:
    """The data and split of the paper's experiments.

    Attributes:
        words: The words that have a vector in every period.
        vectors: Their vectors, shape (word_count, period_count, dim).
        changed_mask: True for the words that are known to have changed.
        fold: The paper's split of the words.
        job: The evaluation job.
        seed: The seed for the split and for training.
    """

    words: list[str]
    vectors: np.ndarray
    changed_mask: np.ndarray
    fold: Fold
    job: EvaluationJob
    seed: int

    @classmethod
    def from_job(cls, job: EvaluationJob, changed_words: set[str], seed: int) -> "EvaluationProtocol":
        """Build the protocol from the job's run, with `changed_words` in the test set."""
        trajectories = job.run.trajectories
        rows = np.flatnonzero(trajectories.mask.all(1))
        require(
            len(rows) >= 50,
            f"Only {len(rows)} words have a vector in every period, and this task needs 50. Raise data.period.",
        )
        if not job.run.settings.data.kind.has_paper_split:
            # The paper tests the last words of its files. In other data those are the rarest, so the rows are shuffled.
            rows = np.random.default_rng(seed).permutation(rows)
        words = [trajectories.words[row] for row in rows]
        changed_mask = np.array([word in changed_words for word in words])
        return cls(
            words,
            np.ascontiguousarray(trajectories.vectors[rows]),
            changed_mask,
            create_paper_fold(changed_mask),
            job,
            seed,
        )

    def select_endpoint_periods(self) -> "EvaluationProtocol":
        """Return a copy with only the first and last period."""
        return replace(self, vectors=self.vectors[:, [0, -1]])

    def train_model(self, name: str, i: int | None = None) -> ErrorFunction:
        """Train one of the paper's models with the run's layer sizes, and return its error function.

        Training uses the run's hyperparameters if the run has `score=paper`, and the published ones otherwise.

        Args:
            name: A key of `TASK_SPECS`.
            i: The number of input periods, or None for the paper's default.
        """
        from semshift.models.fit import fit_model, load_model

        run_settings = self.job.run.settings
        training_preset = {} if run_settings.scorer_capabilities.uses_paper_protocol else load_preset("score", "paper")
        model_settings = replace(
            run_settings.model, name=name, task=None, module=None, encoder=ModelSettings.encoder, options={}
        )
        settings = validate_config(Settings, {"model": asdict(model_settings)}, training_preset).model
        settings = replace(settings, i=i, epochs=self.job.task.epochs or settings.epochs)
        task = Task(self.vectors, self.vectors, np.ones(self.vectors.shape[:2], np.float32), [self.fold])
        with tempfile.TemporaryDirectory() as temporary_directory:
            checkpoint_path = Path(temporary_directory) / "last.ckpt"
            fit_model(task, settings, self.job.trainer, self.seed, checkpoint_path)
            model = load_model(checkpoint_path)

        def compute_errors(vectors: np.ndarray) -> np.ndarray:
            outputs = np.zeros_like(vectors)
            outputs[:, model.decoded_periods] = model.predict_trajectories(vectors)
            return compute_period_errors(outputs, vectors, np.ones(vectors.shape[:2], bool), model.decoded_periods)

        return compute_errors
