from itertools import islice

import numpy as np
import pytest
import torch
from scipy.special import expit

from semshift.errors import SemshiftError
from semshift.models import layers
from semshift.models.data import Batch
from semshift.models.fit import fit_model, load_model, predict_folds
from semshift.models.modules import Autoencoder, Joint, Predictor
from semshift.models.settings import ModelSettings, TrainerSettings
from semshift.models.task import Task, create_paper_fold, cross_folds
from semshift.runtime.simd import HAS_AVX2, HAS_BFLOAT16
from tests.support.samples import SMALL_MODEL, make_shifted_vectors

needs_kernels = pytest.mark.skipif(not HAS_AVX2, reason="this processor has no AVX2")


@pytest.mark.parametrize(
    ("module_class", "period_count", "i", "input_period_count", "targets"),
    [
        (Autoencoder, 5, None, 5, [range(5)]),
        (Autoencoder, 5, 2, 2, [range(2)]),
        (Predictor, 5, None, 1, [range(1, 5)]),
        (Predictor, 5, 4, 4, [range(4, 5)]),
        (Joint, 5, None, 2, [range(2), range(2, 5)]),
        (Joint, 2, None, 1, [range(1), range(1, 2)]),
    ],
)
def test_shapes_and_loss_follow_the_paper(module_class, period_count, i, input_period_count, targets):
    model = module_class(SMALL_MODEL | {"i": i}, period_count, 6).eval()
    vectors, steps = (
        torch.randn(9, period_count, 6, requires_grad=True),
        [period_index for period_range in targets for period_index in period_range],
    )
    weights = (torch.rand(9, period_count) > 0.3).float()
    output = model(vectors)
    (input_gradient,) = torch.autograd.grad(output.sum(), vectors)
    assert input_gradient.any(2).any(0).tolist() == [
        period_index < input_period_count for period_index in range(period_count)
    ]
    assert output.shape == (9, len(steps), 6) and list(range(period_count))[model.decoded_periods] == steps
    squared_errors = dict(zip(steps, ((output - vectors[:, steps]) ** 2).unbind(1), strict=True))
    expected = sum(
        torch.cat([squared_errors[period_index][weights[:, period_index] > 0] for period_index in period_range]).mean()
        for period_range in targets
    )
    batch = Batch(vectors, vectors, weights, weights.sum(0), 9)
    assert model.loss(output, batch).item() == pytest.approx(expected.item(), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "input_period_count"), [("autoencoder", 1), ("autoencoder", 6), ("predictor", 5), ("joint", 5)]
)
def test_invalid_input_period_count_is_rejected(name, input_period_count):
    with pytest.raises(SemshiftError, match=r"model\.i"):
        ModelSettings(name, input_period_count).get_input_period_count(5)


def compute_keras_lstm(lstm, sequence):
    """Keras's documented recurrence on `[period, word, dim]`, in NumPy."""
    kernel, recurrent_kernel, *biases = (weights.detach().numpy() for weights in lstm.parameters())
    state = cell = np.zeros((sequence.shape[1], len(recurrent_kernel.T)))
    states = []
    for step in sequence:
        input_gate, forget_gate, candidate, output_gate = np.split(
            step @ kernel.T + state @ recurrent_kernel.T + sum(biases), 4, axis=1
        )
        cell = expit(forget_gate) * cell + expit(input_gate) * np.tanh(candidate)
        state = expit(output_gate) * np.tanh(cell)
        states.append(state)
    return np.stack(states)


@pytest.mark.parametrize(
    ("module_class", "is_reversed", "steps"),
    [(Autoencoder, False, [3]), (Predictor, False, [4]), (Joint, True, [3, 4])],
)
def test_output_matches_the_keras_reference_network(module_class, is_reversed, steps):
    model, vectors = module_class({"i": 3, "e1": 12, "e2": 5, "d1": 7, "d2": 9}, 7, 10).eval(), torch.randn(4, 7, 10)
    layers_in_order = (layer for layer in model.modules() if isinstance(layer, torch.nn.LSTM | torch.nn.Linear))
    states = compute_keras_lstm(next(layers_in_order), vectors.numpy().swapaxes(0, 1)[:3])
    latent, expected = compute_keras_lstm(next(layers_in_order), states[::-1] if is_reversed else states)[-1], []
    for step_count in steps:
        first_lstm, second_lstm, dense = islice(layers_in_order, 3)
        states = compute_keras_lstm(second_lstm, compute_keras_lstm(first_lstm, np.stack([latent] * step_count)))
        expected += list(states @ dense.weight.detach().numpy().T + dense.bias.detach().numpy())
    np.testing.assert_allclose(model(vectors).detach(), np.stack(expected, 1), atol=1e-6)


def test_joint_parameter_count_matches_keras():
    def count_lstm_parameters(input_size, hidden_size):
        return 4 * hidden_size * (input_size + hidden_size + 1)

    model = Joint({"e1": 32, "e2": 16, "d1": 8, "d2": 24, "future_d2": 40}, 6, 10)
    decoder_parameter_count = sum(
        count_lstm_parameters(16, 8) + count_lstm_parameters(8, hidden_size) + (hidden_size + 1) * 10
        for hidden_size in (24, 40)
    )
    trainable_count = sum(weights.numel() for weights in model.parameters() if weights.requires_grad)
    assert trainable_count == count_lstm_parameters(10, 32) + count_lstm_parameters(32, 16) + decoder_parameter_count


def test_lstm_initialization_matches_keras():
    kernel, recurrent_kernel, *biases = layers.LSTM(10, 32).requires_grad_(False).parameters()
    glorot_limit = (6 / (10 + 128)) ** 0.5
    assert (
        sum(biases).tolist() == [0] * 32 + [1] * 32 + [0] * 64
        and 0.95 * glorot_limit < kernel.abs().max() <= glorot_limit
    )
    assert torch.allclose(recurrent_kernel.T @ recurrent_kernel, torch.eye(32), atol=1e-5)


@needs_kernels
@pytest.mark.parametrize(
    ("input_size", "hidden_size", "shape", "steps"),
    [(100, 128, (7, 37), None), (33, 32, (1, 5), 6), (300, 16, (1, 1), None), (1, 48, (3, 211), None)],
)
def test_the_kernels_match_pytorch(input_size, hidden_size, shape, steps):
    torch.manual_seed(0)
    lstm, linear, sequence = (
        layers.LSTM(input_size, hidden_size),
        layers.Linear(hidden_size, 21),
        torch.randn(*shape, input_size, requires_grad=True),
    )
    results = []
    for use_kernels in (True, False):
        lstm.kernels_enabled = linear.kernels_enabled = use_kernels
        states = lstm(sequence, steps)
        output = linear(states)
        assert ("LSTMFunction" in states.grad_fn.name()) == use_kernels
        leaves = [sequence, lstm.weight_ih_l0, lstm.weight_hh_l0, lstm.bias_ih_l0, linear.weight]
        results.append([output, *torch.autograd.grad((output**2).sum(), leaves)])
    for actual, expected in zip(*results, strict=True):
        assert (actual - expected).norm() <= (0.02 if HAS_BFLOAT16 else 1e-4) * expected.norm()


@needs_kernels
def test_dropout_kernel_uses_one_mask_forward_and_backward():
    values = torch.ones(200, 100, requires_grad=True)
    layers.enable_kernels(dropout := layers.Dropout(0.25))
    first_output, second_output = dropout(values), dropout(values)
    first_output.sum().backward()
    assert torch.equal(values.grad, first_output) and not torch.equal(first_output, second_output)
    assert first_output.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first_output == 0).float().mean() == pytest.approx(0.25, abs=0.01)


def test_paper_split_has_the_published_sizes():
    is_changed = np.arange(47_886) % 700 == 0
    is_changed[np.flatnonzero(is_changed)[65:]] = False
    fold = create_paper_fold(is_changed)
    assert (len(fold.train), len(fold.validation), len(fold.test)) == (28_732, 9_577, 9_577)
    assert set(fold.test) == {*np.flatnonzero(is_changed), *np.flatnonzero(~is_changed)[-9_512:]}
    assert fold.train.max() < fold.validation.min()
    assert len({*fold.train, *fold.validation, *fold.test}) == 47_886


def train_model(path, task, **trainer_options):
    dropouts = {f"dropout_{layer}": 0.0 for layer in ("e1", "e2", "d1", "d2")}
    fit_model(
        task,
        ModelSettings(**SMALL_MODEL, **dropouts),
        TrainerSettings("cpu", precision="32-true", **trainer_options),
        0,
        path,
    )
    return load_model(path)


@pytest.fixture
def task():
    # Two folds train on 65 words, so the last batch has one sample, fewer than the two processes.
    vectors = make_shifted_vectors(97)
    return Task(
        vectors,
        vectors.copy(),
        (np.random.default_rng(0).random((97, 6)) > 0.2).astype(np.float32),
        cross_folds(97, 3, 0),
    )


def test_held_out_words_and_masked_steps_do_not_affect_training(task, tmp_path):
    model = train_model(tmp_path / "a.ckpt", task)
    outputs, test_rows = predict_folds(model, task), task.folds[0].test
    squared_errors = ((outputs - task.targets) ** 2).mean(2)
    fold_losses = [
        sum(
            np.average(squared_errors[fold.test, period_range], weights=task.weights[fold.test, period_range])
            for period_range in np.s_[:3, 3:]
        )
        for fold in task.folds
    ]
    expected_loss = np.average(fold_losses, weights=[len(fold.test) for fold in task.folds])
    assert model.history[-1]["val_loss"] == pytest.approx(expected_loss, rel=1e-4)
    task.targets[test_rows] += 5
    task.targets[task.weights == 0] = 100
    perturbed_outputs = predict_folds(train_model(tmp_path / "b.ckpt", task), task)
    assert np.array_equal(outputs[test_rows], perturbed_outputs[test_rows]) and not np.allclose(
        outputs, perturbed_outputs
    )


@pytest.mark.slow
def test_two_process_training_matches_single_process(task, tmp_path):
    single_process_model, distributed_model = (
        train_model(tmp_path / f"{devices}.ckpt", task, devices=devices) for devices in (1, 2)
    )
    assert sorted(np.concatenate([fold.test for fold in task.folds])) == list(range(97))
    np.testing.assert_allclose(
        predict_folds(distributed_model, task), predict_folds(single_process_model, task), atol=1e-4
    )
    for expected_row, actual_row in zip(single_process_model.history, distributed_model.history, strict=True):
        assert actual_row == pytest.approx(expected_row, abs=1e-4)
