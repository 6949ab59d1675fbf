"""`task=gold`: evaluate the run's ranking against known changes."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import rankdata

from semshift.analysis.concordance import build_concordance
from semshift.analysis.results import RunResults
from semshift.corpus.readers.gold_files import read_gold_labels
from semshift.errors import require
from semshift.evaluation.result import EvaluationJob, EvaluationResult
from semshift.evaluation.settings import TaskCapabilities
from semshift.evaluation.usage_detectors import run_detector
from semshift.registry import declare_capabilities
from semshift.runtime.progress import create_progress_bar
from semshift.senses.score import ScoreModel
from semshift.senses.shift import measure_shift
from semshift.stats.ranking_metrics import compute_word_metrics

RESAMPLE_COUNT = 2000
MIN_SENSE_SHARE = 0.05
_SUFFIX_PATTERN = re.compile(r"(.+)[_/ ][A-Za-z]{1,5}")


def load_gold_labels(job: EvaluationJob) -> dict[str, float]:
    """Load the labels in `task.path`, normalized like the run's terms, or else those provided with the data."""
    if not job.task.path and job.run.input_metadata["changed_words"]:
        return dict.fromkeys(job.run.input_metadata["changed_words"], 1.0)
    return {job.run.normalize_term(word): label for word, label in read_gold_labels(job.input_path).items()}


def _describe_suffixes(run: RunResults, missing_words: list[str]) -> str:
    """Return a hint if some of `missing_words` are ranked without a part-of-speech suffix, as in `attack_nn`."""
    ranked_words = set(run.ranking["word"])
    for word in missing_words:
        if (match := _SUFFIX_PATTERN.fullmatch(word)) and run.normalize_term(match[1]) in ranked_words:
            return (
                f" The gold words have a suffix that the corpus lacks, such as {word!r} for {match[1]!r}. Remove the "
                "suffixes from the file, or train on the tagged text with data.tokenizer=whitespace."
            )
    return ""


def _score_words(job: EvaluationJob, words: list[str]) -> tuple[np.ndarray, list[int]]:
    """Return the scores among which the gold `words` are ranked, and the index of each word's score."""
    run, methods = job.run, job.task.methods
    if methods:
        require(len(methods) == 1, "task=gold takes one detector in task.methods. Run it once for each.")
        return run_detector(run, methods[0], words), list(range(len(words)))
    indices = {word: index for index, word in enumerate(run.ranking["word"])}
    scores, rows = run.ranking["score"].to_numpy(writable=True), [indices[word] for word in words]
    if run.corpus and run.sense_source.tests_senses:
        scores[rows] = compute_verified_scores(run, words)
    return scores, rows


@declare_capabilities(TaskCapabilities(options=("path", "methods")))
def run_evaluation(job: EvaluationJob) -> EvaluationResult:
    """Compute rank metrics, accuracy and F1, or Spearman's correlation for graded labels, with bootstrap intervals."""
    labels, ranking_words = load_gold_labels(job), set(job.run.ranking["word"])
    is_graded = not set(labels.values()) <= {0, 1}
    gold_words = [word for word, label in labels.items() if is_graded or label]
    ranked_words = [word for word in gold_words if word in ranking_words]
    missing_words = [word for word in gold_words if word not in ranking_words]
    hint = _describe_suffixes(job.run, missing_words)
    require(
        len(ranked_words) >= 1 + 2 * is_graded,
        f"{job.task.path}: {len(ranked_words)} of its {len(gold_words)} words are in the ranking, too few to score."
        + hint,
    )
    stable_words = [word for word, label in labels.items() if not (is_graded or label) and word in ranking_words]
    scores, labelled_rows = _score_words(job, ranked_words + stable_words)
    rows = labelled_rows[: len(ranked_words)]

    statistics: dict[str, Callable[[np.ndarray], Any]]
    if is_graded:
        gold_values = np.array([labels[word] for word in ranked_words])
        require(
            np.ptp(gold_values) and np.ptp(scores[rows]),
            "The labels or the scores are all equal, so they have no correlation.",
        )
        statistics = {
            "spearman": lambda sample_indices: _compute_spearman(
                scores[rows][sample_indices], gold_values[sample_indices]
            )
        }
    else:
        statistics = {
            name: _create_mean_statistic(values[rows]) for name, values in compute_word_metrics(scores).items()
        }
    rng = np.random.default_rng(job.seeds[0])
    metric_rows = _bootstrap_statistics(statistics, len(ranked_words), rng)
    if stable_words:
        # As in the baselines of SemEval-2020 Task 1, a word has changed if its score is above the words' mean.
        is_predicted = scores[labelled_rows] > scores[labelled_rows].mean()
        is_changed = np.arange(len(labelled_rows)) < len(ranked_words)
        hits, totals = 2 * (is_predicted & is_changed), is_predicted.astype(int) + is_changed
        statistics = {
            "accuracy": _create_mean_statistic(is_predicted == is_changed),
            "f1": lambda sample_indices: hits[sample_indices].sum() / max(totals[sample_indices].sum(), 1),
        }
        metric_rows += _bootstrap_statistics(statistics, len(labelled_rows), rng)
    metric_rows.append({"metric": "coverage", "value": len(ranked_words) / len(gold_words)})
    if not job.task.methods and (agreements := _compute_sense_agreements(job.run)):
        bootstrap_means = [np.mean(rng.choice(agreements, len(agreements))) for _ in range(RESAMPLE_COUNT)]
        low, high = np.quantile(bootstrap_means, [0.025, 0.975]).tolist()
        metric_rows.append(
            {"metric": "adjusted_rand", "value": float(np.mean(agreements)), "low_95": low, "high_95": high}
        )
        metric_rows.append({"metric": "words_with_senses", "value": len(agreements)})
    summary: dict[str, Any] = {row["metric"]: row["value"] for row in metric_rows}
    summary |= {"missing": missing_words} | ({"notes": [hint.strip()]} if hint else {})
    return EvaluationResult(pl.DataFrame(metric_rows), summary)


def _bootstrap_statistics(
    statistics: dict[str, Callable[[np.ndarray], Any]], word_count: int, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return a row with the value and the 95% interval of each statistic, a function of the indices of the words."""
    samples, rows = [rng.integers(word_count, size=word_count) for _ in range(RESAMPLE_COUNT)], []
    for name, compute_statistic in statistics.items():
        low, high = np.nanquantile(list(map(compute_statistic, samples)), [0.025, 0.975]).tolist()
        value = float(compute_statistic(np.arange(word_count)))
        rows.append({"metric": name, "value": value, "low_95": low, "high_95": high})
    return rows


def compute_verified_scores(run: RunResults, words: list[str]) -> np.ndarray:
    """Score ranked `words` as if they were candidates, each from a sample of `encoder.own_uses`."""
    source, segments = run.sense_source, list(map(run.get_screening_segment, words))
    assert source.stored is not None
    shifts, use_counts = np.zeros((2, len(words)))
    with create_progress_bar("Verifying the gold words", len(words)) as advance:
        for index, (word, segment) in enumerate(zip(words, segments, strict=True)):
            if segment is not None and run.has_uses(word):
                uses = source.sample_population(run.get_population(word), segment)
                shift = measure_shift(run.material, uses, source.encoder.analyze(uses), segment, run.settings.senses)
                shifts[index], use_counts[index] = shift.squared_distance, len(uses)
            advance(1)
    screening_scores = dict(run.first_ranking["word", "score"].rows())
    model = ScoreModel(source.stored.slope, source.stored.weight)
    return model.compute_scores(np.array([screening_scores[word] for word in words]), shifts, use_counts)


def _compute_sense_agreements(run: RunResults) -> list[float]:
    """Compute the adjusted Rand index against the provided sense labels, for each word with several senses."""
    from sklearn.metrics import adjusted_rand_score

    if run.corpus is None or run.corpus.provided_uses is None:
        return []
    agreements = []
    for (word,), labelled_uses in run.corpus.provided_uses.drop_nulls("sense").group_by("word", maintain_order=True):
        sense_proportions = labelled_uses["sense"].value_counts(normalize=True)["proportion"]
        if (sense_proportions >= MIN_SENSE_SHARE).sum() >= 2 and word in run.ranking["word"]:
            joined_senses = labelled_uses.join(build_concordance(run, word)["position", "sense"], on="position")
            agreements.append(float(adjusted_rand_score(joined_senses["sense"], joined_senses["sense_right"])))
    return agreements


def _create_mean_statistic(values: np.ndarray) -> Callable[[np.ndarray], float]:
    return lambda sample_indices: values[sample_indices].mean()


def _compute_spearman(left: np.ndarray, right: np.ndarray) -> float:
    return np.corrcoef(rankdata(left), rankdata(right))[0, 1] if np.ptp(left) and np.ptp(right) else np.nan
