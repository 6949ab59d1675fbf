"""Matches a term's senses to the definitions of a dictionary."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semshift.embeddings.trajectories import unit
from semshift.errors import require
from semshift.senses.dictionaries import Dictionary
from semshift.senses.settings import SenseSettings
from semshift.senses.table import SenseTable
from semshift.senses.wordnet import DictionaryEntry
from semshift.uses.comparable_passages import Passage
from semshift.uses.encoder import Encoder
from semshift.uses.passages import embed_passages, format_definition_passage, parse_marked_text
from semshift.uses.transformer.encoder import TransformerEncoder


class DefinitionMatch(NamedTuple):
    """The definition that is nearest to a sense, and the calibrated probability that they are the same sense."""

    definition: str | None = None
    probability: float = 0.0


def require_definition_encoder(encoder: Encoder, subject: str) -> None:
    """Raise `SemshiftError`, which starts with `subject`, unless `encoder` can embed definitions."""
    require(
        isinstance(encoder, TransformerEncoder),
        f"{subject} needs the sense encoder, but this run's senses come from the compass encoder. "
        "Train with encoder=senses, and with encoder.weight=1 if the sense encoder was found unfit for the corpus.",
    )


def embed_entries(encoder: Encoder, entries: list[DictionaryEntry]) -> np.ndarray:
    """Return the unit-length mean embedding of each entry's definition and examples."""
    passages = [_list_passages(entry) for entry in entries]
    embeddings = embed_passages(encoder, [passage for entry_passages in passages for passage in entry_passages])
    return unit(np.add.reduceat(embeddings, np.cumsum([0, *map(len, passages[:-1])])))


def _list_passages(entry: DictionaryEntry) -> list[Passage]:
    """An example is used if it marks the word with `**`, or contains a form that starts with the word."""
    pattern = re.compile(rf"\b{re.escape(entry.word)}\w*", re.IGNORECASE)
    examples = (
        parse_marked_text(text) or parse_marked_text(pattern.sub(r"**\g<0>**", text)) for text in entry.examples
    )
    return [format_definition_passage(entry.word, entry.definition), *filter(None, examples)]


def match_definitions(table: SenseTable, term: str, dictionary: Dictionary, encoder: Encoder) -> list[DefinitionMatch]:
    """Return the match of each sense of `table`. It is empty if the sense has no rows or `term` has no entries."""
    require_definition_encoder(encoder, "A dictionary")
    if not (entries := dictionary.find_entries(term)):
        return [DefinitionMatch()] * table.sense_count
    is_member = table.senses == np.arange(table.sense_count)[:, None]
    similarities = unit(is_member @ table.encodings.embeddings) @ embed_entries(encoder, entries).T
    probabilities = table.calibration.compute_probability(1 - similarities)
    return [
        DefinitionMatch(entries[row.argmax()].definition, float(row.max())) if has_rows else DefinitionMatch()
        for row, has_rows in zip(probabilities, is_member.any(1), strict=True)
    ]


def label_senses(
    table: SenseTable, term: str, dictionary: Dictionary, encoder: Encoder, settings: SenseSettings
) -> SenseTable:
    """Return `table` with a definition in the label of each unnamed sense that matches one."""
    labels = [
        label
        if label.name or match.probability < settings.match_probability
        else label._replace(definition=match.definition)
        for label, match in zip(table.clusters.labels, match_definitions(table, term, dictionary, encoder), strict=True)
    ]
    return replace(table, clusters=replace(table.clusters, labels=labels))
