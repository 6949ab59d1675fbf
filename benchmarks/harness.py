"""Shared benchmark utilities: timing, running commands and printing result rows."""

import gc
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import semshift

BENCHMARK_DIRECTORY = Path(__file__).parent
SEMSHIFT_EXECUTABLE = str(Path(sys.executable).with_name("semshift"))
UKWA_WORD_COUNT = 47_886


@dataclass
class BenchmarkContext:
    corpus: Path  # JSON Lines with `year` and `text`
    period: int
    keras_python: str
    repeat_count: int
    temporary_directory: Path
    baseline_checkout: Path = BENCHMARK_DIRECTORY.parent  # the checkout to compare against

    def create_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.temporary_directory))

    @cached_property
    def embedding_run(self) -> semshift.Run:
        return semshift.embed(
            self.corpus, self.create_directory(), period=self.period, cache_dir=self.temporary_directory / "cache"
        )

    @cached_property
    def complete_trajectories(self) -> np.ndarray:
        """The trajectories of the words that have a vector in every period, shuffled."""
        trajectories = self.embedding_run.trajectories
        return np.ascontiguousarray(
            trajectories.vectors[np.random.default_rng(0).permutation(np.flatnonzero(trajectories.mask.all(1)))]
        )

    def build_command(self, name: str, *options: str, cache: Path | None = None, run: Path | None = None) -> list[str]:
        """Return a semshift command for the corpus, by default with an empty cache and a new run directory."""
        data_options = ["data=corpus", f"data.path={self.corpus}", f"data.period={self.period}"]
        return [
            SEMSHIFT_EXECUTABLE,
            name,
            *data_options,
            f"cache_dir={cache or self.create_directory()}",
            f"hydra.run.dir={run or self.create_directory()}",
            *options,
        ]

    def run_keras(self, *arguments: object) -> dict:
        return json.loads(
            run_command([self.keras_python, BENCHMARK_DIRECTORY / "keras_peer.py", *arguments]).splitlines()[-1]
        )

    def measure_median_times(self, *workloads: Callable[[], object]) -> list[float]:
        """Interleave the workloads, so that background load affects them equally."""
        times = [[measure_seconds(workload) for workload in workloads] for _ in range(self.repeat_count)]
        return [statistics.median(column) for column in zip(*times, strict=True)]


def measure_seconds(workload: Callable[[], object]) -> float:
    gc.collect()  # exclude the collection of earlier garbage from the measurement
    start = time.perf_counter()
    workload()
    return time.perf_counter() - start


def run_command(command: list) -> str:
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{process.stderr[-3000:]}")
    return process.stdout


def measure_peak_memory(command: list) -> float:
    """Run `command`, and return its peak resident set size in GB."""
    # A child inherits its parent's peak, so the command is started from a small process.
    launcher_code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(run_command([sys.executable, "-c", launcher_code, *command]).split()[-1]) * 1024 / 1e9


def print_result_row(workload: str, duration: float, peer_duration: float | None = None, quality: str = "") -> None:
    peer_cells = f"{peer_duration:.3g} s | {peer_duration / duration:.1f}" if peer_duration else " | "
    print(f"| {workload} | {duration:.3g} s | {peer_cells} | {quality} |", flush=True)


def write_vector_files(vectors: np.ndarray, directory: Path) -> None:
    from semshift.embeddings.io.vector_files import export_vectors
    from semshift.embeddings.trajectories import Trajectories

    words, periods = (
        [f"w{index}" for index in range(len(vectors))],
        [str(2000 + period_index) for period_index in range(vectors.shape[1])],
    )
    export_vectors(Trajectories(words, periods, vectors, np.ones(vectors.shape[:2], bool)), directory)
