"""Describes a term's senses from its sense table: their labels, shares, dates and quotations."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten
from typing import Any

import numpy as np

from semshift.corpus.disclosure import UNRESTRICTED, Disclosure
from semshift.scoring.material import Material
from semshift.senses.change import SenseChange
from semshift.senses.collocates import ContextWords
from semshift.senses.quotes import Quote, select_quotes
from semshift.senses.settings import SenseSettings
from semshift.senses.shares import Shares, estimate_shares, find_first_period
from semshift.senses.table import SenseTable, compute_sample_weights
from semshift.uses.sampling import Uses

COLLOCATE_COUNT, LABEL_WORD_COUNT = 8, 3
_MAX_DEFINITION_LENGTH = 90  # characters in a label


@dataclass
class Sense:
    """One sense of a term.

    Attributes:
        number: The sense's number, from 1. Earlier senses come first.
        label: Its `name`, or else its most distinctive context words, after its `definition` if it has one.
        neighbours: Its distinctive context words, each with the number of sampled uses that have it.
        uses: The estimated number of its occurrences.
        share: Its proportion of the term's occurrences.
        by_period: One dict for each period, with `period`, `uses`, `count`, `share`, `low` and `high`.
        first_seen: The first period in which it is clearly attested, or None if it was there from the start.
        fades: The last such period, if it is nearly absent afterwards.
        notes: Messages if most of it comes from one phrase, document or source.
        quotes: Typical sentences.
        gained: Whether it is part of the term's new use.
        name: The name that the user gave it, if any.
        definition: The user's definition, or the matching one of `senses.dictionary`.
    """

    number: int
    label: str
    neighbours: list[tuple[str, int]]
    uses: int
    share: float
    by_period: list[dict[str, Any]]
    first_seen: str | None
    fades: str | None
    notes: list[str]
    quotes: list[Quote]
    gained: bool = False
    name: str | None = None
    definition: str | None = None


@dataclass
class TermSenses:
    """A term's sense table, with what is needed to describe it.

    Attributes:
        material: The run's data.
        term: The term, in the run's spelling.
        population: All of its occurrences outside duplicates and names.
        table: A sample of `population`, with its senses.
        change: The change of the senses' shares, or None if there is one sense or no possible change point.
        embed: Encodes any of the term's uses in the space of the table's centroids.
        settings: The options of `senses`.
    """

    material: Material
    term: str
    population: Uses
    table: SenseTable
    change: SenseChange | None
    embed: Callable[[Uses], np.ndarray]
    settings: SenseSettings

    def classify(self, uses: Uses) -> np.ndarray:
        """Return the sense index of each use. One in the table has the table's, and needs no encoder."""
        table = self.table
        rows, is_missing = table.find_rows(uses)
        senses = table.senses[rows]
        if table.sense_count > 1 and is_missing.any():
            senses[is_missing] = table.clusters.assign(uses[is_missing], self.embed(uses[is_missing]))[0]
        return senses

    @cached_property
    def context_words(self) -> ContextWords:
        material = self.material
        window, common = material.encoder_settings.window, material.score_settings.common
        return ContextWords(material.corpus, self.table.uses, window, common)

    def build_period_rows(self, is_selected_unit: np.ndarray | None = None) -> list[list[dict[str, Any]]]:
        """Return each sense's `by_period`, among the selected units or all of them."""
        table, population = self.table, self.population
        if is_selected_unit is not None:
            table, population = (
                table.select_rows(is_selected_unit[table.uses.units]),
                population[is_selected_unit[population.units]],
            )
            table = replace(table, weights=compute_sample_weights(table.uses, population))
        return self._format_period_rows(estimate_shares(self.material, table, self.settings), population)

    def _format_period_rows(self, shares: Shares, population: Uses) -> list[list[dict[str, Any]]]:
        periods = self.material.trajectories.periods
        totals = np.bincount(population.periods, minlength=len(periods))
        if len(shares.share) == 1:  # The share is known even in a period without sampled uses.
            share = np.where(totals > 0, 1.0, np.nan)[None]
            shares = shares._replace(share=share, low=share, high=share)
        # Rounding the cumulative sums makes the senses add up to each period's total.
        uses = np.diff(np.round(np.nan_to_num(shares.share).cumsum(0) * totals), axis=0, prepend=0).astype(int)
        estimates = {name: getattr(shares, name).round(4).tolist() for name in ("share", "low", "high")}
        return [
            [
                {"period": period, "uses": int(uses[sense, index]), "count": int(shares.count[sense, index])}
                | {name: None if np.isnan(x := values[sense][index]) else x for name, values in estimates.items()}
                for index, period in enumerate(periods)
            ]
            for sense in range(len(uses))
        ]

    def select_quotes(self, is_member: np.ndarray) -> list[Quote]:
        """Return typical sentences of the table's rows that `is_member` selects."""
        table, adjacent_ids = self.table.select_rows(is_member), self.context_words.adjacent_ids[is_member]
        return select_quotes(
            self.material.corpus, table.uses, table.encodings.embeddings, adjacent_ids, table.probabilities
        )

    def describe(self, include_quotes: bool = True, disclosure: Disclosure = UNRESTRICTED) -> list[Sense]:
        """Describe each sense. Outside quotations, only the words that `disclosure` allows are named."""
        table, periods, senses = self.table, self.material.trajectories.periods, []
        shares = estimate_shares(self.material, table, self.settings)
        for index, rows in enumerate(self._format_period_rows(shares, self.population)):
            is_member = table.senses == index
            collocates = self.context_words.rank_collocates(is_member, ~is_member, COLLOCATE_COUNT, disclosure)
            bounds = (find_first_period(shares, index, self.settings, reverse) for reverse in (False, True))
            first_seen, fades = (None if period is None else periods[period] for period in bounds)
            share = float(np.average(is_member, weights=table.weights))
            name, definition = table.clusters.labels[index]
            words = ", ".join(word for word, _ in collocates[:LABEL_WORD_COUNT]) or "no distinctive neighbours"
            senses.append(
                Sense(
                    number=index + 1,
                    label=name or (f"{shorten(definition, _MAX_DEFINITION_LENGTH)} ({words})" if definition else words),
                    neighbours=collocates,
                    uses=round(share * len(self.population)),
                    share=share,
                    by_period=rows,
                    first_seen=first_seen,
                    fades=fades,
                    notes=self._build_notes(is_member, disclosure),
                    quotes=self.select_quotes(is_member) if include_quotes else [],
                    gained=self.change is not None and bool(self.change.is_gained[index]),
                    name=name,
                    definition=definition,
                )
            )
        return senses

    def _build_notes(self, is_member: np.ndarray, disclosure: Disclosure) -> list[str]:
        """Report a sense that is mostly one phrase, one document or one source."""
        corpus, threshold, uses = self.material.corpus, self.settings.dominant, self.table.uses[is_member]
        if len(uses) < self.settings.least_uses:
            return []
        phrase, phrase_share = self.context_words.find_dominant_phrase(is_member, self.term, disclosure)
        notes = [f'{phrase_share:.0%} of these uses are one phrase, "{phrase}".'] if phrase_share >= threshold else []
        documents = corpus.sentence_documents[uses.sentences]
        document_shares = np.bincount(documents) / len(uses)
        if document_shares.max() >= threshold:
            suffix = "" if disclosure.is_restricted else f", {corpus.documents['id'][int(document_shares.argmax())]}"
            return [*notes, f"{document_shares.max():.0%} of these uses are in one document{suffix}."]
        # The column with the most groups comes first, because coarser ones would repeat it.
        for column, groups in sorted(self.material.groupings.items(), key=lambda item: -len(item[1].names)):
            counts = np.bincount(groups.document_group_indices[documents] + 1, minlength=len(groups.names) + 1)[1:]
            group, share = counts.argmax(), counts.max() / len(uses)
            if share >= max(threshold, 2 * groups.token_shares[group, uses.periods].mean()):
                is_named = disclosure.allows_group(groups.document_group_indices == group)
                source = f"{column}: {groups.names[group]}" if is_named else column
                return [*notes, f"{share:.0%} of these uses are from one source ({source})."]
        return notes
