"""Repeating a run with other seeds and period lengths."""

import polars as pl
import pytest

import semshift
from semshift.evaluation.stability import build_term_ranks_table, compute_ranking_agreement
from tests.support.samples import FAST_OPTIONS, make_topic_table


@pytest.fixture(scope="module")
def stored_run():
    """The input is an in-memory table, so repetitions cannot reread input files."""
    return semshift.rank(make_topic_table(), **FAST_OPTIONS)


def test_repetition_matches_a_run_with_the_same_setting(stored_run, tmp_path):
    summary = semshift.evaluate(stored_run, "stability", seeds=[0, 5], periods=[1, 2], cache_dir=tmp_path)
    assert [row["repeat"] for row in summary["table"]] == ["seed=5", "period=2"]
    ranks = pl.read_csv(stored_run.directory / "evaluation/stability_ranks.csv")
    for name, value in ("seed", 5), ("period", 2):
        expected = dict(
            semshift.rank(make_topic_table(), **FAST_OPTIONS, **{name: value}).ranking["word", "rank"].rows()
        )
        assert ranks[f"rank {name}={value}"].to_list() == [expected.get(word) for word in ranks["word"]]
        assert ranks[f"rank {name}={value}"].to_list() != ranks["rank"].to_list()


def make_ranking(words, significant_count):
    table = pl.DataFrame({"word": list(map(str, words))}).with_row_index("rank", 1).cast({"rank": pl.Int64})
    return table.with_columns(
        score=-pl.col("rank"), q_value=pl.when(pl.col("rank") <= significant_count).then(0.05).otherwise(1)
    )


def test_ranking_agreement_matches_manual_calculation():
    # The first ten move to the end, and the eleventh is no longer ranked.
    original_ranking, repeated_ranking = make_ranking(range(200), 20), make_ranking([*range(11, 200), *range(10)], 12)
    agreement = compute_ranking_agreement(original_ranking, repeated_ranking)
    assert [agreement[name] for name in ("shared_terms", "top_100_kept", "q_lost", "q_gained")] == [199, 89, 10, 3]
    assert agreement["spearman"] == pytest.approx(1 - 6 * (10 * 189**2 + 189 * 10**2) / (199 * (199**2 - 1)))
    ranks = build_term_ranks_table(original_ranking, {"again": repeated_ranking})[
        "best_rank", "worst_rank", "always_significant"
    ]
    assert ranks[[0, 10, 11]].rows() == [(1, 190, False), (11, None, False), (1, 12, True)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periods": [50]}, "task.periods has 50.*1 period"),
        ({"periods": ["week"]}, "task.periods has week"),
        ({"seeds": [0]}, "nothing but the run's own"),
    ],
)
def test_invalid_repetition_is_rejected(stored_run, options, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        semshift.evaluate(stored_run, "stability", **options)
