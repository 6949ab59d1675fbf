"""Measures the rates of small p-values and the coverage of 90% intervals, on synthetic corpora with known shares.

Each sentence has one topic, and documents differ in their topics. A target word has two senses, which are topics, and
the share of the second varies between documents. In a planted corpus, its mean rises at a random period.
"""

import argparse
import tempfile
from collections import defaultdict
from string import ascii_lowercase

import numpy as np
import polars as pl

import semshift
from semshift.analysis.user_terms import build_user_terms_table

PERIOD_COUNT, DOCUMENTS_PER_PERIOD, SENTENCES_PER_DOCUMENT = 8, 20, 36
TARGETS = [f"target{letter}" for letter in "abcdef"]
TOPIC_WORDS = np.array([[f"w{topic}{letter}" for letter in ascii_lowercase] for topic in "abcdefghijkl"])
EARLIER_SHARE, NEW_SHARE = 0.25, 0.55
SHARE_CONCENTRATION = 4  # of the beta distribution of a document's share
WORD_CONCENTRATION = 3  # of the Dirichlet distribution of a document's words within a topic


def generate_corpus(shares: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    """Generate documents whose targets have the mean `shares`, of shape (target_count, period_count)."""
    rows = []
    for period in np.repeat(np.arange(PERIOD_COUNT), DOCUMENTS_PER_PERIOD):
        document_shares = rng.beta(*(SHARE_CONCENTRATION * x[:, period] for x in (shares, 1 - shares)))
        word_probabilities = rng.dirichlet([WORD_CONCENTRATION] * TOPIC_WORDS.shape[1])
        targets = rng.choice(len(TARGETS), SENTENCES_PER_DOCUMENT, p=rng.dirichlet([2] * len(TARGETS)))
        topics = 2 * targets + (rng.random(len(targets)) < document_shares[targets])
        word_indices = rng.choice(TOPIC_WORDS.shape[1], (len(targets), 11), p=word_probabilities)
        sentences = TOPIC_WORDS[topics[:, None], word_indices].tolist()
        for sentence, target in zip(sentences, targets, strict=True):
            if rng.random() < 0.5:
                sentence[5] = TARGETS[target]
        rows.append((2000 + int(period), rng.choice(["a", "b"]), ". ".join(map(" ".join, sentences)) + "."))
    return pl.DataFrame(rows, ["year", "group", "text"], orient="row")


def measure_corpus(is_planted: bool, seed: int, cache_directory: str) -> dict[str, list[bool]]:
    """Rank one corpus, and return the outcomes of each measure."""
    rng, outcomes = np.random.default_rng([is_planted, seed]), defaultdict(list)
    change_points = rng.integers(2, PERIOD_COUNT - 1, len(TARGETS))
    shares = np.where(is_planted & (np.arange(PERIOD_COUNT) >= change_points[:, None]), NEW_SHARE, EARLIER_SHARE)
    options = {"embedding": {"dim": 24}, "score": {"drift": "linear"}, "report": {"enabled": False}, "seed": seed}
    encoder = {"name": "compass", "top": 1}
    run = semshift.rank(generate_corpus(shares, rng), encoder=encoder, cache_dir=cache_directory, **options)
    rows = build_user_terms_table(run, TARGETS).drop_nulls("new_share").to_dicts()
    if not is_planted:
        for name, table in ("ranking", run.ranking), ("compare", run.compare("group")):
            for level in 0.05, 0.01:
                outcomes[f"null: {name}, p <= {level}"] = (table["p_value"] <= level).to_list()
        outcomes["null: share change excludes 0"] = [row["share_change_low"] > 0 for row in rows]
        return outcomes
    for row in rows:
        index = TARGETS.index(row["word"])
        senses = run.senses(row["word"]).filter("gained")
        if len(senses) == PERIOD_COUNT:  # Otherwise the true sense was split, and its parts have no known shares.
            outcomes["coverage: shares"] += (
                (senses["low"] <= shares[index]) & (senses["high"] >= shares[index])
            ).to_list()
        earliest, latest = (run.periods.index(row[name]) for name in ("change_earliest", "change_latest"))
        earlier, later = (side.mean() for side in np.split(shares[index], [run.periods.index(row["change_period"])]))
        outcomes["coverage: new_share"].append(row["new_share_low"] <= later <= row["new_share_high"])
        outcomes["coverage: share change"].append(
            row["share_change_low"] <= later - earlier <= row["share_change_high"]
        )
        outcomes["coverage: date"].append(earliest <= change_points[index] <= latest)
    for word, *interval in run.first_ranking["word", "change_earliest", "change_latest"].rows():
        if word in TARGETS:
            earliest, latest = map(run.periods.index, interval)
            outcomes["coverage: screening's date"].append(earliest <= change_points[TARGETS.index(word)] <= latest)
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=int, default=20, help="the number of null corpora, and of planted ones")
    seeds, totals = range(parser.parse_args().corpora), defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        for is_planted in False, True:
            for seed in seeds:
                for name, values in measure_corpus(is_planted, seed, directory).items():
                    totals[name] += values
    for name, values in totals.items():
        print(f"{name:32} {np.mean(values):7.2%} of {len(values):,}")
