"""Measures the five questions that the TWEC paper leaves open, on JSON Lines with `year` and `text`."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import semshift
from semshift.corpus.index import DatedCorpus
from semshift.corpus.readers.files import open_bytes
from semshift.embeddings.embed import train_period_models
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.training import TrainingContext
from semshift.embeddings.trajectories import unit
from semshift.storage.cache import Cache

PAIR_COUNT = 50


def compute_self_match_rate(run: semshift.Run, words: list[str]) -> float:
    """How often a word's vector is nearest to its own in the next period: the static analogies, at depth one."""
    trajectories, hits = run.trajectories, []
    rows = np.array([trajectories.index[word] for word in words if word in trajectories.index])
    for period_index in range(1, len(trajectories.periods)):
        shared_rows, candidates = (
            rows[trajectories.mask[rows, period_index - 1] & trajectories.mask[rows, period_index]],
            trajectories.get_present_rows(period_index),
        )
        hits += list(
            candidates[
                (
                    trajectories.vectors[shared_rows, period_index - 1]
                    @ unit(trajectories.vectors[candidates, period_index]).T
                ).argmax(1)
            ]
            == shared_rows
        )
    return float(np.mean(hits))


def measure_compass_bias(run: semshift.Run, start: str, cache: Path) -> str:
    """Pairs of words swap all their uses halfway, so each one's late vector should be its partner's unswapped one."""
    original_corpus, middle_period = run.corpus, len(run.periods) // 2
    words = np.random.default_rng(0).permutation(np.arange(300, 2000))[: 2 * PAIR_COUNT]
    partners, token_mapping = np.roll(words, PAIR_COUNT), np.arange(len(original_corpus.word_counts), dtype=np.int32)
    token_mapping[words] = partners
    swapped_corpus = DatedCorpus(original_corpus.directory, original_corpus.periods)
    is_late = np.repeat(original_corpus.sentence_periods >= middle_period, np.diff(original_corpus.sentence_starts))
    swapped_corpus.tokens, swapped_corpus.digest = (
        np.where(is_late, token_mapping[original_corpus.tokens], original_corpus.tokens),
        "swapped",
    )
    trainings = (
        TrainingContext(corpus, EmbeddingSettings(start=start), 0, Cache(cache))
        for corpus in (original_corpus, swapped_corpus)
    )
    expected, actual = (
        unit(sum(unit(model.vectors) for model in list(train_period_models(training))[middle_period:]))
        for training in trainings
    )
    old_vectors, new_vectors = expected[words], expected[partners]
    retained_share = ((actual[words] - new_vectors) * (old_vectors - new_vectors)).sum(1) / (
        (old_vectors - new_vectors) ** 2
    ).sum(1)
    return f"{np.median(retained_share):.0%} of the way back to the old meaning"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("analogies", type=Path)
    parser.add_argument("--period", type=int, default=4)
    args = parser.parse_args()
    with open_bytes(args.corpus) as lines:
        table = pl.DataFrame(map(json.loads, lines))
    with tempfile.TemporaryDirectory() as cache:
        base_run = semshift.embed(table, period=args.period, cache_dir=cache)
        probe_words = base_run.corpus.words[200:1200]

        def measure_variant(label: str, sampling_step: int = 1, seed: int = 0, **embedding: object) -> None:
            run = semshift.embed(
                table.gather_every(sampling_step), period=args.period, cache_dir=cache, seed=seed, embedding=embedding
            )
            mrr = semshift.evaluate(run, "analogy", path=args.analogies)["dynamic"]["mrr_with_misses"]
            print(f"| {label} | {compute_self_match_rate(run, probe_words):.3f} | {mrr:.3f} |", flush=True)

        print("| Setting | Same word first | Dynamic MRR |\n|---|---|---|")
        for seed in range(3):
            measure_variant(f"seed {seed}", seed=seed)
        for compass_epochs, period_epochs in ((1, 9), (9, 1)):
            measure_variant(
                f"{compass_epochs} + {period_epochs} epochs", compass_epochs=compass_epochs, epochs=period_epochs
            )
        measure_variant("mirror", mirror=True)
        for sampling_step in (8, 3, 1):
            for name in ("twec", "ow2v"):
                measure_variant(f"{name} on 1/{sampling_step} of the documents", sampling_step, name=name)
        for start in ("hidden", "both"):
            print(f"Pull from the {start} start: {measure_compass_bias(base_run, start, Path(cache))}")


if __name__ == "__main__":
    main()
