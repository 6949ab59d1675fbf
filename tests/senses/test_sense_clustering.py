"""The calibration of distances, and the clusterer that uses it."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score, silhouette_score

from semshift.embeddings.trajectories import unit
from semshift.senses.clustering import cluster_senses, compute_silhouette
from semshift.senses.settings import SenseSettings
from semshift.uses.calibration import Calibration, fit_calibration


def test_the_calibration_equals_the_posterior_of_two_gaussians_at_equal_priors():
    rng, is_same = np.random.default_rng(0), np.arange(40_000) < 8000
    calibration = fit_calibration(rng.normal(np.where(is_same, 0.2, 0.5), 0.15), is_same)
    distances = np.array([0.2, 0.35, 0.6])
    expected = expit((0.35 - distances) * 0.3 / 0.15**2)
    np.testing.assert_allclose(calibration.compute_probability(distances), expected, atol=0.02)


@pytest.mark.parametrize("is_same", [[True, True, True], [False, True, True]])
def test_pairs_that_cannot_calibrate_give_none(is_same):
    assert fit_calibration(np.array([0.1, 0.5, 0.6]), np.array(is_same)) is None


@pytest.mark.parametrize("sizes", [(100,), (70, 30), (50, 30, 20), (99, 1)])
def test_separate_clusters_are_senses_and_outliers_are_not(sizes):
    expected = np.repeat(np.arange(len(sizes)), sizes)
    embeddings = unit(np.eye(16)[expected] + np.random.default_rng(0).normal(0, 0.1, (100, 16)))
    clusters = cluster_senses(embeddings, Calibration(0.4, 0.1), SenseSettings())
    senses, probabilities = clusters.assign(None, embeddings)
    assert len(clusters) == sum(size > 1 for size in sizes) and probabilities.min() > 0.99
    assert len(clusters) == 1 or adjusted_rand_score(expected, senses) == 1


@pytest.mark.parametrize(("merge_probability", "sense_count"), [(0.26, 1), (0.28, 2)])
def test_clusters_merge_at_the_calibrated_probability(merge_probability, sense_count):
    # The squared distance is 0.5, so the probability is expit(-1) = 0.269.
    embeddings = np.repeat([[1, 0], [0.75, 0.4375**0.5]], 20, 0)
    settings = SenseSettings(merge_probability=merge_probability)
    assert len(cluster_senses(embeddings, Calibration(0.4, 0.1), settings)) == sense_count


@pytest.mark.parametrize("use_count", [1, 2, 3])
def test_very_few_uses_have_one_sense(use_count):
    assert len(cluster_senses(np.eye(3)[:use_count], Calibration(0.4, 0.1), SenseSettings())) == 1


def test_the_silhouette_equals_scikit_learns():
    labels = np.arange(60) % 3
    embeddings = unit(np.eye(8)[labels] + np.random.default_rng(0).normal(0, 0.4, (60, 8)))
    centroids = np.stack([embeddings[labels == label].mean(0) for label in range(3)])
    expected = silhouette_score(embeddings, labels, metric="cosine")
    assert compute_silhouette(embeddings, labels, centroids) == pytest.approx(expected)
