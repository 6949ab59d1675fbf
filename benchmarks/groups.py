"""Assign countries to two random blocs, plant changes in one bloc and in both, and count what `compare` detects.

Documents keep their real dates. A planted change replaces the uses of a donor word with the target word.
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


def plant_changes(
    table: pl.DataFrame, planted_count: int, share: float, rng: np.random.Generator
) -> tuple[pl.DataFrame, list, list]:
    counts = Counter(WORD_PATTERN.findall(" ".join(table["text"])))
    candidate_words = [word for word, count in counts.most_common()[200:] if count >= 300]
    pairs = rng.permutation(np.reshape(candidate_words[: len(candidate_words) // 2 * 2], (-1, 2)))[
        : 2 * planted_count
    ].tolist()
    change_points = np.quantile(table["year"], rng.uniform(0.3, 0.7, len(pairs)))
    replacements = {
        donor: (word, change_points[index], index >= planted_count) for index, (word, donor) in enumerate(pairs)
    }

    def rewrite_text(text: str, year: int, bloc: int) -> str:
        def replace_match(match: re.Match[str]) -> str:
            word, change_point, affects_both_blocs = replacements.get(match[0], ("", np.inf, False))
            return word if year >= change_point and (bloc or affects_both_blocs) and rng.random() < share else match[0]

        return WORD_PATTERN.sub(replace_match, text)

    texts = [rewrite_text(*row) for row in table["text", "year", "bloc"].rows()]
    words = [word for word, _ in pairs]
    return table.with_columns(text=pl.Series(texts)), words[:planted_count], words[planted_count:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `year`, `country` and `text`")
    parser.add_argument("--period", type=int, default=4)
    parser.add_argument("--plant", type=int, default=50)
    parser.add_argument("--share", type=float, default=1.0, help="of the other word's uses")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    args = parser.parse_args()
    with open_bytes(args.corpus) as file:
        speeches = pl.read_ndjson(file.read())
    countries = speeches["country"].unique().sort()
    for seed in args.seeds:
        rng = np.random.default_rng(seed)
        blocs = pl.DataFrame({"country": countries, "bloc": rng.permutation(len(countries)) % 2})
        table, one_bloc_words, both_bloc_words = speeches.join(blocs, on="country", maintain_order="left"), [], []
        if args.plant:
            table, one_bloc_words, both_bloc_words = plant_changes(table, args.plant, args.share, rng)
        run = semshift.rank(table, period=args.period, score={"drift": "linear"}, report={"enabled": False})
        for unit in None, "document":
            start = time.perf_counter()
            flagged_words = set(run.compare("bloc", unit).filter(pl.col("q_value") <= 0.05)["word"])
            true_positives = f"{len(flagged_words & set(one_bloc_words))} of {len(one_bloc_words)} planted in one bloc"
            false_positives = f"{len(flagged_words & set(both_bloc_words))} of {len(both_bloc_words)} planted in both"
            duration = time.perf_counter() - start
            print(
                f"Seed {seed}, unit {unit or 'country'}: {len(flagged_words)} flagged, "
                f"{true_positives}, {false_positives}; {duration:.1f} s"
            )


if __name__ == "__main__":
    main()
