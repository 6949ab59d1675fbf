"""data=tagged: fine-tuning and distilling the sense encoder."""

import json
from random import Random

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.numpy import save_file

import semshift
from semshift.corpus.readers.sense_annotations import read_training_examples
from semshift.corpus.settings import DataSettings
from semshift.models.settings import TrainerSettings
from semshift.storage.cache import Cache
from semshift.uses.finetuning import augmentation
from semshift.uses.finetuning.contrastive import compute_info_nce
from semshift.uses.finetuning.dataset import SenseDataset
from semshift.uses.finetuning.fit import prepare_finetuning
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.finetuning.teacher_outputs import cache_teacher_outputs
from semshift.uses.finetuning.text_corpus import TextCorpus, collect_training_texts, sample_passages
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer import precision
from semshift.uses.transformer.checkpoint import EncoderCheckpoint
from semshift.uses.transformer.inference import InferenceEngine
from semshift.uses.transformer.network import load_network
from tests.support.encoders import make_tagged_table, make_usage_table, write_pairs, write_tiny_model
from tests.support.processes import make_kill_prelude, run_command

SMALL_TUNING = {"epochs": 3, "rank": 4, "frozen_layers": 1, "dim": 8, "held_out": 0.2, "rate": 0.01}
SMALL_TUNING["batch_pieces"] = 600
PASSAGES = [("seaa ", "xy", " seab"), ("farma farmc ", "xy", ".")]


@pytest.fixture(scope="module")
def tuning_directory(tmp_path_factory):
    tuning_directory = tmp_path_factory.mktemp("finetuning")
    write_tiny_model(tuning_directory / "tiny")
    make_tagged_table().write_csv(tuning_directory / "tagged.csv")
    write_pairs(tuning_directory / "pairs.jsonl")
    return tuning_directory


@pytest.fixture
def force_float32(monkeypatch):
    monkeypatch.setattr(precision, "list_fast_precisions", lambda device: [])


def run_tuning(
    tuning_directory, name, model="tiny", source="tagged.csv", pairs="pairs.jsonl", unlabelled=None, **tuning
):
    return semshift.tune(
        source and tuning_directory / source,
        tuning_directory / name,
        pairs=pairs and tuning_directory / pairs,
        unlabelled=unlabelled,
        encoder={"model": str(tuning_directory / model)},
        tuning=SMALL_TUNING | tuning,
    )


def create_arguments(tuning_directory):
    paths = {"data.path": "tagged.csv", "data.pairs": "pairs.jsonl", "encoder.model": "tiny"}
    options = [f"{option}={tuning_directory / name}" for option, name in paths.items()]
    return "train", "data=tagged", *options, *(f"tuning.{name}={value}" for name, value in SMALL_TUNING.items())


def embed_passages(model_path, passages=PASSAGES):
    return InferenceEngine(EncoderSettings(model=str(model_path)), on_cpu=True).predict(passages).embeddings


def read_tagged_examples(path):
    return read_training_examples(DataSettings("tagged", str(path)))


@pytest.fixture(scope="module")
def history(tuning_directory):
    return run_tuning(tuning_directory, "tuned")


@pytest.fixture(scope="module")
def student_history(tuning_directory, history):
    text_path = tuning_directory / "text.tsv"
    text_path.write_text("".join(f"source\t{text}\n" for text in make_tagged_table(seed=5)["text"]))
    options = {"teacher": str(tuning_directory / "tuned"), "epochs": 4, "frequent": 1000, "misread": 0, "swapped": 0}
    return run_tuning(tuning_directory, "student", unlabelled=text_path, **options)


def test_finetuning_separates_the_senses_of_unseen_words(tuning_directory, history):
    untrained_history = run_tuning(tuning_directory, "untrained", epochs=1, rate=1e-9)
    assert history["val_tagged_auc"][-1] > max(0.95, untrained_history["val_tagged_auc"][0] + 0.02)
    assert history["train_loss"][-1] < history["train_loss"][0]
    run = semshift.rank(make_usage_table(), data="usages", encoder={"model": str(tuning_directory / "tuned")})
    assert run.ranking["word"].to_list() == ["full_nn", "Half", "still"]
    assert run.senses("Half").filter(sense=2)["share"].to_list() == [0, 0.5]
    assert run.senses("still")["sense"].n_unique() == 1
    assert run.ranking["sense_change"].is_sorted(descending=True)


def test_the_checkpoint_has_only_adapters_and_merging_them_preserves_the_output(
    tuning_directory, history, force_float32
):
    tensors = EncoderCheckpoint.load(tuning_directory / "tuned/encoder.safetensors").tensors
    assert sum(tensor.size for tensor in tensors.values()) == 4 * (4 * (32 + 32) + 2 * (32 + 64)) + 8 * 33
    network = load_network(EncoderSettings(model=str(tuning_directory / "tuned")))
    batch = network.tokenizer.collate([network.tokenizer.encode_passage(passage, 14) for passage in PASSAGES])
    np.testing.assert_allclose(
        embed_passages(tuning_directory / "tuned"), network(batch).embeddings.detach(), atol=1e-5
    )


def test_a_checkpoint_of_format_1_loads_and_gets_an_estimated_calibration(tuning_directory, history, tmp_path):
    checkpoint, path = (
        EncoderCheckpoint.load(tuning_directory / "tuned/encoder.safetensors"),
        tmp_path / "old.safetensors",
    )
    metadata = {"format": 1, "base": checkpoint.base, "layer": checkpoint.layer, "fingerprint": checkpoint.fingerprint}
    save_file(checkpoint.tensors, path, {"semshift": json.dumps(metadata)})
    np.testing.assert_array_equal(embed_passages(path), embed_passages(tuning_directory / "tuned"))
    run = semshift.rank(make_usage_table(), data="usages", encoder={"model": str(path)})
    assert run.senses("full_nn").filter(sense=1)["share"][1] == 0


def test_a_finetuned_encoder_continues_on_pairs_alone(tuning_directory, history):
    continued_history = run_tuning(
        tuning_directory, "continued", model="tuned", source=None, epochs=1, rate=1e-9, rank=2
    )
    assert continued_history["val_auc"][0] == pytest.approx(history["val_pair_auc"][-1], abs=0.02)
    np.testing.assert_allclose(*(embed_passages(tuning_directory / name) for name in ("tuned", "continued")), atol=1e-3)


def test_a_student_learns_the_teachers_embeddings(tuning_directory, student_history):
    rows = make_tagged_table(word_count=10, seed=9)["text", "start", "end"].rows()
    passages = [(text[:start], text[start:end], text[end:]) for text, start, end in rows]
    teacher, student = (embed_passages(tuning_directory / name, passages) for name in ("tuned", "student"))
    constant_baseline = np.linalg.norm(teacher.mean(0))
    assert (teacher * student).sum(1).mean() > max(0.9, constant_baseline + 0.1)
    assert student_history["val_tagged_auc"][-1] > 0.9


def test_finetuning_a_student_keeps_its_layers(tuning_directory, student_history, force_float32):
    run_tuning(tuning_directory, "adapted", model="student", epochs=1, rate=1e-9)
    np.testing.assert_allclose(*(embed_passages(tuning_directory / name) for name in ("student", "adapted")), atol=1e-4)


def test_the_teacher_embeds_every_word_of_a_long_text(tuning_directory, history, force_float32, tmp_path):
    words = [f"{topic}{letter}" for topic in ("sea", "farm", "war") for letter in "abcdefghijkl"]
    corpus = TextCorpus(["...", " ".join(words), "seaa, xy seab"], ["seab"], frequent=1)
    teacher, trainer = (
        EncoderSettings(model=str(tuning_directory / "tuned")),
        TrainerSettings("cpu", precision="32-true"),
    )
    outputs = np.load(cache_teacher_outputs(corpus, teacher, trainer, Cache(tmp_path)))
    np.testing.assert_allclose(np.linalg.norm(outputs, axis=1), np.ones(39), atol=1e-2)
    np.testing.assert_allclose(
        outputs[37], embed_passages(tuning_directory / "tuned", [("seaa, ", "xy", " seab")])[0], atol=1e-2
    )
    assert corpus.get_segments(36, 39) == ["", "seaa", ", ", "xy", " ", "seab", ""]
    np.testing.assert_allclose(corpus.weights[36:], [0.5**0.5, 1, 0])


def test_a_different_base_model_of_the_same_name_is_refused(tuning_directory, history, tmp_path):
    checkpoint = EncoderCheckpoint.load(tuning_directory / "tuned/encoder.safetensors")
    checkpoint.fingerprint = "0"
    checkpoint.save(tmp_path / "other.safetensors")
    with pytest.raises(semshift.SemshiftError, match="differ from those on which"):
        load_network(EncoderSettings(model=str(tmp_path / "other.safetensors")))


def test_info_nce_equals_a_manual_calculation():
    logits = torch.tensor([[9.0, 2, 1, 0], [2, 9, 3, 5], [1, 3, 9, 7], [0, 5, 7, 9]])
    is_positive = torch.tensor([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]], dtype=torch.bool)
    is_negative = torch.tensor([[0, 0, 1, 1], [0, 0, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0]], dtype=torch.bool)
    expected = (np.log(1 + np.exp(-1) + np.exp(-2)) + np.log(1 + np.exp(1))) / 2
    assert float(compute_info_nce(logits, is_positive, is_negative)) == pytest.approx(expected)


def test_held_out_and_excluded_words_are_never_trained_on(tuning_directory):
    examples = read_training_examples(
        DataSettings("tagged", str(tuning_directory / "tagged.csv"), pairs=str(tuning_directory / "pairs.jsonl"))
    )
    all_words = {sense.word for sense in examples.senses.values()}
    dataset = SenseDataset(examples, 0.3, [min(all_words).upper()])
    training_words = {sense.word for senses in dataset.words for sense in senses}
    validation_words = {use.split_context()[1] for use in dataset.validation.uses} - {"xy", "zq"}
    assert len(dataset.pairs) == 90 and len(validation_words) > 5
    assert training_words ^ validation_words == all_words - {min(all_words)}
    assert not set(collect_training_texts(dataset)) & {use.text for use in dataset.validation.uses}
    assert not SenseDataset(examples, 0.3, ["xy"]).pairs


def test_wordnet_keys_join_uses_and_definitions_across_files(tuning_directory, tmp_path):
    targets = [{"word": "sea_bank", "start": 4, "end": 8, "sense": "sea_bank%1:17:00::"}] * 2
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "the bank of war", "targets": targets}))
    (tmp_path / "b.csv").write_text(
        "lemma,sense,gloss\nsea bank,sea_bank%1:17:00::,sea\nsea bank,sea_bank%2:40:00::,farm"
    )
    (tmp_path / "c.csv").write_text("lemma,language,pos,sense,text,start,end\nsea bank,en,ADV,1,a bank,2,6\n")
    examples = read_tagged_examples(tmp_path)
    assert [
        (sense.inventory, sense.pos, sense.category, sense.definition, len(sense.uses))
        for sense in examples.senses.values()
    ] == [("wordnet", 0, "17", "sea", 2), ("wordnet", 1, "40", "farm", 0), ("en", 3, "", "", 1)]
    encoder, tuning = EncoderSettings(model=str(tuning_directory / "tiny")), TuningSettings(batch_pieces=300)
    module, data = prepare_finetuning(SenseDataset(examples, 0), encoder, tuning, seed=0)
    batch, labels = data.sample_batch(Random(0))
    assert set(zip(labels.pos.tolist(), labels.is_use.tolist(), strict=True)) == {(0, 1), (0, 0), (1, 0), (3, 1)}
    assert len(set(labels.word_ids.tolist())) == 2 and len(set(labels.sense_ids.tolist())) == 3
    assert module.network(batch).pos_logits.shape == (len(labels.pos), 4)


def test_each_augmentation_changes_the_text_as_described():
    segments = ["A ", "cat", ", on ", "mats", " here!"]
    assert "".join(augmentation.rotate_to_end(segments, 0)) == ", on mats here A cat."
    assert "".join(augmentation.truncate_after(segments, 1)) == "A cat, on mats."
    assert "".join(augmentation.remove_punctuation(segments)).split() == ["A", "cat", "on", "mats", "here"]
    words = "".join(augmentation.corrupt_characters(["", "abcdefghi " * 400, ""], 0.02, Random(0))).split()
    assert 0.1 < np.mean([word != "abcdefghi" for word in words]) < 0.25


def test_augmentation_tracks_the_targets():
    segments, rng = ["A ", "cat", ", on ", "mats", " and ", "rugs", "!"], Random(0)
    orders = set()
    for _ in range(300):
        augmented, targets = augmentation.augment_text(segments, TuningSettings(reformatted=0.5, misread=0), rng)
        text, offsets = augmentation.join_segments(augmented)
        words = [text[start:end].lower() for start, end in np.reshape(offsets, (-1, 2))]
        assert words == [segments[2 * target + 1] for target in targets]
        orders.add(tuple(targets))
    assert orders == {(0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 1)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("word,sense,text,start,end\na,1,a b,0,9\n", "line 2: the offsets 0 and 9 mark no word"),
        ("word,text,start,end\na,a b,0,1\n", "found no column 'sense'"),
        ("word,sense,text,start,end\na,1,a b,0,1\n", "nothing to learn from"),
        ("text1,start1,end1,text2,start2,end2,same\na,0,1,b,0,1,maybe\n", "line 2: same is 'maybe'"),
    ],
)
def test_bad_examples_are_refused_with_their_location(tuning_directory, tmp_path, content, message):
    (tmp_path / "bad.csv").write_text(content)
    with pytest.raises(semshift.SemshiftError, match=message):
        run_tuning(tuning_directory, tmp_path / "run", source=tmp_path / "bad.csv", pairs=None)


@pytest.mark.slow
@pytest.mark.extended
def test_a_resumed_job_equals_an_uninterrupted_one(tuning_directory, history, tmp_path):
    arguments = *create_arguments(tuning_directory), "hydra.run.dir=run"
    run_command(*arguments, cwd=tmp_path, prelude=make_kill_prelude("last.ckpt$", skip=2), status=-9)
    assert "Resuming after epoch 2" in run_command(*arguments, cwd=tmp_path)
    assert (tmp_path / "run/encoder.safetensors").read_bytes() == (
        tuning_directory / "tuned/encoder.safetensors"
    ).read_bytes()
    with pytest.raises(semshift.SemshiftError, match=r"differs in tuning\.rate"):
        run_tuning(tuning_directory, tmp_path / "run", rate=0.5)


@pytest.mark.slow
@pytest.mark.extended
def test_two_processes_tune_with_offline_wandb(tuning_directory, tmp_path):
    options = "trainer=ddp_cpu", "logger=wandb", "logger.offline=true", "hydra.run.dir=run"
    assert "2 processes" in run_command(*create_arguments(tuning_directory), *options, cwd=tmp_path)
    assert json.loads((tmp_path / "run/metrics.json").read_text())["val_tagged_auc"] > 0.95
    assert any(b"val_auc" in path.read_bytes() for path in (tmp_path / "run").rglob("*.wandb"))


@pytest.mark.slow
@pytest.mark.extended
def test_a_sweep_names_its_best_encoder(tuning_directory, tmp_path):
    arguments = [argument for argument in create_arguments(tuning_directory) if not argument.startswith("tuning.rate")]
    output = run_command(*arguments, "sweep=encoder", "hydra.sweeper.n_trials=2", "hydra.sweep.dir=sweep", cwd=tmp_path)
    values = {path.parent: pl.read_json(path)["val_auc"][0] for path in (tmp_path / "sweep").rglob("metrics.json")}
    best_directory = next(path for path in values if f"encoder.model={path}" in output)
    assert len(values) == 2 and values[best_directory] == max(values.values())


def test_sampled_passages_are_short_ordered_and_in_proportion():
    words = [f"w{index:05}" for index in range(60_000)]
    texts = [" ".join(words[start : start + 60]) for start in range(0, len(words), 60)]
    assert sample_passages([texts[0], "too short"], 1, 0) == [
        " ".join(words[start : start + 20]) for start in (0, 20, 40)
    ]
    indices = [int(word[1:]) for passage in sample_passages(texts, 0.25, 0) for word in passage.split()]
    assert indices == sorted(set(indices)) and len(indices) / len(words) == pytest.approx(0.25, abs=0.03)
