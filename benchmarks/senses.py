"""Merges pairs of real words late in time, and measures how well sense induction separates them.

Period labels are permuted across documents, so nothing else changes.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import semshift
from semshift.corpus.readers.files import open_bytes
from semshift.senses.reading import SenseInductionResult
from semshift.uses.sampling import build_uses_from_matches, sample_occurrences

PERIOD_COUNT, CHANGE_POINT = 14, 7


def evaluate_merged_pair(run: semshift.Run, word: str, other_word: str) -> tuple[float, int, float, float]:
    """The share of later uses that get the right sense, the number of senses, and the intervals' coverage and width."""
    material, matches = run.material, run.find_matches(f"{word}|{other_word}")
    all_uses = build_uses_from_matches(material.design, matches, matches.is_counted)
    other_positions = run.find_matches(other_word).positions
    merged_uses, settings = (
        all_uses[~np.isin(all_uses.positions, other_positions) | (all_uses.periods >= CHANGE_POINT)],
        run.settings.senses,
    )
    induction = SenseInductionResult(
        material, word, merged_uses, sample_occurrences(merged_uses, settings.counted_uses), settings
    )
    is_other, is_late = np.isin(induction.uses.positions, other_positions), induction.uses.periods >= CHANGE_POINT
    is_other_sense = np.bincount(induction.senses, is_other) > np.bincount(induction.senses) / 2
    accuracy = (is_other_sense[induction.senses] == is_other)[is_late].mean()
    if len(is_other_sense) != 2 or is_other_sense.sum() != 1:
        return accuracy, len(is_other_sense), np.nan, np.nan
    shares, sense = induction.shares(), is_other_sense.argmax()
    true_shares = (np.arange(PERIOD_COUNT) >= CHANGE_POINT) * np.isin(all_uses.positions, other_positions).mean()
    is_covered = (shares.low[sense] <= true_shares) & (true_shares <= shares.high[sense])
    return accuracy, 2, is_covered[CHANGE_POINT:].mean(), (shares.high - shares.low)[sense, CHANGE_POINT:].mean()


def has_trend(run: semshift.Run, word: str) -> bool:
    """Return whether any sense's share correlates with time at p < 0.01."""
    shares = run.senses(word)["share"].to_numpy().reshape(-1, len(run.periods))
    return len(shares) > 1 and any(abs(np.corrcoef(row, range(PERIOD_COUNT))[0, 1]) > 0.661 for row in shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `text`")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pairs", type=int, default=100)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    with open_bytes(args.corpus) as file:
        texts = pl.read_ndjson(file.read())["text"]
    table = pl.DataFrame({"year": 2000 + rng.permutation(len(texts)) % PERIOD_COUNT, "text": texts})
    run = semshift.rank(table, score="cosine", report={"enabled": False})
    words = [word for word in run.corpus.words if word not in run.corpus.term_kinds][200:2000]
    pairs = rng.permutation(np.reshape(words, (-1, 2)))[: args.pairs].tolist()
    accuracy, senses, coverage, width = np.array([evaluate_merged_pair(run, *pair) for pair in pairs]).T
    print(f"Later uses with the right sense: mean {accuracy.mean():.3f}, median {np.median(accuracy):.3f}")
    print(f"Pairs by number of senses, from 1: {np.bincount(senses.astype(int))[1:].tolist()}")
    print(f"Later 90% intervals, with two senses: cover {np.nanmean(coverage):.3f}, width {np.nanmean(width):.3f}")
    unmerged_words = [word for word, _ in pairs]
    sense_counts = np.array([run.senses(word)["sense"].n_unique() for word in unmerged_words])
    print(f"Unmerged words with one sense: {np.mean(sense_counts == 1):.2f}")
    print(f"Unmerged words with a trend in a sense: {np.mean([has_trend(run, word) for word in unmerged_words]):.2f}")


if __name__ == "__main__":
    main()
