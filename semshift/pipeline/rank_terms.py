"""The stage that writes the final ranking, from the screening's ranking and the sense table."""

from typing import Any

import numpy as np
import polars as pl

from semshift.analysis.results import RunResults
from semshift.analysis.verification_row import build_verification_row
from semshift.pipeline.stage import Job, Stage
from semshift.runtime.progress import create_progress_bar
from semshift.runtime.resources import limit_blas_threads
from semshift.scoring.ranking import compute_rank_intervals
from semshift.senses.change import estimate_sense_change
from semshift.senses.score import ScoreModel
from semshift.senses.shift import measure_shift
from semshift.senses.stored import deserialize_sample
from semshift.senses.summary import CHANGE_SCHEMA
from semshift.stats.significance import Z_90, compute_q_values
from semshift.storage.artifacts import read_parquet
from semshift.storage.atomic import remove_managed_files, write_table
from semshift.storage.run_directory import OCCURRENCES_FILE, RANKING_EXPORTS, SENSE_TABLE_FILE, VERIFIED_RANKING_FILE

_SHIFT_COLUMNS = "shift", "shift_error", "scored_uses"
_SCHEMA: dict[str, Any] = {
    "word": pl.String,
    "kind": pl.String,
    "p_value": pl.Float64,
    **CHANGE_SCHEMA,
    "uses_read": pl.Int64,
} | dict.fromkeys(_SHIFT_COLUMNS, pl.Float64)


class RankTerms(Stage):
    """The order depends only on the candidates' own samples, so the user's terms change no rank."""

    name = "rank_terms"
    inputs = (OCCURRENCES_FILE, SENSE_TABLE_FILE)
    outputs = (VERIFIED_RANKING_FILE,)
    defers_discard = True

    def run(self, job: Job) -> None:
        run = job.run
        occurrences = read_parquet(run.store.get_verified_path(OCCURRENCES_FILE))
        samples = occurrences.filter(pl.col("term").is_in(run.first_ranking["word"].implode())).partition_by("term")
        rows = []
        with create_progress_bar("Ranking", len(samples)) as advance, limit_blas_threads():
            for sample in samples:
                rows.append(_verify_term(run, sample))
                advance(1)
        ranking = _merge_rankings(run, pl.DataFrame(rows, _SCHEMA))
        for name in RANKING_EXPORTS:
            remove_managed_files(job.directory / name)
        write_table(job.directory / VERIFIED_RANKING_FILE, ranking)
        del job.run


def _verify_term(run: RunResults, occurrences: pl.DataFrame) -> dict[str, Any]:
    """Return a row of `_SCHEMA` for one term's rows of `occurrences.parquet`."""
    term, material, source, settings = occurrences["term"][0], run.material, run.sense_source, run.settings.senses
    segment, table = run.get_screening_segment(term), source.get_stored_table(term)
    assert source.stored is not None and segment is not None
    row: dict[str, Any] = {"word": term, "uses_read": len(occurrences)}
    scored_rows = occurrences.filter("is_scored")
    uses = deserialize_sample(material, scored_rows if len(scored_rows) else occurrences)
    shift = measure_shift(material, uses, source.stored.get_encodings(uses), segment, settings)
    row |= {"shift": shift.squared_distance, "shift_error": shift.standard_error, "scored_uses": len(scored_rows)}
    if table is None:
        # The first round's sample cannot show a change of sense, but it can rule one out.
        lower_bound = shift.squared_distance - Z_90 * shift.standard_error
        is_large = source.stored.calibration.convert_shift_to_share(lower_bound) >= settings.shift
        return row | {"kind": run.get_lexical_kind(term) or shift.kind or (None if is_large else "topic")}
    change = estimate_sense_change(material, table, segment, settings, run.settings.seed)
    if len(table.uses) != len(uses):
        shift = measure_shift(material, table.uses, table.encodings, segment, settings)
    return row | build_verification_row(run, term, shift, change)


def _merge_rankings(run: RunResults, verified: pl.DataFrame) -> pl.DataFrame:
    """Replace the screening's columns where `verified` has a value, and sort by the new score."""
    stored, screening = run.sense_source.stored, run.first_ranking
    assert stored is not None
    verified = screening.select("word").join(verified, "word", "left", maintain_order="left")
    shifts, errors, use_counts = (verified[name].fill_null(0).to_numpy() for name in _SHIFT_COLUMNS)
    model, screening_scores = ScoreModel(stored.slope, stored.weight), screening["score"].to_numpy()
    scores = model.compute_scores(screening_scores, shifts, use_counts)
    shared_names = [name for name in ("p_value", *CHANGE_SCHEMA) if name in screening]
    ranking = screening.with_columns(
        *(verified[name].fill_null(screening[name]) for name in shared_names),
        # A scorer's own kinds stay. The default screening's only weight its score.
        kind=verified["kind"] if run.settings.is_reranked else screening["kind"].fill_null(verified["kind"]),
        score=scores,
        earlier_share=verified["earlier_share"],
        screening_score="score",
        sense_change=pl.Series(stored.calibration.convert_shift_to_share(verified["shift"].to_numpy())).fill_nan(None),
        uses_read=verified["uses_read"],
        first_rank="rank",
        share_change_low=verified["share_change_low"],
        share_change_high=verified["share_change_high"],
    )
    if model.weight:
        # Both measurements rest on the same text, so their errors are added.
        bounds = [
            model.compute_scores(screening_scores[screening[name] - 1], shifts + sign * Z_90 * errors, use_counts)
            for name, sign in (("rank_worst", -1), ("rank_best", 1))
        ]
        ranking = ranking.with_columns(
            **compute_rank_intervals(scores, np.transpose(bounds)),
            q_value=pl.Series(compute_q_values(ranking["p_value"].to_numpy()), nan_to_null=True),
        )
    ranking = ranking.sort("score", descending=True, maintain_order=True).with_columns(rank=screening["rank"])
    return ranking.with_columns(pl.col("score", "p_value", "q_value", "sense_change").round_sig_figs(6))
