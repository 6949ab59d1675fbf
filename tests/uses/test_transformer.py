"""Inference with a Transformer, against transformers' own forward pass on a tiny random model."""

import json
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import semshift
from semshift.embeddings.trajectories import unit
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer import network, precision
from semshift.uses.transformer.checkpoint import PACKAGED_MODELS, WEIGHTS_DIRECTORY, EncoderCheckpoint, find_checkpoint
from semshift.uses.transformer.hub import PINNED_REVISIONS
from semshift.uses.transformer.inference import InferenceEngine
from tests.support.encoders import write_tiny_model

PASSAGES = [("a b c d e f g ", "sea", " h i j"), ("the ", "shifter", " of war."), ("", "of", "")]


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    return str(write_tiny_model(tmp_path_factory.mktemp("tiny")))


@pytest.fixture
def force_float32(monkeypatch):
    monkeypatch.setattr(precision, "list_fast_precisions", lambda device: [])


def create_engine(model_path, **options):
    return InferenceEngine(EncoderSettings(model=model_path and str(model_path), **options), on_cpu=True)


def compute_reference_states(model_path, text, layer):
    tokenizer, model = AutoTokenizer.from_pretrained(model_path), AutoModel.from_pretrained(model_path)
    inputs = tokenizer(text, return_tensors="pt")
    with torch.no_grad():
        states = model(**inputs, output_hidden_states=True).hidden_states[layer][0].numpy()
    return tokenizer.convert_ids_to_tokens(inputs["input_ids"][0]), states


@pytest.mark.parametrize("is_bert", [True, False])
@pytest.mark.parametrize(("layer", "expected_layer"), [(None, 2), (1, 1), (3, 3)])
def test_an_embedding_is_the_mean_of_its_subwords(
    model_path, force_float32, monkeypatch, layer, expected_layer, is_bert
):
    monkeypatch.setattr(network, "is_bert", lambda model: is_bert)
    subwords, states = compute_reference_states(model_path, "the shifter of war.", expected_layer)
    assert subwords[2:4] == ["shift", "##er"]
    embeddings = create_engine(model_path, layer=layer).predict(PASSAGES).embeddings
    np.testing.assert_allclose(embeddings[1], unit(states[2:4].mean(0)), atol=1e-5)


@pytest.mark.parametrize("name", precision.list_fast_precisions("cpu"))
def test_a_fast_precision_agrees_with_float32_in_any_batch(model_path, monkeypatch, name):
    monkeypatch.setattr(precision, "list_fast_precisions", lambda device: [name])
    engine = create_engine(model_path)
    embedding = engine.predict(PASSAGES).embeddings[1]
    expected = unit(compute_reference_states(model_path, "the shifter of war.", 2)[1][2:4].mean(0))
    assert engine.precision == name and embedding @ expected > 0.999
    assert engine.predict(PASSAGES[1:2]).embeddings[0] @ embedding > 0.9999


def test_a_precision_that_disagrees_is_not_used(model_path, monkeypatch):
    monkeypatch.setattr(precision, "_MAX_WEIGHT", 1)
    assert create_engine(model_path).precision != "int8"


def test_the_targets_of_one_sentence_share_a_pass(model_path, force_float32):
    engine, batch_shapes = create_engine(model_path), []
    engine.network.register_forward_pre_hook(lambda module, inputs: batch_shapes.append(inputs[0].ids.shape))
    passages = ["the sea of war.".partition(word) for word in ("war", "the", "sea")]
    embeddings = engine.predict(passages).embeddings
    states = compute_reference_states(model_path, "the sea of war.", 2)[1]
    assert batch_shapes == [(1, 7)]
    np.testing.assert_allclose(embeddings, unit(states[[4, 1, 2]]), atol=1e-5)


@pytest.mark.parametrize("reach", [1, 4, 14])
def test_a_window_has_the_reach_on_each_side_and_a_bounded_length(model_path, reach):
    tokenizer = create_engine(model_path).network.tokenizer
    for left_count, right_count in [*((count, 60 - count) for count in range(61)), (5000, 5000)]:
        window = tokenizer.encode_passage(("sea " * left_count, "shifter", " war" * right_count), reach)
        ((start, end),) = window.spans
        assert tokenizer.backend.decode(window.ids[start:end].tolist()) == "shifter"
        assert start >= min(reach, left_count) and len(window.ids) - end >= min(reach, right_count)
        assert len(window.ids) <= 2.5 * reach + 2
    assert len(tokenizer.encode_passage(("", "x-" * 400, ""), reach).ids) <= 32 + 2.5 * reach


def test_whitespace_is_normalized_and_a_dropped_target_is_unknown(model_path, force_float32):
    passages = [("the sea, ", "war", "."), (" the\n  sea  ,\t", "war", " ."), ("the ", "\u200b", " war")]
    embeddings = create_engine(model_path).predict(passages).embeddings
    np.testing.assert_allclose(embeddings[0], embeddings[1], atol=1e-5)
    expected = unit(compute_reference_states(model_path, "the [UNK] war", 2)[1][2])
    np.testing.assert_allclose(embeddings[2], expected, atol=1e-5)


def test_a_model_with_marks_averages_the_marked_text_at_its_last_layer(tmp_path, force_float32):
    write_tiny_model(tmp_path, marks=["<t>", "</t>"])
    subwords, states = compute_reference_states(tmp_path, "the <t> shifter </t> of war.", 3)
    assert subwords[2] == "<t>"
    np.testing.assert_allclose(create_engine(tmp_path).predict(PASSAGES).embeddings[1], unit(states.mean(0)), atol=1e-5)


def copy_with_config(model_path, directory, config):
    shutil.copytree(model_path, directory)
    (directory / "config.json").write_text(json.dumps(json.loads((directory / "config.json").read_text()) | config))
    return directory


def test_custom_model_code_is_never_run(model_path, tmp_path):
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    directory = copy_with_config(model_path, tmp_path / "model", config)
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'marker')!r}, 'w').close()")
    with pytest.raises(semshift.SemshiftError, match="requires custom code"):
        create_engine(directory)
    assert not (tmp_path / "marker").exists()


def test_an_attention_kernel_in_the_config_is_ignored(model_path, tmp_path):
    config = dict.fromkeys(("attn_implementation", "_attn_implementation"), "no_such_attention")
    engine = create_engine(copy_with_config(model_path, tmp_path / "model", config))
    assert engine.network.base.config._attn_implementation == "eager"


def test_a_model_without_its_tokenizer_is_refused(model_path, tmp_path):
    shutil.copytree(model_path, tmp_path / "model", ignore=shutil.ignore_patterns("*token*", "vocab*"))
    with pytest.raises(semshift.SemshiftError, match="its tokenizer has 5 tokens"):
        create_engine(tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": 4}, "exceeds the 3 layers"),
        ({"reach": 200}, "exceeds the maximum of 83 tokens"),
        ({"model": "./no/such/directory"}, "no such file or directory"),
        ({"model": __file__}, "is not a semshift encoder"),
        ({"model": None, "name": "senses", "layer": 2}, "was fine-tuned for layer"),
        ({"model": None, "name": "compass", "reach": 5}, "add encoder=senses"),
    ],
)
def test_invalid_settings_are_refused(model_path, options, message):
    with pytest.raises(semshift.SemshiftError, match=message):
        InferenceEngine(EncoderSettings(**{"model": model_path} | options))


def test_the_packaged_weights_are_small_pinned_calibrated_and_credited():
    assert sum(path.stat().st_size for path in WEIGHTS_DIRECTORY.iterdir()) < 38_000_000
    notice = (WEIGHTS_DIRECTORY / "NOTICE").read_text()
    for checkpoint in (EncoderCheckpoint.load(find_checkpoint(name)) for name in PACKAGED_MODELS):
        assert checkpoint.revision == PINNED_REVISIONS[checkpoint.base] and checkpoint.calibration
        assert checkpoint.base in notice and "pos_head.weight" in checkpoint.tensors
    assert all(name in notice for name in ("Princeton", "AM2iCo", "Wiktionary", "data=tagged"))
