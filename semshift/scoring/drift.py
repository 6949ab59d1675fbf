"""Prediction of the drift that a word shares with others, from its centroid, by models fitted on other words."""

import numpy as np

from semshift.embeddings.trajectories import unit
from semshift.models.task import Fold, Task, cross_folds
from semshift.runtime.resources import limit_blas_threads, map_in_threads
from semshift.scoring.centering import CenteredTrajectories, center_embeddings
from semshift.scoring.settings import ScoreSettings


class DriftModel:
    """A cross-validated ridge regression from centroid to displacement for each period.

    `add_model_outputs` refines its predictions with those of the sequence model.
    """

    def __init__(self, centered: CenteredTrajectories, settings: ScoreSettings) -> None:
        self.centered_trajectories, weights = centered, centered.weights
        # The weights saturate, so that frequent words do not dominate the fit.
        median_weight = np.median(weights[weights > 0]) if weights.any() else 1
        self.sample_weights = (weights / (weights + settings.trust * median_weight + 1e-9)).astype(np.float32)
        self.predicted_drift = np.zeros_like(centered.displacement)
        period_count, dim = self.predicted_drift.shape[1:]
        # The mean over the folds, for terms that are in no fold.
        self.coefficients = np.zeros((period_count, dim + 1, dim), np.float32)
        if settings.drift != "none":
            self._fit_ridge(settings)
        self.linear_explained_variance = self.compute_explained_variance()

    def _fit_ridge(self, settings: ScoreSettings) -> None:
        features = _build_features(self.centered_trajectories)
        penalty = (settings.ridge + 1e-6) * np.eye(features.shape[1])
        folds = [slice(fold_index, None, settings.ridge_folds) for fold_index in range(settings.ridge_folds)]

        def fit_period(period: int) -> None:
            weighted_features = features * self.sample_weights[:, period, None]
            gram_matrices = [weighted_features[fold].T @ features[fold] for fold in folds]
            cross_products = [
                weighted_features[fold].T @ self.centered_trajectories.displacement[fold, period] for fold in folds
            ]
            for fold, gram_matrix, cross_product in zip(folds, gram_matrices, cross_products, strict=True):
                coefficients = np.linalg.solve(
                    sum(gram_matrices) - gram_matrix + penalty, sum(cross_products) - cross_product
                )
                self.predicted_drift[fold, period] = features[fold] @ coefficients.astype(np.float32)
                self.coefficients[period] += coefficients / len(folds)

        with limit_blas_threads():
            list(map_in_threads(fit_period, range(self.predicted_drift.shape[1])))
        center_embeddings(self.predicted_drift, self.centered_trajectories.weights)

    def predict_word_drift(
        self, centered: CenteredTrajectories, fit_indices: np.ndarray, era_indices: np.ndarray
    ) -> np.ndarray:
        """Predict the drift of any words, shape (word_count, period_count, dim).

        Args:
            centered: The centered trajectories of the words.
            fit_indices: Each word's row in this fit, or -1 for a word that was not fitted.
            era_indices: The era of each period.
        """
        predicted_drift, is_unfitted = self.predicted_drift[fit_indices], fit_indices < 0
        predicted_drift[is_unfitted] = np.tensordot(_build_features(centered)[is_unfitted], self.coefficients, (1, 1))
        predicted_drift = predicted_drift[:, era_indices]
        center_embeddings(predicted_drift, centered.weights)
        return predicted_drift

    def compute_residuals(self) -> np.ndarray:
        """Subtract the predicted drift from the displacements of the fitted words."""
        return self.centered_trajectories.displacement - self.predicted_drift

    def add_model_outputs(self, outputs: np.ndarray) -> None:
        """Add held-out model outputs to the drift, scaled by their fit to the residuals. Modifies `outputs`."""
        center_embeddings(outputs, self.centered_trajectories.weights)
        residual_product = self._compute_inner_product(
            outputs, self.centered_trajectories.displacement
        ) - self._compute_inner_product(outputs, self.predicted_drift)
        outputs *= max(residual_product, 0) / max(self._compute_inner_product(outputs, outputs), 1e-30)
        self.predicted_drift += outputs

    def compute_explained_variance(self) -> float:
        """Compute the proportion of the weighted displacement variance that the predicted drift explains."""
        displacement, drift = self.centered_trajectories.displacement, self.predicted_drift
        return (2 * self._compute_inner_product(displacement, drift) - self._compute_inner_product(drift, drift)) / max(
            self._compute_inner_product(displacement, displacement), 1e-30
        )

    def compute_weighted_rms(self, embeddings: np.ndarray) -> float:
        """Compute the weighted root mean square of `embeddings`, or 1 if that is zero."""
        return (
            float(
                np.sqrt(
                    self._compute_inner_product(embeddings, embeddings)
                    / max(self.sample_weights.sum() * embeddings.shape[2], 1e-9)
                )
            )
            or 1.0
        )

    def _compute_inner_product(self, left: np.ndarray, right: np.ndarray) -> float:
        return float((np.einsum("wtd,wtd->wt", left, right) * self.sample_weights).sum(dtype=np.float64))


def _build_features(centered: CenteredTrajectories) -> np.ndarray:
    return np.pad(unit(centered.centroid), ((0, 0), (0, 1)), constant_values=1)


def predict_linear_drift(centered: CenteredTrajectories, coefficients: np.ndarray) -> np.ndarray:
    """Predict centered drift from stored ridge `coefficients`, shape (period_count, dim + 1, dim)."""
    predicted_drift = np.einsum("wf,tfd->wtd", _build_features(centered), coefficients)
    center_embeddings(predicted_drift, centered.weights)
    return predicted_drift


def _compute_dimension_slices(drift_models: list[DriftModel]) -> list[slice]:
    boundaries = np.cumsum([0, *(drift_model.predicted_drift.shape[2] for drift_model in drift_models)])
    return list(map(slice, boundaries[:-1], boundaries[1:]))


def build_drift_task(drift_models: list[DriftModel], fold_count: int, seed: int, max_words: int) -> Task:
    """Build the task of predicting the ridge residuals from the concatenated ridge predictions.

    The inputs exclude the word's displacements, from which the model would predict the change that is to be detected.

    Args:
        drift_models: The linear models, whose dimensions are concatenated.
        fold_count: The number of cross-validation folds.
        seed: The seed of the fold assignment.
        max_words: The number of words with the highest weight that are used for training and validation.
    """
    sample_weights, dimension_slices = drift_models[0].sample_weights, _compute_dimension_slices(drift_models)
    inputs, targets = np.empty((2, *sample_weights.shape, dimension_slices[-1].stop), np.float32)
    for drift_model, dimension_slice in zip(drift_models, dimension_slices, strict=True):
        model_inputs, model_targets = inputs[..., dimension_slice], targets[..., dimension_slice]
        np.subtract(drift_model.centered_trajectories.displacement, drift_model.predicted_drift, out=model_targets)
        model_targets /= drift_model.compute_weighted_rms(model_targets)
        np.divide(
            drift_model.predicted_drift, drift_model.compute_weighted_rms(drift_model.predicted_drift), out=model_inputs
        )
        model_inputs += unit(drift_model.centered_trajectories.centroid)[:, None] * np.float32(
            np.sqrt(model_inputs.shape[2])
        )
    # The displacements of rare words are mostly noise, so training on them costs time for little gain.
    training_rows = np.argsort(-sample_weights.sum(1), kind="stable")[:max_words]
    restricted_folds = [
        Fold(np.intersect1d(fold.train, training_rows), np.intersect1d(fold.validation, training_rows), fold.test)
        for fold in cross_folds(len(sample_weights), fold_count, seed)
    ]
    return Task(inputs, targets, sample_weights, restricted_folds, residual=True)


def add_model_drift(drift_models: list[DriftModel], outputs: np.ndarray) -> None:
    """Split the sequence model's `outputs` by dimension, and add each slice to its drift model."""
    for drift_model, dimension_slice in zip(drift_models, _compute_dimension_slices(drift_models), strict=True):
        drift_model.add_model_outputs(outputs[..., dimension_slice])
