"""The default score: the size of the shift that shared drift and sampling noise do not explain."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from semshift.corpus.groups import DocumentGroups
from semshift.corpus.index import NUMBER_TERM
from semshift.errors import require
from semshift.models.settings import ModelSettings
from semshift.models.task import Task
from semshift.runtime.resources import limit_blas_threads, map_in_threads
from semshift.scoring.centering import CenteredTrajectories
from semshift.scoring.change_features import ChangeFeatures
from semshift.scoring.change_points import build_candidate_segments, compute_segment_priors
from semshift.scoring.contexts import compute_mean_contexts, concatenate_fields, map_use_batches, measure_batch
from semshift.scoring.discriminant_projection import fit_discriminant_projection
from semshift.scoring.drift import DriftModel, add_model_drift, build_drift_task
from semshift.scoring.effect_size import compute_score_factors, compute_score_interval
from semshift.scoring.eras import find_eras
from semshift.scoring.kinds import classify_terms
from semshift.scoring.material import Material
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.scoring.scorer import Scorer, Scores
from semshift.scoring.settings import ScoreSettings
from semshift.scoring.shapes import compute_change_curves, estimate_change_points
from semshift.scoring.stratification import find_candidate_confounders
from semshift.scoring.vector_change import VectorShifts, compute_vector_change, measure_vector_shifts
from semshift.stats.change_points import build_step_shapes, compute_allowed_segment_mask
from semshift.stats.permutation import PermutationTestResult
from semshift.stats.significance import compute_q_values
from semshift.uses.sampling import Uses, split_into_batches

WeightedResiduals = tuple[np.ndarray, np.ndarray]  # Residuals (word_count, period_count, dim) and their weights.


class ChangePointEstimate(NamedTuple):
    """Each word's changed segment, the 90% interval of its start, and its change curve."""

    segments: np.ndarray
    interval: np.ndarray
    curves: np.ndarray


class ChangeScorer(Scorer):
    """The default scorer.

    With text, it scores the mean context embeddings and uses the period vectors as supporting evidence. With vectors
    alone, it computes no p-value.
    """

    curve_title = "Move away from the earlier use"
    takes_control = True
    description = "the size of the move in {quantity}"
    removes_shared_drift = True
    uses_permutation_test = True
    is_reranked = True

    @classmethod
    def needs_model(cls, settings: ScoreSettings) -> bool:
        """Return whether the sequence model predicts the shared drift."""
        return settings.drift == "model"

    def __init__(self, material: Material, model: ModelSettings, seed: int) -> None:
        super().__init__(material, model, seed)
        trajectories, min_uses = material.aligned, self.settings.min_uses
        self.segments = build_candidate_segments(len(trajectories.periods), self.settings)
        if trajectories.counts is None:
            allowed_mask = compute_allowed_segment_mask(trajectories.mask, self.segments, 1)
            require(allowed_mask.any(), "No word has a vector in two periods.")
        else:
            allowed_mask = compute_allowed_segment_mask(trajectories.counts, self.segments, min_uses)
            advice = "Add text, or lower score.min_uses. Repeated sentences count once, unless terms.copies=false."
            require(allowed_mask.any(), f"No word has {min_uses} uses on both sides of a period boundary. {advice}")
            allowed_mask[[trajectories.index[word] for word in [NUMBER_TERM] if word in trajectories.index]] = False
        self.rows = np.flatnonzero(allowed_mask.any(1))
        self.allowed_segment_mask = allowed_mask[self.rows]
        period_count = len(trajectories.periods)
        self.eras = (
            find_eras(material.corpus.period_token_counts, self.settings)
            if material.has_text
            else np.arange(period_count)
        )
        # Drift is fitted on the most frequent words. All other words are only loaded one batch at a time.
        attestation_counts = (trajectories.mask if trajectories.counts is None else trajectories.counts)[self.rows].sum(
            1
        )
        fitted_indices = np.sort(
            np.argsort(-attestation_counts, kind="stable")[: self.settings.get_max_fitted_words(self.eras[-1] + 1)]
        )
        self.fit_indices = np.full(len(self.rows), -1)
        self.fit_indices[fitted_indices] = np.arange(len(fitted_indices))
        self.drift_models = [
            DriftModel(centered, self.settings)
            for centered in self._build_centered_trajectories(self.rows[fitted_indices])
        ]

    def _build_centered_trajectories(self, rows: np.ndarray) -> list[CenteredTrajectories]:
        """Build centered trajectories from the mean contexts, if there is text, and from the period vectors."""
        material, period_count = self.material, len(self.eras)

        def center_period_vectors(batch: slice) -> CenteredTrajectories:
            return CenteredTrajectories.from_trajectories(
                material.aligned, rows[batch], self.settings
            ).aggregate_by_era(self.eras)

        def center_mean_contexts(batch: slice, uses: Uses, embeddings: np.ndarray) -> CenteredTrajectories:
            return compute_mean_contexts(uses, embeddings, batch.stop - batch.start, period_count).aggregate_by_era(
                self.eras
            )

        batches_by_source = (
            [map_use_batches(material, rows, "Gathering contexts", center_mean_contexts)] if material.has_text else []
        )
        batches_by_source.append(
            list(map_in_threads(center_period_vectors, split_into_batches(np.zeros(len(rows)), period_count)))
        )
        return list(map(CenteredTrajectories.from_batches, batches_by_source))

    def task(self) -> Task:
        """Build the task of predicting the residuals of the linear drift models."""
        return build_drift_task(self.drift_models, self.model_settings.folds, self.seed, self.settings.model_words)

    def scores(self, outputs: np.ndarray | None) -> Scores:
        """Score and date each word, after adding the sequence model's `outputs` to the predicted drift."""
        if outputs is not None:
            add_model_drift(self.drift_models, outputs)
        metrics: dict[str, float | str] = {}
        for prefix, drift_model in zip(("", "vector_"), self.drift_models, strict=False):
            metrics[f"linear_{prefix}drift_explained"] = drift_model.linear_explained_variance
            metrics[f"{prefix}drift_explained"] = drift_model.compute_explained_variance()
        return self._score_from_text(metrics) if self.material.has_text else self._score_from_vectors(metrics)

    def _measure_vector_residuals(self, batch: slice) -> tuple[WeightedResiduals, VectorShifts]:
        trajectories, rows = self.material.aligned, self.rows[batch]
        centered = CenteredTrajectories.from_trajectories(trajectories, rows, self.settings)
        residual = centered.displacement - self.drift_models[-1].predict_word_drift(
            centered, self.fit_indices[batch], self.eras
        )
        weighted_residuals = residual, centered.weights
        return weighted_residuals, measure_vector_shifts(
            trajectories, rows, *weighted_residuals, self.segments, self.settings
        )

    def _estimate_change_points(self, batch: slice, residual_sets: list[WeightedResiduals]) -> ChangePointEstimate:
        selected_segments, interval = estimate_change_points(
            residual_sets, self.segments, self.allowed_segment_mask[batch], self.settings
        )
        return ChangePointEstimate(
            selected_segments, interval, compute_change_curves(*residual_sets[0], selected_segments)
        )

    def _score_from_vectors(self, metrics: dict[str, float | str]) -> Scores:
        def measure_words(batch: slice) -> tuple[VectorShifts, ChangePointEstimate]:
            weighted_residuals, vector_shifts = self._measure_vector_residuals(batch)
            return vector_shifts, self._estimate_change_points(batch, [weighted_residuals])

        with limit_blas_threads():
            batch_results = list(
                map_in_threads(measure_words, split_into_batches(np.zeros(len(self.rows)), len(self.eras)))
            )
        vector_shifts, change_points = map(concatenate_fields, zip(*batch_results, strict=True))
        vector_change = compute_vector_change(vector_shifts, self.settings)
        return Scores(
            self.rows,
            vector_change,
            change_points.segments,
            change_points.curves,
            interval=change_points.interval,
            metrics=metrics,
        )

    def _measure_terms(
        self, projection: np.ndarray, candidate_confounders: list[DocumentGroups]
    ) -> tuple[VectorShifts, ChangePointEstimate, PermutationTestResult, ChangeFeatures]:
        """Date, test and measure all terms. Distances are computed after `projection`, from the global centroid."""
        material, context_drift_model = self.material, self.drift_models[0]
        global_centroid = (
            np.average(
                context_drift_model.centered_trajectories.centroid,
                0,
                np.sqrt(context_drift_model.centered_trajectories.weights.sum(1)),
            )
            @ projection
        )

        def measure_words(
            batch: slice, uses: Uses, vectors: np.ndarray
        ) -> tuple[VectorShifts, ChangePointEstimate, PermutationTestResult, ChangeFeatures]:
            centered = compute_mean_contexts(uses, vectors, batch.stop - batch.start, len(self.eras))
            drift = context_drift_model.predict_word_drift(centered, self.fit_indices[batch], self.eras) @ projection
            weighted_residuals = centered.displacement @ projection - drift, centered.weights
            vector_residuals, vector_shifts = self._measure_vector_residuals(batch)
            # The period vectors are trained on all strata together, so they are excluded under `data.control`.
            change_points = self._estimate_change_points(
                batch, [weighted_residuals] if material.control_column else [weighted_residuals, vector_residuals]
            )
            priors = compute_segment_priors(self.allowed_segment_mask[batch], self.segments, self.settings)
            embeddings, seed = vectors @ projection - global_centroid, (self.seed, batch.start)
            test_result, features, interval = measure_batch(
                material,
                uses,
                embeddings,
                drift,
                self.segments,
                priors,
                change_points.segments,
                candidate_confounders,
                seed,
            )
            return vector_shifts, change_points._replace(interval=interval), test_result, features

        batch_results = map_use_batches(material, self.rows, "Testing significance", measure_words)
        vector_shifts, change_points, test_result, features = map(concatenate_fields, zip(*batch_results, strict=True))
        return vector_shifts, change_points, test_result, features

    def _score_from_text(self, metrics: dict[str, float | str]) -> Scores:
        material, settings, context_drift_model = self.material, self.settings, self.drift_models[0]
        projection = fit_discriminant_projection(
            context_drift_model.centered_trajectories, context_drift_model.compute_residuals(), settings.directions
        )
        candidate_confounders = self._find_candidate_confounders()
        vector_shifts, (selected_segments, interval, curves), test_result, features = self._measure_terms(
            projection, candidate_confounders
        )
        vector_support = compute_vector_change(vector_shifts, settings) * (not material.control_column)

        corpus, period_counts = material.corpus, np.asarray(material.aligned.counts)[self.rows]
        term_kinds = [corpus.term_kinds.get(material.aligned.words[row], "") for row in self.rows]
        kinds = classify_terms(term_kinds, period_counts.sum(1) / corpus.word_counts.sum(), settings)
        counts_inside = (period_counts * build_step_shapes(selected_segments, period_counts.shape[1])).sum(1)
        smaller_side_counts = np.minimum(counts_inside, period_counts.sum(1) - counts_inside)
        vector_support = np.clip(vector_support, -settings.most_support, settings.most_support) / (
            period_counts.shape[1] - 1
        )
        factors = compute_score_factors(
            test_result, features, vector_support, kinds == "", smaller_side_counts, settings
        )
        score, significant_mask = (
            np.prod(list(factors.values()), 0),
            compute_q_values(test_result.p_value) <= SIGNIFICANCE_LEVEL,
        )
        confounders = [
            candidate_confounders[confounder_index].column if is_significant and confounder_index >= 0 else None
            for confounder_index, is_significant in zip(features.confounder_index, significant_mask, strict=True)
        ]
        return Scores(
            self.rows,
            score,
            selected_segments,
            curves,
            p_value=test_result.p_value,
            interval=interval,
            kind=[kind or None for kind in kinds.tolist()],
            score_interval=compute_score_interval(test_result, features, factors),
            confounder=confounders,
            arrays={"metric": np.ascontiguousarray(projection), "slopes": context_drift_model.coefficients[self.eras]},
            factors=factors,
            metrics=metrics,
            notes=self._format_confounder_notes(confounders, score),
        )

    def _find_candidate_confounders(self) -> list[DocumentGroups]:
        material = self.material
        unit_token_counts = np.bincount(material.design.sentence_units, np.diff(material.corpus.sentence_starts))
        return (
            []
            if material.control_column
            else find_candidate_confounders(material.groupings, material.design, unit_token_counts, self.settings)
        )

    def _format_confounder_notes(self, confounders: list[str | None], score: np.ndarray) -> list[str]:
        words_by_confounder = defaultdict(list)
        for word_index in np.argsort(-score):
            words_by_confounder[confounders[word_index]].append(self.material.aligned.words[self.rows[word_index]])
        return [
            f"The mix of {column} shifts over time, and accounts for the change of "
            f"{len(confounded_words):,} terms, such as "
            f"{', '.join(confounded_words[:5])}. To compare like with like, add data.control={column}."
            for column, confounded_words in words_by_confounder.items()
            if column
        ]
