"""Shuffles a corpus's dates and plants replacements, to measure the false positives and the recall of the measures.

With --run, it times the queries on that run of the UN speeches instead.
"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import semshift
from semshift.corpus.readers.files import open_bytes

WORD_PATTERN = re.compile(r"(?<![\w'’-])[a-z]+(?![\w'’-])")
PLANTED_COUNT, NEW_SUFFIX = 50, "qz"
POLES = ["military", "war"], ["economic", "development"]


def plant_replacements(table: pl.DataFrame, rng: np.random.Generator) -> tuple[pl.DataFrame, list[str], list[str]]:
    """From a random date on, a new word takes 50 to 100% of a word's uses. Returns those words, and unchanged ones."""
    counts = Counter(WORD_PATTERN.findall(" ".join(table["text"])))
    words = rng.permutation([word for word, count in counts.most_common()[200:] if count >= 300]).tolist()
    plans = {
        word: (table["year"].quantile(rng.uniform(0.3, 0.7)), rng.uniform(0.5, 1)) for word in words[:PLANTED_COUNT]
    }
    pattern = re.compile(rf"(?<![\w'’-])({'|'.join(plans)})(?![\w'’-])")

    def rewrite_text(text: str, year: int) -> str:
        def replace_match(match: re.Match[str]) -> str:
            change_point, share = plans[match[0]]
            return match[0] + NEW_SUFFIX * (year >= change_point and rng.random() < share)

        return pattern.sub(replace_match, text)

    texts = [rewrite_text(*row) for row in table["text", "year"].rows()]
    return table.with_columns(text=pl.Series(texts)), list(plans), words[PLANTED_COUNT:]


def measure_shuffled_corpus(path: Path, term_count: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    with open_bytes(path) as file:
        table = pl.read_ndjson(file.read())
    table, planted_words, words = plant_replacements(table.with_columns(pl.col("year").shuffle(seed)), rng)
    run = semshift.embed(table, period=4, embedding={"epochs": 1, "compass_epochs": 2})
    pairs = run.find_replacements(None)["old_term", "new_term"].rows()
    found_count = sum((word, word + NEW_SUFFIX) in pairs[:100] for word in planted_words)
    print(f"Planted replacements in the top 100: {found_count} of {PLANTED_COUNT}")
    print(f"Pairs without a planted word: {sum(NEW_SUFFIX not in new for _, new in pairs)} of {len(pairs)}")
    terms, tokens = words[:term_count], pl.Series(np.tile(run.corpus.period_token_counts, term_count))
    frequencies = run.get_frequencies(terms).with_columns(tokens=tokens)
    tables = {
        "frequency": frequencies.with_columns(baseline=(1e6 * pl.sum("count") / pl.sum("tokens")).over("term")),
        "axis": pl.concat(run.project_axis(term, *POLES) for term in terms),
        "breadth": pl.concat(map(run.get_breadth, terms)),
        "similarity": pl.concat(run.similarity(term, "peace") for term in terms),
        "regression": pl.concat(run.regress_embeddings(term, "period") for term in terms).with_columns(baseline=0),
    }
    for name, table in tables.items():
        is_covered = table["baseline"].is_between(table["low"], table["high"])
        print(f"{name}: {1 - is_covered.mean():.1%} of {is_covered.count():,} intervals exclude the baseline")


def time_queries(directory: Path) -> None:
    queries = {
        "get_frequencies": lambda run: run.get_frequencies("security"),
        "project_axis": lambda run: run.project_axis("security", *POLES),
        "get_breadth": lambda run: run.get_breadth("security"),
        "similarity": lambda run: run.similarity("security", "peace"),
        "regress_embeddings": lambda run: run.regress_embeddings("security", ["period", "country"]),
        "find_new_words": lambda run: run.find_new_words(),
        "find_replacements": lambda run: run.find_replacements(),
    }
    for name, query in queries.items():
        run, start = semshift.load(directory), time.process_time()
        table = query(run)
        print(f"{name}: {time.process_time() - start:.2f} CPU seconds, on a newly loaded run")
    print("Rank of mankind to humankind:", table["old_term", "new_term"].rows().index(("mankind", "humankind")) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("--corpus", type=Path, help="JSON Lines with `year` and `text`")
    inputs.add_argument("--run", type=Path, help="a finished run")
    parser.add_argument("--terms", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.run:
        time_queries(args.run)
    else:
        measure_shuffled_corpus(args.corpus, args.terms, args.seed)


if __name__ == "__main__":
    main()
