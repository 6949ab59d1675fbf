"""Rankings of small seeded inputs match the stored ones in `tests/golden/`.

After an intended change of the scores, rewrite those files with `python tests/pipeline/test_golden_rankings.py`.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import semshift

GOLDEN_DIRECTORY = Path(__file__).parents[1] / "golden"
PERIODS = range(2000, 2006)
TOPICS = ["sea", "farm", "court", "music", "war", "school"]
# The probability that a term occurs in its second topic, in each period.
SHIFTS = {
    ("shifter", "sea", "farm"): [0, 0, 0, 1, 1, 1],
    ("widener", "court", "music"): [0, 0, 0.5, 0.5, 0.5, 0.5],
    ("latecomer", "war", "school"): [0, 0, 0, 0, 0.7, 0.7],
}
CHANGED_TERMS = [term for term, _, _ in SHIFTS]
MODEL_OPTIONS = {"e1": 16, "e2": 16, "d1": 16, "d2": 16, "epochs": 3, "batch_size": 32}
CASES = {
    "default": ("corpus", {}),
    "cosine": ("corpus", {"score": "cosine"}),
    "paper": ("corpus", {"score": "paper"}),
    "vectors": ("vectors", {}),
    "usages": ("usages", {}),
}
# Rounding differs between instruction sets. The paper's score is the network's own error, so it also differs by up to
# 2% between bfloat16 and float32.
RELATIVE_TOLERANCES = dict.fromkeys(CASES, 0.01) | {"paper": 0.05}
TOLERANCE_OF_MAX_SCORE = 0.002


def generate_sentence(rng, topic, terms=()):
    vocabulary = [f"{topic}{letter}" for letter in "abcdefghijkl"] + ["the", "of", *terms]
    return " ".join(rng.choice(vocabulary, 9))


def write_corpus(directory):
    rng, rows = np.random.default_rng(0), []
    for period_index, year in enumerate(PERIODS):
        for _ in range(24):
            sentences = []
            for topic in rng.choice(TOPICS, 20):
                terms = [
                    term
                    for (term, *topics), probabilities in SHIFTS.items()
                    if topic == topics[int(rng.random() < probabilities[period_index])]
                ]
                sentences.append(generate_sentence(rng, topic, terms).capitalize() + ".")
            rows.append((year, " ".join(sentences)))
    pl.DataFrame(rows, ["year", "text"], orient="row").write_csv(directory / "corpus.csv")
    return directory / "corpus.csv"


def write_vectors(directory):
    rng = np.random.default_rng(0)
    words = CHANGED_TERMS + [f"stable{index}" for index in range(117)]
    vectors = np.repeat(rng.normal(size=(len(words), 1, 16)), len(PERIODS), 1)
    for index, probabilities in enumerate(SHIFTS.values()):
        vectors[index] += np.array(probabilities)[:, None] * (rng.normal(size=16) - vectors[index])
    vectors += rng.normal(0, 0.1, vectors.shape)
    (directory / "vectors").mkdir()
    for period_index, year in enumerate(PERIODS):
        rows = zip(words, vectors[:, period_index], strict=True)
        lines = [" ".join([word, *(f"{value:.5f}" for value in vector)]) for word, vector in rows]
        (directory / "vectors" / f"{year}.vec").write_text("\n".join(lines) + "\n")
    return directory / "vectors"


def write_usages(directory):
    rng, rows = np.random.default_rng(0), []
    stable_terms = {(f"{topic}term", topic, topic): [0] * len(PERIODS) for topic in TOPICS}
    for (term, *topics), probabilities in (SHIFTS | stable_terms).items():
        for period_index in [0] * 60 + [-1] * 60:
            topic = topics[int(rng.random() < probabilities[period_index])]
            left, right = generate_sentence(rng, topic), generate_sentence(rng, topic)
            start = len(left) + 1
            rows.append((term, PERIODS[period_index], f"{left} {term} {right}.", start, start + len(term)))
    pl.DataFrame(rows, ["word", "period", "text", "start", "end"], orient="row").write_csv(directory / "usages.csv")
    return directory / "usages.csv"


def compute_ranking(case, directory):
    data, options = CASES[case]
    source = {"corpus": write_corpus, "vectors": write_vectors, "usages": write_usages}[data](directory)
    if data != "vectors":
        options = options | {"embedding": {"dim": 16, "threads": 1}, "encoder": "compass"}
    run = semshift.rank(source, data=data, model=MODEL_OPTIONS, trainer="cpu", report={"enabled": False}, **options)
    return run.ranking["word", "score", "count", "change_period", "kind", "new_share"]


@pytest.mark.parametrize("case", CASES)
def test_ranking_matches_golden_file(case, tmp_path):
    actual = compute_ranking(case, tmp_path)
    expected = pl.read_csv(GOLDEN_DIRECTORY / f"{case}.csv", schema=actual.schema)
    assert actual["score"].is_sorted(descending=True)

    actual, expected = actual.sort("word"), expected.sort("word")
    assert actual["word", "count"].rows() == expected["word", "count"].rows()
    tolerances = {"rtol": RELATIVE_TOLERANCES[case], "atol": TOLERANCE_OF_MAX_SCORE * expected["score"].max()}
    np.testing.assert_allclose(actual["score"], expected["score"], **tolerances)

    # The date and the kind of an unchanged term describe noise, so rounding may flip them.
    actual, expected = (table.filter(pl.col("word").is_in(CHANGED_TERMS)) for table in (actual, expected))
    assert len(actual) == len(CHANGED_TERMS)
    assert actual["change_period", "kind"].rows() == expected["change_period", "kind"].rows()
    assert actual["new_share"].to_list() == pytest.approx(expected["new_share"].to_list(), abs=0.02)


if __name__ == "__main__":
    for case in CASES:
        with tempfile.TemporaryDirectory() as directory:
            os.environ["SEMSHIFT_CACHE"] = f"{directory}/cache"
            compute_ranking(case, Path(directory)).write_csv(GOLDEN_DIRECTORY / f"{case}.csv", float_precision=6)
