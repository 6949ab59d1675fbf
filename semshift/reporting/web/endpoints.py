"""The JSON endpoints of `semshift serve`. Each takes the query parameters, and raises `SemshiftError` on bad input."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from typing import Any

import polars as pl
from starlette.datastructures import QueryParams

from semshift.analysis.evidence import Explainer
from semshift.analysis.excerpts import extract_excerpt
from semshift.analysis.group_series import build_group_series
from semshift.analysis.user_senses import format_senses_file
from semshift.corpus.disclosure import Disclosure
from semshift.errors import SemshiftError, require
from semshift.reporting.run import Run
from semshift.reporting.web.concordance_pages import ConcordancePager, Selection
from semshift.reporting.web.page_data import build_term_data

type Handler = Callable[[QueryParams], dict[str, Any]]


class Endpoints:
    """The handlers for one run.

    Args:
        run: The run to query.
        disclosure: The filter on the words in lists that the user did not ask for by name.

    Attributes:
        queries: The handlers that only read, by endpoint.
        commands: The handlers that change the run directory, by endpoint.
    """

    def __init__(self, run: Run, disclosure: Disclosure) -> None:
        self.run, self.disclosure, self.pager = run, disclosure, ConcordancePager(run)
        self.queries: dict[str, Handler] = {
            "term": self.get_term,
            "uses": self.get_uses,
            "document": self.get_document,
            "groups": self.get_groups,
            "measure": self.get_measure,
            "replacements": self.get_replacements,
            "senses-file": self.get_senses_file,
        }
        self.commands: dict[str, Handler] = {"edit": self.apply_edit, "undo": self.undo_edit}

    def get_term(self, query: QueryParams) -> dict[str, Any]:
        run = self.run
        evidence = Explainer(run).explain_terms([_get_text(query, "term")], run.settings.report.quotes)[0]
        edits = run.edit_senses(evidence.word).list_edits() if evidence.senses else []
        return build_term_data(run, evidence) | {"edits": edits}

    def get_uses(self, query: QueryParams) -> dict[str, Any]:
        self._require_quotes()
        run, periods = self.run, range(len(self.run.periods))
        if first_period := query.get("period"):
            last_period = query.get("to") or first_period
            periods = range(run.get_period_index(first_period), run.get_period_index(last_period) + 1)
            require(periods, f"to={last_period} in the address is before period={first_period}.")
        sense = _get_integer(query, "sense", 1) if query.get("sense") else None
        selection = Selection(_get_text(query, "term"), periods, sense, query.get("scope") or "counted")
        return self.pager.build_page(selection, _get_integer(query, "page", 1), query.get("by") or None)

    def get_document(self, query: QueryParams) -> dict[str, Any]:
        self._require_quotes()
        matches, position = self.run.find_matches(_get_text(query, "term")), _get_integer(query, "position")
        lengths = matches.lengths[matches.positions == position]
        require(len(lengths), f"{matches.term!r} has no use at position {position}.")
        return asdict(
            extract_excerpt(self.run.material.corpus, position, int(lengths[0]), _get_integer(query, "reach"))
        )

    def get_groups(self, query: QueryParams) -> dict[str, Any]:
        term, column = _get_text(query, "term"), _get_text(query, "by")
        change_point = self.run.get_period_index(query["change_period"]) if query.get("change_period") else None
        return build_group_series(self.run, term, column, query.getlist("group"), change_point)

    def get_measure(self, query: QueryParams) -> dict[str, Any]:
        run, term, by = self.run, _get_text(query, "term"), query.get("by") or None
        match _get_text(query, "measure"):
            case "frequency":
                table = run.get_frequencies(term, by)
            case "breadth":
                table = run.get_breadth(term, by)
            case "axis":
                table = run.project_axis(term, query.getlist("negative"), query.getlist("positive"), by)
            case "regression":
                table = run.regress_embeddings(term, query.getlist("covariate"), query.get("unit") or None)
            case "attestations":
                self._require_quotes()
                table = run.find_attestations(term)
            case "dictionary":
                # The default dictionary would be downloaded, and a page view must make no external request.
                require(run.settings.senses.dictionary, "The run has no dictionary. Set senses.dictionary.")
                table = run.match_dictionary(terms=term)
            case measure:
                raise SemshiftError(f"measure={measure} in the address is not a measure.")
        return _serialize_table(table)

    def get_replacements(self, query: QueryParams) -> dict[str, Any]:
        return self._replacements

    @cached_property
    def _replacements(self) -> dict[str, Any]:
        table = self.run.find_replacements()
        is_allowed = [all(map(self.disclosure.allows_word, pair)) for pair in table["old_term", "new_term"].rows()]
        return _serialize_table(table.filter(pl.Series(is_allowed, dtype=pl.Boolean)))

    def get_senses_file(self, query: QueryParams) -> dict[str, Any]:
        self._require_quotes()
        return {"text": format_senses_file(self.run, [_get_text(query, "term")])}

    def apply_edit(self, query: QueryParams) -> dict[str, Any]:
        try:
            edit = json.loads(_get_text(query, "edit"))
        except json.JSONDecodeError:
            raise SemshiftError(f"edit={query['edit']} in the address is not JSON.") from None
        self.run.edit_senses(self._get_spelling(query)).apply_edit(edit)
        return self.get_term(query)

    def undo_edit(self, query: QueryParams) -> dict[str, Any]:
        self.run.edit_senses(self._get_spelling(query)).undo_edit()
        return self.get_term(query)

    def _get_spelling(self, query: QueryParams) -> str:
        return self.run.find_matches(_get_text(query, "term")).term

    def _require_quotes(self) -> None:
        require(self.run.settings.report.quotes, "Sentences are left out (report.quotes=false).")


def _serialize_table(table: pl.DataFrame) -> dict[str, Any]:
    """JSON has no NaN or infinity, so those become null."""
    floats = pl.col(pl.Float32, pl.Float64)
    return {"rows": table.with_columns(pl.when(floats.is_finite()).then(floats)).to_dicts()}


def _get_text(query: QueryParams, name: str) -> str:
    require(query.get(name), f"The address gives no {name}.")
    return query[name]


def _get_integer(query: QueryParams, name: str, min_value: int = 0) -> int:
    text = _get_text(query, name)
    is_integer = text.isdecimal() and len(text) < 13
    require(
        is_integer and int(text) >= min_value,
        f"{name}={text} in the address must be an integer of at least {min_value}.",
    )
    return int(text)
