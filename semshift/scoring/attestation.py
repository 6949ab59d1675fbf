"""Detection of words that appear or vanish, and the reason why a word is not ranked."""

import numpy as np
import polars as pl

from semshift.corpus.index import NUMBER_TERM
from semshift.scoring.material import Material
from semshift.scoring.settings import ScoreSettings


def find_attestation_ranges(material: Material) -> pl.DataFrame:
    """Tabulate each word's `count`, the period in which it `appears`, and the first period after it `vanishes`."""
    trajectories, settings = material.trajectories, material.score_settings
    if not material.has_text:
        words, mask, total_counts = trajectories.words, trajectories.mask, None
        leading_absences, trailing_absences = mask.argmax(1), mask[:, ::-1].argmax(1)
    else:
        period_counts = material.corpus.period_counts
        words, total_counts = material.corpus.words, period_counts.sum(1)
        leading_absences, trailing_absences = np.zeros((2, len(words)), int)
        is_frequent = total_counts >= settings.min_uses
        leading_absences[is_frequent] = _count_leading_absent_periods(
            period_counts[is_frequent], period_counts.sum(0), settings
        )
        trailing_absences[is_frequent] = _count_leading_absent_periods(
            period_counts[is_frequent, ::-1], period_counts.sum(0)[::-1], settings
        )
    period_labels = pl.Series([None, *trajectories.periods[1:], None], dtype=pl.String)
    columns = {"word": pl.Series(words, dtype=pl.String), "count": total_counts}
    table = pl.DataFrame(
        columns
        | {
            "appears": period_labels[leading_absences],
            "vanishes": period_labels[len(period_labels) - 1 - trailing_absences],
        }
    )
    is_number = (pl.col("word") == NUMBER_TERM) & material.has_text
    return table.cast({"count": pl.Int64}).filter(pl.col("count").fill_null(1) > 0, ~is_number)


def _count_leading_absent_periods(
    period_counts: np.ndarray, period_sizes: np.ndarray, settings: ScoreSettings
) -> np.ndarray:
    """Count the periods before each word comes into use."""
    count_before, tokens_before = np.cumsum(period_counts, 1)[:, :-1], np.cumsum(period_sizes)[:-1]
    count_after = period_counts.sum(1, keepdims=True) - count_before
    expected_before = count_after * tokens_before / np.maximum(period_sizes.sum() - tokens_before, 1)
    expected_count_ratio = (
        expected_before / (count_before + 1) * (count_before < settings.min_uses) * (count_after >= settings.min_uses)
    )
    return (expected_count_ratio.argmax(1) + 1) * (expected_count_ratio.max(1, initial=0) >= settings.surprise)


def _add_phrase_counts(attestation_ranges: pl.DataFrame, material: Material) -> pl.DataFrame:
    """Add the column `in_phrases`, and a row for each word that occurs only in phrases."""
    phrases = attestation_ranges.filter(pl.col("word").str.contains(" ") & material.has_text)
    phrase_words = phrases.select(pl.col("word").str.split(" "), in_phrases="count").explode("word")
    if material.has_text and material.corpus.is_case_folded:
        phrase_words = phrase_words.with_columns(pl.col("word").str.to_lowercase())
    phrase_counts = phrase_words.group_by("word", maintain_order=True).sum()
    return attestation_ranges.join(phrase_counts, on="word", how="full", coalesce=True, maintain_order="left_right")


def list_unranked_words(material: Material, ranked_words: pl.Series, untested_words: list[str]) -> pl.DataFrame:
    """List the words outside `ranked_words`, each with its `reason`, `count`, `appears` and `vanishes`.

    `untested_words` are those that were not scored because they are outside the test split.
    """
    attestation_ranges = _add_phrase_counts(find_attestation_ranges(material), material)
    appears, vanishes = pl.col("appears").is_not_null(), pl.col("vanishes").is_not_null()
    reason = (
        pl.when(pl.col("word").is_in(untested_words)).then(pl.lit("not in the test split"))
        .when(pl.col("in_phrases") > pl.col("count").fill_null(0)).then(pl.lit("in phrases"))
        .when(appears & vanishes).then(pl.lit("appears and vanishes"))
        .when(appears).then(pl.lit("appears"))
        .when(vanishes).then(pl.lit("vanishes"))
        .otherwise(pl.lit("too rare"))
    )  # fmt: skip
    unranked = attestation_ranges.filter(~pl.col("word").is_in(ranked_words.implode()))
    return unranked.select("word", reason.alias("reason"), "count", "appears", "vanishes")
