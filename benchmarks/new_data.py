"""Adds a corpus's last year to a finished run, and compares the time and the top 50 with those of a full run.

Each job has an empty cache. The jobs can run in separate processes, in the order of their names below.
"""

import argparse
import time
from pathlib import Path

import polars as pl

import semshift
from semshift.corpus.readers.files import open_bytes

JOB_NAMES = "full", "base", "extended"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `year` and `text`")
    parser.add_argument("directory", type=Path, help="a new directory for the runs")
    parser.add_argument("--jobs", nargs="+", choices=JOB_NAMES, default=JOB_NAMES)
    parser.add_argument("--period", type=int, default=8)
    parser.add_argument("--step", type=int, default=1, help="keep every STEP-th document")
    parser.add_argument("--top", type=int, help="encoder.top")
    args = parser.parse_args()
    with open_bytes(args.corpus) as file:
        table = pl.read_ndjson(file.read()).gather_every(args.step)
    for name in args.jobs:
        start = time.process_time()
        run = semshift.rank(
            table.filter(pl.col("year") < pl.max("year")) if name == "base" else table,
            args.directory / name,
            period=args.period,
            embedding={"base_run": args.directory / "base" if name == "extended" else None},
            encoder={"top": args.top},
            report={"enabled": False},
            cache_dir=args.directory / f"{name}-cache",
        )
        print(f"{name}: {time.process_time() - start:.0f} CPU seconds")
        if name == "extended":
            differences = semshift.load(args.directory / "full").compare_rankings(run, 50)
            print(f"Shared with the full run's top 50: {len(differences.filter(status='stayed'))}")


if __name__ == "__main__":
    main()
