"""Checks a GPU machine: runs the parity tests, and then times the encoder and the jobs."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import BENCHMARK_DIRECTORY, BenchmarkContext, measure_seconds, print_result_row, run_command
from whole import measure_ukwa

from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.encoder import KEY_LENGTH_RADIX, get_passages
from semshift.uses.transformer.inference import InferenceEngine

TIMED_USES = 100_000
JOB_OPTIONS = [], ["encoder.top=all"], ["encoder.top=all", "trainer=ddp"]


def measure_encoder(benchmark: BenchmarkContext, use_count: int) -> None:
    """The time includes tokenization, but not the loading of the model or of the passages."""
    corpus = benchmark.embedding_run.corpus
    positions = np.linspace(0, len(corpus.tokens) - 1, use_count).astype(np.int64)
    passages = get_passages(corpus, positions * KEY_LENGTH_RADIX + 1)
    engine = InferenceEngine(EncoderSettings())
    (duration,) = benchmark.measure_median_times(partial(engine.predict, passages))
    print_result_row(f"Encode {use_count:,} uses in {engine.precision}: {use_count / duration:,.0f} a second", duration)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with `year` and `text`, plain or compressed")
    parser.add_argument("--period", type=int, default=4, help="years in a period")
    args = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} finds no CUDA device.")
    subprocess.run([sys.executable, "-m", "pytest", "-m", "gpu"], cwd=BENCHMARK_DIRECTORY.parent, check=True)
    print(f"{torch.cuda.device_count()} of {torch.cuda.get_device_name()}\n")
    print("| Work | semshift | Peer | Ratio | Quality |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark = BenchmarkContext(args.corpus.resolve(), args.period, "", 3, Path(temporary_directory))
        measure_encoder(benchmark, TIMED_USES)
        for options in JOB_OPTIONS:
            duration = measure_seconds(partial(run_command, benchmark.build_command("train", *options)))
            print_result_row(" ".join(["semshift train", *options]), duration)
        measure_ukwa(benchmark)


if __name__ == "__main__":
    main()
