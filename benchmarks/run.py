"""Times semshift against alternative tools, and prints ratios of medians as a Markdown table."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from harness import BenchmarkContext

BENCHMARK_MODULES = {
    "kernel": "embedding",
    "embed": "embedding",
    "read": "embedding",
    "analogies": "embedding",
    "epochs": "training",
    "search": "training",
    "job": "whole",
    "idle": "whole",
    "ukwa": "whole",
    "earlier": "whole",
    "compare": "whole",
    "compiling": "whole",
    "threads": "embedding",
    "scale": "scale",
    "months": "scale",
    "billion": "scale",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `year` and `text`, plain or compressed")
    parser.add_argument("--period", type=int, default=4, help="years in a period")
    parser.add_argument("--keras-python", default=sys.executable, help="a Python with benchmarks/requirements.txt")
    parser.add_argument("--only", nargs="+", choices=BENCHMARK_MODULES, default=list(BENCHMARK_MODULES)[:-1])
    parser.add_argument(
        "--earlier", type=Path, default=BenchmarkContext.baseline_checkout, help="a checkout of an earlier release"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print("| Work | semshift | Peer | Ratio | Quality |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark = BenchmarkContext(
            args.corpus.resolve(), args.period, args.keras_python, args.repeats, Path(temporary_directory), args.earlier
        )
        for name in args.only:
            getattr(import_module(BENCHMARK_MODULES[name]), f"measure_{name}")(benchmark)


if __name__ == "__main__":
    main()
