"""The training data of a sequence model, and its split into folds."""

from dataclasses import dataclass

import numpy as np

from semshift.errors import require


@dataclass
class Fold:
    """A split of a task's row indices: a network fits `train`, is validated on `validation`, and scores `test`."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass
class Task:
    """The training data of a sequence model.

    Attributes:
        inputs: The input trajectories, shape (word_count, period_count, input_dim).
        targets: The target trajectories, shape (word_count, period_count, dim).
        weights: The loss weights, shape (word_count, period_count). A zero masks a step.
        folds: The splits of the words, one for each network.
        residual: Whether the targets are another predictor's residuals, in which case the initial output is zero.
    """

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    folds: list[Fold]
    residual: bool = False


def cross_folds(words: int, folds: int, seed: int) -> list[Fold]:
    """Create cross-validation folds, so that each word is scored once by a network that did not train on it.

    Args:
        words: The number of words.
        folds: The number of folds.
        seed: The seed of the random assignment.
    """
    require(
        words >= 2 * folds,
        f"Only {words} words have enough uses to be ranked. Add text, or lower score.min_uses and embedding.min_count.",
    )
    fold_indices = np.random.default_rng(seed).permutation(words) % folds
    return [
        Fold(np.flatnonzero(fold_indices != fold_index), *[np.flatnonzero(fold_indices == fold_index)] * 2)
        for fold_index in range(folds)
    ]


def create_paper_fold(changed_mask: np.ndarray) -> Fold:
    """Create the paper's split from a mask of the words that are known to have changed.

    The test set is a fifth of the words: the changed words and the last stable words. The last quarter of the remaining
    words is the validation set.
    """
    stable_rows = np.flatnonzero(~changed_mask)
    test_start = len(stable_rows) - max(len(changed_mask) // 5 - int(changed_mask.sum()), 1)
    require(test_start >= 4, "Too few words are not known to have changed for the paper's split.")
    train_count = test_start - test_start // 4
    test_rows = np.sort(np.concatenate([np.flatnonzero(changed_mask), stable_rows[test_start:]]))
    return Fold(stable_rows[:train_count], stable_rows[train_count:test_start], test_rows)
