"""The statistics of verification, on embeddings with known senses."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from semshift.corpus.permutation_design import PermutationDesign
from semshift.embeddings.trajectories import unit
from semshift.scoring.settings import ScoreSettings
from semshift.senses.candidates import Candidate, count_candidates, sample_candidates
from semshift.senses.change import estimate_sense_change
from semshift.senses.score import ScoreModel
from semshift.senses.settings import SenseSettings
from semshift.senses.shares import estimate_shares
from semshift.senses.shift import Shift, estimate_squared_distance, measure_shift
from semshift.senses.table import induce_sense_table
from semshift.uses.calibration import Calibration
from semshift.uses.encoder import Encodings
from semshift.uses.fitness import compute_separation
from semshift.uses.sampling import Uses, sample_across_segment
from semshift.uses.settings import EncoderSettings

PERIOD_COUNT, SEGMENT, SETTINGS = 8, np.array([4, 8]), SenseSettings()
MATERIAL = SimpleNamespace(
    trajectories=SimpleNamespace(periods=range(PERIOD_COUNT)),
    design=PermutationDesign("document", *np.zeros((3, 0), int)),
    score_settings=ScoreSettings(),
    apply_control=lambda uses, vectors: vectors,
    corpus=None,
)


def make_uses(periods, units=None):
    indices = np.arange(len(periods))
    return Uses(0 * indices, indices, indices, indices if units is None else units, periods)


def make_table(uses, senses, rng):
    embeddings = unit(np.eye(8)[senses] + rng.normal(0, 0.05, (len(uses), 8))).astype(np.float32)
    encodings = Encodings.from_embeddings(embeddings)
    return induce_sense_table(uses, encodings, np.ones(len(uses)), Calibration(0.5, 0.1), SETTINGS)


def test_the_squared_distance_equals_the_mean_over_pairs_from_different_units():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(10), 3)
    embeddings, is_inside = rng.normal(size=(30, 4)), units >= 4

    def compute_mean_product(first, second):
        pairs = product(np.flatnonzero(first), np.flatnonzero(second))
        return np.mean([embeddings[i] @ embeddings[j] for i, j in pairs if units[i] != units[j]])

    expected = compute_mean_product(is_inside, is_inside) + compute_mean_product(~is_inside, ~is_inside)
    expected -= 2 * compute_mean_product(is_inside, ~is_inside)
    shift = estimate_squared_distance(make_uses(units, units), embeddings, is_inside, np.ones(30))
    assert shift.squared_distance == pytest.approx(expected)


@pytest.mark.parametrize("kind", [None, "name", "phrase", "grammar"])
def test_a_shift_is_attributed_to_what_accounts_for_it(kind, monkeypatch):
    uses = make_uses(np.repeat(np.arange(PERIOD_COUNT), 20))
    is_new = (uses.periods >= 4) & (uses.positions % 2 == 0)
    neighbour_ids = np.stack([uses.positions, np.where(is_new & (kind == "phrase"), 999, -1)], 1)
    monkeypatch.setattr("semshift.senses.shift.gather_content_neighbours", lambda *arguments: neighbour_ids)
    encodings = Encodings(np.eye(2)[is_new * 1], is_new * int(kind == "grammar"), is_new & (kind == "name"))
    shift = measure_shift(MATERIAL, uses, encodings, SEGMENT, SETTINGS)
    # Half of the uses move between two centroids at the squared distance 2.
    assert shift.kind == kind and shift.squared_distance == pytest.approx(0 if kind else 0.5, abs=0.01)


def test_steady_senses_have_no_shift_and_valid_p_values():
    rng, p_values, distances = np.random.default_rng(0), [], []
    uses = make_uses(np.repeat(np.arange(PERIOD_COUNT), 12), np.repeat(np.arange(32), 3))
    for seed in range(100):
        table = make_table(uses, (rng.random(96) < rng.beta(1, 1, 32)[uses.units]) * 1, rng)
        p_values.append(estimate_sense_change(MATERIAL, table, SEGMENT, SETTINGS, seed).p_value)
        distances.append(estimate_squared_distance(uses, table.encodings.embeddings, uses.periods >= 4, uses.weights))
    assert 0.02 <= np.mean(np.array(p_values) <= 0.1) <= 0.18
    assert abs(np.mean([shift.squared_distance for shift in distances])) < 0.02


def test_a_steady_sense_is_not_gained_and_the_table_corrects_the_screenings_date():
    uses = make_uses(np.repeat(np.arange(PERIOD_COUNT), 20))
    senses = np.where(uses.positions % 4 == 0, 1, np.where((uses.periods >= 6) & (uses.positions % 2 == 1), 2, 0))
    change = estimate_sense_change(MATERIAL, make_table(uses, senses, np.random.default_rng(0)), SEGMENT, SETTINGS, 0)
    assert change.is_gained.tolist() == [False, False, True] and change.p_value < 1e-3
    assert (change.change_point, change.first_seen, change.earlier_share, change.new_share[0]) == (6, 6, 0, 0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_clear_change_is_significant_although_its_counts_are_tied(seed):
    uses = make_uses(np.repeat([0, 5], 200))
    table = make_table(uses, (uses.positions >= 320) * 1, np.random.default_rng(seed))
    # Fisher's exact test of 0 against 80 in 200 gives 1e-28. Ties would limit the p-value to 1 / 385.
    assert 1e-28 < estimate_sense_change(MATERIAL, table, SEGMENT, SETTINGS, seed).p_value < 1e-6


@pytest.mark.parametrize(("late_share", "sense_count"), [(0.5, 1), (1.0, 2)])
def test_close_clusters_are_senses_only_if_their_shares_moved(late_share, sense_count):
    rng, uses = np.random.default_rng(0), make_uses(np.repeat(np.arange(PERIOD_COUNT), 25))
    senses = (rng.random(200) < np.where(uses.periods >= 4, late_share, 1 - late_share)) * 1
    embeddings = unit(np.eye(16)[2] + 0.3 * np.eye(16)[senses] + rng.normal(0, 0.05, (200, 16))).astype(np.float32)
    table = induce_sense_table(
        uses, Encodings.from_embeddings(embeddings), np.ones(200), Calibration(0.5, 0.1), SETTINGS
    )
    assert table.sense_count == sense_count and (sense_count == 1 or np.mean(table.senses == senses) > 0.97)


def test_share_intervals_keep_coverage_under_document_clustering():
    rng, intervals = np.random.default_rng(0), []
    for _ in range(60):
        units = np.repeat(np.arange(60), rng.integers(1, 8, 60))
        senses = (rng.random(len(units)) < rng.beta(0.6, 1.4, 60)[units]) * 1
        table = make_table(make_uses(0 * units, units), senses, rng)
        shares, sense = estimate_shares(MATERIAL, table, SETTINGS), table.senses[senses.argmax()]
        intervals.append((shares.low[sense, 0], shares.high[sense, 0]))
    low, high = np.transpose(intervals)
    assert np.mean((low <= 0.3) & (high >= 0.3)) > 0.85 and np.mean(high - low) < 0.25


def test_samples_are_nested_balanced_and_proportional_within_a_side():
    uses = make_uses(np.repeat([0, 1, 5, 6], [100, 300, 3000, 1000]))
    small, large, other = (sample_across_segment(uses, SEGMENT, *x) for x in ((20, 0), (80, 0), (80, 1)))
    assert set(small.positions) < set(large.positions) != set(other.positions)
    np.testing.assert_allclose(np.bincount(large.periods)[[0, 1, 5, 6]], [10, 30, 30, 10], atol=2)
    assert len(sample_across_segment(uses, SEGMENT, 1000, 0)) == 1000


def test_the_rounds_keep_the_budget_and_promote_a_large_shift(monkeypatch):
    monkeypatch.setattr("semshift.senses.candidates._MAX_CANDIDATES", 2000)
    populations = [make_uses(np.repeat([0, 5], 300)) for _ in range(1000)]
    for index, population in enumerate(populations):
        population.words[:] = index
    candidates = [Candidate("", 2 - index / 1000, SEGMENT, lambda x=x: x) for index, x in enumerate(populations)]

    def measure(samples, segments):
        return [Shift(0.5 if uses.words[0] == 990 else 0.01, 0) for uses in samples]

    samples, _ = sample_candidates(candidates, measure, 100, 1.0, 0)
    sizes = [len(sample.uses) for sample in samples]
    assert [sizes.count(size) for size in (24, 100, 400)] == [750, 188, 62] and sizes[990] == 400
    assert count_candidates(EncoderSettings(), 10_000_000) >= 1000


def test_an_unverified_term_scores_like_one_whose_shift_is_as_predicted():
    scores = ScoreModel(0.1, 1.0).compute_scores(
        np.full(4, 0.9), np.array([0, 0.09, 0, 1]), np.array([0, 225, 225, 225])
    )
    assert scores[:2] == pytest.approx([0.3, 0.3]) and scores[2] == pytest.approx(0.3 * 0.1**0.25) and scores[3] > 0.5


def test_the_separation_equals_scikit_learns_auc():
    words = np.repeat([0, 1], 10)
    embeddings = unit(np.eye(4)[words] + np.random.default_rng(0).normal(size=(20, 4)))
    pairs = np.triu_indices(20, 1)
    expected = roc_auc_score((words[:, None] == words)[pairs], (embeddings @ embeddings.T)[pairs])
    assert compute_separation(embeddings, words) == pytest.approx(expected)
