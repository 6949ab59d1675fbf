"""The lexicographer's tables: senses against a dictionary, and the earliest attestations of gained senses."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from semshift.analysis.concordance import argsort_by_date, build_lines_table
from semshift.analysis.results import RunResults
from semshift.embeddings.trajectories import unit
from semshift.errors import require
from semshift.runtime.progress import create_progress_bar
from semshift.scoring.ranking import SIGNIFICANCE_LEVEL
from semshift.senses.definitions import match_definitions, require_definition_encoder
from semshift.senses.dictionaries import open_dictionary

MIN_ATTESTATION_PROBABILITY = 0.95
_BATCH_SIZE = 256
_MATCH_SCHEMA = {
    "term": pl.String,
    "sense": pl.Int64,
    "label": pl.String,
    "share": pl.Float64,
    "gained": pl.Boolean,
    "first_seen": pl.String,
    "definition": pl.String,
    "probability": pl.Float64,
}


def build_dictionary_table(
    run: RunResults, dictionary_name: str | Path | None, terms: str | Iterable[str] | None
) -> pl.DataFrame:
    """Build a table with one row for each sense of `terms`. `Run.match_dictionary` describes it."""
    source = run.sense_source
    require_definition_encoder(source.encoder, "A dictionary")
    source.require_original_model()
    dictionary = open_dictionary(dictionary_name, run.material.cache) if dictionary_name else source.dictionary
    if terms is None:
        is_significant = (pl.col("kind") == "sense") & (pl.col("q_value").fill_null(0) <= SIGNIFICANCE_LEVEL)
        terms = run.ranking.filter(is_significant)["word"]
    terms, rows = [terms] if isinstance(terms, str) else list(terms), []
    with create_progress_bar("Matching definitions", len(terms)) as advance:
        for term_senses in map(run.get_term_senses, terms):
            matches = match_definitions(term_senses.table, term_senses.term, dictionary, source.encoder)
            rows += [
                (term_senses.term, sense.number, sense.label, sense.share, sense.gained, sense.first_seen, *match)
                for sense, match in zip(term_senses.describe(include_quotes=False), matches, strict=True)
            ]
            advance(1)
    table = pl.DataFrame(rows, _MATCH_SCHEMA, orient="row")
    return table.with_columns(is_missing=pl.col("probability") < run.settings.senses.match_probability)


def build_attestations_table(run: RunResults, term: str, count: int, sense: int | None = None) -> pl.DataFrame:
    """Build a table of the earliest confident occurrences. `Run.find_attestations` describes it."""
    term_senses = run.get_term_senses(term)
    table, population, corpus = term_senses.table, term_senses.population, run.material.corpus
    require(count > 0, f"count={count} must be at least 1.")
    require(sense is None or 1 <= sense <= table.sense_count, f"sense={sense} must be from 1 to {table.sense_count}.")
    change = term_senses.change
    gained_senses = np.flatnonzero(change.is_gained).tolist() if change else []
    population = population[argsort_by_date(corpus, corpus.sentence_documents[population.sentences])]
    parts = [build_lines_table(run, population[:0], np.zeros(0, int), np.zeros(0))]
    for index in gained_senses if sense is None else [sense - 1]:
        # The earlier rows of a gained sense are largely errors, so the later ones define what is typical of it.
        start_period = change.change_point if change and index in gained_senses else 0
        if not len(
            members := table.encodings.embeddings[(table.senses == index) & (table.uses.periods >= start_period)]
        ):
            continue
        # A posterior is high for any use that is far from the other senses, even if it is far from this one too.
        centroid, lines = unit(members.mean(0)), parts[0]
        min_similarity = np.median(members @ centroid)
        for start in range(0, len(population), _BATCH_SIZE):
            embeddings = term_senses.embed(uses := population[start : start + _BATCH_SIZE])
            senses, probabilities = table.clusters.assign(uses, embeddings)
            is_central = embeddings @ centroid >= min_similarity
            is_central |= np.isin(uses.positions, list(table.clusters.pinned_senses))
            rows = (senses == index) & (probabilities >= MIN_ATTESTATION_PROBABILITY) & is_central
            lines = pl.concat([lines, build_lines_table(run, uses[rows], senses[rows], probabilities[rows])])
            if len(lines := lines.unique("document", keep="first", maintain_order=True)) >= count:
                break
        parts.append(lines.head(count))
    return pl.concat(parts)
