"""The data that the page's scripts receive, as JSON-serialisable lists and dicts."""

from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.evidence import Evidence
from semshift.analysis.explanation_text import count_uses_around
from semshift.corpus.disclosure import Disclosure
from semshift.corpus.index import NUMBER_TERM
from semshift.reporting.plots.figures import compute_trajectory_points
from semshift.reporting.run import Run
from semshift.senses.reading import Sense

_MAX_SPARKLINE_POINTS, _MAX_LIFESPAN_ROWS = 40, 2000
_MAX_UNRANKED_WORDS = 100_000  # keeps the report small enough to send by email
_RANKING_COLUMNS = """rank word kind score count q_value new_share new_share_low new_share_high earlier_share
first_seen change_period change_earliest change_latest confounded_by"""


def build_page_data(run: Run, disclosure: Disclosure) -> dict[str, Any]:
    """Build the run-level data of the page, with only the words that `disclosure` allows."""
    unranked = disclosure.filter_table(run.unranked)
    unranked = unranked.sort("count", descending=True, nulls_last=True, maintain_order=True)
    return {
        "periods": run.periods,
        "dataset_title": run.settings.data.kind.title,
        "spans": run.period_spans,
        "is_dated": run.is_dated,
        "quotes": run.settings.report.quotes,
        "has_dictionary": bool(run.settings.senses.dictionary),
        "has_phrases": bool(run.corpus) and run.settings.terms.enabled,
        "min_uses": run.settings.score.min_uses,
        "permutation_count": run.settings.score.most_permutations,
        "curve_title": run.settings.scorer_class.curve_title,
        "sizes": run.metrics["periods"],
        "training": run.metrics["history"],
        "min_documents": disclosure.min_documents if disclosure.is_restricted else None,
        "ranked_count": len(run.ranking),
        "ranking": _serialize_ranking(run, disclosure),
        "lifespans": {event: _list_lifespans(run, unranked, event) for event in ("appears", "vanishes")},
        "new_words": _list_new_words(run, disclosure),
        "spellings": _list_spelling_variants(run, disclosure),
        **_serialize_unranked_words(run, unranked),
    }


def build_term_data(run: Run, evidence: Evidence) -> dict[str, Any]:
    """Convert one term's evidence to the data of its detail view."""
    passages = evidence.passages
    has_sides = len(evidence.senses) == 1 and bool(evidence.before)
    return {
        "word": evidence.word,
        "headline": evidence.summary,
        "score_steps": evidence.score_steps,
        "change": evidence.change,
        "counts": evidence.counts,
        "senses": [_serialize_sense(sense, has_quotes=not has_sides) for sense in evidence.senses],
        "shares": vars(evidence.pooled_shares) if evidence.pooled_shares else None,
        "side_quotes": {"before": list(map(vars, passages.before)), "after": list(map(vars, passages.after))}
        if passages and has_sides
        else None,
        "history": evidence.history,
        "before": evidence.before,
        "after": evidence.after,
        "neighbours": vars(evidence.neighbours),
        "gained": passages.gained if passages else [],
        "lost": passages.lost if passages else [],
        "path": compute_trajectory_points(run, [evidence]),
    }


def _serialize_sense(sense: Sense, has_quotes: bool) -> dict[str, Any]:
    """Omit `by_period`, because the page draws the pooled shares."""
    fields = {name: value for name, value in vars(sense).items() if name != "by_period"}
    return fields | {"quotes": list(map(vars, sense.quotes)) if has_quotes else []}


def _serialize_ranking(run: Run, disclosure: Disclosure) -> dict[str, list[Any]]:
    """Return the ranking by column, without absent or empty columns.

    Values are not rounded, because the page filters on them.
    """
    ranking, row_indices = run.ranking, run.trajectories.index
    column_names = [name for name in _RANKING_COLUMNS.split() if name in ranking.columns and ranking[name].count()]
    curves = run.change_arrays["curves"][[row_indices[word] for word in ranking["word"]]]
    table = ranking.select(column_names).with_columns(curve=pl.Series(_encode_sparklines(curves)))
    return disclosure.filter_table(table).to_dict(as_series=False)


def _encode_sparklines(curves: np.ndarray) -> list[str]:
    """Encode each point as a letter from a to z, on one scale for all words, and a missing point as a dot."""
    curves = curves[:, np.unique(np.linspace(0, curves.shape[1] - 1, _MAX_SPARKLINE_POINTS).round().astype(int))]
    low, high = np.nanquantile(curves, [0.01, 0.999])
    character_codes = np.where(
        np.isnan(curves), ord("."), ord("a") + np.clip(25 * (curves - low) / (high - low or 1), 0, 25)
    )
    return [row.tobytes().decode() for row in character_codes.astype(np.uint8)]


def _list_lifespans(run: Run, unranked: pl.DataFrame, event: str) -> list[list[Any]]:
    """List each word with the period in which it `appears` or `vanishes` and, for text, its uses before and since."""
    rows = unranked.filter(pl.col("reason").str.contains(event))["word", event].head(_MAX_LIFESPAN_ROWS).rows()
    return [[word, period, *(count_uses_around(run, word, period) if run.corpus else ())] for word, period in rows]


def _list_new_words(run: Run, disclosure: Disclosure) -> list[tuple[Any, ...]] | None:
    """List the terms that grew most, ranked or not. Return None unless the run has dated text."""
    if not (run.corpus and run.is_dated) or run.settings.data.kind.has_provided_uses:
        return None
    table = disclosure.filter_table(run.find_new_words()).head(_MAX_LIFESPAN_ROWS)
    return table.select("word", "change_period", "earlier_count", "count", "growth", "low", "high").rows()


def _serialize_unranked_words(run: Run, unranked: pl.DataFrame) -> dict[str, Any]:
    """Return the unranked words by column, so that a search can report why a word is not ranked.

    Periods are given as indices.
    """
    # A word that occurs only inside phrases has a null count but is not rare, so it is sorted first.
    included_words = unranked.sort(pl.col("count").is_not_null(), maintain_order=True).head(_MAX_UNRANKED_WORDS)
    omitted_words = unranked.join(included_words, "word", "anti")
    reasons = included_words["reason"].unique(maintain_order=True).to_list()
    columns = {
        "word": included_words["word"].to_list(),
        "reason": [reasons.index(reason) for reason in included_words["reason"]],
    }
    period_indices = {period: period_index for period_index, period in enumerate(run.periods)}
    # -1 marks a missing period, and is shorter than null in JSON.
    columns |= {
        event: [period_indices.get(period, -1) for period in included_words[event]] for event in ("appears", "vanishes")
    }
    if corpus := run.corpus:
        is_attested = corpus.period_counts[[corpus.word_ids.get(word, 0) for word in columns["word"]]] > 0
        first_periods, last_periods = is_attested.argmax(1), len(period_indices) - 1 - is_attested[:, ::-1].argmax(1)
        columns |= {
            "count": included_words["count"].to_list(),
            "first": first_periods.tolist(),
            "last": last_periods.tolist(),
        }
    return {"unranked": columns, "reasons": reasons, "unlisted_uses": omitted_words["count"].max()}


def _list_spelling_variants(run: Run, disclosure: Disclosure) -> list[tuple[str, str]]:
    """List the surface words that are counted as another term, such as old spellings and inflected forms."""
    if not (corpus := run.corpus):
        return []
    surface_corpus = corpus.surface_corpus
    word_ids = np.flatnonzero(corpus.unigram_term_ids >= 0)[:_MAX_UNRANKED_WORDS]
    pairs = (
        (surface_corpus.words[word_id], corpus.words[term_id])
        for word_id, term_id in zip(word_ids, corpus.unigram_term_ids[word_ids], strict=True)
    )
    variants = [(word, term) for word, term in pairs if term != NUMBER_TERM and word != term.lower()]
    return [pair for pair in variants if all(map(disclosure.allows_word, pair))]
