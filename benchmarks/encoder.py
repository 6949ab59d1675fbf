"""The sense encoder: agreement with people's labels, robustness, parts of speech, and speed against XLM-R."""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import polars as pl
from harness import BenchmarkContext, measure_seconds, run_command

import semshift
from semshift.corpus.readers.files import open_bytes
from semshift.corpus.readers.gold_files import read_gold_labels
from semshift.corpus.readers.sense_annotations import read_training_examples
from semshift.corpus.settings import DataSettings
from semshift.evaluation.gold import MIN_SENSE_SHARE
from semshift.senses.clustering import cluster_senses
from semshift.senses.settings import SenseSettings
from semshift.uses.finetuning import augmentation
from semshift.uses.finetuning.dataset import SenseDataset
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.inference import InferenceEngine

MAIN_SETS, SOCIAL_MEDIA_SETS = ("dwug_en", "dwug_es", "rushifteval"), ("liverpoolfc", "tempowic")
BASELINE_MODEL, BASELINE_BATCH_SIZE = "FacebookAI/xlm-roberta-base", 32
TIMED_USES, BASELINE_TIMED_USES = 2048, 256
PERTURBED_USES = 30  # of each word
PERTURBATIONS: dict[str, Callable[[list[str], Random], list[str]]] = {
    "moved to the end": lambda segments, rng: augmentation.rotate_to_end(segments, 0),
    "lower case": lambda segments, rng: [segment.lower() for segment in segments],
    "no punctuation": lambda segments, rng: augmentation.remove_punctuation(segments),
    "5% corrupted": lambda segments, rng: augmentation.corrupt_characters(segments, 0.05, rng),
    "right context deleted": lambda segments, rng: augmentation.truncate_after(segments, 0),
}


def read_passages(path: Path) -> dict[str, list[tuple[str, str, str]]]:
    passages = defaultdict(list)
    with open_bytes(path) as lines:
        for row in map(json.loads, lines):
            text, start, end = row["text"], row["start"], row["end"]
            passages[row["word"]].append((text[:start], text[start:end], text[end:]))
    return passages


def report_gold_metrics(name: str, run: semshift.Run, gold_path: Path) -> float:
    result = semshift.evaluate(run, "gold", path=gold_path)
    for row in result["table"]:
        if row["low_95"] is not None:
            print("{name}: {metric} {value:.3f} ({low_95:.2f} to {high_95:.2f})".format(name=name, **row), flush=True)
    return result["spearman"]


def measure_labels(args: argparse.Namespace) -> None:
    correlations = {}
    for name in (*MAIN_SETS, *SOCIAL_MEDIA_SETS):
        options = {"data": "usages", "encoder": args.encoder, "report": {"enabled": False}}
        run = semshift.rank(args.labelled / f"{name}.jsonl.xz", **options)
        correlations[name] = report_gold_metrics(name, run, args.labelled / f"{name}.graded.tsv")
        sense_counts = [
            run.senses(word)["sense"].n_unique()
            for (word,), uses in run.corpus.provided_uses.drop_nulls("sense").group_by("word")
            if (uses["sense"].value_counts(normalize=True)["proportion"] >= MIN_SENSE_SHARE).sum() < 2
        ]
        if sense_counts:
            print(f"{name}: {sense_counts.count(1)} of {len(sense_counts)} single-sense words get one sense")
    print(f"Mean Spearman on {', '.join(MAIN_SETS)}: {np.mean([correlations[name] for name in MAIN_SETS]):.3f}")


def measure_robustness(args: argparse.Namespace) -> None:
    """Induce each DWUG EN word's senses from its original uses, and classify the perturbed uses."""
    engine, rng, rows = InferenceEngine(EncoderSettings(**args.encoder)), Random(0), []
    for passages in read_passages(args.labelled / "dwug_en.jsonl.xz").values():
        embeddings = engine.predict(passages).embeddings
        clusters = cluster_senses(embeddings, engine.network.checkpoint.calibration, SenseSettings())
        senses = clusters.assign(None, embeddings)[0]
        # The senses come from all uses, and a sample of them is perturbed.
        step = max(1, len(passages) // PERTURBED_USES)
        passages, senses = passages[::step], senses[::step]
        for name, perturb in PERTURBATIONS.items():
            perturbed = engine.predict([tuple(perturb(list(passage), rng)) for passage in passages]).embeddings
            is_unchanged = clusters.assign(None, perturbed)[0] == senses
            rows += [(name, len(clusters) > 1, bool(value)) for value in is_unchanged]
    table = pl.DataFrame(rows, ["perturbation", "is_split", "is_unchanged"], orient="row")
    share = pl.col("is_unchanged")
    print(
        table.group_by("perturbation", maintain_order=True).agg(
            all_words=share.mean(), words_with_several_senses=share.filter("is_split").mean()
        )
    )


def measure_pos(args: argparse.Namespace) -> None:
    """Use all SemCor uses of the held-out lemmas that have several parts of speech there."""
    # Whether a lemma is held out depends on its count in all training files.
    dataset = SenseDataset(read_training_examples(DataSettings("tagged", str(args.tagged))), TuningSettings.held_out)
    held_out_words = {senses[0].word for senses in dataset.held_out_words}
    semcor = SenseDataset(read_training_examples(DataSettings("tagged", str(args.labelled / "semcor.jsonl.xz"))), 0)
    words = [senses for senses in semcor.words if senses[0].word in held_out_words]
    words = [senses for senses in words if len({sense.pos for sense in senses}) > 1]
    uses = [(use.split_context(), sense.pos) for senses in words for sense in senses for use in sense.uses]
    passages, expected = zip(*uses, strict=True)
    predicted = InferenceEngine(EncoderSettings(**args.encoder)).predict(passages).pos_logits.argmax(1)
    print(f"Part-of-speech accuracy: {np.mean(predicted == expected):.3f} on {len(uses):,} uses of {len(words)} lemmas")


def measure_semeval(args: argparse.Namespace) -> None:
    gold_path = args.labelled / "semeval_en_corpus.graded.tsv"
    run = semshift.rank(
        args.labelled / "semeval_en_corpus.jsonl.xz", words=read_gold_labels(gold_path), encoder=args.encoder
    )
    report_gold_metrics("The whole job", run, gold_path)


def measure_speed(args: argparse.Namespace) -> None:
    """Both sides use every core and include tokenization. Neither includes loading the model."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    passages = [passage for word in read_passages(args.labelled / "dwug_en.jsonl.xz").values() for passage in word]
    passages = Random(0).sample(passages, TIMED_USES)
    engine = InferenceEngine(EncoderSettings(**args.encoder), on_cpu=True)
    tokenizer, model = AutoTokenizer.from_pretrained(BASELINE_MODEL), AutoModel.from_pretrained(BASELINE_MODEL).eval()
    baseline_passages = sorted(passages[:BASELINE_TIMED_USES], key=lambda passage: len(tokenizer("".join(passage))[0]))
    windows = [engine.network.tokenizer.encode_passage(passage, engine.reach) for passage in baseline_passages]

    @torch.inference_mode()
    def run_on_sentences() -> None:
        for start_index in range(0, BASELINE_TIMED_USES, BASELINE_BATCH_SIZE):
            texts = ["".join(passage) for passage in baseline_passages[start_index : start_index + BASELINE_BATCH_SIZE]]
            model(**tokenizer(texts, padding=True, truncation=True, return_tensors="pt"))

    @torch.inference_mode()
    def run_on_windows() -> None:
        for start_index in range(0, BASELINE_TIMED_USES, BASELINE_BATCH_SIZE):
            batch = engine.network.tokenizer.collate(windows[start_index : start_index + BASELINE_BATCH_SIZE])
            model(input_ids=batch.ids, attention_mask=batch.mask)

    benchmark = BenchmarkContext(Path(), 1, "", args.repeats, Path())
    engine_time, *baseline_times = benchmark.measure_median_times(
        lambda: engine.predict(passages), run_on_sentences, run_on_windows
    )
    rate = TIMED_USES / engine_time
    print(f"{rate:.0f} uses a second, in {engine.precision}.")
    for name, baseline_time in zip(("whole sentences, sorted", "the same windows"), baseline_times, strict=True):
        baseline_rate = BASELINE_TIMED_USES / baseline_time
        print(f"XLM-R base on {name}: {baseline_rate:.1f}. Ratio: {rate / baseline_rate:.1f}")


def measure_added_time(args: argparse.Namespace) -> None:
    """The encoder is added to a finished run, so the time includes starting, loading the model and a new report."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark = BenchmarkContext(args.corpus.resolve(), args.period, "", 1, Path(temporary_directory))
        command = benchmark.build_command("train", cache=benchmark.create_directory(), run=benchmark.create_directory())
        job_time = measure_seconds(lambda: run_command(command))
        options = [f"encoder.{name}={value}" for name, value in args.encoder.items()]
        added_time = measure_seconds(lambda: run_command([*command, *options]))
        print(f"The job takes {job_time:.0f} s, and the sense encoder adds {added_time:.0f} s.")


def main() -> None:
    functions = measure_labels, measure_robustness, measure_pos, measure_semeval, measure_speed, measure_added_time
    measurements = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="a directory with NAME.jsonl.xz and NAME.graded.tsv for each set")
    parser.add_argument("corpus", type=Path, help="JSON Lines with `year` and `text`")
    parser.add_argument("--tagged", type=Path, help="the tagged training files of the model, for `pos`")
    parser.add_argument("--period", type=int, default=4)
    parser.add_argument("--model", help="as for encoder.model")
    parser.add_argument("--only", nargs="+", choices=measurements)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.encoder = {"name": "senses"} | ({"model": args.model} if args.model else {})
    for name in args.only or [name for name in measurements if name != "pos" or args.tagged]:
        measurements[name](args)


if __name__ == "__main__":
    main()
