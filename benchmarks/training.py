"""The sequence model and its search, compared with the same network in Keras."""

import sys
import time

import numpy as np
import yaml
from harness import (
    SEMSHIFT_EXECUTABLE,
    BenchmarkContext,
    measure_seconds,
    print_result_row,
    run_command,
    write_vector_files,
)

from semshift.models.fit import fit_model, load_model
from semshift.models.settings import ModelSettings, TrainerSettings
from semshift.models.task import Fold, Task, cross_folds

EPOCHS, SEARCH_WORD_COUNT = 5, 2100


def measure_epochs(benchmark: BenchmarkContext) -> None:
    """Only semshift's time includes checkpointing and validation. The first epoch is excluded on both sides."""
    vectors = np.concatenate([benchmark.complete_trajectories] * 3)[:6400]
    validation, arrays_path = benchmark.complete_trajectories[:64], benchmark.create_directory() / "arrays.npz"
    np.savez(arrays_path, train=vectors, validation=validation)
    task = Task(
        vectors, vectors, np.ones(vectors.shape[:2], np.float32), [Fold(np.arange(len(vectors)), *[np.arange(64)] * 2)]
    )
    for hidden_size in (128, 512):
        for batch_size in (64, 256):
            settings = ModelSettings(
                e1=hidden_size, d2=hidden_size, batch_size=batch_size, epochs=EPOCHS, rate=1e-3, schedule="constant"
            )
            checkpoint, timestamps = benchmark.create_directory() / "last.ckpt", []
            fit_model(
                task,
                settings,
                TrainerSettings(),
                0,
                checkpoint,
                pruner=lambda _, epoch_ends=timestamps: epoch_ends.append(time.perf_counter()),
            )
            keras_result = benchmark.run_keras(
                "epochs",
                arrays_path,
                "--sizes",
                hidden_size,
                64,
                64,
                hidden_size,
                "--batch",
                batch_size,
                "--epochs",
                EPOCHS,
            )
            quality = (
                f"cosine {load_model(checkpoint).history[-1]['val_cosine']:.3f} against {keras_result['cosine']:.3f}"
            )
            print_result_row(
                f"Joint epoch, {hidden_size}-64-64-{hidden_size}, batch {batch_size}",
                np.median(np.diff(timestamps)),
                keras_result["seconds"],
                quality,
            )


def measure_search(benchmark: BenchmarkContext) -> None:
    vectors, directory = benchmark.complete_trajectories[:SEARCH_WORD_COUNT], benchmark.create_directory()
    fold = cross_folds(len(vectors), ModelSettings().folds, 0)[0]
    np.savez(directory / "arrays.npz", train=vectors[fold.train], validation=vectors[fold.validation])
    write_vector_files(vectors, directory / "vectors")
    keras_result = benchmark.run_keras("search", directory / "arrays.npz")
    print(f"Keras's search: {keras_result}", file=sys.stderr, flush=True)
    data_options = [
        "data=vectors",
        f"data.path={directory / 'vectors'}",
        "data.aligned=true",
        f"cache_dir={benchmark.create_directory()}",
    ]
    duration = measure_seconds(
        lambda: run_command(
            [
                SEMSHIFT_EXECUTABLE,
                "train",
                "-m",
                "sweep=fast",
                "score=paper",
                *data_options,
                f"hydra.sweep.dir={directory}",
            ]
        )
    )
    best_value = yaml.safe_load((directory / "optimization_results.yaml").read_text())["best_value"]
    print_result_row(
        "sweep=fast, beside the paper's search",
        duration,
        keras_result["seconds"],
        f"validation cosine {best_value:.4f} against {keras_result['cosine']:.4f}",
    )
