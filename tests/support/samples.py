"""Small synthetic inputs with known changes, and options for fast jobs."""

import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

REPOSITORY_ROOT = Path(__file__).parents[2]
YEARS = range(2000, 2006)
TOPICS = ["sea", "farm", "court", "music", "war", "school", "town", "market"]
SMALL_MODEL = {"e1": 16, "e2": 16, "d1": 16, "d2": 16, "epochs": 3, "batch_size": 32}
FAST_OPTIONS = {"embedding": {"dim": 16}, "score": {"drift": "linear"}, "report": {"enabled": False}}
SMALL_OVERRIDES = [
    "embedding.dim=16",
    "encoder=compass",
    "encoder.top=20",
    *(f"model.{name}={value}" for name, value in SMALL_MODEL.items()),
]


def make_topic_table(seed=0, documents_per_year=30, has_changes=True):
    """Each sentence has one topic. `shifter` goes from the sea to the farm in 2003, and `visitor` from the court to
    music in 2002 and 2003 only. `fader` becomes rarer in the same contexts, `newcomer` is used in 2005 only,
    `gappy` skips 2002, and `hapax` is used once."""
    rng, rows = np.random.default_rng(seed), []
    for year in YEARS:
        extra_terms = {"sea": ["shifter"] * (year < 2003), "farm": ["shifter"] * (year >= 2003)}
        extra_terms |= {
            "music" if year in (2002, 2003) else "court": ["visitor"],
            "war": ["fader"] * (3 if year < 2003 else 1),
        }
        extra_terms |= {"school": ["newcomer"] * 2 * (year == 2005), "town": ["gappy"] * (year != 2002)}
        for document_index in range(documents_per_year):
            sentences = []
            for topic in rng.choice(TOPICS, 25):
                words = (
                    [f"{topic}{letter}" for letter in "abcdefghijkl"]
                    + ["the", "of"]
                    + extra_terms.get(topic, []) * has_changes
                )
                sentences.append(" ".join(rng.choice(words, 9)).capitalize() + ".")
            rows.append((f"d{year}-{document_index}", year, " ".join(sentences) + " A hapax." * (not rows)))
    return pl.DataFrame(rows, ["id", "year", "text"], orient="row")


def make_shifted_vectors(word_count=300, period_count=6, dim=16, changed_count=5, seed=0):
    """Return random trajectories whose first `changed_count` words change at the middle period."""
    rng = np.random.default_rng(seed)
    vectors = np.repeat(rng.normal(size=(word_count, 1, dim)), period_count, 1)
    vectors[:changed_count, period_count // 2 :] = rng.normal(size=(changed_count, 1, dim))
    return (vectors + rng.normal(0, 0.1, vectors.shape)).astype(np.float32)


def make_random_rotation(dim, seed):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(dim, dim)))[0].astype(np.float32)


def format_vector_lines(words, matrix, separator=" "):
    return "".join(
        separator.join([word, *map(repr, row)]) + "\n" for word, row in zip(words, matrix.tolist(), strict=True)
    )


def write_ukwa(directory, vectors, changed_count=5):
    directory.mkdir(parents=True, exist_ok=True)
    words = [f"w{index}" for index in range(len(vectors) - 2)] + ["null", "nan"]
    for period_index in range(vectors.shape[1]):
        (directory / f"vectors_{2000 + period_index}.csv").write_text(
            format_vector_lines(words, vectors[:, period_index], ",")
        )
    labels = [f"{word},{'change' if index < changed_count else 'static'}" for index, word in enumerate(words)]
    (directory / "word_labels.csv").write_text("\n".join(labels))
    return directory


def extract_stored_run(format_number, directory):
    zipfile.ZipFile(REPOSITORY_ROOT / f"tests/stored/format{format_number}.zip").extractall(directory)
    return directory


def rebuild_documents(corpus):
    texts = [" ".join(map(corpus.get_sentence, range(*bounds))) for bounds in pairwise(corpus.document_starts)]
    return corpus.documents.select("id", "date", text=pl.Series(texts))
