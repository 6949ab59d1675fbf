"""Plain-language descriptions of a term's row of the ranking, or of why it is not ranked."""

import math
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.match_classes import MATCH_CLASSES, classify_matches
from semshift.analysis.results import RunResults
from semshift.corpus.disclosure import Disclosure
from semshift.corpus.query import is_prefix
from semshift.corpus.search import SearchMatches, get_term_ids
from semshift.scoring.single_term import MIN_USES_PER_SIDE
from semshift.senses.summary import SHARE_COLUMNS
from semshift.stats.significance import format_significance
from semshift.uses.fitness import describe_fitness

_MIN_REPORTED_FACTOR = 1.25  # a score factor is reported if it or its inverse reaches this value
_MAX_PREFIX_MATCHES = 10
_MAX_LISTED_PHRASES, _MIN_PHRASE_SHARE = 5, 0.02
_FACTOR_DESCRIPTIONS = {
    "freedom": ("its uses are varied, and tied to no one topic", "its uses are much alike, and follow one topic"),
    "novelty": ("little in its earlier uses was like the new ones", "its earlier uses already ranged the same way"),
    "breadth": ("", "{driven:.0%} of the move comes from one neighbour{driver_suffix}"),
    "support": ("its period vectors move more than is usual", "its period vectors move less than is usual"),
    "sureness": ("", "there is little text on one side of the change, or the move is near the noise"),
    "kind": ("", "it is of the kind {kind_name}, and the score looks for senses"),
}


def format_percent(share: float) -> str:
    """Format a share as `formatPercent` does in the report's scripts, which round halves up."""
    return "<1%" if 0 < share < 0.005 else f"{math.floor(100 * share + 0.5)}%"


def format_ranked_headline(ranking_row: dict[str, Any], change_text: str, permutation_count: int) -> str:
    """Format a term's row of the ranking, and the result of `describe_change`, as a headline."""
    rank_text = f"Rank {ranking_row['rank']:,}"
    if ranking_row.get("rank_best") != ranking_row.get("rank_worst"):
        rank_text += f" ({ranking_row['rank_best']:,} to {ranking_row['rank_worst']:,})"
    clauses = [rank_text, *filter(None, [ranking_row.get("kind")]), f"score {ranking_row['score']:.3g}"]
    clauses += [f"{ranking_row['count']:,} uses"] if ranking_row["count"] is not None else []
    if ranking_row["q_value"] is not None:
        q_text = format_significance("q", ranking_row["q_value"], permutation_count)
        clauses.append(f"{q_text} (Benjamini–Hochberg, over all ranked terms)")
    headline = f"{', '.join(clauses)}. {change_text}"
    if confounder := ranking_row.get("confounded_by"):
        headline += f" The shifting mix of {confounder} accounts for most of this: try data.control={confounder}."
    return headline


def describe_change(
    run: RunResults, change: dict[str, Any] | None, last_period: str, ranking_row: dict[str, Any] | None
) -> str:
    """Describe the size and date of a term's change.

    Args:
        run: The run that contains the term.
        change: The term's columns of shares and dates, or None if its change is not significant.
        last_period: The label of the last period of the new use.
        ranking_row: The term's row of the ranking, if any.
    """
    if change is None:
        return "Any change may be sampling noise, so it has no date."
    period_spans = dict(zip(run.periods, run.period_spans, strict=True))
    change_point_span, period_range = (
        period_spans[change["change_period"]],
        run.format_period_range(change["change_period"], last_period),
    )
    sentences = []
    if change.get("new_share") is not None:
        share, low, high = (format_percent(change[name]) for name in SHARE_COLUMNS)
        share_text = f"{share} ({low} to {high})"
        if (earlier_share := change.get("earlier_share")) is None:
            sentences.append(f"In {period_range}, {share_text} of its uses are unlike those before.")
        else:
            later_range = run.format_period_range(change["change_period"], run.periods[-1])
            earlier_text = format_percent(earlier_share)
            sentences.append(f"Its new use has {share_text} of the uses in {later_range}, and {earlier_text} before.")
    if not run.is_dated:
        return " ".join(sentences) or f"Its use differs in {period_range}."
    timing_text = f"The change point is in {change_point_span}"
    if change.get("change_earliest") != change.get("change_latest"):
        timing_text += f" (90% interval: {run.format_period_range(change['change_earliest'], change['change_latest'])})"
    if change.get("first_seen") not in (None, change["change_period"]):
        timing_text += f", and the new use is first seen in {period_spans[change['first_seen']]}"
    sentences.append(
        timing_text + ("." if last_period == run.periods[-1] else f"; it passes after {period_spans[last_period]}.")
    )
    if ranking_row and ranking_row["q_value"] is None:
        sentences.append("This score has no test, so that may be noise.")
    return " ".join(sentences)


def format_unranked_headline(run: RunResults, term: str, period_counts: np.ndarray) -> str:
    """Format the reason that a term is not ranked as a headline.

    Args:
        run: The run that did not rank the term.
        term: The term, in the run's spelling.
        period_counts: The term's number of uses in each period or, for vector input, whether it has a vector.
    """
    unranked_row = next(iter(run.unranked.filter(pl.col("word") == term).to_dicts()), {"reason": ""})
    attested_periods = np.flatnonzero(period_counts)
    attested_range = (
        run.format_period_range(run.periods[attested_periods[0]], run.periods[attested_periods[-1]])
        if len(attested_periods)
        else "duplicates and names"
    )
    if unranked_row["reason"] == "not in the test split":
        return "Not ranked: the paper's protocol scores its test words only."
    if not run.material.has_text:
        return f"Not ranked: it has a vector in {attested_range} only."
    if run.settings.scorer_capabilities.scores_provided_uses:
        return f"Not ranked: it needs {MIN_USES_PER_SIDE} given uses on each side of a change point."
    period_spans, min_uses = dict(zip(run.periods, run.period_spans, strict=True)), run.settings.score.min_uses
    requirement_text = f"a ranking needs {min_uses} uses on each side of a change"
    count_text = f"It has {period_counts.sum():,} use{'s' * int(period_counts.sum() != 1)}, in {attested_range}."
    if unranked_row["reason"] == "in phrases":
        return f"Not ranked: most of its uses are in fixed phrases, which are terms of their own. {count_text}"
    if not unranked_row["reason"] and period_counts.sum() >= 2 * min_uses:
        return f"Not ranked: it is not one of the run's terms. {count_text}"
    lifespan_clauses = (
        [f"comes into use in {period_spans[unranked_row['appears']]}"] if unranked_row.get("appears") else []
    )
    lifespan_clauses += (
        [f"is out of use by {period_spans[unranked_row['vanishes']]}"] if unranked_row.get("vanishes") else []
    )
    reason = " and ".join(lifespan_clauses) or "is too rare"
    if event_period := unranked_row.get("appears") or unranked_row.get("vanishes"):
        earlier_count, later_count = count_uses_around(run, term, event_period)
        if period_counts.sum() > earlier_count + later_count:
            reason += " as a term of its own" * bool(lifespan_clauses)
        count_text += (
            f" Outside fixed phrases, it has {earlier_count:,} before {period_spans[event_period]}, "
            f"and {later_count:,} since."
        )
    return f"Not ranked: it {reason}, and {requirement_text}. {count_text}"


def count_uses_around(run: RunResults, term: str, period: str) -> tuple[int, int]:
    """Count a term's uses outside fixed phrases before `period`, and from `period` on."""
    corpus, period_index = run.material.corpus, run.periods.index(period)
    counts = corpus.period_counts[corpus.word_ids[term]]
    return int(counts[:period_index].sum()), int(counts[period_index:].sum())


def describe_score_factors(
    run: RunResults, ranking_row: dict[str, Any] | None, matches: SearchMatches | None, disclosure: Disclosure
) -> list[str]:
    """Describe how a term's uses were counted, and what raised or lowered its score.

    Args:
        run: The run that contains the term.
        ranking_row: The term's row of the ranking, or None if it is not ranked.
        matches: The term's occurrences, or None for vector input.
        disclosure: The filter on the words that may be named.

    Returns:
        One sentence for each fact.
    """
    sentences = (
        _list_prefix_matches(run, matches, disclosure) + _describe_excluded_uses(run, matches, disclosure)
        if matches
        else []
    )
    sentences += _describe_term_verification(ranking_row or {})
    if ranking_row is None or "move" not in run.score_factors:
        return sentences
    factors = run.score_factors.filter(pl.col("word") == ranking_row["word"]).row(0, named=True)
    if factors["move"] <= 0:
        return [*sentences, "Its contexts move no more than they do when period labels are permuted across documents."]
    lower_move_fraction = (run.score_factors["move"] < factors["move"]).mean()
    sentences.append(
        "Beyond shared drift and noise, its contexts move more than those of "
        f"{min(lower_move_fraction, 0.99):.0%} of the terms."
    )
    dominant_neighbour = factors.get("driver")
    factors["driver_suffix"] = (
        f', "{dominant_neighbour}"' if dominant_neighbour and disclosure.allows_word(dominant_neighbour) else ""
    )
    for factor_name, (raised_text, lowered_template) in _FACTOR_DESCRIPTIONS.items():
        if factors.get(factor_name, 1) >= _MIN_REPORTED_FACTOR:
            sentences.append(f"Raised {factors[factor_name]:.1f} times: {raised_text}.")
        elif factors.get(factor_name, 1) <= 1 / _MIN_REPORTED_FACTOR:
            reason = lowered_template.format(
                **factors, kind_name=run.get_lexical_kind(ranking_row["word"]) or ranking_row["kind"]
            )
            sentences.append(f"Lowered to {factors[factor_name]:.0%}: {reason}.")
    return sentences


def describe_verification(run: RunResults) -> list[str]:
    """Describe how many terms and uses were verified, and by which encoder. The list is empty if none were."""
    if "uses_read" not in run.ranking or not (stored := run.sense_source.stored):
        return []
    model, use_counts = run.settings.encoder.model, run.ranking["uses_read"].drop_nulls()
    encoder_name = "sense encoder" if stored.model_key else "screening's encoder"
    encoder_name += f" ({PureWindowsPath(model).name})" if model and stored.model_key else ""
    sentences = [] if stored.fitness is None else [describe_fitness(stored.fitness, stored.weight)]
    term_count = f"{len(use_counts):,} ranked term{'s' * (len(use_counts) != 1)}"
    effect = " The score combines the shift of those uses with the screening's." if stored.weight else ""
    return [*sentences, f"The {encoder_name} read {use_counts.sum():,} uses of {term_count}.{effect}"]


def _describe_term_verification(ranking_row: dict[str, Any]) -> list[str]:
    if "sense_change" not in ranking_row:
        return []
    if ranking_row["sense_change"] is None:
        return ["It was not verified, so its rank is the screening's estimate."]
    sentence = (
        f"Verification read {ranking_row['uses_read']:,} of its uses, "
        f"and found a change of {ranking_row['sense_change']:.2f}"
    )
    has_moved = ranking_row["first_rank"] != ranking_row["rank"]
    return [f"{sentence}, which moved it from rank {ranking_row['first_rank']:,}." if has_moved else f"{sentence}."]


def _list_prefix_matches(run: RunResults, matches: SearchMatches, disclosure: Disclosure) -> list[str]:
    corpus = run.material.corpus
    if matches.lengths.max() > 1 or not is_prefix(corpus, matches.term):
        return []
    word_ids, counts = np.unique(corpus.surface_corpus.tokens[matches.positions], return_counts=True)
    word_counts = (
        (corpus.surface_corpus.words[word_ids[index]], counts[index]) for index in np.argsort(-counts, kind="stable")
    )
    examples = [f'"{word}" ({count:,})' for word, count in word_counts if disclosure.allows_word(word)][
        :_MAX_PREFIX_MATCHES
    ]
    summary = f"It matches {len(counts):,} word{'s' * (len(counts) > 1)}"
    return [f"{summary}, most often {', '.join(examples)}." if examples else f"{summary}."]


def _describe_excluded_uses(run: RunResults, matches: SearchMatches, disclosure: Disclosure) -> list[str]:
    """Describe the matches that the ranking counts as part of longer phrases, as names or as duplicates."""
    corpus, classes = run.material.corpus, classify_matches(run, matches.term)
    is_in_phrase = classes == MATCH_CLASSES.index("in_phrases")
    term_ids, counts = np.unique(get_term_ids(corpus, matches.positions[is_in_phrase]), return_counts=True)
    phrase_counts = ((corpus.words[term_ids[index]], counts[index]) for index in np.argsort(-counts, kind="stable"))
    items = [
        f'"{phrase}" ({count:,})'
        for phrase, count in phrase_counts
        if count >= _MIN_PHRASE_SHARE * len(classes) and disclosure.allows_word(phrase)
    ][:_MAX_LISTED_PHRASES]
    class_counts = {name: (classes == MATCH_CLASSES.index(name)).sum() for name in ("names", "duplicates")}
    items += [f"{name} ({count:,})" for name, count in class_counts.items() if count]
    return [f"Of its {len(classes):,} matches in the text, the ranking counts apart {', '.join(items)}."] * bool(items)
