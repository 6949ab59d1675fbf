"""End-to-end timings: the default job, and commands that should return quickly."""

import sys
from functools import partial

import numpy as np
import polars as pl
from harness import (
    BENCHMARK_DIRECTORY,
    SEMSHIFT_EXECUTABLE,
    UKWA_WORD_COUNT,
    BenchmarkContext,
    measure_seconds,
    print_result_row,
    run_command,
)

import semshift


def measure_job(benchmark: BenchmarkContext) -> None:
    def run_baseline() -> None:
        output_directory = benchmark.create_directory()
        run_command(
            [
                sys.executable,
                BENCHMARK_DIRECTORY / "gensim_peer.py",
                benchmark.corpus,
                benchmark.period,
                output_directory,
            ]
        )
        benchmark.run_keras("rank", output_directory / "arrays.npz")

    run_command(benchmark.build_command("train"))
    print_result_row(
        "The whole default job",
        *benchmark.measure_median_times(lambda: run_command(benchmark.build_command("train")), run_baseline),
    )


def measure_idle(benchmark: BenchmarkContext) -> None:
    cache_directory, run_directory = benchmark.create_directory(), benchmark.create_directory()
    run_command(benchmark.build_command("train", cache=cache_directory, run=run_directory))
    word = semshift.load(run_directory).ranking["word"][0]
    workloads = {
        "`semshift --help`": lambda: run_command([SEMSHIFT_EXECUTABLE, "--help"]),
        "`semshift explain`": lambda: run_command([SEMSHIFT_EXECUTABLE, "explain", run_directory, word]),
        "The job again, into its finished directory": lambda: run_command(
            benchmark.build_command("train", cache=cache_directory, run=run_directory)
        ),
        "The job again, into a new directory": lambda: run_command(
            benchmark.build_command("train", cache=cache_directory)
        ),
        "The same through `semshift.rank`": lambda: semshift.rank(
            benchmark.corpus, period=benchmark.period, cache_dir=cache_directory
        ),
        "The demo, with an empty cache": lambda: run_command(
            [
                SEMSHIFT_EXECUTABLE,
                "train",
                f"cache_dir={benchmark.create_directory()}",
                f"hydra.run.dir={benchmark.create_directory()}",
            ]
        ),
    }
    for name, median in zip(workloads, benchmark.measure_median_times(*workloads.values()), strict=True):
        print_result_row(name, median)


def measure_ukwa(benchmark: BenchmarkContext) -> None:
    """Use synthetic data of UKWA's size and layout: noisy copies of real trajectories, 65 of them changed."""
    rng, directory, run_directory = np.random.default_rng(0), benchmark.create_directory(), benchmark.create_directory()
    vectors = benchmark.complete_trajectories[rng.integers(len(benchmark.complete_trajectories), size=UKWA_WORD_COUNT)]
    vectors += rng.normal(0, vectors.std() / 4, vectors.shape).astype(np.float32)
    middle_period = vectors.shape[1] // 2
    vectors[:65, middle_period:] = vectors[65:130, middle_period:]
    words = pl.Series("word", [f"w{index}" for index in range(UKWA_WORD_COUNT)])
    for period in range(vectors.shape[1]):
        table = pl.DataFrame(vectors[:, period], orient="row").insert_column(0, words)
        table.write_csv(directory / f"vectors_{2000 + period}.csv", include_header=False)
    (directory / "word_labels.csv").write_text(
        "\n".join(f"{word},{'change' if index < 65 else 'static'}" for index, word in enumerate(words))
    )
    options = [
        "data=ukwa",
        f"data.path={directory}",
        f"cache_dir={benchmark.create_directory()}",
        f"hydra.run.dir={run_directory}",
    ]
    duration = measure_seconds(lambda: run_command([SEMSHIFT_EXECUTABLE, "train", "model=joint", *options]))
    print_result_row(
        "`data=ukwa` on a stand-in of the full size",
        duration,
        quality=f"{len(semshift.load(run_directory).ranking):,} test words",
    )


def measure_earlier(benchmark: BenchmarkContext) -> None:
    """Compare the default job with another checkout's, in the same environment."""

    def run_baseline() -> None:
        run_command([sys.executable, benchmark.baseline_checkout / "train.py", *benchmark.build_command("train")[2:]])

    run_command(benchmark.build_command("train"))
    run_baseline()
    print_result_row(
        "The default job, beside the earlier one",
        *benchmark.measure_median_times(lambda: run_command(benchmark.build_command("train")), run_baseline),
    )


def measure_compare(benchmark: BenchmarkContext) -> None:
    run_directory, blocs = benchmark.create_directory(), BENCHMARK_DIRECTORY.parent / "docs/blocs.csv"
    run_command(benchmark.build_command("train", run=run_directory))
    print_result_row(
        "`semshift compare`",
        *benchmark.measure_median_times(
            lambda: run_command([SEMSHIFT_EXECUTABLE, "compare", run_directory, "bloc", "--join", blocs])
        ),
    )


def measure_compiling(benchmark: BenchmarkContext) -> None:
    """Time the demo with a cold numba cache minus a warm one, for this checkout and the baseline checkout."""

    def measure_compile_time(*program: object) -> float:
        command_prefix = ["env", f"NUMBA_CACHE_DIR={benchmark.create_directory()}", *program]
        commands = (
            [
                *command_prefix,
                f"cache_dir={benchmark.create_directory()}",
                f"hydra.run.dir={benchmark.create_directory()}",
            ]
            for _ in range(2)
        )
        cold_duration, warm_duration = (measure_seconds(partial(run_command, command)) for command in commands)
        return cold_duration - warm_duration

    times = [
        (
            measure_compile_time(SEMSHIFT_EXECUTABLE, "train"),
            measure_compile_time(sys.executable, benchmark.baseline_checkout / "train.py"),
        )
        for _ in range(benchmark.repeat_count)
    ]
    print_result_row("Compiling, in the first run after an install", *np.median(times, 0))
