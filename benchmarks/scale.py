"""Large corpora and many periods: time, memory, CPU utilization and query latency."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from harness import BenchmarkContext, measure_peak_memory, print_result_row

import semshift
from semshift.corpus.readers.files import open_bytes

_SPLIT_WORD_PATTERN = r"\s(the|of|and|to|in|a|that|is|for)\s"
_COMMON_WORD_COUNT, _FRAGMENTS_PER_ROW = 5000, 700


def read_rows(corpus: Path) -> pl.DataFrame:
    with open_bytes(corpus) as lines:
        return pl.read_ndjson(lines.read()).select("year", "text")


def write_enlarged_corpus(corpus: Path, scale_factor: int, target: Path) -> None:
    """Write synthetic text for timing: each year's text, split at frequent words and shuffled `scale_factor` times.

    Exact copies would be deduplicated. Later rounds respell some rare words, so the vocabulary grows roughly as the
    square root of the corpus size.
    """
    rng, rows = np.random.default_rng(0), read_rows(corpus)
    fragments = rows.select(
        "year", pl.col("text").str.replace_all(_SPLIT_WORD_PATTERN, "\0$1 ").str.split("\0")
    ).explode("text")
    words = fragments.with_row_index().with_columns(pl.col("text").str.split(" ")).explode("text")
    common_words = words["text"].value_counts(sort=True)["text"].head(_COMMON_WORD_COUNT).implode()
    is_rare = ~pl.col("text").is_in(common_words) & pl.col("text").str.contains(r"^\p{L}+$")
    with target.open("wb") as output_file:
        for round_index in range(scale_factor):
            is_new = is_rare & (
                pl.col("text").hash(round_index) % 100 < 60 / np.sqrt(round_index + 1) * bool(round_index)
            )
            suffix = "q" + re.sub(r"\d", lambda digit: "bcdfghjklm"[int(digit[0])], str(round_index))
            respelled_words = words.with_columns(
                pl.when(is_new).then(pl.col("text") + suffix).otherwise("text").alias("text")
            )
            shuffled_fragments = respelled_words.group_by("index", maintain_order=True).agg(pl.first("year"), "text")
            shuffled_fragments = shuffled_fragments[rng.permutation(len(shuffled_fragments))].with_columns(
                pl.col("text").list.join(" ")
            )
            row = pl.int_range(pl.len()).over("year") // _FRAGMENTS_PER_ROW
            grouped_fragments = shuffled_fragments.group_by("year", row.alias("row"), maintain_order=True).agg("text")
            grouped_fragments.select("year", pl.col("text").list.join(" ")).write_ndjson(output_file)


def profile_command(command: list[str]) -> tuple[float, float, float]:
    """Return the duration, the peak resident size in GB, and the share of 0.1 s samples with under 1.25 busy cores."""
    start, cpu_loads, peak_memory = time.perf_counter(), [], 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    process.cpu_percent()
    while process.poll() is None:
        time.sleep(0.1)
        with suppress(psutil.Error):
            cpu_loads.append(process.cpu_percent())
            peak_memory = max(peak_memory, process.memory_info().rss)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, peak_memory / 1e9, float(np.mean(np.array(cpu_loads) < 125))


def run_enlarged_job(benchmark: BenchmarkContext, scale_factor: int) -> Path:
    path, directory = benchmark.create_directory() / "corpus.jsonl", benchmark.create_directory()
    write_enlarged_corpus(benchmark.corpus, scale_factor, path)
    duration, memory, single_core_share = profile_command(
        [*benchmark.build_command("train", run=directory), f"data.path={path}"]
    )
    path.unlink()
    run = semshift.load(directory)
    summary = f"{len(run.corpus.words):,} terms, {len(run.ranking):,} ranked, "
    summary += f"{memory:.1f} GB, {single_core_share:.0%} on one core"
    print_result_row(f"The whole job on {len(run.corpus.tokens) / 1e6:,.0f}M tokens", duration, quality=summary)
    return directory


def measure_scale(benchmark: BenchmarkContext) -> None:
    """Each query reloads the run in an already started process."""
    queries = {
        "explain": lambda run, word: run.explain(word),
        "a concordance page": lambda run, word: run.concordance(word, limit=50),
        "senses": lambda run, word: run.senses(word),
    }
    run_directories = [run_enlarged_job(benchmark, scale_factor) for scale_factor in (1, 10)]
    words = semshift.load(run_directories[0]).ranking.sort("count", descending=True)["word"]
    semshift.load(run_directories[0]).explain(words[500])
    for name, run_query in queries.items():
        for rank in 1000, 10:
            workloads = (
                lambda path=directory, query=run_query, term=words[rank]: query(semshift.load(path), term)
                for directory in run_directories
            )
            small_duration, large_duration = benchmark.measure_median_times(*workloads)
            print_result_row(
                f"At 100M tokens, {name} for the {rank}th commonest term",
                large_duration,
                quality=f"{small_duration:.2f} s at 10M",
            )


def measure_billion(benchmark: BenchmarkContext) -> None:
    """Needs about 45 GB of disk."""
    run_enlarged_job(benchmark, 100)


def measure_months(benchmark: BenchmarkContext) -> None:
    """A sixth of the documents, assigned in order to 300 months."""
    rows, path, run = (
        read_rows(benchmark.corpus).sort("year").gather_every(6),
        benchmark.create_directory() / "corpus.jsonl",
        benchmark.create_directory(),
    )
    month = pl.int_range(pl.len()) * 300 // pl.len()
    rows.select("text", date=pl.date(1990 + month // 12, 1 + month % 12, 1)).write_ndjson(path)
    start = time.perf_counter()
    memory = measure_peak_memory([*benchmark.build_command("train", run=run), f"data.path={path}", "data.period=month"])
    duration, finished_run = time.perf_counter() - start, semshift.load(run)
    summary = f"{len(finished_run.ranking):,} ranked, {memory:.2f} GB"
    print_result_row(
        f"{len(finished_run.periods)} months of {len(finished_run.corpus.tokens) / 1e6:.1f}M tokens in all",
        duration,
        quality=summary,
    )
