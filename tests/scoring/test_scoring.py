from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats

import semshift
from semshift.embeddings.trajectories import cosine, unit
from semshift.models.fit import fit_model, load_model, predict_folds
from semshift.models.settings import ModelSettings, TrainerSettings
from semshift.scoring.centering import CenteredTrajectories
from semshift.scoring.change_points import build_candidate_segments
from semshift.scoring.drift import DriftModel, add_model_drift, build_drift_task
from semshift.scoring.permutation import run_permutation_test
from semshift.scoring.settings import ScoreSettings
from semshift.stats.change_points import compute_allowed_segment_mask
from semshift.stats.permutation import estimate_tail_p_value
from semshift.uses.sampling import Uses
from tests.support.samples import (
    FAST_OPTIONS,
    SMALL_MODEL,
    format_vector_lines,
    make_random_rotation,
    make_shifted_vectors,
    make_topic_table,
)


def test_changes_are_detected_and_dated_without_false_positives(run):
    ranking = run.ranking
    assert ranking.columns[:8] == ["rank", "word", "score", "error", "count", "change_period", "p_value", "q_value"]
    assert dict(ranking["word", "change_period"][:2].rows()) == {"shifter": "2003", "visitor": "2002"}
    assert ranking["q_value"][:2].max() < 0.001 and ranking["score"].is_sorted(descending=True)
    assert ranking.filter(pl.col("word").is_in(["fader", "gappy", "the"]))["score"].max() < ranking["score"][1] / 20
    assert run.explain("visitor").after == ["2002", "2003"]
    text = " ".join(make_topic_table()["text"]).lower()
    assert ranking.filter(word="gappy")["count"].item() == text.count("gappy")


def test_new_and_rare_words_are_unranked(run):
    reasons = {
        word: (reason, first_period) for word, reason, first_period in run.unranked["word", "reason", "appears"].rows()
    }
    assert reasons == {"newcomer": ("appears", "2005"), "hapax": ("too rare", None), "a": ("too rare", None)}


def test_single_threaded_ranking_is_deterministic(run, corpus_file, tmp_path):
    def rank_with_seed(seed):
        options = {"model": SMALL_MODEL, "embedding": {"dim": 16, "threads": 1}, "report": {"enabled": False}}
        return semshift.rank(corpus_file, seed=seed, cache_dir=tmp_path / str(seed), **options).ranking

    assert rank_with_seed(0).equals(run.ranking) and not rank_with_seed(1).equals(run.ranking)


def test_p_values_are_uniform_under_the_null():
    rankings = [semshift.rank(make_topic_table(seed, has_changes=False), **FAST_OPTIONS).ranking for seed in range(3)]
    p_values = pl.concat(rankings)["p_value"].to_numpy()
    assert pl.concat(rankings)["q_value"].min() > 0.05
    assert (p_values < 0.1).mean() < 0.14 and 0.45 < p_values.mean() < 0.7


def test_a_burst_in_one_document_is_not_significant():
    bursty_document = pl.DataFrame({"id": ["x"], "year": [2005], "text": ["Wara warb seaa warc ward. " * 300]})
    ranking = semshift.rank(pl.concat([make_topic_table(has_changes=False), bursty_document]), **FAST_OPTIONS).ranking
    assert ranking.filter(word="seaa")["q_value"].item() > 0.05


def test_change_is_detected_with_two_unequal_periods():
    ranking = semshift.rank(make_topic_table(), boundaries=[2000, 2005], **FAST_OPTIONS).ranking
    assert ranking["word", "change_period"].row(0) == ("shifter", "2005")


def test_periods_of_one_document_are_permuted_in_blocks_only_on_request():
    merged_table = make_topic_table().group_by("year", maintain_order=True).agg(pl.col("text").str.join(" "))
    untested_run = semshift.rank(merged_table, **FAST_OPTIONS)
    assert untested_run.ranking["p_value"].count() == 0 and "too few documents" in str(untested_run.metrics["notes"])
    run = semshift.rank(merged_table, unit="block", **FAST_OPTIONS)
    assert run.metrics["permutation_unit"] == "block" and "blocks" in run.metrics["notes"][-1]
    assert set(run.ranking["word"][:2]) == {"shifter", "visitor"} and run.ranking["q_value"][0] < 0.05


def test_permutation_test_matches_exhaustive_enumeration():
    document_count, vectors = 10, unit(np.random.default_rng(0).normal(size=(11, 4))).astype(np.float32)
    # The first document has two uses.
    units = np.array([0, *range(document_count)])
    uses = Uses(np.zeros(11, int), np.arange(11), np.arange(11), units, units // 5)
    document_embeddings, weights = np.vstack([vectors[:2].mean(0), vectors[2:]]), np.array([2**0.5] + [1] * 9)

    def compute_contrast(late_documents):
        group_masks = [np.isin(range(document_count), late_documents), ~np.isin(range(document_count), late_documents)]
        weighted_deviations = weights**2 * (
            (document_embeddings - np.average(document_embeddings, 0, weights)) ** 2
        ).sum(1)
        mean_difference = np.subtract(
            *(np.average(document_embeddings[group_mask], 0, weights[group_mask]) for group_mask in group_masks)
        )
        return (
            mean_difference
            @ mean_difference
            / sum(weighted_deviations[group_mask].sum() / weights[group_mask].sum() ** 2 for group_mask in group_masks)
        )

    zero_drift, priors = np.zeros((1, 2, 4), np.float32), np.ones((1, 1), np.float32)
    results = [
        run_permutation_test(uses, vectors, zero_drift, np.array([[1, 2]]), priors, ScoreSettings(), (seed,))
        for seed in range(30)
    ]
    observed, null_statistics = (
        compute_contrast(range(5, 10)),
        np.array([compute_contrast(late_documents) for late_documents in combinations(range(document_count), 5)]),
    )
    assert results[0].contrast[0] == pytest.approx(observed, rel=1e-4)
    assert np.mean([result.null_mean for result in results]) == pytest.approx(null_statistics.mean(), rel=0.06)
    assert np.mean([result.p_value for result in results]) == pytest.approx(
        (null_statistics >= observed - 1e-9).mean(), abs=0.05
    )


@pytest.mark.parametrize("degrees_of_freedom", [2, 10])
def test_fitted_tail_p_value_is_conservative(degrees_of_freedom):
    rng, observed = np.random.default_rng(0), stats.chi2.isf(1e-5, degrees_of_freedom)
    estimates = [estimate_tail_p_value(rng.chisquare(degrees_of_freedom, 384), observed) for _ in range(200)]
    assert 1e-5 < np.median(estimates) < 3e-4


def test_a_segment_needs_uses_before_and_inside():
    segments = build_candidate_segments(4, ScoreSettings())
    allowed_mask = compute_allowed_segment_mask(np.array([[0, 30, 0, 30], [1, 1, 50, 1]]), segments, 20)
    assert segments[allowed_mask[0]].tolist() == [[3, 4]] and not allowed_mask[1].any()


def test_sequence_model_explains_nonlinear_drift_that_ridge_cannot(tmp_path):
    rng = np.random.default_rng(0)
    anchors = unit(rng.normal(size=(900, 6)))
    displacements = np.zeros((900, 4, 6))
    displacements[:, 2:, 0], displacements[:, 2:, 1] = anchors[:, :1], 2 * np.abs(anchors[:, 1:2])
    displacements -= displacements.mean(1, keepdims=True)
    centered_trajectories = CenteredTrajectories.from_embeddings(
        (anchors[:, None] + 0.2 * displacements).astype(np.float32), np.ones((900, 4), np.float32)
    )
    mirrored_trajectories = CenteredTrajectories.from_embeddings(
        (anchors[:, None] - 0.2 * displacements).astype(np.float32), centered_trajectories.weights
    )
    drifts = [DriftModel(view, ScoreSettings()) for view in (centered_trajectories, mirrored_trajectories)]
    task = build_drift_task(drifts, 2, 0, 900)
    fit_model(
        task,
        ModelSettings(e1=32, e2=32, d1=32, d2=32, epochs=25, batch_size=32, rate=0.01),
        TrainerSettings(),
        0,
        tmp_path / "a.ckpt",
    )
    add_model_drift(drifts, predict_folds(load_model(tmp_path / "a.ckpt"), task))
    assert all(
        0.6 < drift.linear_explained_variance < 0.85 and drift.compute_explained_variance() > 0.93 for drift in drifts
    )


def test_vector_input_is_aligned_and_ranked_without_p_values(tmp_path):
    vectors, rng = make_shifted_vectors(), np.random.default_rng(1)
    for period_index in range(6):
        rows = [row for row in rng.permutation(300) if row != 10 + period_index and (row != 299 or period_index == 5)]
        (tmp_path / f"{2 * period_index + 2}.txt").write_text(
            format_vector_lines(
                [f"w{index}" for index in rows], vectors[rows, period_index] @ make_random_rotation(16, period_index)
            )
        )
    run = semshift.rank(tmp_path, data="vectors", model=SMALL_MODEL)
    assert set(run.ranking["word", "change_period"][:5].rows()) == {(f"w{index}", "8") for index in range(5)}
    assert run.ranking["p_value", "q_value", "count"].null_count().row(0) == (299, 299, 299)
    assert run.unranked["word", "reason"].rows() == [("w299", "appears")]
    assert run.explain("w0").passages is None and len(run.explain("w0").neighbours.after) == 8


def test_the_papers_score_is_one_minus_the_mean_cosine_on_its_test_words(ukwa_run):
    vectors, ranking = make_shifted_vectors(), ukwa_run.ranking
    assert np.array_equal(ukwa_run.trajectories.vectors, vectors)
    rows = [ukwa_run.trajectories.index[word] for word in ranking["word"]]
    assert sorted(rows) == [*range(5), *range(245, 300)]
    outputs = load_model(ukwa_run.directory / "checkpoints/last.ckpt").predict_trajectories(vectors[rows])
    np.testing.assert_allclose(ranking["error"], 1 - cosine(outputs, vectors[rows]).mean(1), atol=1e-4)
    assert ukwa_run.metrics["mean_rank"] == pytest.approx(100 * np.flatnonzero(np.array(rows) < 5).mean() / 60)


def test_the_papers_score_ranks_every_word_of_a_corpus(corpus_file, run):
    paper_run = semshift.rank(corpus_file, **FAST_OPTIONS | {"score": "paper", "model": SMALL_MODEL})
    assert set(paper_run.ranking["word"]) == set(run.ranking["word"])
    assert np.isnan(paper_run.change_arrays["curves"][paper_run.trajectories.index["gappy"]]).tolist() == [
        0,
        0,
        1,
        0,
        0,
        0,
    ]
