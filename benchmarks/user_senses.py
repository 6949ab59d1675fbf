"""The user's senses: few-shot accuracy, dictionary matches, coverage of corrected shares, and the time of an edit."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import semshift
from semshift.corpus.readers.files import open_bytes
from semshift.corpus.readers.sense_annotations import read_training_examples
from semshift.corpus.settings import DataSettings
from semshift.embeddings.trajectories import unit
from semshift.senses.classifier import SenseLabel
from semshift.senses.settings import SenseSettings
from semshift.senses.supervised import fit_classifier
from semshift.stats.agreement import estimate_corrected_share
from semshift.uses.finetuning.dataset import SenseDataset
from semshift.uses.finetuning.settings import TuningSettings
from semshift.uses.passages import format_definition_passage
from semshift.uses.settings import EncoderSettings
from semshift.uses.transformer.checkpoint import EncoderCheckpoint, find_checkpoint
from semshift.uses.transformer.encoder import get_inference_engine

EXAMPLE_COUNT, REPEAT_COUNT, MIN_CLUSTER_SIZE = 5, 10, 5


def read_json_lines(path: Path) -> pl.DataFrame:
    with open_bytes(path) as file:
        return pl.read_ndjson(file.read(), infer_schema_length=None)


def embed(args: argparse.Namespace, passages: list[tuple[str, str, str]]) -> np.ndarray:
    return unit(get_inference_engine(EncoderSettings("senses", model=args.model), True).predict(passages)[0])


def measure_few_shot(args: argparse.Namespace) -> None:
    """A sense qualifies with twice as many uses as examples. A use that is classified as `other` is an error."""
    table = read_json_lines(args.path).filter(pl.col("sense") >= 0, pl.len().over("word", "sense") >= 2 * EXAMPLE_COUNT)
    calibration, rng, rows = (
        EncoderCheckpoint.load(find_checkpoint(args.model)).calibration,
        np.random.default_rng(0),
        [],
    )
    for uses in table.filter(pl.col("sense").n_unique().over("word") > 1).partition_by("word"):
        embeddings = embed(
            args, [(x[:start], x[start:end], x[end:]) for x, start, end in uses["text", "start", "end"].rows()]
        )
        names, senses = np.unique(uses["sense"], return_inverse=True)
        for _ in range(REPEAT_COUNT):
            examples = [rng.permutation(np.flatnonzero(senses == index))[:EXAMPLE_COUNT] for index in range(len(names))]
            labels, is_test = [SenseLabel(str(name)) for name in names], ~np.isin(np.arange(len(uses)), examples)
            classifier = fit_classifier(list(embeddings[examples]), labels, embeddings, calibration, SenseSettings())
            predictions, expected = classifier.assign(None, embeddings[is_test])[0], senses[is_test]
            majority = np.bincount(expected).max() / len(expected)
            rows.append([(predictions == expected).mean(), majority, (predictions == len(names)).mean()])
    accuracy, majority, other = np.mean(rows, 0)
    print(f"{len(rows) // REPEAT_COUNT} words: accuracy {accuracy:.3f}, majority {majority:.3f}, other {other:.3f}")


def measure_dictionary(args: argparse.Namespace) -> None:
    """Each cluster has the SemCor uses of one sense. All definitions of its lemma compete, in every part of speech."""
    dataset = SenseDataset(read_training_examples(DataSettings("tagged", str(args.tagged))), TuningSettings.held_out)
    held_out_words = list({senses[0].word for senses in dataset.held_out_words})
    glosses = read_json_lines(args.glosses).with_columns(word=pl.col("sense").str.split("%").list.first())
    uses = read_json_lines(args.path).explode("targets").unnest("targets").filter(pl.col("word").is_in(held_out_words))
    calibration, rows = EncoderCheckpoint.load(find_checkpoint(args.model)).calibration, []
    for (word, key), cluster in uses.group_by("word", "sense", maintain_order=True):
        entries = glosses.filter(word=word)
        if len(cluster) < MIN_CLUSTER_SIZE or len(entries) < 2 or key not in entries["sense"]:
            continue
        passages = [(x[:start], x[start:end], x[end:]) for x, start, end in cluster["text", "start", "end"].rows()]
        definitions = [format_definition_passage(word.replace("_", " "), gloss) for gloss in entries["gloss"]]
        probabilities = calibration.compute_probability(
            1 - embed(args, definitions) @ unit(embed(args, passages).mean(0))
        )
        is_right = (entries["sense"] == key).to_numpy()
        is_sibling = (entries["sense"].str.split(":").list.get(1) == key.split(":")[1]).to_numpy()
        best = probabilities.argmax()
        scores = (probabilities[mask].max(initial=0) for mask in (slice(None), ~is_right, ~is_sibling))
        rows.append([is_right[best], is_sibling[best], is_sibling.mean(), *scores])
    exact, sibling, chance, complete, without_sense, without_file = np.transpose(rows)
    print(f"{len(rows)} clusters: exact {exact.mean():.3f}, sibling {sibling.mean():.3f} (chance {chance.mean():.3f})")
    threshold = SenseSettings.match_probability
    print(f"Reported as missing from the complete dictionary: {(complete < threshold).mean():.3f}")
    for name, scores in ("its definition", without_sense), ("its lexicographer file", without_file):
        area = roc_auc_score(np.repeat([1, 0], len(rows)), np.append(complete, scores))
        print(f"Without {name}: AUC {area:.3f}, reported as missing {(scores < threshold).mean():.3f}")


def measure_coverage(args: argparse.Namespace) -> None:
    """The classifier errs on 15% of the uses. Each of three annotators errs on 2%, and their labels are averaged."""
    rng = np.random.default_rng(0)
    for item_count in 20, 100:
        covered_counts = np.zeros(2, int)
        for true_share in rng.uniform(0.05, 0.95, 200):
            senses = rng.random(500 + item_count) < true_share
            predictions = (senses ^ (rng.random(len(senses)) < 0.15)).astype(float)
            labels = (senses ^ (rng.random((3, len(senses))) < 0.02)).mean(0)
            share, variance = predictions[:500].mean(), predictions[:500].var() / 500
            _, low, high = estimate_corrected_share(share, variance, (labels - predictions)[500:])
            covered_counts += [low <= true_share <= high, abs(share - true_share) <= 1.645 * variance**0.5]
        print(f"{item_count} annotated: {covered_counts[0]} of 200 cover; uncorrected {covered_counts[1]}")


def measure_edit(args: argparse.Namespace) -> None:
    """Time a reassignment, with the new shares and dates, on a copy of the run."""
    with tempfile.TemporaryDirectory() as directory:
        semshift.load(args.path).save(Path(directory) / "run")
        run = semshift.load(Path(directory) / "run")
        run.settings.encoder.own_uses = 2000
        editor, seconds = run.edit_senses(args.term), []
        editor.split_sense(1)
        for line in editor.find_uncertain_occurrences(5).to_dicts():
            start = time.process_time()
            editor.reassign_occurrence(line["position"], 1 + (line["sense"] == 1))
            run.senses(args.term)
            seconds.append(time.process_time() - start)
        print(f"{len(run.get_occurrences(args.term)):,} occurrences: at most {max(seconds):.2f} CPU seconds")


def main() -> None:
    measures = {
        "few-shot": measure_few_shot,
        "dictionary": measure_dictionary,
        "coverage": measure_coverage,
        "edit": measure_edit,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("path", type=Path, nargs="?", help="DWUG EN's uses, SemCor, or for `edit` a run")
    parser.add_argument("--tagged", type=Path, help="the encoder's training files, which determine the held-out lemmas")
    parser.add_argument("--glosses", type=Path, help="JSON Lines with WordNet's `sense` keys and `gloss`")
    parser.add_argument("--model", help="the sense encoder; by default, the packaged one")
    parser.add_argument("--term", default="security|development", help="a query whose senses the run has not stored")
    args = parser.parse_args()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
