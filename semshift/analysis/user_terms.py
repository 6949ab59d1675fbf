"""Tests of the user's terms. They are always tested, and corrected for multiple testing as a separate family."""

from pathlib import Path
from typing import Any

import polars as pl

from semshift.analysis.results import RunResults
from semshift.analysis.verification_row import build_verification_row
from semshift.corpus.readers.decoding import read_text_lines
from semshift.corpus.settings import MAX_LINE_LENGTH
from semshift.errors import SemshiftError, require
from semshift.runtime.progress import log_info
from semshift.runtime.resources import limit_blas_threads
from semshift.scoring.single_term import MIN_USES_PER_SIDE, find_testable_segments, run_term_test
from semshift.senses.shift import measure_shift
from semshift.senses.summary import CHANGE_SCHEMA
from semshift.stats.significance import compute_q_values
from semshift.uses.sampling import sample_occurrences

_DATE_COLUMNS = "change_period", "change_earliest", "change_latest"
_SCHEMA: dict[str, Any] = {"word": pl.String, "uses": pl.Int64, "p_value": pl.Float64, **CHANGE_SCHEMA} | {
    "kind": pl.String,
    "sense_change": pl.Float64,
    "uses_read": pl.Int64,
    "note": pl.String,
}


def parse_term_list(words: list[str] | str | None) -> list[str]:
    """Parse the `words` option.

    Args:
        words: A list of terms, a string of comma-separated terms, or the path of a file with one term on each line.

    Returns:
        The distinct terms, in their original order.
    """
    if not isinstance(words, str):
        return list(dict.fromkeys(words or []))
    path = Path(words).expanduser()
    if not path.is_file():
        require(path.suffix not in (".txt", ".csv") and len(path.parts) == 1, f"words={words}: no such file.")
        return parse_term_list(words.split(","))
    lines = (line.strip(' \t\n,;"') for line in read_text_lines(path, "utf-8", MAX_LINE_LENGTH))
    terms = [line.replace(",", "|").replace(";", "|").replace("\t", "|") for line in lines if line]
    require(terms, f"words={words} is empty.")
    return parse_term_list(terms[terms[0].lower() in ("word", "words", "term", "terms") :])


def build_user_terms_table(run: RunResults, terms: list[str]) -> pl.DataFrame:
    """Test each of `terms`, and build a table with one row for each.

    `rank`, `score` and `q_value` are copied from the ranking. `Run.own_terms` describes the columns.
    """
    rows = []
    for term in terms:
        try:
            with limit_blas_threads():
                rows.append(
                    _test_term(run, term) if run.corpus else {"word": run.trajectories.words[run.get_row_index(term)]}
                )
        except SemshiftError as error:
            log_info(f"words: {error}")
            rows.append({"word": term, "note": str(error)})
    table = pl.DataFrame(rows, _SCHEMA).unique("word", keep="first", maintain_order=True)
    q_values = compute_q_values(table["p_value"].to_numpy())
    table = table.insert_column(3, pl.Series("own_q_value", q_values, nan_to_null=True))
    table = table.join(run.ranking["word", "rank", "score", "q_value"], on="word", how="left", maintain_order="left")
    return table.select(pl.exclude("note"), "note").with_columns(pl.col(pl.Float64).round_sig_figs(4))


def _test_term(run: RunResults, term: str) -> dict[str, Any]:
    material, all_uses = run.material, run.get_uses(term)
    row: dict[str, Any] = {"word": run.find_matches(term).term, "uses": len(all_uses)}
    testable_segments = find_testable_segments(material, all_uses)
    if testable_segments is None:
        return row | {"note": f"No change point has {MIN_USES_PER_SIDE} uses on each side."}
    term_senses = run.get_term_senses(term)
    table, segment = term_senses.table, run.get_screening_segment(term)
    if ranking_rows := run.first_ranking.filter(pl.col("p_value").is_not_null(), word=row["word"]).to_dicts():
        row |= {name: ranking_rows[0].get(name) for name in _DATE_COLUMNS}
    else:
        uses = sample_occurrences(all_uses, material.score_settings.uses_per_period * len(run.periods))
        result = run_term_test(
            material, uses, material.vectors(uses), testable_segments, run.change_arrays, run.settings.seed
        )
        dates = (run.periods[period_index] for period_index in (result.segment[0], *result.interval))
        row |= {"p_value": result.p_value, **dict(zip(_DATE_COLUMNS, dates, strict=True))}
        segment = result.segment if segment is None else segment
    assert segment is not None
    shift = measure_shift(material, table.uses, table.encodings, segment, run.settings.senses)
    row |= build_verification_row(run, row["word"], shift, term_senses.change)
    row |= {"sense_change": table.calibration.convert_shift_to_share(shift.squared_distance)}
    if ranking_rows:  # A ranked term has one test, so that `explain` cannot disagree.
        row["p_value"] = run.ranking.filter(word=row["word"])["p_value"].item()
    if reason := material.design.untestable_reason:
        row |= {"p_value": None, "note": reason}
    return row | {"uses_read": len(table.uses)}
