"""Prints the words of the evaluation sets, and every form in which their uses have them, for `tuning.exclude`."""

import argparse
import re
from pathlib import Path

import polars as pl

from semshift.corpus.readers.files import open_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="a directory with NAME.jsonl.xz and NAME.graded.tsv for each set")
    words = set()
    for gold_path in parser.parse_args().labelled.glob("*.graded.tsv"):
        words |= {re.sub("_(nn|vb)$", "", line.split("\t")[0]) for line in gold_path.read_text().splitlines()}
        with open_bytes(gold_path.with_name(gold_path.name.replace("graded.tsv", "jsonl.xz"))) as file:
            uses = pl.read_ndjson(file.read())
        if "start" in uses:
            for word, text, start, end in uses["word", "text", "start", "end"].rows():
                # A few offsets in the sets are wrong, and mark another word.
                if (form := text[start:end].casefold()).isalpha() and form[:2] == word.casefold()[:2]:
                    words.add(form)
    print(*sorted(words), sep="\n")


if __name__ == "__main__":
    main()
