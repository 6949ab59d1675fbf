"""The effect size of a change: the squared shift, times factors for how likely it is to be a change of meaning."""

import numpy as np

from semshift.scoring.change_features import ChangeFeatures
from semshift.scoring.settings import ScoreSettings
from semshift.stats.permutation import PermutationTestResult
from semshift.stats.significance import Z_90


def compute_score_factors(
    test_result: PermutationTestResult,
    features: ChangeFeatures,
    vector_support: np.ndarray,
    is_word: np.ndarray,
    smaller_side_counts: np.ndarray,
    settings: ScoreSettings,
) -> dict[str, np.ndarray]:
    """Compute the named factors whose product is each word's score.

    Args:
        test_result: The result of the permutation test.
        features: The features of each word's change.
        vector_support: The log ratio of the period vectors' shift to its expected size, per time step.
        is_word: True for an ordinary word, as opposed to a name, a phrase or a form.
        smaller_side_counts: The number of uses on the side of the change that has fewer.
        settings: The options of `score`.
    """

    def divide_by_median(values: np.ndarray) -> np.ndarray:
        return np.maximum(values, 1e-6) / max(np.median(values), 1e-6)

    excess_contrast = test_result.contrast - test_result.null_mean
    squared_shift = excess_contrast * _compute_shift_scale(test_result, features)
    # A topic-specific word is far from the global centroid, has low variance, and shifts with its topic.
    relative_distance = np.maximum(divide_by_median(features.centroid_distance), settings.loosest)
    relative_variance = np.clip(divide_by_median(features.total_variance), 0, settings.most_varied)
    # A word whose old uses already vary along the shift had both senses before.
    relative_spread = settings.spread_floor + (1 - settings.spread_floor) * divide_by_median(
        features.directional_variance
    )
    factors = {
        "freedom": (relative_variance / relative_distance) ** settings.freedom_power,
        "novelty": relative_spread**-settings.novelty_power,
        "support": np.exp(settings.support_power * vector_support),
    }
    effect_size = squared_shift * np.prod(list(factors.values()), 0)

    # Shrinking the whole size would tie the score to frequency, and no shrinkage would let rare words fill the top
    # ranks.
    excess_size = np.maximum(effect_size - max(np.quantile(effect_size, settings.ordinary), 0), 0)
    squared_z_scores = (excess_contrast / (test_result.null_std + 1e-6)) ** 2
    confidence = (
        squared_z_scores
        / (squared_z_scores + settings.doubted_squares)
        * smaller_side_counts
        / (smaller_side_counts + settings.doubted_uses)
    )
    factors["sureness"] = 1 - excess_size * (1 - confidence) / np.maximum(effect_size, 1e-30)
    factors["kind"] = np.where(is_word | (effect_size < 0), 1, settings.other_kinds)
    return {"move": squared_shift, **factors}


def compute_score_interval(
    test_result: PermutationTestResult, features: ChangeFeatures, factors: dict[str, np.ndarray]
) -> np.ndarray:
    """Compute the score at both bounds of the 90% interval of the shift's length, with the other factors fixed.

    Returns:
        The lower and upper scores, shape (word_count, 2).
    """
    relative_lengths = np.maximum(1 + np.outer(features.shift_relative_error, [-Z_90, Z_90]), 0)
    shift_bounds = (
        test_result.contrast[:, None] * relative_lengths**2 - test_result.null_mean[:, None]
    ) * _compute_shift_scale(test_result, features)[:, None]
    return shift_bounds * np.prod([values for name, values in factors.items() if name != "move"], 0)[:, None]


def _compute_shift_scale(test_result: PermutationTestResult, features: ChangeFeatures) -> np.ndarray:
    """Compute the factor from a contrast to a squared distance, relative to the median variance of uses."""
    return test_result.noise_variance / (max(np.median(features.total_variance), 1e-6) + test_result.noise_variance)
