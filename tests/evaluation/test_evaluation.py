import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import spatial, stats
from scipy.special import expit, log_expit

import semshift
from semshift.corpus.readers.gold_files import AnalogyQuestion, read_analogies, read_gold_labels
from semshift.embeddings.trajectories import Trajectories, cosine
from semshift.errors import SemshiftError
from semshift.evaluation import heldout, synthetic
from semshift.evaluation.analogy import compute_analogy_ranks
from semshift.evaluation.detectors import alignment
from semshift.evaluation.result import aggregate_over_seeds
from semshift.runtime.simd import pad_matrix
from semshift.stats import ranking_metrics
from tests.support.samples import TOPICS, make_random_rotation, make_shifted_vectors, make_topic_table


def test_rank_metrics_match_manual_calculation():
    scores = -np.arange(20.0)
    scores[1:4] = -1
    # Zero-based ranks 0, 2 (tied over 1 to 3) and 15. The first 10% holds two words, so one of the three tied.
    actual = ranking_metrics.compute_rank_metrics(scores, np.isin(range(20), [0, 1, 15]))
    expected = {"mean_rank": 100 * 17 / 60, "recall_at_5": 100 / 3, "recall_at_10": 400 / 9, "recall_at_50": 200 / 3}
    assert actual == pytest.approx(expected)


def test_constant_scorer_performs_at_chance_level():
    actual = ranking_metrics.compute_rank_metrics(np.ones(1000), np.arange(1000) < 30)
    assert list(actual.values()) == pytest.approx([49.95, 5, 10, 50])


def test_analogy_ranks_and_metrics_match_manual_calculation():
    vectors = np.array(
        [[[1, 0], [0, 1]], [[0, 1], [9, 1]], [[1, 1], [1, 1]], [[1, 1], [2, 2]], [[1, 0], [0, 0]]], np.float32
    )
    trajectories = Trajectories(list("abcde"), ["1", "2"], vectors, vectors.any(2))
    ranks = compute_analogy_ranks(
        trajectories, np.array([[0, 0, 1, 1], [0, 0, 0, 1], [0, 0, 2, 1], [0, 0, 4, 1], [-1, 0, 0, 1]])
    )
    assert ranks.tolist() == [1, 4, 2.5, np.inf, np.inf]
    actual = ranking_metrics.compute_analogy_metrics(np.array([1, 4, 11, np.inf]))
    assert actual == {"mrr": 1.25 / 4, "mp_at_1": 0.25, "mp_at_3": 0.25, "mp_at_5": 0.5, "mp_at_10": 0.5}


def test_analogy_ranks_match_scipy_on_a_vocabulary_of_several_blocks():
    rng = np.random.default_rng(0)
    vectors, mask = rng.normal(size=(5000, 2, 300)).astype(np.float32), rng.random((5000, 2)) < 0.9
    vectors[:, 1] += 0.15 * vectors[:, 0]  # Answers near the top, where cosines differ by more than rounding.
    vectors[4500:] = 3 * vectors[:500]  # Each answer has a duplicate in another block.
    rows, words = np.flatnonzero(mask[:, 1]), np.flatnonzero(mask.all(1))[:20]
    ranks = compute_analogy_ranks(
        Trajectories([], ["1", "2"], vectors, mask), np.array([[word_id, 0, word_id, 1] for word_id in words])
    )
    distances = spatial.distance.cdist(vectors[words, 0], vectors[rows % 4500, 1], "cosine")
    assert ranks.tolist() == stats.rankdata(distances, axis=1)[np.arange(20), np.searchsorted(rows, words)].tolist()


def test_pairwise_analogies_invert_a_linear_map():
    vectors = make_shifted_vectors(changed_count=0, period_count=2)
    vectors[:, 1] = vectors[:, 1] @ make_random_rotation(16, 0) + 1
    trajectories, questions = (
        Trajectories([], ["1", "2"], vectors, vectors.any(2)),
        np.array([[index, 0, index, 1] for index in range(50)]),
    )
    assert (
        compute_analogy_ranks(trajectories, questions, pairwise=True).max()
        == 1
        < np.median(compute_analogy_ranks(trajectories, questions))
    )


def test_held_out_metrics_match_manual_calculation():
    context, output = np.random.default_rng(0).normal(size=(2, 3, 4))
    arguments = (
        np.array([0, 1, 2, 0]),
        np.array([0, 0, 0, 1]),
        np.array([[1, 2]] * 4),
        pad_matrix(context),
        pad_matrix(output),
        1,
    )
    for use_sum, hidden in ((False, (context[0] + context[2]) / 2), (True, context[0] + context[2])):
        values = heldout.compute_token_log_likelihoods(*arguments, use_sum, (0,))
        assert values[1] == pytest.approx(
            log_expit(output[1] @ hidden) + log_expit(-output[1:] @ hidden).mean(), rel=1e-5
        )
        assert values[3] == pytest.approx(-1.386, abs=1e-3)
    scores = np.log([[0.3, 0.1], [0.1, 0.1], [0.1, 0.4]])
    actual = heldout.compute_likelihood_and_posterior(scores, np.array([1, 3, 2]), np.array([0, 0, 1]))
    assert actual == pytest.approx(((np.log(0.03) / 4 + np.log(0.4) / 2) / 2, (np.log(0.625) + np.log(0.8)) / 2))


def test_the_procrustes_baselines_match_scipy():
    vectors = make_shifted_vectors(period_count=5).astype(float)
    vectors = np.stack(
        [
            3 * vectors[:, period_index] @ make_random_rotation(16, period_index) + period_index
            for period_index in range(5)
        ],
        1,
    )
    distance_series = np.stack(
        [1 - cosine(*spatial.procrustes(vectors[:, 0], vectors[:, later_period])[:2]) for later_period in range(1, 5)],
        1,
    )[:20]
    fold = SimpleNamespace(train=np.arange(20, 200), validation=np.arange(200, 300), test=np.arange(20))
    actual = {name: method(SimpleNamespace(vectors=vectors, fold=fold)) for name, method in alignment.METHODS.items()}
    regressions = [stats.linregress(range(4), row) for row in distance_series]
    expected = {
        "PROCR": distance_series[:, -1],
        "PROCR*": distance_series.mean(1),
        "GT_c": [abs(regression.rvalue) for regression in regressions],
    }
    for name, values in (expected | {"GT_beta": [abs(regression.slope) for regression in regressions]}).items():
        np.testing.assert_allclose(actual[name], values, atol=1e-6)


@pytest.mark.parametrize(("method", "shifted_count"), [("PROCR_k", 20), ("PROCR_kt", 100)])
def test_anchors_exclude_shifted_words(method, shifted_count):
    vectors = np.repeat(make_shifted_vectors(changed_count=0)[:, :1], 3, 1).astype(float)
    vectors[-shifted_count:, 1:] = vectors[-shifted_count:, 1:] @ make_random_rotation(16, 0) + 1
    protocol = SimpleNamespace(
        vectors=vectors, fold=SimpleNamespace(train=np.arange(20, 300), validation=np.arange(0), test=np.arange(20))
    )
    assert alignment.METHODS[method](protocol).max() < 1e-9 < 1e-4 < alignment.score_procrustes(protocol).min()


def test_synthetic_change_follows_the_paper():
    np.testing.assert_allclose(
        synthetic.compute_source_weights(14, 2), [1] * 5 + [*expit([2, 1, 0, -1, -2])] + [0] * 4, rtol=1e-6
    )
    assert synthetic.compute_source_weights(14, 0).tolist() == [1] * 7 + [0.5] + [0] * 6
    assert synthetic.compute_source_weights(2, 0).tolist() == [1, 0]
    first_vectors, rng = make_shifted_vectors()[:, 0], np.random.default_rng(0)
    cosines = cosine(
        first_vectors[:20], first_vectors[synthetic.sample_target_words(first_vectors, np.arange(20), 0.3, rng)]
    )
    assert ((cosines > 0.2) & (cosines <= 0.3)).all()
    assert synthetic.sample_target_words(np.ones((3, 2)), np.arange(1), 0.3, rng).tolist() == [-1]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("null\r\nnan\r\n\r\n", {"null": 1, "nan": 1}),
        ("attack_nn\t1\nbag_nn\t0\n", {"attack_nn": 1, "bag_nn": 0}),
        ("word,change\n1,000,static", {"word": 1, "1,000": 0}),
        ("\ufeffGold labels\nWord;Change\na;0,25\nb;0,5\n", {"a": 0.25, "b": 0.5}),
    ],
)
def test_gold_label_formats_are_parsed(tmp_path, content, expected):
    (tmp_path / "gold").write_text(content)
    assert read_gold_labels(tmp_path / "gold") == expected


@pytest.mark.parametrize("label", ["", "NaN", "n/a", "#DIV/0!", "about 0.1"])
def test_invalid_first_label_is_not_parsed_as_a_header(tmp_path, label):
    (tmp_path / "gold").write_text(f"a\t{label}\nb\t0.2\nc\t0.3\n")
    with pytest.raises(SemshiftError, match="line 1"):
        read_gold_labels(tmp_path / "gold")


def test_analogy_file_formats_are_parsed(tmp_path):
    (tmp_path / "t1").write_text("e-mail-1990,bush-1991\n")
    assert read_analogies(tmp_path / "t1") == [AnalogyQuestion("e-mail", "1990", "bush", "1991")]
    (tmp_path / "t2").write_text("Head,Year,Seat\na,1990,x\na,1991,\nb,1992,y\n")
    questions = read_analogies(tmp_path / "t2")
    assert len(questions) == 6 + 2 and questions[-1] == AnalogyQuestion("y", "1992", "x", "1990", "Seat")


def test_gold_task_scores_the_ranking(run, tmp_path):
    path, words = tmp_path / "gold.txt", run.ranking["word"]
    path.write_text("Shifter\nvisitor\nunknown\n")
    result = semshift.evaluate(run, "gold", path=path)
    assert result["mean_rank"] == pytest.approx(50 / len(words)) and result["recall_at_5"] == 100
    assert result["coverage"] == 2 / 3 and result["missing"] == ["unknown"]
    assert json.loads((run.directory / "evaluation/gold.json").read_text()) == result
    labels = [0.9, 0.3, 0.5, 0.5, 0.1]
    path.write_text("".join(f"{word}\t{label}\n" for word, label in zip(words[::10], labels, strict=False)))
    row = semshift.evaluate(run, "gold", path=path)["table"][0]
    assert row["low_95"] < row["value"] == pytest.approx(stats.spearmanr(-np.arange(5), labels).statistic)
    path.write_text("a,1\nb,maybe\n")
    with pytest.raises(SemshiftError, match=r"gold\.txt, line 2"):
        semshift.evaluate(run, "gold", path=path)


@pytest.mark.slow
def test_baselines_task_reports_every_method(ukwa_run):
    table = {row["method"]: row for row in semshift.evaluate(ukwa_run, "baselines", epochs=1)["table"]}
    assert len(table) == 13 and table["RAND"]["mean_rank"] == pytest.approx(49.2, abs=1.5)
    assert table["PROCR"]["recall_at_10"] == table["PROCR_kt"]["recall_at_10"] == 100 and table["RF"]["mean_rank"] < 10
    result = semshift.evaluate(ukwa_run, "baselines", methods=["joint"], over_i=True)
    assert result["table"][0]["mean_rank"] == pytest.approx(ukwa_run.metrics["mean_rank"])
    assert [row["i"] for row in result["by_i"]] == [1, 2, 3, 4, 5]
    assert {"mean_rank_by_i.png", "error_heat_map.svg"} <= {
        path.name for path in (ukwa_run.directory / "evaluation").iterdir()
    }


def test_seed_aggregation_matches_manual_calculation():
    rows = [
        {"method": "a", "rank": 1},
        {"method": "b", "rank": 7},
        {"method": "a", "rank": 3},
        {"method": "a", "rank": 5},
    ]
    assert aggregate_over_seeds(rows, "method").rows() == [("a", 3, 2), ("b", 7, None)]


@pytest.mark.slow
def test_synthetic_task_covers_the_parameter_grid(ukwa_run):
    table = pl.DataFrame(semshift.evaluate(ukwa_run, "synthetic", methods=["predictor"], epochs=60)["table"])
    assert len(table) == 24 and table.filter(c=0)["mean_rank"].mean() < 20


def test_analogy_task_aggregates_methods_and_seeds(run, tmp_path):
    (tmp_path / "t1.csv").write_text("courta-2000,courta-2005\nshifter-2000,farma-2005\nhapax-2000,seaa-2001\n")
    result = semshift.evaluate(run, "analogy", path=tmp_path / "t1.csv", embeddings=["sw2v", "tw2v"], seeds=[0, 1])
    assert (result["static"]["mrr"], result["static"]["mrr_sd"], result["dynamic"]["coverage"]) == (1, 0, 0.5)
    assert result["all"]["mp_at_1_with_misses"] == pytest.approx(1 / 3) and len(result["table"]) == 6


def test_held_out_text_is_classified_and_excluded_from_training():
    rows = []
    for index, (_, year, text) in enumerate(make_topic_table().rows()):
        # Each year, half of the words of the topic `sea` are swapped with those of another topic.
        other_topic = TOPICS[year - 1999]
        replacements = {
            source_topic + letter: target_topic + letter
            for source_topic, target_topic in (("sea", other_topic), (other_topic, "sea"))
            for letter in "abcdef"
        }
        rows.append(
            {"id": index, "year": year, "text": " ".join(replacements.get(word, word) for word in text.lower().split())}
        )
    run = semshift.embed(pl.DataFrame(rows), embedding={"dim": 16, "sample": 0})
    table = semshift.evaluate(run, "heldout", embeddings=["twec", "sw2v"])["table"]
    assert table[1]["P"] == pytest.approx(-np.log(6)) and table[0]["P"] > -0.5
    test_documents = pl.DataFrame(
        {"id": ["x", "y"], "year": [2000, 2001], "text": ["secret words " * 50] * 2, "split": ["test"] * 2}
    )
    split_run = semshift.embed(
        pl.concat([make_topic_table().with_columns(split=pl.lit("train")), test_documents]), embedding={"dim": 16}
    )
    with pytest.raises(SemshiftError, match="no known word"):
        semshift.evaluate(split_run, "heldout")


def test_planted_task_detects_strong_changes_without_modifying_the_run(run):
    original_bytes = (run.directory / "corpus/tokens.npy").read_bytes()
    table = pl.DataFrame(semshift.evaluate(run, "planted")["table"])
    assert table.filter(kind="change", strength=0.9)["significant"].min() == 1
    assert table.filter(pl.col("kind") != "change")["in_top_5"].max() == 0
    assert (run.directory / "corpus/tokens.npy").read_bytes() == original_bytes
