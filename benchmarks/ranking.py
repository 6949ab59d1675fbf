"""Ranks corpora with planted changes in several ways, and prints an external evaluator's scores for each.

The judge is a program with the commands `make CORPUS OUT ...` and `score TRUTH RANKING`; docs/score.md describes it.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import run_command

import semshift

VARIANTS = {
    "default": {},
    "autoencoder": {"model": "autoencoder"},
    "predictor": {"model": "predictor"},
    "linear": {"score": {"drift": "linear"}},
    "none": {"score": {"drift": "none"}},
    "paper": {"score": "paper"},
    "cosine": {"score": "cosine"},
    "vectors": {"data": "vectors"},
}
THREAD_VARIANTS = {
    f"threads={thread_count}": {"embedding": {"threads": thread_count}} for thread_count in (1, 2, 8, 32)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the judge's `make`.")
    parser.add_argument("judge", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--orders", nargs="+", default=["shuffled", "real"])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS | THREAD_VARIANTS, default=list(VARIANTS))
    parser.add_argument("--whole-run", action="store_true", help="the judge takes the run directory, and not its CSV")
    args, planting_options = parser.parse_known_args()
    rows = []
    for order in args.orders:
        for seed in args.seeds:
            with tempfile.TemporaryDirectory() as temporary_directory:
                directory = Path(temporary_directory)
                run_command(
                    [
                        sys.executable,
                        args.judge,
                        "make",
                        args.corpus,
                        directory,
                        "--order",
                        order,
                        "--seed",
                        seed,
                        *planting_options,
                    ]
                )
                for name in args.variants:
                    source, common_options = (
                        directory / "corpus.jsonl",
                        {"cache_dir": directory / "cache", "report": {"enabled": False}},
                    )
                    if name == "vectors":
                        source = semshift.embed(source, directory / "embedded", **common_options).directory / "vectors"
                    run = semshift.rank(source, **common_options, **(VARIANTS | THREAD_VARIANTS)[name])
                    evaluation_output = run_command(
                        [
                            sys.executable,
                            args.judge,
                            "score",
                            directory / "truth.csv",
                            run.directory / ("" if args.whole_run else "ranking.csv"),
                        ]
                    )
                    drift_metrics = {
                        key: round(value, 4) for key, value in run.metrics.items() if key.endswith("explained")
                    }
                    rows.append(
                        {
                            "order": order,
                            "seed": seed,
                            "variant": name,
                            **json.loads(evaluation_output),
                            **drift_metrics,
                        }
                    )
    print(pl.DataFrame(rows, infer_schema_length=None).write_csv())


if __name__ == "__main__":
    main()
