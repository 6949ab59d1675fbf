"""Training, reading and querying vectors, compared with gensim."""

import sys
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from harness import (
    BENCHMARK_DIRECTORY,
    UKWA_WORD_COUNT,
    BenchmarkContext,
    print_result_row,
    run_command,
    write_vector_files,
)

from semshift.corpus.settings import DataSettings
from semshift.embeddings.backends.cbow_trainer import initialize_weights, train_cbow
from semshift.embeddings.io.vector_formats import read_vectors
from semshift.embeddings.settings import EmbeddingSettings
from semshift.embeddings.training import TrainingContext
from semshift.embeddings.trajectories import Trajectories, unit
from semshift.evaluation.analogy import compute_analogy_ranks
from semshift.storage.cache import Cache

QUESTION_COUNT = 11_028


def measure_kernel(benchmark: BenchmarkContext) -> None:
    """Both get the same tokens, in shuffled sentences, and neither's time includes counting the vocabulary."""
    corpus, settings = benchmark.embedding_run.corpus, EmbeddingSettings()
    sentences, path = (
        TrainingContext(corpus, settings, 0, Cache(benchmark.temporary_directory)).select_sentences(),
        str(benchmark.create_directory() / "text.txt"),
    )
    words, vocabulary_size = np.array(corpus.words, object), len(sentences.word_counts)
    with open(path, "w", encoding="utf-8") as file:  # noqa: PTH123
        for index in np.random.default_rng(0).permutation(len(sentences.starts)):
            print(*words[sentences.tokens[sentences.starts[index] : sentences.ends[index]]], file=file)

    def train_semshift(dim: int, thread_count: int, epochs: int, seed: int = 0) -> np.ndarray:
        context, output = initialize_weights(vocabulary_size, dim, seed)
        train_cbow(sentences, context, output, replace(settings, dim=dim), epochs, (seed,), thread_count=thread_count)
        return context

    def build_gensim_model(dim: int, thread_count: int, seed: int = 0) -> Word2Vec:
        model = Word2Vec(vector_size=dim, negative=settings.negatives, workers=thread_count, seed=seed)
        model.build_vocab_from_freq(dict(zip(corpus.words, sentences.word_counts.tolist(), strict=False)))
        return model

    def train_gensim(model: Word2Vec, epochs: int) -> np.ndarray:
        model.train(corpus_file=path, epochs=epochs, total_words=sentences.token_count, start_alpha=settings.rate)
        return model.wv[corpus.words[:8000]]

    for dim, thread_count in product((50, 100, 300), (1, 2)):
        train_semshift(dim, thread_count, 1)
        times = benchmark.measure_median_times(
            partial(train_semshift, dim, thread_count, 1),
            partial(train_gensim, build_gensim_model(dim, thread_count), 1),
        )
        print_result_row(f"CBOW epoch, {dim} dimensions, {thread_count} thread{'s' * (thread_count > 1)}", *times)
    reference_vectors, reseeded_vectors = (train_gensim(build_gensim_model(100, 2, seed), 5) for seed in (1, 2))
    overlaps = [
        f"{compute_neighbour_overlap(reference_vectors, vectors):.2f}"
        for vectors in (train_semshift(100, 1, 5), train_semshift(100, 2, 5), reseeded_vectors)
    ]
    print(
        "| Top-10 neighbours shared with gensim | {} on one thread, {} on two | {} for another seed | | |".format(
            *overlaps
        )
    )


def measure_threads(benchmark: BenchmarkContext) -> None:
    """Measure quality only: the result depends on the thread count, not on the core count."""
    settings = EmbeddingSettings()
    sentences = TrainingContext(
        benchmark.embedding_run.corpus, settings, 0, Cache(benchmark.temporary_directory)
    ).select_sentences()

    def train_compass(thread_count: int, seed: int) -> np.ndarray:
        context, output = initialize_weights(len(sentences.word_counts), settings.dim, seed)
        train_cbow(sentences, context, output, settings, settings.compass_epochs, (seed,), thread_count=thread_count)
        return context

    reference_vectors = train_compass(1, 1)
    for thread_count in 1, 2, 8, 32:
        overlap = compute_neighbour_overlap(reference_vectors, train_compass(thread_count, 0))
        print(
            f"| The compass on {thread_count} threads | | | | {overlap:.3f} of the neighbours of another seed on one |"
        )


def compute_neighbour_overlap(left: np.ndarray, right: np.ndarray) -> float:
    neighbour_ids = [np.argsort(-(unit(matrix[:5000:5]) @ unit(matrix[:8000]).T))[:, 1:11] for matrix in (left, right)]
    return float(
        np.mean([len(set(left_ids) & set(right_ids)) / 10 for left_ids, right_ids in zip(*neighbour_ids, strict=True)])
    )


def measure_embed(benchmark: BenchmarkContext) -> None:
    run_command(benchmark.build_command("embed"))
    times = benchmark.measure_median_times(
        lambda: run_command(benchmark.build_command("embed")),
        lambda: run_command(
            [
                sys.executable,
                BENCHMARK_DIRECTORY / "gensim_peer.py",
                benchmark.corpus,
                benchmark.period,
                benchmark.create_directory(),
            ]
        ),
    )
    print_result_row("Raw text to all periods' vectors", *times)


def measure_read(benchmark: BenchmarkContext) -> None:
    directory = benchmark.create_directory() / "vectors"
    write_vector_files(np.random.default_rng(0).normal(0, 0.3, (UKWA_WORD_COUNT, 1, 100)).astype(np.float32), directory)
    read_with_semshift, read_with_gensim = (
        partial(read_vectors, directory / "2000.vec", DataSettings()),
        partial(KeyedVectors.load_word2vec_format, directory / "2000.vec"),
    )
    is_equal = np.array_equal(read_with_semshift()[1], read_with_gensim().vectors)
    print_result_row(
        "Reading one 47,886 x 100 text file",
        *benchmark.measure_median_times(read_with_semshift, read_with_gensim),
        "equal values" if is_equal else "DIFFERENT VALUES",
    )


def measure_analogies(benchmark: BenchmarkContext) -> None:
    rng, word_count, period_count = np.random.default_rng(0), 20_000, 27
    vectors = rng.normal(size=(word_count, 1, 100)).astype(np.float32) + rng.normal(
        0, 1.5, (word_count, period_count, 100)
    ).astype(np.float32)
    vectors = np.ascontiguousarray(vectors.swapaxes(0, 1)).swapaxes(0, 1)
    trajectories = Trajectories(
        list(map(str, range(word_count))),
        list(map(str, range(period_count))),
        vectors,
        np.ones((word_count, period_count), bool),
    )
    questions = rng.integers(0, (word_count, period_count, word_count, period_count), (QUESTION_COUNT, 4))
    questions[:, 2] = questions[:, 0]
    gensim_vectors = [KeyedVectors(100) for _ in range(period_count)]
    for period, keyed_vectors in enumerate(gensim_vectors):
        keyed_vectors.add_vectors(trajectories.words, vectors[:, period])
    precisions = {}

    def query_gensim() -> None:
        precisions["theirs"] = np.mean(
            [
                str(answer_id) in dict(gensim_vectors[target_period].most_similar([vectors[word_id, source_period]]))
                for word_id, source_period, answer_id, target_period in questions
            ]
        )

    times = benchmark.measure_median_times(
        lambda: precisions.update(ours=np.mean(compute_analogy_ranks(trajectories, questions) <= 10)), query_gensim
    )
    print_result_row(
        "11,028 analogies, 20,000 words", *times, "MP@10 {ours:.3f} against {theirs:.3f}".format(**precisions)
    )
