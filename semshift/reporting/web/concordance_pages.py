"""Pages of a term's concordance. Uses are classified only as far as a page needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semshift.analysis.concordance import argsort_by_date
from semshift.analysis.match_classes import MATCH_CLASSES, classify_matches
from semshift.analysis.pooled_shares import estimate_binned_shares
from semshift.analysis.results import RunResults
from semshift.corpus.groups import get_metadata_column
from semshift.errors import require
from semshift.senses.quotes import extract_context
from semshift.uses.sampling import build_uses_from_matches

USES_PER_PAGE = 25
SCOPES = "counted", "sampled", "uncertain", *MATCH_CLASSES, "all"
_CLASSIFIED_USES_PER_REQUEST = 250
_MAX_CONTEXT_LENGTH = 120  # characters on each side of a use
_UNCLASSIFIED, _NOT_COUNTED = -1, 0


@dataclass
class Selection:
    """A filter on a term's matches.

    Attributes:
        term: A word, a phrase or a search pattern.
        periods: The indices of the selected periods.
        sense: The number of the selected sense, or None for any.
        scope: `counted` for the population, `sampled` for the sense table, `uncertain` for the sense table with the
            lowest probabilities first, one of `MATCH_CLASSES`, or `all`.
    """

    term: str
    periods: range
    sense: int | None
    scope: str


class _MatchIndex:
    """One term's matches, with the senses that are known so far. Each array has one entry for each match."""

    def __init__(self, run: RunResults, term: str) -> None:
        corpus, self.matches = run.material.corpus, run.find_matches(term)
        self.term_senses = run.get_term_senses(self.matches.term) if self.matches.is_counted.any() else None
        self.documents = corpus.sentence_documents[self.matches.sentence_indices]
        self.periods, self.order = (
            corpus.periods.document_periods[self.documents],
            argsort_by_date(corpus, self.documents),
        )
        self.classes = classify_matches(run, term)
        self.senses = np.where(self.matches.is_counted, _UNCLASSIFIED, _NOT_COUNTED)
        self.probabilities = np.full(len(self.senses), np.nan)
        if self.term_senses:
            table = self.term_senses.table
            if table.sense_count == 1:
                self.senses[self.matches.is_counted] = 1
            indices = np.searchsorted(self.matches.positions, table.uses.positions)
            self.senses[indices], self.probabilities[indices] = table.senses + 1, table.probabilities

    def get_scope_mask(self, scope: str) -> np.ndarray:
        if scope in MATCH_CLASSES:
            return self.classes == MATCH_CLASSES.index(scope)
        if scope in ("sampled", "uncertain"):
            return ~np.isnan(self.probabilities)
        return self.matches.is_counted | (scope == "all")

    def assign_senses(self, indices: np.ndarray) -> None:
        """Classify the matches at `indices` whose sense is unknown."""
        indices = indices[self.senses[indices] == _UNCLASSIFIED]
        if self.term_senses and len(indices):
            uses = build_uses_from_matches(self.term_senses.material.design, self.matches, indices)
            self.senses[np.searchsorted(self.matches.positions, uses.positions)] = self.term_senses.classify(uses) + 1


class ConcordancePager:
    """Builds the pages of a run's concordances, and caches the senses of the last term."""

    def __init__(self, run: RunResults) -> None:
        self.run = run
        self._index: _MatchIndex | None = None

    def _get_index(self, term: str) -> _MatchIndex:
        index, term = self._index, self.run.find_matches(term).term
        if (
            not index
            or index.matches.term != term
            or (index.term_senses and index.term_senses is not self.run.get_term_senses(term))
        ):
            index = self._index = _MatchIndex(self.run, term)
        return index

    def build_page(self, selection: Selection, page_number: int, group_column: str | None) -> dict[str, Any]:
        """Build one page of the selected matches, in date order.

        One call classifies a limited number of uses. If they do not fill the page, the result has `progress`, and the
        caller repeats the call.

        Returns:
            `uses` (the lines), `first` (the number of the first line), `has_more`, `total` (None while some senses are
            unknown), `scope_counts` (the matches of each scope in the selected periods), `estimate` (the selected
            sense's share of those periods) and `progress` (the numbers of classified and of candidate uses).
        """
        require(selection.scope in SCOPES, f"scope={selection.scope} must be one of {', '.join(SCOPES)}.")
        index, offset = self._get_index(selection.term), USES_PER_PAGE * (page_number - 1)
        is_in_periods = (selection.periods.start <= index.periods) & (index.periods < selection.periods.stop)
        indices = index.order[(is_in_periods & index.get_scope_mask(selection.scope))[index.order]]
        if selection.scope == "uncertain":
            indices = indices[np.argsort(index.probabilities[indices], kind="stable")]
        candidate_count = classified_count = len(indices)
        estimate = None
        if selection.sense is not None:
            estimate = self._estimate_share(index, selection.periods, selection.sense)
            indices, classified_count = _filter_by_sense(index, indices, selection.sense, offset + USES_PER_PAGE + 1)
        has_more, is_complete = len(indices) > offset + USES_PER_PAGE, classified_count == candidate_count
        page_indices = indices[offset : offset + USES_PER_PAGE]
        index.assign_senses(page_indices)
        return {
            "uses": self._build_lines(index, page_indices, group_column),
            "first": offset + 1,
            "has_more": has_more,
            "total": len(indices) if is_complete else None,
            "scope_counts": {scope: int((is_in_periods & index.get_scope_mask(scope)).sum()) for scope in SCOPES},
            "estimate": estimate,
            "progress": None if has_more or is_complete else [classified_count, candidate_count],
        }

    def _estimate_share(self, index: _MatchIndex, periods: range, sense: int) -> dict[str, Any]:
        term_senses = index.term_senses
        sense_count = term_senses.table.sense_count if term_senses else 0
        require(sense <= sense_count, f"sense={sense} is out of range: {index.matches.term!r} has {sense_count}.")
        assert term_senses is not None
        edges = np.unique([0, periods.start, periods.stop, len(self.run.periods)])
        shares = estimate_binned_shares(self.run, term_senses.table, term_senses.population, edges)
        columns: dict[str, list[Any]] = {"uses": shares.uses, "sampled": shares.sampled, **shares.series[sense - 1]}
        return {name: values[int(periods.start > 0)] for name, values in columns.items()}

    def _build_lines(self, index: _MatchIndex, indices: np.ndarray, group_column: str | None) -> list[dict[str, Any]]:
        corpus, lines = self.run.material.corpus, []
        groups = get_metadata_column(self.run.material.columns, group_column) if group_column else None
        for match_index in indices.tolist():
            position, document_index = int(index.matches.positions[match_index]), int(index.documents[match_index])
            context = extract_context(corpus, position, int(index.matches.lengths[match_index]), _MAX_CONTEXT_LENGTH)
            document, date, _ = corpus.documents.row(document_index)
            probability = float(index.probabilities[match_index])
            lines.append(
                dict(zip(("left", "match", "right"), context, strict=True))
                | {
                    "position": position,
                    "document": document,
                    "date": date,
                    "group": None if groups is None else groups[document_index],
                    "class": MATCH_CLASSES[index.classes[match_index]],
                    "sense": int(index.senses[match_index]) or None,
                    "probability": None if np.isnan(probability) else probability,
                }
            )
        return lines


def _filter_by_sense(
    index: _MatchIndex, indices: np.ndarray, sense: int, required_count: int
) -> tuple[np.ndarray, int]:
    """Return the members of `sense` in the classified prefix of `indices`, and the length of that prefix.

    The prefix is extended by one batch if it has fewer than `required_count` members.
    """

    def filter_prefix() -> tuple[np.ndarray, int]:
        prefix_length = int(np.append(index.senses[indices] == _UNCLASSIFIED, True).argmax())
        return indices[:prefix_length][index.senses[indices[:prefix_length]] == sense], prefix_length

    if len(filter_prefix()[0]) < required_count:
        index.assign_senses(indices[index.senses[indices] == _UNCLASSIFIED][:_CLASSIFIED_USES_PER_REQUEST])
    return filter_prefix()
