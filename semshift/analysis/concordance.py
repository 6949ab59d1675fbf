"""The concordance: every occurrence of a term, with its sense and its document."""

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.corpus.index import MASKED_TOKEN_ID, DatedCorpus
from semshift.corpus.readers.dates import parse_date_interpretations
from semshift.corpus.search import SearchMatches, get_term_ids
from semshift.errors import require
from semshift.uses.sampling import Uses, build_uses_from_matches

_BATCH_SIZE = 256


def build_concordance(
    run: RunResults,
    term: str,
    period: str | int | None = None,
    sense: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    offset: int = 0,
    limit: int | None = None,
) -> pl.DataFrame:
    """Build a table with one row for each occurrence of `term`, in date order.

    The filters apply in the order `period`, `sense`, `sample`, `offset`, `limit`. `Run.concordance` describes the
    arguments and the columns.
    """
    require(
        min(sample or 0, seed, offset, limit or 0) >= 0,
        f"sample={sample}, seed={seed}, offset={offset} and limit={limit} cannot be negative.",
    )
    corpus, matches = run.material.corpus, run.find_matches(term)
    document_indices = corpus.sentence_documents[matches.sentence_indices]
    match_indices = argsort_by_date(corpus, document_indices)
    if period is not None:
        match_indices = match_indices[
            corpus.periods.document_periods[document_indices[match_indices]] == run.get_period_index(period)
        ]
    if sense is not None:
        sense_count = run.get_term_senses(term).table.sense_count
        require(
            1 <= sense <= sense_count,
            f"sense={sense} is out of range: "
            f"{matches.term!r} has {sense_count} sense{'s' * (sense_count > 1)}, numbered from 1.",
        )
    rows = (
        np.arange(len(match_indices)) if sample is None else np.random.default_rng(seed).permutation(len(match_indices))
    )
    if sense is not None:
        # A sample needs only as many matches to be classified as it takes to fill it.
        candidates, rows = rows, rows[:0]
        for batch in [candidates] if sample is None else np.array_split(candidates, len(candidates) // _BATCH_SIZE + 1):
            rows = np.append(rows, batch[_assign_senses(run, term, matches, match_indices[batch]) == sense])
            if sample is not None and len(rows) >= sample:
                break
    match_indices = match_indices[np.sort(rows[:sample])][offset:][:limit]

    positions, document_indices = matches.positions[match_indices], document_indices[match_indices]
    counted_terms = [
        None if term_id == MASKED_TOKEN_ID else corpus.words[term_id]
        for term_id in get_term_ids(corpus, positions).tolist()
    ]
    table = corpus.documents[document_indices].select(document="id", date="date")
    table = table.with_columns(
        period=pl.Series(run.periods)[corpus.periods.document_periods[document_indices]],
        sense=pl.Series(_assign_senses(run, term, matches, match_indices)).replace(0, None),
        **_split_sentences(corpus, positions, matches.lengths[match_indices]),
        term=pl.Series(counted_terms, dtype=pl.String),
        position=positions,
    )
    return append_metadata(run, table, document_indices)


def build_lines_table(run: RunResults, uses: Uses, senses: np.ndarray, probabilities: np.ndarray) -> pl.DataFrame:
    """Build one concordance line for each of `uses`, in their order, from its sense index and its probability."""
    corpus = run.material.corpus
    return corpus.documents[corpus.sentence_documents[uses.sentences]].select(
        document="id",
        date="date",
        period=pl.Series(run.periods)[uses.periods],
        sense=pl.Series(senses + 1),
        probability=pl.Series(probabilities, dtype=pl.Float64),
        **_split_sentences(corpus, uses.positions, uses.token_counts),
        position=pl.Series(uses.positions),
    )


def append_metadata(run: RunResults, table: pl.DataFrame, document_indices: np.ndarray) -> pl.DataFrame:
    """Append the metadata of each row's document. A name that `table` already has gets the suffix `_column`."""
    metadata = run.material.columns[document_indices] if run.material.columns.width else pl.DataFrame()
    extra_columns = (column for column in metadata if column.name not in table or not column.equals(table[column.name]))
    return table.with_columns(
        column.alias(column.name + "_column" * (column.name in table)) for column in extra_columns
    )


def argsort_by_date(corpus: DatedCorpus, document_indices: np.ndarray) -> np.ndarray:
    unique_documents, inverse_indices = np.unique(document_indices, return_inverse=True)
    dates = corpus.documents["date"][unique_documents]
    interpretations = {date_text: parse_date_interpretations(date_text) for date_text in dates.unique()}
    interpretation_index = int(not all(pair[0] for pair in interpretations.values()))
    date_ranks = {
        date_text: rank
        for rank, date_text in enumerate(
            sorted(interpretations, key=lambda date_text: interpretations[date_text][interpretation_index] or ())
        )
    }
    return np.lexsort(
        (
            dates.replace_strict(date_ranks).to_numpy()[inverse_indices],
            corpus.periods.document_periods[document_indices],
        )
    )


def _assign_senses(run: RunResults, term: str, matches: SearchMatches, match_indices: np.ndarray) -> np.ndarray:
    """Return the sense of each selected match, numbered from 1, or 0 for a match that is not counted."""
    senses, counted_indices = np.zeros(len(matches.positions), int), match_indices[matches.is_counted[match_indices]]
    for batch_indices in (
        np.array_split(counted_indices, len(counted_indices) // 100_000 + 1) if len(counted_indices) else []
    ):
        uses = build_uses_from_matches(run.material.design, matches, batch_indices)
        senses[np.searchsorted(matches.positions, uses.positions)] = run.get_term_senses(term).classify(uses) + 1
    return senses[match_indices]


def _split_sentences(corpus: DatedCorpus, positions: np.ndarray, lengths: np.ndarray) -> dict[str, pl.Series]:
    """Split each match's sentence into the `left`, `match` and `right` columns."""
    sentence_indices, text_bytes = corpus.get_sentence_indices(positions), corpus.text_bytes.data
    start_offsets = corpus.text_starts[sentence_indices]
    match_offsets = (
        start_offsets + corpus.token_spans[positions, 0],
        start_offsets + corpus.token_spans[positions + lengths - 1, 1],
    )
    boundaries = [
        offsets.tolist() for offsets in (start_offsets, *match_offsets, corpus.text_starts[sentence_indices + 1])
    ]
    columns = {}
    for column_index, column_name in enumerate(("left", "match", "right")):
        substrings = [
            str(text_bytes[start:end], "utf-8")
            for start, end in zip(boundaries[column_index], boundaries[column_index + 1], strict=True)
        ]
        columns[column_name] = pl.Series(substrings, dtype=pl.String).str.replace_all(r"\s+", " ")
    return columns
