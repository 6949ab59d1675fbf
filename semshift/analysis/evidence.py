"""The evidence for a term: its senses, time series, neighbours and quotations."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.explanation_text import (
    describe_change,
    describe_score_factors,
    format_ranked_headline,
    format_unranked_headline,
)
from semshift.analysis.match_classes import count_match_classes
from semshift.analysis.neighbours import Neighbourhood, find_neighbourhoods
from semshift.analysis.pooled_shares import PooledShares, estimate_pooled_shares
from semshift.analysis.results import RunResults
from semshift.corpus.disclosure import UNRESTRICTED, Disclosure
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.senses.edit_log import EditLog
from semshift.senses.quotes import Quote
from semshift.senses.reading import Sense, TermSenses
from semshift.senses.summary import CHANGE_SCHEMA, SHARE_COLUMNS, summarize_change

CONTEXT_WORD_COUNT = 10


@dataclass
class Passages:
    """The contrast between a term's contexts before and after its change point.

    Attributes:
        gained: The context words that are distinctive of the later uses.
        lost: The context words that are distinctive of the earlier uses.
        before: Typical sentences from the earlier periods.
        after: Typical sentences from the periods of the new use.
    """

    gained: list[str]
    lost: list[str]
    before: list[Quote]
    after: list[Quote]


@dataclass
class Evidence:
    """The evidence for one term's change, as `Run.explain` returns it.

    Attributes:
        word: The term, in the run's spelling.
        ranking: The term's row of the ranking, or None if it is not ranked. Its shares and dates are those of the
            term's sense table, also where the run stored none.
        reason: Why the term is not ranked, as in `unranked.csv`, or None if it is ranked.
        before: The labels of the periods before the change point.
        after: The labels of the periods of the new use, or of all periods if the term has no change point.
        history: One dict for each period, with `period`, `span` and `change`, and for text input `count` and
            `per_million`.
        neighbours: The term's nearest neighbours, by period and on each side of the change point.
        headline: A summary of the term's rank and change, or of why it is not ranked.
        score_steps: Sentences that describe what raised or lowered the score.
        senses: The term's senses. Empty if the run has no counted occurrences of the term.
        passages: The context words and sentences on each side, or None if there are no senses.
        summary: `headline` without a ranked term's statistics and confounder.
        change: The ranking's columns of shares and dates, and `have_shares_moved` (whether the senses' shares differ
            significantly). None if the term's change is not significant.
        counts: The number of matches of each class: `standalone`, `in_phrases`, `names` and `duplicates`. The first two
            are the uses from which senses are estimated.
        pooled_shares: The senses' shares, with thin periods pooled, or None if there are no senses.
    """

    word: str
    ranking: dict[str, Any] | None
    reason: str | None
    before: list[str]
    after: list[str]
    history: list[dict[str, Any]]
    neighbours: Neighbourhood
    headline: str
    score_steps: list[str]
    senses: list[Sense] = field(default_factory=list)
    passages: Passages | None = None
    summary: str = ""
    change: dict[str, Any] | None = None
    counts: dict[str, int] = field(default_factory=dict)
    pooled_shares: PooledShares | None = None


@dataclass
class _TermRecord:
    """A term's senses, and the figures that derive from them. `Evidence` describes `ranking` and `change`."""

    word: str
    senses: TermSenses | None
    ranking: dict[str, Any] | None
    change: dict[str, Any] | None
    segment: np.ndarray | None


def get_change_segment(run: RunResults, term: str) -> np.ndarray | None:
    """Return the half-open range of the periods of a term's new use, from its `change_period`. None if unranked."""
    if run.get_screening_segment(term) is None:
        return None
    return _build_segment(run, term, run.ranking.filter(word=term)["change_period"][0])


def _build_segment(run: RunResults, term: str, change_period: str) -> np.ndarray:
    start, screening_segment = run.periods.index(change_period), run.get_screening_segment(term)
    is_bounded = screening_segment is not None and start < screening_segment[1]
    return np.array([start, screening_segment[1] if screening_segment is not None and is_bounded else len(run.periods)])


def _has_user_senses(run: RunResults, word: str) -> bool:
    log = EditLog(run.directory)
    edits = log.read_edits(run.get_unedited_senses(word)) if word in log.entries else []
    return word in run.sense_source.user_terms or any(edit["action"] != "rename" for edit in edits)


def _load_term_record(run: RunResults, word: str) -> _TermRecord:
    term_senses = run.get_term_senses(word) if run.corpus and run.find_matches(word).is_counted.any() else None
    ranking_row = next(iter(run.ranking.filter(pl.col("word") == word).to_dicts()), None)
    sense_change = term_senses.change if term_senses else None
    row: dict[str, Any] = dict.fromkeys(CHANGE_SCHEMA) | (ranking_row or {})
    has_moved = sense_change is not None and sense_change.p_value <= SIGNIFICANCE_LEVEL
    if term_senses:
        # The screening's shares would contradict the table, whose own are reported if they moved or were stored.
        figures = summarize_change(sense_change, run.periods) if has_moved or row["earlier_share"] is not None else {}
        is_redated = figures.get("change_period", row["change_period"]) != row["change_period"]
        row |= dict.fromkeys(CHANGE_SCHEMA if is_redated else (*SHARE_COLUMNS, "earlier_share")) | figures
    is_significant = ranking_row is not None and (ranking_row["q_value"] or 0) <= SIGNIFICANCE_LEVEL
    if has_moved and not is_significant:
        # The ranking's q-value tests neither an unranked term, nor the senses that the user defined.
        is_significant = ranking_row is None or _has_user_senses(run, word)
    return _TermRecord(
        word,
        term_senses,
        row if ranking_row else None,
        {name: row[name] for name in CHANGE_SCHEMA} | {"have_shares_moved": has_moved} if is_significant else None,
        _build_segment(run, word, row["change_period"]) if ranking_row or is_significant else None,
    )


class Explainer:
    """A builder of `Evidence` for the terms of one run.

    Outside quotations, the evidence names only the term itself and the words that `disclosure` allows.
    """

    def __init__(self, run: RunResults, disclosure: Disclosure = UNRESTRICTED) -> None:
        self.run, self.disclosure = run, disclosure

    def explain_terms(self, terms: list[str], include_quotes: bool = True) -> list[Evidence]:
        """Collect the evidence for each term.

        Args:
            terms: The terms to explain. For text input, any word or phrase of the corpus is accepted.
            include_quotes: Whether to include sentences from the corpus.

        Returns:
            The evidence for each term, in the order of `terms`.
        """
        run, trajectories = self.run, self.run.aligned_trajectories
        words = [
            run.find_matches(term).term if run.corpus else trajectories.words[run.get_row_index(term)] for term in terms
        ]
        row_indices = np.array([trajectories.index.get(word, -1) for word in words], int)
        records = [_load_term_record(run, word) for word in words]
        segments = [record.segment for record in records]
        segment_array = np.array([(0, 0) if segment is None else segment for segment in segments], int).reshape(-1, 2)
        segment_starts, segment_ends = segment_array.T[..., None]
        period_indices = np.arange(len(run.periods))
        side_masks = np.stack(
            [
                period_indices < segment_starts,
                (segment_starts <= period_indices) & ((period_indices < segment_ends) | (segment_ends == 0)),
            ],
            1,
        )
        # With data=usages, the corpus is too small for period vectors to be meaningful.
        has_vectors_mask = (row_indices >= 0) & (not run.settings.data.kind.has_provided_uses)
        neighbourhoods = iter(
            find_neighbourhoods(
                trajectories, row_indices[has_vectors_mask], side_masks[has_vectors_mask], self.disclosure
            )
        )
        return [
            self._build_evidence(
                record,
                row_index,
                term_side_masks,
                next(neighbourhoods) if has_vectors else Neighbourhood({}, [], []),
                include_quotes,
            )
            for record, row_index, term_side_masks, has_vectors in zip(
                records, row_indices, side_masks, has_vectors_mask, strict=True
            )
        ]

    def _build_evidence(
        self,
        record: _TermRecord,
        row_index: int,
        side_masks: np.ndarray,
        neighbourhood: Neighbourhood,
        include_quotes: bool,
    ) -> Evidence:
        run, word, ranking_row, term_senses = self.run, record.word, record.ranking, record.senses
        reason = (
            None if ranking_row else next(iter(run.unranked.filter(pl.col("word") == word)["reason"]), "not a term")
        )
        earlier_periods, later_periods = (np.array(run.periods)[side_mask].tolist() for side_mask in side_masks)
        matches = run.find_matches(word) if run.corpus else None
        period_counts = np.bincount(
            term_senses.population.periods if term_senses else np.zeros(0, int), minlength=len(run.periods)
        )
        summary = describe_change(run, record.change, later_periods[-1], ranking_row)
        if ranking_row:
            headline = format_ranked_headline(ranking_row, summary, run.settings.score.most_permutations)
        else:
            headline = format_unranked_headline(
                run, word, period_counts if run.corpus else run.trajectories.mask[row_index]
            )
            summary = headline = f"{headline} {summary}" if record.change else headline
        history, score_steps = (
            self._build_history(row_index, period_counts),
            describe_score_factors(run, ranking_row, matches, self.disclosure),
        )
        evidence = Evidence(
            word, ranking_row, reason, earlier_periods, later_periods, history, neighbourhood, headline, score_steps
        )
        evidence.summary = summary
        evidence.change, evidence.counts = record.change, count_match_classes(run, word) if matches else {}
        if term_senses:
            evidence.senses = term_senses.describe(include_quotes, self.disclosure)
            if not record.change:
                evidence.senses = [replace(sense, first_seen=None, fades=None) for sense in evidence.senses]
            change_point = run.periods.index(record.change["change_period"]) if record.change else None
            evidence.pooled_shares = estimate_pooled_shares(run, term_senses, change_point)
            evidence.passages = _build_passages(term_senses, side_masks, include_quotes, self.disclosure)
        return evidence

    def _build_history(self, row_index: int, period_counts: np.ndarray) -> list[dict[str, Any]]:
        run, history = self.run, []
        curve = run.change_arrays["curves"][row_index] if row_index >= 0 else np.full(len(period_counts), np.nan)
        for period_summary, span, change, count in zip(
            run.metrics["periods"], run.period_spans, curve.tolist(), period_counts.tolist(), strict=True
        ):
            history.append(
                {
                    "period": period_summary["period"],
                    "span": span,
                    "change": None if np.isnan(change) else round(change, 4),
                }
            )
            if run.corpus:
                history[-1] |= {"count": count, "per_million": round(1e6 * count / period_summary["tokens"], 2)}
        return history


def _build_passages(
    term_senses: TermSenses, side_masks: np.ndarray, include_quotes: bool, disclosure: Disclosure
) -> Passages:
    is_early, is_late = side_masks[:, term_senses.table.uses.periods]
    gained_words, lost_words = (
        [
            word
            for word, _ in term_senses.context_words.rank_collocates(
                target_mask, reference_mask, CONTEXT_WORD_COUNT, disclosure
            )
        ]
        if is_early.any()
        else []
        for target_mask, reference_mask in ((is_late, is_early), (is_early, is_late))
    )
    return Passages(
        gained_words,
        lost_words,
        *(term_senses.select_quotes(side_mask) if include_quotes else [] for side_mask in (is_early, is_late)),
    )
