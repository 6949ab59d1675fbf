"""The paper's joint model in Keras: the baseline for training, the search and the whole job.

It runs under any Python that has keras, tensorflow and optuna, and prints one line of JSON.
"""

import argparse
import json
import time

import keras
import numpy as np
from keras import layers


def build_joint_model(period_count, dim, e1=128, e2=64, d1=64, d2=128, **overrides):
    def create_dropout(name):
        return layers.Dropout(overrides.get(name, 0.1))

    input_period_count = period_count // 2
    inputs = keras.Input((input_period_count, dim))
    states = create_dropout("dropout_e1")(layers.LSTM(e1, return_sequences=True)(inputs))
    latent = create_dropout("dropout_e2")(layers.LSTM(e2, go_backwards=True)(states))
    outputs = []
    for prefix, steps in (("", input_period_count), ("future_", period_count - input_period_count)):
        states = layers.RepeatVector(steps)(latent)
        for name, size in (("d1", d1), ("d2", d2)):
            states = layers.LSTM(overrides.get(prefix + name, size), return_sequences=True)(states)
            states = create_dropout(f"{prefix}dropout_{name}")(states)
        outputs.append(layers.Dense(dim)(states))
    model = keras.Model(inputs, outputs)
    model.compile("adam", ["mse", "mse"])
    return model


def train_model(model, vectors, batch_size, epochs):
    """Train `model`, and return the duration of each epoch in seconds."""
    input_period_count, timestamps = vectors.shape[1] // 2, []
    timer_callback = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: timestamps.append(time.perf_counter()))
    timestamps.append(time.perf_counter())
    past, future = vectors[:, :input_period_count], vectors[:, input_period_count:]
    model.fit(past, [past, future], batch_size=batch_size, epochs=epochs, verbose=0, callbacks=[timer_callback])
    return np.diff(timestamps)


def compute_cosines(model, vectors):
    output = np.concatenate(model.predict(vectors[:, : vectors.shape[1] // 2], batch_size=1024, verbose=0), 1)
    norm_products = np.linalg.norm(output, axis=2) * np.linalg.norm(vectors, axis=2)
    return ((output * vectors).sum(2) / np.maximum(norm_products, 1e-12)).mean(1)


def run_search(training, validation):
    import optuna

    search_space = {
        "e1": [128, 256, 512],
        "e2": [32, 64],
        "dropout_e1": [0.1, 0.25, 0.5],
        "dropout_e2": [0.1, 0.25, 0.5],
    }
    for prefix in ("", "future_"):
        search_space |= {f"{prefix}d1": [32, 64], f"{prefix}d2": [128, 256, 512]}
        search_space |= {f"{prefix}dropout_{name}": [0.1, 0.25, 0.5] for name in ("d1", "d2")}

    def evaluate_trial(trial):
        keras.backend.clear_session()
        model = build_joint_model(
            *training.shape[1:],
            **{key: trial.suggest_categorical(key, choices) for key, choices in search_space.items()},
        )
        batch_size = trial.suggest_categorical("batch_size", [32, 64, 128, 256, 512, 1024])
        train_model(model, training, batch_size, trial.suggest_categorical("epochs", [10, 20, 30, 40, 50]))
        return compute_cosines(model, validation).mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    start = time.perf_counter()
    study.optimize(evaluate_trial, n_trials=25)
    return {"seconds": time.perf_counter() - start, "cosine": study.best_value, "best": study.best_params}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("work", choices=["epochs", "search", "rank"])
    parser.add_argument("arrays", help="an .npz file with `train` and `validation`, each [word, period, dim]")
    parser.add_argument("--sizes", type=int, nargs=4, default=[128, 64, 64, 128])
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=30)
    args = parser.parse_args()
    keras.utils.set_random_seed(0)
    arrays = np.load(args.arrays)
    training, validation = arrays["train"], arrays["validation"]
    if args.work == "search":
        result = run_search(training, validation)
    else:
        model = build_joint_model(*training.shape[1:], *args.sizes)
        epoch_durations = train_model(model, training, args.batch, args.epochs)
        scores = compute_cosines(model, validation)
        result = {"seconds": float(np.median(epoch_durations[1:])), "cosine": float(scores.mean())}
        if args.work == "rank":
            result["errors"] = (1 - scores).tolist()
    print(json.dumps(result))


if __name__ == "__main__":
    main()
